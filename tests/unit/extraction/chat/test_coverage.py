import json

import pytest

from kgcore.extraction.chat.coverage import missed_names
from kgcore.extraction.json.strategy import JsonStrategy
from kgcore.extraction.lines.strategy import LinesStrategy
from kgcore.model.findings import FoundEntity
from tests.support.extraction import MemoryAnswers, ScriptedChat, group_of, manifest_for

PEOPLE = ["Mira Oss", "Jon Tern", "Liv Aasen", "Runa Vinje", "Eskil Fjeld", "Åse Brekke"]
TOWNS = ["Bergen", "Oslo", "Molde", "Narvik", "Alta", "Łódź"]
CROWDED = group_of(*(f"{person} moved to {town}." for person, town in zip(PEOPLE, TOWNS, strict=True)))
MADE_UP = [FoundEntity(name=name, type="Other") for name in ("Narnia", "Mordor")]
CHINESE = group_of("李明于2019年在北京创办了青禾研究院。")

each_strategy = pytest.mark.parametrize("strategy", [LinesStrategy, JsonStrategy])


async def entities(strategy, group, script, **rules):
    """`script` gives the names for a call, or the answer itself."""

    def answer(call):
        if isinstance(names := script(call.last_message), str):
            return names
        if strategy is JsonStrategy:
            return json.dumps({"entities": [{"name": name, "type": "Other"} for name in names]})
        return "\n".join(f"E|{name}|Other||S1|" for name in names) or "NONE"

    return await strategy(ScriptedChat(answer), MemoryAnswers()).find_entities(manifest_for(**rules), group)


@each_strategy
async def test_a_model_that_stops_early_is_asked_for_the_rest(strategy):
    findings = await entities(strategy, CROWDED, lambda asked: PEOPLE + TOWNS if "Oslo; Liv" in asked else PEOPLE[:2])
    assert ([one.name for one in findings.entities], findings.usage.calls) == (PEOPLE + TOWNS, 2)


@each_strategy
@pytest.mark.parametrize("second", [[], PEOPLE[:1], "That is all.", "E|Mira Oss|Other||S1|\n" * 30])
async def test_the_rest_is_asked_for_only_once_and_a_poor_reply_loses_nothing(strategy, second):
    findings = await entities(strategy, CROWDED, lambda asked: second if "Oslo; Liv" in asked else PEOPLE[:2])
    assert (len(findings.entities), findings.usage.calls, findings.unread) == (2, 2, None)


@each_strategy
async def test_a_quarter_of_the_names_is_enough(strategy):
    assert (await entities(strategy, CROWDED, lambda asked: PEOPLE[:3])).usage.calls == 1


@pytest.mark.parametrize(
    ("slips", "calls"),
    [
        ("O|mascot|duck|S1", 1),
        ("E|Oslo|Other||S2|\nE|Oslo|Other||S2|\nE|Oslo|Other||S2|", 1),
        ("Those are the entities.\nAsk if you need more.", 1),
        ("E|Mira Oss|Other|MO|S1|\nE|Jon Tern|Other|JT|S2|", 1),
        ("O|mascot|duck|S1\nP|age|40|S1|How old he is", 2),
        ("E|Mira Oss|Other|The Mover|S1|\nE|Norway|Other||S1|", 2),
    ],
    ids=["one slip", "repeats", "prose", "abbreviations", "broken lines", "made-up names"],
)
async def test_a_careless_model_is_asked_for_any_name_that_it_left_out(slips, calls):
    first = "".join(f"E|{name}|Other||S1|\n" for name in PEOPLE + TOWNS[:4]) + slips
    findings = await entities(LinesStrategy, CROWDED, lambda asked: TOWNS[4:] if ": Alta; Łódź." in asked else first)
    assert (findings.usage.calls, "Łódź" in [one.name for one in findings.entities]) == (calls, calls == 2)


def test_a_hint_is_a_whole_name_and_no_adjective_of_a_country():
    group = group_of("She met Rose-Avelina Oss, a Danish pilot, at Tern & Vinje in Bergen.")
    assert missed_names(group, MADE_UP) == ("Rose-Avelina Oss", "Tern & Vinje", "Bergen")


