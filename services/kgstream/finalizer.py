"""Resolves and commits a document, and announces how its run ended."""

import logging
from contextlib import suppress

from kgcore import pipeline
from kgcore.errors import Problem
from kgcore.model.record import Facts, Outcome
from kgstream.bus.announcing import announce
from kgstream.bus.runs import Job, ScratchGone
from kgstream.bus.stage import Stage
from kgstream.observability import metrics

log = logging.getLogger(__name__)


class Finalizer(Stage):
    service = "finalizer"

    async def work(self, job: Job) -> None:
        if job.problem:
            await self.abandon(job, job.problem)
            return
        outcome = await self.runs.outcome(job.run.id) or await pipeline.finish(
            self.engine,
            await self.runs.manifest(job.run),
            await self.runs.load(job.run, "source", pipeline.Source),
            await self.runs.input(self.service, job, Facts),
        )
        await self._end(job, outcome)

    async def abandon(self, job: Job, problem: Problem) -> None:
        submission = None
        with suppress(ScratchGone):
            submission = (await self.runs.load(job.run, "source", pipeline.Source)).submission
        outcome = await self.runs.outcome(job.run.id) or await pipeline.fail(self.engine, job.run, problem, submission)
        await self._end(job, outcome)

    async def _end(self, job: Job, outcome: Outcome) -> None:
        outcome = await self.runs.end(outcome)
        await announce(self.wiring.bus, outcome)
        await self.runs.discard(job.run)
        self.wiring.indexer.wake(outcome.workspace)
        metrics.DOCUMENTS.labels(outcome.status).inc()
        log.info("run ended as %s", outcome.status, extra={"code": outcome.error and outcome.error.code})
