"""Rows and their three indexes, as the entries of one ordered table. An entry's key starts with its column's letter."""

from collections.abc import Callable, Mapping, Sequence
from typing import NamedTuple

import msgspec

from kgcore.stores.interface import Column, Range, Row
from kgcore.stores.neo4j.pages import FIRST, Changes, Page
from kgcore.stores.neo4j.snapshot import Snapshot

_ROW = "k"
_encode, _decode = msgspec.msgpack.Encoder().encode, msgspec.msgpack.Decoder(Row).decode


class Rewrite(NamedTuple):
    """What a commit does to the pages. `dropped` holds the upper bounds of the pages that are gone."""

    pages: list[Page]
    dropped: set[str]
    undo: Changes


class Table:
    def __init__(self, snapshot: Snapshot) -> None:
        self.snapshot = snapshot

    def get(self, keys: Sequence[str]) -> dict[str, bytes]:
        found = self.snapshot.get([_ROW + key for key in keys])
        return {key[1:]: _decode(entry).value for key, entry in found.items()}

    def scan(
        self, ranges: Sequence[Range], by: Column, limit: int, offset: int, containing: str | None, values: bool
    ) -> list[list[tuple[str, bytes]]]:
        found: list[list[tuple[str, bytes]]] = [[] for _ in ranges]
        skips = [offset] * len(ranges)

        def take(at: int, entries: list[tuple[str, bytes]]) -> bool:
            found[at] += entries[skips[at] : skips[at] + limit - len(found[at])]
            skips[at] = max(skips[at] - len(entries), 0)
            return len(found[at]) < limit

        self._walk(ranges if limit else (), by, containing, take)
        listed = [[(key[1:], _decode(entry).value if values else b"") for key, entry in each] for each in found]
        if by == "key" or not values:
            return listed
        rows = self.get([key.decode() for each in listed for _, key in each])
        return [[(entry, rows[key.decode()]) for entry, key in each] for each in listed]

    def count(self, within: Range, by: Column, containing: str | None) -> int:
        sizes = []

        def take(_: int, entries: list[tuple[str, bytes]]) -> bool:
            sizes.append(len(entries))
            return True

        self._walk([within], by, containing, take)
        return sum(sizes)

    def changes(self, rows: Mapping[str, Row | None]) -> Changes:
        """Returns the entries to store and to delete. Only a row that is indexed, or is deleted, has to be read."""
        indexed = {_ROW + name: row for name, row in rows.items() if not row or row.a or row.b or row.c}
        stored = self.snapshot.get(indexed)
        before = {key: entry for name, row in stored.items() for key, entry in _index_entries(name, _decode(row))}
        now = {key: entry for name, row in indexed.items() if row for key, entry in _index_entries(name, row)}
        changes: Changes = dict.fromkeys([*stored, *(before.keys() - now.keys())])
        changes.update(now.items() - before.items())
        return changes | {_ROW + name: _encode(row) for name, row in rows.items() if row}

    def rewrite(self, changes: Changes) -> Rewrite:
        snapshot = self.snapshot
        keys = sorted(changes)
        # The first commit stores a page even if it is empty, so that every later read finds one.
        touched = {page.low: page for page in snapshot.pages_of(keys if snapshot.version else [FIRST]).values()}
        # A page that loses its first key is joined to the one before it.
        joined = {low for low in touched if low != FIRST and changes.get(low, b"") is None}
        touched |= {page.low: page for page in snapshot.pages_before(joined).values()}
        runs: list[Page] = []
        undo: Changes = {}
        for low in sorted(touched):
            page, replaced = touched[low].changed(snapshot.version + 1, changes, keys)
            undo |= replaced
            runs.append(runs.pop().joined(page) if low in joined else page)
        return Rewrite([part for run in runs for part in run.cut()], joined, undo)

    def _walk(
        self,
        ranges: Sequence[Range],
        by: Column,
        containing: str | None,
        take: Callable[[int, list[tuple[str, bytes]]], bool],
    ) -> None:
        def take_matching(at: int, entries: list[tuple[str, bytes]]) -> bool:
            return take(at, [each for each in entries if (containing or "") in (_decode(each[1]).c or "")])

        prefixed = [Range(by[0] + start, by[0] + stop) for start, stop in ranges]
        self.snapshot.walk(prefixed, take if containing is None else take_matching)


def _index_entries(key: str, row: Row) -> list[tuple[str, bytes]]:
    name = key.removeprefix(_ROW)
    # In some tables `c` is only text to search in, which is neither unique nor short.
    indexed = row.c if row.c and row.c.startswith(name.partition("/")[0] + "/") else None
    pointer = _encode(Row(name.encode(), c=row.c))
    return [(letter + entry, pointer) for letter, entry in (("a", row.a), ("b", row.b), ("c", indexed)) if entry]
