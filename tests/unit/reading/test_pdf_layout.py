import io
import sys

import pypdfium2
import pytest

from kgcore.errors import Rejected
from kgcore.reading.pdf import read_pdf
from tests.support.files import lines, make_pdf, read, saved, unread

LEFT = [
    "Mira Oss founded the firm of Kelp",
    "in the old harbour town of Ber-",
    "gen, where she had lived for years.",
    "It grew.",
]
RIGHT = ["Jon Berg left the navy and then", "joined Fjord as its first engineer,", "and he built all of its boats."]
SENTENCES = [
    "Mira Oss founded the firm of Kelp in the old harbour town of Bergen, where she had lived for years.",
    "It grew.",
    "Jon Berg left the navy and then joined Fjord as its first engineer, and he built all of its boats.",
]


def columns(offset=0):
    placed = [(72, 700 - 12 * at, text) for at, text in enumerate(LEFT)]
    placed += [(250, 700 - offset - 12 * at, text) for at, text in enumerate(RIGHT)]
    return sorted(placed, key=lambda line: -line[1])


def grid(rows, lefts=(72, 200, 330)):
    return [(x, y, text) for y, *cells in rows for x, text in zip(lefts, cells, strict=False) if text]


@pytest.mark.parametrize("offset", [0, 5])
def test_columns_that_were_drawn_line_by_line_are_read_in_turn(offset):
    assert lines(make_pdf(columns(offset))) == SENTENCES


def test_cells_keep_their_columns_and_their_wrapped_lines():
    rows = [(700, "Name", "Firm", "Town"), (680, "Mira Oss", "", "Bergen"), (660, "", "Kelp and", "Oslo")]
    rows += [(649, "", "Sons"), (629, "Jon Berg", "Fjord")]
    assert read(make_pdf(grid(rows))).text.splitlines() == [
        *["| Name | Firm | Town |", "| --- | --- | --- |", "| Mira Oss |  | Bergen |"],
        *["|  | Kelp and Sons | Oslo |", "| Jon Berg | Fjord |  |"],
    ]


def test_a_table_of_sentences_is_not_taken_for_columns():
    rows = [(700 - 12 * at, f"The pump failed on day {at}.", f"Clerk {at} mended it at once.") for at in range(4)]
    assert lines(make_pdf(grid(rows, (72, 250))))[3] == "| The pump failed on day 3. | Clerk 3 mended it at once. |"


def test_justified_prose_with_wide_gaps_is_not_a_table():
    page = [
        (72, 700, "It sank."),
        (122, 700, "Mira raised it from the"),
        (72, 688, "bed of the old harbour."),
        (186, 688, "It rained."),
    ]
    assert lines(make_pdf(page)) == ["It sank.", "Mira raised it from the bed of the old harbour.", "It rained."]


def test_a_list_with_a_wide_indent_is_not_a_table():
    assert lines(make_pdf(grid([(700, "1.", "Pay the fee."), (688, "2.", "Leave.")], (72, 108)))) == [
        *["1. Pay the fee.", "2. Leave."]
    ]


@pytest.mark.parametrize("rise", [3, 5])
def test_superscripts_keep_the_value_and_the_name(rise):
    text = "(It held 10) UP (6) DOWN ( litres in 2019) UP (3) DOWN (, said Oss) UP (1) DOWN (.) Tj"
    text = text.replace("UP", f"Tj /F1 7 Tf {rise} Ts").replace("DOWN", "Tj /F1 10 Tf 0 Ts")
    assert (
        read(make_pdf(f"BT /F1 10 Tf 72 700 Td {text} ET".encode())).text == "It held 10⁶ litres in 2019³, said Oss¹."
    )


def test_text_on_its_side_is_read_as_it_is():
    page = b"BT /F1 10 Tf 0 1 -1 0 100 100 Tm (Mira paid 106 in 2019 for) Tj 0 -24 Td (all 41 mills.) Tj ET"
    assert lines(make_pdf(page)) == ["Mira paid 106 in 2019 for all 41 mills."]


