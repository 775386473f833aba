"""Publishes the changes in the graph store's log, whichever process committed them.

A change is sent only once the broker has stored the one before it, and a workspace's cursor moves only after that. So
a crash or a second publisher can repeat changes, but cannot lose or reorder them. The lease only keeps repeats rare.
"""

import asyncio
import logging
import time
from contextlib import suppress

import msgspec

from kgcore.engine import Engine
from kgcore.errors import Gone, Problem, Unavailable, internal_problem
from kgcore.model.change import Change
from kgcore.record.changes import KEPT
from kgcore.record.schema import STATE
from kgcore.record.workspace import Workspace
from kgcore.runs.ending import problem_of
from kgstream.bus.connection import Bus
from kgstream.bus.kv import Bucket
from kgstream.bus.subjects import CURSORS, LIVE, event_subject

log = logging.getLogger(__name__)

_PAGE = 100
_LEASE = "publisher"
_POLL_SECONDS = 0.5
# A poll is one read of all workspaces, so with thousands of them it is made less often.
_POLL_SECONDS_PER_WORKSPACE = 0.0005


class _Cursor(msgspec.Struct, frozen=True):
    """The last change that was published."""

    revision: int
    id: str


class ChangePublisher:
    def __init__(self, engine: Engine, bus: Bus) -> None:
        self._engine, self._bus = engine, bus
        self._cursors, self._live = Bucket(bus, CURSORS), Bucket(bus, LIVE)
        self._lease: int | None = None
        self._renewed = 0.0
        # These are the marks that the workspaces had when they were last found to be published in full.
        self._published: dict[str, object] = {}
        self.problem: Problem | None = None

    async def run(self) -> None:
        while True:
            try:
                behind = await self._leads() and await self._publish_round()
                self.problem = None
            except Exception as error:
                problem = problem_of(error, quiet=internal_problem(error) == self.problem)
                if problem != self.problem:
                    log.warning("changes wait to be published: %s", problem.message)
                self.problem, behind = problem, False
            if not behind:
                await asyncio.sleep(max(_POLL_SECONDS, _POLL_SECONDS_PER_WORKSPACE * len(self._published)))

    async def resign(self) -> None:
        """Lets another finalizer take over without waiting for the lease to expire."""
        lease, self._lease = self._lease, None
        if lease:
            with suppress(Unavailable):
                await self._live.erase(_LEASE, lease)

    async def _leads(self) -> bool:
        if not self._lease or time.monotonic() - self._renewed > self._bus.heartbeat_seconds:
            self._lease = await self._live.put(_LEASE, b"", self._lease or 0)
            self._renewed = time.monotonic()
        return self._lease is not None

    async def _publish_round(self) -> bool:
        """Gives each changed workspace one turn, so that none holds up the others. Returns whether more is left."""
        try:
            marks = await asyncio.to_thread(lambda: self._engine.store.marks(STATE))
        except Unavailable:
            # Another finalizer may still reach the store.
            await self.resign()
            raise
        behind, failure = False, None
        for name, mark in marks.items():
            if (name in self._published and self._published[name] == mark) or not await self._leads():
                continue
            try:
                if await self._publish_page(name) < _PAGE:
                    self._published[name] = mark
                else:
                    behind = True
            except Exception as error:
                failure = error
        if failure:
            raise failure
        return behind

    async def _publish_page(self, name: str) -> int:
        stored = await self._cursors.get(name)
        cursor = msgspec.json.decode(stored.value, type=_Cursor) if stored else None
        changes = await asyncio.to_thread(lambda: _following(self._engine.workspace(name), cursor))
        for change in changes:
            await self._bus.publish(event_subject("changed", name), msgspec.json.encode(change), change.id)
        if changes:
            cursor = _Cursor(changes[-1].revision, changes[-1].id)
            await self._cursors.put(name, msgspec.json.encode(cursor), stored.revision if stored else 0)
        return len(changes)


def _following(workspace: Workspace, cursor: _Cursor | None) -> list[Change]:
    """Starts from the oldest change if the log lacks the cursor's, as after the store was replaced or rolled back."""
    with workspace.snapshot():
        if cursor:
            with suppress(Gone):
                found = workspace.changes.after(cursor.revision - 1, _PAGE + 1)
                if found and found[0].id == cursor.id:
                    return found[1:]
            log.warning("the last published change of %s is not in its log, which is published anew", workspace.name)
        return workspace.changes.after(max(workspace.changes.revision() - KEPT, 0), _PAGE)
