from itertools import pairwise

import pytest

from kgcore.reading.groups import form_groups
from tests.unit.reading.test_groups import prose

BODY = "".join(prose(150))


def of_kind(group, kind):
    return [one.line for one in group.context if one.kind == kind]


def test_every_group_has_the_title_and_date_and_the_text_that_leads_up_to_it():
    groups = form_groups(BODY, title="The\nharbour", date="2021-03")
    assert [(one.kind, one.line, one.span) for one in groups[0].context] == [
        ("title", "The harbour", None),
        ("date", "2021-03", None),
    ]
    assert len(groups) > 2
    for earlier, group in pairwise(groups):
        lead = [(one.line, one.span) for one in group.context[2:]]
        assert group.context[:2] == groups[0].context
        assert lead in ([(one.line, one.span) for one in earlier.sentences[-count:]] for count in (1, 2))


def test_a_plain_short_text_has_no_context():
    assert form_groups("Mira Oss founded Kelp Ltd.")[0].context == ()


@pytest.mark.parametrize("newline", ["\n", "\r\n"])
@pytest.mark.parametrize(
    ("top", "second"), [("# {}", "## {}"), ("{}\n=====", "{}\n-----")], ids=["marked", "underlined"]
)
def test_a_group_has_the_headings_above_it_and_not_those_of_closed_sections(top, second, newline):
    parts = [top.format("Flaws"), second.format("Old"), "### Detail", BODY, second.format("New"), "```\n# remark\n```"]
    text = "\n\n".join([*parts, BODY]).replace("\n", newline)
    groups = form_groups(text)
    assert of_kind(groups[0], "heading") == []
    assert of_kind(groups[1], "heading") == ["Flaws", "Old", "Detail"]
    assert of_kind(groups[-1], "heading") == ["Flaws", "New"]
    assert all(text[one.span.start : one.span.end] == one.line for group in groups for one in group.context)


def test_a_group_that_opens_a_section_is_not_under_the_one_before():
    groups = form_groups("# Log" + "".join(f"\n\n## Part {n}\n\n" + "".join(prose(20 + n)) for n in range(8)))
    assert {tuple(of_kind(group, "heading")) for group in groups[1:]} == {("Log",)}


def test_a_title_that_is_the_first_heading_comes_once_with_its_span():
    title, *others = form_groups(f"# Flaws\n\n{BODY}", title="Flaws")[1].context
    assert (title.kind, title.span.start, {one.kind for one in others}) == ("title", 2, {"before"})


def test_front_matter_is_no_heading():
    assert of_kind(form_groups(f"---\ntitle: Flaws\n---\n\n{BODY}")[1], "heading") == []


@pytest.mark.parametrize("compress", [False, True])
@pytest.mark.parametrize(
    ("head", "row", "shown"),
    [
        ("| Ship | Owner |\n|---|---|", "| {} | {} |", "| Ship | Owner |"),
        ("| | |\n|---|---|\n| Ship | Owner |", "| {} | {} |", "| Ship | Owner |"),
        ("Ship | Owner", "{} | {}", "Ship | Owner"),
        ("Ship\tOwner", "{}\t{}", "Ship | Owner"),
    ],
)
def test_every_group_of_a_long_table_has_its_header_and_caption(head, row, shown, compress):
    rows = "\n".join(row.format(f"Vessel number {n} of the fleet", f"Shipping Company {n}") for n in range(250))
    other = f"{head}\n{row.format('Tern', 'Kelp Ltd')}\n\n| Port | Depth |\n| Bergen | 9 |"
    groups = form_groups(f"{other}\n\n# Fleet\n\nShips sold in 2019.\n\n{head}\n{rows}\n\n{BODY}", compress=compress)
    within = [group for group in groups if "Vessel" in group.sentences[0].line]
    assert len(within) >= 2
    for group in within:
        assert [one.line for one in group.context] == ["Fleet", "Ships sold in 2019.", shown]
    assert of_kind(groups[-1], "table_header") == []


def test_context_is_bounded():
    long = "word " * 199
    headings = "".join(f"{'#' * level} {long}\n\n" for level in range(1, 7))
    groups = form_groups(f"{headings}{long}.\n\n" + f"| {long * 3} |\n" * 20, title=long, date="2020")
    assert 2000 < max(sum(len(one.line) for one in group.context) for group in groups) < 2500


@pytest.mark.parametrize("newline", ["\n", "\r\n"])
@pytest.mark.parametrize(
    ("lines", "above"),
    [
        (["Mira Oss", "Early life", "Career"], ["Mira Oss", "Career"]),
        (["Chapter 1", "Chapter 2"], ["Chapter 2"]),
        (["It rained.", "Early life", "Career"], ["Career"]),
        (["It rained.", "- Kelp Ltd", "Name | Age", "She said:"], []),
        (["Notes", "Early life", "met Mira today", "Jon left the firm and moved to Oslo"], ["Notes", "Early life"]),
        (["Notes", "How the firm was founded"], ["Notes", "How the firm was founded"]),
        (["# Mira Oss", "Yours truly"], ["Mira Oss"]),
    ],
)
def test_in_plain_text_a_short_line_that_stands_alone_is_a_heading(lines, above, newline):
    text = "".join(f"{line}\n\n{BODY.strip()}\n\n" for line in lines).replace("\n", newline)
    assert of_kind(form_groups(text)[-1], "heading") == above
