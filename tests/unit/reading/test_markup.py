"""What Markdown and HTML show is what a model reads."""

import io
import zipfile

import pytest

from kgcore.errors import Rejected
from kgcore.intake.submissions import with_text
from kgcore.model.run import Submission
from kgcore.reading import css, epub
from kgcore.reading.sentences import split_sentences
from tests.support.files import lines, make_epub, make_html, read, unread


@pytest.mark.parametrize(
    ("written", "shown"),
    [
        ("[[Mira Oss]] met [[Jon Berg|Jon]] and [[Ann Lee\\|Ann]].", "Mira Oss met Jon and Ann."),
        ("AT&amp;T hired Zo&euml; and Ren&#233;e.", "AT&T hired Zoë and Renée."),
        ("**[Mira Oss](https://example.org/a_(b))** runs *Kelp*[^1].", "Mira Oss runs Kelp."),
        ("The chief is ~~Bob Gone. He was first.~~ Ann Lee.", "The chief is Ann Lee."),
        ("The chief is <del>Bob</del> <!-- Tom\n\nSam --> <b>Ann</b>.", "The chief is Ann."),
        ('Ann <span style="display: none">and Bob</span> %%and Tom%% left.', "Ann left."),
        (
            "It holds 10<sup>6</sup> m³ since 2019³, said Oss¹ and Li².",
            "It holds 10⁶ m³ since 2019 [3], said Oss [1] and Li [2].",
        ),
        ("- [x] Design", "☒ Design"),
        ("- [ ] Design", "☐ Design"),
        ("\x1b[1;31mMira\x1b[0m\x1b[K left.", "Mira left."),
    ],
)
def test_markdown_is_stored_as_written_and_read_as_shown(written, shown):
    assert read(written.encode(), "a.md").text == written
    assert lines(written.encode(), "a.md") == [shown]


@pytest.mark.parametrize(
    "text",
    [
        "It is 2*3*4 or 5 * 6 * 7, in *.py and *.md files.",
        "Use `~~x~~`, `[[a]]` and `&amp;` there.",
        "Then x[[i]] and f[0](y) gave [[1, 2]] for R&D; it took ~5 or ~~6 days.",
        "The <span> element covers 40 metres² and a&copyright; sign.",
    ],
)
def test_what_only_resembles_markup_stays(text):
    assert lines(text.encode(), "a.txt") == [text]


def test_spans_slice_the_text_as_written():
    text = "~~Bob left.~~ [[Mira Oss|Mira]] joined AT&amp;T. <!-- No. --> It grew."
    slices = [text[one.span.start : one.span.end] for one in split_sentences(text)]
    assert slices == ["[[Mira Oss|Mira]] joined AT&amp;T.", "It grew."]


@pytest.mark.parametrize("text", ["<!-- Draft -->", "~~Gone~~", "![](a.png)"])
def test_a_text_that_shows_no_word_is_refused(text):
    with pytest.raises(Rejected, match="no words"):
        with_text(Submission(id="a", text=text), max_bytes=100)


@pytest.mark.parametrize("end", ["\n", "\r\n", "\r", "  \n"])
@pytest.mark.parametrize(
    "front",
    [
        ["---", "title: Kelp & Co # draft", "date: 2021-03-04T23:00:00-08:00", "tags:", "  - a", "---"],
        ["---", "date: 'March 4, 2021'", "title: >-", "  Kelp", "  & Co", "---"],
        ["+++", 'title = "Kelp & Co"', "date = 2021-03-04", "+++"],
    ],
)
def test_front_matter_gives_the_title_and_the_date(front, end):
    content = read(end.join([*front, "# Other", "Text."]).encode(), "a.md")
    assert (content.title, content.date) == ("Kelp & Co", "2021-03-04")


def test_an_ambiguous_date_in_front_matter_is_noted_and_not_guessed():
    content = read(b"---\ndate: 03/04/2021\n---\nText.", "a.md")
    assert (content.date, unread(content)) == (None, [("date_not_read", "03/04/2021", 1)])


def test_a_submitted_date_outranks_the_front_matter():
    text = "---\ndate: 2021-03-04\n---\nText."
    dates = [with_text(Submission(id="a", text=text, date=date), max_bytes=100).date for date in (None, "1999")]
    assert dates == ["2021-03-04", "1999"]


@pytest.mark.parametrize("make", [make_html, make_epub])
def test_superscripts_stay_apart_from_what_they_follow(make):
    page = make("<p>Oss<sup>1</sup> and Lee<sup>b</sup> saw 10<sup>-6</sup> on the 2<sup>nd</sup> day.</p>")
    assert read(page).text == "Oss¹ and Lee^b saw 10⁻⁶ on the 2nd day."