def test_a_forms_values_stand_beside_their_labels():
    fields = [
        "/FT /Tx /T (name) /TU (Full name) /V (Mira Oss) /Rect [150 697 300 711]",
        "/FT /Tx /T (fax) /V () /Rect [350 697 400 711]",
        "/FT /Btn /T (a) /V /Yes /AS /Yes /AP << /N << /Yes 8 0 R >> >> /Rect [72 658 82 668]",
        "/FT /Btn /T (b) /V /Off /AS /Off /AP << /N << /Yes 8 0 R >> >> /Rect [120 658 130 668]",
    ]
    page = [(85, 660, "Diver"), (133, 660, "Clerk"), (72, 700, "Applicant")]
    text = read(make_pdf(page, fields=fields)).text
    assert text.split() == ["Applicant", "[Full", "name:", "Mira", "Oss]", "☒", "Diver", "☐", "Clerk"]


def test_the_letters_of_an_arabic_ligature_keep_their_order():
    glyphs = {"a": "س", "b": "لا", "c": "م", "d": "ا", "e": "ل"}
    entries = " ".join(f"<{ord(code):x}> <{text.encode('utf-16-be').hex()}>" for code, text in glyphs.items())
    font = f"begincmap 1 begincodespacerange <00> <ff> endcodespacerange 5 beginbfchar {entries} endbfchar endcmap"
    assert read(make_pdf("cbaed", font=font)).text == "السلام"


def test_a_picture_beside_text_is_counted():
    page = b"BT /F1 10 Tf 72 700 Td (Approved:) Tj ET q 90 0 0 90 72 500 cm BI /W 1 /H 1 /CS /G /BPC 8 ID \x80 EI Q"
    assert unread(read(make_pdf(page))) == [("picture_not_read", "pictures", 1)]


def scan(page):
    return pypdfium2.PdfDocument(make_pdf(page))[0].render(scale=3, crop=(50, 620, 180, 60)).to_pil()


def test_without_the_extra_a_scan_is_refused_naming_it(monkeypatch):
    monkeypatch.setitem(sys.modules, "rapidocr", None)
    with pytest.raises(Rejected, match=r"kgstream\[ocr\]"):
        read_pdf(make_pdf(""), 1 << 20)


def test_scans_are_read_with_their_pages():
    pytest.importorskip("rapidocr")
    scan(columns()).save(data := io.BytesIO(), "PDF", save_all=True, append_images=[scan([(72, 700, "It rained.")])])
    content = read(data.getvalue())
    assert " ".join(content.text.split()) == " ".join([*SENTENCES, "It rained."])
    assert content.page_starts == (0, content.text.index("It rained."))


def test_a_caption_beside_a_scanned_column_stays_out_of_its_sentence():
    pytest.importorskip("rapidocr")
    column = [(200, 712 - 12 * at, text) for at, text in enumerate(["It rained.", *RIGHT])]
    scan([*column, (72, 693, "The harbour.")]).save(data := io.BytesIO(), "PNG")
    assert lines(data.getvalue()) == ["It rained.", "The harbour.", SENTENCES[2]]


@pytest.mark.parametrize(
    ("drawing", "marks", "shown"),
    [
        (b"100 722.5 17.8 0.6 re f", (), "Ann left."),
        (b"100 723 m 117.8 723 l S", (), "Ann left."),
        (
            b"",
            ["/Subtype /StrikeOut /Rect [100 718 118 729] /QuadPoints [100 729 118 729 100 718 118 718]"],
            "Ann left.",
        ),
        (b"100 718.5 17.8 0.6 re f", (), "BobAnn left."),
        (b"1 G 100 723 m 117.8 723 l S", (), "BobAnn left."),
        (b"1 1 0 rg 100 722 17.8 2 re f", (), "BobAnn left."),
        (b"20 723 m 500 723 l S", (), "BobAnn left."),
    ],
)
def test_struck_out_text_is_left_out_but_not_what_is_underlined_or_on_a_grid(drawing, marks, shown):
    content = read(make_pdf(b"BT /F1 10 Tf 100 720 Td (BobAnn left.) Tj ET " + drawing, fields=marks))
    assert content.text == shown
    assert unread(content) == ([] if "Bob" in shown else [("object_not_read", "struck-out text", 1)])


