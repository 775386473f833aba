"""The log of changes, by which other systems keep a copy of the graph."""

import uuid
from collections.abc import Mapping, Set

from kgcore.errors import Gone
from kgcore.model.change import Change, Changed, Removal
from kgcore.record.lookup import state_of
from kgcore.record.rows import Rows, Transaction, check_page, under
from kgcore.record.schema import CHANGE, State
from kgcore.stores.interface import Range

KEPT = 100_000
MOST_IDS = 1000


class Changes:
    def __init__(self, rows: Rows) -> None:
        self._rows = rows

    def revision(self) -> int:
        """Returns the revision of the latest change, or 0. Inside a snapshot, it is that of the snapshot."""
        with self._rows.read_transaction() as tx:
            return state_of(tx).revision

    def after(self, revision: int, limit: int = 100) -> list[Change]:
        """Returns the changes that follow a revision, oldest first. Raises `Gone` if they are not all kept."""
        check_page(revision, limit)
        with self._rows.read_transaction() as tx:
            latest = state_of(tx).revision
            if not latest - KEPT <= revision <= latest:
                raise Gone(
                    "changes_gone",
                    f"The workspace {tx.workspace!r} can be followed from revisions {max(latest - KEPT, 0)} to "
                    f"{latest}, not from {revision}. Start again from an export, which states its revision.",
                )
            return tx.values(Range(_key(revision + 1), under(CHANGE).stop), Change, limit=limit)


def log_changes(tx: Transaction, state: State, upserted: Set[str], successors: Mapping[str, str | None]) -> None:
    """`successors` holds the removed ids. In this order, a copy never has a relation without its ends."""
    ids = sorted(upserted) + sorted(successors, reverse=True)

    def changed(part: list[str], letter: str) -> Changed:
        own = [id for id in part if id[0] == letter]
        removed = (Removal(id, successors[id]) for id in own if id in successors)
        return Changed(tuple(id for id in own if id in upserted), tuple(removed))

    for start in range(0, len(ids), MOST_IDS):
        part = ids[start : start + MOST_IDS]
        state.revision += 1
        change = Change(
            id=uuid.uuid4().hex,
            workspace=tx.workspace,
            revision=state.revision,
            entities=changed(part, "e"),
            relations=changed(part, "r"),
        )
        tx.put(_key(state.revision), change)
        if state.revision > KEPT:
            tx.delete(_key(state.revision - KEPT))


def _key(revision: int) -> str:
    return f"{CHANGE}{revision:015}"
