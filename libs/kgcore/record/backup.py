"""A whole workspace in one file: gzipped JSON Lines of the record, from which any store derives the same graph."""

import gzip
import shutil
import tempfile
import zlib
from collections.abc import Iterator, Sequence
from hashlib import blake2b
from itertools import chain
from typing import IO, BinaryIO

import msgspec
from msgspec.structs import replace

from kgcore.errors import Conflict, Rejected
from kgcore.identity.edits import Revision, StoredEdit
from kgcore.model.findings import Usage
from kgcore.model.run import Order
from kgcore.model.statement import Qualifiers
from kgcore.record.derive.incremental import update_record
from kgcore.record.documents import read_run
from kgcore.record.lookup import state_of
from kgcore.record.migration.format1 import StoredVersion, renaming_for
from kgcore.record.rows import BATCH, Rows, Transaction, batches, decode, encode, under
from kgcore.record.schema import DOCUMENT, EDIT, actions_key, content_key, numbered
from kgcore.record.text_blocks import block_keys, text_key
from kgcore.record.versions import DocumentHistory, LatestActions, RunEntry, current_version
from kgcore.record.write.document_change import DocumentChange, NewRun, RunContent, keys_to_prefetch
from kgcore.record.write.located_values import with_located_values
from kgcore.text.dates import is_date

FORMAT = 2

_LONGEST_LINE = 2**30
_BATCH_BYTES = 500_000


class _Header(msgspec.Struct):
    kgstream_backup: int


class _RunLine(msgspec.Struct):
    entry: RunEntry
    content: RunContent = msgspec.field(name="body")
    text: str


class _EditLine(msgspec.Struct, tag="edit"):
    edit: StoredEdit


class _DocumentLine(msgspec.Struct, tag="document"):
    id: str
    actions: LatestActions = msgspec.field(name="marks")
    last_other_text: dict[str, Order] = msgspec.field(name="breaks")
    runs: list[_RunLine]

    def orders(self) -> list[Order]:
        actions = [order for order in msgspec.structs.astuple(self.actions) if order]
        return sorted({*actions, *self.last_other_text.values(), *(run.entry.order for run in self.runs)})


class _EndLine(msgspec.Struct, tag="end"):
    lines: int
    last_edit: int
    usage: Usage


_LINE = msgspec.json.Decoder(_EditLine | _DocumentLine | _EndLine)


class Backup:
    def __init__(self, rows: Rows) -> None:
        self._rows = rows

    def write(self, stream: BinaryIO) -> None:
        # A temporary file comes between, so that a slow reader of the stream does not hold up commits.
        with tempfile.TemporaryFile() as spool:
            with gzip.GzipFile("", "wb", 3, spool, mtime=0) as packed, self._rows.read_transaction() as tx:
                packed.write(encode(_Header(FORMAT)) + b"\n")
                lines = 0
                for line in self._lines():
                    packed.write(encode(line) + b"\n")
                    lines += 1
                state = state_of(tx)
                packed.write(encode(_EndLine(lines, state.last_edit, state.usage)) + b"\n")
            spool.seek(0)
            shutil.copyfileobj(spool, stream)

    def read(self, stream: BinaryIO) -> None:
        """The whole file is checked before anything is stored. If an import is cut off, the same file resumes it."""
        with tempfile.TemporaryFile() as spool:
            shutil.copyfileobj(stream, spool)
            end, checksum = _check(spool)
            with update_record(self._rows) as (tx, state, _):
                if state.importing != checksum:
                    _require_empty(tx)
                    state.importing, state.last_edit = checksum, max(state.last_edit, end.last_edit)
                    state.usage += end.usage
            batch: list[_EditLine | _DocumentLine] = []
            size = 0
            for raw, line in _upgraded(spool):
                # Each edit is derived alone, as it was when it was made.
                if batch and (size > _BATCH_BYTES or isinstance(batch[0], _EditLine) or isinstance(line, _EndLine)):
                    self._store(batch)
                    batch, size = [], 0
                if not isinstance(line, _EndLine):
                    batch.append(line)
                    size += len(raw)
            with update_record(self._rows) as (_, state, _):
                state.importing = None

    def _lines(self) -> Iterator[_EditLine | _DocumentLine]:
        for batch in batches(self._rows, EDIT):
            yield from (_EditLine(decode(value, StoredEdit)) for _, value in batch)
        group: list[DocumentHistory] = []
        size = 0
        for _, value in chain.from_iterable(batches(self._rows, DOCUMENT)):
            group.append(history := decode(value, DocumentHistory))
            size += sum(entry.length for entry in history.entries)
            if size > _BATCH_BYTES or len(group) == BATCH:
                yield from self._documents(group)
                group, size = [], 0
        yield from self._documents(group)

    def _documents(self, histories: Sequence[DocumentHistory]) -> list[_DocumentLine]:
        prefetch = [actions_key(history.document.id) for history in histories]
        for entry in (entry for history in histories for entry in history.entries):
            prefetch += [content_key(entry.outcome.document, entry.outcome.run), *block_keys(entry.text, entry.length)]
        with self._rows.read_transaction() as tx:
            tx.fetch(prefetch)
            return [
                _DocumentLine(
                    history.document.id,
                    tx.get(actions_key(history.document.id), LatestActions) or LatestActions(),
                    history.last_other_text,
                    [_RunLine(entry, *read_run(tx, entry)) for entry in history.entries],
                )
                for history in histories
            ]

    def _store(self, lines: Sequence[_EditLine | _DocumentLine]) -> None:
        ids = (line.id for line in lines if isinstance(line, _DocumentLine))
        prefetch = [key for id in ids for key in keys_to_prefetch(self._rows.workspace, id)]
        with update_record(self._rows, prefetch) as (tx, state, derivation):
            for line in lines:
                if isinstance(line, _EditLine):
                    if tx.get(EDIT + numbered(line.edit.number), StoredEdit) is None:
                        derivation.add_edit(line.edit)
                elif not (change := DocumentChange(tx, state, line.id)).entries:
                    tx.delete(actions_key(line.id))
                    state.latest = max(state.latest, _restore_document(change, line, tx.workspace))
                    change.save(derivation)


