"""Reads a PDF's tables that have lines between their cells.

The lines show what gaps cannot: where cells nearly touch, which words were wrapped within a cell, and which cells are
merged. Text outside such a grid, and in one whose lines do not part its cells, is arranged by its gaps.
"""

from bisect import bisect
from collections import defaultdict
from collections.abc import Iterator, Sequence
from itertools import groupby, pairwise, product
from typing import NamedTuple

from kgcore.reading.columns import Line, arrange, cell_lines
from kgcore.reading.page_layout import Piece
from kgcore.reading.pdf_drawing import Rule
from kgcore.reading.tables import LONGEST_ROW, joined_header

# Lines that are nearer than this, in points, touch or are one line.
_NEAR = 3
# A page with more lines than this holds a drawing.
_MOST_LINES = 400

_Lines = dict[float, list[tuple[float, float]]]


class _Cell(NamedTuple):
    text: str
    lines: int
    is_list: bool
    has_gap: bool


class Grid:
    def __init__(self, across: list[Rule], down: list[Rule]) -> None:
        # A table may have no frame, so the ends of its lines bound it too.
        self._across, self._down = _by_level(across, down), _by_level(down, across)
        self._ys, self._xs = list(self._across), list(self._down)

    def covers(self, y: float) -> bool:
        return self._ys[0] < y < self._ys[-1]

    def place(self, x: float, y: float) -> tuple[int, int] | None:
        """Returns the row, counted from the bottom, and the column, or None for a point outside the grid."""
        row, column = bisect(self._ys, y) - 1, bisect(self._xs, x) - 1
        return (row, column) if self.covers(y) and 0 <= column < len(self._xs) - 1 else None

    def read(self, pieces: Sequence[Piece]) -> list[Piece]:
        """Returns a line for each row, or none if this is no table."""
        cells: dict[tuple[range, range], Line] = defaultdict(list)
        for piece in pieces:
            x, y = piece.centre
            cells[_between(self._across, self._ys, y, x), _between(self._down, self._xs, x, y)].append(piece)
        # Lines that enclose anything but rectangles are decoration.
        squares = [square for rows, columns in cells for square in product(rows, columns)]
        if len(set(squares)) < len(squares):
            return []
        table: dict[int, dict[int, str]] = defaultdict(dict)
        bands: dict[range, list[_Cell]] = defaultdict(list)
        for (rows, columns), words in sorted(cells.items(), key=lambda cell: cell[0][1].start):
            bands[rows].append(cell := _read_cell(words, self._xs[columns.stop] - self._xs[columns.start]))
            for at in rows:
                table[at][columns.start] = cell.text
        # A double line, or one that juts out, makes a narrow column.
        kept = {at for at, (left, right) in enumerate(pairwise(self._xs)) if right - left > 3 * _NEAR}
        kept.update(*table.values())
        # A chart's labels are scattered over its grid, while a table has rows that fill most of its columns.
        is_table = sum(len(row) > max(1, len(kept) / 2) for row in table.values()) > 1
        is_layout = any(len(cell) > LONGEST_ROW for row in table.values() for cell in row.values())
        if not is_table or is_layout or _lacks_lines([*bands.values()]):
            return []
        filled = [(self._ys[at], [table[at].get(x, "") for x in sorted(kept)]) for at in sorted(table, reverse=True)]
        if header := joined_header(filled[0][1], filled[1][1]):
            filled[:2] = [(filled[0][0], header)]
        return [Piece("\t".join(row), self._xs[0], self._xs[-1], y, pieces[0].height) for y, row in filled]


def find_grids(across: list[Rule], down: list[Rule]) -> Iterator[Grid]:
    """Yields each set of lines that cross each other and enclose several cells."""
    across, down = _whole(across), _whole(down)
    while down and len(across) + len(down) < _MOST_LINES:
        rules, walls = list[Rule](), [down.pop()]
        for wall in walls:
            for rule in _take_crossing(across, wall):
                rules.append(rule)
                walls += _take_crossing(down, rule)
        if len(rules) > 2 and len(rules) + len(walls) > 3:
            yield Grid(rules, walls)


