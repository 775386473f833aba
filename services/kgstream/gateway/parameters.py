"""The parameters that routes share: checked text, a page, a document's id and the request's workspace."""

from collections.abc import Sequence
from typing import Annotated, TypedDict, TypeVar

from fastapi import Depends, Header, Query, Request
from pydantic import BaseModel, BeforeValidator, ConfigDict, Field

from kgcore.intake.submissions import check_id
from kgcore.intake.validation import MAX_ID
from kgcore.model.graph import Page
from kgcore.model.run import DEFAULT_WORKSPACE
from kgcore.text.sanitize import storable
from kgstream.api import AsyncKnowledgeGraph

T = TypeVar("T")

MAX_PAGE = 500
MAX_OFFSET = 1_000_000_000


def _storable(value: object) -> object:
    return storable(value) if isinstance(value, str) else value


Text = Annotated[str, Field(max_length=10_000), BeforeValidator(_storable)]
Name = Annotated[str, Field(min_length=1, max_length=2_000), BeforeValidator(_storable)]
Offset = Annotated[int, Query(ge=0, le=MAX_OFFSET)]


class Body(BaseModel):
    """A misspelt field is refused, not ignored."""

    model_config = ConfigDict(extra="forbid")


class _Paging(TypedDict):
    offset: int
    limit: int


async def _paging(offset: Offset = 0, limit: Annotated[int, Query(ge=1, le=MAX_PAGE)] = 50) -> _Paging:
    return _Paging(offset=offset, limit=limit)


def paged(items: Sequence[T], offset: int, limit: int) -> Page[T]:
    return Page(tuple(items[offset : offset + limit]), len(items), offset)


async def _any_workspace(request: Request) -> AsyncKnowledgeGraph:
    graph: AsyncKnowledgeGraph = request.app.state.graph
    return graph


# A route that concerns the whole server takes this, and so has no `workspace` parameter.
Server = Annotated[AsyncKnowledgeGraph, Depends(_any_workspace)]


async def _requested_workspace(server: Server, workspace: Name = DEFAULT_WORKSPACE) -> AsyncKnowledgeGraph:
    return server.in_workspace(workspace)


async def _document_id(
    id: Annotated[Name, Query(description="The document's id, with no control character.", max_length=MAX_ID)],
) -> str:
    # The id travels in the query, because clients and proxies would rewrite `..` and `/` in the path.
    return check_id(id)


Graph = Annotated[AsyncKnowledgeGraph, Depends(_requested_workspace)]
Paging = Annotated[_Paging, Depends(_paging)]
DocumentId = Annotated[str, Depends(_document_id)]
Correlation = Annotated[str | None, Header(alias="Kg-Correlation", description="Comes back on the events.")]
AsOf = Annotated[str | None, Query(description="A year, a month or a day: 2019, 2019-06 or 2019-06-30.")]
