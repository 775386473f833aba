"""Search, paths, merge suggestions and answers."""

from typing import Annotated

from fastapi import Query

from kgcore.model.graph import Entity, Subgraph
from kgcore.query.ask import Answer, ask
from kgcore.query.paths import find_paths
from kgcore.query.search import Hit, search
from kgcore.query.suggestions import Suggestion, suggest_merges
from kgstream.gateway.parameters import Body, Context, Name
from kgstream.gateway.routing import Routes

route = Routes("questions")

Few = Annotated[int, Query(ge=1, le=100)]


class Question(Body):
    question: Name


@route("GET", "/search")
def search_entities(context: Context, q: Name, limit: Few = 10) -> list[Hit]:
    """The entities that best match by name or by meaning."""
    return search(context.workspace, context.engine.index, q, limit=limit)


@route("GET", "/search/names")
def find_names(context: Context, q: Name, limit: Few = 20) -> list[Entity]:
    """Entities by the start of a name or alias. It needs no embedder, and suits search as you type."""
    return context.workspace.graph.find(q, limit=limit)


@route("GET", "/graph/paths")
def get_paths(
    context: Context, source: Name, target: Name, max_hops: Annotated[int, Query(ge=1, le=6)] = 4, limit: Few = 5
) -> list[Subgraph]:
    """The shortest paths between two entities, given by id or name."""
    return find_paths(context.workspace, source, target, max_hops=max_hops, limit=limit)


@route("GET", "/graph/suggestions")
def list_suggestions(context: Context, entity: Name | None = None, limit: Few = 20) -> list[Suggestion]:
    """The pairs of entities that are most likely to be one."""
    return suggest_merges(context.workspace, context.engine.index, entity=entity, limit=limit)


@route("POST", "/ask")
async def ask_question(context: Context, body: Question) -> Answer:
    """Answer from the graph's facts and cite their sentences, or say that the graph does not know."""
    return await ask(context.workspace, context.engine.index, context.engine.client, body.question)
