"""Cancels, removes, restores or purges a document, with or without a broker.

A request is a `Run` that extracts nothing: it names the document, and its order places it among the runs.
"""

import asyncio
from collections.abc import Awaitable, Callable
from functools import partial

from kgcore.engine import Engine
from kgcore.file_lock import is_marked
from kgcore.llm.answers import forget_until
from kgcore.model.run import Action, Order, Run
from kgcore.runs.cancellation import running_mark
from kgcore.stores.sqlite_scrub import ahead_of_scrub


def require_known(engine: Engine, action: Action, workspace: str, document: str) -> None:
    """Raises `NotFound` unless the document is stored or being extracted on this host. A purge may be repeated."""
    documents = engine.workspace(workspace).documents
    purged_before = action == "purge" and documents.purged(document)
    if not (purged_before or is_marked(running_mark(engine.settings.data_dir, workspace, document))):
        documents.get(document)


def next_order(engine: Engine, workspace: str) -> Order:
    """Returns the order of a request that is made without a broker."""
    with ahead_of_scrub(engine.settings.data_dir):
        return engine.workspace(workspace).documents.next_order()


def record(engine: Engine, action: Action, request: Run) -> None:
    """Applies the action to the graph, which is idempotent. A purge is whole only after its `erasure_steps`."""
    documents = engine.workspace(request.workspace).documents
    purge = partial(documents.purge, scrub=False)
    actions = {"cancel": documents.cancel, "remove": documents.remove, "restore": documents.restore}
    with ahead_of_scrub(engine.settings.data_dir):
        actions.get(action, purge)(request.document, request.order)


def erasure_steps(engine: Engine, purge: Run, asked: float = 0) -> list[Callable[[], Awaitable[object]]]:
    """Lists what erases a purged document's saved answers, the cached topics, its text in the files, and its vectors.

    A purge that has stalled goes on from the step that failed, since the third rewrites the whole store.
    """
    return [
        lambda: forget_until(engine.answers, purge, asked),
        lambda: asyncio.to_thread(engine.topics.forget, purge.workspace),
        lambda: asyncio.to_thread(lambda: engine.store.scrub()),
        lambda: asyncio.to_thread(lambda: engine.index.purge(engine.workspace(purge.workspace))),
    ]
