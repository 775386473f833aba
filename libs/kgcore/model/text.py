"""A document's text and its parts. Offsets count code points in the stored text."""

from typing import Literal

import msgspec


class Span(msgspec.Struct, frozen=True, order=True, array_like=True):
    start: int
    end: int


class Sentence(msgspec.Struct, frozen=True, array_like=True):
    """`line` is the sentence as a model reads it: on one line, and compressed if that was asked for."""

    span: Span
    line: str
    # Where compression left out exact repeats of this sentence. They are evidence too.
    repeats: tuple[Span, ...] = ()


class ContextLine(msgspec.Struct, frozen=True, array_like=True):
    """Text from outside a group that helps to read it. A title or a date that was submitted apart has no span."""

    kind: Literal["title", "date", "heading", "table_header", "before"]
    line: str
    span: Span | None = None


class Group(msgspec.Struct, frozen=True):
    """Consecutive sentences that are extracted together. `index` counts all the document's groups, from 0."""

    index: int
    sentences: tuple[Sentence, ...]
    # These are in the order of the text. Evidence cites one by its negative index, so -1 is the last.
    context: tuple[ContextLine, ...] = ()
    # How deep each sentence lies under headings, the lines that lead in to lists, and tables' headers. A sentence
    # stands under the nearest earlier one that is less deep.
    depths: tuple[int, ...] = ()

    @property
    def span(self) -> Span:
        return Span(self.sentences[0].span.start, self.sentences[-1].span.end)
