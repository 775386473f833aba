"""An ordered table, cut into compressed pages of a few kilobytes. Each page is one node.

A page covers the keys from `low` up to `high`, which is the next page's `low`. So a reader can tell from the page alone
whether it has the right one. A bound is always a key that exists, so that a deleted key leaves no text behind.
"""

import threading
from bisect import bisect_left, bisect_right
from collections.abc import Iterator
from typing import Any, TypeVar

import msgspec
from isal import isal_zlib

T = TypeVar("T")

# Every key sorts between these two.
FIRST, LAST = "", "~"
# Larger pages mean fewer nodes, and more to rewrite for each row that changes.
PAGE_BYTES = 8192


class Page(msgspec.Struct, array_like=True, gc=False):
    """`version` is that of the commit that wrote it. The entries are in order of key."""

    low: str
    high: str
    version: int
    entries: dict[str, bytes]


class Pages:
    """Some of a table's pages at one version, in order. Threads may share them."""

    def __init__(self) -> None:
        self._lows: list[str] = []
        self._pages: list[Page] = []
        self._lock = threading.Lock()

    def __len__(self) -> int:
        return len(self._lows)

    def add(self, page: Page) -> None:
        """Replaces the pages that start within this one."""
        with self._lock:
            replaced = slice(bisect_left(self._lows, page.low), bisect_left(self._lows, page.high))
            self._lows[replaced], self._pages[replaced] = [page.low], [page]

    def copy_from(self, other: "Pages") -> None:
        with self._lock, other._lock:
            self._lows, self._pages = [*other._lows], [*other._pages]

    def covering(self, key: str) -> Page | None:
        with self._lock:
            at = bisect_right(self._lows, key) - 1
            return self._pages[at] if at >= 0 and key < self._pages[at].high else None

    def ending_at(self, key: str) -> Page | None:
        with self._lock:
            at = bisect_left(self._lows, key) - 1
            return self._pages[at] if at >= 0 and key == self._pages[at].high else None


def cut(low: str, high: str, version: int, entries: dict[str, bytes]) -> Iterator[Page]:
    """Cuts a run of entries into pages of about equal size. An entry that is larger than a page gets its own."""
    total = sum(map(len, entries)) + sum(map(len, entries.values()))
    if total <= PAGE_BYTES:
        yield Page(low, high, version, dict(sorted(entries.items())))
        return
    share = total / (total // PAGE_BYTES + 1)
    page, size = Page(low, high, version, {}), 0
    for key in sorted(entries):
        length = len(key) + len(entries[key])
        if size and (size >= share or size + length > PAGE_BYTES):
            page.high = key
            yield page
            page, size = Page(key, high, version, {}), 0
        page.entries[key] = entries[key]
        size += length
    yield page


def pack(value: object) -> bytes:
    """ISA-L writes zlib's format in a third of the time, and a commit is mostly the packing of pages."""
    return isal_zlib.compress(msgspec.msgpack.encode(value), 1)


def unpack(data: Any, type: type[T]) -> T | None:
    """Returns None for a value that was read while Neo4j was replacing it, which the checksum shows."""
    try:
        return msgspec.msgpack.decode(isal_zlib.decompress(data or b""), type=type)
    except isal_zlib.error:
        return None
