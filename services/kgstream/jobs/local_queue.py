"""The job queue without a broker: runs are executed in the background of this process."""

import asyncio
from collections import deque
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager

from msgspec.structs import replace

from kgcore import pipeline
from kgcore.engine import Engine
from kgcore.errors import NotFound, Problem
from kgcore.intake.submissions import check_correlation, check_workspace
from kgcore.model.record import Outcome
from kgcore.model.run import Action, Run, Submission
from kgcore.runs import document_actions, in_process
from kgcore.runs.background_indexer import Indexer
from kgcore.runs.cancellation import cancel_and_wait
from kgcore.runs.ending import for_sender, problem_of, unrecorded_failure
from kgstream.events import Progress
from kgstream.host.supervisor import widen_thread_pool
from kgstream.jobs.latest_event import LatestEvent
from kgstream.jobs.purges import finish_purges, purge
from kgstream.jobs.spool import Spool
from kgstream.settings import Settings

_ACTIVE_RUNS = 16
_PURGE_RETRY_SECONDS = 30
_REMEMBERED_OUTCOMES = 10_000


class LocalJobQueue:
    runs_here = True

    def __init__(self, engine: Engine, settings: Settings, spool: Spool) -> None:
        self._engine, self._settings, self._spool = engine, settings, spool
        self.indexer = Indexer(engine)
        self._latest: dict[str, LatestEvent] = {}
        self._ended: deque[str] = deque()
        self._slots = asyncio.Semaphore(max(_ACTIVE_RUNS, settings.llm_concurrency))
        self.tasks: set[asyncio.Task[None]] = set()

    async def submit(self, submission: Submission) -> str:
        run = await in_process.begin(self._engine, submission.workspace, submission.id, submission.correlation)
        await asyncio.to_thread(self._spool.add, run, submission)
        self.enqueue(run)
        return run.id

    def enqueue(self, run: Run) -> None:
        self._latest[run.id] = LatestEvent(Progress.of(run))
        task = asyncio.create_task(self._work(run))
        self.tasks.add(task)
        task.add_done_callback(self.tasks.discard)

    async def state(self, workspace: str, run: str) -> Progress | Outcome:
        return self._latest_of(workspace, run).event

    def _latest_of(self, workspace: str, run: str) -> LatestEvent:
        latest = self._latest.get(run)
        if latest is None or latest.event.workspace != workspace:
            raise NotFound("no_such_run", "There is no such run, or it ended too long ago.")
        return latest

    async def watch(self, workspace: str, run: str) -> AsyncIterator[Progress | Outcome]:
        latest = self._latest_of(workspace, run)
        while isinstance(event := latest.event, Progress):
            yield event
            await latest.replaced(event)
        yield event

    async def jobs(self, workspace: str) -> list[Progress]:
        events = (latest.event for latest in self._latest.values())
        return [event for event in events if isinstance(event, Progress) and event.workspace == workspace]

    async def apply(self, action: Action, workspace: str, document: str, correlation: str | None = None) -> None:
        engine = self._engine
        check_correlation(correlation or "")
        check_workspace(workspace)
        if not self._spool.holds(workspace, document):
            await asyncio.to_thread(document_actions.require_known, engine, action, workspace, document)
        request = Run("", workspace, document, await asyncio.to_thread(document_actions.next_order, engine, workspace))
        if action == "purge":
            self._spool.purge(workspace, document)
            for latest in self._latest.values():
                event = latest.event
                if isinstance(event, Outcome) and (event.workspace, event.document) == (workspace, document):
                    latest.event = replace(event, title=None)
            await purge(engine, self._settings, request)
        else:
            await asyncio.to_thread(document_actions.record, engine, action, request)
        self.indexer.wake(workspace)

    async def _work(self, run: Run) -> None:
        """If a shutdown cancels this, the document stays in the spool for the next queue that resumes."""
        latest = self._latest[run.id]
        try:
            async with self._slots:
                outcome = await self._execute(run, latest)
        except Exception as error:
            outcome = unrecorded_failure(run, problem_of(error))
        self._spool.drop(run)
        latest.update(for_sender(run, outcome))
        self.indexer.wake(run.workspace)
        self._ended.append(run.id)
        if len(self._ended) > _REMEMBERED_OUTCOMES:
            del self._latest[self._ended.popleft()]

    async def _execute(self, run: Run, latest: LatestEvent) -> Outcome:
        if submission := await asyncio.to_thread(self._spool.load, run):
            return await in_process.execute(self._engine, run, submission, lambda *at: latest.update(Progress.of(*at)))
        return await pipeline.fail(self._engine, run, Problem("purged", "The document was purged."))


async def _keep_finishing_purges(engine: Engine, settings: Settings) -> None:
    while True:
        await finish_purges(engine, settings)
        await asyncio.sleep(_PURGE_RETRY_SECONDS)


@asynccontextmanager
async def local_job_queue(engine: Engine, settings: Settings, *, resume: bool) -> AsyncIterator[LocalJobQueue]:
    """With `resume`, the queue takes up the jobs that a stopped gateway left, and indexes in the background."""
    spool = Spool(settings.data_dir)
    job_queue = LocalJobQueue(engine, settings, spool)
    try:
        if resume:
            widen_thread_pool()
            job_queue.tasks.add(asyncio.create_task(job_queue.indexer.run()))
            job_queue.tasks.add(asyncio.create_task(_keep_finishing_purges(engine, settings)))
            for run in await asyncio.to_thread(spool.adopt):
                job_queue.enqueue(run)
        yield job_queue
    finally:
        await cancel_and_wait(job_queue.tasks)
        spool.close()
