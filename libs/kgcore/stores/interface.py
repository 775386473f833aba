"""The interface of a graph store: an ordered key-value table for each workspace, with transactions.

A store knows nothing of what the rows mean. Keys and index entries compare by code point.
"""

from collections.abc import Mapping, Sequence
from contextlib import AbstractContextManager
from dataclasses import dataclass, field
from typing import Literal, NamedTuple, Protocol

from kgcore.model.graph import Entity, Relation
from kgcore.stores.passages import IndexedPassage, PassageIndex

FORMAT = 2

Column = Literal["key", "a", "b", "c"]


class Row(NamedTuple):
    """A JSON value, with its unique entries in up to three secondary indexes.

    An entry starts like the row's key, up to the first slash. A `c` that does not is only text for `containing`.
    A row that has an entry keeps at least one until it is deleted.
    """

    value: bytes
    a: str | None = None
    b: str | None = None
    c: str | None = None


class Range(NamedTuple):
    start: str
    stop: str


class ChunkedDocument(NamedTuple):
    """A document with the id and text of each of its chunks, in order."""

    id: str
    path: str
    title: str | None
    date: str | None
    chunks: Sequence[tuple[str, str]]
    metadata: Mapping[str, object]
    former_metadata: Mapping[str, object]


@dataclass
class Difference:
    """What one transaction changes. A row or passage of None is deleted. What follows `erases` is projected."""

    rows: dict[str, Row | None] = field(default_factory=dict)
    passages: dict[str, IndexedPassage | None] = field(default_factory=dict)
    # These are the ids among them that the store has already.
    replaced_passages: set[str] = field(default_factory=set)
    # The deleted rows are purged, so `scrub` must leave no copy of them.
    erases: bool = False
    # Each pair is (before, after). In a migration, the two entities of a pair may have different ids.
    entities: list[tuple[Entity | None, Entity | None]] = field(default_factory=list)
    relations: list[tuple[Relation | None, Relation | None]] = field(default_factory=list)
    # These are the distinct periods of each of those relations, as their first and last day joined by a slash.
    periods: dict[str, list[str]] = field(default_factory=dict)
    documents: list[ChunkedDocument] = field(default_factory=list)
    # These are the ids of the documents and chunks that are gone.
    dropped: list[str] = field(default_factory=list)
    # Each pair is (entity id, chunk id).
    linked: list[tuple[str, str]] = field(default_factory=list)
    unlinked: list[tuple[str, str]] = field(default_factory=list)


class Reader(Protocol):
    @property
    def passages(self) -> PassageIndex: ...

    def get(self, keys: Sequence[str]) -> dict[str, bytes]:
        """Returns the values of those rows that exist."""

    def scan(
        self, ranges: Sequence[Range], by: Column, limit: int, offset: int, containing: str | None, values: bool
    ) -> list[list[tuple[str, bytes]]]:
        """Returns the entries of the column `by` in each range, in order, with their rows' values if asked for.

        `containing` keeps the rows whose column `c` holds that text.
        """

    def count(self, within: Range, by: Column, containing: str | None) -> int: ...


class Writer(Reader, Protocol):
    def apply(self, difference: Difference) -> None:
        """Is called at most once, after the reads."""


class GraphStore(Protocol):
    """A store is thread-safe and connects on first use. It raises `Unavailable` if it cannot be reached."""

    # Two objects with the same address hold the same data.
    address: str

    def read_transaction(self, workspace: str) -> AbstractContextManager[Reader]:
        """All reads in it see the same committed state, and hold up no writer. Threads may take turns at the reader."""

    def write_transaction(self, workspace: str) -> AbstractContextManager[Writer]:
        """Holds the workspace's lock. What was applied is durable on leaving, or undone if an error is raised."""

    def can_write_now(self, workspace: str) -> bool:
        """Tells whether the user may write, and no writer holds the lock. Work that can be put off asks first."""

    def peek(self, workspace: str, key: str) -> bytes | None:
        """Reads one row without waiting for a writer."""

    def scrub(self) -> None:
        """Overwrites what deleted rows left in the files, as far as the backend allows."""

    def workspaces(self) -> list[str]: ...

    def marks(self, key: str) -> dict[str, object]:
        """Returns for each workspace, in one read, a value that changes whenever the row `key` does."""

    def ping(self) -> None: ...

    def close(self) -> None: ...
