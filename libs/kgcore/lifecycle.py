"""Cancelling, removing, restoring and purging a document, wherever the request came in."""

import asyncio
from typing import Literal

from kgcore.engine import Engine
from kgcore.model.run import Order

Action = Literal["cancel", "remove", "restore", "purge"]


async def apply(engine: Engine, action: Action, workspace_name: str, document: str, order: Order) -> None:
    """Changes the record. Doing it again changes nothing. A purge is whole only after `erase_traces`."""
    documents = (await asyncio.to_thread(engine.workspace, workspace_name)).documents
    act = {"cancel": documents.cancel, "remove": documents.remove, "restore": documents.restore}
    await asyncio.to_thread(act.get(action, documents.purge), document, order)


async def erase_traces(engine: Engine, workspace_name: str, document: str) -> None:
    """What a purged document left outside the record: its saved answers and its vectors."""
    await engine.answers.forget(workspace_name, document)
    await asyncio.to_thread(lambda: engine.index.purge(engine.workspace(workspace_name)))
