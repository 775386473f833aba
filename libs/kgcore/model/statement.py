"""Statements and values: what one document says of a relation or an entity, with its time and its sentences."""

from collections.abc import Iterable
from datetime import date
from typing import Any, Generic, Literal, TypeVar

import msgspec

from kgcore.text.dates import first_day, last_day

# Evidence is a sentence's position within a group, a span within a document, and a quotation in the graph.
E = TypeVar("E")

StatementStatus = Literal["ended", "ending", "planned", "alleged", "denied"]

# What is denied, or only planned or alleged, goes on an edge of its own, so that no plain query takes it for a fact.
TYPE_PREFIXES: dict[StatementStatus | None, str] = {"denied": "not_", "planned": "planned_", "alleged": "alleged_"}


class Qualifiers(msgspec.Struct, frozen=True, kw_only=True):
    """When and how something holds. A date is a year, a month or a day: `2015`, `2015-06` or `2015-06-30`."""

    since: str | None = msgspec.field(default=None, name="from")
    until: str | None = None
    at: str | None = None
    status: StatementStatus | None = None
    # These are in the text's words, such as a `role`, an `amount` or `according_to`.
    free: dict[str, str] = msgspec.field(default_factory=dict, name="qualifiers")

    @property
    def period(self) -> tuple[date, date]:
        """The first and the last day of the stated time, with the calendar's limits for open ends."""
        since, until = (self.since, self.until) if self.since or self.until else (self.at, self.at)
        return first_day(since) if since else date.min, last_day(until) if until else date.max

    def has_ended(self, written: str | None) -> bool:
        """The graph knows no today, so an `until` is past unless the status or the document's date says otherwise."""
        if not self.until or self.status in ("ended", "ending", "planned"):
            return self.status == "ended"
        return not (written and last_day(written) < first_day(self.until))

    def in_words(self) -> str:
        """Returns a text such as "from 2015, ended, role: chair", which is empty if nothing is stated."""
        times = {"from": self.since, "until": self.until, "at": self.at}
        parts = [*(f"{word} {time}" for word, time in times.items() if time), self.status]
        return ", ".join([*filter(None, parts), *(f"{key}: {text}" for key, text in self.free.items())])


class Statement(Qualifiers, Generic[E], frozen=True, kw_only=True):
    evidence: tuple[E, ...] = ()

    @property
    def content(self) -> str:
        """A key that is equal for two statements if only their evidence differs."""
        return msgspec.json.encode(msgspec.structs.replace(self, evidence=()), order="sorted").decode()


class Value(Statement[E], frozen=True, kw_only=True):
    key: str
    value: str

    def in_full(self) -> str:
        """Returns a text such as "employees: 30 (at 2018)"."""
        return f"{self.key}: {self.value}" + (f" ({words})" if (words := self.in_words()) else "")


S = TypeVar("S", bound=Statement[Any])


def joined(statements: Iterable[S]) -> tuple[S, ...]:
    """Makes one of the statements, or the values, that say the same, and gives it the evidence of them all."""
    alike: dict[str, list[S]] = {}
    for statement in statements:
        alike.setdefault(statement.content, []).append(statement)
    return tuple(
        msgspec.structs.replace(same[0], evidence=tuple(sorted({place for each in same for place in each.evidence})))
        for same in alike.values()
    )


def stored_type(type: str, status: StatementStatus | None) -> str:
    """Returns the type of the edge that holds a statement with this status."""
    return type if status_in(type) == status else TYPE_PREFIXES.get(status, "") + type


def status_in(type: str) -> StatementStatus | None:
    """In `planned_by` and `alleged_by`, the first word is the verb itself and no prefix."""
    marked = (status for status, prefix in TYPE_PREFIXES.items() if type.startswith(prefix) and type != prefix + "by")
    return next(marked, None)
