"""Reads server-sent events at little cost, since a server sends one for each token."""

from collections.abc import Iterator

from kgcore.errors import Transient
from kgcore.llm.http import ServerError

LONGEST_BODY = 1 << 20


class EventDecoder:
    """Works on bytes, which takes a fraction of the time that `httpx-sse` needs for each event."""

    def __init__(self) -> None:
        self._rest = self._data = self._name = b""

    def decode(self, chunk: bytes) -> Iterator[bytes]:
        """Yields the data of each event that this chunk completes. Raises `ServerError` for an error event."""
        *lines, self._rest = (self._rest + chunk).split(b"\n")
        for line in lines:
            if line.startswith(b"data:"):
                self._data += line[5:]
            elif not line.strip():
                if self._name == b"error":
                    raise ServerError(200, self._data.decode(errors="replace").strip())
                yield self._data
                self._data = self._name = b""
            elif line.startswith(b"event:"):
                self._name = line[6:].strip()
        if len(self._rest) + len(self._data) > LONGEST_BODY:
            raise Transient("model_error", "The endpoint sent a frame of more than 1 MiB.")
