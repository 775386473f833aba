import datetime
import io

import openpyxl
import pptx
import pytest
from openpyxl.styles import Font
from PIL import Image
from pptx.util import Inches

from tests.support.files import lines, make_docx, read, saved, unread


def run(text, properties=""):
    return f'<w:r><w:rPr>{properties}</w:rPr><w:t xml:space="preserve">{text}</w:t></w:r>'


def paragraph(*runs, properties=""):
    return f"<w:p><w:pPr>{properties}</w:pPr>{''.join(runs)}</w:p>".encode()


def test_word_superscripts_keep_the_value_and_the_name():
    up = '<w:vertAlign w:val="superscript"/>'
    data = make_docx(paragraph(run("Oss"), run("1", up), run(" holds 10"), run("6", up), run(" litres.")))
    assert lines(data) == ["Oss [1] holds 10⁶ litres."]


def test_struck_out_and_hidden_word_text_is_left_out():
    styles = """<w:style w:type="character" w:styleId="Secret"><w:rPr><w:vanish/></w:rPr></w:style>
        <w:style w:type="character" w:styleId="Aside"><w:basedOn w:val="Secret"/></w:style>"""
    gone = [run("Bob ", how) for how in ("<w:strike/>", "<w:dstrike/>", "<w:vanish/>", '<w:rStyle w:val="Aside"/>')]
    data = make_docx(paragraph(*gone, run("Ann left.", '<w:strike w:val="0"/>')), members={"styles": styles})
    assert lines(data) == ["Ann left."]


def test_word_checkboxes_show_whether_they_are_ticked():
    def box(checked):
        state = f'<w:ffData><w:checkBox><w:checked w:val="{checked}"/></w:checkBox></w:ffData>'
        return (
            f'<w:r><w:fldChar w:fldCharType="begin">{state}</w:fldChar><w:instrText>FORMCHECKBOX</w:instrText>'
            '<w:fldChar w:fldCharType="end"/></w:r>'
        )

    assert lines(make_docx(paragraph(box(1), run("Tea")), paragraph(box(0), run("Milk")))) == ["☒ Tea", "☐ Milk"]


def test_clauses_have_the_numbers_that_word_shows():
    levels = "".join(
        f'<w:lvl w:ilvl="{at}"><w:start w:val="1"/><w:numFmt w:val="{style}"/><w:lvlText w:val="{text}"/></w:lvl>'
        for at, (style, text) in enumerate([("upperRoman", "%1."), ("decimal", "%1.%2"), ("lowerLetter", "(%3)")])
    )
    numbering = f"""<w:abstractNum w:abstractNumId="0">{levels}</w:abstractNum>
        <w:num w:numId="1"><w:abstractNumId w:val="0"/></w:num>
        <w:num w:numId="2"><w:abstractNumId w:val="0"/>
        <w:lvlOverride w:ilvl="0"><w:startOverride w:val="9"/></w:lvlOverride></w:num>"""
    styles = """<w:style w:type="paragraph" w:styleId="Heading1">
        <w:pPr><w:numPr><w:numId w:val="1"/></w:numPr></w:pPr></w:style>"""

    def item(level, id=1):
        return paragraph(run("Fee"), properties=f'<w:numPr><w:ilvl w:val="{level}"/><w:numId w:val="{id}"/></w:numPr>')

    heading = paragraph(run("Terms"), properties='<w:pStyle w:val="Heading1"/>')
    blocks = [heading, item(1), item(2), "Aside", item(2), item(1), heading, item(1), item(0, 2), item(0, 2)]
    assert read(make_docx(*blocks, members={"numbering": numbering, "styles": styles})).text.split("\n\n") == [
        *["# I. Terms", "I.1 Fee", "(a) Fee", "Aside", "(b) Fee", "I.2 Fee", "# II. Terms", "II.1 Fee"],
        *["IX. Fee", "X. Fee"],
    ]


def test_a_simple_formula_is_written_out_and_another_is_counted():
    x, two = "<m:r><m:t>x</m:t></m:r>", "<m:r><m:t>2</m:t></m:r>"
    power = f"<m:oMath><m:sSup><m:e>{x}</m:e><m:sup>{two}</m:sup></m:sSup></m:oMath>"
    root = f"<m:oMathPara><m:oMath><m:rad><m:e>{x}</m:e></m:rad></m:oMath></m:oMathPara>"
    content = read(make_docx(paragraph(run("It is "), power, run(".")), paragraph(root)))
    assert (content.text, unread(content)) == ("It is x^2.\n\n[formula]", [("formula_not_read", "formulas", 1)])


