"""Buffers a streamed answer into whole lines or JSON objects, and skips the reasoning between tags such as `<think>`.

The result is the same however the stream is divided into deltas.
"""

import re
from collections.abc import Iterator
from enum import Enum

from kgcore.llm.thinking import CLOSING_TAG, CLOSING_TAGS, LONGEST_TAG, tag_pattern


class Boundary(Enum):
    # A closing tag came with no opening one, so all pieces so far were reasoning.
    REASONING_ENDED = 1
    # The current piece has passed the limit on length. The reader must stop, or take a part off the start of `rest`.
    ENDLESS = 2


class LineBuffer:
    """A piece ends at any character of `ends`, and is at most about `longest` characters long."""

    def __init__(self, source: str, *, ends: str, longest: int) -> None:
        self._end = re.compile(f"[{re.escape(ends)}]|{tag_pattern(source)}")
        self._ends = frozenset(ends)
        self._longest = longest
        self.rest = ""
        self.reasoning = False

    def add(self, delta: str) -> bool:
        """Takes a delta, and says whether it is time to read `pieces`. Read them after the last delta too."""
        self.rest += delta
        return not self._ends.isdisjoint(delta) or len(self.rest) >= self._longest

    def pieces(self) -> Iterator[str | Boundary]:
        while not self.reasoning or self._skip_reasoning():
            found = self._end.search(self.rest, 0, self._longest)
            if not found:
                if len(self.rest) < self._longest:
                    return
                yield Boundary.ENDLESS
                continue
            piece, self.rest = self.rest[: found.start()], self.rest[found.end() :]
            self.reasoning = found[0] not in self._ends and found[0] not in CLOSING_TAGS
            yield Boundary.REASONING_ENDED if found[0] in CLOSING_TAGS else piece

    def _skip_reasoning(self) -> bool:
        closing = CLOSING_TAG.search(self.rest)
        self.rest = self.rest[closing.end() :] if closing else self.rest[-LONGEST_TAG:]
        self.reasoning = closing is None
        return closing is not None
