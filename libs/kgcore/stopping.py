"""Ending work whose document has been cancelled, removed or purged."""

import asyncio
import hashlib
from collections.abc import Awaitable, Callable, Coroutine
from typing import Any, TypeVar

from kgcore.errors import Problem, Rejected

T = TypeVar("T")

STOP_CODES = frozenset({"cancelled", "removed", "purged"})
_CHECK_SECONDS = 1.0


def document_key(workspace: str, document: str) -> str:
    """Stands for a document in subjects and file names, which its id must never enter."""
    return hashlib.sha256(f"{workspace}/{document}".encode()).hexdigest()[:32]


async def unless_stopped(
    work: Callable[[], Coroutine[Any, Any, T]], stopped: Callable[[], Awaitable[Problem | None]]
) -> T:
    """Raises `Rejected` once `stopped` gives a reason, closing any model call that is in flight."""
    task: asyncio.Task[T] | None = None
    try:
        while (problem := await stopped()) is None:
            task = task or asyncio.create_task(work())
            await asyncio.wait([task], timeout=_CHECK_SECONDS)
            if task.done():
                return task.result()
        raise Rejected(problem.code, problem.message)
    finally:
        if task is not None:
            task.cancel()
            await asyncio.gather(task, return_exceptions=True)
