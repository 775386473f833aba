"""Writes tables in Markdown's layout, and reads CSV files."""

import csv
import io
import re
from bisect import bisect_right
from collections import Counter
from collections.abc import Iterable, Sequence
from itertools import islice

from kgcore.errors import Rejected
from kgcore.reading.content import Content

# Excel reads the separator from a first line such as "sep=;".
_DECLARED_SEPARATOR = re.compile(r'"?sep=(.)"?[\r\n]', re.IGNORECASE)
_SAMPLED_ROWS = 100
_WIDEST_FILLED = 100


def table_row(cells: Iterable[str], *, is_first: bool = False) -> str:
    """An empty cell stays, so that the others keep their columns. The first row gets the rule that marks a header."""
    texts = [" ".join(cell.split()).replace("|", "\\|") for cell in cells]
    return f"| {' | '.join(texts)} |" + (f"\n|{' --- |' * len(texts)}" if is_first else "")


def table_text(rows: Iterable[Sequence[str]]) -> str:
    """Leaves out empty rows and columns. Short rows above the header are titles, or a smaller table."""
    filled = [cells for row in rows if (cells := {at: cell for at, cell in enumerate(row) if cell.strip()})]
    widest = max(map(len, filled[:_SAMPLED_ROWS]), default=0)
    header = next((at for at, cells in enumerate(filled) if 2 * len(cells) > widest), 0)
    columns = sorted({at for cells in filled[header:] for at in cells})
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
