"""The life of a document: committing, failing, cancelling, removing, restoring and purging, and reading it back."""

from collections.abc import Callable, Sequence
from weakref import WeakKeyDictionary

from msgspec import Struct
from msgspec.structs import replace

from kgcore.errors import Conflict, NotFound, Problem, Rejected
from kgcore.identity.linking import digest, document_scope
from kgcore.model.graph import Document, Page, Report
from kgcore.model.record import Failure, Outcome, Version
from kgcore.model.run import Action, Order, Run, Submission
from kgcore.model.text import Sentence, Span
from kgcore.record.derive.incremental import Derivation, update_record
from kgcore.record.lookup import history_of
from kgcore.record.rows import Rows, Transaction, check_page, decode, under
from kgcore.record.schema import DOCUMENT, State, actions_key, content_key, outcomes_prefix
from kgcore.record.text_blocks import quote, read_text, text_key
from kgcore.record.versions import DocumentHistory, LatestActions, RunEntry, current_version
from kgcore.record.write import outcomes
from kgcore.record.write.batcher import Batcher
from kgcore.record.write.document_change import DocumentChange, NewRun, RunContent, StoredOutcome, keys_to_prefetch
from kgcore.record.write.located_values import with_located_values
from kgcore.record.write.purge import unreferenced_names
from kgcore.stores.interface import Column, GraphStore
from kgcore.text.folding import fold_text
from kgcore.text.sanitize import storable

STATUSES = ("done", "partial", "failed", "superseded", "cancelled", "removed")
# This many of a document's latest runs are recognised if they are delivered again.
_KEPT_OUTCOMES = 16


class TextSlice(Struct, frozen=True):
    """The stored text from `start` to `end`, of `length` code points in all."""

    text: str
    start: int
    end: int
    length: int


_batchers: WeakKeyDictionary[GraphStore, dict[str, Batcher[NewRun, Outcome]]] = WeakKeyDictionary()


class Documents:
    """Every change is idempotent, and may arrive out of order. Runs that end at the same time are derived together."""

    def __init__(self, rows: Rows) -> None:
        self._rows = rows

    def next_order(self) -> Order:
        with update_record(self._rows) as (_, state, _):
            state.latest = replace(state.latest, step=state.latest.step + 1)
            return state.latest

    def commit(self, version: Version, sentences: Sequence[Sentence] = ()) -> Outcome:
        """`sentences` are those of the whole text, if the caller has split it already."""
        facts = version.facts
        content = RunContent(
            chunks=version.chunks,
            mentions=facts.mentions,
            claims=facts.claims,
            notes=facts.notes,
            unread=facts.unread,
            assessment=version.assessment,
        )
        entry = RunEntry(
            order=version.manifest.run.order,
            kind="partial" if facts.unread else "complete",
            outcome=outcomes.of_version(version),
            chunks=len(version.chunks),
            depth=version.manifest.depth,
        )
        return self._store_run(entry, content, version.submission, sentences)

    def fail(self, failure: Failure) -> Outcome:
        entry = RunEntry(order=failure.run.order, kind="none", outcome=outcomes.of_failure(failure))
        return self._store_run(entry, RunContent(notes=failure.notes, unread=failure.unread), failure.submission)

    def cancel(self, id: str, order: Order) -> None:
        """Stops the earlier runs that have not ended."""
        self._request("cancel", id, order)

    def remove(self, id: str, order: Order) -> None:
        self._request("remove", id, order)

    def restore(self, id: str, order: Order) -> None:
        self._request("restore", id, order)

    def purge(self, id: str, order: Order, *, scrub: bool = True) -> None:
        if self._rows.enclosing_reads():
            raise Conflict("write_in_snapshot", "A purge waits for snapshots, so ask for it after yours.")
        self._request("purge", id, order)
        if scrub:
            self._rows.store.scrub()

    def stopped(self, run: Run) -> Problem | None:
        actions = self._rows.peek(actions_key(run.document), LatestActions)
        return actions.stopped(run.order) if actions else None

    def purged(self, id: str) -> bool:
        """Tells whether the id was ever purged. It may be purged again, to finish erasing data outside the record."""
        actions = self._rows.peek(actions_key(id), LatestActions)
        return actions is not None and actions.purge is not None

    def get(self, id: str) -> Document:
        with self._rows.read_transaction() as tx:
            return history_of(tx, id).document

    def page(
        self, *, query: str | None = None, status: str | None = None, offset: int = 0, limit: int = 50
    ) -> Page[Document]:
        check_page(offset, limit)
        if status is not None and status not in STATUSES:
            raise Rejected("unknown_status", f"There is no status {status!r}. Use one of: {', '.join(STATUSES)}.")
        by: Column = "a" if status else "key"
        within = under(f"{DOCUMENT}{status}/" if status else DOCUMENT)
        containing = fold_text(storable(query or "")) or None
        with self._rows.read_transaction() as tx:
            (found,) = tx.scan([within], by, limit=limit, offset=offset, containing=containing)
            # The index of statuses has every document too, and is much smaller than the rows.
            total = tx.count(within, "a", containing)
        return Page(tuple(decode(value, DocumentHistory).document for _, value in found), total, offset)

    def submission(self, id: str, *, for_retry: bool = False) -> Submission:
        """Returns the latest submission that had text."""
        with self._rows.read_transaction() as tx:
            history = history_of(tx, id)
            if for_retry and (last := history.entries[-1]).outcome.status == "failed" and not last.text:
                # A retry would read an earlier version, and so claim a success that the last file did not have.
                raise NotFound("no_text", f"The last file sent as {id!r} could not be read. Submit it again.")
            content, text = read_run(tx, _last_with_text(history))
        assert content.submission is not None, "a run with text has its submission"
        return replace(content.submission, text=text)

    def text_slice(self, id: str, start: int, end: int) -> TextSlice:
        """Slices the current version's text or, if the document is not in the graph, the text that is stored for it."""
        with self._rows.read_transaction() as tx:
            history = history_of(tx, id)
            entry = (
                history.current(tx.get(actions_key(id), LatestActions) or LatestActions())
                or current_version(list(history.entries), history.last_other_text)
                or _last_with_text(history)
            )
            start = min(max(start, 0), entry.length)
            end = min(max(end, start), entry.length)
            (found,) = quote(tx, [(id, entry.text, Span(start, end))]).values()
            return TextSlice(found.text, start, end, entry.length)

    def report(self, id: str) -> Report:
        with self._rows.read_transaction() as tx:
            entry = history_of(tx, id).entries[-1]
            content, text = read_run(tx, entry)
        return Report(
            outcome=entry.outcome,
            text=text,
            mentions=content.mentions,
            claims=content.claims,
            notes=content.notes,
            unread=content.unread,
            assessment=content.assessment,
        )

    def _store_run(
        self, entry: RunEntry, content: RunContent, submission: Submission | None, sentences: Sequence[Sentence] = ()
    ) -> Outcome:
        id, text = entry.outcome.document, ""
        if submission is not None and submission.text is not None:
            text = submission.text
            key = text_key(id, text, submission.page_starts)
            entry = replace(entry, text=key, length=len(text), date=submission.date, metadata=submission.metadata)
            stored_apart = replace(submission, text=None, data=None)
            content = with_located_values(replace(content, text=key, date=entry.date, submission=stored_apart), text)
        batcher = _batchers.setdefault(self._rows.store, {}).setdefault(self._rows.workspace, Batcher())
        run = NewRun.of(self._rows.workspace, entry, content, text, sentences)
        return batcher.submit(run, id, len(text), self._store_runs)

    def _store_runs(self, take: Callable[[], Sequence[NewRun]]) -> list[Outcome]:
        with update_record(self._rows) as (tx, state, derivation):
            runs = take()
            ended = [run.entry.outcome for run in runs]
            tx.fetch(
                key for each in ended for key in (_outcome_key(each), *keys_to_prefetch(tx.workspace, each.document))
            )
            return [_add_run(tx, state, derivation, run) for run in runs]

    def _request(self, action: Action, id: str, order: Order) -> None:
        id = storable(id)
        with update_record(self._rows, keys_to_prefetch(self._rows.workspace, id)) as (tx, state, derivation):
            state.latest = max(state.latest, order)
            change = DocumentChange(tx, state, id)
            if not change.actions.record(action, order):
                return
            if action == "purge":
                tx.difference.erases = True
                derivation.drop_edits_of(unreferenced_names(tx, id, change))
                derivation.drop_edits_in(document_scope(id))
                for key, value in tx.scan([under(outcomes_prefix(id))])[0]:
                    if decode(value, StoredOutcome).order < order:
                        tx.delete(key)
            change.save(derivation)


