from concurrent.futures import ThreadPoolExecutor

import pytest

from kgcore.errors import Rejected
from tests.support.files import lines, make_docx, make_epub, make_html, make_pdf, make_zip, read


@pytest.mark.parametrize(
    ("text", "encoding"),
    [
        *[
            ("Zoë lives\r\nin Köln.", name)
            for name in ("utf-8", "utf-8-sig", "utf-16", "utf-16-be", "cp1252", "utf-32")
        ],
        ("Антон Чехов жил в Ялте и писал рассказы.", "cp1251"),
        ("李明在北京工作。王芳住在上海。", "gb18030"),
        ("田中さんは東京に住んでいます。", "cp932"),
        ("Lech Wałęsa urodził się w Popowie i pracował w Stoczni Gdańskiej.", "cp1250"),
        ("Ayşe Yılmaz İstanbul’da doğdu ve Boğaziçi Üniversitesi’nde çalıştı.", "cp1254"),
        ("ولد نجيب محفوظ في القاهرة وعمل في وزارة الأوقاف.", "cp1256"),
        ("張忠謀在新竹創辦了台灣積體電路製造公司。", "big5"),
        ("이병철은 대구에서 삼성을 설립했습니다.", "euc-kr"),
        ("Антон Чехов жил в Ялте и писал рассказы.", "koi8-r"),
        ("Ο Νίκος Καζαντζάκης γεννήθηκε στο Ηράκλειο της Κρήτης.", "iso-8859-7"),
        ("It’s Mira’s firm – “Kelp”, at £40 or €45 a m².", "cp1252"),
        ("Hélène, Muñoz and João saw the mediæval RÈGLEMENT (976–980) in Besançon.", "cp1252"),
        ("Guðmundur Þórðarson fæddist í Reykjavík og starfaði við háskólann.", "cp1252"),
        ("Item;£m;£bn\nKelp® at 25ºC, ±5 cm³;4;©Fjord\n", "cp1252"),
        ("Bibliothèque, château, Rhône, Nîmes, São Paulo, città and crème brûlée are in the list.", "cp1252"),
        ("Ion Creangă a lucrat la Iaşi, după ce a plecat de acasă.", "cp1250"),
        *[
            ("Mira Oss founded Kelp Ltd. " * 30 + f"She wrote {words} there.", "cp1252")
            for words in ("§§ 12–14", "£million", "Kelp®brand", "····· item", "¼–½ × ¾ inch", "Siân and Siôn", "Pâques")
        ],
        *[
            ("Mira Oss founded Kelp Ltd. " * 30 + f"Then {names} in the capital and talked.", encoding)
            for names, encoding in [
                ("Lech Wałęsa met Jarosław Kaczyński in Gdańsk or", "cp1250"),
                ("Recep Tayyip Erdoğan met Kemal Kılıçdaroğlu", "cp1254"),
            ]
        ],
        ("Name;Town\r\nZoë Berg;Köln\r\n", "cp1252"),
        ("Name;Year\nHélène Arène;2000\nMichael Peña;1976\nÅke Falck;1925\n", "cp1252"),
        ("Nom;Ville;Prix\r\nHélène;Besançon;12,50 €\r\nFrançois;Orléans;3 €\r\n", "cp1252"),
        ("O Flamengo joga no Maracanã, no Rio de Janeiro.", "cp1252"),
        ("Jānis Pliekšāns bija latviešu dzejnieks, kas dzīvoja Rīgā un rakstīja lugas par savu tautu.", "cp1257"),
        ("Søren Ødegård works at Kelp Ltd in Tromsø.", "cp1252"),
        ('Zoë wrote <meta charset="iso-8859-2"> in Köln.', "utf-8"),
        ("\x1b[31mERROR\x1b[0m Mira left\x1b[K\n" * 3, "ascii"),
    ],
)
def test_text_is_the_decoded_file_unchanged(text, encoding):
    assert read(text.encode(encoding), "a.txt").text == text


@pytest.mark.parametrize(
    "data",
    [
        "Zoë lives in Köln. It".encode() + b"\x92s fine.",
        "Антон Чехов жил в Ялте. ".encode() * 5 + b"\xe9 ",
        *(
            ("Mira Oss founded Kelp Ltd. " * 30 + f"She met {name} there.").encode(encoding)
            for encoding, names in [
                ("cp1250", "Kovačić Toruń Kadaň Michał Dvořák"),
                ("cp1254", "Doğan"),
                ("cp1257", "Michał"),
            ]
            for name in names.split()
        ),
        "Imię;Miasto\r\nMałgorzata Wójcik;Łódź\r\nPaweł Dąbrowski;Gdańsk\r\n".encode("cp1250"),
        "Name;Year\nJiří Dvořák;2000\nIvo Kovačić;1976\n".encode("cp1250"),
        "Gjergj Kastrioti lindi në Krujë dhe është një nga njerëzit më të njohur të vendit.".encode("cp1252"),
    ],
)
def test_an_encoding_in_doubt_is_refused_with_the_option_that_settles_it(data):
    with pytest.raises(Rejected, match="--encoding"):
        read(data, "a.txt")


