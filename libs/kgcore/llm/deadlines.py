"""The two deadlines of a call. Keep-alives defeat a read timeout, so only words from the model count as progress."""

import asyncio
import time
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager


class Flight:
    def __init__(self) -> None:
        self.began = self.waiting_since = time.monotonic()
        self.progressed: float | None = None
        # Whether it was the deadline on the whole call that passed.
        self.overran = False

    def progress(self) -> None:
        self.progressed = time.monotonic()


class Deadlines:
    """A call that has not begun to answer is not stalled while an earlier one advances: many servers queue calls."""

    def __init__(self, stall: float, whole: float) -> None:
        self._stall, self._whole = stall, whole
        self._flights: list[Flight] = []

    @asynccontextmanager
    async def watch(self) -> AsyncIterator[Flight]:
        """Raises `TimeoutError`."""
        loop, flight = asyncio.get_running_loop(), Flight()
        timer: asyncio.TimerHandle

        def check() -> None:
            nonlocal timer
            now = time.monotonic()
            flight.overran = now >= flight.began + self._whole
            left = min(flight.began + self._whole, self._last_sign(flight) + self._stall) - now
            if left > 0:
                timer = loop.call_later(left, check)
            else:
                timeout.reschedule(loop.time())

        async with asyncio.timeout(None) as timeout:
            self._flights.append(flight)
            timer = loop.call_later(min(self._stall, self._whole), check)
            try:
                yield flight
            finally:
                timer.cancel()
                self._land(flight)

    def _last_sign(self, flight: Flight) -> float:
        ahead = self._flights[: self._flights.index(flight)]
        return flight.progressed or max([flight.waiting_since, *(earlier.progressed or 0 for earlier in ahead)])

    def _land(self, flight: Flight) -> None:
        position = self._flights.index(flight)
        del self._flights[position]
        for later in self._flights[position:]:
            later.waiting_since = max(later.waiting_since, flight.progressed or 0)
