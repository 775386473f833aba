"""The worker loop of every service. A job is acknowledged only after its result or its failure is passed on.

When                       The worker
`Unavailable` is raised    keeps the job and waits for as long as it takes, using no attempt
`Rejected` is raised       gives the job up at once
anything else is raised    tries again after a pause, and gives up after the last attempt
the process dies           gets the job again from the broker, and gives it up if it keeps killing workers
giving up fails too        announces the failure, which needs only the broker
the replica shuts down     hands the job back at once, which does not count as a failure
"""

import asyncio
import logging
import random
import time
from collections.abc import AsyncIterator, Awaitable, Callable
from contextlib import asynccontextmanager, suppress
from itertools import count
from typing import Protocol

import nats.errors
from nats.aio.msg import Msg

from kgcore.errors import Problem, Rejected, Unavailable
from kgcore.retry import Backoff
from kgcore.runs.cancellation import cancel_and_wait
from kgcore.runs.ending import problem_of
from kgstream.bus.kv import Bucket
from kgstream.bus.publish_events import shortened
from kgstream.bus.subjects import Queue
from kgstream.observability import metrics

log = logging.getLogger(__name__)

_ATTEMPTS = 3
_SUSPECT_FROM_DELIVERY = 3
_CRASHES_WHILE_GIVING_UP = 2
_BACKOFF = Backoff(first=0.25, longest=10)


class Consumer(Protocol):
    async def start(self, receive: Callable[[Msg], Awaitable[None]]) -> None:
        """Passes each message to `receive`. A slot pulls its next message only when that call has returned."""

    async def stop(self) -> None: ...


class Handler(Protocol):
    """Every method must be idempotent: it may be called again for the same message, also on another replica."""

    async def handle(self, message: Msg) -> None: ...

    async def give_up(self, message: Msg, problem: Problem) -> None:
        """Passes the failure on, so that the document still ends in a terminal event."""

    async def announce_failure(self, message: Msg, problem: Problem) -> None:
        """Publishes the failure as an event, without reading the document or recording anything."""

    async def report_wait(self, message: Msg, problem: Problem) -> None: ...


class Worker:
    def __init__(
        self, queue: Queue, consumer: Consumer, handler: Handler, crash_counts: Bucket, heartbeat_seconds: float
    ) -> None:
        self.queue, self._consumer, self._handler = queue, consumer, handler
        self._crash_counts, self._heartbeat_seconds = crash_counts, heartbeat_seconds
        self._quarantine = asyncio.Lock()
        self._in_flight: dict[asyncio.Task[None], Msg] = {}
        self._waits: dict[int, Problem] = {}

    @property
    def waiting(self) -> Problem | None:
        return next(iter(self._waits.values()), None)

    async def start(self) -> None:
        await self._consumer.start(self._receive)

    async def _receive(self, message: Msg) -> None:
        # The job has a task of its own, so that `hand_over` cancels it and stopping the consumer does not.
        task = asyncio.create_task(self._process(message))
        self._in_flight[task] = message
        task.add_done_callback(self._in_flight.pop)
        await asyncio.wait([task])

    async def hand_over(self) -> None:
        # Pulling stops first, or the jobs would come straight back to this replica's idle slots.
        await self._consumer.stop()
        jobs = dict(self._in_flight)
        await cancel_and_wait(jobs)
        for message in jobs.values():
            with suppress(nats.errors.Error):
                await message.nak()

    async def _process(self, message: Msg) -> None:
        started = time.monotonic()
        heartbeat = asyncio.create_task(self._keep_alive(message))
        try:
            async with self._count_crashes(message) as crashes:
                await self._handle_or_give_up(message, crashes)
            await message.ack()
            metrics.JOB_SECONDS.labels(self.queue.name).observe(time.monotonic() - started)
        except Exception:
            log.exception("a job is left for redelivery")
        finally:
            heartbeat.cancel()

    async def _handle_or_give_up(self, message: Msg, crashes: int) -> None:
        if crashes >= self.queue.crashes:
            cause = f"This job crashed the {self.queue.service} {crashes} times in a row, perhaps for lack of memory."
            problem = Problem("worker_crashed", cause)
        elif failure := await self._attempt(message, lambda: self._handler.handle(message)):
            problem = failure
        else:
            return
        log.warning("giving up a job: %s", problem.message, extra={"code": problem.code})
        hopeless = crashes >= self.queue.crashes + _CRASHES_WHILE_GIVING_UP
        if hopeless or await self._attempt(message, lambda: self._handler.give_up(message, problem)):
            await self._retry_while_unavailable(message, lambda: self._handler.announce_failure(message, problem))

    async def _attempt(self, message: Msg, action: Callable[[], Awaitable[object]]) -> Problem | None:
        """Returns None if the action succeeds within its attempts, or else the last problem."""
        for attempt in range(1, _ATTEMPTS + 1):
            try:
                await self._retry_while_unavailable(message, action)
                return None
            except Rejected as error:
                return shortened(error.problem)
            except Exception as error:
                problem = shortened(problem_of(error))
                log.error("attempt %d at a job failed: %s", attempt, problem.message, extra={"code": problem.code})
                await asyncio.sleep(_BACKOFF.delay(attempt, random.random()))
        return problem

    async def _retry_while_unavailable(self, message: Msg, action: Callable[[], Awaitable[object]]) -> None:
        try:
            for failures in count(1):
                try:
                    await action()
                    return
                except Unavailable as error:
                    if self._waits.get(id(message)) != error.problem:
                        self._waits[id(message)] = error.problem
                        log.error("waiting: %s", error, extra={"code": error.problem.code})
                        with suppress(Unavailable, Rejected):
                            await self._handler.report_wait(message, error.problem)
                await asyncio.sleep(_BACKOFF.delay(failures, random.random()))
        finally:
            self._waits.pop(id(message), None)

    @asynccontextmanager
    async def _count_crashes(self, message: Msg) -> AsyncIterator[int]:
        """Yields how many workers this job has crashed.

        The number of deliveries does not show that, since a job also comes back when another crashed the process. So
        jobs that have come back repeatedly run one at a time. Each raises its count before it starts and lowers it
        when it ends, so the count stays raised only if the process dies.
        """
        if message.metadata.num_delivered < _SUSPECT_FROM_DELIVERY:
            yield 0
            return
        sent = int(message.metadata.timestamp.timestamp())
        key = f"strikes.{self.queue.stream}.{message.metadata.sequence.stream}.{sent}"
        async with self._quarantine:
            stored = await self._crash_counts.get(key)
            crashes = int(stored.value) if stored else 0
            await self._crash_counts.put(key, b"%d" % (crashes + 1))
            try:
                yield crashes
            finally:
                with suppress(Unavailable):
                    await self._crash_counts.put(key, b"%d" % crashes)

    async def _keep_alive(self, message: Msg) -> None:
        while True:
            await asyncio.sleep(self._heartbeat_seconds)
            with suppress(nats.errors.Error):
                await message.in_progress()
