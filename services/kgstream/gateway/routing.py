"""FastAPI routes that return msgspec values. The return annotation becomes the response's schema."""

import functools
import inspect
from collections.abc import Callable
from typing import Any, get_type_hints

import msgspec
from fastapi import APIRouter, Response
from starlette.concurrency import run_in_threadpool

from kgstream.gateway.errors import ErrorBody

Handler = Callable[..., Any]

SCHEMAS = "#/components/schemas/"


class Routes:
    """A handler that is not `async` runs in a thread. One that returns a `Response` describes it in `responses`."""

    def __init__(self, tag: str) -> None:
        self.schemas: dict[str, Any] = {}
        failures: dict[int | str, dict[str, Any]] = {
            "4XX": {"description": "The request is refused.", **self._json(ErrorBody)},
            503: {"description": "A store, the broker or the model is down.", **self._json(ErrorBody)},
        }
        self.router = APIRouter(prefix="/api", tags=[tag], responses=failures, default_response_class=Response)

    def __call__(self, method: str, path: str, *, status: int = 200, **options: Any) -> Callable[[Handler], Handler]:
        """`options` are those of FastAPI's routes."""

        def register(handler: Handler) -> Handler:
            returned = get_type_hints(handler)["return"]
            success = {} if returned in (Response, type(None)) else self._json(returned)
            options["responses"] = {status: success} | options.get("responses", {})
            options.update(methods=[method], status_code=status, operation_id=handler.__name__, response_model=None)
            self.router.add_api_route(path, _encoding(handler, status), **options)
            return handler

        return register

    def _json(self, kind: Any) -> dict[str, Any]:
        (schema,), components = msgspec.json.schema_components([kind], ref_template=SCHEMAS + "{name}")
        self.schemas |= components
        return {"content": {"application/json": {"schema": schema}}}


def _encoding(handler: Handler, status: int) -> Handler:
    call = handler if inspect.iscoroutinefunction(handler) else functools.partial(run_in_threadpool, handler)

    @functools.wraps(handler)
    async def endpoint(**arguments: Any) -> Response:
        if isinstance(result := await call(**arguments), Response):
            return result
        if result is None:
            return Response(status_code=status)
        return Response(msgspec.json.encode(result), status, media_type="application/json")

    return endpoint
