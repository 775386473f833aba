"""New documents, as JSON or as files."""

import asyncio
from typing import Annotated, Any

import msgspec
from fastapi import Form, Request, UploadFile

from kgcore.errors import Problem, Rejected
from kgcore.model.run import DEFAULT_WORKSPACE, Depth, StrategyName, Submission
from kgcore.reading.submissions import Refused, SubmissionBody, expand, parse_fields, parse_json
from kgstream.desk.base import Desk
from kgstream.gateway.guard import MIB
from kgstream.gateway.parameters import Body, Name, TheDesk, TheEngine, WorkspaceName
from kgstream.gateway.routing import SCHEMAS, Routes

route = Routes("documents")

LARGE_PATHS = ("/api/documents", "/api/documents/upload")


class Accepted(msgspec.Struct, frozen=True):
    """A run that has been queued. `/api/jobs/{run}` follows it."""

    document: str
    workspace: str
    run: str


class Skipped(msgspec.Struct, frozen=True):
    document: str | None
    error: Problem


class Receipt(msgspec.Struct, frozen=True):
    accepted: list[Accepted]
    skipped: list[Skipped]


class Upload(Body):
    """A file, with the options of `kg.ingest`. Its id is its name unless `id` is given."""

    file: UploadFile
    id: Name | None = None
    title: Name | None = None
    encoding: Name | None = None
    domain: Name | None = None
    filtering: Name | None = None
    depth: Depth | None = None
    strategy: StrategyName | None = None
    compress: bool | None = None
    token_budget: int | None = None


async def accept(desk: Desk, submission: Submission) -> Accepted:
    return Accepted(submission.id, submission.workspace, await desk.submit(submission))


def _submission_body() -> dict[str, Any]:
    schema = SubmissionBody.model_json_schema(ref_template=SCHEMAS + "{model}")
    route.schemas |= schema.pop("$defs", {})
    return {"requestBody": {"required": True, "content": {"application/json": {"schema": schema}}}}


@route("POST", "/documents", status=202, openapi=_submission_body())
async def add_text(request: Request, desk: TheDesk, workspace: WorkspaceName) -> Accepted:
    """Queue a document given as the JSON of `kg.ingest`. It replaces a document of the same id."""
    submission = _or_raise(await asyncio.to_thread(parse_json, await request.body()))
    if "workspace" in request.query_params:
        if submission.workspace not in (workspace, DEFAULT_WORKSPACE):
            raise Rejected("bad_workspace", "The URL and the body name different workspaces.")
        submission = msgspec.structs.replace(submission, workspace=workspace)
    return await accept(desk, submission)


@route("POST", "/documents/upload", status=202)
async def upload_file(
    upload: Annotated[Upload, Form(media_type="multipart/form-data")],
    engine: TheEngine,
    desk: TheDesk,
    workspace: WorkspaceName,
) -> Receipt:
    """Queue a file of any supported kind. JSON Lines gives one document a line, and its bad lines are `skipped`."""
    file, limit = upload.file, engine.settings.max_file_mb
    if (file.size or 0) > limit * MIB:
        raise Rejected("too_large", f"The file is over the limit of {limit} MiB (KGSTREAM_MAX_FILE_MB).")
    fields = {"id": file.filename, "filename": file.filename, "workspace": workspace, "data": await file.read()}
    given = upload.model_dump(exclude={"file"}, exclude_none=True)
    documents = expand(_or_raise(parse_fields(fields | given)))
    receipt = Receipt([], [])
    while (document := await asyncio.to_thread(next, documents, None)) is not None:
        if isinstance(document, Refused):
            receipt.skipped.append(Skipped(document.id, document.problem))
        else:
            receipt.accepted.append(await accept(desk, document))
    return receipt


def _or_raise(parsed: Submission | Refused) -> Submission:
    if isinstance(parsed, Refused):
        raise Rejected(parsed.problem.code, parsed.problem.message)
    return parsed
