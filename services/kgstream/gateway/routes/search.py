"""Routes for search, passages, paths, conflicts, merge suggestions and answers."""

from typing import Annotated, Any

from fastapi import Query

from kgcore.model.graph import Entity, Page, Subgraph
from kgstream.api import Answer, Hit, Retrieval, Suggestion, Topic, ValueConflict
from kgstream.gateway.parameters import AsOf, Body, Graph, Name, Paging, paged
from kgstream.gateway.routing import Routes

route = Routes("questions")

Documents = Annotated[list[Name] | None, Query(description="Only these documents, by id.")]
Where = Annotated[list[Name] | None, Query(description="Only documents with this metadata, as `key=value`.")]


class Question(Body):
    question: Name
    document: Name | list[Name] | None = None
    where: dict[str, Any] | list[Name] | None = None
    as_of: Name | None = None


@route("GET", "/search")
async def search_entities(
    graph: Graph, q: Name, limit: int = 10, document: Documents = None, where: Where = None
) -> list[Hit]:
    """The entities that best match by name or by meaning."""
    return await graph.search(q, limit=limit, document=document, where=where)


@route("GET", "/search/names")
async def find_names(graph: Graph, q: Name, limit: int = 20) -> list[Entity]:
    """Entities by the start of a name or alias. It needs no embedder, and suits search as you type."""
    return await graph.search_names(q, limit=limit)


@route("GET", "/graph/paths")
async def get_paths(
    graph: Graph, source: Name, target: Name, max_hops: int = 4, limit: int = 5, as_of: AsOf = None
) -> list[Subgraph]:
    """The shortest paths between two entities, given by id or name."""
    return await graph.paths(source, target, max_hops=max_hops, limit=limit, as_of=as_of)


@route("GET", "/graph/conflicts")
async def list_conflicts(graph: Graph, paging: Paging, entity: Name | None = None) -> Page[ValueConflict]:
    """The keys for which documents give different values, at times that overlap or are unknown."""
    return paged(await graph.conflicts(entity), **paging)


@route("GET", "/topics")
async def list_topics(graph: Graph, paging: Paging, entities: int = 8, documents: int = 5) -> Page[Topic]:
    """The graph's clusters, largest first, with their main entities and documents. It needs no model."""
    return await graph.topics(**paging, entities=entities, documents=documents)


@route("GET", "/graph/suggestions")
async def list_suggestions(graph: Graph, entity: Name | None = None, limit: int = 20) -> list[Suggestion]:
    """The pairs of entities that are most likely to be one."""
    return await graph.suggestions(entity, limit=limit)


@route("GET", "/retrieve")
async def retrieve_passages(
    graph: Graph, q: Name, limit: int = 5, document: Documents = None, where: Where = None, as_of: AsOf = None
) -> Retrieval:
    """The passages that together answer a question, best first. No language model is called."""
    return await graph.retrieve(q, limit=limit, document=document, where=where, as_of=as_of)


@route("POST", "/ask")
async def ask_question(graph: Graph, body: Question) -> Answer:
    """Answer from passages and facts and cite them, or say that the graph does not know."""
    return await graph.ask(body.question, document=body.document, where=body.where, as_of=body.as_of)