def test_a_plain_word_table_has_a_header_row():
    text = read(make_docx([["Name", "Firm"], ["", "Kelp"]])).text
    assert text == "| Name | Firm |\n| --- | --- |\n|  | Kelp |"


def test_slides_are_pages_with_their_titles_tables_and_notes():
    deck = pptx.Presentation()
    first, hidden, last = (deck.slides.add_slide(deck.slide_layouts[1]) for _ in range(3))
    first.shapes.title.text, hidden.shapes.title.text, last.shapes.title.text = "Kelp", "Draft", "Staff"
    hidden.element.set("show", "0")
    line = first.placeholders[1].text_frame.paragraphs[0]
    for text, style in [("It holds 10", {}), ("6", {"baseline": "30000"}), (" Bob", {"strike": "sngStrike"})]:
        piece = line.add_run()
        piece.text = text
        piece.font._element.attrib.update(style)
    first.notes_slide.notes_text_frame.text = "Mira speaks."
    table = last.shapes.add_table(2, 2, 0, 0, 99, 99).table
    for at, text in enumerate(["Name", "Firm", "Mira Oss", "Kelp"]):
        table.cell(*divmod(at, 2)).text = text
    Image.new("RGB", (9, 9)).save(picture := io.BytesIO(), "PNG")
    last.shapes.add_picture(picture, 0, 0)

    content = read(saved(deck))
    assert lines(saved(deck)) == [
        "Kelp",
        "It holds 10⁶",
        "Mira speaks.",
        "Staff",
        "| Name | Firm |",
        "| Mira Oss | Kelp |",
    ]
    assert content.page_starts == (0, *[content.text.index("# Staff")] * 2)
    assert unread(content) == [("picture_not_read", "pictures", 1)]


@pytest.mark.parametrize(
    ("places", "grouped"),
    [
        ([(1, 1), (1, 2), (1, 3), (1, 4)], False),
        ([(1, 1), (3.1, 1), (1, 2), (3.1, 2)], False),
        ([(1, 1), (1, 1.45), (4, 1), (4, 1.45)], False),
        ([(1, 1), (6, 1), (1, 1.6), (6, 1.6)], True),
    ],
    ids=["list", "rows", "cards", "groups"],
)
def test_text_boxes_are_read_as_they_stand_and_not_as_they_were_made(places, grouped):
    deck, texts = pptx.Presentation(), ["Mira Oss", "Chair", "Jon Berg", "Clerk"]
    shapes = deck.slides.add_slide(deck.slide_layouts[6]).shapes
    boxes = {at: shapes.add_textbox(*map(Inches, (*places[at], 2, 0.5))) for at in (3, 0, 2, 1)}
    for at, box in boxes.items():
        box.text = texts[at]
    for pair in [(3, 2), (1, 0)] if grouped else []:
        shapes.add_group_shape([boxes[at] for at in pair])
    assert lines(saved(deck)) == texts


@pytest.mark.parametrize("place", [lambda pair, part: (2.5 * part, 0.7 * pair), lambda pair, part: (2.2 * pair, part)])
def test_a_label_stays_with_the_value_that_was_made_with_it_however_wide_the_gap(place):
    deck, texts = pptx.Presentation(), ["Mira Oss", "Chair", "Jon Berg", "Clerk", "Ann Lee", "Diver"]
    shapes = deck.slides.add_slide(deck.slide_layouts[6]).shapes
    for at in (4, 5, 0, 1, 2, 3):
        shapes.add_textbox(*map(Inches, (*place(*divmod(at, 2)), 2, 0.5))).text = texts[at]
    assert lines(saved(deck)) == texts


def test_a_placeholder_has_the_place_that_its_layout_gives_it():
    deck, texts = pptx.Presentation(), ["Firms", "Kelp", "It grew.", "Fjord", "It sank."]
    slide = deck.slides.add_slide(deck.slide_layouts.get_by_name("Comparison"))
    for shape, text in zip(slide.placeholders, texts, strict=True):
        shape.text = text
    slide.shapes.element.append(slide.placeholders[1].element)
    assert lines(saved(deck)) == texts


