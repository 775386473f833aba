"""Reads a page's text layer as runs of words with their positions, and mends what PDFium gets wrong in it."""

import math
import re
import unicodedata
from bisect import bisect_left
from collections.abc import Iterator
from ctypes import c_double
from statistics import mode

import pypdfium2
from pypdfium2 import raw

from kgcore.reading.columns import NARROW_CELL_GAP, Line
from kgcore.reading.grids import find_grids
from kgcore.reading.markdown import raised
from kgcore.reading.page_layout import Piece
from kgcore.reading.pdf_drawing import Rule

# PDFium puts U+FFFE in place of a hyphen and the line break after it.
_LINE = re.compile("[^\\s\ufffe](?:[^\r\n\ufffe]*[^\\s\ufffe])?\ufffe?")
_SPACE, _WORD = re.compile(r"\s+"), re.compile(r"\S+")
_JOINT = re.compile(r"\s+|(?<=[^\s\u2060])(?=[^\s\u2060\ufffe])")
_INNER_BREAK = re.compile(r"\r\n(?<=\S\r\n)(?=\S)")
# Word processors take their bullets from symbol fonts, whose letters have no place in Unicode.
_SYMBOL_BULLET = re.compile("^[\ue000-\uf8ff](?= )", re.MULTILINE)
# A superscript within a word is a number, or stands before the closing punctuation.
_MAY_BE_RAISED = re.compile(r"[^A-Za-z ](?:(?<=\d)(?=[^\d ])|(?<=\w\W)(?=[^\w ]*+(?: |\Z)))")
_SURROGATE_PAIR = re.compile("[\U00010000-\U0010ffff]")
# U+2060 fills the place of a character that was taken out, so that the offsets stay those of PDFium.
_PLAIN = {code: unicodedata.normalize("NFKC", chr(code)) for code in range(0xFB00, 0xFB07)} | {0x2060: ""}
# PDFium turns right-to-left text round letter by letter, which also turns the letters of one glyph, and moves spaces.
_TURNED_GLYPH = re.compile("هللا|[اأإآ]ل")
_EARLY_VOWEL_MARK = re.compile(" ([\u064b-\u0652])([\u0621-\u064a])")
_RIGHT_TO_LEFT = re.compile("[\u05d0-\u05ea\u0621-\u064a]")
_LOST_SPACE = re.compile(f"(?<=[A-Za-z])(?={_RIGHT_TO_LEFT.pattern})")

_SAMPLED_LETTERS = 15
# Letters whose feet differ by less than this share of their height are level.
_SAME_LEVEL = 0.15
# A line that strikes text out ends within this many points of a letter.
_STRIKE_OVERHANG = 8


