"""Wires and runs one replica of one service."""

import asyncio
import logging
from collections.abc import Callable
from contextlib import AsyncExitStack, closing, suppress

from msgspec.structs import replace

from kgcore.engine import Engine
from kgcore.errors import KgError, Problem, Unavailable
from kgcore.runs.background_indexer import Indexer
from kgcore.runs.cancellation import cancel_and_wait
from kgstream.bus.address import required_broker_url
from kgstream.bus.answer_cache import BusAnswers
from kgstream.bus.change_publisher import ChangePublisher
from kgstream.bus.connection import connect
from kgstream.bus.consumer import PullConsumer
from kgstream.bus.replicas import RENEWAL_SECONDS, Replica, ReplicaRegistry
from kgstream.bus.run_state import RunStore
from kgstream.bus.subjects import QUEUES, Queue, Service
from kgstream.bus.worker import Handler, Worker
from kgstream.host.supervisor import widen_thread_pool
from kgstream.observability import metrics
from kgstream.observability.health import serve_health
from kgstream.observability.tracing import Tracing
from kgstream.settings import Settings
from kgstream.stages.aggregator import Aggregator
from kgstream.stages.base import Dependencies
from kgstream.stages.control import Control, Erasure
from kgstream.stages.filter import Filter
from kgstream.stages.finalizer import Finalizer
from kgstream.stages.pass1 import Pass1
from kgstream.stages.pass2 import Pass2
from kgstream.stages.splitter import Splitter

log = logging.getLogger(__name__)

HANDLERS: dict[str, Callable[[Dependencies], Handler]] = {
    "splitter": Splitter,
    "pass1": Pass1,
    "filter": Filter,
    "pass2": Pass2,
    "aggregator": Aggregator,
    "finalizer": Finalizer,
    "control": Control,
    "erasure": Erasure,
}
# With several slots, a short document is not held up while a book is split or committed.
_SLOTS = 3
# Commits that wait for a workspace's lock are made together, so more slots make larger batches.
_FINALIZER_SLOTS = 64
_STORE_CHECK_SECONDS = 5


async def serve(service: Service, settings: Settings, stopping: asyncio.Event, on_stopped: Callable[[], None]) -> None:
    """Serves until `stopping` is set. Raises `Unavailable` if the broker is down at the start or closes for good."""
    widen_thread_pool()
    async with AsyncExitStack() as stack:
        tracing = stack.enter_context(closing(Tracing(service, settings.otlp_url)))
        bus = await stack.enter_async_context(connect(settings, required_broker_url(settings), service))
        await bus.provision(update=True)
        await bus.sync_heartbeat()
        engine = await stack.enter_async_context(Engine(settings, stack.enter_context(closing(BusAnswers(bus)))))
        deps = Dependencies(engine, bus, RunStore(bus), ReplicaRegistry(bus), Indexer(engine), tracing)
        workers = [_worker(queue, deps) for queue in QUEUES.values() if queue.service == service]
        publisher = ChangePublisher(engine, bus)
        heartbeat = _Heartbeat(deps, workers, publisher)
        if service == "finalizer":
            await heartbeat.check_store()
        health_url = await stack.enter_async_context(serve_health(settings, heartbeat.waiting))
        replica = Replica(service=service, slots=_slots(service, settings), health_url=health_url)
        for worker in workers:
            await worker.start()
        loops = [stopping.wait(), heartbeat.run(replica)]
        if service == "finalizer":
            loops += [deps.indexer.run(), publisher.run(), heartbeat.watch_store()]
        log.info("ready, with %d slots and health at %s", replica.slots, health_url)

        # If a background loop fails, the replica ends and is restarted, so that it does not run on without that loop.
        ended, others = await asyncio.wait(map(asyncio.create_task, loops), return_when=asyncio.FIRST_COMPLETED)
        await asyncio.gather(cancel_and_wait(others), *(worker.hand_over() for worker in workers))
        await publisher.resign()
        with suppress(Unavailable):
            await deps.registry.withdraw(replica)
        log.info("stopped; any jobs in hand were handed over")
        on_stopped()
        ended.pop().result()


def _worker(queue: Queue, deps: Dependencies) -> Worker:
    consumer = PullConsumer(deps.bus, queue, _slots(queue.name, deps.bus.settings))
    return Worker(queue, consumer, HANDLERS[queue.name](deps), deps.runs.recent, deps.bus.heartbeat_seconds)


def _slots(queue: str, settings: Settings) -> int:
    calls = settings.llm_concurrency
    return {"pass1": calls, "pass2": calls, "finalizer": _FINALIZER_SLOTS}.get(queue, _SLOTS)


class _Heartbeat:
    """Advertises the replica, samples its backlog, and recreates the streams if the broker has lost them."""

    def __init__(self, deps: Dependencies, workers: list[Worker], publisher: ChangePublisher) -> None:
        self._deps, self._workers, self._publisher = deps, workers, publisher
        self._broker_problem: Problem | None = None
        self._store_problem: Problem | None = None

    def waiting(self) -> Problem | None:
        problems = (self._broker_problem, *(worker.waiting for worker in self._workers), self._store_problem)
        return next(filter(None, problems), None)

    async def check_store(self) -> None:
        try:
            await asyncio.to_thread(lambda: self._deps.engine.store.ping())
            self._store_problem = None
        except KgError as error:
            self._store_problem = error.problem

    async def watch_store(self) -> None:
        """Pings the graph store, so that the readiness probe shows an outage even while there are no jobs."""
        while True:
            await asyncio.sleep(1 if self._store_problem else _STORE_CHECK_SECONDS)
            await self.check_store()

    async def run(self, replica: Replica) -> None:
        registry = self._deps.registry
        while True:
            try:
                if self._broker_problem:
                    await self._deps.bus.provision()
                for queue in (worker.queue.name for worker in self._workers):
                    metrics.BACKLOG.labels(queue).set(await registry.backlog(queue))
                self._broker_problem = None
                # `status` shows a stalled index or publisher, although that stops no document.
                degraded = self._deps.indexer.problem or self._publisher.problem
                await registry.advertise(replace(replica, waiting=self.waiting(), degraded=degraded))
            except Unavailable as error:
                # After some of the server's errors, such as expired credentials, the client does not reconnect.
                if self._deps.bus.client.is_closed:
                    raise
                if self._broker_problem is None:
                    log.error("waiting: %s", error, extra={"code": error.problem.code})
                self._broker_problem = error.problem
            metrics.WAITING.set(self.waiting() is not None)
            await asyncio.sleep(min(self._deps.bus.heartbeat_seconds, 1 if self._broker_problem else RENEWAL_SECONDS))
