import json

import msgspec
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from kgcore.errors import Rejected
from kgcore.extraction.chat.qualifiers import as_pairs
from kgcore.extraction.chat.task import PromptScope
from kgcore.extraction.json.loop_detector import JsonLoopDetector
from kgcore.extraction.json.single_pass import SinglePass
from kgcore.extraction.json.strategy import JsonStrategy
from kgcore.llm.chat import Completion
from kgcore.model.findings import Findings
from tests.support.extraction import MemoryAnswers, ScriptedChat, group_of, manifest_for

MANIFEST = manifest_for("notes")
GROUP = group_of("Mira Oss founded Kelp Ltd.", "Bergen is wet.")
MIRA = {"name": "Mira Oss", "type": "person", "description": "A founder, }"}
KELP, BERGEN = {"name": "Kelp Ltd", "type": "org"}, {"name": "Bergen"}
FOUNDED = {"source": " mira oss", "target": "Kelp Ltd", "relation": "founded", "description": "She did"}
ANSWER = json.dumps({"entities": [MIRA, KELP], "relations": [FOUNDED]})


async def extract(script):
    strategy = JsonStrategy(ScriptedChat(script), MemoryAnswers())
    return await strategy.find_relations(MANIFEST, await strategy.find_entities(MANIFEST, GROUP))


@pytest.mark.parametrize(
    "answer",
    [
        ANSWER,
        f"```json\n{ANSWER}\n```",
        f'Here is the "graph [as asked] {{so}}:\n{ANSWER}\nHope that helps {{"',
        f"No aliases: []. {ANSWER}",
        f'<think>{{"entities": ["Draft"]}}</think>{ANSWER}',
        f'{{"entities": ["Draft"]}}</think>{ANSWER}',
        f"[{ANSWER}]",
        json.dumps([MIRA, KELP, FOUNDED]),
        ANSWER.replace("}]", "},]").replace('"relations"', '"relationships"'),
        ANSWER.replace('"relations"', '"edges"').replace('"entities"', '"nodes"').replace('"name"', '"id"'),
        ANSWER.replace('"relations"', '"facts"').replace('"source"', '"from"').replace('"target"', '"to"'),
        json.dumps({"entities": [MIRA, KELP], "triples": [["Mira Oss", "founded", "Kelp Ltd"]]}),
        json.dumps({"entities": [MIRA, KELP], "triples": [{"head": "Mira Oss", "type": "founded", "tail": "Kelp"}]}),
        json.dumps({"nodes": [MIRA | {"id": 1}, KELP | {"id": 2}], "edges": [FOUNDED | {"source": 1, "target": 2}]}),
    ],
)
async def test_the_answer_is_found_whatever_surrounds_it(answer):
    findings = await extract(lambda call: answer)
    assert [(one.name, one.type, one.description, one.confidence, one.sentences) for one in findings.entities] == [
        ("Mira Oss", "person", "A founder, }", 0.8, ()),
        ("Kelp Ltd", "org", "", 0.8, ()),
    ]
    assert [(one.source, one.target, one.type, one.confidence) for one in findings.relations] == [
        (0, 1, "founded", 0.8)
    ]
    assert (findings.unread, findings.notes, findings.usage.calls) == (None, (), 1)


async def test_triples_alone_give_their_ends_as_entities():
    answer = {"triples": [{"subject": "Mira Oss", "predicate": "founded", "object": "Kelp Ltd"}]}
    findings = await extract(lambda call: json.dumps(answer))
    assert [one.name for one in findings.entities] == ["Mira Oss", "Kelp Ltd"]
    assert [(one.source, one.type, one.target) for one in findings.relations] == [(0, "founded", 1)]


async def test_statements_and_values_keep_their_qualifiers_and_sentences():
    staff = {"key": "staff", "value": 40, "sentences": ["S2"], "at": [2019, "2020"], "status": "current"}
    led = FOUNDED | {"quote": "led it", "sentences": [1, 2], "until": None, "qualifiers": {"role": "CEO"}}
    entities = [MIRA | {"properties": {"job": ["cook", "pilot"]}}, KELP | {"values": [staff]}]
    answer = {"entities": entities, "relations": [led | {"from": 2015}, led | {"status": "denied"}]}
    findings = await extract(lambda call: json.dumps(answer))
    assert [[(one.key, one.value, one.at, one.evidence) for one in entity.values] for entity in findings.entities] == [
        [("job", "cook", None, ()), ("job", "pilot", None, ())],
        [("staff", "40", "2019", (1,)), ("staff", "40", "2020", (1,))],
    ]
    assert [(one.quote, one.sentences, as_pairs(one.qualifiers)) for one in findings.relations] == [
        ("led it", (0, 1), [("from", "2015"), ("role", "CEO")]),
        ("led it", (0, 1), [("status", "denied"), ("role", "CEO")]),
    ]
    assert findings.notes == ()


def test_no_cut_turns_a_denial_into_a_fact():
    denial = FOUNDED | {"qualifiers": {"according_to": "Mira"}, "status": "denied"}
    answer, statuses = json.dumps({"entities": [MIRA, KELP], "relations": [denial]}), set()
    for end in range(len(answer)):
        task = SinglePass(MANIFEST, Findings(group=GROUP))
        task.parse(PromptScope(range(2)), Completion(answer[:end], "length"))
        statuses.update(one.qualifiers.status for one in task.findings().relations)
    assert statuses == {"denied"}


