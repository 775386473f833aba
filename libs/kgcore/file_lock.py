"""Locks between the processes of one host. The operating system frees a lock when its process dies."""

import asyncio
import uuid
from collections.abc import AsyncIterator, Iterator
from contextlib import asynccontextmanager, contextmanager, suppress
from pathlib import Path

from filelock import FileLock, Timeout

_POLL_SECONDS = 0.05


@contextmanager
def try_lock(path: Path) -> Iterator[bool]:
    """Holds the lock at `path` if it is free, and yields whether it was. The file is deleted on release."""
    lock = FileLock(path, thread_local=False)
    try:
        lock.acquire(blocking=False)
    except Timeout:
        yield False
        return
    try:
        yield True
    finally:
        with suppress(OSError):
            path.unlink()
        lock.release()


@asynccontextmanager
async def hold_lock(path: Path) -> AsyncIterator[None]:
    """Waits for the lock at `path` without blocking the event loop, and holds it."""
    while True:
        with try_lock(path) as held:
            if held:
                yield
                return
        await asyncio.sleep(_POLL_SECONDS)


@contextmanager
def marked(path: Path) -> Iterator[None]:
    """Makes `is_marked(path)` true for the length of the block. Any number of holders may mark one path."""
    while True:
        with try_lock(path.with_name(f"{path.name}.{uuid.uuid4().hex}")) as held:
            if held:
                yield
                return


def is_marked(path: Path) -> bool:
    for holder in path.parent.glob(f"{path.name}.*"):
        with try_lock(holder) as free:
            if not free:
                return True
    return False