class TextLayer:
    """`rules` are the page's horizontal lines. `turns` are the quarter turns that set most of its text upright."""

    def __init__(self, layer: pypdfium2.PdfTextPage, rules: list[Rule], strokes: list[raw.FS_RECTF]) -> None:
        self._layer, length = layer.raw, layer.count_chars()
        angles = (raw.FPDFText_GetCharAngle(layer, length * at // _SAMPLED_LETTERS) for at in range(_SAMPLED_LETTERS))
        self.turns = mode(round(-max(angle, 0) / (math.pi / 2)) % 4 for angle in angles)
        boxes = [upright(box, self.turns) for box in strokes]
        across = [(b.left, b.right, (b.bottom + b.top) / 2) for b in boxes if b.right - b.left > b.top - b.bottom]
        down = [(b.bottom, b.top, (b.left + b.right) / 2) for b in boxes if b.right - b.left < b.top - b.bottom]
        self.grids = list(find_grids(across, down))
        text: str = layer.get_text_range(errors="replace")
        # PDFium counts in UTF-16 units, and leaves some characters out of the text.
        self._surrogate_pairs = [match.start() for match in _SURROGATE_PAIR.finditer(text)]
        self._is_aligned = not self._surrogate_pairs and len(text) == length
        text = _SYMBOL_BULLET.sub("•", _INNER_BREAK.sub(self._mend_break, text))
        text = _EARLY_VOWEL_MARK.sub("\u2060\\2\\1", _TURNED_GLYPH.sub(self._turn_back, text))
        self.struck_words = 0
        if strikes := [] if self.turns else list(filter(self._is_strike, rules)):
            struck = {at for at, char in enumerate(text) if not char.isspace() and _is_struck(self._box(at), strikes)}
            self.struck_words = sum(at - 1 not in struck for at in struck)
            text = "".join("\u2060" if at in struck else char for at, char in enumerate(text))
        self._text = text

    def lines(self) -> Iterator[Line]:
        for line in _LINE.finditer(self._text):
            runs: Line = []
            for run in self._runs(*line.span()):
                # PDFium sees no line break between columns whose lines are not level.
                if runs and abs(run.bottom - runs[-1].bottom) > run.height / 5 and _are_apart(runs[-1], run):
                    yield runs
                    runs = []
                if run.text.strip("\ufffe"):
                    runs.append(run)
                elif runs and not _are_apart(runs[-1], run):
                    # The place of a word that was struck out is no gap between cells.
                    runs[-1] = runs[-1]._replace(right=max(runs[-1].right, run.right))
            if runs:
                yield runs

    def _runs(self, start: int, end: int) -> Iterator[Piece]:
        """Cuts a line between a grid's cells, and at each space that is wide or changes the level."""
        first = self._box(start)
        middle = (first.bottom + first.top) / 2
        grids = [grid for grid in self.grids if grid.covers(middle)]
        # PDFium puts no space between cells that nearly touch.
        for space in (_JOINT if grids else _SPACE).finditer(self._text, start + 1, end):
            before, after = self._box(space.start() - 1), self._box(space.end())
            height = after.top - after.bottom
            gap, step = after.left - before.right, abs(after.bottom - before.bottom)
            is_wide = space[0] and (not -1 < gap < NARROW_CELL_GAP * height or step > _SAME_LEVEL * height)
            ends = (before.left, after.right)
            if is_wide or (gap > 0.5 and any(len({grid.place(x, middle) for x in ends}) > 1 for grid in grids)):
                yield from self._pieces(start, space.start(), first, before)
                start, first = space.end(), after
        yield from self._pieces(start, end, first, self._box(end - 1))

    def _pieces(self, start: int, end: int, first: raw.FS_RECTF, last: raw.FS_RECTF) -> Iterator[Piece]:
        """Yields a level run whole, and word by word one that has a superscript."""
        text, left, right = self._text[start:end], min(first.left, last.left), max(first.right, last.right)
        body = first if first.top - first.bottom >= last.top - last.bottom else last
        height, levels = max(body.top - body.bottom, 1.0), [first.bottom, last.bottom]
        # PDFium joins a drop capital to the line that shares its baseline, which is seldom that of its word.
        if height > 2 * (last.top - last.bottom) and body is first and text[0].isupper() and text[1:2].isalpha():
            second = self._box(start + 1)
            if height > 2 * (second.top - second.bottom):
                yield from self._pieces(start, start + 1, first, first)
                yield from self._pieces(start + 1, end, second, last)
                return
        for match in _MAY_BE_RAISED.finditer(text):
            levels.append(self._box(start + match.start() - (not match[0].isdigit())).bottom)
        if max(levels) - min(levels) > _SAME_LEVEL * height:
            if " " in text:
                for at, stop in (word.span() for word in _WORD.finditer(self._text, start, end)):
                    yield from self._pieces(at, stop, self._box(at), self._box(stop - 1))
                return
            # A ligature's box may be no larger than its ink, so only its baseline shows that it is not raised.
            base = self._baseline(start if body is first else end - 1)
            off_base = {at for at in range(start, end) if abs(self._baseline(at) - base) > height / 10}
            marks = "".join(
                "^" if at in off_base and _is_raised(self._box(at), body) else " " for at in range(start, end)
            )
            for at, stop in reversed([mark.span() for mark in re.finditer(r"\^+", marks)]):
                text = text[:at] + raised(text[at:stop].translate(_PLAIN)) + text[stop:]
        if not text.isascii():
            # In a word that changes direction, the first and the last letter may lie in the middle.
            for box in map(self._box, range(start, end)) if _RIGHT_TO_LEFT.search(text) else ():
                left, right = min(left, box.left), max(right, box.right)
            text = _LOST_SPACE.sub(" ", unicodedata.normalize("NFC", text.translate(_PLAIN)))
        yield Piece(" ".join(text.split()), left, right, body.bottom, height)

    def _is_strike(self, rule: Rule) -> bool:
        """The rules of a table or a chart run on past the text that they cross, and an underline lies too low."""
        left, right, level = rule
        box = raw.FS_RECTF()
        ends = (raw.FPDFText_GetCharIndexAtPos(self._layer, x, level, 2 * _STRIKE_OVERHANG, 0) for x in (left, right))
        return all(raw.FPDFText_GetLooseCharBox(self._layer, end, box) for end in ends) and _crosses(level, box)

    def _mend_break(self, match: re.Match[str]) -> str:
        """PDFium ends a line within a word that has a superscript or a subscript."""
        before, after = self._box(match.start() - 1), self._box(match.end())
        height = max(before.top - before.bottom, after.top - after.bottom)
        touches = abs(after.bottom - before.bottom) < 0.7 * height and -1 < after.left - before.right < height / 6
        return "\u2060\u2060" if touches else match[0]

    def _turn_back(self, match: re.Match[str]) -> str:
        first, second = self._box(match.start()), self._box(match.start() + 1)
        return match[0][::-1] if (first.left, first.right) == (second.left, second.right) else match[0]

    def _box(self, offset: int) -> raw.FS_RECTF:
        raw.FPDFText_GetLooseCharBox(self._layer, self._index(offset), box := raw.FS_RECTF())
        return upright(box, self.turns) if self.turns else box

    def _baseline(self, offset: int) -> float:
        raw.FPDFText_GetCharOrigin(self._layer, self._index(offset), x := c_double(), y := c_double())
        return x.value if self.turns % 2 else y.value

    def _index(self, offset: int) -> int:
        if self._is_aligned:
            return offset
        return int(
            raw.FPDFText_GetCharIndexFromTextIndex(self._layer, offset + bisect_left(self._surrogate_pairs, offset))
        )


def upright(box: raw.FS_RECTF, turns: int) -> raw.FS_RECTF:
    """Turns a box clockwise by quarters, as a viewer turns a landscape page."""
    for _ in range(turns):
        box = raw.FS_RECTF(left=box.bottom, right=box.top, bottom=-box.right, top=-box.left)
    return box


def _are_apart(one: Piece, other: Piece) -> bool:
    return max(one.left - other.right, other.left - one.right) > max(one.height, other.height)


def _is_struck(box: raw.FS_RECTF, strikes: list[Rule]) -> bool:
    return any(left < (box.left + box.right) / 2 < right and _crosses(level, box) for left, right, level in strikes)


def _crosses(level: float, box: raw.FS_RECTF) -> bool:
    return bool(0.3 * (box.top - box.bottom) < level - box.bottom < 0.65 * (box.top - box.bottom))


def _is_raised(box: raw.FS_RECTF, body: raw.FS_RECTF) -> bool:
    """The letters after a drop capital are too small, and those of text on its side are above it but not beside it."""
    height = body.top - body.bottom
    is_higher = 0.2 * height < box.bottom - body.bottom < 0.8 * height and 0.4 < (box.top - box.bottom) / height < 0.95
    return bool(is_higher and abs(box.left - body.left) > 0.15 * height)
