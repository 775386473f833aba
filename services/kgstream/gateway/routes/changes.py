"""Routes by which a page or another system follows the graph: an export, and the changes after it."""

import asyncio
import tempfile
from collections.abc import Iterator
from contextlib import ExitStack
from typing import Annotated, BinaryIO, Literal

import msgspec
from fastapi import Query, Response
from fastapi.responses import StreamingResponse

from kgcore.model.findings import Usage
from kgstream.api import MEDIA_TYPES, Format
from kgstream.api.changes import MAX_CHANGES, ChangePage, Elements
from kgstream.gateway.guard import MIB
from kgstream.gateway.html_export import export_html
from kgstream.gateway.parameters import AsOf, Body, Graph, Name
from kgstream.gateway.routing import Routes

route = Routes("changes")

_MEDIA_TYPES = MEDIA_TYPES | {"html": "text/html"}
_REVISION = {"description": "The revision that the file shows, for `/api/changes`.", "schema": {"type": "integer"}}
_FILE = {"content": {media_type: {} for media_type in _MEDIA_TYPES.values()}, "headers": {"Kg-Revision": _REVISION}}


class Ids(Body):
    """Up to 1,000 ids of entities and relations."""

    ids: list[Name]


class State(msgspec.Struct, frozen=True):
    """`revision` counts the graph's changes. The rest also moves with documents and edits that leave it as it is."""

    revision: int
    documents: int
    removed: int
    edits: int
    usage: Usage


@route("GET", "/state")
def get_state(graph: Graph) -> State:
    """A few counts that a page can poll, to learn when to read again."""
    workspace = graph.workspace
    with workspace.snapshot():
        return State(
            workspace.changes.revision(),
            workspace.documents.page(limit=0).total,
            workspace.documents.page(status="removed", limit=0).total,
            workspace.edits.page(limit=0).total,
            workspace.graph.summary().usage,
        )


@route("GET", "/changes", responses={410: {"description": "That revision is too old, or unknown. Export again."}})
async def list_changes(
    graph: Graph,
    after: Annotated[int, Query(ge=0, description="The revision of an export, or of the last change applied.")],
    limit: Annotated[int, Query(ge=1, le=MAX_CHANGES)] = 100,
) -> ChangePage:
    """The changes that follow a revision, as on `kg.events.changed`."""
    return await graph.changes(after, limit=limit)


@route("POST", "/graph/lookup")
async def look_up_elements(graph: Graph, body: Ids) -> Elements:
    """Whole entities and relations, with all their evidence, read in one state of the graph."""
    return await graph.lookup(body.ids)


@route("GET", "/export", responses={200: _FILE})
async def export_workspace(graph: Graph, format: Literal[Format, "html"] = "json", as_of: AsOf = None) -> Response:
    """The whole graph as a file."""
    # The file is written in full first, so that a failure is an error and never a short file.
    with ExitStack() as on_failure:
        file = on_failure.enter_context(tempfile.TemporaryFile())
        if format == "html":
            revision = await asyncio.to_thread(lambda: export_html(graph.workspace.as_of(as_of), file))
        else:
            revision = await graph.export(file, format, as_of=as_of)
        on_failure.pop_all()
    headers = {
        "content-disposition": f'attachment; filename="graph.{format}"',
        "content-length": str(file.tell()),
        "kg-revision": str(revision),
    }
    return StreamingResponse(_drain(file), media_type=_MEDIA_TYPES[format], headers=headers)


def _drain(file: BinaryIO) -> Iterator[bytes]:
    with file:
        file.seek(0)
        while block := file.read(MIB):
            yield block
