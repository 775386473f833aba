"""The running replicas and their load. A replica's entry expires unless it is renewed, so a killed one drops out."""

import asyncio
import math
import os
import socket
import time
import uuid

import msgspec

from kgcore.errors import Problem
from kgcore.runs.window import width_for
from kgstream.bus.connection import Bus
from kgstream.bus.kv import Bucket
from kgstream.bus.subjects import LIVE, QUEUES, RUNS, SERVICES, Service

RENEWAL_SECONDS = 2
_FRESH_SECONDS = 1.0


class Replica(msgspec.Struct, frozen=True, kw_only=True):
    service: Service
    id: str = msgspec.field(default_factory=lambda: uuid.uuid4().hex[:12])
    host: str = msgspec.field(default_factory=socket.gethostname)
    pid: int = msgspec.field(default_factory=os.getpid)
    slots: int
    health_url: str
    waiting: Problem | None = None
    degraded: Problem | None = None


class Load(msgspec.Struct, frozen=True):
    replicas: list[Replica]
    runs: int
    # This many of the runs have reached the finalizer, and no longer need the model.
    finalizing: int
    sampled: float

    @property
    def slots(self) -> int:
        return sum(replica.slots for replica in self.replicas if replica.service in ("pass1", "pass2"))

    @property
    def missing_services(self) -> list[Service]:
        running = {replica.service for replica in self.replicas}
        return [service for service in SERVICES if service not in running]

    def blocking_problem(self) -> Problem | None:
        """Returns what keeps documents from finishing, if anything does."""
        if missing := self.missing_services:
            advice = f"Start `kgstream up`, or `kgstream run {missing[0]}`."
            return Problem("no_replica", f"No replica of {', '.join(missing)} is running. {advice}")
        return next((replica.waiting for replica in self.replicas if replica.waiting), None)


class ReplicaRegistry:
    def __init__(self, bus: Bus) -> None:
        self._bus = bus
        self._live = Bucket(bus, LIVE)
        self._load: Load | None = None
        self._sampling = asyncio.Lock()

    async def advertise(self, replica: Replica) -> None:
        await self._live.put(f"replica.{replica.id}", msgspec.json.encode(replica))

    async def withdraw(self, replica: Replica) -> None:
        await self._live.erase(f"replica.{replica.id}")

    async def backlog(self, queue: str) -> int:
        """Counts the queue's jobs that are waiting or being worked on."""
        with self._bus.jetstream() as js:
            info = await js.consumer_info(QUEUES[queue].stream, queue)
        return (info.num_pending or 0) + (info.num_ack_pending or 0)

    async def load(self) -> Load:
        async with self._sampling:
            if self._load is None or time.monotonic() - self._load.sampled > _FRESH_SECONDS:
                entries = (await self._live.scan("replica.*")).values()
                replicas = [msgspec.json.decode(entry.value, type=Replica) for entry in entries]
                runs = (await Bucket(self._bus, RUNS).state()).messages
                self._load = Load(replicas, runs, await self.backlog("finalizer"), time.monotonic())
                renewed = max((entry.written.timestamp() for entry in entries if entry.written), default=0)
                if self._load.missing_services or time.time() > renewed + 2 * RENEWAL_SECONDS:
                    # This fails, with the true cause, if entries are missing or old only because writes are refused.
                    await self._live.put("clock", b"")
            return self._load

    async def window_width(self) -> int:
        """A single run may fill every slot. Many runs share twice that width, so a new one finds the queue short."""
        load = await self.load()
        width = width_for(load.slots or 2 * self._bus.settings.llm_concurrency)
        return min(width, math.ceil(2 * width / max(1, load.runs - load.finalizing)))