def test_a_german_compound_is_no_name():
    group = group_of("Seit der Corona-Krise wächst der Online-Handel, und das sagt auch Mira Oss mit uns.")
    assert missed_names(group, MADE_UP) == ("Mira Oss",)


async def test_a_listed_name_gets_no_second_type_from_the_reply_about_missed_names():
    second = "E|Mira Oss|Organization||S1|\nP|age|40|S1\nE|Oslo|Location||S2|"
    findings = await entities(LinesStrategy, CROWDED, lambda asked: second if "Oslo; Liv" in asked else PEOPLE[:2])
    assert [one.name for one in findings.entities] == [*PEOPLE[:2], "Oslo"]


async def test_the_example_for_missed_names_takes_any_valid_worked_example():
    lines = ["E|Zoë Lind|Keeper||S1|", "E | North Hive | Hive | | S1 | A hive", "Entities end here"]
    example = {"sentences": ["Zoë Lind kept North Hive in May."], "lines": lines}
    chat, manifest = (
        ScriptedChat(lambda call: "NONE"),
        manifest_for(domain={"name": "bees", "examples": {"worked_example": example}}),
    )
    await LinesStrategy(chat, MemoryAnswers()).find_entities(manifest, CROWDED)
    asked, answer = (message["content"] for message in chat.calls[1].body["messages"][1:3])
    assert (asked.rpartition(": ")[2], answer) == ("Hive; May.", lines[1])


@pytest.mark.parametrize(
    "lines",
    [
        [f"{person} moved." for person in PEOPLE] + ["It rained in Bergen."],
        ["Rain fell.", "Snow came.", "Go!", 'He said: "Stop."', "Why?", "Run.", "Fine.", "Later.", "Then I left."],
        ["It was Monday, Tuesday or Friday in May, June, July, March or April, said the Doctor."],
        ["Der Hund und die Katze sind mit dem Kind im Garten, wo ein Baum, ein Zaun, ein Teich und eine Bank stehen."],
    ],
    ids=["seven", "openers", "calendar", "german"],
)
def test_capitals_that_show_no_names_ask_for_nothing(lines):
    assert missed_names(group_of(*lines), []) == ()


def test_a_short_form_counts_as_found():
    group = group_of("She met Oss, Tern, Dr Aasen, Kelp Ltd, Bergen, Oslo, Molde and Alta.")
    found = [FoundEntity(name=name, type="Person") for name in ("Mira Oss", "Liv Aasen")]
    assert missed_names(group, found) == ()
    assert missed_names(group, found[:1]) == ("Tern", "Dr Aasen", "Kelp Ltd", "Bergen", "Oslo", "Molde", "Alta")


@each_strategy
async def test_translated_names_leave_the_group_unread_and_say_why(strategy):
    findings = await entities(strategy, CHINESE, lambda asked: ["Li Ming", "2019", "Beijing", "Qinghe Institute"])
    assert (findings.unread.code, findings.usage.calls) == ("names_not_in_text", 2)
    assert "translated" in findings.unread.message


@each_strategy
async def test_a_reminder_can_mend_translated_names(strategy):
    def script(asked):
        return ["李明", "北京"] if "last answer" in asked else ["Li Ming", "Beijing"]

    findings = await entities(strategy, CHINESE, script)
    assert ([one.name for one in findings.entities[2:]], findings.unread) == (["李明", "北京"], None)


@pytest.mark.parametrize(
    ("group", "names", "rules"),
    [
        (group_of("Он встретил Анну Петрову в Москве."), ["Анна Петрова", "Москва"], {}),
        (CHINESE, ["李明", "Beijing", "Qinghe Institute"], {}),
        (CHINESE, ["Li Ming", "Beijing"], {"require_occurrence": False}),
    ],
    ids=["inflected", "some", "unchecked"],
)
async def test_other_spellings_are_no_translation(group, names, rules):
    findings = await entities(LinesStrategy, group, lambda asked: names, **rules)
    assert (findings.unread, findings.usage.calls) == (None, 1)
