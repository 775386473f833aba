"""Renders HTML as text in Markdown's layout, so that headings, list items and table rows stay separate sentences."""

import re
from collections.abc import Callable, Iterator, Sequence
from itertools import islice
from typing import TypeAlias

from lxml import etree

from kgcore.errors import Rejected, TooLarge
from kgcore.model.notes import Note
from kgcore.reading.content import FORMULA, unread
from kgcore.reading.css import apply_styles
from kgcore.reading.decoding import check_size
from kgcore.reading.markdown import CHECKBOXES, raised
from kgcore.reading.tables import LONGEST_ROW, joined_header, table_row

MAX_TAGS = 2_000_000
MAX_NESTING = 2048

Element: TypeAlias = etree._Element

HEADINGS = ("h1", "h2", "h3", "h4", "h5", "h6")
_BLOCKS = frozenset(
    {*HEADINGS, "address", "article", "aside", "blockquote", "body", "caption", "center", "dd", "details", "div", "dl"}
    | {"dt", "fieldset", "figcaption", "figure", "footer", "form", "header", "hr", "legend", "li", "main", "nav", "ol"}
    | {"p", "pre", "section", "summary", "table", "td", "th", "tr", "ul"}
)
# LibreOffice puts the comment on a sheet's cell in a tag of its own.
_NEVER_SHOWN = ("title", "script", "style", "template", "noscript", "iframe", "select", "button", "rt", "rp", "comment")
_STRUCK = ("del", "s", "strike")
_ROMAN = (
    ("", "I", "II", "III", "IV", "V", "VI", "VII", "VIII", "IX"),
    ("", "X", "XX", "XXX", "XL", "L", "LX", "LXX", "LXXX", "XC"),
)
# Browsers show what follows these; libxml2 leaves it out.
_PREMATURE_END = re.compile(r"</(?:body|html)\s*>", re.IGNORECASE)
_ICON_NAMES = ".//img/@alt | .//*[self::svg or @role='img']/@aria-label"
_BARE_NUMBER = re.compile(r"\W*+\d[\d\W]*+")
_LONGEST_LABEL = 60
_WIDEST_SPAN = 100
_MOST_SHORT_PARTS = 3000
_LONGEST_SHORT_TEXT = 20_000


def check_tags(count: int) -> None:
    if count > MAX_TAGS:
        raise TooLarge("too_large", f"The file is over the limit of {MAX_TAGS:,} tags.")


def parse_html(markup: str, linked: Callable[[str], str] = lambda _: "") -> tuple[Element, str | None]:
    """Returns the tree, without what a browser does not show, and the title. `linked` gives a linked style sheet."""
    check_tags(markup.count("<"))
    parser = etree.HTMLParser(encoding="utf-8", huge_tree=True, remove_comments=True, remove_pis=True)
    root = etree.fromstring(_PREMATURE_END.sub("", markup).encode(), parser)
    if any(error.type_name == "ERR_RESOURCE_LIMIT" for error in parser.error_log):
        raise Rejected("too_deep", f"The file's tags are nested deeper than the limit of {MAX_NESTING} levels.")
    if root is None:
        return etree.Element("html"), None
    title = " ".join((root.findtext("head/title") or "").split())
    apply_styles(root, linked)
    for choice in root.iter("select"):
        choice.tail = f" {', '.join(choice.xpath('.//option[@selected]/text()'))} {choice.tail or ''}"
    # A section that folds has nothing but a button for its heading.
    for heading in root.iter(*HEADINGS, "dt"):
        if len(heading) == 1 and heading[0].tag == "button" and not heading.xpath("text()[normalize-space()]"):
            heading[0].tag = "span"
    for element in list(root.iter(*_NEVER_SHOWN, *_STRUCK)):
        element.clear(keep_tail=True)
    for element in list(root.iter("sup", "input", "math", "svg")):
        _write_out(element)
    return root, title or None