@pytest.mark.parametrize(
    ("data", "name", "advice"),
    [
        (make_zip({"mimetype": "application/vnd.oasis.opendocument.text"}), "a.odt", "ODT. Save it as DOCX"),
        (make_zip({"mimetype": "application/vnd.oasis.opendocument.spreadsheet"}), "a.ods", "ODS. Save it as XLSX"),
        (rb"{\rtf1 Text}", "a.rtf", "RTF. Save it as DOCX"),
        (b"\xd0\xcf\x11\xe0", "a.msg", "Outlook message. Save it as EML"),
        (b"\xd0\xcf\x11\xe0", "a.xls", "Save it as XLSX"),
        (b"\xd0\xcf\x11\xe0", "a.xlsx", "without a password"),
    ],
)
def test_another_format_is_refused_by_name_with_advice(data, name, advice):
    with pytest.raises(Rejected, match=advice):
        read(data, name)


def test_an_encoding_can_be_named_or_declared():
    assert read("Łódź".encode("iso-8859-2"), encoding="iso-8859-2").text == "Łódź"
    for text, encoding in ("Łódź", "iso-8859-2"), ("Zoë à Köln", "macintosh"), ("이병철", "euc-kr"):
        assert read(f'<meta charset="{encoding}"><p>{text}'.encode(encoding), "a.html").text == text


@pytest.mark.parametrize(
    "text",
    [
        "Il direttore, cioè Mario Rossi, è nato a Milano e lavora per la società da più di dieci anni.",
        "A irmãzinha do João mora em São Paulo.",
        "La temperatura es de 25ºC en el 1ºpiso de la calle Muñoz.",
        '<meta charset="windows-1252"><p>Björk Guðmundsdóttir met Mira Oss¹ in Reykjavík.',
    ],
)
def test_a_rare_or_declared_western_spelling_is_not_refused(text):
    assert read(text.encode("cp1252"), "a.txt").text == text


@pytest.mark.parametrize("encoding", ["utf-8", "klingon", "base64"])
def test_a_wrong_encoding_is_named(encoding):
    with pytest.raises(Rejected, match=encoding):
        read("Köln".encode("cp1252"), encoding=encoding)


@pytest.mark.parametrize("text", ["# Kelp\n\nText.", '---\ndate: 1\ntitle: "Kelp"\n---\n# Other'])
def test_markdown_is_unchanged_and_has_a_title(text):
    content = read(text.encode(), "a.md")
    assert (content.text, content.title) == (text, "Kelp")


UNREADABLE = [
    (b"", "a.txt", "empty_file"),
    (bytes(range(256)) * 8, "a.txt", "binary_file"),
    (make_pdf("", ""), "a.pdf", "no_text_layer"),
    (make_pdf("Secret.", encrypted=True), "a.pdf", "encrypted_file"),
    (make_pdf("Cut short.")[:400], "a.pdf", "damaged_file"),
    (b"<html>Please log in</html>", "a.pdf", "damaged_file"),
    (make_docx("Cut short.")[:300], "a.docx", "damaged_file"),
    (make_zip({"word/document.xml": "<w:document"}), "a.docx", "damaged_file"),
    (make_zip({"META-INF/container.xml": "<container/>"}), "a.epub", "damaged_file"),
    (make_epub("<p>Secret.</p>", encrypted=True), "a.epub", "encrypted_file"),
    (make_zip({"a.txt": "Text."}), "a.zip", "unsupported_format"),
    (b"\xd0\xcf\x11\xe0\xa1\xb1\x1a\xe1", "a.doc", "unsupported_format"),
    (b"<div>" * 3000 + b"Deep.", "a.html", "too_deep"),
    (b"a" * ((4 << 20) + 1), "a.txt", "too_large"),
]


@pytest.mark.parametrize(("data", "name", "code"), UNREADABLE, ids=[f"{name}-{code}" for _, name, code in UNREADABLE])
def test_an_unreadable_file_names_the_cause(data, name, code):
    with pytest.raises(Rejected) as caught:
        read(data, name)
    assert caught.value.problem.code == code


def test_content_outranks_the_name():
    for data in (make_pdf("It rained."), make_docx("It rained."), make_epub("It rained."), make_html("It rained.")):
        assert read(data, "download.txt").text == "It rained."


def test_a_pdf_knows_its_pages_and_sentences_cross_them():
    content = read(make_pdf("Zoë met Mira", "", "Oss in Köln.\n\nIt rained.", title="Zoë's notes"))
    assert content.title == "Zoë's notes"
    assert content.text == "Zoë met Mira\nOss in Köln.\n\nIt rained."
    assert content.page_starts == (0, 13, 13)


def test_a_pdfs_words_are_whole_and_real_hyphens_stay():
    page = "She lives in Ber-\ngen and drives a Rolls-\nRoyce. Its co-owner has a co-\nowner too."
    assert lines(make_pdf(page)) == [
        "She lives in Bergen and drives a Rolls-Royce.",
        "Its co-owner has a co-owner too.",
    ]


