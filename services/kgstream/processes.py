"""Child processes that are restarted when they die, and the signals that end this one."""

import asyncio
import logging
import signal
from collections.abc import Mapping, Sequence
from contextlib import suppress
from typing import Self

log = logging.getLogger(__name__)

_RESTART_SECONDS = 2
_STOP_SECONDS = 10


def stop_signal() -> asyncio.Event:
    """Set by SIGINT, SIGTERM or a closed terminal."""
    stopping = asyncio.Event()
    for number in (signal.SIGINT, signal.SIGTERM, signal.SIGHUP):
        asyncio.get_running_loop().add_signal_handler(number, stopping.set)
    return stopping


class Supervised:
    def __init__(self, name: str, command: Sequence[str], env: Mapping[str, str] | None = None) -> None:
        self._name, self._command, self._env = name, command, env
        self.exits = 0

    async def __aenter__(self) -> Self:
        await self._start()
        self._watcher = asyncio.create_task(self._restart())
        return self

    async def __aexit__(self, *_: object) -> None:
        await self.stop()

    async def stop(self) -> None:
        self._watcher.cancel()
        with suppress(ProcessLookupError):
            self._process.terminate()
            try:
                await asyncio.wait_for(self._process.wait(), _STOP_SECONDS)
            except TimeoutError:
                self._process.kill()

    async def _start(self) -> None:
        self._process = await asyncio.create_subprocess_exec(
            *self._command, env=self._env, stdin=asyncio.subprocess.DEVNULL
        )

    async def _restart(self) -> None:
        while True:
            status = await self._process.wait()
            self.exits += 1
            # Ctrl-C reaches the children too, and then this task is cancelled before the pause ends.
            await asyncio.sleep(_RESTART_SECONDS)
            log.warning("%s ended with status %d and is started again", self._name, status)
            await self._start()