def _restore_document(change: DocumentChange, document: _DocumentLine, workspace: str) -> Order:
    """Adds the runs, renumbered from the lowest order so that whatever any broker sends afterwards is later."""
    rebased = {order: Order(0, 0, step) for step, order in enumerate(document.orders(), 1)}
    change.actions = LatestActions(*(order and rebased[order] for order in msgspec.structs.astuple(document.actions)))
    change.last_other_text = {kind: rebased[order] for kind, order in document.last_other_text.items()}
    for run in document.runs:
        outcome = replace(run.entry.outcome, workspace=workspace)
        submission = run.content.submission and replace(run.content.submission, workspace=workspace)
        entry = replace(run.entry, order=rebased[run.entry.order], outcome=outcome)
        change.add(NewRun.of(workspace, entry, replace(run.content, submission=submission), run.text))
    return Order(0, 0, len(rebased))


def _require_empty(tx: Transaction) -> None:
    if any(tx.scan([under(DOCUMENT), under(EDIT)], limit=1, values=False)):
        message = f"The workspace {tx.workspace!r} already holds documents or edits. Import into another one."
        raise Conflict("workspace_not_empty", message)


def _check(file: IO[bytes]) -> tuple[_EndLine, str]:
    checksum, lines, end = blake2b(digest_size=16), 0, None
    for raw, line in _read(file):
        checksum.update(raw)
        end = line if isinstance(line, _EndLine) else None
        lines += end is None
        if isinstance(line, _DocumentLine) and not all(_consistent(line.id, run) for run in line.runs):
            raise _damaged(f"the facts of {line.id!r} do not fit its text")
        if isinstance(line, _EditLine) and line.edit.revision and not _has_real_dates(line.edit.revision):
            raise _damaged(f"edit {line.edit.number} has an impossible date")
    if end is None or end.lines != lines:
        raise _damaged("it is not complete")
    return end, checksum.hexdigest()


def _consistent(id: str, run: _RunLine) -> bool:
    content, length = run.content, len(run.text)
    key = text_key(id, run.text, content.submission.page_starts) if content.submission else ""
    said = [*chain(*(each.values for each in content.mentions), *(each.statements for each in content.claims))]
    spans = chain((each.spans for each in content.mentions), (each.spans for each in content.claims))
    return (
        (run.entry.outcome.document, run.entry.text, run.entry.length, content.text) == (id, key, length, key)
        and all(0 <= span.start <= span.end <= length for span in chain(*spans, *(each.evidence for each in said)))
        and all(map(_has_real_dates, (*said, Qualifiers(at=content.date), Qualifiers(at=run.entry.date))))
        and all(0 <= end < len(content.mentions) for claim in content.claims for end in (claim.source, claim.target))
    )


def _has_real_dates(stated: Qualifiers | Revision) -> bool:
    return all(is_date(date) for date in (stated.since, stated.until, stated.at) if date)


def _upgraded(file: IO[bytes]) -> Iterator[tuple[bytes, _EditLine | _DocumentLine | _EndLine]]:
    """Yields the lines in today's format."""
    file.seek(0)
    with gzip.GzipFile(fileobj=file, mode="rb") as packed:
        renaming = renaming_for(_versions(file)) if _format_of(packed) == 1 else None
    for raw, line in _read(file):
        if renaming and isinstance(line, _EditLine):
            line.edit = renaming.carried(line.edit)
        elif renaming and isinstance(line, _DocumentLine):
            for run in line.runs:
                run.content = with_located_values(run.content, run.text)
        yield raw, line


def _versions(file: IO[bytes]) -> Iterator[StoredVersion]:
    for _, line in _read(file):
        if isinstance(line, _DocumentLine):
            current = current_version(line.actions.visible(run.entry for run in line.runs), line.last_other_text)
            yield from ((line.id, run.content, run.entry is current) for run in line.runs)


def _format_of(packed: gzip.GzipFile) -> int:
    try:
        found = decode(packed.readline(1000), _Header).kgstream_backup
    except (gzip.BadGzipFile, msgspec.DecodeError):
        raise Rejected("not_a_backup", "This file is not a kgstream backup.") from None
    except (EOFError, zlib.error) as error:
        raise _damaged(error) from None
    if found > FORMAT:
        message = f"The backup has format {found}, and this kgstream reads up to {FORMAT}. Upgrade it."
        raise Rejected("newer_format", message)
    return found


def _read(file: IO[bytes]) -> Iterator[tuple[bytes, _EditLine | _DocumentLine | _EndLine]]:
    file.seek(0)
    with gzip.GzipFile(fileobj=file, mode="rb") as packed:
        _format_of(packed)
        try:
            while raw := packed.readline(_LONGEST_LINE):
                yield raw, _LINE.decode(raw)
        except (gzip.BadGzipFile, EOFError, zlib.error, msgspec.DecodeError, UnicodeError, RecursionError) as error:
            raise _damaged(error) from None


def _damaged(cause: object) -> Rejected:
    return Rejected("damaged_backup", f"The backup is cut short or damaged, so nothing was imported: {cause}.")
