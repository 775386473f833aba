"""Runs a migration as a list of steps, each of which works through some rows a batch at a time.

A batch is one transaction, which also records how far the migration has come. So it can be killed at any moment, and
any number of processes can take turns at it. None of them uses the workspace before it has ended.
"""

import logging
from typing import Any
from weakref import WeakKeyDictionary

import msgspec

from kgcore.errors import Unavailable
from kgcore.record import schema
from kgcore.record.derive.incremental import Derivation
from kgcore.record.lookup import state_of
from kgcore.record.migration import format1, rederive
from kgcore.record.rows import Rows, Transaction, after, under
from kgcore.record.schema import State
from kgcore.stores.interface import FORMAT, GraphStore

log = logging.getLogger(__name__)

_STEPS = (*format1.STEPS, *rederive.STEPS)


class _Progress(msgspec.Struct, array_like=True):
    step: int = 0
    last_key: str = ""


# The marker is a format's number, a migration's progress, or format 1's State.
_Marker: Any = int | _Progress | dict[str, Any]
_up_to_date: WeakKeyDictionary[GraphStore, set[str]] = WeakKeyDictionary()


def migrate(store: GraphStore, workspace: str) -> None:
    """Returns once the workspace has today's format, or if it does not exist."""
    known = _up_to_date.setdefault(store, set())
    if workspace in known:
        return
    rows = Rows(store, workspace)
    while (marker := rows.peek(schema.FORMAT, _Marker)) is not None:
        if isinstance(marker, int):
            known.add(workspace)
            return
        try:
            with rows.write_transaction() as tx:
                _advance(tx)
        except Unavailable:
            # The wait for the lock may run out while another process is migrating.
            if rows.peek(schema.FORMAT, _Marker) == marker:
                raise


def _advance(tx: Transaction) -> None:
    marker = tx.get(schema.FORMAT, _Marker)
    if isinstance(marker, dict):
        log.warning("Upgrading the workspace %r to format %d. This is done once.", tx.workspace, FORMAT)
        old = msgspec.convert(marker, State)
        tx.put(schema.STATE, msgspec.structs.replace(old, entities=0, relations=0, isolated=0))
        tx.put(schema.FORMAT, _Progress())
    elif isinstance(marker, _Progress):
        step, state = _STEPS[marker.step], state_of(tx)
        within = after(under(step.table), marker.last_key) if marker.last_key else under(step.table)
        (found,) = tx.scan([within], limit=step.size)
        if batch := step.affordable(found):
            step.run(tx, Derivation(tx, state), batch)
            tx.put(schema.STATE, state)
        if len(batch) < len(found) or len(found) == step.size:
            tx.put(schema.FORMAT, _Progress(marker.step, batch[-1][0]))
        else:
            tx.put(schema.FORMAT, _Progress(marker.step + 1) if marker.step + 1 < len(_STEPS) else FORMAT)