def test_a_pdfs_columns_are_read_in_turn():
    page = [(72, 700, "Mira Oss founded"), (72, 688, "the firm of Kelp"), (320, 700, "Ltd in the town")]
    assert lines(make_pdf([*page, (320, 688, "of Bergen.")])) == [
        "Mira Oss founded the firm of Kelp Ltd in the town of Bergen."
    ]


def test_a_pdfs_table_rows_are_sentences():
    rows = [(700, "Mira Oss", "Kelp Ltd."), (688, "Jon Berg", "Fjord AS")]
    page = [cell for y, name, firm in rows for cell in ((72, y, name), (200, y, firm))]
    assert lines(make_pdf(page)) == ["| Mira Oss | Kelp Ltd. |", "| Jon Berg | Fjord AS |"]


def test_running_heads_and_page_numbers_do_not_interrupt_a_pdf():
    bodies = ["Mira Oss founded", "the firm in", "the year 1999."]
    pages = [[(72, 760, "Kelp report"), (72, 700, body), (300, 40, str(n))] for n, body in enumerate(bodies, start=7)]
    assert lines(make_pdf(*pages)) == ["Kelp report", "Mira Oss founded the firm in the year 1999."]


def test_pdfs_can_be_read_from_many_threads():
    texts = [f"Clerk {number} left." for number in range(64)]
    with ThreadPoolExecutor(8) as pool:
        assert list(pool.map(lambda text: read(make_pdf(text)).text, texts)) == texts


def test_each_row_of_a_word_table_is_one_sentence_in_its_place():
    table = [["Name", "Firm"], ["Mira Oss", "Kelp Ltd. She owns it."]]
    assert lines(make_docx("Before", table, "After")) == [
        *["Before", "| Name | Firm |", "| Mira Oss | Kelp Ltd. She owns it. |", "After"]
    ]
    assert lines(make_docx(table, bold_header=True))[1] == "| Name: Mira Oss | Firm: Kelp Ltd. She owns it. |"


def test_a_book_is_read_in_spine_order_without_page_numbers():
    content = read(make_epub('<h1>One</h1><p>Zoë <span epub:type="pagebreak">12</span>Oss</p>', "<p>Two</p>"))
    assert (content.text, content.title) == ("# One\n\nZoë Oss\n\nTwo", "A Book")


def test_a_web_page_loses_its_boilerplate_and_keeps_its_lists_and_tables():
    page = make_html("""
        <header>Webmasters</header><div><a>News</a> | <a>Shop</a> | <a>Log in</a></div>
        <div class="cookie-banner">We use cookies.</div><script>var x = "Script";</script><p hidden>Hidden</p>
        <h1>Kelp</h1><p>Mira <b>Oss</b>
        runs K<i>elp</i> &amp; Co.<sup class="reference">[1]</sup></p>
        <ul><li><a>Tern</a><li><a>Gull</a><li><p><a>Auk</a></ul>
        <div class="menu">Soup of the day</div>
        <table><tr><th>Firm<th>Staff
        <tr><td rowspan=2>Kelp<td><ul><li>Ann<li>Bo</ul><tr><td>Jon</table>""")
    assert read(page).title == "A Page"
    assert lines(page) == [
        *["Kelp", "Mira Oss runs Kelp & Co.", "Tern", "Gull", "Auk", "Soup of the day"],
        *["| Firm | Staff |", "| Firm: Kelp | Staff: Ann; Bo |", "| Firm: Kelp | Staff: Jon |"],
    ]


def test_a_page_that_marks_its_main_content_gives_only_that():
    assert lines(make_html("<p>Subscribe!</p><main><header>Kelp</header>It grew.</main>")) == ["Kelp", "It grew."]


def test_old_markup_loses_no_text():
    page = b"<table><tr><td><p>One. Two.</p><p>Three</p></table>" + b"<font>" * 400 + b"Four</body></html><p>Five"
    assert lines(page, "a.htm") == ["One.", "Two.", "Three", "Four", "Five"]


@pytest.mark.parametrize(
    "style",
    [
        ".note { /* display: none; */ color: gray }",
        "/* .x { color: red } .note { display: none } */",
        ".note { text-decoration: line-through } .note { text-decoration: none }",
    ],
)
def test_a_style_that_is_commented_out_or_overridden_hides_nothing(style):
    assert lines(make_epub('<p class="note">Mira founded Kelp.</p>', style=style)) == ["Mira founded Kelp."]


STYLE = "@import url(a);.up{%s}.old{text-decoration:line-through}.badge{position:relative;top:-1px}"
STYLED = '<p><span class="old">Bob</span> Ann has 10<span class="up">6</span> in box <span class="badge">3</span>.</p>'


@pytest.mark.parametrize("up", ["vertical-align:super", "position:relative;top: -0.33em", "vertical-align:33%"])
def test_styles_count_as_word_processors_export_them(up):
    for data in make_epub(STYLED, style=STYLE % up), make_html(f"<style>{STYLE % up}</style>{STYLED}"):
        assert lines(data) == ["Ann has 10⁶ in box 3."]
