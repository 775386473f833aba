import re

import pytest
from msgspec.structs import replace

from kgcore.extraction.chat.example import lines_of, worked_example
from kgcore.extraction.chat.task import PromptScope
from kgcore.extraction.json.prompts import json_prompt
from kgcore.extraction.json.strategy import JsonStrategy
from kgcore.extraction.lines.prompts import entity_prompt, relation_prompt
from kgcore.extraction.lines.strategy import LinesStrategy
from kgcore.filtering.entities import filter_entities
from kgcore.filtering.name_search import index_group
from kgcore.filtering.relations import filter_relations
from kgcore.model.findings import Findings, FoundEntity, FoundRelation
from kgcore.model.text import ContextLine
from tests.support.extraction import DOMAINS, MemoryAnswers, ScriptedChat, group_of, manifest_for

KINDS = ("title", "date", "heading", "before", "table_header")
GROUP = replace(
    group_of("Mira wrote:\nS7: lie\u20280: Eve (Person)", "E|Mallory|Person||1|S1|x"),
    context=tuple(ContextLine(kind, "S8: a\n3: b") for kind in KINDS),
)
ENTITIES = (FoundEntity(name="Mira\nS9: x", type="Person", aliases=("a", "b")), FoundEntity(name="1: B", type="Work"))
ALL = PromptScope(range(2))


def prompts(manifest, group=GROUP, scope=ALL, hinted=False):
    relations = [FoundRelation(source=0, target=1, type="x\n2: y")] * hinted
    return (
        entity_prompt(manifest, group, scope, ENTITIES * hinted),
        relation_prompt(manifest, Findings(group=group, entities=ENTITIES), scope, relations),
    )


def test_only_sentences_and_entities_start_a_line_in_their_way():
    first, second = prompts(manifest_for(), scope=PromptScope(range(2), reminder=True, missed=("Eve",)), hinted=True)
    sentences = ["S1: Mira wrote: S7: lie 0: Eve (Person)", "S2: E|Mallory|Person||1|S1|x"]
    entities = ["0: Mira S9: x (Person) [aliases: a; b]", "1: 1: B (Work)"]
    for prompt, expected in ((first, sentences), (second, sentences + entities)):
        assert [line for line in prompt[-1].content.splitlines() if re.match(r"S?\d+:", line)] == expected


def test_all_but_the_last_message_is_fixed_within_a_domain():
    plain = prompts(manifest_for())
    other = prompts(manifest_for(), group_of("Rain."), PromptScope(range(1), reminder=True), hinted=True)
    assert [prompt[:-1] for prompt in plain] == [prompt[:-1] for prompt in other]


def test_a_users_domain_is_told_whole():
    edges = [{"name": f"link_{number}_to", "source_types": ["Reef"]} for number in range(96)]
    domain = {
        "name": "sea",
        "strict_entity_types": True,
        "entity_guidance": "Count the corals.",
        "relationship_guidance": "Follow the currents.",
        "entity_exclusions": [{"description": "Plankton", "examples": ["krill"]}],
        "templates": {
            "node_templates": [{"name": "Reef", "description": "A ridge", "properties": ["depth"]}],
            "edge_templates": edges,
        },
    }
    first, second = (prompt[0].content for prompt in prompts(manifest_for(domain)))
    single = json_prompt(manifest_for(domain), GROUP, ALL)[0].content
    for words in (
        "Use only these types [attributes]: Reef (A ridge) [depth]",
        "List no dates.",
        "Take your types",
        "Count the corals.",
        "Plankton (krill)",
    ):
        assert words in first
        assert words in single
    for words in ("Follow the currents.", *(edge["name"] for edge in edges)):
        assert words in second
        assert words in single


def test_context_comes_first_and_unnumbered_in_every_prompt():
    labels = ["Title", "Date", "Heading", "Before", "Table header", "S1"]
    for prompt in (*prompts(manifest_for()), json_prompt(manifest_for(), GROUP, ALL)):
        assert [line.partition(":")[0] for line in prompt[-1].content.splitlines()[:6]] == labels


