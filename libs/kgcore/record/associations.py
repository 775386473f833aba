"""Reads which entities belong together: those that a relation joins, and those that one sentence names."""

from collections import defaultdict
from collections.abc import Iterable, Iterator

import msgspec

from kgcore.identity.linking import digest
from kgcore.model.domain import TIME
from kgcore.model.graph import Evidence
from kgcore.model.text import Span
from kgcore.record.changes import Changes
from kgcore.record.lookup import state_of
from kgcore.record.rows import Rows, batches, decode, encode
from kgcore.record.schema import CONTRIBUTION, DOCUMENT_SOURCE, ENTITY, RELATION
from kgcore.record.text_blocks import SpanRef, quote


class _Element(msgspec.Struct, gc=False):
    """These are the few fields that are needed of an entity, a relation or a contribution. Decoding skips the rest."""

    id: str = ""
    family: str = ""
    source: str = ""
    target: str = ""
    text: str = ""
    spans: tuple[Span, ...] = ()


class _Row(msgspec.Struct, gc=False):
    entity: _Element = msgspec.field(default_factory=_Element)
    relation: _Element = msgspec.field(default_factory=_Element)


class Associations:
    def __init__(self, rows: Rows) -> None:
        self._rows = rows

    def version(self) -> str:
        """Returns a text that changes with every commit and edit. No other history of the workspace gives it."""
        with self._rows.read_transaction() as tx:
            state = state_of(tx)
            latest = Changes(self._rows).after(max(state.revision - 1, 0))
            return digest(encode(state).decode(), *(change.id for change in latest))

    def entities(self) -> list[str]:
        """Leaves out dates, which would join whatever happened in the same year."""
        return [row.entity.id for row in self._decoded(ENTITY) if row.entity.family != TIME]

    def related(self) -> Iterator[tuple[str, str]]:
        return ((row.relation.source, row.relation.target) for row in self._decoded(RELATION))

    def sentences(self) -> dict[SpanRef, list[str]]:
        """Maps each sentence to the entities that it is evidence of."""
        named = defaultdict(list)
        for batch in batches(self._rows, CONTRIBUTION):
            for key, value in batch:
                _, id, source = key.split("/", 2)
                if id.startswith("e") and source.startswith(DOCUMENT_SOURCE):
                    said = decode(value, _Element)
                    for span in said.spans:
                        named[source[1:], said.text, span].append(id)
        return named

    def quoted(self, sentences: Iterable[SpanRef]) -> dict[SpanRef, Evidence]:
        with self._rows.read_transaction() as tx:
            return quote(tx, sentences)

    def _decoded(self, table: str) -> Iterator[_Row]:
        return (decode(value, _Row) for batch in batches(self._rows, table) for _, value in batch)
