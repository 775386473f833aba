"""Arranges the words of a page into lines of prose and rows of tables.

The order of drawing is taken for the order of reading, except where lines have wide gaps below each other. Those lines
are columns of prose if the text runs on within each column, and otherwise the rows of a table.
"""

import re
import unicodedata
from bisect import bisect_right
from collections.abc import Iterable, Iterator, Sequence
from itertools import pairwise
from statistics import median_low

from kgcore.reading.page_layout import Piece

# These are in units of a line's height.
_CELL_GAP = 1.0
NARROW_CELL_GAP = 0.4
_SAME_LINE = 0.75
_ROW_STEP = 3.5

_LIST_MARK = re.compile(r"[^\w\s]|\(?(?:\d{1,3}|[a-zA-Z]|[ivx]{2,4})[.)]|\d{1,2}(?:\.\d{1,2})+\.?")
_SENTENCE_END = re.compile(r"[.!?](?:\s|$)|。")
_NARROWEST_PROSE = 18
_CAPITALS = re.compile(r"[^\W\d_a-z]+\W+[^\W\d_a-z]+\b")
_INITIAL = re.compile(r"[\"'“‘„«]?[^\W\d_a-z]")

Line = list[Piece]


def arrange(fragments: Iterable[Line]) -> list[Piece]:
    lines = list(_whole_lines(_with_drop_capitals(list(fragments))))
    rows = [_cells(line, _CELL_GAP) for line in lines]
    arranged: list[Piece] = []
    start = plain_from = 0
    while start < len(rows):
        end = _end_of_block(rows, start)
        if end == start + 1 or not _has_gutter(rows[start:end]):
            arranged.append(_joined(lines[start]))
            start += 1
            continue
        columns = _columns(rows[start:end])
        # The cells of a header are often wider than those below, and so nearer to each other.
        for at in range(max(start - 1, plain_from), end):
            narrow = _cells(lines[at], NARROW_CELL_GAP)
            if len(narrow) == len(columns) and all(map(Piece.overlaps, narrow, columns)):
                rows[at] = narrow
                if at < start:
                    start = at
                    arranged.pop()
        arranged += _read_block(rows[start:end], columns)
        start = plain_from = end
    return arranged


def cell_lines(words: Line) -> tuple[Line, bool]:
    """Returns the lines of one cell, and whether the last, which is never justified, has a gap."""
    lines = list(_whole_lines([word] for word in words))
    return [_joined(line) for line in lines], len(_cells(lines[-1], _CELL_GAP)) > 1


def _with_drop_capitals(lines: list[Line]) -> Iterator[Line]:
    """Puts each large initial, wherever it was drawn, before the rest of its word in the top line beside it."""
    large = 1.5 * median_low([one.height for line in lines for one in line] or [0])
    letters = [(line, one) for line in lines for one in line if one.height > large and _INITIAL.fullmatch(one.text)]
    for own, initial in letters:
        beside = [(line, one) for line in lines for one in line if _is_beside(initial, one)]
        line, rest = max(beside, key=lambda found: found[1].bottom, default=(own, initial))
        # A large letter before a word of its own, or before an acronym, heads a glossary's section or an answer.
        if beside and initial in own and (rest.text[0].islower() or _CAPITALS.match(rest.text)):
            line[line.index(rest)] = rest._replace(text=initial.text + rest.text, left=initial.left)
            own.remove(initial)
    return filter(None, lines)


def _is_beside(initial: Piece, words: Piece) -> bool:
    is_level = 0 <= words.bottom - initial.bottom < initial.height - words.height / 2
    return is_level and initial.height > 1.5 * words.height and abs(words.left - initial.right) < words.height


def _whole_lines(fragments: Iterable[Line]) -> Iterator[Line]:
    """Joins the fragments that stand side by side."""
    line: Line = []
    for fragment in fragments:
        if line and abs(line[0].bottom - fragment[0].bottom) < _SAME_LINE * min(line[0].height, fragment[0].height):
            words = sorted(line + fragment, key=lambda word: word.left)
            if all(left.right <= right.left + 1 for left, right in pairwise(words)):
                line = words[::-1] if _is_right_to_left(line[0].text) else words
                continue
        if line:
            yield line
        line = fragment
    if line:
        yield line


def _is_right_to_left(text: str) -> bool:
    return unicodedata.bidirectional(text[0]) in ("R", "AL")


def _joined(words: Sequence[Piece]) -> Piece:
    if len(words) == 1:
        return words[0]
    texts, lefts, rights, _, _ = zip(*words, strict=True)
    # The longest piece gives the level, since a line may start with a drop capital or end in a footnote's number.
    body = max(words, key=lambda word: len(word.text))
    return Piece(" ".join(texts), min(lefts), max(rights), body.bottom, body.height)


