"""The right to write to a workspace, which its holder renews while it works and loses when it is frozen or killed.

No transaction stays open between statements, so a holder never keeps a lock of Neo4j's. A commit checks the lease in
the same statement that writes, so one that thaws too late changes nothing.
"""

import threading
import time
import uuid
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from typing import NamedTuple

from kgcore.errors import KgError
from kgcore.stores.neo4j.connection import Connection

LEASE_SECONDS = 10.0
_LONGEST_PAUSE = 0.1

# Setting a property takes the node's lock until the statement ends. No property of this node is ever removed, since
# Neo4j may then hide the others from a reader.
LOCK = "MATCH (w:__KgWorkspace__ {workspace: $workspace}) SET w.lock = true WITH w"
_NOW = "datetime.realtime().epochMillis"
_SHOWN = "SET w.visible = w.version, w.visible_author = w.author, w.visible_checkpoint = w.checkpoint"
_LATEST = "w.version, w.author, w.checkpoint"
_FREE = f"(NOT coalesce(w.held, false) OR w.held_until < {_NOW})"
# A writer that has to wait becomes `next`, so that a busy one cannot keep taking the lease again.
_ACQUIRE = f"""
MERGE (w:__KgWorkspace__ {{workspace: $workspace}}) ON CREATE SET w.packed = true
SET w.lock = true SET w.version = coalesce(w.version, 0), w.checkpoint = coalesce(w.checkpoint, 0) {_SHOWN}
WITH w, {_NOW} AS now
WHERE w.holder = $holder OR w.next = $holder OR coalesce(w.next_until, 0) < now
WITH w, now, w.holder = $holder OR {_FREE} AS free
SET w += CASE WHEN free THEN {{holder: $holder, held: true, held_until: now + $lease, next_until: now - 1}}
  ELSE {{next: $holder, next_until: now + 1000}} END
WITH w WHERE free RETURN w.packed IS NOT NULL, {_LATEST}
"""
_RENEW = f"{LOCK} WHERE w.holder = $holder SET w.held_until = {_NOW} + $lease"
# Whoever has the node's lock knows that the last commit is applied in full, and so may show it to readers.
SHOW = f"{LOCK} {_SHOWN}"
_RELEASE = f"{SHOW} WITH w WHERE w.holder = $holder SET w.held = false"
_PROBE = f"MATCH (w:__KgWorkspace__ {{workspace: $workspace}}) WHERE {_FREE} SET w.lock = true RETURN 1"
# A holder that is killed between its commit and its release leaves the commit for someone else to show.
_VISIBLE = f"""
RETURN w.workspace, w.packed, w.version > w.visible AND w.held_until < {_NOW},
  w.visible, w.visible_author, w.visible_checkpoint
"""
_ONE = f"MATCH (w:__KgWorkspace__ {{workspace: $workspace}}) {_VISIBLE}"
_ALL = f"MATCH (w:__KgWorkspace__) {_VISIBLE}"


class Version(NamedTuple):
    """`author` held the lease of its commit, which tells apart the histories of a database that was restored.

    `checkpoint` is the number of the last version whose changes are all in the pages.
    """

    number: int = 0
    author: str | None = None
    checkpoint: int = 0

    @property
    def is_checkpoint(self) -> bool:
        return self.number == self.checkpoint


class Lease(NamedTuple):
    """`packed` is false while the workspace has rows of format 1."""

    holder: str
    version: Version
    packed: bool


@contextmanager
def leased(connection: Connection, workspace: str) -> Iterator[Lease]:
    holder, began, ended = uuid.uuid4().hex, time.monotonic(), threading.Event()
    given = {"workspace": workspace, "holder": holder, "lease": int(LEASE_SECONDS * 1000)}

    def renew() -> None:
        while not ended.wait(LEASE_SECONDS / 5):
            # If the server is gone, the commit reports it.
            with suppress(KgError):
                connection.query(_RENEW, **given)

    while not (granted := connection.query(_ACQUIRE, **given)):
        time.sleep(min(0.005 + (time.monotonic() - began) / 10, _LONGEST_PAUSE))
    ((packed, *version),) = granted
    threading.Thread(target=renew, daemon=True).start()
    try:
        yield Lease(holder, Version(*version), packed)
    finally:
        ended.set()
        connection.query(_RELEASE, **given)


def visible_versions(connection: Connection, workspace: str | None = None) -> dict[str, Version | None]:
    """Returns the version that readers see of one workspace, or of all. An empty one is left out.

    It is None for one that is not yet packed.
    """
    versions = {}
    for name, packed, abandoned, *version in connection.query(_ONE if workspace else _ALL, workspace=workspace):
        if abandoned and packed:
            # A user who may not write sees the version before it.
            with suppress(KgError):
                ((*version,),) = connection.query(f"{SHOW} RETURN {_LATEST}", workspace=name)
        if not packed or version[0]:
            versions[name] = Version(*version) if packed else None
    return versions


def is_free(connection: Connection, workspace: str) -> bool:
    with suppress(KgError):
        return bool(connection.query(_PROBE, workspace=workspace))
    return False
