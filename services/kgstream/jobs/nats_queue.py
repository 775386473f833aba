"""The job queue with a broker: everything goes through the ingest stream, which orders it."""

import asyncio
import time
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager, suppress
from weakref import WeakValueDictionary

import msgspec
from msgspec.structs import replace
from nats.aio.msg import Msg

from kgcore.engine import Engine
from kgcore.errors import NotFound, Problem, Rejected, Unavailable
from kgcore.intake.submissions import check_correlation, check_id, check_workspace
from kgcore.llm.answers import forget_until
from kgcore.model.record import Outcome
from kgcore.model.run import Action, Order, Run, Submission
from kgcore.runs.document_actions import require_known
from kgstream.bus import ingest
from kgstream.bus.connection import Bus, connect
from kgstream.bus.control_requests import Request, receipt_key
from kgstream.bus.provisioning import epoch_of
from kgstream.bus.replicas import ReplicaRegistry
from kgstream.bus.run_state import RunStore, order_of_run, run_id
from kgstream.bus.subjects import CONTROL, INGEST_STREAM, event_subject
from kgstream.events import Progress
from kgstream.jobs.latest_event import LatestEvent
from kgstream.settings import Settings

# Events wake a watcher at once. Polling also finds the changes whose events were missed during a disconnection.
_POLL_SECONDS = 3
_APPLY_SECONDS = 60
# One listing reads at most this many waiting messages that the client has not seen before.
_MOST_READ = 10_000


