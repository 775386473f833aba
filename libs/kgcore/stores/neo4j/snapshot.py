"""A workspace's table as it was at one version, read with no lock and no write.

It is that version's log, laid over the pages. A commit that rewrites pages does so in place, and stores the entries
that it replaced in its own node. A reader that meets a page newer than its own version puts those entries back. Neo4j
shows parts of a commit while it applies it, so a read that finds no page for its key, or no commit for its page, tries
again.
"""

import time
from collections.abc import Callable, Collection, Iterable, Iterator, Sequence
from contextlib import suppress
from itertools import count

from kgcore.errors import Transient, Unavailable
from kgcore.retry import Backoff
from kgcore.stores.interface import Range
from kgcore.stores.neo4j.connection import Connection
from kgcore.stores.neo4j.log import Log
from kgcore.stores.neo4j.pages import (
    COMMITS_BETWEEN,
    FIRST,
    LAST,
    Changes,
    Page,
    Pages,
    check_remembered,
    node_key,
    unpack,
)

_PATIENCE_SECONDS, _BACKOFF = 120, Backoff(0.002, 0.25)
_MOST_READ_AHEAD = 256

# Hints keep a plan that was made for an empty database from scanning a full one.
_PAGES = """
UNWIND $keys AS key
CALL (key) {{
  MATCH (p:__KgPage__) USING INDEX SEEK p:__KgPage__(key) WHERE p.key {operator} key AND p.key <= $last
  RETURN p ORDER BY p.key LIMIT $ahead
}}
WITH DISTINCT p RETURN collect(p.data)
"""
_PAGES_AFTER, _PAGES_BEFORE = (_PAGES.format(operator=operator) for operator in (">", ">="))
_UNDO = f"""
MATCH (w:__KgWorkspace__ {{workspace: $workspace}})
RETURN w.forgotten, COLLECT {{ {COMMITS_BETWEEN} RETURN c.undo ORDER BY c.key }}
"""


class Snapshot:
    """`pages` are those that are known already, and gains those that are read."""

    def __init__(self, connection: Connection, workspace: str, log: Log, pages: Pages) -> None:
        self._connection, self.workspace, self.log, self.pages = connection, workspace, log, pages
        self.version = log.version.number
        # This holds what the snapshot's own pages have for each key that the commits up to `_undone` have rewritten.
        self._former: Changes = {}
        self._former_keys: list[str] = []
        self._undone = self.version

    def get(self, keys: Collection[str]) -> dict[str, bytes]:
        logged = self.log.get(wanted := set(keys))
        paged = {key: value for key, page in self.pages_of(wanted - logged.keys()).items() if (value := page.get(key))}
        return paged | {key: value for key, value in logged.items() if value}

    def pages_of(self, keys: Collection[str], ahead: int = 1) -> dict[str, Page]:
        return self._find(keys, Pages.covering, _PAGES_AFTER, ahead)

    def pages_before(self, lows: Collection[str]) -> dict[str, Page]:
        return self._find(lows, Pages.ending_at, _PAGES_BEFORE, 1)

    def walk(self, ranges: Sequence[Range], take: Callable[[int, list[tuple[str, bytes]]], bool]) -> None:
        """Gives `take` a range's position and its next entries, until it returns false or the range ends."""
        cursors, ahead = {at: start for at, (start, stop) in enumerate(ranges) if start < stop}, 1
        while cursors:
            pages = self.pages_of(set(cursors.values()), ahead)
            for at, start in list(cursors.items()):
                page: Page | None = pages[start]
                stop = ranges[at].stop
                while page:
                    wanted = take(at, self.log.laid_over(page.between(start, stop), start, min(stop, page.high)))
                    start = cursors[at] = page.high
                    if not wanted or start >= stop:
                        del cursors[at]
                        break
                    page = self.pages.covering([start]).get(start)
            ahead = max(min(4 * ahead, _MOST_READ_AHEAD // (len(cursors) or 1)), 1)

    def _find(
        self, keys: Collection[str], look: Callable[[Pages, Iterable[str]], dict[str, Page]], query: str, ahead: int
    ) -> dict[str, Page]:
        if not self.version:
            return dict.fromkeys(keys, Page(FIRST, LAST, 0))
        self.pages.trim()
        found: dict[str, Page] = {}
        missing, attempts = keys, attempts_to_read()
        while True:
            found |= look(self.pages, missing)
            if not (missing := [key for key in missing if key not in found]):
                return found
            next(attempts)
            # Neo4j may fail a read of a node that is being deleted.
            with suppress(Transient):
                self._load(query, missing, ahead)

    def _load(self, query: str, keys: list[str], ahead: int) -> None:
        asked = [node_key(self.workspace, key) for key in keys]
        ((stored,),) = self._connection.query(query, keys=asked, last=node_key(self.workspace, LAST), ahead=ahead)
        pages = [page for data in stored if (page := unpack(data, Page))]
        if (newest := max((page.version for page in pages), default=0)) > self._undone:
            self._read_undo(newest)
        for page in pages:
            if page.version <= self._undone:
                self.pages.add(page if page.version <= self.version else self._rewound(page))

    def _read_undo(self, until: int) -> None:
        after, last = (node_key(self.workspace, version) for version in (self._undone, until))
        ((forgotten, stored),) = self._connection.query(_UNDO, workspace=self.workspace, after=after, until=last)
        check_remembered(self._undone, forgotten)
        for data in stored:
            version, undo = unpack(data, tuple[int, Changes]) or (0, {})
            if version == self._undone + 1:
                fresh = {key: value for key, value in undo.items() if key not in self._former}
                self._former |= fresh
                self._former_keys += fresh
                self._undone = version
        self._former_keys.sort()

    def _rewound(self, page: Page) -> Page:
        return page.changed(self.version, self._former, self._former_keys)[0]


def attempts_to_read() -> Iterator[None]:
    deadline = time.monotonic() + _PATIENCE_SECONDS
    for attempt in count(1):
        yield
        if time.monotonic() > deadline:
            raise Unavailable("graph_unavailable", "Part of the record in Neo4j (KGSTREAM_NEO4J_URL) cannot be read.")
        time.sleep(_BACKOFF.delay(min(attempt, 10), 1))