def _cells(line: Line, gap: float) -> Line:
    """Cuts a line at its wide gaps. The words of a cell keep their order, which may be from right to left."""
    whole, ordered = _joined(line), sorted(line, key=lambda word: word.left)
    cuts = [right.left for left, right in pairwise(ordered) if right.left - left.right > gap * whole.height]
    if not cuts or (cuts == [ordered[1].left] and _LIST_MARK.fullmatch(ordered[0].text)):
        return [whole]
    cells: list[Line] = [[] for _ in range(len(cuts) + 1)]
    for word in line:
        cells[bisect_right(cuts, word.left)].append(word)
    return [_joined(cell) for cell in cells]


def _end_of_block(rows: list[Line], start: int) -> int:
    """A block starts with a line that has gaps, and ends before a line that is far below or runs across them."""
    widest, end = rows[start], start + 1
    while len(widest) > 1 and end < len(rows):
        row, above = rows[end], rows[end - 1][0]
        is_near = 0 < above.bottom - row[0].bottom < _ROW_STEP * above.height
        if not is_near or (len(row) == 1 and sum(map(row[0].overlaps, widest)) > 1):
            break
        widest, end = max(widest, row, key=len), end + 1
    return end


def _has_gutter(rows: list[Line]) -> bool:
    """Justified prose has wide gaps too, but they are only just wide enough, and seldom below each other."""
    widest = max(rows, key=len)
    aligned = [row for row in rows if len(row) > 1 and all(sum(map(cell.overlaps, widest)) < 2 for cell in row)]
    gaps = ((right.left - left.right) / left.height for row in aligned for left, right in pairwise(row))
    return len(aligned) >= (2 if max(gaps, default=0) > 2 * _CELL_GAP else 3)


def _columns(rows: list[Line]) -> Line:
    """Takes the columns from the fullest rows, and adds one for any cell that lies between those."""
    widest = max(rows, key=len)
    full_rows = (row for row in rows if len(row) == len(widest))
    columns = [_joined(cells) for cells in zip(*full_rows, strict=True)]
    if any(left.overlaps(right) for left, right in pairwise(columns)):
        columns = list(widest)
    for cell in (cell for row in rows for cell in row):
        if not any(map(cell.overlaps, columns)):
            columns.append(cell)
    return sorted(columns, key=lambda column: column.left)


def _read_block(rows: list[Line], columns: Line) -> Iterator[Piece]:
    placed = [[(_column_of(cell, columns), cell) for cell in row] for row in rows]
    stacks = [[cell for row in placed for at, cell in row if at == column] for column in range(len(columns))]
    if all(map(_runs_on, stacks)):
        ordered = stacks[::-1] if _is_right_to_left(rows[0][0].text) else stacks
        yield from (cell for stack in ordered for cell in stack)
        return
    steps = [0, *(above[0].bottom - below[0].bottom for above, below in pairwise(rows))]
    row_step = median_low([step for step, row in zip(steps, rows, strict=True) if step and len(row) > 1])
    last = max(at for at, row in enumerate(rows) if len(row) > 1)
    table: list[tuple[Piece, list[str]]] = []
    after: list[Piece] = []
    for number, (row, step) in enumerate(zip(placed, steps, strict=True)):
        # A line that is nearer than the rows are to each other continues the cells above it.
        if not table or after or step > 0.85 * row_step or len(row) == len(columns):
            if number > last:
                after.append(row[0][1])
                continue
            table.append((_joined(rows[number]), [""] * len(columns)))
        for at, cell in row:
            table[-1][1][at] = f"{table[-1][1][at]} {cell.text}".strip()
    yield from (whole._replace(text="\t".join(cells)) for whole, cells in table)
    yield from after


def _column_of(cell: Piece, columns: Line) -> int:
    return next((at for at, column in enumerate(columns) if cell.overlaps(column)), 0)


def _runs_on(cells: Line) -> bool:
    """Tells whether these are the lines of wrapped prose: most are full, and many start within a sentence."""
    width = max((cell.right - cell.left for cell in cells), default=0)
    full = [
        cell for cell in cells if cell.right - cell.left > 0.7 * width and len(cell.text.encode()) > _NARROWEST_PROSE
    ]
    within = sum(cell.text[0].isalpha() and not cell.text[0].isupper() for cell in cells[1:])
    has_sentences = any(_SENTENCE_END.search(cell.text) for cell in cells)
    return has_sentences and 2 * len(full) >= len(cells) and 3 * within >= len(cells)
