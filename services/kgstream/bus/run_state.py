"""The state of runs that the services share through the broker: windows, intermediate values, jobs and outcomes."""

import asyncio
import math
import re
import time
from collections.abc import Iterable
from typing import Literal, TypeVar

import msgspec
from cachetools import LRUCache
from msgspec import msgpack
from msgspec.structs import replace

from kgcore.errors import Problem, Rejected
from kgcore.model.record import Outcome
from kgcore.model.run import Manifest, Order, Run
from kgcore.runs.cancellation import document_key
from kgcore.runs.window import Window
from kgstream.bus.connection import Bus
from kgstream.bus.kv import INLINE_BYTES, Bucket
from kgstream.bus.subjects import RECENT, RUNS, SCRATCH, Service, work_subject
from kgstream.events import Progress

T = TypeVar("T")

_CACHED_MANIFESTS = 64
# A replica may not know of a stop for this long.
STOP_DELAY_SECONDS = 0.2
_LATEST_STOP = "stop.latest"


def run_id(order: Order) -> str:
    """Derives a run's id from its place in the ingest stream, which the submitter learns from the acknowledgement."""
    return f"{order.epoch}-{order.sequence}" + (f"-{order.step}" if order.step else "")


def order_of_run(run: str) -> Order | None:
    named = re.fullmatch(r"([0-9]{1,18})-([0-9]{1,18})(?:-([0-9]{1,9}))?", run)
    return Order(*map(int, named.groups("0"))) if named else None


class StageJob(msgspec.Struct, frozen=True):
    """One stage's work on one group or document. With no payload, the input is scratch value `SERVICE.POSITION`."""

    run: Run
    position: int = 0
    payload: bytes | None = None
    # A problem tells the finalizer that the run has failed.
    problem: Problem | None = None
    trace: dict[str, str] = {}
    # A run of one small group has no scratch values. Its jobs carry them instead, with the revision of its state.
    carried: dict[str, bytes] = {}
    revision: int = 0


class RunState(msgspec.Struct, frozen=True):
    run: Run
    window: Window
    updated: float = msgspec.field(default_factory=time.time)

    def progress(self, waiting: Problem | None = None) -> Progress:
        return Progress.of(self.run, self.window.finished, self.window.total, waiting)


class Stop(msgspec.Struct, frozen=True):
    order: Order
    problem: Problem


class ScratchGone(Rejected):
    """A run's scratch value is missing, usually because the job is a late duplicate and the run has ended."""

    def __init__(self) -> None:
        super().__init__("state_lost", "The broker no longer holds this run's state. Submit the document again.")


