"""Wires the routes, the explorer's files and the guard into one application."""

from collections.abc import Callable
from importlib.metadata import version
from pathlib import Path
from typing import Any

from fastapi import FastAPI, Request, Response
from fastapi.responses import FileResponse, PlainTextResponse

from kgstream.api import AsyncKnowledgeGraph
from kgstream.gateway.assets import MEDIA_TYPES, assets
from kgstream.gateway.errors import explain_failures
from kgstream.gateway.guard import Guard
from kgstream.gateway.routes import browse, changes, documents, edits, jobs, reextract, search, submit, workspaces

_ROUTES = [module.route for module in (submit, documents, reextract, jobs, browse, edits, search, changes, workspaces)]


class _Gateway(FastAPI):
    def openapi(self) -> dict[str, Any]:
        """Adds what FastAPI cannot see: the schemas of msgspec values, and the guard's token."""
        document = super().openapi()
        for routes in _ROUTES:
            document["components"]["schemas"] |= routes.schemas
        document["components"]["securitySchemes"] = {"token": {"type": "http", "scheme": "bearer"}}
        document["security"] = [{"token": []}] if self.state.graph.settings.http_token else []
        return document


def create_app(graph: AsyncKnowledgeGraph) -> FastAPI:
    # FastAPI's own reference pages load their scripts from a CDN.
    app = _Gateway(title="kgstream", docs_url=None, redoc_url=None, redirect_slashes=False)
    app.version = version("kgstream")
    app.summary = "Documents in, a knowledge graph out, with every fact pointing at its sentence."
    app.state.graph = graph
    # This holds each workspace's last undo, so that it can be taken back.
    app.state.last_undone = {}
    for routes in _ROUTES:
        app.include_router(routes.router)

    files = {f"/static/{name}": path for name, path in assets().items()}
    files |= {"/": assets()["index.html"], "/docs": assets()["reference.html"]}
    for url, path in files.items():
        app.add_route(url, _serving(path), include_in_schema=False)
    app.add_route("/healthz", lambda _: PlainTextResponse("ok\n"), include_in_schema=False)

    explain_failures(app)
    public = {*files, "/healthz", "/openapi.json"}
    app.add_middleware(Guard, graph.settings, public=public, large=submit.LARGE_PATHS)
    return app


def _serving(path: Path) -> Callable[[Request], Response]:
    return lambda _: FileResponse(path, media_type=MEDIA_TYPES[path.suffix])
