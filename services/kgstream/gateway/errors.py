"""Turns every failure into `{"error": {"code", "message"}}`, with the HTTP status that fits its type."""

from collections.abc import Mapping
from http import HTTPStatus
from typing import Any

import msgspec
from fastapi import FastAPI, Request, Response
from fastapi.exceptions import RequestValidationError
from starlette.exceptions import HTTPException
from starlette.requests import ClientDisconnect

from kgcore.errors import Conflict, Gone, KgError, NotFound, Problem, Rejected, TooLarge
from kgcore.intake.validation import TOO_DEEP

_FAULTS_SHOWN = 5
# The first match counts, so subclasses come first.
_STATUSES = {NotFound: 404, Conflict: 409, Gone: 410, TooLarge: 413, Rejected: 422, KgError: 503}


class ErrorBody(msgspec.Struct, frozen=True):
    error: Problem


def refusal(status: int, code: str, message: str, headers: Mapping[str, str] | None = None) -> Response:
    body = ErrorBody(Problem(code, message.encode(errors="replace").decode()))
    return Response(msgspec.json.encode(body), status, headers, media_type="application/json")


def explain_failures(app: FastAPI) -> None:
    @app.exception_handler(KgError)
    async def _known(_: Request, error: KgError) -> Response:
        status = next(status for kind, status in _STATUSES.items() if isinstance(error, kind))
        return refusal(status, error.problem.code, error.problem.message)

    @app.exception_handler(RequestValidationError)
    async def _invalid(_: Request, error: RequestValidationError) -> Response:
        return refusal(422, "bad_request", " ".join(map(_describe, error.errors()[:_FAULTS_SHOWN])))

    @app.exception_handler(HTTPException)
    async def _unrouted(request: Request, error: HTTPException) -> Response:
        if isinstance(error.__cause__, RecursionError):
            return refusal(422, "too_deep", TOO_DEEP)
        if error.status_code == 405:
            allowed = _methods_at(request)
            return refusal(405, "method_not_allowed", f"This route takes {allowed}.", {"allow": allowed})
        code = "too_large" if error.status_code == 413 else HTTPStatus(error.status_code).name.lower()
        message = "There is no such route; /docs lists them." if error.status_code == 404 else error.detail
        return refusal(error.status_code, code, message, error.headers)

    @app.exception_handler(ClientDisconnect)
    async def _cut(*_: object) -> Response:
        return refusal(400, "bad_request", "The request ended before its body did.")

    @app.exception_handler(Exception)
    async def _unexpected(*_: object) -> Response:
        return refusal(500, "internal_error", "The gateway failed unexpectedly. Its log has the details.")


def _methods_at(request: Request) -> str:
    """Lists every method of the path. Starlette would name only those of the path's first handler."""
    path = getattr(request.scope.get("route"), "path_format", "")
    return ", ".join(request.app.openapi()["paths"].get(path, ["get"])).upper()


def _describe(fault: Mapping[str, Any]) -> str:
    if fault["type"] == "json_invalid":
        return f"The body is not valid JSON: {fault['ctx']['error']}."
    if len(fault["loc"]) == 1:
        return "The body must be a JSON object, sent with `Content-Type: application/json`."
    field = ".".join(map(str, fault["loc"][1:]))
    return f"{field[:100]}: {fault['msg'].removeprefix('Value error, ')}."
