"""The graph store in Neo4j: the rows, packed into `__KgPage__` nodes, and beside them the graph that people query.

A commit is one statement, which writes the pages, what readers need to undo them, and the projection.
"""

import threading
import time
from collections import defaultdict
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import lru_cache, partial

from kgcore.errors import Unavailable
from kgcore.settings import Neo4jSettings
from kgcore.stores.interface import Difference
from kgcore.stores.neo4j import format1, passages, projection
from kgcore.stores.neo4j.connection import Connection, Unlogged
from kgcore.stores.neo4j.lease import LOCK, Lease, Version, is_free, leased, visible_versions
from kgcore.stores.neo4j.pages import Pages, pack
from kgcore.stores.neo4j.snapshot import Snapshot, node_key
from kgcore.stores.neo4j.table import Table

# A snapshot lasts at least this long while commits go on.
UNDO_SECONDS = 3600
# The short reads that began before a purge get this long to end.
_GRACE_SECONDS = 0.5
_KNOWN_VERSIONS = 3

_UNDO_NODES = "MATCH (u:__KgUndo__) USING INDEX SEEK u:__KgUndo__(key) WHERE u.key STARTS WITH w.workspace + '\\t'"
_STEPS = (
    # The lease ends here, so that a writer that waits for the node's lock gets it at once. Packing format 1 keeps it.
    "SET w.version = $version, w.author = $holder, w.held = w.packed IS NULL",
    "WITH w WHERE $erases SET w.purged = $version",
    "UNWIND $items.dropped_pages AS key MATCH (p:__KgPage__ {key: key}) USING INDEX p:__KgPage__(key) DETACH DELETE p",
    "UNWIND $items.pages AS page MERGE (p:__KgPage__ {key: page[0]}) SET p.data = page[1]",
    f"""{_UNDO_NODES} WITH w, u ORDER BY u.key LIMIT 16 WITH w, u WHERE u.at < timestamp() - $keep
    WITH w, max(u.version) AS last, collect(u) AS old SET w.forgotten = last FOREACH (u IN old | DETACH DELETE u)""",
    "CREATE (:__KgUndo__ {key: $undo_key, version: $version, at: timestamp(), data: $items.undo})",
    *(f"UNWIND $items.{name} AS item {step}" for name, step in (projection.STEPS | passages.WRITES).items()),
)
# If the connection is lost and the statement is sent again, it finds the new version and writes nothing.
_COMMIT = f"""
CYPHER replan=skip {LOCK} WHERE w.holder = $holder
CALL (w) {{
  WITH w WHERE w.version = $version - 1
  {" ".join(f"CALL (w) {{ {step} }}" for step in _STEPS)}
}}
RETURN w.version
"""
_PURGED = "MATCH (w:__KgWorkspace__) WHERE w.purged > coalesce(w.forgotten, 0) RETURN w.workspace, w.purged"
_FORGET = f"""
{LOCK} WHERE $purged > coalesce(w.forgotten, 0) SET w.forgotten = $purged, w.visible = w.version
WITH w {_UNDO_NODES} AND u.version <= $purged DETACH DELETE u
"""


class _Transaction(Table):
    def __init__(self, connection: Connection, snapshot: Snapshot) -> None:
        super().__init__(snapshot)
        self.passages = passages.Neo4jPassages(connection.query, snapshot.version)
        self.difference: Difference | None = None

    def apply(self, difference: Difference) -> None:
        self.difference = difference


class Neo4jGraph:
    def __init__(self, settings: Neo4jSettings) -> None:
        self._connection = Connection(settings)
        self.address = f"{settings.neo4j_url}/{settings.neo4j_database}"
        # A lease is waited for by polling, so the threads of one process queue here first.
        self._turns: dict[str, threading.Lock] = defaultdict(threading.Lock)
        # A version never changes, so its readers and the next writer share the pages that any of them has read.
        self._known: Callable[[str, Version], Pages] = lru_cache(_KNOWN_VERSIONS)(lambda workspace, version: Pages())

    @contextmanager
    def read_transaction(self, workspace: str) -> Iterator[_Transaction]:
        while (version := visible_versions(self._connection, workspace).get(workspace, Version())) is None:
            with self.write_transaction(workspace):
                pass
        yield self._at(workspace, version)

    @contextmanager
    def write_transaction(self, workspace: str) -> Iterator[_Transaction]:
        with self._turns[workspace]:
            while True:
                with leased(self._connection, workspace) as lease:
                    writer = self._at(workspace, lease.version)
                    commit = partial(self._commit, workspace, lease, writer)
                    if lease.packed:
                        yield writer
                        if writer.difference:
                            commit(writer.difference)
                        return
                    format1.pack_some(self._connection, workspace, lease.holder, commit)

    def _at(self, workspace: str, version: Version) -> _Transaction:
        snapshot = Snapshot(self._connection, workspace, version.number, self._known(workspace, version))
        return _Transaction(self._connection, snapshot)

    def _commit(self, workspace: str, lease: Lease, table: Table, difference: Difference) -> None:
        number = lease.version.number + 1
        pages, dropped, undo = table.rewrite(difference.rows)
        # They are copied before the commit, after which readers may add pages that they have rewound.
        known = self._known(workspace, Version(number, lease.holder))
        known.copy_from(table.snapshot.pages)
        for page in pages:
            known.add(page)
        items = {
            "pages": [[node_key(workspace, page.high), pack(page)] for page in pages],
            "dropped_pages": [node_key(workspace, high) for high in dropped],
            "undo": pack((number, undo)),
            **projection.parameters(workspace, difference),
            **passages.changes(difference.passages),
        }
        written = self._connection.query(
            _COMMIT,
            workspace=workspace,
            holder=lease.holder,
            version=number,
            erases=difference.erases,
            undo_key=node_key(workspace, number),
            keep=UNDO_SECONDS * 1000,
            items=Unlogged(items),
        )
        if not written:
            message = "Another process has taken this one's turn to write. Check whether the change was stored."
            raise Unavailable("graph_unavailable", message)

    def can_write_now(self, workspace: str) -> bool:
        return is_free(self._connection, workspace)

    def peek(self, workspace: str, key: str) -> bytes | None:
        with self.read_transaction(workspace) as table:
            return table.get([key]).get(key)

    def scrub(self) -> None:
        """Deletes the undo nodes that hold purged text. Neo4j reuses records and prunes its logs in its own time."""
        if found := self._connection.query(_PURGED):
            time.sleep(_GRACE_SECONDS)
        for workspace, purged in found:
            self._connection.query(_FORGET, workspace=workspace, purged=purged)

    def workspaces(self) -> list[str]:
        return sorted(visible_versions(self._connection))

    def marks(self, key: str) -> dict[str, object]:
        return {**visible_versions(self._connection)}

    def ping(self) -> None:
        self._connection.query("RETURN 1")

    def close(self) -> None:
        self._connection.close()
