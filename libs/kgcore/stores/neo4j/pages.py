"""An ordered table, cut into compressed pages of a few kilobytes. Each page is one node.

A page covers the keys from `low` up to `high`, which is the next page's `low`. So a reader can tell from the page alone
whether it has the right one. A bound is always a key that exists, so that a deleted key leaves no text behind.
"""

import threading
from bisect import bisect_left, bisect_right
from collections.abc import Iterable, Sequence
from itertools import pairwise
from operator import add
from typing import Any, TypeVar

import msgspec
from isal import isal_zlib

from kgcore.errors import Unavailable

T = TypeVar("T")
# A value of None stands for no entry.
Changes = dict[str, bytes | None]

# Every key sorts between these two.
FIRST, LAST = "", "~"
# Larger pages mean fewer nodes, and more to rewrite for each row that changes.
PAGE_BYTES = 8192
# These take about 100 MB.
_MOST_KEPT = 12_000
# Both bounds come from `node_key`.
COMMITS_BETWEEN = "MATCH (c:__KgCommit__) USING INDEX SEEK c:__KgCommit__(key) WHERE c.key > $after AND c.key <= $until"


class Page(msgspec.Struct, array_like=True, gc=False):
    """`version` is that of the commit that wrote it. The keys are in order, and `size` is the length of all entries."""

    low: str
    high: str
    version: int
    # The garbage collector does not look into tuples of plain values, as it would into lists.
    keys: tuple[str, ...] = ()
    values: tuple[bytes, ...] = ()
    size: int = 0

    def get(self, key: str) -> bytes | None:
        at = bisect_left(self.keys, key)
        return self.values[at] if at < len(self.keys) and self.keys[at] == key else None

    def between(self, start: str, stop: str) -> list[tuple[str, bytes]]:
        part = slice(bisect_left(self.keys, start), bisect_left(self.keys, stop))
        return [*zip(self.keys[part], self.values[part], strict=True)]

    def changed(self, version: int, changes: Changes, in_order: Sequence[str]) -> tuple["Page", Changes]:
        """Returns a copy with those changes that fall in it, and what they replace. `in_order` has their keys."""
        keys, values, size, at = [*self.keys], [*self.values], self.size, 0
        replaced: Changes = dict.fromkeys(in_order[bisect_left(in_order, self.low) : bisect_left(in_order, self.high)])
        for key in replaced:
            at = bisect_left(keys, key, at)
            if at < len(keys) and keys[at] == key:
                was = replaced[key] = values.pop(at)
                size -= len(keys.pop(at)) + len(was)
            if value := changes[key]:
                keys.insert(at, key)
                values.insert(at, value)
                size += len(key) + len(value)
        return Page(self.low, self.high, version, tuple(keys), tuple(values), size), replaced

    def joined(self, next: "Page") -> "Page":
        keys, values = self.keys + next.keys, self.values + next.values
        return Page(self.low, next.high, self.version, keys, values, self.size + next.size)

    def cut(self) -> list["Page"]:
        """Cuts a page that is too large into parts of about equal size. An entry larger than a page gets its own."""
        if self.size <= PAGE_BYTES:
            return [self]
        share, starts, sizes = self.size / (self.size // PAGE_BYTES + 1), [0], [0]
        for at, length in enumerate(map(add, map(len, self.keys), map(len, self.values))):
            if sizes[-1] and (sizes[-1] >= share or sizes[-1] + length > PAGE_BYTES):
                starts.append(at)
                sizes.append(0)
            sizes[-1] += length
        bounds = pairwise([self.low, *(self.keys[at] for at in starts[1:]), self.high])
        return [
            Page(low, high, self.version, self.keys[start:stop], self.values[start:stop], size)
            for (low, high), (start, stop), size in zip(bounds, pairwise([*starts, None]), sizes, strict=True)
        ]


class Pages:
    """Some of a table's pages at one version, in order. Threads may share them."""

    def __init__(self) -> None:
        self._lows: list[str] = []
        self._pages: list[Page] = []
        self._lock = threading.Lock()

    def trim(self) -> None:
        """Forgets every tenth page until few enough are left."""
        with self._lock:
            while len(self._lows) > _MOST_KEPT:
                del self._lows[::10], self._pages[::10]

    def add(self, page: Page) -> None:
        """Replaces the pages that start within this one."""
        with self._lock:
            replaced = slice(bisect_left(self._lows, page.low), bisect_left(self._lows, page.high))
            self._lows[replaced], self._pages[replaced] = [page.low], [page]

    def copy_from(self, other: "Pages") -> None:
        with self._lock, other._lock:
            self._lows, self._pages = [*other._lows], [*other._pages]

    def covering(self, keys: Iterable[str]) -> dict[str, Page]:
        with self._lock:
            lows, pages = self._lows, self._pages
            return {key: pages[at - 1] for key in keys if (at := bisect_right(lows, key)) and key < pages[at - 1].high}

    def ending_at(self, keys: Iterable[str]) -> dict[str, Page]:
        with self._lock:
            lows, pages = self._lows, self._pages
            return {key: pages[at - 1] for key in keys if (at := bisect_left(lows, key)) and key == pages[at - 1].high}


def node_key(workspace: str, key: str | int) -> str:
    """Returns the key of the node of a page, from its upper bound, or of a commit, from its version."""
    return f"{workspace}\t{key}" if isinstance(key, str) else f"{workspace}\t{key:015}"


def check_remembered(version: int, forgotten: int | None) -> None:
    """Raises unless all commits after `version` are still stored. `forgotten` is the last that was deleted."""
    if (forgotten or 0) > version:
        message = "A purge, or an hour of commits, has ended the state that this read began in. Try again."
        raise Unavailable("snapshot_expired", message)


def pack(value: object) -> bytes:
    """ISA-L writes zlib's format in a third of the time, and a checkpoint is mostly the packing of pages."""
    return isal_zlib.compress(msgspec.msgpack.encode(value), 1)


def unpack(data: Any, type: type[T]) -> T | None:
    """Returns None for a value that was read while Neo4j was replacing it, which the checksum shows."""
    try:
        return msgspec.msgpack.decode(isal_zlib.decompress(data or b""), type=type)
    except isal_zlib.error:  # type: ignore[misc]  # The stub declares this class as an instance.
        return None
