"""Joins a PDF's lines into running text, restoring paragraphs, table rows and hyphenated words."""

import re
from collections import Counter
from collections.abc import Iterator, Sequence
from itertools import pairwise
from typing import NamedTuple

from kgcore.model.notes import Note, NoteLog
from kgcore.reading.tables import table_row

_NUMBER = re.compile(r"\b\d{1,4}\b")
_COMPOUND = re.compile(r"\b\w++-\w++")
_BROKEN_WORD = re.compile("\\b(\\w++)\ufffe (?=(\\w+))")
_ARABIC = re.compile("[\u0600-\u06ff]")
# This is the height of a line of about 9 points.
_SMALL_PRINT = 11
_FEWEST_RUNNING_HEADS = 3
# These two are in units of a line's height.
_PARAGRAPH_STEP = 1.35
_ROOM_FOR_A_WORD = 8


class Piece(NamedTuple):
    """A run of words, or a whole line. `bottom` grows towards the top of the page. Tabs part the cells of a row."""

    text: str
    left: float
    right: float
    bottom: float
    height: float

    @property
    def centre(self) -> tuple[float, float]:
        return (self.left + self.right) / 2, self.bottom + self.height / 2

    def overlaps(self, other: "Piece") -> bool:
        return self.left < other.right and other.left < self.right


def join_pages(pages: Sequence[Sequence[Piece]]) -> tuple[str, tuple[int, ...]]:
    """Returns the text, and the offset at which each page starts."""
    lines = [line.text for page in pages for line in page]
    compounds = {word.lower() for line in lines if "-" in line for word in _COMPOUND.findall(line)}
    pieces: list[str] = []
    page_starts: list[int] = []
    size, previous = 0, None
    for number, page in enumerate(_without_running_heads(pages), start=1):
        spacing = _line_spacing(page)
        for line in page:
            gap = _gap(previous, line, spacing, compounds) if previous else ""
            page_starts += [size + len(gap)] * (number - len(page_starts))
            text = _BROKEN_WORD.sub(lambda word: word[1] + _hyphen(word[1], word[2], compounds), line.text)
            text = table_row(text.split("\t"), is_first=gap != "\n") if "\t" in text else _whole(text)
            pieces.append(gap + text.replace("\ufffe", "-"))
            size, previous = size + len(pieces[-1]), line
    page_starts += [size] * (len(pages) - len(page_starts))
    return "".join(pieces), tuple(page_starts)


def pages_without_text(page_starts: Sequence[int], length: int) -> tuple[Note, ...]:
    """Notes each page that has no text, since a scanned page would otherwise be lost silently."""
    detail = "It is blank, hidden or a picture. The extra kgstream[ocr] reads scans."
    log = NoteLog("splitter")
    for number, (start, end) in enumerate(pairwise([*page_starts, length]), start=1):
        if start == end:
            log.dropped("page", "page_without_text", f"page {number}", detail=detail)
    return log.notes


def _without_running_heads(pages: Sequence[Sequence[Piece]]) -> Iterator[list[Piece]]:
    """Drops page numbers and recurring headers and footers. The first of each stays, as it may name the author."""
    keys = [
        {line: _header_keys(line, number) for line in _outermost(page)} for number, page in enumerate(pages, start=1)
    ]
    counts = Counter(key for page in keys for line_keys in page.values() for key in line_keys)
    seen: set[str] = set()
    for page, page_keys in zip(pages, keys, strict=True):
        dropped = set()
        for line, line_keys in page_keys.items():
            recurring = {key for key in line_keys if counts[key] >= _FEWEST_RUNNING_HEADS}
            is_page_number = line.text.isdecimal() and (recurring or "{0}" in line_keys)
            if is_page_number or recurring & seen:
                dropped.add(line)
            seen |= recurring
        yield [line for line in page if line not in dropped]


def _outermost(page: Sequence[Piece]) -> Iterator[Piece]:
    """Yields the top and the bottom line, if a gap sets them apart from the rest. Small print needs less of a gap."""
    lines = sorted(page, key=lambda line: line.bottom)
    for line, neighbour in ((lines[0], lines[1]), (lines[-1], lines[-2])) if len(lines) > 1 else ():
        if abs(line.bottom - neighbour.bottom) > line.height * (1 if _is_small_print(line, neighbour) else 1.8):
            yield line


def _is_small_print(line: Piece, neighbour: Piece) -> bool:
    return line.height < min(_SMALL_PRINT, neighbour.height / 1.2)


def _header_keys(line: Piece, page: int) -> set[str]:
    """Returns the line's text, and a variant for each number in it with that number made relative to the page's."""
    text = line.text
    numbers = () if len(text) > 200 or text.endswith(".") else _NUMBER.finditer(text)
    return {text, *(f"{text[: n.start()]}{{{int(n[0]) - page}}}{text[n.end() :]}" for n in numbers)}


def _line_spacing(page: Sequence[Piece]) -> float:
    steps = Counter(round(above.bottom - below.bottom) for above, below in pairwise(page))
    return next((step for step, count in steps.most_common() if step > 0 and count > 1), 0)


def _whole(line: str) -> str:
    """Returns the line without the hyphen that breaks its last word, for which PDFium may have put U+FFFE."""
    return line[:-1] if line.endswith("\ufffe") or (line.endswith("-") and line[-2:-1].isalpha()) else line


def _gap(previous: Piece, line: Piece, spacing: float, compounds: set[str]) -> str:
    if "\t" in previous.text + line.text:
        return "\n" if line.text.count("\t") == previous.text.count("\t") else "\n\n"
    if (start := _whole(previous.text)) != previous.text:
        return _hyphen(start.rpartition(" ")[2], line.text, compounds)
    return "\n\n" if _starts_paragraph(previous, line, spacing) else "\n"


def _hyphen(start: str, rest: str, compounds: set[str]) -> str:
    """The hyphen stays before a capital or a digit, or if the word has it elsewhere in the text."""
    compound = _COMPOUND.search(f"{start}-{rest}")
    return "-" if not rest[:1].islower() or (compound and compound[0].lower() in compounds) else ""


def _starts_paragraph(previous: Piece, line: Piece, spacing: float) -> bool:
    if line.text[:1].islower() or previous.text.endswith(","):
        return False
    # The letters of Arabic differ too much in height to tell a heading by it.
    if abs(line.height - previous.height) > 0.15 * previous.height and not _ARABIC.match(line.text):
        return True
    step = previous.bottom - line.bottom
    ends_sentence = previous.text.rstrip("”’\"')").endswith((".", "!", "?", "。"))
    if step <= 0:
        return False  # A new column or page has begun, so only the punctuation can show a new sentence.
    # On a page with few lines, the commonest spacing may be the one between paragraphs.
    if step > _PARAGRAPH_STEP * max(min(spacing, 2 * line.height), line.height):
        return True
    room = line.right - previous.right
    is_indented = line.left - previous.left > line.height / 2
    first_word = line.text.partition(" ")[0]
    return (ends_sentence and is_indented) or room > line.height * max(_ROOM_FOR_A_WORD, len(first_word))
