"""Saved answers in JetStream, shared by all replicas."""

import asyncio

from kgcore.errors import Unavailable
from kgcore.stopping import document_key
from kgstream.bus.bucket import Bucket
from kgstream.bus.connection import Bus
from kgstream.bus.subjects import ANSWERS


class BusAnswers:
    def __init__(self, bus: Bus) -> None:
        self._bucket = Bucket(bus, ANSWERS)

    async def get(self, workspace: str, document: str, key: str) -> bytes | None:
        entry = await self._bucket.get(f"{document_key(workspace, document)}.{key}")
        return entry.value if entry else None

    async def put(self, workspace: str, document: str, key: str, answer: bytes) -> None:
        while True:
            try:
                await self._bucket.put(f"{document_key(workspace, document)}.{key}", answer)
                return
            except Unavailable:
                # The answer is paid for, so it waits here for the broker to come back.
                await asyncio.sleep(0.25)

    async def forget(self, workspace: str, document: str) -> None:
        await self._bucket.erase(f"{document_key(workspace, document)}.>")
