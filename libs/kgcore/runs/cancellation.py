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
        while problem is None:
            await asyncio.wait([task], timeout=_CHECK_SECONDS)
            if task.done():
                return task.result()
            # If the check itself fails, the calls go on, since they are being paid for. The commit checks again.
            with suppress(Transient, Unavailable):
                problem = await stopped()
        raise Rejected.of(problem)
    finally:
        await cancel_and_wait([task])


async def cancel_and_wait(tasks: Collection[asyncio.Task[Any]]) -> None:
    for task in tasks:
        task.cancel()
    await asyncio.gather(*tasks, return_exceptions=True)
