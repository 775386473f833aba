"""Draws a bar for each document under way, if standard error is a terminal."""

import sys
from typing import TYPE_CHECKING, Self

from kgstream.cli.output.terminal import brief, console, printable

if TYPE_CHECKING:
    from rich.progress import Progress, TaskID


class Bars:
    def __init__(self, unit: str = "groups") -> None:
        self._progress = _display(unit) if sys.stderr.isatty() else None
        self._tasks: dict[str, TaskID] = {}

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        if self._progress and self._progress.live.is_started:
            self._progress.stop()

    def update(self, key: str, label: str, finished: int, total: int) -> None:
        if not self._progress:
            return
        if key not in self._tasks:
            # The display starts late, since a model's download draws its own bar first.
            self._progress.start()
            self._tasks[key] = self._progress.add_task(printable(brief(label, 40)), total=None)
        self._progress.update(self._tasks[key], completed=finished, total=total or None)

    def end(self, key: str) -> None:
        if self._progress and key in self._tasks:
            self._progress.remove_task(self._tasks.pop(key))
        if not self._tasks:
            self.__exit__()


def _display(unit: str) -> "Progress":
    from rich.progress import BarColumn, MofNCompleteColumn, Progress, TextColumn, TimeElapsedColumn

    columns = TextColumn("{task.description}", markup=False), BarColumn(), MofNCompleteColumn(), TextColumn(unit)
    err, out = console(stderr=True), console()
    return Progress(*columns, TimeElapsedColumn(), console=err, transient=True, redirect_stdout=out.is_terminal)
