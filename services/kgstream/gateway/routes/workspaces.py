"""Routes for the server and for a workspace as a whole: health, domains and usage."""

from importlib.metadata import version
from typing import Any

import msgspec

from kgcore.domains.presets import PRESETS
from kgcore.model.domain import Domain
from kgcore.model.findings import Usage
from kgcore.model.graph import Page
from kgstream.gateway.parameters import Graph, Name, Paging, Server, paged
from kgstream.gateway.routing import Routes

route = Routes("workspaces")


class Health(msgspec.Struct, frozen=True):
    """`model` is null when this process has no endpoint, and so uses the built-in model."""

    version: str
    model: str | None
    max_file_mb: int


class DomainSummary(msgspec.Struct, frozen=True):
    name: str
    description: str


class DocumentUsage(msgspec.Struct, frozen=True):
    document: str
    title: str | None
    model: str | None
    usage: Usage


class UsageReport(msgspec.Struct, frozen=True):
    """The workspace's total, and each document's last run."""

    total: Usage
    documents: Page[DocumentUsage]


@route("GET", "/health")
async def get_health(server: Server) -> Health:
    """Answers 503, with the cause, unless the graph store and the broker (if there is one) can be reached."""
    await server.ping_store()
    await server.jobs()
    settings = server.settings
    return Health(version("kgstream"), settings.llm_model if settings.llm_url else None, settings.max_file_mb)


@route("GET", "/workspaces")
async def list_workspaces(server: Server, paging: Paging) -> Page[str]:
    """The workspaces that hold something. One comes to exist with its first document."""
    return paged(await server.workspaces(), **paging)


@route("GET", "/domains")
def list_domains(server: Server, paging: Paging) -> Page[DomainSummary]:
    """The built-in and drop-in domains."""
    domains = server.domains
    return paged([DomainSummary(name, domains.get(name).description) for name in domains.names()], **paging)


@route("GET", "/domains/{name}")
def get_domain(server: Server, name: Name) -> Domain:
    """One domain's types, guidance and examples."""
    return server.domains.get(name)


@route("GET", "/domain-draft")
async def draft_domain(graph: Graph) -> dict[str, Any]:
    """A domain file with the types that the workspace has met."""
    return await graph.draft_domain()


@route("GET", "/presets")
def list_presets() -> list[str]:
    """The values of `filtering`."""
    return list(PRESETS)


@route("GET", "/usage")
def get_usage(graph: Graph, paging: Paging) -> UsageReport:
    """Model calls, tokens and latency."""
    page = graph.workspace.documents.page(**paging)
    rows = tuple(
        DocumentUsage(document.id, document.title, run.model if run else None, run.usage if run else Usage())
        for document in page.items
        for run in [document.last_run]
    )
    return UsageReport(graph.workspace.graph.summary().usage, Page(rows, page.total, page.offset))
