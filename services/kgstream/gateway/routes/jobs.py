"""Routes for the runs that are queued or under way, and for their server-sent events.

An event's id is its place in the run's fixed order: `meta`, `progress:GROUPS`, `entities:COUNT`, `relations:COUNT`,
`end`. So a client resumes on any gateway, and none keeps state for it.
"""

import asyncio
import re
from collections.abc import AsyncIterator
from typing import Annotated

import msgspec
from fastapi import Header, Response
from sse_starlette import EventSourceResponse, ServerSentEvent

from kgcore.errors import KgError, Rejected
from kgcore.model.graph import Page
from kgcore.model.record import Outcome
from kgstream.api import Accepted
from kgstream.events import Progress
from kgstream.gateway.errors import ErrorBody
from kgstream.gateway.parameters import Correlation, DocumentId, Graph, Name, Paging, paged
from kgstream.gateway.routing import Routes

route = Routes("jobs")

_PHASES = ("start", "meta", "progress", "entities", "relations", "end")
_EVENT_ID = re.compile(rf"({'|'.join(_PHASES)})(?::([0-9]{{1,9}}))?")
_ITEMS_PER_EVENT = 200
_STREAM = {200: {"content": {"text/event-stream": {}}}, 204: {"description": "The client has had the last event."}}


class Job(msgspec.Struct, frozen=True):
    """A job has `progress` until its run ends, and then `outcome`."""

    progress: Progress | None
    outcome: Outcome | None


@route("GET", "/jobs")
async def list_jobs(graph: Graph, paging: Paging) -> Page[Progress]:
    """Runs that are queued or under way, oldest first."""
    return paged(await graph.jobs(), **paging)


@route("GET", "/jobs/{run}")
async def get_job(graph: Graph, run: Name) -> Job:
    """A run's progress or, once it has ended, its outcome."""
    state = await graph.job(run)
    return Job(state, None) if isinstance(state, Progress) else Job(None, state)


@route("POST", "/documents/cancel", status=204)
async def cancel_document(graph: Graph, id: DocumentId, correlation: Correlation = None) -> None:
    """Stop a document's queued and running jobs. An earlier version stays in the graph."""
    await graph.cancel(id, correlation=correlation)


@route("GET", "/jobs/{run}/events", responses=_STREAM)
async def stream_job(graph: Graph, run: Name, last_event_id: Annotated[str, Header()] = "") -> Response:
    """Server-sent `meta`, `progress`, `entities` and `relations`, then `done` or `error`. Resumes at Last-Event-ID."""
    if not (match := _EVENT_ID.fullmatch(last_event_id or "start")):
        raise Rejected("bad_request", "Last-Event-ID is not the id of an event of this stream.")
    if match[1] == "end":
        # This status tells an EventSource not to connect again.
        return Response(status_code=204)
    watch = graph.watch(run)
    # The first state is fetched before the headers are sent, so that an unknown run is a 404.
    first = await anext(watch)
    return EventSourceResponse(_events(graph, first, watch, match[1], int(match[2] or 0)))


async def _events(
    graph: Graph, state: Progress | Outcome, watch: AsyncIterator[Progress | Outcome], resumed: str, seen: int
) -> AsyncIterator[ServerSentEvent]:
    """The client has had the phases before `resumed`, and that one up to the count `seen`."""
    # This maps each phase that is left to the count that it starts from.
    left = dict.fromkeys(_PHASES[_PHASES.index(resumed) :], 0) | {resumed: seen}
    try:
        if "start" in left:
            yield _event("meta", "meta", Accepted(state.document, state.workspace, state.run))
        while isinstance(state, Progress):
            # The same count may come again, with a total or a reason for waiting.
            if "progress" in left and left["progress"] <= state.finished:
                yield _event("progress", f"progress:{state.finished}", state)
            state = await anext(watch)
        for phase in ("entities", "relations"):
            if phase in left and state.status in ("done", "partial"):
                async for page in _pages(graph, phase, state.document, left[phase]):
                    if page.items or phase != resumed:
                        yield _event(phase, f"{phase}:{page.offset + len(page.items)}", page)
        yield _event("done" if state.status == "done" else "error", "end", state)
    except KgError as error:
        yield _event("error", None, ErrorBody(error.problem))


async def _pages(graph: Graph, kind: str, document: str, offset: int) -> AsyncIterator[Page[object]]:
    read = await asyncio.to_thread(lambda: getattr(graph.workspace.graph, kind))
    while True:
        yield (page := await asyncio.to_thread(read, document=document, offset=offset, limit=_ITEMS_PER_EVENT))
        offset += _ITEMS_PER_EVENT
        if offset >= page.total:
            return


def _event(name: str, id: str | None, body: object) -> ServerSentEvent:
    # Some clients split lines at these, which JSON allows unescaped.
    data = re.sub("[\x85\u2028\u2029]", lambda match: f"\\u{ord(match[0]):04x}", msgspec.json.encode(body).decode())
    return ServerSentEvent(data, event=name, id=id)
