"""Reads the derived graph. No call sees part of a commit."""

from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from itertools import chain, islice
from typing import Any, TypeVar

from msgspec.structs import replace

from kgcore.identity.candidates import SHOWN_SPANS, ranked
from kgcore.model.graph import Entity, Evidence, Page, Relation, Subgraph, Summary
from kgcore.record import lookup, name_index, quoting, schema, subgraphs
from kgcore.record.lookup import state_of
from kgcore.record.quoting import contribution_range, contributions_in, span_refs
from kgcore.record.rows import BATCH, Rows, Transaction, after, check_page, decode, under
from kgcore.record.schema import ENTITY, RELATION, ShownEntity, ShownRelation, StoredEntity, StoredRelation
from kgcore.record.text_blocks import SpanRef, quote
from kgcore.stores.interface import Column, Range
from kgcore.text.folding import fold
from kgcore.text.sanitize import storable

Element = TypeVar("Element", Entity, Relation)

_SOURCES_PER_VALUE = 20


class Graph:
    def __init__(self, rows: Rows) -> None:
        self._rows = rows

    def entity(self, id: str) -> Entity:
        with self._rows.read_transaction() as tx:
            return lookup.entity_by_id(tx, id).entity

    def entities_by_id(self, ids: Iterable[str]) -> list[Entity]:
        """Returns the entities in the order given, leaving out those that do not exist."""
        with self._rows.read_transaction() as tx:
            return [shown.entity for shown in lookup.load_entities(tx, ids).values()]

    def relation(self, id: str) -> Relation:
        with self._rows.read_transaction() as tx:
            return lookup.relation_by_id(tx, id)

    def resolve(self, name_or_id: str) -> Entity:
        with self._rows.read_transaction() as tx:
            return lookup.resolve(tx, name_or_id).entity

    def with_values(self, name_or_id: str, limit: int) -> Entity:
        return self._with_up_to(self.resolve(name_or_id), limit)

    def with_statements(self, id: str, limit: int) -> Relation:
        return self._with_up_to(self.relation(id), limit)

    def _with_up_to(self, element: Element, limit: int) -> Element:
        """A hub keeps the few of its own row, unless the limit is so high that its sources are worth reading."""
        check_page(0, limit)
        worth_reading = element.sources <= _SOURCES_PER_VALUE * limit
        return with_first(self.completed([element])[0] if worth_reading else element, limit)

    def find(self, text: str, *, limit: int = 20) -> list[Entity]:
        """Searches names and aliases: exact matches, then words and prefixes. Ties go to more documents."""
        check_page(0, limit)
        with self._rows.read_transaction() as tx:
            ranks = {id: rank for rank, id in name_index.matches(tx, text, limit)[: 3 * limit]}
            found = lookup.load_entities(tx, ranks).values()
        best = sorted(found, key=lambda shown: (ranks[shown.entity.id], -shown.entity.sources, -shown.degree))
        return [shown.entity for shown in best[:limit]]

    def named(self, names: Iterable[str]) -> dict[str, list[Entity]]:
        """Maps each name that is in use to at most three of the entities that have it, as their name or an alias."""
        with self._rows.read_transaction() as tx:
            ids = name_index.named_by(tx, names, 3)
            found = lookup.load_entities(tx, chain(*ids.values()))
        return {name: [found[id].entity for id in sorted(each)] for name, each in ids.items()}

    def entities(
        self,
        *,
        type: str | None = None,
        document: str | None = None,
        isolated: bool | None = None,
        offset: int = 0,
        limit: int = 50,
    ) -> Page[Entity]:
        """Lists entities by falling degree, or those of one document in that document's order."""
        check_page(offset, limit)
        with self._rows.read_transaction() as tx:
            if document is not None:
                ids = list(lookup.footprint_of(tx, document).entities)
                if type is not None or isolated is not None:
                    typed = (each for each in lookup.load_entities(tx, ids).values() if _has_type(each.entity, type))
                    ids = [shown.entity.id for shown in typed if isolated in (None, not shown.degree)]
                page = lookup.load_entities(tx, ids[offset : offset + limit]).values()
                return Page(tuple(shown.entity for shown in page), len(ids), offset)

            prefix = ENTITY if type is None else schema.of_type(ENTITY, type)
            start, stop = under(prefix)
            border = prefix + schema.by_degree(0)
            within = {None: Range(start, stop), False: Range(start, border), True: Range(border, stop)}[isolated]
            if type is None:
                every, alone = state_of(tx).entities, state_of(tx).isolated
            else:
                every = _total(tx, schema.ENTITY_TYPES, type)
                alone = 0 if isolated is None else tx.count(Range(border, stop), "b")
            total = {None: every, False: every - alone, True: alone}[isolated]
            found = tx.values(within, ShownEntity, "a" if type is None else "b", limit=limit, offset=offset)
            return Page(tuple(shown.entity for shown in found), total, offset)

    def relations(
        self,
        *,
        entity: str | None = None,
        type: str | None = None,
        document: str | None = None,
        offset: int = 0,
        limit: int = 50,
    ) -> Page[Relation]:
        check_page(offset, limit)
        with self._rows.read_transaction() as tx:
            id = None if entity is None else lookup.resolve(tx, entity).entity.id
            typed = None if type is None else schema.of_type(RELATION, type)
            if document is not None:
                footprint = lookup.footprint_of(tx, document).relations
                ids = [relation for relation, (_, *ends) in footprint.items() if id is None or id in ends]
                if type is not None:
                    ids = [relation.id for relation in lookup.load_relations(tx, ids) if _has_type(relation, type)]
                return Page(tuple(lookup.load_relations(tx, ids[offset : offset + limit])), len(ids), offset)

            parts: list[tuple[Column, str, str | None]]
            if id is not None:
                parts = [("a", f"{RELATION}{id}/", typed), ("b", f"{RELATION}{id}/", typed)]
            else:
                parts = [("c", typed, None) if typed else ("key", RELATION, None)]
            items: list[Relation] = []
            total = 0
            for by, prefix, containing in parts:
                skip, room = max(offset - total, 0), limit - len(items)
                (found,) = tx.scan([under(prefix)], by, limit=room, offset=skip, containing=containing)
                items += [decode(value, ShownRelation).relation for _, value in found]
                if id is not None:
                    total += tx.count(under(prefix), by, containing)
                else:
                    total = state_of(tx).relations if type is None else _total(tx, schema.RELATION_TYPES, type)
            return Page(tuple(items), total, offset)

    def evidence(self, id: str, *, offset: int = 0, limit: int = 50) -> Page[Evidence]:
        """Lists the evidence of an entity or a relation, by document id and then by position."""
        check_page(offset, limit)
        with self._rows.read_transaction() as tx:
            stored = tx.get(ENTITY + storable(id), StoredEntity) or tx.get(RELATION + storable(id), StoredRelation)
            if stored is None:
                (lookup.relation_by_id if id.startswith("r") else lookup.entity_by_id)(tx, id)
            total = stored.tally.spans if stored else 0
            stop = min(offset + limit, total)
            cited = list(islice(_all_span_refs(tx, id, stop), offset, stop)) if offset < stop else []
            return Page(tuple(map(quote(tx, cited).__getitem__, cited)), total, offset)

    def neighbours(self, entity_ids: Sequence[str], *, limit: int = 100) -> Subgraph:
        """Returns the entities that exist, at most `limit` of their relations, and the other ends of those."""
        check_page(0, limit)
        with self._rows.read_transaction() as tx:
            return subgraphs.neighbours(tx, entity_ids, limit)

    def overview(self, *, types: Collection[str] = (), document: str | None = None, limit: int = 300) -> Subgraph:
        """Returns at most `limit` of the best-connected entities, each with at least one relation."""
        check_page(0, limit)
        with self._rows.read_transaction() as tx:
            if document is None:
                return subgraphs.overview(tx, types, limit)
            return subgraphs.document_overview(tx, lookup.footprint_of(tx, document), types, limit)

    def among(self, ids: Sequence[str]) -> Subgraph:
        """Returns those of the entities that are related to each other, and their relations."""
        with self._rows.read_transaction() as tx:
            return subgraphs.among(tx, ids)

    def all_entities(self) -> Iterator[Entity]:
        """Yields entities by id, with all evidence, aliases and values. Only a snapshot makes them one state."""
        return self._stream(ENTITY, Entity)

    def all_relations(self) -> Iterator[Relation]:
        return self._stream(RELATION, Relation)

    def completed(self, elements: Sequence[Element]) -> list[Element]:
        """Gives the entities all their values, or the relations all their statements. It reads every source."""
        cut = {
            each.id: (ENTITY if isinstance(each, Entity) else RELATION) + each.id for each in elements if each.truncated
        }
        if not cut:
            return list(elements)
        kind: Any = StoredEntity if isinstance(elements[0], Entity) else StoredRelation
        with self._rows.read_transaction() as tx:
            whole = _whole(tx, tx.load(cut, kind), SHOWN_SPANS)
        return [whole.get(each.id, each) for each in elements]

    def whole(self, ids: Collection[str]) -> tuple[list[Entity], list[Relation]]:
        """Returns those of the entities and relations that exist, as an export gives them."""
        with self._rows.read_transaction() as tx:
            entities = tx.load({id: ENTITY + storable(id) for id in ids if id[:1] == "e"}, StoredEntity)
            relations = tx.load({id: RELATION + storable(id) for id in ids if id[:1] == "r"}, StoredRelation)
            whole = _whole(tx, {id: stored for id, stored in (entities | relations).items() if _is_cut(stored)}, None)
        return (
            [whole.get(id, stored.entity) for id, stored in entities.items()],
            [whole.get(id, stored.relation) for id, stored in relations.items()],
        )

    def summary(self) -> Summary:
        with self._rows.read_transaction() as tx:
            state = state_of(tx)
            entity_types, relation_types = _counts(tx, schema.ENTITY_TYPES), _counts(tx, schema.RELATION_TYPES)
        return Summary(
            documents=state.documents,
            entities=state.entities,
            relations=state.relations,
            isolated=state.isolated,
            entity_types=entity_types,
            relation_types=relation_types,
            usage=state.usage,
        )

    def _stream(self, table: str, type: type[Element]) -> Iterator[Element]:
        within = under(table)
        kind: Any = StoredEntity if type is Entity else StoredRelation
        while True:
            with self._rows.read_transaction() as tx:
                batch = {stored.shown.id: stored for stored in tx.values(within, kind, limit=BATCH)}
                whole = _whole(tx, {id: stored for id, stored in batch.items() if _is_cut(stored)}, None)
            yield from (whole.get(id, stored.shown) for id, stored in batch.items())
            if len(batch) < BATCH:
                return
            within = after(within, table + max(batch))


