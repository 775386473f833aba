"""Stops work whose document has been cancelled, removed or purged."""

import asyncio
import hashlib
from collections.abc import Awaitable, Callable, Collection, Coroutine
from contextlib import suppress
from pathlib import Path
from typing import Any, TypeVar

from kgcore.errors import Problem, Rejected, Transient, Unavailable

T = TypeVar("T")

_CHECK_SECONDS = 1.0
_CLEAN_UP_SECONDS = 3.0


def document_key(workspace: str, document: str) -> str:
    """Returns a digest that names a document in subjects and file names, where its id would be unsafe."""
    return hashlib.sha256(f"{workspace}/{document}".encode()).hexdigest()[:32]


def running_mark(data_dir: Path, workspace: str, document: str) -> Path:
    """Returns the path that a run without a broker marks, so that other processes can find and cancel it."""
    return data_dir / "running" / document_key(workspace, document)


async def unless_stopped(
    work: Callable[[], Coroutine[Any, Any, T]], stopped: Callable[[], Awaitable[Problem | None]]
) -> T:
    """Runs `work`. If `stopped` gives a reason first, this cancels the work and its calls, and raises `Rejected`."""
    if problem := await stopped():
        raise Rejected.of(problem)
    task = asyncio.create_task(work())
    try:
        while not (await asyncio.wait([task], timeout=_CHECK_SECONDS))[0]:
            # If the check itself fails, the calls go on, since they are being paid for. The commit checks again.
            with suppress(Transient, Unavailable):
                if problem := await stopped():
                    raise Rejected.of(problem)
    except BaseException:
        await cancel_and_wait([task])
        raise
    return task.result()


async def cancel_and_wait(tasks: Collection[asyncio.Task[Any]]) -> None:
    """Cancels until the tasks have ended, since nats-py and Python 3.11's `wait_for` can swallow a cancellation."""
    ended, pending = asyncio.gather(*tasks, return_exceptions=True), set(tasks)
    while pending:
        for task in pending:
            task.cancel()
        _, pending = await asyncio.wait(pending, timeout=_CLEAN_UP_SECONDS)
    await ended
