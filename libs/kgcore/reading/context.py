"""Finds each group's context (title, date, headings, table header, the sentences before it) and each sentence's depth.

Context is only ever text of the document. Headings and tables are known by their Markdown, which every reader writes.
Plain text has none, so there a heading is a short line that stands alone and has no full stop. Among
Markdown's headings, such a line counts if it is bold.
"""

import re
from collections.abc import Iterator, Sequence

from kgcore.model.text import ContextLine, Sentence, Span
from kgcore.text.sanitize import one_line

# These are in characters. With six levels of heading, a group's context stays under 2,500.
_LONGEST_HEADING = 150
_LONGEST_HEADER = 1000
_LONGEST_LEAD = 300
# A second sentence before the group is shown only if both fit in this.
_SHORT_LEAD = 120
_LONGEST_PLAIN_HEADING = 80
_MOST_SMALL_WORDS = 4
# These levels are below Markdown's six. A plain text's first line stays above all its sections.
_PLAIN_TITLE, _PLAIN_SECTION = 7, 8

_HEADING_MARKS = re.compile(r"(?:\A|[\r\n])[ \t\ufeff]*(#{1,6})[ \t]+\Z")
_UNDERLINE = re.compile(r"[ \t]*\r?\n(?:(=)={2,}|-{3,})[ \t]*(?:[\r\n]|\Z)")
_BLANK_LINE = re.compile(r"\n[ \t\r]*\n|\r\r")
_BLANK_LINE_NEXT = re.compile(r"[ \t]*(?:\r?\n[ \t]*\r?\n|\r\r)")
_ROW = re.compile(r"[^\r\n|\t]*+[|\t]")
_ITEM = re.compile(r"([ \t>]*+)(?:[-*+•◦▪‣●■]|\d{1,3}[.)])\s")


def read_outline(
    text: str, sentences: Sequence[Sentence], starts: set[int], title: str | None, date: str | None
) -> tuple[list[tuple[ContextLine, ...]], dict[Span, int]]:
    """Returns the context of each sentence that begins at one of the offsets in `starts`, and the depths of all."""
    outline, contexts, depths = _Outline(text), [], {}
    for sentence in sentences:
        depths[sentence.span] = outline.enter(sentence)
        if sentence.span.start in starts:
            contexts.append(tuple(_with_title_and_date(outline.context(), title, date)))
    return contexts, depths


class _Outline:
    """Follows the headings, lists and tables of a text, sentence by sentence."""

    def __init__(self, text: str) -> None:
        self._text = text
        self._current: Sentence | None = None
        self._headings: dict[int, Sentence] = {}
        self._header: Sentence | None = None
        self._below_header = False
        self._lead: list[Sentence] = []
        self._nesting = 0

    def enter(self, sentence: Sentence) -> int:
        """Returns the sentence's depth."""
        previous, self._current = self._current, sentence
        gap = self._text[previous.span.end if previous else 0 : sentence.span.start]
        parted = previous is None or _BLANK_LINE.search(gap) is not None
        if previous is None or "\n" in gap or "\r" in gap:
            is_row = _ROW.match(self._text, sentence.span.start) is not None
            self._below_header = is_row and self._header is not None and not parted
            if not self._below_header:
                self._header = sentence if is_row else None
            self._nesting = self._nesting_of(sentence, previous or sentence, gap, parted)
        # Within a table, what leads up to the table says more than the last rows do.
        if previous and not self._below_header:
            self._lead = [] if previous in self._headings.values() else [*self._lead[-1:], previous]
        if level := self._heading_level(sentence, gap, parted):
            self._headings = {at: above for at, above in self._headings.items() if at < level} | {level: sentence}
            self._nesting = 0
        return len(self._headings) + self._nesting - bool(level)

    def context(self) -> list[ContextLine]:
        above = (heading for heading in self._headings.values() if heading is not self._current)
        lines = [ContextLine("heading", one_line(one.line, _LONGEST_HEADING), one.span) for one in above]
        for one in self._lead if sum(len(one.line) for one in self._lead) <= _SHORT_LEAD else self._lead[-1:]:
            line = one.line if len(one.line) <= _LONGEST_LEAD else f"…{one.line[1 - _LONGEST_LEAD :]}"
            lines.append(ContextLine("before", line, one.span))
        if self._header and self._below_header:
            lines.append(ContextLine("table_header", one_line(self._header.line, _LONGEST_HEADER), self._header.span))
        return lines

    def _nesting_of(self, sentence: Sentence, previous: Sentence, gap: str, parted: bool) -> int:
        """Returns the depth, within its section, of a sentence that starts a line."""
        if self._header:
            return 1 + self._below_header
        if item := _ITEM.match(self._text, sentence.span.start - len(gap.rpartition("\n")[2])):
            return 1 + len(item[1])
        if sentence.line.endswith(":") or previous.line.endswith(":"):
            return int(not sentence.line.endswith(":"))
        # A list without bullets may have blank lines between its items.
        goes_on = not parted or (looks_like_heading(previous.line) and looks_like_heading(sentence.line))
        return self._nesting if goes_on else 0

    def _heading_level(self, sentence: Sentence, gap: str, parted: bool) -> int:
        if "#" in gap and (marks := _HEADING_MARKS.search(gap)):
            return len(marks[1])
        underline = _UNDERLINE.match(self._text, sentence.span.end) if parted and "---" not in gap else None
        if underline:
            return 1 if underline[1] else 2
        alone = parted and not gap.strip("\ufeff").strip() and _BLANK_LINE_NEXT.match(self._text, sentence.span.end)
        if not (alone and self._header is None and looks_like_heading(sentence.line) and sentence.line[0].isalnum()):
            return 0
        if min(self._headings, default=_PLAIN_TITLE) < _PLAIN_TITLE:
            return _PLAIN_SECTION if self._text.startswith(("**", "__"), sentence.span.end - 2) else 0
        if _is_prose(sentence.line):
            return 0
        # "Chapter 2" closes "Chapter 1", even if that was the first line.
        title = self._headings.get(_PLAIN_TITLE)
        is_sibling = title is not None and title.line.split()[:-1] == (sentence.line.split()[:-1] or None)
        return _PLAIN_TITLE if is_sibling or len(gap) == sentence.span.start else _PLAIN_SECTION


def looks_like_heading(line: str) -> bool:
    return len(line) < _LONGEST_PLAIN_HEADING and line.rstrip(")")[-1:].isalnum()


def _is_prose(line: str) -> bool:
    """Recognizes a sentence without its full stop. It starts in lower case, or has many words that do."""
    words = line.split()
    return words[0].islower() or sum(word.islower() for word in words) > max(_MOST_SMALL_WORDS, len(words) / 2)


def _with_title_and_date(lines: list[ContextLine], title: str | None, date: str | None) -> Iterator[ContextLine]:
    if title := one_line(title or "", _LONGEST_HEADING):
        # A title that is also the first heading is shown once, and can be cited.
        is_heading = bool(lines) and (lines[0].kind, lines[0].line) == ("heading", title)
        yield ContextLine("title", title, lines.pop(0).span if is_heading else None)
    if date:
        yield ContextLine("date", date)
    yield from lines