@pytest.mark.parametrize("turn", [b"0 1 -1 0 600 0", b"0 -1 1 0 0 700"])
def test_a_table_on_its_side_keeps_its_columns(turn):
    rows = enumerate([(b"Name", b"Pay", b"Town"), (b"Mira", b"", b"Oslo"), (b"Jon", b"12", b"Bergen")])
    cells = (
        b"BT /F1 10 Tf %d %d Td (%s) Tj ET " % (100 + 90 * x, 520 - 14 * y, c) for y, r in rows for x, c in enumerate(r)
    )
    assert "| Mira |  | Oslo |" in read(make_pdf(turn + b" cm " + b"".join(cells))).text


def test_text_that_was_typed_onto_a_page_is_read():
    typed = "/Subtype /FreeText /Rect [110 715 200 730] /Contents (Mira Oss)"
    assert lines(make_pdf("Name:", fields=[typed])) == ["Name: [Mira Oss]"]


SHOWN = b"BT /F1 10 Tf 72 700 Td (Mira left.) Tj ET "
PICTURE = b"q 612 0 0 792 0 0 cm BI /W 1 /H 1 /CS /G /BPC 8 ID \xf0 EI Q "


def bob(style, place=b"72 650"):
    return b"q %s BT /F1 10 Tf %s Td (Bob won.) Tj ET Q " % (style, place)


@pytest.mark.parametrize(
    "hidden",
    [
        *map(bob, [b"1 g", b"0.99 0.99 0.98 rg", b"0 0 0 0 k", b"3 Tr", b"1 G 1 Tr"]),
        *(bob(b"", place) for place in [b"700 650", b"72 -40", b"-200 650"]),
        bob(b"1 g", b"80 700"),
        b"q 0 0 0.5 rg 60 640 200 30 re f Q " + bob(b"3 Tr"),
        PICTURE + bob(b"3 Tr"),
        b"71 649 300 10 re S " + bob(b"1 g"),
        *(fill + b" 60 640 200 30 re f " + bob(b"") + b"0 g " for fill in [b"0 g", b"0 0 0.5 rg"]),
        bob(b"") + b"60 640 200 30 re f ",
        *(bob(clip + b" re W n") for clip in [b"0 0 50 50", b"72 650 0 0", b"0 600 200 99 re W n 0 0 200 620"]),
    ],
)
def test_text_that_nobody_can_see_is_left_out_and_counted(hidden):
    content = read(make_pdf(hidden + SHOWN))
    assert content.text == "Mira left."
    assert ("object_not_read", "hidden text", 1) in unread(content)


@pytest.mark.parametrize(
    "shown",
    [
        b"0 0 0.5 rg 60 640 200 30 re f 0 g " + bob(b"1 g"),
        b"60 640 200 30 re f 1 g 61 641 198 28 re f " + bob(b"0 g"),
        b"0 0.5 0 rg 60 640 200 30 re f " + bob(b"1 0 0 rg"),
        *map(bob, [b"1 g 1 Tr", b"0.9 g", b"60 640 200 30 re W n", b"60 640 25 30 re W n"]),
    ],
)
def test_text_that_stands_out_from_its_fill_or_is_outlined_pale_or_partly_clipped_is_read(shown):
    assert lines(make_pdf(SHOWN + shown)) == ["Mira left.", "Bob won."]


def test_the_invisible_text_of_a_scan_is_read():
    letters = b"q 50 0 0 12 70 648 cm BI /W 4 /H 1 /CS /G /BPC 8 ID \x01\xf0\x01\xf0 EI Q "
    assert lines(make_pdf(SHOWN + letters + bob(b"3 Tr"))) == ["Mira left.", "Bob won."]
    assert lines(make_pdf(SHOWN + bob(b"1 g") + letters)) == ["Mira left.", "Bob won."]
    assert lines(make_pdf(PICTURE + bob(b"3 Tr"))) == ["Bob won."]


@pytest.mark.parametrize("rotation", [0, 90])
def test_a_page_that_was_placed_on_another_is_judged_where_it_is_shown(rotation):
    page = SHOWN + b"q 0 g 60 590 200 30 re f Q " + bob(b"1 g", b"72 600") + bob(b"1 g").replace(b"Bob", b"Jon")
    sheet = pypdfium2.PdfDocument.new()
    placed = pypdfium2.PdfDocument(make_pdf(page)).page_as_xobject(0, sheet).as_pageobject()
    placed.transform(pypdfium2.PdfMatrix().scale(0.5, 0.5).translate(20, -200))
    small = sheet.new_page(300, 200)
    small.insert_obj(placed)
    small.set_rotation(rotation)
    small.gen_content()
    assert sorted(lines(saved(sheet))) == ["Bob won.", "Mira left."]