async def test_bad_items_and_unknown_ends_are_counted():
    answer = {"entities": [MIRA, MIRA, {"type": "person"}, BERGEN], "relations": [FOUNDED, 7]}
    findings = await extract(lambda call: json.dumps(answer))
    assert [entity.type.lower() for entity in findings.entities] == ["person", "concept"]
    reasons = [note.reason for note in findings.notes]
    assert reasons == ["repeated_line", "malformed_line", "unknown_entity", "malformed_line"]


@pytest.mark.parametrize(
    "answer", ["Sorry.", "", ANSWER[:-20], '{"error": "busy"}', '{"entities": [{"name": oops}], "relations": []}']
)
async def test_unparsable_output_twice_is_unread_and_gives_nothing(answer):
    findings = await extract(lambda call: answer)
    assert (findings.unread.code, findings.entities, findings.usage.calls) == ("parse_failed", (), 2)


async def test_items_that_name_no_entity_are_no_answer():
    findings = await extract(lambda call: '{"entities": [{"label": "Mira Oss"}]}')
    assert findings.unread.code == "parse_failed"


async def test_a_relation_finds_its_end_without_the_legal_suffix():
    answer = json.dumps({"entities": [MIRA, KELP], "relations": [FOUNDED | {"target": "Kelp"}]})
    assert [(each.source, each.target) for each in (await extract(lambda call: answer)).relations] == [(0, 1)]


async def test_an_empty_answer_is_whole():
    assert (await extract(lambda call: '{"entities": [], "relations": []}')).unread is None


async def test_a_cut_answer_is_asked_for_in_halves():
    def script(call):
        if 1 not in call.sentences:
            return json.dumps({"entities": [BERGEN]})
        return Completion(ANSWER[:-20], "length") if "Bergen" in call.last_message else ANSWER

    findings = await extract(script)
    assert [entity.name for entity in findings.entities] == ["Mira Oss", "Kelp Ltd", "Bergen"]
    assert (len(findings.relations), findings.unread) == (1, None)


@pytest.mark.parametrize(
    "tail", [f"{json.dumps(KELP)}, " * 20, '{"name": "' + "on and " * 3000], ids=["repeats", "endless"]
)
async def test_runaway_output_is_closed_and_its_whole_objects_kept(tail):
    findings = await extract(lambda call: f'{{"entities": [{json.dumps(MIRA)}, {json.dumps(KELP)}, {tail}')
    assert ([entity.name for entity in findings.entities], findings.unread.code) == (
        ["Mira Oss", "Kelp Ltd"],
        "model_loop",
    )


async def test_reasoning_that_takes_the_whole_budget_says_so():
    assert (await extract(lambda call: Completion(f"<think>{ANSWER}", "length"))).unread.code == "reasoning_budget"


async def test_an_estimate_knows_the_saved_answers():
    strategy = JsonStrategy(ScriptedChat(lambda call: ANSWER), MemoryAnswers())
    before = await strategy.estimate(MANIFEST, [GROUP])
    await strategy.find_entities(MANIFEST, GROUP)
    after = await strategy.estimate(MANIFEST, [GROUP])
    assert [(usage.calls, usage.saved_calls, usage.tokens > 0) for usage in (before, after)] == [
        (1, 0, True),
        (0, 1, False),
    ]


KEYS = st.sampled_from(
    [
        "entities",
        "relations",
        "name",
        "type",
        "aliases",
        "source",
        "target",
        "relation",
        *("values", "key", "value", "sentences", "qualifiers", "at", "status", "id", "triples"),
    ]
)
VALUES = st.recursive(
    st.none() | st.booleans() | st.floats() | st.sampled_from(["Mira Oss", "", "\ud800", "\0"]),
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(KEYS, inner, max_size=4),
    max_leaves=10,
)
FRAGMENTS = st.sampled_from(
    [*'{}[]",:\\', "<think>", "</think>", ANSWER, "[{}" + "},{" * 12, '{"a":' * 1200, "9" * 5000]
)


@settings(max_examples=200)
@given(
    pieces=st.lists(FRAGMENTS | VALUES.map(json.dumps), max_size=8),
    size=st.integers(1, 50),
    ending=st.sampled_from(["stop", "length", "aborted"]),
)
def test_any_answer_gives_storable_findings_and_one_verdict_however_it_is_cut(pieces, size, ending):
    answer, task = "".join(pieces), SinglePass(MANIFEST, Findings(group=GROUP))
    watch = JsonLoopDetector("")
    verdicts = [True] + [watch.feed(answer[start : start + size]) for start in range(0, len(answer), size)]
    assert verdicts[-1] == JsonLoopDetector("").feed(answer)
    try:
        task.parse(PromptScope(range(2)), Completion(answer, ending))
    except Rejected:
        assert "<think>" in answer
    findings = task.findings()
    assert msgspec.json.decode(msgspec.json.encode(findings), type=type(findings)) == findings
    assert not any("\0" in entity.name for entity in findings.entities)
    assert all(max(one.source, one.target) < len(findings.entities) for one in findings.relations)
