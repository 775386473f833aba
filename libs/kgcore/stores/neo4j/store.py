"""The graph store in Neo4j: the rows, packed into hidden nodes, and beside them the graph that people query."""

import threading
import time
from collections import defaultdict
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import lru_cache, partial

from kgcore.settings import Neo4jSettings
from kgcore.stores.interface import Difference
from kgcore.stores.neo4j import format1, passages
from kgcore.stores.neo4j.commit import FORGET, Committer
from kgcore.stores.neo4j.connection import Connection
from kgcore.stores.neo4j.lease import SHOW, Version, is_free, leased, visible_versions
from kgcore.stores.neo4j.log import Log, Logs
from kgcore.stores.neo4j.pages import Pages
from kgcore.stores.neo4j.snapshot import Snapshot, attempts_to_read
from kgcore.stores.neo4j.table import Table

# The short reads that began before a purge get this long to end.
_GRACE_SECONDS = 0.5
_KNOWN_VERSIONS = 3

_PURGED = "MATCH (w:__KgWorkspace__) WHERE w.purged > coalesce(w.forgotten, 0) RETURN w.workspace, w.purged"
_FORGET = f"{SHOW} WITH w CALL (w) {{ {FORGET.format('c.version <= $purged')} RETURN last }} RETURN last"


class _Transaction(Table):
    def __init__(self, connection: Connection, snapshot: Snapshot) -> None:
        super().__init__(snapshot)
        self.passages = passages.Neo4jPassages(
            connection.query, snapshot.workspace, snapshot.version, is_checkpoint=snapshot.log.version.is_checkpoint
        )
        self.difference: Difference | None = None

    def apply(self, difference: Difference) -> None:
        self.difference = difference


class Neo4jGraph:
    def __init__(self, settings: Neo4jSettings) -> None:
        self._connection = Connection(settings)
        self.address = f"{settings.neo4j_url}/{settings.neo4j_database}"
        # A lease is waited for by polling, so the threads of one process queue here first.
        self._turns: dict[str, threading.Lock] = defaultdict(threading.Lock)
        self._logs = Logs(self._connection)
        # Pages are kept by the version that last wrote any, so readers and writers share them until the next does.
        self._known: Callable[[str, Version], Pages] = lru_cache(_KNOWN_VERSIONS)(lambda workspace, version: Pages())

    @contextmanager
    def read_transaction(self, workspace: str) -> Iterator[_Transaction]:
        yield self._at(workspace, self._log(workspace, partial(self._visible_version, workspace)))

    @contextmanager
    def write_transaction(self, workspace: str) -> Iterator[_Transaction]:
        with self._turns[workspace]:
            while True:
                with leased(self._connection, workspace) as lease:
                    log = self._log(workspace, lambda: lease.version)
                    committer = Committer(
                        self._connection, workspace, lease.holder, log, partial(self._known, workspace)
                    )
                    if lease.packed:
                        yield (writer := self._at(workspace, log))
                        if writer.difference:
                            committer.commit(writer.difference)
                            self._logs.add(workspace, committer.log)
                        return
                    format1.pack_some(self._connection, workspace, lease.holder, committer.commit)

    def _visible_version(self, workspace: str) -> Version:
        while (version := visible_versions(self._connection, workspace).get(workspace, Version())) is None:
            with self.write_transaction(workspace):
                pass
        return version

    def _log(self, workspace: str, version: Callable[[], Version]) -> Log:
        return next(filter(None, (self._logs.at(workspace, version()) for _ in attempts_to_read())))

    def _at(self, workspace: str, log: Log) -> _Transaction:
        snapshot = Snapshot(self._connection, workspace, log, self._known(workspace, log.paged))
        return _Transaction(self._connection, snapshot)

    def can_write_now(self, workspace: str) -> bool:
        return is_free(self._connection, workspace)

    def peek(self, workspace: str, key: str) -> bytes | None:
        with self.read_transaction(workspace) as table:
            return table.get([key]).get(key)

    def scrub(self) -> None:
        """Deletes the commits that hold purged text. Neo4j reuses records and prunes its logs in its own time."""
        if found := self._connection.query(_PURGED):
            time.sleep(_GRACE_SECONDS)
        for workspace, purged in found:
            while self._connection.query(_FORGET, workspace=workspace, purged=purged):
                pass

    def workspaces(self) -> list[str]:
        return sorted(visible_versions(self._connection))

    def marks(self, key: str) -> dict[str, object]:
        return {**visible_versions(self._connection)}

    def ping(self) -> None:
        self._connection.query("RETURN 1")

    def close(self) -> None:
        self._connection.close()