def test_text_in_a_transparent_group_is_left_out():
    sheet = pypdfium2.PdfDocument(make_pdf(SHOWN))
    group, page = pypdfium2.PdfDocument(make_pdf(bob(b""))).page_as_xobject(0, sheet).as_pageobject(), sheet[0]
    pypdfium2.raw.FPDFPageObj_SetFillColor(group, 0, 0, 0, 2)
    page.insert_obj(group)
    page.gen_content()
    assert lines(saved(sheet)) == ["Mira left."]


def test_the_word_of_a_drop_capital_is_no_superscript():
    page = b"BT /F1 36 Tf 72 688 Td (M) Tj /F1 10 Tf 30 12 Td (ira left the town.) Tj ET"
    assert lines(make_pdf(page)) == ["Mira left the town."]


@pytest.mark.parametrize("place", [0, 1, 4])
@pytest.mark.parametrize(("rest", "read_as"), [("ira Oss", "Mira Oss"), ("IRA OSS", "MIRA OSS")])
def test_a_drop_capital_joins_its_word_wherever_it_was_drawn(place, rest, read_as):
    rows = [(72, 740, "Kelp."), (112, 700, f"{rest} left"), (112, 688, "the old town"), (112, 676, "by boat.")]
    drawn = [b"BT /F1 10 Tf %d %d Td (%s) Tj ET " % (x, y, text.encode()) for x, y, text in rows]
    drawn.insert(place, b"BT /F1 44 Tf 72 676 Td (M) Tj ET ")
    words = read(make_pdf(b"".join(drawn))).text.split()
    assert sorted(words) == sorted(f"Kelp. {read_as} left the old town by boat.".split())


def test_a_ligature_as_a_browser_prints_it_is_no_superscript():
    fi, ff = (b"/Span << /ActualText (%s) >> BDC (f) Tj EMC" % letters for letters in (b"fi", b"ff"))
    page = b"BT /F1 10 Tf 72 700 Td (Our ) Tj %s (rm has sta) Tj %s ET" % (fi, ff)
    assert read(make_pdf(page).replace(b"Helvetica", b"Courier  ")).text == "Our firm has staff"


def test_a_line_that_recurs_under_each_heading_is_no_footer():
    page = b"BT /F1 18 Tf 72 700 Td (%s) Tj /F1 12 Tf 0 -18 Td (Board member of Kelp Ltd) Tj ET"
    text = read(make_pdf(*(page % name for name in (b"Ada Oss", b"Bo Lund", b"Cy Berg", b"Di Holm")))).text
    assert text.count("Board member") == 4


def test_a_large_letter_is_not_joined_to_an_acronym():
    page = b"BT /F1 24 Tf 72 650 Td (A) Tj /F1 10 Tf 23 10 Td (NASA built it.) Tj 0 -12 Td (It still flies.) Tj ET"
    assert "NASA" in read(make_pdf(page)).text.split()


def test_a_footer_in_small_type_is_dropped_even_from_a_full_page():
    page = b"BT /F1 12 Tf 72 31 Td (%s) Tj /F1 8 Tf 0 -14 Td (kelp.html %d/3) Tj ET"
    pages = (page % (body, n) for n, body in enumerate([b"It rained.", b"Mira left the", b"firm."], start=1))
    assert lines(make_pdf(*pages))[-1].endswith("Mira left the firm.")


def ruled(placed, xs, ys, *more):
    """Draws a line at each of `xs` and `ys`, and `more` lines between two points."""
    strokes = [*((x, ys[0], x, ys[-1]) for x in xs), *((xs[0], y, xs[-1], y) for y in ys), *more]
    texts = (f"BT /F1 10 Tf {x} {y} Td ({text}) Tj ET" for x, y, text in placed)
    return make_pdf("\n".join([*("{} {} m {} {} l S".format(*line) for line in strokes), *texts]).encode())


def stacked(x, y, *texts):
    return [(x, y - 12 * at, text) for at, text in enumerate(texts)]