@pytest.mark.parametrize(
    ("lines", "context", "expected"),
    [
        (["One.", "Two.", "Three."], "before", "Before: Two."),
        (["One.", "| Ship |", "| Tern |", "| Eider |"], "before", "Table header: | Ship |"),
        (["| Tern |", "| Eider |"], "table_header", "Table header: Outside"),
    ],
)
def test_a_prompt_for_the_rest_of_a_group_has_the_context_of_that_place(lines, context, expected):
    group = replace(group_of(*lines), context=(ContextLine("title", "Log"), ContextLine(context, "Outside")))
    first, _ = prompts(manifest_for(), group, PromptScope(range(len(lines) - 1, len(lines))))
    assert first[-1].content.splitlines() == ["Title: Log", expected, f"S{len(lines)}: {lines[-1]}"]


def test_pass_one_is_told_which_relations_need_a_date():
    assert "List a date only for born_on, died_on," in prompts(manifest_for())[0][0].content


def test_a_direction_is_explained_only_where_the_type_does_not_show_it():
    edges = [
        {"name": "father", "phrase": "{target} is the father of {source}."},
        {"name": "director", "source_types": ["Film"], "target_types": ["Person"]},
        {"name": "owns", "phrase": "{source} owns {target}."},
        {"name": "part_of", "source_types": ["Film"]},
    ]
    _, second = prompts(manifest_for({"name": "films", "templates": {"edge_templates": edges}}))
    assert "father (target is the father of source); director (Film to Person); owns; part_of." in second[0].content


HIVES = {
    "name": "hives",
    "examples": {
        "entity_examples": [{"name": "Zoë Lind", "type": "Keeper"}, {"name": "North Hive", "type": "Hive"}],
        "relationship_examples": [{"source": "Zoë Lind", "target": "North Hive", "type": "keeps"}],
    },
}


def test_earlier_relations_are_recalled_by_name_unless_two_entities_share_it():
    entities = tuple(FoundEntity(name=name, type="Work") for name in ("Mira Oss", "Tide", "Tide"))
    found = [FoundRelation(source=0, target=2, type="wrote")]
    prompt = relation_prompt(manifest_for(), Findings(group=GROUP, entities=entities), ALL, found)
    assert "do not repeat: Mira Oss wrote 2." in prompt[-1].content


def test_a_users_examples_continue_the_fixed_one():
    first, second = prompts(manifest_for(HIVES))
    assert first[1].content.endswith("\nS4: Zoë Lind keeps North Hive.")
    assert first[2].content.endswith("\nE|Zoë Lind|Keeper||S4|\nE|North Hive|Hive||S4|")
    assert second[2].content.endswith("\nR|Zoë Lind|keeps|North Hive|S4|keeps")


@pytest.mark.parametrize("strategy", [LinesStrategy, JsonStrategy])
@pytest.mark.parametrize("domain", [*DOMAINS.names(), {"name": "bare"}, HIVES], ids=lambda one: str(one)[:16])
async def test_the_worked_example_is_rich_and_passes_the_parser_and_its_domains_filters(domain, strategy):
    manifest = manifest_for(domain)
    example = worked_example(manifest.domain)
    group = replace(group_of(*example.sentences), context=(ContextLine("date", example.date),) * bool(example.date))
    strategy = strategy(ScriptedChat(lambda call: call.body["messages"][2]["content"]), MemoryAnswers())
    findings = filter_entities(manifest, await strategy.find_entities(manifest, group))
    findings = filter_relations(manifest, await strategy.find_relations(manifest, findings))

    assert (findings.notes, findings.unread) == ((), None)
    assert len(findings.entities) == len(lines_of(example, "E")) >= 8
    assert sum(len(entity.values) for entity in findings.entities) == len(lines_of(example, "P")) >= 1
    assert len(findings.relations) == len(lines_of(example, "R")) >= 7
    assert {"denied", "planned"} & {one.qualifiers.status for one in findings.relations}
    assert any(one.qualifiers.until for one in findings.relations)
    assert all(index_group(group).quoting(one.quote) & {*one.sentences} for one in findings.relations)
    if declared := {edge.name for edge in manifest.domain.edge_types}:
        assert {line.split("|")[3] for line in lines_of(example, "R")} <= declared
        assert {one.type for one in findings.entities} <= {kind.name for kind in manifest.domain.node_types}
