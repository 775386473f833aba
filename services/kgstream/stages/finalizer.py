"""Resolves and commits a document, and announces how its run ended."""

import asyncio
import time
from contextlib import suppress

from kgcore import pipeline
from kgcore.errors import Problem
from kgcore.model.record import Facts, Outcome
from kgstream.bus.run_state import ScratchGone, StageJob
from kgstream.stages.base import Dependencies, Stage

_GATHER_SECONDS = 0.5
_ENOUGH_FOR_A_BATCH = 48


class Finalizer(Stage):
    service = "finalizer"

    def __init__(self, deps: Dependencies) -> None:
        super().__init__(deps)
        self._in_hand = 0

    async def work(self, job: StageJob) -> None:
        if job.problem:
            await self.abandon(job, job.problem)
            return
        self._in_hand += 1
        try:
            # A commit of twenty documents costs little more than one of two, so those of a steady stream wait for the
            # next tick. A document that comes alone does not wait, and neither does a backlog.
            if 1 < self._in_hand <= _ENOUGH_FOR_A_BATCH:
                await asyncio.sleep(_GATHER_SECONDS - time.monotonic() % _GATHER_SECONDS)
            outcome = await self.runs.outcome(job.run.id) or await pipeline.finalize(
                self.engine,
                await self.runs.manifest(job),
                await self.runs.load(job, "source", pipeline.SplitDocument),
                await self.runs.input(self.service, job, Facts),
            )
        finally:
            self._in_hand -= 1
        await self._end(job, outcome)

    async def abandon(self, job: StageJob, problem: Problem) -> None:
        submission = None
        with suppress(ScratchGone):
            submission = (await self.runs.load(job, "source", pipeline.SplitDocument)).submission
        outcome = await self.runs.outcome(job.run.id) or await pipeline.fail(self.engine, job.run, problem, submission)
        await self._end(job, outcome)

    async def _end(self, job: StageJob, outcome: Outcome) -> None:
        await self.deps.end(outcome, job)
        self.deps.indexer.wake(outcome.workspace)
