"""Applies requests to cancel, remove, restore or purge, in the finalizer. The ingest stream gives them their order."""

import asyncio
from functools import partial

import msgspec
from msgspec import msgpack
from msgspec.structs import replace
from nats.aio.msg import Msg

from kgcore.errors import Problem, Rejected
from kgcore.intake.submissions import Refused, check_correlation, check_id, check_workspace
from kgcore.model.run import DEFAULT_WORKSPACE, Order, Run
from kgcore.runs import document_actions
from kgcore.runs.ending import refusal
from kgstream.bus import compat, ingest
from kgstream.bus.control_requests import Request, receipt_key
from kgstream.bus.publish_events import publish_event
from kgstream.bus.run_state import STOP_DELAY_SECONDS, Stop, run_id
from kgstream.bus.subjects import ERASURE
from kgstream.bus.titles import erase_titles
from kgstream.events import Removed
from kgstream.stages.base import Dependencies, decode_job


class Control:
    def __init__(self, deps: Dependencies) -> None:
        self._deps = deps
        self._engine, self._bus, self._runs = deps.engine, deps.bus, deps.runs

    async def handle(self, message: Msg) -> None:
        request, order = await self._open(message)
        workspace, document = request.workspace, request.id
        await asyncio.to_thread(document_actions.record, self._engine, request.action, workspace, document, order)
        earlier = Run("", workspace, document, Order(order.epoch, order.sequence - 1))
        if problem := await asyncio.to_thread(self._engine.workspace(workspace).documents.stopped, earlier):
            await self._runs.stop(workspace, document, Stop(order, problem))
        if request.action == "purge":
            await self._bus.publish(ERASURE, msgpack.encode((request, order)), f"{run_id(order)}.erasure")
        else:
            await self._confirm(request, order)

    async def give_up(self, message: Msg, problem: Problem) -> None:
        try:
            request, order = await self._open(message)
            refused = Refused(request.id, request.workspace, problem, request.correlation)
        except Rejected:
            # A message on a work subject that is not a job belongs to no request, so it appears only in the log.
            if message.subject == ERASURE:
                return
            order = await ingest.order_of(self._bus, message)
            refused = Refused(None, DEFAULT_WORKSPACE, problem, ingest.legible_part(message).address.correlation)
        await publish_event(self._bus, refusal(refused, run_id(order)))
        await self._runs.recent.put(receipt_key(order), msgspec.json.encode(problem))

    announce_failure = give_up

    async def report_wait(self, message: Msg, problem: Problem) -> None:
        """A request has no run to report on. Health and `status` say why it waits."""

    async def _open(self, message: Msg) -> tuple[Request, Order]:
        try:
            request = msgspec.json.decode(message.data, type=Request)
        except (ValueError, RecursionError) as error:
            raise Rejected("bad_request", f'A control message is JSON with "action" and "id": {error}.') from None
        check_id(request.id)
        check_workspace(request.workspace)
        if (correlation := ingest.open_envelope(message).fields.get("correlation")) is not None:
            request = replace(request, correlation=check_correlation(correlation))
        return request, await ingest.order_of(self._bus, message)

    async def _confirm(self, request: Request, order: Order) -> None:
        if request.action in ("remove", "purge"):
            where = {"document": request.id, "workspace": request.workspace, "request": run_id(order)}
            await publish_event(self._bus, Removed(**where, action=request.action, correlation=request.correlation))
        self._deps.indexer.wake(request.workspace)
        await self._runs.recent.put(receipt_key(order), b"null")


class Erasure(Control):
    """Finishes purges. That can wait long for a disk or for the vector index, so it has a queue of its own."""

    async def handle(self, message: Msg) -> None:
        request, order = await self._open(message)
        purge = Run("", request.workspace, request.id, order)
        # After this pause every replica knows of the purge, and takes back whatever it saves of the document.
        await asyncio.sleep(STOP_DELAY_SECONDS)
        steps = [partial(erase_titles, self._bus, purge), *document_actions.erasure_steps(self._engine, purge)]
        # The next attempt at this message goes on from the step that failed.
        steps = compat.attachments(message).setdefault("steps", steps)
        while steps:
            await steps[0]()
            del steps[0]
        await self._confirm(request, order)

    async def _open(self, message: Msg) -> tuple[Request, Order]:
        return decode_job(message, tuple[Request, Order])