def test_lines_between_cells_show_which_words_were_wrapped_listed_or_nearly_touch():
    placed = grid([(700, "Name", "Firm", "Board")], (72, 130, 200))
    placed += stacked(72, 680, "Alexandra", "Montgomery") + stacked(130, 680, "Northern Ship-", "ping Company")
    placed += stacked(200, 680, "Jon Berg", "Ann Lee") + grid([(645, "Christopher L", "Kelp")], (69, 130))
    assert lines(ruled(placed, (68, 129.5, 198, 400), (712, 694, 660, 640))) == [
        "| Name | Firm | Board |",
        "| Alexandra Montgomery | Northern Shipping Company | Jon Berg; Ann Lee |",
        "| Christopher L | Kelp | |",
    ]


def test_merged_cells_between_lines_cover_their_rows_and_columns():
    rows = [(700, "Firm", "2024"), (680, "", "Sales", "Staff"), (660, "Kelp", "1", "2"), (640, "", "3", "4")]
    partial = [(198, 694, 400, 694), (198, 654, 400, 654), (328, 694, 328, 634)]
    assert lines(ruled(grid(rows), (70, 198, 400), (714, 674, 634), *partial)) == [
        *["| Firm | 2024 Sales | 2024 Staff |", "| Kelp | 1 | 2 |", "| Kelp | 3 | 4 |"]
    ]


@pytest.mark.parametrize(
    ("xs", "ys"),
    [
        ((70, 198, 400), (712, 696, 682, 668, 654, 640)),
        ((70, 198, 328, 400), (712, 696, 640)),
        ((70, 198, 328, 400), (712, 696, 668, 640)),
    ],
    ids=["between groups of columns", "below the header", "between groups of rows"],
)
def test_a_table_with_only_some_of_its_lines_keeps_its_cells(xs, ys):
    rows = [(700 - 14 * at, f"Clerk {name}", f"Firm {name}", f"Town {name}") for at, name in enumerate("ABCDE")]
    assert lines(ruled(grid(rows), xs, ys)) == [f"| {' | '.join(row[1:])} |" for row in rows]


def test_boxes_around_single_cells_do_not_merge_the_rows_below_them():
    rows = [(y, f"Clerk {y}", f"works in town {y}.") for y in (682, 668, 654, 622, 608)]
    placed = grid([(700, "", "Abroad"), *rows[:3], (638, "", "At home"), *rows[3:]])
    boxes = [(198, 712, 198, 696), (198, 696, 400, 696), (198, 650, 198, 634), (198, 634, 400, 634)]
    found = lines(ruled(placed, (70, 400), (712, 650, 600), *boxes))
    assert [line for line in found if "Clerk" in line] == [f"| {' | '.join(row[1:])} |" for row in rows]


def test_labels_beside_the_frame_stay_with_their_rows():
    rows = [(700 - 14 * at, f"Clerk {name}", f"Firm {name}", f"Town {name}") for at, name in enumerate("ABC")]
    table = ruled(grid(rows), (198, 328, 400), (712, 696, 682, 668))
    assert lines(table) == [f"| {' | '.join(row[1:])} |" for row in rows]


def test_the_labels_on_the_grid_of_a_chart_are_no_table():
    labels = [(80, 700, "Mira Oss of Bergen"), (190, 620, "Jon Berg of Fjord Ltd")]
    chart = ruled(labels, range(70, 400, 50), range(730, 560, -40))
    assert lines(chart) == ["Mira Oss of Bergen", "Jon Berg of Fjord Ltd"]


def test_a_bullet_from_a_symbol_font_starts_an_item():
    font = "1 begincodespacerange <00> <FF> endcodespacerange 1 beginbfchar <2A> <F0B7> endbfchar"
    assert lines(make_pdf("* Mira Oss\n* Jon Berg", font=font)) == ["Mira Oss", "Jon Berg"]


def test_rows_in_groups_keep_their_cells_although_the_columns_leave_no_room():
    rows = [(700 - 14 * at, f"Clerk {name}", f"Town {name}") for at, name in enumerate("ABCDEFG")]
    table = ruled(grid(rows, (72, 125)), (70, 120, 170), (712, 696, 654, 612))
    assert lines(table) == [f"| {' | '.join(row[1:])} |" for row in rows]
