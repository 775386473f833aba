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
_ARABIC = re.compile("[\u0600-\u06ff]")
_FEWEST_RUNNING_HEADS = 3
# These two are in units of a line's height.
_PARAGRAPH_STEP = 1.35
_ROOM_FOR_A_WORD = 8


class PdfLine(NamedTuple):
    """A line of prose has one cell, and a row of a table has more. `bottom` grows towards the top of the page."""

    cells: tuple[str, ...]
    left: float
    right: float
    bottom: float
    height: float
    # This is true if the line ended in a hyphen, which `cells` leaves out.
    hyphenated: bool = False

    @property
    def text(self) -> str:
        return " ".join(self.cells)


def join_pages(pages: Sequence[Sequence[PdfLine]]) -> tuple[str, tuple[int, ...]]:
    """Returns the text, and the offset at which each page starts."""
    texts = (line.text for page in pages for line in page)
    compounds = {word.lower() for text in texts if "-" in text for word in _COMPOUND.findall(text)}
    pieces: list[str] = []
    page_starts: list[int] = []
    size = 0
    previous: PdfLine | None = None
    was_row = False
    for number, page in enumerate(_without_running_heads(pages), start=1):
        step = _line_spacing(page)
        for line in page:
            is_row = len(line.cells) > 1
            if previous is None:
                gap = ""
            elif previous.hyphenated and not (is_row or was_row):
                gap = "-" if _keeps_hyphen(previous.text, line.text, compounds) else ""
            elif is_row or was_row:
                gap = "\n" if len(line.cells) == len(previous.cells) else "\n\n"
            else:
                gap = "\n\n" if _starts_paragraph(previous, line, step) else "\n"
            page_starts += [size + len(gap)] * (number - len(page_starts))
            pieces.append(gap + (table_row(line.cells, is_first=gap != "\n") if is_row else line.text))
            size += len(pieces[-1])
            previous, was_row = line, is_row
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


def _without_running_heads(pages: Sequence[Sequence[PdfLine]]) -> Iterator[list[PdfLine]]:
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


def _outermost(page: Sequence[PdfLine]) -> Iterator[PdfLine]:
    """Yields the top and the bottom line, if a gap sets them apart from the rest."""
    lines = sorted(page, key=lambda line: line.bottom)
    for line, neighbour in ((lines[0], lines[1]), (lines[-1], lines[-2])) if len(lines) > 1 else ():
        if abs(line.bottom - neighbour.bottom) > 1.8 * line.height:
            yield line


def _header_keys(line: PdfLine, page: int) -> set[str]:
    """Returns the line's text, and a variant for each number in it with that number made relative to the page's."""
    text = line.text
    numbers = () if len(text) > 200 or text.endswith(".") else _NUMBER.finditer(text)
    return {text, *(f"{text[: n.start()]}{{{int(n[0]) - page}}}{text[n.end() :]}" for n in numbers)}


def _line_spacing(page: Sequence[PdfLine]) -> float:
    steps = Counter(round(above.bottom - below.bottom) for above, below in pairwise(page))
    return next((step for step, count in steps.most_common() if step > 0 and count > 1), 0)


def _keeps_hyphen(line: str, following: str, compounds: set[str]) -> bool:
    """Keeps a line's final hyphen before a capital or a digit, or if the word has that hyphen elsewhere in the text."""
    compound = _COMPOUND.search(f"{line.rpartition(' ')[2]}-{following}")
    return not following[:1].islower() or (compound is not None and compound[0].lower() in compounds)


def _starts_paragraph(previous: PdfLine, line: PdfLine, spacing: float) -> bool:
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
