"""Changes one document's rows: its history, the content and text of its runs, and its projected chunks."""

from collections.abc import Sequence
from typing import NamedTuple

import msgspec

from kgcore.identity.contributions import Extracted
from kgcore.identity.linking import document_scope
from kgcore.model.notes import Note
from kgcore.model.record import Assessment, Outcome, Unread
from kgcore.model.run import Order, Submission
from kgcore.model.text import Sentence
from kgcore.record import schema
from kgcore.record.derive.incremental import Derivation
from kgcore.record.passages import passage_keys, replace_passages
from kgcore.record.rows import Transaction
from kgcore.record.schema import DOCUMENT, DOCUMENT_SOURCE, FOOTPRINT, SCOPE_EDITS, State, actions_key, content_key
from kgcore.record.text_blocks import delete_text, put_text, read_text
from kgcore.record.versions import DocumentHistory, LatestActions, RunEntry, make_history
from kgcore.stores.interface import ChunkedDocument
from kgcore.stores.passages import IndexedPassage
from kgcore.text.folding import fold_text

# An index entry has room for about 8,000 bytes in Neo4j.
_SEARCHED_LENGTH = 1500


class RunContent(Extracted, frozen=True, kw_only=True):
    """Everything that is stored of a run except its text, which is stripped from `submission` and kept in blocks."""

    submission: Submission | None = None
    notes: tuple[Note, ...] = ()
    unread: tuple[Unread, ...] = ()
    assessment: Assessment = Assessment()


class StoredOutcome(msgspec.Struct, frozen=True):
    """It outlives the run's entry, so that a redelivered commit gets the same outcome and is not counted again."""

    order: Order
    outcome: Outcome


class NewRun(NamedTuple):
    """A run with all that can be worked out before the workspace is locked."""

    entry: RunEntry
    content: RunContent
    text: str
    passages: list[IndexedPassage]

    @classmethod
    def of(
        cls, workspace: str, entry: RunEntry, content: RunContent, text: str, sentences: Sequence[Sentence] = ()
    ) -> "NewRun":
        from kgcore.record.write.passage_cutting import cut_passages

        page_starts = content.submission.page_starts if content.submission else ()
        passages = cut_passages(workspace, entry, content, text, page_starts, sentences) if entry.kind != "none" else []
        return cls(entry, content, text, passages)


def keys_to_prefetch(workspace: str, document: str) -> list[str]:
    """Returns the keys that any change of the document reads first."""
    footprint = FOOTPRINT + DOCUMENT_SOURCE + document
    scope_edits = SCOPE_EDITS + document_scope(document)
    return [DOCUMENT + document, actions_key(document), footprint, scope_edits, *passage_keys(workspace, document)]


class DocumentChange:
    def __init__(self, tx: Transaction, state: State, id: str) -> None:
        self._tx, self._state, self._id = tx, state, id
        self.actions = tx.get(actions_key(id), LatestActions) or LatestActions()
        self._stored = tx.get(DOCUMENT + id, DocumentHistory)
        self._current = self._stored.current(self.actions) if self._stored else None
        self.entries = list(self._stored.entries) if self._stored else []
        self.last_other_text = self._stored.last_other_text if self._stored else {}
        self._added: dict[str, NewRun] = {}

    def add(self, run: NewRun) -> None:
        self.entries.append(run.entry)
        self._added[run.entry.outcome.run] = run

    def current_with(self, entry: RunEntry) -> RunEntry | None:
        history = make_history(self._id, [*self.entries, entry], self.last_other_text, self.actions)
        return history.current(self.actions) if history else None

    def repeats(self, entry: RunEntry, content: RunContent, other: RunEntry) -> bool:
        """Tells whether a new version would put exactly the same into the graph as the stored version `other`."""

        def graph_input(run: RunEntry, facts: Extracted) -> tuple[object, ...]:
            return run.kind, run.text, run.outcome.title, run.date, run.metadata, facts.mentions, facts.claims

        return entry.text == other.text and graph_input(entry, content) == graph_input(other, self._content(other))

    def save(self, derivation: Derivation) -> None:
        tx, id = self._tx, self._id
        history = make_history(id, self.entries, self.last_other_text, self.actions)
        self._keep_only(history.entries if history else ())
        if self.actions != LatestActions():
            tx.put(actions_key(id), self.actions)
        if history:
            searched = f"{fold_text(id)}\n{fold_text(history.document.title or '')}"[:_SEARCHED_LENGTH]
            tx.put(DOCUMENT + id, history, f"{DOCUMENT}{history.document.status}/{id}", None, searched)
        else:
            tx.delete(DOCUMENT + id)
        self._state.documents += _is_counted(history) - _is_counted(self._stored)

        current = history.current(self.actions) if history else None
        if current != self._current:
            derivation.set_document(id, content_key(id, current.outcome.run) if current else "")
            self._project(current)

    def _keep_only(self, kept: tuple[RunEntry, ...]) -> None:
        tx = self._tx
        before = self._stored.entries if self._stored else ()
        texts_before = {entry.text for entry in before}
        for run in {entry.outcome.run for entry in before} - {entry.outcome.run for entry in kept}:
            tx.delete(content_key(self._id, run))
        for key in texts_before - {"", *(entry.text for entry in kept)}:
            delete_text(tx, key)
        for entry in kept:
            if entry.outcome.run in self._added:
                _, content, text, _ = self._added[entry.outcome.run]
                tx.put(content_key(self._id, entry.outcome.run), content)
                if content.submission and entry.text not in texts_before:
                    put_text(tx, entry.text, text, content.submission.page_starts)

    def _content(self, entry: RunEntry) -> RunContent:
        return self._tx.get(content_key(self._id, entry.outcome.run), RunContent) or RunContent()

    def _project(self, current: RunEntry | None) -> None:
        difference = self._tx.difference
        node = schema.document_node_id(self._tx.workspace, self._id)
        before = self._current.chunks if self._current else 0
        chunks = []
        if current is None:
            difference.dropped.append(node)
            replace_passages(self._tx, self._id, [])
        else:
            _, content, text, passages = self._added.get(current.outcome.run) or NewRun.of(
                self._tx.workspace, current, self._content(current), read_text(self._tx, current.text, current.length)
            )
            chunks = [(schema.chunk_id(node, n), text[span.start : span.end]) for n, span in enumerate(content.chunks)]
            metadata = current.metadata, self._current.metadata if self._current else {}
            title = current.outcome.title
            difference.documents.append(ChunkedDocument(node, self._id, title, current.date, chunks, *metadata))
            replace_passages(self._tx, self._id, passages)
        difference.dropped += [schema.chunk_id(node, at) for at in range(len(chunks), before)]


def _is_counted(history: DocumentHistory | None) -> bool:
    return history is not None and history.document.status != "removed"
