"""A JetStream key-value bucket. Unlike the client's own, it reads from the leader and erases without a tombstone."""

import hashlib
import re
from collections.abc import AsyncIterator, Container
from datetime import datetime
from typing import NamedTuple

from nats.js.api import RawStreamMsg, StreamState
from nats.js.errors import APIError

from kgstream.bus.connection import Bus

# This is well under the broker's limit of 1 MiB, which also counts the headers and, in a reply, base64 encoding.
INLINE_BYTES = 256 << 10

_NO_MESSAGE = 10037
_NOT_DELETED = (10043, 10057)
_WRONG_REVISION = (10071, 10164)
_PARTS = "Kg-Parts"


class StoredValue(NamedTuple):
    value: bytes
    revision: int
    # This is by the broker's clock.
    written: datetime | None = None


class Bucket:
    def __init__(self, bus: Bus, name: str) -> None:
        self._bus = bus
        self._stream = f"KV_{name}"
        self._prefix = f"$KV.{name}."

    async def get(self, key: str) -> StoredValue | None:
        message = await self._message(key)
        return await self._assemble(key, message) if message else None

    async def _assemble(self, key: str, message: RawStreamMsg) -> StoredValue | None:
        if not (message.headers and _PARTS in message.headers):
            return StoredValue(message.data or b"", message.seq or 0, message.time)
        digest, count = message.headers[_PARTS].split()
        parts = [await self._message(f"{key}.{digest}.{number}") for number in range(int(count))]
        if None in parts:
            return None
        return StoredValue(b"".join(part.data or b"" for part in parts if part), message.seq or 0, message.time)

    async def put(self, key: str, value: bytes, revision: int | None = None, *, rollup: bool = False) -> int | None:
        """Writes a value, in parts if it is large, and returns its revision, or None if it did not write.

        With a `revision`, it writes only if the key is still at that revision. An absent key is at revision 0.
        """
        headers = {} if revision is None else {"Nats-Expected-Last-Subject-Sequence": str(revision)}
        if rollup:
            headers["Nats-Rollup"] = "sub"
        if len(value) > INLINE_BYTES:
            # Parts are named by content, so that two writers cannot mix theirs.
            digest = _digest(value)
            starts = range(0, len(value), INLINE_BYTES)
            for number, start in enumerate(starts):
                await self.put(f"{key}.{digest}.{number}", value[start : start + INLINE_BYTES])
            headers[_PARTS], value = f"{digest} {len(starts)}", b""
        with self._bus.jetstream(writing=self._stream) as js:
            try:
                return (await js.publish(self._prefix + key, value, headers=headers or None)).seq
            except APIError as error:
                if error.err_code in _WRONG_REVISION:
                    return None
                raise

    async def erase(self, pattern: str, revision: int | None = None) -> None:
        """Deletes the matching keys. With a `revision`, values that were written after it stay."""
        with self._bus.jetstream() as js:
            await js.purge_stream(self._stream, seq=revision and revision + 1, subject=self._prefix + pattern)

    async def shred(self, pattern: str, spare: Container[str] = ()) -> None:
        """Deletes the matching keys and overwrites their bytes, which `erase` may leave in the broker's files.

        The parts of the keys in `spare` stay.
        """
        async for key, message in self._messages(pattern):
            if key.rsplit(".", 2)[0] not in spare:
                await shred_message(self._bus, self._stream, message.seq or 0)

    async def shred_value(self, key: str, stored: StoredValue) -> None:
        """Shreds one revision of a key, and leaves any later one."""
        if len(stored.value) > INLINE_BYTES:
            await self.shred(f"{key}.{_digest(stored.value)}.*")
        await shred_message(self._bus, self._stream, stored.revision)

    async def scan(self, pattern: str) -> dict[str, StoredValue]:
        values = {}
        async for key, message in self._messages(pattern):
            if stored := await self._assemble(key, message):
                values[key] = stored
        return values

    async def state(self) -> StreamState:
        with self._bus.jetstream() as js:
            return (await js.stream_info(self._stream)).state

    async def _messages(self, pattern: str) -> AsyncIterator[tuple[str, RawStreamMsg]]:
        sequence = 0
        while message := await self._message(pattern, sequence + 1):
            sequence = message.seq or 0
            yield (message.subject or "").removeprefix(self._prefix), message

    async def _message(self, key: str, sequence: int | None = None) -> RawStreamMsg | None:
        with self._bus.jetstream() as js:
            try:
                return await js.get_msg(self._stream, sequence, self._prefix + key, next=sequence is not None)
            except APIError as error:
                if error.err_code == _NO_MESSAGE:
                    return None
                raise


async def shred_message(bus: Bus, stream: str, sequence: int) -> None:
    """Deletes a message and overwrites its bytes, unless it is gone already."""
    with bus.jetstream() as js:
        try:
            await js.delete_msg(stream, sequence)
        except APIError as error:
            if error.err_code not in _NOT_DELETED or not re.search("not found|no message", error.description or ""):
                raise


def _digest(value: bytes) -> str:
    return hashlib.sha256(value).hexdigest()[:16]
