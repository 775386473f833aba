"""Routes that take new documents, as JSON or as files."""

import asyncio
from collections.abc import Iterable
from contextlib import suppress
from typing import Annotated, Any, Literal

from fastapi import Form, Query, Request, UploadFile
from msgspec.structs import replace
from pydantic import create_model

from kgcore.errors import Conflict, NotFound, Problem, Rejected
from kgcore.intake.options import option_fields
from kgcore.intake.submissions import Refused, SubmissionBody, accepted, check_correlation, expand, parse_json
from kgcore.model.run import DEFAULT_WORKSPACE, Submission
from kgcore.reading.decoding import check_size
from kgstream.api import Accepted, Receipt
from kgstream.gateway.parameters import Body, Correlation, Graph, Name
from kgstream.gateway.routing import SCHEMAS, Routes

route = Routes("documents")

LARGE_PATHS = ("/api/documents", "/api/documents/upload")

Item = Submission | Refused
IfExists = Annotated[
    Literal["replace", "update", "skip", "refuse"],
    Query(
        description="For an id that is taken. `update` replaces, with the stored domain and filtering as defaults. "
        "`skip` leaves those documents out, and `refuse` queues nothing."
    ),
]


class _File(Body):
    file: UploadFile
    id: Name | None = None
    title: Name | None = None
    date: Name | None = None
    encoding: Name | None = None
    correlation: str | None = None


Upload = create_model(
    "Upload",
    __doc__="A file, with the options of `kg.ingest`. Its id is its name unless `id` is given.",
    __base__=_File,
    **option_fields(validated=False),
)


def _submission_body() -> dict[str, Any]:
    schema = SubmissionBody.model_json_schema(ref_template=SCHEMAS + "{model}")
    route.schemas |= schema.pop("$defs", {})
    return {"requestBody": {"required": True, "content": {"application/json": {"schema": schema}}}}


def _with_correlation(submission: Submission, header: str | None) -> Submission:
    if header is None or submission.correlation is not None:
        return submission
    return replace(submission, correlation=check_correlation(header))


async def _settled(graph: Graph, items: Iterable[Item], if_exists: str) -> Iterable[Item]:
    """Applies `if_exists` to the documents whose ids are stored or queued. Iterating over the result blocks."""
    if if_exists == "replace":
        return items
    documents, queued = graph.workspace.documents, {job.document for job in await graph.jobs()}

    def is_taken(item: Item) -> bool:
        with suppress(NotFound):
            return isinstance(item, Submission) and (item.id in queued or bool(documents.get(item.id)))
        return False

    def updated(item: Item) -> Item:
        with suppress(NotFound):
            if isinstance(item, Submission):
                given, stored = item.options, documents.submission(item.id).options
                kept = {name: getattr(given, name) or getattr(stored, name) for name in ("domain", "filtering")}
                return replace(item, options=replace(given, **kept))
        return item

    def skipped(item: Item) -> Item:
        return Refused(item.id, item.workspace, _exists([str(item.id)]), item.correlation) if is_taken(item) else item

    if if_exists != "refuse":
        return map(updated if if_exists == "update" else skipped, items)
    listed = await asyncio.to_thread(list, items)
    if taken := await asyncio.to_thread(lambda: [str(item.id) for item in listed if is_taken(item)]):
        raise Conflict.of(_exists(taken))
    return listed


def _exists(ids: list[str]) -> Problem:
    more = f" and {len(ids) - 3:,} more" if len(ids) > 3 else ""
    return Problem("document_exists", f"The workspace already has {', '.join(map(repr, ids[:3]))}{more}.")


@route("POST", "/documents", status=202, openapi_extra=_submission_body())
async def add_text(
    request: Request, graph: Graph, if_exists: IfExists = "replace", correlation: Correlation = None
) -> Accepted:
    """Queue a document given as the JSON of `kg.ingest`. It replaces a document of the same id."""
    submission = accepted(await asyncio.to_thread(parse_json, await request.body()))
    if "workspace" in request.query_params:
        if submission.workspace not in (graph.name, DEFAULT_WORKSPACE):
            raise Rejected("bad_workspace", "The URL and the body name different workspaces.")
        submission = replace(submission, workspace=graph.name)
    items = await _settled(graph, [_with_correlation(submission, correlation)], if_exists)
    return await graph.enqueue(*await asyncio.to_thread(lambda: list(items)))


@route("POST", "/documents/upload", status=202)
async def upload_file(
    graph: Graph,
    upload: Annotated[Upload, Form(media_type="multipart/form-data")],
    if_exists: IfExists = "replace",
    correlation: Correlation = None,
) -> Receipt:
    """Queue a file of any supported kind. JSON Lines gives one document a line, and its bad lines are `skipped`."""
    given = {name: value for name, value in dict(upload).items() if value is not None}
    file: UploadFile = given.pop("file")
    check_size(file.size or 0, graph.settings.max_file_bytes)
    fields = {"id": file.filename, "filename": file.filename, "data": await file.read()}
    submission = _with_correlation(graph.submission(**fields | given), correlation)
    await graph.check_for_queue(submission.options)
    receipt = Receipt()
    async for result in graph.enqueue_each(await _settled(graph, expand(submission), if_exists)):
        if isinstance(result, Accepted):
            receipt.accepted.append(result)
        else:
            receipt.skipped.append(result)
    return receipt
