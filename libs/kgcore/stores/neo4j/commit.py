"""A commit is one statement, which stores its changes in the log or in the pages, and projects them."""

import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass

from kgcore.errors import Unavailable
from kgcore.stores.interface import Difference
from kgcore.stores.neo4j import passages, projection
from kgcore.stores.neo4j.connection import Connection, Unlogged
from kgcore.stores.neo4j.lease import LOCK, Version
from kgcore.stores.neo4j.log import Commit, Log, size_of
from kgcore.stores.neo4j.pages import Changes, Pages, node_key, pack
from kgcore.stores.neo4j.snapshot import Snapshot
from kgcore.stores.neo4j.table import Table

# A snapshot lasts at least this long while commits go on.
UNDO_SECONDS = 3600
# A longer log makes checkpoints cheaper for each commit, and a process slower to make its first read.
LOG_BYTES, LOG_SECONDS = 16 << 20, 10
# A checkpoint writes this many entries in one statement, so that Neo4j needs little memory for it.
CHECKPOINT_ENTRIES = 5000

# This deletes those of the oldest few commits that meet a condition. An hour's commits can take gigabytes.
FORGET = """MATCH (c:__KgCommit__) USING INDEX SEEK c:__KgCommit__(key) WHERE c.key STARTS WITH w.workspace + '\\t'
    WITH w, c ORDER BY c.key LIMIT 16 WITH w, c WHERE {}
    WITH w, max(c.version) AS last, collect(c) AS old SET w.forgotten = last FOREACH (c IN old | DETACH DELETE c)"""
_STEPS = (
    FORGET.format("c.at < timestamp() - $keep AND c.version <= w.visible_checkpoint"),
    # The lease ends here, so that a writer that waits for the node's lock gets it at once. Packing format 1 keeps it.
    "SET w.version = $version, w.author = $holder, w.checkpoint = $checkpoint, w.held = $more OR w.packed IS NULL",
    "WITH w WHERE $erases SET w.purged = $version",
    "UNWIND $items.dropped_pages AS key MATCH (p:__KgPage__ {key: key}) USING INDEX p:__KgPage__(key) DETACH DELETE p",
    "UNWIND $items.pages AS page MERGE (p:__KgPage__ {key: page[0]}) SET p.data = page[1]",
    "CREATE (c:__KgCommit__ {key: $key, version: $version, at: timestamp()}) SET c += $items.commit",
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


@dataclass
class Committer:
    """Commits under one lease. `log` follows its commits, and `pages` gives those that are known of a version."""

    connection: Connection
    workspace: str
    holder: str
    log: Log
    pages: Callable[[Version], Pages]

    def commit(self, difference: Difference) -> None:
        changes = self._table().changes(difference.rows)
        size, age = size_of(changes), abs(time.time() - (self.log.since or time.time()))
        # A purge goes to the pages, so that `scrub` can delete all commits up to it.
        is_logged = size <= LOG_BYTES and not difference.erases
        if not is_logged or self.log.size + size > LOG_BYTES or age > LOG_SECONDS:
            self._checkpoint()
        if difference.replaced_passages:
            self._write(former=passages.stored(self.connection.query, difference.replaced_passages))
        if is_logged:
            self._write(difference, logged=changes)
        else:
            self._write(difference, paged=changes, is_checkpoint=True)

    def _checkpoint(self) -> None:
        """The log stays in force until the last part is written, so one that is cut short does no harm."""
        changes, keys = self.log.whole()
        for start in range(0, len(keys), CHECKPOINT_ENTRIES):
            part = {key: changes[key] for key in keys[start : start + CHECKPOINT_ENTRIES]}
            self._write(paged=part, is_checkpoint=start + len(part) == len(keys))

    def _table(self) -> Table:
        return Table(Snapshot(self.connection, self.workspace, self.log, self.pages(self.log.paged)))

    def _write(
        self,
        difference: Difference | None = None,
        *,
        logged: Changes | None = None,
        paged: Changes | None = None,
        former: Sequence[passages.Stored] = (),
        is_checkpoint: bool = False,
    ) -> None:
        """Keeps the lease if there is no difference."""
        workspace, before, shown = self.workspace, self.log, difference or Difference()
        number = before.version.number + 1
        version = Version(number, self.holder, number if is_checkpoint else before.version.checkpoint)
        table = self._table()
        pages, dropped, undo = table.rewrite(paged or {})
        commit = Commit(version, before.version, version if pages else before.paged, time.time(), logged or {})
        if pages:
            # They are copied before the commit, after which readers may add pages that they have rewound.
            known = self.pages(version)
            known.copy_from(table.snapshot.pages)
            for page in pages:
                known.add(page)
        items = {
            "pages": [[node_key(workspace, page.high), pack(page)] for page in pages],
            "dropped_pages": [node_key(workspace, high) for high in dropped],
            "commit": {
                "redo": pack(commit),
                "undo": pack((number, undo)),
                "passages": pack(former) if former else None,
            },
            **projection.parameters(workspace, shown),
            **passages.changes(shown.passages),
        }
        written = self.connection.query(
            _COMMIT,
            workspace=workspace,
            holder=self.holder,
            version=number,
            checkpoint=version.checkpoint,
            more=difference is None,
            erases=shown.erases,
            key=node_key(workspace, number),
            keep=UNDO_SECONDS * 1000,
            items=Unlogged(items),
        )
        if not written:
            message = "Another process has taken this one's turn to write. Check whether the change was stored."
            raise Unavailable("graph_unavailable", message)
        self.log = before.extended([commit])
