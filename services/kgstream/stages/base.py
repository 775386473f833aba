"""What the five services after the splitter have in common."""

import logging
from abc import ABC, abstractmethod
from contextlib import suppress
from dataclasses import dataclass
from typing import ClassVar, TypeVar

from msgspec import msgpack
from msgspec.structs import replace
from nats.aio.msg import Msg

from kgcore.engine import Engine
from kgcore.errors import Problem, Rejected
from kgcore.extraction.strategy import Strategy
from kgcore.llm.answers import forget_until
from kgcore.model.findings import Findings
from kgcore.model.record import Outcome
from kgcore.model.run import Manifest, Run
from kgcore.runs.background_indexer import Indexer
from kgcore.runs.cancellation import unless_stopped
from kgcore.runs.ending import for_sender, unrecorded_failure
from kgstream.bus.connection import Bus
from kgstream.bus.publish_events import publish_event
from kgstream.bus.replicas import ReplicaRegistry
from kgstream.bus.run_state import RunStore, ScratchGone, StageJob
from kgstream.bus.subjects import Service
from kgstream.bus.titles import erase_titles
from kgstream.observability import metrics
from kgstream.observability.logs import set_current_run
from kgstream.observability.tracing import Tracing

log = logging.getLogger(__name__)

T = TypeVar("T")


@dataclass(frozen=True)
class Dependencies:
    """The connections and stores that a replica's handlers share."""

    engine: Engine
    bus: Bus
    runs: RunStore
    registry: ReplicaRegistry
    indexer: Indexer
    tracing: Tracing

    async def end(self, outcome: Outcome, job: StageJob | None = None) -> None:
        """Ends a run: stores its outcome unless it has one, publishes the stored outcome, and deletes its state."""
        outcome = await self.runs.end(for_sender(job.run, outcome) if job else outcome)
        await publish_event(self.bus, outcome)
        # A purge that came between the commit and the event did not find the event.
        if job and outcome.title and await self.runs.stopped(job.run, by="purge"):
            await erase_titles(self.bus, job.run)
        await self.runs.discard(outcome.workspace, outcome.run, has_scratch=not (job and job.carried))
        metrics.DOCUMENTS.labels(outcome.status).inc()
        log.info("run ended as %s", outcome.status, extra={"code": outcome.error and outcome.error.code})


class Stage(ABC):
    service: ClassVar[Service]

    def __init__(self, deps: Dependencies) -> None:
        self.deps = deps
        self.engine, self.runs = deps.engine, deps.runs

    @abstractmethod
    async def work(self, job: StageJob) -> None: ...

    async def abandon(self, job: StageJob, problem: Problem) -> None:
        await self.runs.send("finalizer", replace(job, position=0, problem=problem))

    async def handle(self, message: Msg) -> None:
        job = _decode(message)
        with self.deps.tracing.span(self.service, job.run, job.trace):
            try:
                await self.work(job)
            except ScratchGone:
                if not await self.runs.outcome(job.run.id):
                    raise
                await self.runs.discard(job.run.workspace, job.run.id)

    async def give_up(self, message: Msg, problem: Problem) -> None:
        await self.abandon(_decode(message), problem)

    async def announce_failure(self, message: Msg, problem: Problem) -> None:
        # A message that is not a job belongs to no run, so it gets no event and appears only in the log.
        with suppress(Rejected):
            run = _decode(message).run
            await self.deps.end(unrecorded_failure(run, problem))

    async def report_wait(self, message: Msg, problem: Problem) -> None:
        run = _decode(message).run
        if found := await self.runs.state(run.workspace, run.id):
            await publish_event(self.deps.bus, found[0].progress(waiting=problem))


def decode_job(message: Msg, kind: type[T]) -> T:
    try:
        return msgpack.decode(message.data, type=kind)
    except (ValueError, RecursionError):
        advice = "Documents go to kg.ingest, and requests to kg.control."
        raise Rejected("bad_job", f"A message on {message.subject} is not a job. {advice}") from None


def _decode(message: Msg) -> StageJob:
    job = decode_job(message, StageJob)
    set_current_run(job.run)
    return job


class GroupStage(Stage):
    """A stage that transforms one group's findings and sends them to the next stage."""

    successor: ClassVar[Service]

    @abstractmethod
    async def step(self, manifest: Manifest, findings: Findings) -> Findings: ...

    async def work(self, job: StageJob) -> None:
        before = await self.runs.input(self.service, job, Findings)
        after = await self.step(await self.runs.manifest(job), before)
        await self.runs.send(self.successor, job, after)
        metrics.count_group(self.service, before, after)

    async def abandon(self, job: StageJob, problem: Problem) -> None:
        """Marks this group as unread, and lets the run go on. Its findings are dropped, as they may be unfiltered."""
        try:
            findings = await self.runs.input(self.service, job, Findings)
        except ScratchGone:
            await super().abandon(job, problem)
        else:
            await self.runs.send("aggregator", job, replace(findings, entities=(), relations=(), unread=problem))


class ModelStage(GroupStage):
    """A stage that calls the model, and closes its calls if the document is cancelled."""

    @abstractmethod
    async def ask(self, strategy: Strategy, manifest: Manifest, findings: Findings) -> Findings: ...

    async def step(self, manifest: Manifest, findings: Findings) -> Findings:
        try:
            findings = await unless_stopped(
                lambda: self.ask(self.engine.strategy(manifest.strategy), manifest, findings),
                lambda: self.runs.stopped(manifest.run),
            )
        except Rejected:
            await self._forget_if_purged(manifest.run)
            raise
        await self._forget_if_purged(manifest.run)
        return findings

    async def _forget_if_purged(self, run: Run) -> None:
        """A replica that was frozen during a purge may save an answer long after the run has ended elsewhere."""
        if await self.runs.stopped(run, by="purge"):
            await forget_until(self.engine.answers, run)
