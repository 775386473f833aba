"""Finds the keys of an entity for which documents give different values, at times that overlap or are unknown."""

from bisect import bisect_right
from collections.abc import Iterable, Iterator
from datetime import date
from heapq import heappop, heappush
from itertools import chain, groupby
from typing import NamedTuple

import msgspec

from kgcore.model.graph import Entity, GraphValue
from kgcore.model.statement import TYPE_PREFIXES
from kgcore.record.rows import batches, decode
from kgcore.record.schema import ENTITY, ShownEntity
from kgcore.record.workspace import Workspace
from kgcore.text.folding import fold_text


class ValueConflict(msgspec.Struct, frozen=True, kw_only=True):
    """Each of `values` disagrees with another of them. `entity` is an id, and `name` that entity's name."""

    entity: str
    name: str
    key: str
    values: tuple[GraphValue, ...]


class _Version(NamedTuple):
    """One value for one period, which several documents may give."""

    last: date
    first: date
    text: str


def find_conflicts(workspace: Workspace, entity: str | None) -> list[ValueConflict]:
    graph = workspace.graph
    with workspace.snapshot():
        entities = graph.completed(
            [graph.resolve(entity)] if entity is not None else [*_with_several_values(workspace)]
        )
        return sorted(chain.from_iterable(map(_conflicts_of, entities)), key=lambda each: (each.name, each.key))


def _with_several_values(workspace: Workspace) -> Iterator[Entity]:
    for batch in batches(workspace.passages.rows, ENTITY):
        shown = (decode(row, ShownEntity).entity for _, row in batch)
        yield from (each for each in shown if each.truncated or len(each.values) > 1)


def _conflicts_of(entity: Entity) -> Iterator[ValueConflict]:
    for key, values in groupby(entity.values, key=lambda value: value.key):
        if rivals := disputed(values):
            yield ValueConflict(entity=entity.id, name=entity.name, key=key, values=rivals)


def disputed(of_key: Iterable[GraphValue]) -> tuple[GraphValue, ...]:
    """Returns those of one key's values that another document contradicts."""
    values = [value for value in of_key if value.document is not None and value.status not in TYPE_PREFIXES]
    versions = [_Version(value.period[1], value.period[0], fold_text(value.value)) for value in values]
    documents: dict[_Version, set[str | None]] = {}
    given: dict[tuple[str | None, str], list[_Version]] = {}
    for version, value in zip(versions, values, strict=True):
        documents.setdefault(version, set()).add(value.document)
        given.setdefault((value.document, version.text), []).append(version)

    def contradicts(one: _Version, other: _Version) -> bool:
        """A document that gives both values for that time, such as two occupations, contradicts neither."""
        return any(
            not any(own.first <= other.last and other.first <= own.last for own in given.get((id, other.text), ()))
            for id in documents[one]
        )

    # This sweeps through time, so that a long series of measurements is not compared pair by pair.
    ordered = sorted(documents, key=lambda version: version.first)
    starts = [version.first for version in ordered]
    begun: list[_Version] = []
    rivalled = set()
    for at, version in enumerate(ordered):
        while begun and begun[0].last < version.first:
            heappop(begun)
        later = map(ordered.__getitem__, range(at + 1, bisect_right(starts, version.last)))
        rivals = (other for other in chain(begun, later) if other.text != version.text)
        if any(contradicts(version, other) and contradicts(other, version) for other in rivals):
            rivalled.add(version)
        heappush(begun, version)
    return tuple(value for version, value in zip(versions, values, strict=True) if version in rivalled)