def with_first(element: Element, limit: int) -> Element:
    """Cuts an entity's values, or a relation's statements, to the limit."""
    if isinstance(element, Relation):
        cut = len(element.statements) > limit
        return replace(element, statements=element.statements[:limit], truncated=element.truncated or cut)
    properties = dict(islice(element.properties.items(), max(limit, schema.SHOWN_PROPERTIES)))
    cut = element.truncated or len(element.values) > limit
    aliases = element.aliases[: schema.SHOWN_ALIASES]
    return replace(element, aliases=aliases, properties=properties, values=element.values[:limit], truncated=cut)


def _is_cut(stored: StoredEntity | StoredRelation) -> bool:
    """Whether the row may leave out something that the element has."""
    shown = stored.shown
    if isinstance(shown, Entity):
        full = len(shown.aliases) == schema.SHOWN_ALIASES or any(len(v.evidence) == SHOWN_SPANS for v in shown.values)
        if full:
            return True
    return shown.truncated or stored.tally.spans > len(shown.evidence)


def _whole(
    tx: Transaction, rows: Mapping[str, StoredEntity | StoredRelation], most_spans: int | None
) -> dict[str, Any]:
    """Builds each element from all its contributions."""
    found = quoting.all_contributions(tx, list(rows))
    tallies = {id: stored.tally.with_all(ranked(found[id], most_spans)) for id, stored in rows.items()}
    said = {id: tally.all_said() for id, tally in tallies.items()}
    spans = {id: list(islice(span_refs(found[id]), most_spans)) for id in rows}
    quotes = quote(tx, chain(*spans.values(), *map(quoting.refs_of, said.values())))
    whole: dict[str, Entity | Relation] = {}
    for id, stored in rows.items():
        evidence = tuple(map(quotes.__getitem__, spans[id]))
        if isinstance(stored, StoredEntity):
            values = quoting.quoted_values(said[id], quotes)
            whole[id] = tallies[id].entity(id, stored.root, evidence, values, truncated=False)
        else:
            statements = quoting.quoted_statements(said[id], quotes)
            whole[id] = tallies[id].relation(stored.relation, evidence, statements, truncated=False)
    return whole


def _all_span_refs(tx: Transaction, element: str, wanted: int) -> Iterator[SpanRef]:
    within, size = contribution_range(element), min(wanted, BATCH)
    while rows := tx.scan([within], limit=size)[0]:
        yield from span_refs(contributions_in(rows))
        within = after(within, rows[-1][0])


def _counts(tx: Transaction, table: str) -> dict[str, int]:
    counts = sorted(tx.values(under(table), schema.TypeCount), key=lambda each: (-each.count, each.type))
    return {each.type: each.count for each in counts}


def _total(tx: Transaction, table: str, type: str) -> int:
    return sum(each.count for each in tx.values(under(table), schema.TypeCount) if _has_type(each, type))


def _has_type(element: Entity | Relation | schema.TypeCount, wanted: str | None) -> bool:
    return wanted is None or fold(element.type) == fold(wanted)
