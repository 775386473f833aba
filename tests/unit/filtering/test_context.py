import pytest

from kgcore.filtering.name_search import GroupIndex
from kgcore.model.text import ContextLine
from kgcore.reading.groups import form_groups
from tests.unit.filtering.scenes import above, entity, filtered, names, reasons, stated, value

FLAW, MIRA, KELP = entity("CVE-2031-7", "Flaw"), entity("Mira Oss"), entity("Kelp Ltd", "Company")
SECTION = "A header is misread.\nIt can crash a server.\nReported by Mira Oss."
EVERY_MODE = pytest.mark.parametrize("preset", ["lenient", "balanced", "strict"])


@EVERY_MODE
@pytest.mark.parametrize(("quote", "cites"), [("Reported by", (3,)), ("", (3,)), ("", ())])
def test_a_fact_that_needs_its_heading_cites_it(preset, quote, cites):
    said = [stated(quote, cites, "reported_by")]
    result = filtered(f"# Request smuggling (CVE-2031-7)\n{SECTION}", [FLAW, MIRA], said, preset=preset)
    assert [each.sentences for each in result.relations] == [(0, 3)]


@EVERY_MODE
def test_a_heading_above_the_group_is_cited_by_the_entity_and_its_facts(preset):
    flaw = entity("CVE-2031-7", "Flaw", values=(value("effect", "can crash a server", 1),))
    context = [above("heading", "CVE-2031-7"), above("before", "It rained.")]
    result = filtered(SECTION, [flaw, MIRA], [stated("", (2,), "reported_by")], context=context, preset=preset)
    assert (result.entities[0].sentences, result.entities[0].values[0].evidence) == ((-2,), (-2, 1))
    assert [each.sentences for each in result.relations] == [(-2, 2)]


def test_the_heading_of_another_section_is_no_evidence():
    text = f"# CVE-2031-7\nIt is mild.\n# Another flaw\n{SECTION}"
    result = filtered(text, [FLAW, entity("Mira Oss", cites=(5,))], [stated("", (5,), "reported_by")], preset="strict")
    assert reasons(result) == ["no_evidence"]


@EVERY_MODE
@pytest.mark.parametrize("cites", [(1,), ()])
def test_what_only_a_submitted_title_names_cites_the_sentence_that_refers_to_it(preset, cites):
    found = [entity("Mira Oss", cites=cites), entity("Kelp Ltd", "Company", cites=cites)]
    scene = ("Rain fell.\nShe founded Kelp Ltd.", found, [stated("", cites, "founded")])
    result = filtered(*scene, context=[ContextLine("title", "Mira Oss")], preset=preset)
    assert [each.sentences for each in (*result.entities, *result.relations)] == [(1,), (1,), (1,)]
    assert (names(result), result.notes) == (["Mira Oss", "Kelp Ltd"], ())


def test_a_name_in_the_group_does_not_cite_the_context_too():
    result = filtered("Mira Oss came.", [MIRA], context=[above("title", "Mira Oss")])
    assert result.entities[0].sentences == (0,)


def test_a_name_is_not_pieced_together_from_the_context_and_the_group():
    assert names(filtered("Oss came.", [entity("Kelp Oss", "Company")], context=[above("heading", "Kelp")])) == []


def test_a_value_in_a_table_cites_the_header_that_gives_its_key_and_year():
    found = [entity("Kelp Ltd", "Company", values=(value("staff", "40", 0, at="2019"),))]
    (kept,) = filtered("Kelp Ltd | 40", found, context=[above("table_header", "Firm | Staff 2019")]).entities[0].values
    assert (kept.at, kept.evidence) == ("2019", (-1, 0))


def lines_above_the_last(text, **options):
    index = GroupIndex(form_groups(text, **options)[-1])
    return [index.lines[at] for at in index.lines_above(index.size - 1)]


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("# Firms\n\n## Kelp\n\nIt grew.\n\n## Tern\n\nIt fell. Oss left.", ["Tern", "Firms"]),
        ("Flaws\n\nSmuggling (CVE-2031-7)\n\nIt is mild.\n\nOss found it.", ["Smuggling (CVE-2031-7)", "Flaws"]),
        ("# Kelp\n\n- Mira Oss\n- Jon Tern\n\nLiv Aasen founded it.", ["Kelp"]),
        ("# Kelp\n\nMira Oss joined Varn AS\n\nLiv Aasen founded it.", ["Kelp"]),
        ("# Team\n\n**Jon Hale, who led the firm**\n\nBorn in Bergen.", ["Jon Hale, who led the firm", "Team"]),
        ("Rain fell. Kelp has members.\n\n- Mira Oss\n- Jon Tern\n- Liv Aasen", ["Kelp has members."]),
        ("Members:\n\n1. Mira Oss came.\n2. Jon Tern came. He left.", ["Members:"]),
        ("Firms:\n\n- Kelp\n  - Mira Oss\n- Tern\n  - Jon Oss\n  - Liv Aasen", ["Tern", "Firms:"]),
        ("Kelp:\nMira Oss\nJon Oss\nTern:\nLiv Aasen\nOdd Lie", ["Tern:"]),
        ("Members:\n\n- Mira Oss\n\nIt rained.", []),
        ("Firm | Staff\nKelp | 40\nTern | 9", ["Firm | Staff"]),
        ("Firm\tStaff\nKelp\t40\nTern\t9", ["Firm | Staff"]),
    ],
)
def test_a_sentence_stands_only_under_what_the_layout_puts_above_it(text, expected):
    assert lines_above_the_last(text) == expected


def test_a_heading_in_the_group_closes_those_of_the_context_but_not_the_title():
    section = "".join(f"It rained on day {day}. " for day in range(300))
    text = f"# Firms\n\n## Kelp\n\n{section}"
    assert lines_above_the_last(text, title="Notes") == ["Kelp", "Firms", "Notes"]
    assert lines_above_the_last(f"{text}\n\n## Tern\n\nIt fell.", title="Notes") == ["Tern", "Firms", "Notes"]
    assert lines_above_the_last(f"{text}\n\n# Towns\n\nIt fell.", title="Notes") == ["Towns", "Notes"]


def test_a_long_table_stands_under_its_header_and_what_follows_it_does_not():
    table = "# Firms\n\nFirm | Staff\n" + "".join(f"Firm number {n} | {n}\n" for n in range(400))
    assert lines_above_the_last(table) == ["Firm | Staff", "Firms"]
    assert lines_above_the_last(f"{table}\nIt rained.") == ["Firms"]