def _add_run(tx: Transaction, state: State, derivation: Derivation, run: NewRun) -> Outcome:
    entry = run.entry
    if stored := tx.get(_outcome_key(entry.outcome), StoredOutcome):
        return stored.outcome
    state.latest = max(state.latest, entry.order)
    change = DocumentChange(tx, state, entry.outcome.document)
    entry = _with_final_outcome(entry, run.content, change)
    if change.actions.erases(entry.order):
        return entry.outcome
    earlier = tx.values(under(outcomes_prefix(entry.outcome.document)), StoredOutcome) if change.entries else []
    earlier.sort(key=lambda each: each.order, reverse=True)
    # A run that is older than all those kept may have been counted already.
    if len(earlier) < _KEPT_OUTCOMES or entry.order >= earlier[_KEPT_OUTCOMES - 1].order:
        state.usage += entry.outcome.usage
    in_history = {each.outcome.run for each in change.entries}
    for each in earlier[_KEPT_OUTCOMES:]:
        if each.outcome.run not in in_history:
            tx.delete(_outcome_key(each.outcome))
    tx.put(_outcome_key(entry.outcome), StoredOutcome(entry.order, entry.outcome))
    change.add(run._replace(entry=entry))
    change.save(derivation)
    return entry.outcome


def _outcome_key(outcome: Outcome) -> str:
    return outcomes_prefix(outcome.document) + digest(outcome.run)


def _with_final_outcome(entry: RunEntry, content: RunContent, change: DocumentChange) -> RunEntry:
    """Returns the run with its outcome adjusted for the document's actions and other versions."""
    if entry.kind == "none":
        return entry
    if reason := change.actions.stopped(entry.order):
        # A removed version is stored but hidden, so that a restore finds it whichever of the two arrived first.
        kind = "none" if change.actions.cancels(entry.order) else entry.kind
        return replace(entry, kind=kind, outcome=replace(entry.outcome, status="cancelled", error=reason))
    winner = change.current_with(entry)
    if winner is None or winner is entry:
        return entry
    if entry.kind == "complete" and winner.order >= entry.order and change.repeats(entry, content, winner):
        return entry
    return replace(entry, outcome=outcomes.not_current(entry, winner, content.unread))


def read_run(tx: Transaction, entry: RunEntry) -> tuple[RunContent, str]:
    content = tx.get(content_key(entry.outcome.document, entry.outcome.run), RunContent)
    assert content is not None, "every entry has its content"
    return content, read_text(tx, entry.text, entry.length) if entry.text else ""


def _last_with_text(history: DocumentHistory) -> RunEntry:
    if entry := next((entry for entry in reversed(history.entries) if entry.text), None):
        return entry
    id = history.document.id
    raise NotFound("no_text", f"No text is stored for {id!r}, since its file could not be read. Submit it again.")
