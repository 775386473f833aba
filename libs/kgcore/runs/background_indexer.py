"""Keeps the vector index up to date in the background, so that `done` never waits on Qdrant."""

import asyncio
import logging

from kgcore.engine import Engine
from kgcore.errors import Problem, internal_problem
from kgcore.retry import Backoff
from kgcore.runs.ending import problem_of

log = logging.getLogger(__name__)

_GATHER_SECONDS = 0.5
# Each round flushes the index and writes to the graph store, so there are fewer while commits keep coming.
_BUSY_GATHER_SECONDS = 3.0
# A workspace with many passages to embed takes turns with the others, and with its own entities.
_TURN_SECONDS = 3.0
_BACKOFF = Backoff(first=1, longest=5)


class Indexer:
    def __init__(self, engine: Engine) -> None:
        self._engine, self._index = engine, engine.index
        self._stale: set[str] = set()
        self._woken = asyncio.Event()
        self.problem: Problem | None = None

    def wake(self, workspace: str) -> None:
        self._stale.add(workspace)
        self._woken.set()

    async def run(self) -> None:
        """Indexes until it is cancelled, starting with whatever an earlier process left queued."""
        caught_up, failures = False, 0
        while True:
            try:
                if not caught_up:
                    self._stale.update(await asyncio.to_thread(lambda: self._engine.store.workspaces()))
                    caught_up = True
                finished = await self._sync_stale()
            except Exception as error:
                problem = problem_of(error, quiet=internal_problem(error) == self.problem)
                if problem != self.problem:
                    log.warning("vectors stay queued: %s", problem.message)
                self.problem, failures = problem, failures + 1
                await asyncio.sleep(_BACKOFF.delay(failures))
            else:
                self.problem, failures = None, 0
                busy = finished and self._woken.is_set()
                if finished:
                    await self._woken.wait()
                await asyncio.sleep(_BUSY_GATHER_SECONDS if busy else _GATHER_SECONDS)

    async def _sync_stale(self) -> bool:
        """Gives each stale workspace a turn, and tells whether that was enough."""
        self._woken.clear()
        finished, failure = True, None
        for name in sorted(self._stale):
            self._stale.discard(name)
            try:
                if not await asyncio.to_thread(self._sync, name):
                    self._stale.add(name)
                    finished = False
            except Exception as error:
                # A failure in one workspace, such as a changed embedder, must not hold up the others.
                self._stale.add(name)
                failure = error
        if failure:
            raise failure
        return finished

    def _sync(self, name: str) -> bool:
        """Tells whether the workspace is done."""
        workspace = self._engine.workspace(name)
        if workspace.vector_queue.size():
            for problem in self._index.sync(workspace).failed:
                log.warning("not indexed: %s", problem.message)
        return not workspace.passage_queue.pending(1) or self._index.sync_passages(workspace, _TURN_SECONDS)
