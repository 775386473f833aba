"""Writes tables in Markdown's layout, and reads CSV files."""

import csv
import io
import re
from bisect import bisect_right
from collections import Counter
from collections.abc import Iterable, Sequence
from itertools import accumulate, islice

from kgcore.errors import Rejected
from kgcore.reading.content import Content

# Excel reads the separator from a first line such as "sep=;".
_DECLARED_SEPARATOR = re.compile(r'"?sep=(.)"?[\r\n]', re.IGNORECASE)
_SAMPLED_ROWS = 100
_WIDEST_FILLED = 100
# A longer row is page layout, not data.
LONGEST_ROW = 1000


def table_row(cells: Iterable[str], *, is_first: bool = False) -> str:
    """An empty cell stays, so that the others keep their columns. The first row gets the rule that marks a header."""
    texts = [" ".join(cell.split()).replace("|", "\\|") for cell in cells]
    return f"| {' | '.join(texts)} |" + (f"\n|{' --- |' * len(texts)}" if is_first else "")


def joined_header(upper: Sequence[str], lower: Sequence[str], *, is_marked: bool = False) -> list[str]:
    """Makes one header of two rows, such as "2024" above "Revenue" and "Staff", or none if the lower row is data.

    Unless both are marked as headers, the sign is that only the cells which span columns have something new below them,
    or that a lower row without numbers repeats its labels below such cells.
    """
    if len(upper) != len(lower) or len(upper) < 3:
        return []
    spread = list(accumulate(upper, _last_filled))
    spans = [bool(cell) and spread[max(at - 1, 0) : at + 2].count(cell) > 1 for at, cell in enumerate(spread)]
    is_new = [below not in ("", above) for above, below in zip(upper, lower, strict=True)]
    repeats = not upper[0] and all(cell[:1].isalpha() for cell in lower) and len(set(lower)) < len(lower) - 1
    if not any(spans) or not (is_marked or (spans == is_new and not spans[0]) or (repeats and all(spans[1:]))):
        return []
    return [f"{above} {below}".strip() if below != above else above for above, below in zip(spread, lower, strict=True)]


def _last_filled(left: str, cell: str) -> str:
    return cell or left


def table_text(rows: Iterable[Sequence[str]]) -> str:
    """Leaves out empty rows and columns. Short rows above the header are titles, or a smaller table."""
    filled = [cells for row in rows if (cells := {at: cell for at, cell in enumerate(row) if cell.strip()})]
    widest = max(map(len, filled[:_SAMPLED_ROWS]), default=0)
    header = next((at for at, cells in enumerate(filled) if 2 * len(cells) > widest), 0)
    columns = sorted({at for cells in filled[header:] for at in cells})
    # A header may have nothing above the first column.
    header -= header > 0 and list(filled[header - 1]) == columns[1:]
    for first in range(max(header - 1, 0), min(header + 1, len(filled) - 2)):
        upper, lower = ([cells.get(at, "") for at in columns] for cells in filled[first : first + 2])
        if filled[first].keys() <= set(columns) and (joined := joined_header(upper, lower)):
            header, filled[first : first + 2] = first, [dict(zip(columns, joined, strict=True))]
            break
    titles = [" ".join(cell.split()) for cells in filled[:header] for cell in cells.values()]
    if len(titles) > header:
        titles = [table_text([cells.get(at, "") for at in range(max(cells) + 1)] for cells in filled[:header])]
    lines: list[str] = []
    for cells in filled[header:]:
        # Filling up many short rows to the width of one very long row would take quadratic time.
        width = max(bisect_right(columns, max(cells)), _WIDEST_FILLED)
        lines.append(table_row((cells.get(at, "") for at in columns[:width]), is_first=not lines))
    return "\n\n".join([*titles, "\n".join(lines)])


def read_csv(text: str) -> Content:
    if len(text) > csv.field_size_limit():
        csv.field_size_limit(len(text))
    declared = _DECLARED_SEPARATOR.match(text)
    text = text[declared.end() :] if declared else text
    separator = declared[1] if declared else max("\t;,|", key=lambda separator: _regular_rows(text, separator))
    rows = csv.reader(io.StringIO(text, newline=None), delimiter=separator, skipinitialspace=True, strict=True)
    try:
        return Content(table_text(rows))
    except csv.Error as error:
        if separator == "\t":
            # Most programs quote nothing in such a file, so its quotation marks are text.
            return Content(table_text(line.split("\t") for line in io.StringIO(text, newline=None)))
        message = f"A quotation mark is unpaired at or before line {rows.line_num} of the table ({error})."
        raise Rejected("damaged_file", message) from None


def _regular_rows(text: str, separator: str) -> tuple[int, int]:
    """Returns how many rows the separator gives the same width, and that width. csv.Sniffer fails on a title row."""
    rows = csv.reader(io.StringIO(text, newline=None), delimiter=separator, skipinitialspace=True)
    widths = Counter(len(row) for row in islice(rows, _SAMPLED_ROWS) if len(row) > 1)
    return max(((count, width) for width, count in widths.items()), default=(0, 0))