class RunStore:
    def __init__(self, bus: Bus) -> None:
        self._bus = bus
        self.states = Bucket(bus, RUNS)
        self.scratch = Bucket(bus, SCRATCH)
        self.recent = Bucket(bus, RECENT)
        self._manifests: LRUCache[str, Manifest] = LRUCache(_CACHED_MANIFESTS)
        self._latest_stop: Stop | None = None
        self._latest_stop_read = -math.inf

    async def state(self, workspace: str, run: str) -> tuple[RunState, int] | None:
        stored = await self.states.get(f"{workspace}.{run}")
        return (msgpack.decode(stored.value, type=RunState), stored.revision) if stored else None

    async def advance(self, state: RunState, revision: int) -> int | None:
        key = f"{state.run.workspace}.{state.run.id}"
        return await self.states.put(key, msgpack.encode(state), revision, rollup=revision > 0)

    async def active(self, workspace: str = "*") -> list[RunState]:
        entries = (await self.states.scan(f"{workspace}.*")).values()
        states = (msgpack.decode(entry.value, type=RunState) for entry in entries)
        return sorted(states, key=lambda state: state.run.order)

    async def save(self, run: Run, name: str, value: bytes) -> None:
        """Saves a scratch value. The first write wins, so a repeated job cannot change what later stages have read."""
        await self.scratch.put(f"{run.id}.{name}", value, revision=0)

    async def load(self, job: StageJob, name: str, kind: type[T]) -> T:
        if name in job.carried:
            return msgpack.decode(job.carried[name], type=kind)
        if (stored := await self.scratch.get(f"{job.run.id}.{name}")) is None:
            raise ScratchGone
        return msgpack.decode(stored.value, type=kind)

    async def manifest(self, job: StageJob) -> Manifest:
        if (manifest := self._manifests.get(job.run.id)) is None:
            manifest = self._manifests[job.run.id] = await self.load(job, "manifest", Manifest)
        return manifest

    async def send(self, service: Service, job: StageJob, value: object = None) -> None:
        run, payload = job.run, None if value is None else msgpack.encode(value)
        if payload and len(payload) > INLINE_BYTES:
            for name, large in (job.carried | {f"{service}.{job.position}": payload}).items():
                await self.save(run, name, large)
            job, payload = replace(job, carried={}), None
        message_id = f"{run.id}.{service}.{job.position}" + (".failed" if job.problem else "")
        sent = await self._bus.publish(work_subject(service), msgpack.encode(replace(job, payload=payload)), message_id)
        # The broker drops a repeated job, so nothing else would delete what a late delivery stored after the run's end.
        if sent.duplicate and await self.outcome(run.id):
            await self.discard(run.workspace, run.id)

    async def release(self, run: Run, positions: Iterable[int], trace: dict[str, str]) -> None:
        await asyncio.gather(
            *(self.send("pass1", StageJob(run, position, trace=trace)) for position in sorted(positions))
        )

    async def input(self, service: Service, job: StageJob, kind: type[T]) -> T:
        if job.payload is None:
            return await self.load(job, f"{service}.{job.position}", kind)
        return msgpack.decode(job.payload, type=kind)

    async def outcome(self, run: str) -> Outcome | None:
        stored = await self.recent.get(f"outcome.{run}")
        return msgpack.decode(stored.value, type=Outcome) if stored else None

    async def end(self, outcome: Outcome) -> Outcome:
        """Stores the outcome unless the run already has one, and returns the stored one, so that a run ends once."""
        if await self.recent.put(f"outcome.{outcome.run}", msgpack.encode(outcome), revision=0):
            return outcome
        return await self.outcome(outcome.run) or outcome

    async def discard(self, workspace: str, run: str, *, has_scratch: bool = True) -> None:
        if has_scratch:
            await self.scratch.erase(f"{run}.>")
        await self.states.erase(f"{workspace}.{run}")

    async def stop(self, request: Run, problem: Problem) -> None:
        """Tells the document's earlier runs to stop. This only saves model calls, since the commit checks again."""
        digest, stop = document_key(request.workspace, request.document), Stop(request.order, problem)
        for key in (f"stop.{digest}", *([f"purge.{digest}"] if stop.problem.purged else ()), _LATEST_STOP):
            while True:
                stored = await self.recent.get(key)
                if stored and msgpack.decode(stored.value, type=Stop).order >= stop.order:
                    break
                if await self.recent.put(key, msgpack.encode(stop), stored.revision if stored else 0):
                    break

    async def stopped(self, run: Run, by: Literal["stop", "purge"] = "stop") -> Problem | None:
        """Looks up the run's document only if some document was stopped after the run was submitted."""
        if (now := time.monotonic()) > self._latest_stop_read + STOP_DELAY_SECONDS:
            self._latest_stop, self._latest_stop_read = await self._stop(_LATEST_STOP), now
        if self._latest_stop is None or self._latest_stop.order < run.order:
            return None
        stop = await self._stop(f"{by}.{document_key(run.workspace, run.document)}")
        return stop.problem if stop and stop.order > run.order else None

    async def _stop(self, key: str) -> Stop | None:
        stored = await self.recent.get(key)
        return msgpack.decode(stored.value, type=Stop) if stored else None
