"""Routes that give a stored document's status, text and report, and that remove, restore and purge it."""

import asyncio
from typing import Literal

import msgspec

from kgcore.model.graph import Document, Page, Report
from kgcore.model.notes import Note
from kgcore.model.record import Assessment, Outcome, Unread
from kgcore.text.folding import fold_text
from kgstream.api import TextSlice
from kgstream.gateway.parameters import MAX_OFFSET, Correlation, DocumentId, Graph, Offset, Paging, Text, paged
from kgstream.gateway.routing import Routes

route = Routes("documents")

MAX_PASSAGE = 100_000


class RunReport(msgspec.Struct, frozen=True):
    """How a document's last run went. `notes` are what it dropped, repaired and merged.

    `kept` names the entities that it kept and that match `q`, and `in_text` says whether its text holds `q`.
    `has_text` is false if its file could not be read, so that a retry cannot help.
    """

    outcome: Outcome
    assessment: Assessment
    unread: tuple[Unread, ...]
    notes: Page[Note]
    kept: list[str]
    in_text: bool
    has_text: bool


@route("GET", "/documents")
def list_documents(
    graph: Graph,
    paging: Paging,
    q: Text = "",
    status: Literal["done", "partial", "failed", "superseded", "cancelled", "removed"] | None = None,
) -> Page[Document]:
    """Stored documents by id; `q` matches ids and titles. One whose first run is under way is among the jobs."""
    return graph.workspace.documents.page(query=q or None, status=status, **paging)


@route("GET", "/documents/status")
def get_document(graph: Graph, id: DocumentId) -> Document:
    """One document's status and last run."""
    return graph.workspace.documents.get(id)


@route("GET", "/documents/text")
def get_text(graph: Graph, id: DocumentId, start: Offset = 0, end: Offset = MAX_OFFSET) -> TextSlice:
    """Up to 100,000 code points of the stored text, which is what evidence spans slice."""
    return graph.workspace.documents.text_slice(id, start, min(end, start + MAX_PASSAGE))


@route("GET", "/documents/report")
async def get_report(
    graph: Graph,
    id: DocumentId,
    paging: Paging,
    q: Text = "",
    action: Literal["dropped", "repaired", "merged"] | None = None,
) -> RunReport:
    """Why a fact is missing. `q` matches a note's subject, reason and detail, the model's line, and aliases."""
    report = await graph.report(id, about=q)
    notes = paged([note for note in report.notes if action in (None, note.action)], **paging)
    kept, in_text = await asyncio.to_thread(_found_in, report, fold_text(q)) if q.strip() else ([], False)
    kept = kept[: paging["limit"]]
    return RunReport(report.outcome, report.assessment, report.unread, notes, kept, in_text, bool(report.text))


def _found_in(report: Report, wanted: str) -> tuple[list[str], bool]:
    kept = [each.name for each in report.mentions if wanted in fold_text("\n".join((each.name, *each.aliases)))]
    return kept, wanted in fold_text(report.text)


@route("POST", "/documents/remove", status=204)
async def remove_document(graph: Graph, id: DocumentId, correlation: Correlation = None) -> None:
    """Take a document's facts out of the graph. A fact that another document states stays."""
    await graph.remove(id, correlation=correlation)


@route("POST", "/documents/restore", status=204)
async def restore_document(graph: Graph, id: DocumentId, correlation: Correlation = None) -> None:
    """Undo a removal, with no model call."""
    await graph.restore(id, correlation=correlation)


@route("POST", "/documents/purge", status=204)
async def purge_document(graph: Graph, id: DocumentId, correlation: Correlation = None) -> None:
    """Erase a document's facts, text, vectors and saved answers. This cannot be undone."""
    await graph.purge(id, correlation=correlation)
