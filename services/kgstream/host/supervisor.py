"""Restarts child processes when they die, and sets up this process's signals and threads."""

import asyncio
import ctypes
import logging
import signal
import sys
import time
from collections.abc import Callable, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from functools import partial
from typing import Self

from kgcore.retry import Backoff

log = logging.getLogger(__name__)

_BACKOFF = Backoff(first=2, longest=60)
_STOP_SECONDS = 10
_THREADS = 96
_PR_SET_PDEATHSIG = 1


def stop_signal() -> asyncio.Event:
    """Returns an event that SIGINT, SIGTERM or a closed terminal sets."""
    stopping = asyncio.Event()
    for number in (signal.SIGINT, signal.SIGTERM, signal.SIGHUP):
        asyncio.get_running_loop().add_signal_handler(number, stopping.set)
    return stopping


def widen_thread_pool() -> None:
    """The default pool has only four more threads than cores, and commits that wait for a lock would fill it."""
    asyncio.get_running_loop().set_default_executor(ThreadPoolExecutor(_THREADS))


def _ending_with_parent() -> Callable[[], object] | None:
    """Makes a child end with its parent, or the `up` after a killed one would start a second broker on its files."""
    if sys.platform == "linux":
        return partial(ctypes.CDLL(None).prctl, _PR_SET_PDEATHSIG, int(signal.SIGTERM))
    return None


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
                await self._process.wait()

    def restart(self) -> None:
        with suppress(ProcessLookupError):
            self._process.terminate()

    async def _start(self) -> None:
        self._process = await asyncio.create_subprocess_exec(
            *self._command, env=self._env, stdin=asyncio.subprocess.DEVNULL, preexec_fn=_ending_with_parent()
        )

    async def _restart(self) -> None:
        failures = 0
        while True:
            started = time.monotonic()
            status = await self._process.wait()
            self.exits += 1
            short_lived = time.monotonic() - started < _BACKOFF.longest
            failures = failures + 1 if short_lived else 1
            # Ctrl-C reaches the children too, and then this task is cancelled before the pause ends.
            await asyncio.sleep(_BACKOFF.delay(failures))
            log.warning("%s ended with status %d and is started again", self._name, status)
            try:
                await self._start()
            except OSError as error:
                log.warning("%s cannot be started: %s", self._name, error)
