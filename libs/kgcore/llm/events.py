"""Reads server-sent events at little cost, since a server sends one for each token."""

import asyncio
import time
from itertools import cycle

from kgcore.errors import Transient
from kgcore.llm.http import ServerError

LONGEST_BODY = 1 << 20
_SHORTEST_PAUSE, _LONGEST_PAUSE = 0.02, 0.25
_PAUSE_SHARE = 0.25


class EventDecoder:
    """Works on bytes, which takes a fraction of the time that `httpx-sse` needs for each event."""

    def __init__(self) -> None:
        self._rest = self._data = self._name = b""

    def decode(self, chunk: bytes) -> list[bytes]:
        """Returns the data of each event that this chunk completes. Raises `ServerError` for an error event."""
        *lines, self._rest = (self._rest + chunk).split(b"\n")
        events = []
        for line in lines:
            if line.startswith(b"data:"):
                self._data += line[5:]
            elif not line.strip():
                if self._name == b"error":
                    raise ServerError(200, self._data.decode(errors="replace").strip())
                events.append(self._data)
                self._data = self._name = b""
            elif line.startswith(b"event:"):
                self._name = line[6:].strip()
        if len(self._rest) + len(self._data) > LONGEST_BODY:
            raise Transient("model_error", "The endpoint sent a frame of more than 1 MiB.")
        return events


class ReadPacer:
    """Lets tokens gather in the socket, because waking up for one costs ten times as much as handling it.

    It pauses after every second read from the socket. The read after a pause takes all that has gathered, so the
    client never falls behind. A pause is a share of the call's time so far, so a quick call is hardly delayed.
    """

    def __init__(self) -> None:
        self._began = time.monotonic()
        self._pauses = cycle((False, True))
        self._watch()

    async def pace(self) -> None:
        """Call this when `due` is set."""
        if next(self._pauses):
            pause = (time.monotonic() - self._began) * _PAUSE_SHARE
            await asyncio.sleep(min(max(pause, _SHORTEST_PAUSE), _LONGEST_PAUSE))
        self._watch()

    def _watch(self) -> None:
        # The callback runs when this task next yields, which it does only to read from the socket.
        self.due = False
        asyncio.get_running_loop().call_soon(setattr, self, "due", True)