@pytest.mark.parametrize("make", [make_html, make_epub])
def test_struck_out_and_hidden_html_is_left_out(make):
    page = make("""
        <style>.old, .c2 {text-decoration: line-through} .off {display: none} .tab {display: none}
        .tab.on {display: block} @media print {.screen {display: none}} .up {vertical-align: super}</style>
        <h1>Kelp</h1><article hidden>Draft</article>
        <p>Ann <del>Bob</del><s>Tom</s><span class="old">Sam</span><span class="off">Kim</span>
        <i style="TEXT-DECORATION: line-through">Joe</i> runs it.</p>
        <p class="tab on screen">It holds 10<span class="up">6</span>.</p>""")
    assert lines(page) == ["Kelp", "Ann runs it.", "It holds 10⁶."]


def test_a_page_that_hides_itself_until_a_script_has_run_is_read():
    assert lines(make_html('<div style="display:none"><h1>Kelp</h1><p>It grew.</p></div>')) == ["Kelp", "It grew."]


def test_html_keeps_its_numbers_ticks_and_empty_cells_and_counts_what_it_cannot_read():
    content = read(
        make_html("""<ol start=3 type=i><li>Tern<li>Gull</ol><p><input type=checkbox checked>Tea <img src=a.png>
        <math><mi>x</mi></math><table><tr><td>Name<td>Firm<td>Town<tr><td>A|B<td><td>Bergen</table>""")
    )
    assert content.text.split("\n\n") == [
        *["iii. Tern", "iv. Gull", "☒ Tea [formula]"],
        "| Name | Firm | Town |\n| --- | --- | --- |\n| A\\|B |  | Bergen |",
    ]
    assert unread(content) == [("picture_not_read", "pictures", 1), ("formula_not_read", "formulas", 1)]


@pytest.mark.parametrize(
    ("markup", "name", "shown"),
    [
        ('<span title="a hidden gem">Bergen</span> has 5 %% 2 or 7 %% 3', "a.md", ["Bergen has 5 %% 2 or 7 %% 3"]),
        ("See [[Mira Oss#Youth]] ![[a.png|300]] now", "a.md", ["See Mira Oss > Youth now"]),
        ("<style>#a{display:none} p.b{text-decoration:line-through}</style><p id=a>A<p class=b>B<p>C", "a.htm", ["C"]),
        ("Town:<select><option>Oslo<option selected>Bergen</select>", "a.htm", ["Town: Bergen"]),
        ('<span>Mira</span><span style="display:block">Jon</span>', "a.htm", ["Mira", "Jon"]),
        ("<ol reversed><li>Jon<li>Mira</ol>", "a.htm", ["2. Jon", "1. Mira"]),
        ("<p>Mira<comment>Left in 2020</comment>", "a.htm", ["Mira"]),
        (
            "A,B\nMira,%%a\nJon <!--,b%%\nLiv,--> c %%d%%\n",
            "a.csv",
            ["| A | B |", "| Mira | %%a |", "| Jon <!-- | b%% |", "| Liv | --> c |"],
        ),
        ('<p style="display:flex"><b>Mira Oss</b><i>Chair</i>', "a.htm", ["Mira Oss Chair"]),
        ("<h2> <button>Kelp</button></h2><h2>Fjord<button>Copy link</button></h2>", "a.htm", ["Kelp", "Fjord"]),
        (
            "<table><tr><th>A<th>B<th><tr><td><img alt=Peru>Mira<td><svg aria-label=Yes>x</svg><td><img alt=Edit>",
            "a.htm",
            ["| A | B | |", "| A: Mira | B: Yes | |"],
        ),
    ],
)
def test_only_what_is_shown_is_read_and_all_of_it(markup, name, shown):
    assert lines(markup.encode(), name) == shown


def test_underscores_that_stress_a_name_are_no_part_of_it():
    assert lines(b"_Kelp Ltd_ hired __Mira Oss__ in ==Bergen==, _**not** Oslo_.") == [
        "Kelp Ltd hired Mira Oss in Bergen, not Oslo."
    ]
    kept = "Call __init__ or _a_b_ with snake_case_name, _old_.txt, /_x_/ and ____ if a == b or c==d"
    assert lines(kept.encode()) == [kept]


def test_a_formula_in_a_book_is_counted():
    assert unread(read(make_epub("<p>It is <math><mi>x</mi></math>.</p>"))) == [("formula_not_read", "formulas", 1)]


def test_a_style_sheet_that_chapters_share_is_unpacked_and_parsed_once(monkeypatch):
    unpacked, unpack = [], epub.unpack
    monkeypatch.setattr(epub, "unpack", lambda archive, path: unpacked.append(path) or unpack(archive, path))
    css._simple_rules.cache_clear()
    book = make_epub(*["<p>Ann<i class='old'> and Bob</i></p>"] * 3, style=".old {display: none}")
    assert epub.read_epub(zipfile.ZipFile(io.BytesIO(book)), 9999).text.split() == ["Ann"] * 3
    assert (unpacked.count("a.css"), css._simple_rules.cache_info().misses) == (1, 1)
