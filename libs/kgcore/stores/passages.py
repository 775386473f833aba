"""The interface of a store's full-text index of passages.

A store sees only tokens, which are made of lower-case ASCII letters and digits and differ between workspaces. So no
text is ever query syntax, and both stores cut it into the same words.
"""

from collections.abc import Sequence
from typing import NamedTuple, Protocol


class IndexedPassage(NamedTuple):
    """`tokens` are joined by spaces, and `value` is JSON."""

    id: str
    tokens: str
    value: str


class Match(NamedTuple):
    """Asks for the passages that hold a token of each group, at most `limit` of them, the best by BM25."""

    groups: Sequence[Sequence[str]]
    limit: int

    @property
    def query(self) -> str:
        """FTS5 and Lucene read this alike."""
        return " AND ".join(f"({' OR '.join(group)})" for group in self.groups)


class PassageIndex(Protocol):
    """It gives the passages of its transaction's state. Later commits may sway the counts, and which are the best."""

    def get(self, ids: Sequence[str]) -> list[IndexedPassage]:
        """Returns those that exist, in any order."""

    def counts(self, tokens: Sequence[str], most: int) -> dict[str, int]:
        """Returns the number of passages that hold each token. It stops at `most`, as it reads each of them."""

    def search(self, matches: Sequence[Match]) -> list[IndexedPassage]:
        """Returns the passages that any of the matches gives, each once, in any order."""
