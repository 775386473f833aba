"""Routes that list and fetch entities, relations and their evidence."""

from collections import Counter
from typing import Annotated

import msgspec
from fastapi import Query
from msgspec.structs import replace

from kgcore.model.graph import Entity, Evidence, Page, Relation, Subgraph, Summary
from kgcore.model.statement import S
from kgstream.gateway.parameters import AsOf, Graph, Name, Paging
from kgstream.gateway.routing import Routes

route = Routes("graph")

Repeated = Annotated[list[Name], Query(default_factory=list, max_length=100)]
Size = Annotated[int, Query(ge=1, le=1000)]


class RelationPage(msgspec.Struct, frozen=True):
    """`entities` are the ends of `items`, without their evidence."""

    items: tuple[Relation, ...]
    total: int
    offset: int
    entities: tuple[Entity, ...]


@route("GET", "/graph/summary")
def get_summary(graph: Graph, document: Name | None = None) -> Summary:
    """Counts of documents, entities and relations, and of each type; with `document`, of what that one gave."""
    reader = graph.workspace.graph
    with graph.workspace.snapshot():
        whole = reader.summary()
        if document is None:
            return whole
        entities = reader.entities(document=document, limit=whole.entities).items
        relations = reader.relations(document=document, limit=whole.relations).items
        return replace(
            whole,
            entities=len(entities),
            relations=len(relations),
            isolated=reader.entities(document=document, isolated=True, limit=0).total,
            entity_types=dict(Counter(each.type for each in entities).most_common()),
            relation_types=dict(Counter(each.type for each in relations).most_common()),
        )


@route("GET", "/graph/overview")
def get_overview(
    graph: Graph, type: Repeated, entity: Repeated, document: Name | None = None, limit: Size = 300, as_of: AsOf = None
) -> Subgraph:
    """The best-connected entities and the relations among them, without evidence.

    `type` may be repeated. So may `entity`, an id, which gives just those entities in place of the best-connected.
    """
    reader = graph.workspace.as_of(as_of).graph
    found = reader.among(entity) if entity else reader.overview(types=tuple(type), document=document, limit=limit)
    return _without_evidence(found)


@route("GET", "/graph/entities")
def list_entities(
    graph: Graph, paging: Paging, type: Name | None = None, document: Name | None = None, isolated: bool | None = None
) -> Page[Entity]:
    """Entities; with `isolated`, only those that have no relation."""
    return graph.workspace.graph.entities(type=type, document=document, isolated=isolated, **paging)


@route("GET", "/graph/entities/{id}")
def get_entity(graph: Graph, id: Name, limit: Size = 50, as_of: AsOf = None) -> Entity:
    """One entity, with its first few sentences and up to `limit` values."""
    reader = graph.workspace.as_of(as_of).graph
    return reader.with_values(reader.entity(id).id, limit)


@route("GET", "/graph/entities/{id}/neighbours")
def get_neighbours(graph: Graph, id: Name, limit: Size = 100, as_of: AsOf = None) -> Subgraph:
    """An entity, up to `limit` of its relations and their other ends, without evidence."""
    reader = graph.workspace.as_of(as_of).graph
    return _without_evidence(reader.neighbours([reader.entity(id).id], limit=limit))


@route("GET", "/graph/relations")
def list_relations(
    graph: Graph,
    paging: Paging,
    entity: Name | None = None,
    type: Name | None = None,
    document: Name | None = None,
    as_of: AsOf = None,
) -> RelationPage:
    """Relations; with `entity`, those from and to that id. `as_of` leaves out of each page those that it hides."""
    reader = graph.workspace.as_of(as_of).graph
    page = reader.relations(entity=entity, type=type, document=document, **paging)
    ends = reader.entities_by_id(sorted({end for relation in page.items for end in (relation.source, relation.target)}))
    return RelationPage(page.items, page.total, page.offset, _without_evidence(Subgraph(entities=tuple(ends))).entities)


@route("GET", "/graph/relations/{id}")
def get_relation(graph: Graph, id: Name, limit: Size = 50) -> Relation:
    """One relation, with its first few sentences and up to `limit` statements."""
    return graph.workspace.graph.with_statements(id, limit)


@route("GET", "/graph/evidence/{id}")
def list_evidence(graph: Graph, id: Name, paging: Paging) -> Page[Evidence]:
    """Every sentence that supports an entity or a relation."""
    return graph.workspace.graph.evidence(id, **paging)


def _without_evidence(graph: Subgraph) -> Subgraph:
    """Sentences are most of a subgraph's bytes, and a drawing needs none."""
    return Subgraph(
        entities=tuple(replace(each, evidence=(), values=_unquoted(each.values)) for each in graph.entities),
        relations=tuple(replace(each, evidence=(), statements=_unquoted(each.statements)) for each in graph.relations),
        truncated=graph.truncated,
    )


def _unquoted(statements: tuple[S, ...]) -> tuple[S, ...]:
    return tuple(replace(each, evidence=()) for each in statements)
