"""Applies requests to cancel, remove, restore or purge, in the finalizer. The ingest stream gives them their order."""

import asyncio
from functools import partial

import msgspec
from msgspec import msgpack
from msgspec.structs import replace
from nats.aio.msg import Msg

from kgcore.errors import Problem, Rejected
from kgcore.intake.submissions import check_correlation, check_id, check_workspace
from kgcore.model.run import DEFAULT_WORKSPACE, Action, Order, Run
from kgcore.runs import document_actions
from kgcore.runs.ending import unrecorded_failure
from kgstream.bus import compat, ingest
from kgstream.bus.control_requests import Request, receipt_key
from kgstream.bus.publish_events import publish_event
from kgstream.bus.run_state import STOP_DELAY_SECONDS, run_id
from kgstream.bus.subjects import ERASURE
from kgstream.bus.titles import erase_titles
from kgstream.events import Removed
from kgstream.stages.base import Dependencies, decode_job


class Control:
    def __init__(self, deps: Dependencies) -> None:
        self._engine, self._bus, self._runs, self._indexer = deps.engine, deps.bus, deps.runs, deps.indexer

    async def handle(self, message: Msg) -> None:
        action, request = await self._open(message)
        await asyncio.to_thread(document_actions.record, self._engine, action, request)
        earlier = replace(request, order=Order(request.order.epoch, request.order.sequence - 1))
        if problem := await asyncio.to_thread(self._engine.workspace(request.workspace).documents.stopped, earlier):
            await self._runs.stop(request, problem)
        if action == "purge":
            await self._bus.publish(ERASURE, msgpack.encode(request), f"{request.id}.erasure")
        else:
            await self._confirm(action, request)

    async def give_up(self, message: Msg, problem: Problem) -> None:
        try:
            _, request = await self._open(message)
        except Rejected:
            # A message on a work subject that is not a job belongs to no request, so it appears only in the log.
            if message.subject == ERASURE:
                return
            order = await ingest.order_of(self._bus, message)
            request = Run(run_id(order), DEFAULT_WORKSPACE, "", order, ingest.legible_part(message).address.correlation)
        await publish_event(self._bus, unrecorded_failure(request, problem))
        await self._runs.recent.put(receipt_key(request.order), msgspec.json.encode(problem))

    announce_failure = give_up

    async def report_wait(self, message: Msg, problem: Problem) -> None:
        """A request has no run to report on. Health and `status` say why it waits."""

    async def _open(self, message: Msg) -> tuple[Action, Run]:
        try:
            body = msgspec.json.decode(message.data, type=Request)
        except (ValueError, RecursionError) as error:
            raise Rejected("bad_request", f'A control message is JSON with "action" and "id": {error}.') from None
        document, workspace = check_id(body.id), check_workspace(body.workspace)
        given = ingest.open_envelope(message).fields.get("correlation")
        correlation = body.correlation if given is None else check_correlation(given)
        order = await ingest.order_of(self._bus, message)
        return body.action, Run(run_id(order), workspace, document, order, correlation)

    async def _confirm(self, action: Action, request: Run) -> None:
        if action in ("remove", "purge"):
            where = {"document": request.document, "workspace": request.workspace, "request": request.id}
            await publish_event(self._bus, Removed(**where, action=action, correlation=request.correlation))
        self._indexer.wake(request.workspace)
        await self._runs.recent.put(receipt_key(request.order), b"null")


class Erasure(Control):
    """Finishes purges. That can wait long for a disk or for the vector index, so it has a queue of its own."""

    async def handle(self, message: Msg) -> None:
        action, purge = await self._open(message)
        # After this pause every replica knows of the purge, and takes back whatever it saves of the document.
        await asyncio.sleep(STOP_DELAY_SECONDS)
        steps = [partial(erase_titles, self._bus, purge), *document_actions.erasure_steps(self._engine, purge)]
        # The next attempt at this message goes on from the step that failed.
        steps = compat.attachments(message).setdefault("steps", steps)
        while steps:
            await steps[0]()
            del steps[0]
        await self._confirm(action, purge)

    async def _open(self, message: Msg) -> tuple[Action, Run]:
        return "purge", decode_job(message, Run)
