"""Reads an event stream in batches, since waking up for a token and unwrapping its HTTP chunk cost more than using it.

This sits between httpx and its sockets, and leaves every other kind of response as it is.
"""

import asyncio
import re
import ssl
import time
from contextlib import suppress
from typing import Any

# Reads wait for the next tick of a common clock, so that one wake-up serves all calls.
# A tick is at most this share of a call's time so far, so a quick call is hardly delayed.
_TICKS, _TICK_SHARE = (1 / 4, 1 / 8, 1 / 16, 1 / 32), 0.25
_STREAM_HEADERS = b"\ncontent-type: text/event-stream", b"\ntransfer-encoding: chunked"
_HEAD = re.compile(rb"HTTP/1\.1 200.*?\n\r?\n", re.DOTALL)
# This does not match the empty chunk that ends a response.
_CHUNK_SIZE = re.compile(rb"0*+([0-9a-fA-F]{1,8})\r\n")


class ChunkJoiner:
    """Joins the whole chunks in each read of a connection. What it does not recognise is left to the HTTP parser."""

    def __init__(self) -> None:
        # The offset in the next read at which a chunk starts. It is None outside an event stream, or if unknown.
        self.next_chunk: int | None = None

    def join(self, data: bytes) -> bytes:
        start = self.next_chunk
        if start is None:
            if not (head := _HEAD.match(data)) or not all(line in head[0].lower() for line in _STREAM_HEADERS):
                return data
            start = head.end()
        at, parts = start, []
        while (size := _CHUNK_SIZE.match(data, at)) and data.startswith(b"\r\n", end := size.end() + int(size[1], 16)):
            parts.append(data[size.end() : end])
            at = end + 2
        following = (end + 2 if size else at) - len(data)
        self.next_chunk = following if following >= 0 else None
        body = b"".join(parts)
        return b"%b%x\r\n%b\r\n%b" % (data[:start], len(body), body, data[at:]) if body else data


class _BatchedReader:
    def __init__(self, stream: Any) -> None:
        self._read, self._tls = stream.read, stream.get_extra_info("ssl_object")
        self._joiner = ChunkJoiner()
        self._began, self._caught_up = 0.0, False

    async def read(self, max_bytes: int, timeout: float | None = None) -> bytes:
        if not (streaming := self._joiner.next_chunk is not None):
            self._began = time.monotonic()
        elif self._caught_up:
            now = time.monotonic()
            tick = next((tick for tick in _TICKS if tick <= (now - self._began) * _TICK_SHARE), _TICKS[-1])
            await asyncio.sleep(tick - now % tick)
        parts = [await self._read(max_bytes, timeout)]
        # A read gives one TLS record, and the others have been received too. An error comes again with the next read.
        with suppress(ssl.SSLError):
            while self._tls and (record := self._tls.read(max_bytes)):
                parts.append(record)
        data = b"".join(parts)
        self._caught_up = streaming and len(data) < max_bytes / 2
        return self._joiner.join(data)


async def batch_reads(event: str, details: dict[str, Any]) -> None:
    """Give this as a request's `trace` extension, which is where httpx shows each new connection."""
    if event.endswith((".connect_tcp.complete", ".start_tls.complete")):
        details["return_value"].read = _BatchedReader(details["return_value"]).read