class NatsJobQueue:
    runs_here = False

    def __init__(self, engine: Engine, bus: Bus) -> None:
        self._engine, self._bus = engine, bus
        self._runs, self._registry = RunStore(bus), ReplicaRegistry(bus)
        self._latest: WeakValueDictionary[str, LatestEvent] = WeakValueDictionary()
        # The broker has no index of the runs that the splitter has not reached, so they are read once and remembered.
        self._queued: dict[str, Progress] = {}

    async def submit(self, submission: Submission) -> str:
        check_id(submission.id)
        check_workspace(submission.workspace)
        for replica in (await self._registry.load()).replicas:
            if replica.waiting and replica.waiting.code == "broker_full":
                raise Unavailable.of(replica.waiting)
        order = await ingest.send(self._bus, submission)
        run = Run(run_id(order), submission.workspace, submission.id, order, submission.correlation)
        self._queued[run.id] = Progress.of(run)
        return run.id

    async def on_event(self, message: Msg) -> None:
        kind: type[Progress | Outcome] = Progress if message.subject.startswith("kg.events.progress.") else Outcome
        with suppress(ValueError):
            event = msgspec.json.decode(message.data, type=kind)
            self._queued.pop(event.run, None)
            if latest := self._latest.get(event.run):
                latest.update(event)

    async def state(self, workspace: str, run: str) -> Progress | Outcome:
        event = await self._find(check_workspace(workspace), run)
        if isinstance(event, Outcome):
            return event
        return replace(event, waiting=(await self._registry.load()).blocking_problem())

    async def watch(self, workspace: str, run: str) -> AsyncIterator[Progress | Outcome]:
        latest = self._latest.setdefault(run, LatestEvent(Progress(document="", run=run, workspace=workspace)))
        latest.update(await self._find(check_workspace(workspace), run))
        while isinstance(event := latest.event, Progress):
            yield event
            while latest.event is event:
                try:
                    await asyncio.wait_for(latest.replaced(event), _POLL_SECONDS)
                except TimeoutError:
                    latest.update(await self._poll(event))
        yield event

    async def _find(self, workspace: str, run: str) -> Progress | Outcome:
        """Looks in the ingest stream, the active runs and the outcomes, in the order that a run moves through them."""
        if order := order_of_run(run):
            queued = await self._find_queued(workspace, run, order)
            found = await self._runs.state(workspace, run)
            event = await self._runs.outcome(run) or (found[0].progress() if found else queued)
            if event and event.workspace == workspace:
                return event
        raise NotFound("no_such_run", "There is no such run, or it ended too long ago.")

    async def _poll(self, last: Progress) -> Progress | Outcome:
        try:
            return await self.state(last.workspace, last.run)
        except Unavailable as error:
            return replace(last, waiting=error.problem)

    async def _find_queued(self, workspace: str, run: str, order: Order) -> Progress | None:
        with self._bus.jetstream() as js:
            info = await js.stream_info(INGEST_STREAM)
        if order.epoch != epoch_of(info.config) or not info.state.first_seq <= order.sequence <= info.state.last_seq:
            return None
        if own := self._queued.get(run):
            return own
        sequence, envelope = await ingest.peek(self._bus, order.sequence) or (0, None)
        if envelope is None or sequence != order.sequence:
            return None
        job = _queued_job(envelope, order)
        # Each line of a file names its own document and may name its own workspace, so neither is known yet.
        return replace(job, document="", workspace=workspace) if envelope.has_many_documents else job

    async def _read_queued(self) -> list[Progress]:
        """Returns the messages that wait for the splitter, whoever sent them, oldest first."""
        epoch = await self._bus.epoch()
        with self._bus.jetstream() as js:
            delivered = (await js.consumer_info(INGEST_STREAM, "splitter")).delivered
        # Those that the splitter has been given may be gone by now, so they are read again.
        given = Order(epoch, delivered.stream_seq if delivered else 0)
        queued = {order: job for run, job in self._queued.items() if (order := order_of_run(run) or given) > given}
        sequence = 1
        for _ in range(_MOST_READ):
            while Order(epoch, sequence) in queued:
                sequence += 1
            if (found := await ingest.peek(self._bus, sequence)) is None:
                break
            order, sequence = Order(epoch, found[0]), found[0] + 1
            queued[order] = _queued_job(found[1], order)
        self._queued = {job.run: job for _, job in sorted(queued.items())}
        return list(self._queued.values())

    async def jobs(self, workspace: str) -> list[Progress]:
        queued = [job for job in await self._read_queued() if job.workspace == workspace and job.document]
        started = [state.progress() for state in await self._runs.active(check_workspace(workspace))]
        blocker = (await self._registry.load()).blocking_problem()
        jobs = {job.run: job for job in started}
        return [replace(job, waiting=blocker) for job in (*started, *(job for job in queued if job.run not in jobs))]

    async def apply(self, action: Action, workspace: str, document: str, correlation: str | None = None) -> None:
        request = Request(action, check_id(document), check_workspace(workspace), correlation)
        check_correlation(correlation or "")
        await self._require_known(request)
        order = await ingest.send_in_order(self._bus, CONTROL, msgspec.json.encode(request))
        if action == "purge":
            # The finalizer may be on another host, where it cannot erase what `kgstream extract` saved here.
            await forget_until(self._engine.answers, Run("", workspace, document, order))
        deadline = time.monotonic() + _APPLY_SECONDS
        while (receipt := await self._runs.recent.get(receipt_key(order))) is None:
            replicas = [r for r in (await self._registry.load()).replicas if r.service == "finalizer"]
            if not replicas or time.monotonic() > deadline:
                cause = next((r.waiting.message for r in replicas if r.waiting), "No finalizer has taken it.")
                raise Unavailable("queued", f"The request to {action} is queued, and will be applied. {cause}")
            await asyncio.sleep(0.05)
        if problem := msgspec.json.decode(receipt.value, type=Problem | None):
            raise Rejected.of(problem)

    async def _require_known(self, request: Request) -> None:
        """Accepts any id while messages wait for the splitter, since the document could be among them."""
        workspace, document = request.workspace, request.id
        if await self._registry.backlog("splitter"):
            return
        if all(state.run.document != document for state in await self._runs.active(workspace)):
            await asyncio.to_thread(require_known, self._engine, request.action, workspace, document)


def _queued_job(envelope: ingest.Envelope, order: Order) -> Progress:
    address = envelope.address
    return Progress.of(Run(run_id(order), address.workspace, address.id or "", order, address.correlation))


@asynccontextmanager
async def nats_job_queue(engine: Engine, settings: Settings, url: str) -> AsyncIterator[NatsJobQueue]:
    async with connect(settings, url) as bus:
        await bus.provision()
        job_queue = NatsJobQueue(engine, bus)
        with bus.jetstream():
            await bus.client.subscribe(event_subject("*", "*"), cb=job_queue.on_event)
        yield job_queue