def _write_out(element: Element) -> None:
    """Puts into text what a superscript, a form's field or a formula shows."""
    if element.tag == "sup":
        whole = short_text(element) or ""
        for part in element.iter() if raised(whole) != whole else ():
            part.text = part.text and raised(part.text)
    elif element.tag == "math":
        element[:], element.text = [], element.get("alttext") or FORMULA
    elif element.tag == "svg":
        element[:], element.text = [], None
    elif (kind := element.get("type", "text").lower()) in ("checkbox", "radio"):
        element.text = f"{CHECKBOXES[element.get('checked') is not None]} "
    elif kind in ("text", "number", "date", "email", "tel"):
        element.text = f" {element.get('value', '')} "


def unread_pictures(root: Element) -> tuple[Note, ...]:
    """An empty description marks a picture as decoration, and one that a mail holds is counted as an attachment."""
    return unread("picture", "pictures", int(root.xpath("count(.//img[not(@alt='' or starts-with(@src, 'cid:'))])")))


def list_number(number: int, style: str) -> str:
    """Writes an item's number in the style of `1`, `01`, `a`, `A`, `i` or `I`. After z comes aa, and then bb."""
    if style in ("a", "A") and 0 < number < 1000:
        return chr(ord(style) + (number - 1) % 26) * ((number + 25) // 26)
    if style in ("i", "I") and 0 < number < 400:
        roman = "C" * (number // 100) + _ROMAN[1][number // 10 % 10] + _ROMAN[0][number % 10]
        return roman.lower() if style == "i" else roman
    return str(number).zfill(2 if style == "01" else 1)


def short_text(element: Element) -> str | None:
    """Returns the text without whitespace, or None if it is large, so that a call at each level of a tree is cheap."""
    if next(islice(element.iter(), _MOST_SHORT_PARTS, None), None) is not None:
        return None
    text = ""
    for piece in element.itertext():
        if len(text) + len(piece) > _LONGEST_SHORT_TEXT:
            return None
        text += "".join(piece.split())
    return text


def render(root: Element, max_bytes: int) -> str:
    blocks: list[str] = []
    size = 0
    for block in _blocks(root):
        # Header labels and merged cells are repeated in each row, so the text can outgrow its file.
        size += len(block)
        check_size(size, max_bytes, "The file's text")
        if blocks:
            continues = block[:2] == blocks[-1][:2] and block[:2] in ("| ", "- ") and not block.endswith(" --- |")
            blocks.append("\n" if continues else "\n\n")
        blocks.append(block)
    return "".join(blocks)


def _blocks(root: Element) -> Iterator[str]:
    pieces: list[str] = []
    marker = ""
    tables = [_Table()]
    numbers: dict[Element, int] = {}
    walk = etree.iterwalk(root, events=("start", "end"))
    for event, element in walk:
        tag = element.tag
        if tag in _BLOCKS or (element is root and event == "end"):
            lines = (" ".join(line.split()) for line in "".join(pieces).split("\0"))
            if text := (" " if marker.startswith("#") else "\n").join(lines).strip():
                yield marker + text
                marker = ""
            pieces = []
        if event == "end":
            pieces.append(element.tail or "")
            if tag == "table":
                tables.pop()
            elif tag == "li" or tag in HEADINGS:
                marker = ""
        elif tag == "pre" or (tag == "tr" and _is_record(element, has_header=tables[-1].has_header)):
            walk.skip_subtree()
            if text := _preformatted(element) if tag == "pre" else tables[-1].read_row(element):
                yield text
        else:
            # NUL, which no parsed text holds, stands for a line break until whitespace is collapsed.
            pieces.append("\0" if tag == "br" else element.text or "")
            if tag == "table":
                tables.append(_Table())
            elif tag == "li":
                marker = _item_marker(element, numbers)
            elif tag in HEADINGS:
                marker = "#" * int(tag[1]) + " "


def _item_marker(item: Element, numbers: dict[Element, int]) -> str:
    """`numbers` holds the next number of each ordered list."""
    parent = item.getparent()
    if parent is None or parent.tag != "ol":
        return "- "
    given = item.get("value") or ("" if parent in numbers else parent.get("start", ""))
    step = 1 if parent.get("reversed") is None else -1
    if parent not in numbers:
        numbers[parent] = 1 if step > 0 else len(parent)
    number = int(given[:9]) if given.isdecimal() else numbers[parent]
    numbers[parent] = number + step
    return f"{list_number(number, parent.get('type', '1'))}. "


def _preformatted(element: Element) -> str:
    for line_break in element.iter("br"):
        line_break.text = "\n"
    text = "".join(element.itertext()).strip("\n")
    is_code = element.find("code") is not None or element.get("class") is not None
    return f"````\n{text}\n````" if is_code and text else text


def _is_record(row: Element, *, has_header: bool) -> bool:
    """Tells whether a table row is data and not page layout."""
    text = short_text(row)
    if text is None or len(text) > LONGEST_ROW:
        return False
    cells = len(row.xpath("(td|th)[normalize-space()]"))
    blocks = row.iter("table", "ul", "ol", *HEADINGS, *(() if has_header else ("p",)))
    return cells > 1 or (cells == 1 and next(blocks, None) is None)


class _Table:
    """Makes each row stand alone: its cells get their column's header, and a merged cell recurs in each of its rows."""

    def __init__(self) -> None:
        self._labels: dict[int, str] = {}
        # This maps a column to its merged cell's text, width and number of rows still to cover.
        self._merged: dict[int, tuple[str, int, int]] = {}
        self._header: list[str] = []
        self._rows = 0
        self.has_header = False

    def read_row(self, row: Element) -> str:
        cells = list(row.iterchildren("td", "th"))
        texts = self._column_texts(cells)
        is_first = not self.has_header and len(cells) > 1
        is_marked = len(cells) > 1 and all(map(self._is_header, cells))
        joined = joined_header(self._header, texts, is_marked=is_marked)
        texts = joined or texts
        if is_marked and not self._header:
            self._labels = {}
            # Further down, such a row with a bare number may be a subtotal, whose cells label nothing.
            is_marked = is_first or not any(map(_BARE_NUMBER.fullmatch, texts))
        self._header = texts if is_marked else []
        if is_marked or joined:
            self._labels |= {at: text.rstrip(":") for at, text in enumerate(texts) if 0 < len(text) <= _LONGEST_LABEL}
        elif len(texts) - texts.count("") > 1:
            texts = [f"{self._labels[at]}: {t}" if t and at in self._labels else t for at, t in enumerate(texts)]
        self._rows += 1
        self.has_header |= is_first
        return table_row(texts, is_first=is_first or bool(joined))

    def _column_texts(self, cells: list[Element]) -> list[str]:
        """Places a row's cells around those that reach down from above, and notes those that reach further."""
        placed = dict(self._merged)
        column = 0
        for cell in cells:
            while column in placed:
                column += placed[column][1]
            # Under a header, an icon such as a tick or a flag may be all that a cell says.
            text = _cell_text(cell) or (join_phrases(cell.xpath(_ICON_NAMES)) if column in self._labels else "")
            placed[column] = (text, _span(cell, "colspan"), _span(cell, "rowspan"))
            column += placed[column][1]
        self._merged = {at: (text, width, rows - 1) for at, (text, width, rows) in placed.items() if rows > 1}
        width = max((at + columns for at, (_, columns, _) in placed.items()), default=1)
        return [placed[at][0] if at in placed else "" for at in range(width)]

    def _is_header(self, cell: Element) -> bool:
        """Word's tables seldom mark their header row other than by making it bold."""
        plain_text = ".//text()[normalize-space()][not(ancestor::strong or ancestor::b)]"
        return cell.tag == "th" or (self._rows == 0 and not cell.xpath(plain_text))


def _span(cell: Element, attribute: str) -> int:
    value = cell.get(attribute, "").strip()
    return min(max(int(value[:6]), 1), _WIDEST_SPAN) if value.isdecimal() else 1


def _cell_text(cell: Element) -> str:
    pieces: list[str] = []
    for event, element in etree.iterwalk(cell, events=("start", "end")):
        if element.tag in _BLOCKS or element.tag == "br":
            pieces.append("\0")
        if event == "start" or element is not cell:
            pieces.append((element.text if event == "start" else element.tail) or "")
    return join_phrases([" ".join(part.split()) for part in "".join(pieces).split("\0")])


def join_phrases(phrases: Sequence[str]) -> str:
    """Puts phrases on one line, with a semicolon after each that has no punctuation of its own."""
    parts = [phrase for phrase in phrases if phrase]
    return " ".join([*(part if part[-1] in ".,;:!?" else f"{part};" for part in parts[:-1]), *parts[-1:]])
