"""Lets the threads that wait to write share one transaction, so that they pay for its round trips once."""

import gc
import threading
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import Future
from contextlib import contextmanager
from dataclasses import dataclass, field
from typing import Generic, TypeVar

from kgcore.errors import Unavailable

T = TypeVar("T")
R = TypeVar("R")

# This writes, in one transaction, the items that it gets by calling its argument once it has the lock.
Write = Callable[[Callable[[], Sequence[T]]], Sequence[R]]

MOST_ITEMS, MOST_SIZE = 200, 500_000


@dataclass(eq=False)
class _Waiting(Generic[T, R]):
    item: T
    key: str
    size: int
    result: Future[R] = field(default_factory=Future)


class Batcher(Generic[T, R]):
    """Nobody waits for a batch to fill: one caller at a time writes whatever is waiting."""

    def __init__(self) -> None:
        self._changed = threading.Condition()
        self._waiting: list[_Waiting[T, R]] = []
        self._writing = False

    def submit(self, item: T, key: str, size: int, write: Write[T, R]) -> R:
        """Returns once the item is committed. Items with the same key go into separate batches."""
        own: _Waiting[T, R] = _Waiting(item, key, size)
        with self._changed:
            self._waiting.append(own)
        while True:
            with self._changed:
                self._changed.wait_for(lambda: own.result.done() or not self._writing)
                if own.result.done():
                    return own.result.result()
                self._writing = True
            try:
                self._write([], write)
            finally:
                with self._changed:
                    self._writing = False
                    self._changed.notify_all()

    def _write(self, batch: list[_Waiting[T, R]], write: Write[T, R]) -> None:
        def items() -> list[T]:
            batch[:] = batch or self._take()
            return [each.item for each in batch]

        try:
            with _collector_paused():
                results = write(items)
        except BaseException as error:
            items()
            # One item may be the cause, so the halves are tried apart until it fails alone.
            if len(batch) > 1 and isinstance(error, Exception) and not isinstance(error, Unavailable):
                self._write(batch[: len(batch) // 2], write)
                self._write(batch[len(batch) // 2 :], write)
                return
            for each in batch:
                each.result.set_exception(error)
        else:
            for each, result in zip(batch, results, strict=True):
                each.result.set_result(result)

    def _take(self) -> list[_Waiting[T, R]]:
        taken: dict[str, _Waiting[T, R]] = {}
        size = 0
        with self._changed:
            for each in self._waiting:
                if not taken or (each.key not in taken and len(taken) < MOST_ITEMS and size + each.size <= MOST_SIZE):
                    taken[each.key] = each
                    size += each.size
            self._waiting = [each for each in self._waiting if taken.get(each.key) is not each]
        return list(taken.values())


@contextmanager
def _collector_paused() -> Iterator[None]:
    """A batch's objects all go when it ends, so looking for cycles among them would waste a third of its time.

    Only the thread that paused the collector resumes it, so batches that overlap cannot keep it off.
    """
    if pausing := gc.isenabled():
        gc.disable()
    try:
        yield
    finally:
        if pausing:
            gc.enable()