def arrange_with_tables(lines: list[Line], grids: Sequence[Grid]) -> list[Piece]:
    """A table stands where its first word was drawn."""
    owners: dict[Piece, Grid] = {}
    tables = {}
    for grid in grids:
        inside = [[piece for piece in line if piece not in owners and grid.place(*piece.centre)] for line in lines]
        own = [piece for part in inside for piece in part]
        # The rows' labels may stand outside the frame, and would be cut off from them.
        is_cut = [len(part) < len(line) for part, line in zip(inside, lines, strict=True) if part]
        tables[grid] = [] if 2 * sum(is_cut) > len(is_cut) else grid.read(own)
        owners |= dict.fromkeys(own if tables[grid] else (), grid)
    parts = (list(part) for line in lines for _, part in groupby(line, owners.get))
    arranged = []
    for owner, run in groupby(parts, lambda part: owners.get(part[0])):
        arranged += tables.pop(owner, []) if owner else arrange(run)
    return arranged


def _whole(rules: list[Rule]) -> list[Rule]:
    """Joins the strokes of each line, since most programs draw one for each cell."""
    whole: list[Rule] = []
    for level, spans in _by_level(rules, []).items():
        for start, end in sorted(spans):
            if whole and whole[-1][2] == level and start < whole[-1][1] + _NEAR:
                whole[-1] = whole[-1][0], max(end, whole[-1][1]), level
            else:
                whole.append((start, end, level))
    return whole


def _by_level(rules: list[Rule], crossing: list[Rule]) -> _Lines:
    ends = [end for rule in crossing for end in rule[:2]]
    frame = [(0.0, 0.0, level) for level in (min(ends), max(ends))] if ends else []
    lines: _Lines = {}
    last = float("-inf")
    for start, end, level in sorted(rules + frame, key=lambda rule: rule[2]):
        last = level if level > last + _NEAR else last
        lines.setdefault(last, []).append((start, end))
    return lines


def _take_crossing(rules: list[Rule], other: Rule) -> list[Rule]:
    taken = [one for one in rules if all(a[0] - _NEAR < b[2] < a[1] + _NEAR for a, b in ((one, other), (other, one)))]
    for one in taken:
        rules.remove(one)
    return taken


def _between(lines: _Lines, levels: list[float], level: float, along: float) -> range:
    """Returns the rows or columns between the two nearest lines that pass by a point."""

    def is_open(at: int) -> bool:
        return 0 < at < len(levels) - 1 and not any(start < along < end for start, end in lines[levels[at]])

    low = (high := bisect(levels, level)) - 1
    while is_open(low):
        low -= 1
    while is_open(high):
        high += 1
    return range(low, high)


def _read_cell(words: Line, width: float) -> _Cell:
    """A line that leaves room for the next word was ended on purpose, as in a list of names."""
    lines, has_gap = cell_lines(words)
    text, is_list = "", all(line.text.rstrip("%)* ")[-1:].isdigit() for line in lines)
    for line, below in pairwise(lines):
        word = (below.right - below.left) * len(below.text.split()[0]) / len(below.text)
        has_room = line.right - line.left + word + 2 * line.height < width
        is_list |= has_room
        text += line.text + ("; " if has_room and line.text[-1].isalnum() and not below.text[0].islower() else " ")
    is_wrapped = any(line.text[0].islower() for line in lines[1:])
    return _Cell(text + lines[-1].text, len(lines), is_list and not is_wrapped, has_gap)


def _lacks_lines(bands: list[list[_Cell]]) -> bool:
    """Some tables have lines only between groups of columns or rows, so that several cells look like one.

    The signs are wide gaps within cells, lists side by side, and a tall band that is full or has most of the text.
    """
    total, doubtful = sum(cell.lines for band in bands for cell in band), 0
    for band in bands:
        size, tall = sum(cell.lines for cell in band), [cell for cell in band if cell.lines > 1]
        are_lists = 2 * sum(cell.is_list for cell in tall) >= len(tall)
        is_block = band[0].lines > 2 and (2 * size > total or size == len(band) * band[0].lines)
        is_stacked = len(tall) > 1 and (are_lists or is_block)
        doubtful += size * (is_stacked or any(cell.has_gap for cell in band))
    return 2 * doubtful > total
