"""Saved answers in a JetStream bucket. One replica at a time, on any host, makes the value of a key.

Its claim is a mark in the key itself, which the value then replaces. So it costs one write, and a holder can tell that
its key was purged meanwhile. The holder renews the mark, and one that has not been renewed may be taken over.

A value is shredded before it is replaced. Overwritten, it would stay in the broker's files, out of a purge's reach.
"""

import asyncio
import uuid
from contextlib import suppress
from itertools import count
from weakref import WeakValueDictionary

from kgcore.errors import Unavailable
from kgcore.llm.answers import Make, Test
from kgcore.retry import Backoff
from kgcore.runs.cancellation import cancel_and_wait, document_key
from kgstream.bus.connection import Bus
from kgstream.bus.kv import Bucket, StoredValue
from kgstream.bus.subjects import ANSWERS, LIVE

CLAIMED = b"claimed by "
_BACKOFF = Backoff(first=0.05, longest=0.5)


class BucketAnswers:
    def __init__(self, bus: Bus) -> None:
        self._bus, self._bucket, self._live = bus, Bucket(bus, ANSWERS), Bucket(bus, LIVE)
        self._mark = CLAIMED + uuid.uuid4().hex.encode()
        self._local: WeakValueDictionary[str, asyncio.Lock] = WeakValueDictionary()

    async def get(self, workspace: str, document: str, key: str) -> bytes | None:
        stored = await self._bucket.get(_key(workspace, document, key))
        return stored.value if stored and not stored.value.startswith(CLAIMED) else None

    async def put(self, workspace: str, document: str, key: str, answer: bytes, *, replace: bool = True) -> bool:
        key = _key(workspace, document, key)
        while await self._bucket.put(key, answer, revision=0) is None:
            if not replace:
                return False
            if stored := await self._bucket.get(key):
                await self._bucket.shred_value(key, stored)
        return True

    async def forget(self, workspace: str, document: str, unwanted: Test) -> None:
        kept = set()
        for key, stored in (await self._bucket.scan(_key(workspace, document, "*"))).items():
            # A live claim may be a later run's. The holder of an earlier one takes back what it saves.
            if unwanted(stored.value) and not await self._is_live_claim(stored):
                await self._bucket.shred_value(key, stored)
            else:
                kept.add(key)
        # A writer that was stopped may have left the parts of a large value.
        await self._bucket.shred(_key(workspace, document, "*.*.*"), spare=kept)

    async def obtain(self, workspace: str, document: str, key: str, usable: Test, make: Make) -> bytes:
        key = _key(workspace, document, key)
        # The local lock still keeps this replica's jobs apart if the broker is down for so long that a claim expires.
        async with self._local.setdefault(key, asyncio.Lock()):
            earlier, waits = None, count(1)
            while (revision := await self._bucket.put(key, self._mark, revision=0)) is None:
                if (stored := await self._bucket.get(key)) is None:
                    continue
                if not stored.value.startswith(CLAIMED):
                    if usable(earlier := stored.value):
                        return earlier
                elif stored.value != self._mark and await self._is_live_claim(stored):
                    await asyncio.sleep(_BACKOFF.delay(next(waits)))
                    continue
                await self._bucket.shred_value(key, stored)
            return await self._make(key, revision, earlier, make)

    async def _make(self, key: str, revision: int, earlier: bytes | None, make: Make) -> bytes:
        renewal = asyncio.create_task(self._renew(key))
        try:
            value = await make(earlier)
        except BaseException:
            await cancel_and_wait([renewal])
            with suppress(Unavailable):
                await self._give_back(key, earlier)
            raise
        renewal.cancel()
        for failures in count(1):
            # The value has been paid for, so it is kept here until the broker is back.
            with suppress(Unavailable):
                await self._save(key, value, revision)
                break
            await asyncio.sleep(_BACKOFF.delay(failures))
        return value

    async def _save(self, key: str, value: bytes, revision: int) -> None:
        """Replaces the mark, whoever holds it by now. If there is none, the key was purged or has its value."""
        while not await self._bucket.put(key, value, revision):
            if (stored := await self._bucket.get(key)) is None or not stored.value.startswith(CLAIMED):
                return
            revision = stored.revision

    async def _give_back(self, key: str, earlier: bytes | None) -> None:
        if (stored := await self._bucket.get(key)) and stored.value == self._mark:
            if earlier is None:
                await self._bucket.erase(key, stored.revision)
            else:
                await self._bucket.put(key, earlier, stored.revision)

    async def _renew(self, key: str) -> None:
        while True:
            await asyncio.sleep(self._bus.heartbeat_seconds)
            with suppress(Unavailable):
                if (stored := await self._bucket.get(key)) and stored.value == self._mark:
                    await self._bucket.put(key, self._mark, stored.revision)

    async def _is_live_claim(self, stored: StoredValue) -> bool:
        """Compares two of the broker's own time stamps, since this host's clock may be wrong."""
        if not stored.value.startswith(CLAIMED):
            return False
        await self._live.put("clock", b"")
        now = await self._live.get("clock")
        if not (now and now.written and stored.written):
            return True
        return (now.written - stored.written).total_seconds() <= 3 * self._bus.heartbeat_seconds


def _key(workspace: str, document: str, key: str) -> str:
    return f"{document_key(workspace, document)}.{key}"