def test_a_workbook_gives_the_values_that_its_cells_show():
    book = openpyxl.Workbook()
    sheet = book.active
    sheet.title = "Staff"
    rows = [["Our people"], [], ["Firm", "Name", "Joined", "Share", "Zip", "Pay"]]
    rows += [["Kelp", "Mira", datetime.date(2019, 3, 1), 0.07, 501, 1200.5], [None, "Bob", "=1+1", 0.1 + 0.2], ["Old"]]
    for row in rows:
        sheet.append(row)
    for cell, style in {"D4": "0%", "E4": "00000", "F4": "#,##0.00\\ [$€-407];[Red]-0"}.items():
        sheet[cell].number_format = style
    sheet.merge_cells("A4:A5")
    sheet["B5"].font = sheet["XFD1000000"].font = Font(strike=True)
    sheet.row_dimensions[6].hidden = True
    book.create_sheet("Keys").append(["Secret"])
    book["Keys"].sheet_state = "hidden"

    assert lines(saved(book)) == [
        *["Staff", "Our people", "| Firm | Name | Joined | Share | Zip | Pay |"],
        *["| Kelp | Mira | 2019-03-01 | 7% | 00501 | 1200.5 € |", "| Kelp | | | 0.3 | | |"],
    ]
    assert unread(read(saved(book))) == [
        ("formula_not_read", "formulas", 1),
        ("object_not_read", "hidden cells of Staff", 1),
        ("object_not_read", "hidden cells of Keys", 1),
    ]


@pytest.mark.parametrize(
    ("markup", "shown"),
    [
        (f'<w:fldSimple w:instr="REF a">{run("4.2")}</w:fldSimple>', "See 4.2"),
        (f'{run("Mira")}<w:r><w:br w:type="page"/></w:r>{run("Jon")}', "See Mira\nJon"),
        (f"<w:r><w:ruby><w:rt>{run('とう')}</w:rt><w:rubyBase>{run('東')}</w:rubyBase></w:ruby></w:r>", "See 東"),
        (run("10") + run("6", '<w:position w:val="8"/>'), "See 10⁶"),
        (f"<w:sdt><w:sdtPr><w:showingPlcHdr/></w:sdtPr><w:sdtContent>{run('Type')}</w:sdtContent></w:sdt>", "See"),
        (
            '<w:r><w:fldChar w:fldCharType="begin"><w:ffData><w:ddList><w:result w:val="1"/><w:listEntry w:val="Oslo"/>'
            '<w:listEntry w:val="Bergen"/></w:ddList></w:ffData></w:fldChar><w:fldChar w:fldCharType="end"/></w:r>',
            "See Bergen",
        ),
    ],
)
def test_word_fields_breaks_and_forms_are_read_as_shown(markup, shown):
    assert read(make_docx(paragraph(run("See "), markup))).text == shown


def test_a_word_row_that_starts_late_keeps_its_columns():
    late = f'<w:trPr><w:gridBefore w:val="1"/></w:trPr><w:tc><w:p>{run("Kelp")}</w:p></w:tc>'
    late += f"<w:tc><w:p>{run('Oslo')}</w:p></w:tc>"
    assert "|  | Kelp | Oslo |" in read(make_docx(f"<w:tbl><w:tr>{late}</w:tr></w:tbl>".encode())).text


@pytest.mark.parametrize(
    ("value", "style", "shown"),
    [
        (-12, '0" CR";0" DR"', "-12 DR"),
        (-12.5, '"$"0.00_);\\("$"0.00\\)', "-$12.5"),
        (0, '"Yes";;"No"', "No"),
        (5, 'General" kg"', "5 kg"),
        (1234567890123456, "0", "1234567890123456"),
        (12345678, "00000\\-0000", "012345678"),
        (datetime.datetime(2019, 3, 1), "yyyy", "2019"),
        ("Old_x000D_\nBergen", "General", "Old Bergen"),
    ],
)
def test_a_cell_means_what_its_format_shows(value, style, shown):
    book = openpyxl.Workbook()
    book.active.cell(1, 1, value).number_format = style
    assert f"| {shown} |" in read(saved(book)).text


@pytest.mark.parametrize(
    ("before", "after", "shown"),
    [
        ("Mira Oss", "Jon Berg", "Mira Oss; Jon Berg"),
        ("Mira Oss", "founded it.", "Mira Oss founded it."),
        ("(a)", "Kelp pays.", "(a) Kelp pays."),
        ("Name:", "Mira Oss", "Name: Mira Oss"),
        ("Mira Oss", "", "Mira Oss"),
    ],
)
@pytest.mark.parametrize("style", ["", "<w:b/>"])
def test_a_tab_in_word_keeps_two_names_apart(before, after, shown, style):
    assert read(make_docx(paragraph(run(before, style), "<w:r><w:tab/></w:r>", run(after)))).text == shown


def test_page_headers_and_comments_that_hold_text_are_counted():
    members = {"header1": f"<w:p>{run('Kelp Ltd')}</w:p>", "footer1": "<w:p/>"}
    content = read(make_docx("It grew.", members=members))
    assert unread(content) == [("object_not_read", "page headers, footers and comments", 1)]
