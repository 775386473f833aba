"""A run's latest event, for any number of watchers."""

import asyncio

from kgcore.model.record import Outcome
from kgstream.events import Progress


class LatestEvent:
    def __init__(self, event: Progress | Outcome) -> None:
        self.event = event
        self._changed = asyncio.Event()

    def update(self, event: Progress | Outcome) -> None:
        # Events arrive at least once, so a repeated progress event can come after the outcome, and is ignored.
        if event != self.event and isinstance(self.event, Progress):
            self.event = event
            self._changed.set()
            self._changed = asyncio.Event()

    async def replaced(self, seen: Progress) -> None:
        if self.event is seen:
            await self._changed.wait()
