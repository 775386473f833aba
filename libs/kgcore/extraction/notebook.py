"""The notes of one pass over one group, bounded in number and size whatever the model writes."""

from collections import Counter
from typing import Literal

from kgcore.model.findings import Note, Step

Kind = Literal["line", "entity", "property", "relation"]

_MOST_PER_REASON = 100
_LONGEST_LINE = 300


def excerpt(text: str, length: int = _LONGEST_LINE) -> str:
    return text if len(text) <= length else f"{text[: length - 1]}…"


def whereabouts(answer: str) -> str:
    """For an error message, which must not quote the answer: events outlive a purge of the document."""
    return "The document's report has a sample." if answer.strip() else "It was empty."


class Notebook:
    def __init__(self, step: Step, group: int) -> None:
        self._step, self._group = step, group
        self._notes: list[Note] = []
        self._counts: Counter[str] = Counter()

    def drop(self, reason: str, line: str, *, kind: Kind = "line", detail: str = "") -> None:
        self._counts[reason] += 1
        if self._counts[reason] <= _MOST_PER_REASON:
            self._notes.append(self._note(kind, reason, excerpt(line, 80), detail, excerpt(line)))

    def notes(self) -> tuple[Note, ...]:
        beyond = (
            self._note("line", reason, f"{more} more lines", "Too many to list.", "", more)
            for reason, count in self._counts.items()
            if (more := count - _MOST_PER_REASON) > 0
        )
        return (*self._notes, *beyond)

    def _note(self, kind: Kind, reason: str, subject: str, detail: str, line: str, count: int = 1) -> Note:
        return Note(
            step=self._step,
            action="dropped",
            kind=kind,
            reason=reason,
            subject=subject,
            detail=detail,
            line=line,
            group=self._group,
            count=count,
        )
