"""Turns each accepted message into runs, and releases the first window of their groups."""

import asyncio
import logging
import time
from itertools import chain, count, islice

import msgspec
from msgspec import msgpack
from msgspec.structs import replace
from nats.aio.msg import Msg

from kgcore import pipeline
from kgcore.errors import EmbedderChanged, Problem, Rejected, Unavailable
from kgcore.intake.submissions import Refused, expand
from kgcore.model.findings import Findings, Usage
from kgcore.model.run import Order, Run, Submission
from kgcore.reading.files import holds_many_documents
from kgcore.runs.ending import PartialRun, refusal, unrecorded_failure
from kgcore.runs.window import Window
from kgstream.bus import compat, ingest
from kgstream.bus.capacity import Capacity
from kgstream.bus.kv import INLINE_BYTES
from kgstream.bus.publish_events import publish_event, shortened
from kgstream.bus.run_state import RunState, StageJob, run_id
from kgstream.observability.logs import set_current_run
from kgstream.stages.base import Dependencies

log = logging.getLogger(__name__)

# Past this many runs, documents wait in the ingest stream, where they cost nothing.
_LEAST_RUN_LIMIT = 500
_RECHECK_SECONDS = 2.0
_PARALLEL_WRITES = 32
_PARSED_AT_ONCE = 500
# Further bad lines of one file share an event, so that they do not push other documents' events out of the stream.
_REFUSALS_A_FILE = 100


class Splitter:
    def __init__(self, deps: Dependencies) -> None:
        self._deps = deps
        self._engine, self._bus, self._runs = deps.engine, deps.bus, deps.runs
        self._capacity = Capacity(deps.bus)
        self._room_seen = 0.0
        self._store_failed = 0.0
        # This is the last workspace whose embedder was found right, with the time.
        self._passed: dict[str, float] = {}

    async def give_up(self, message: Msg, problem: Problem) -> None:
        await self.handle(message, problem)

    async def announce_failure(self, message: Msg, problem: Problem) -> None:
        envelope = ingest.legible_part(message)
        order = await ingest.order_of(self._bus, message)
        # For a JSON Lines file, one event reports all the lines that have no run yet.
        while envelope.has_many_documents and await self._has_run(order):
            order = replace(order, step=order.step + 1)
        await self._refuse(order, envelope.refused(problem))
        if envelope.body:
            await ingest.delete_body(self._bus, envelope.body)

    async def report_wait(self, message: Msg, problem: Problem) -> None:
        """There is no run to report on yet. Health and `status` say why the splitter waits."""

    async def handle(self, message: Msg, problem: Problem | None = None) -> None:
        """Starts a run for each document in the message. Given a `problem`, each run fails with it."""
        order = await ingest.order_of(self._bus, message)
        try:
            envelope = ingest.open_envelope(message)
        except Rejected as error:
            await self._refuse(order, ingest.legible_part(message).refused(error.problem))
            return
        request = await ingest.unpack(self._bus, envelope)
        # Only a repeated attempt is likely to find a run that has begun, so the first does not look for one.
        tried = compat.attachments(message).setdefault("tried", count())
        repeated = next(tried) > 0 or message.metadata.num_delivered > 1
        if isinstance(request, Refused):
            await self._refuse(order, request)
        elif request.data is not None and holds_many_documents(request.filename or request.id):
            await self._start_lines(order, request, problem, repeated=repeated)
        else:
            await self._start(order, request, problem, repeated=repeated)
        if envelope.body:
            await ingest.delete_body(self._bus, envelope.body)

    async def _start_lines(self, first: Order, file: Submission, problem: Problem | None, *, repeated: bool) -> None:
        """Starts a run for each line or mail of a file, until a request for the file's own id stops the rest."""
        whole = Run("", file.workspace, file.id, first, file.correlation)
        lines, refusals, unreported = enumerate(expand(file)), 0, first
        while batch := await asyncio.to_thread(list, islice(lines, _PARSED_AT_ONCE)):
            for step, line in batch:
                order = replace(first, step=step)
                if isinstance(line, Refused) and (refusals := refusals + 1) > _REFUSALS_A_FILE:
                    unreported = order
                elif (stop := await self._runs.stopped(whole)) and not await self._has_run(order):
                    rest = Problem(stop.code, f"{file.id} was stopped after {step:,} of its documents.")
                    await self._deps.end(
                        replace(unrecorded_failure(whole, rest), run=run_id(order), status="cancelled")
                    )
                    return
                elif isinstance(line, Submission):
                    await self._start(order, line, problem, repeated=repeated)
                else:
                    await self._refuse(order, replace(line, correlation=line.correlation or file.correlation))
        if (more := refusals - _REFUSALS_A_FILE) > 0:
            message = f"Besides the {_REFUSALS_A_FILE} reported, {file.id} has more that were refused: {more:,}."
            await self._refuse(
                unreported, Refused(file.id, file.workspace, Problem("bad_lines", message), file.correlation)
            )

    async def _refuse(self, order: Order, refused: Refused) -> None:
        # A redelivered message may fail only because its body was deleted once its run began, in any workspace.
        if await self._runs.state("*", run_id(order)) is None:
            problem = shortened(refused.problem)
            log.info("refused: %s", problem.message, extra={"code": problem.code})
            await self._deps.end(refusal(replace(refused, problem=problem), run_id(order)))

    async def _has_run(self, order: Order) -> bool:
        return bool(await self._runs.state("*", run_id(order)) or await self._runs.outcome(run_id(order)))

    async def _start(self, order: Order, submission: Submission, problem: Problem | None, *, repeated: bool) -> None:
        run = Run(run_id(order), submission.workspace, submission.id, order, submission.correlation)
        set_current_run(run)
        found = await self._runs.state(run.workspace, run.id) if repeated else None
        if repeated and await self._runs.outcome(run.id):
            await self._runs.discard(run.workspace, run.id)
            return
        with self._deps.tracing.span("splitter", run, {}) as trace:
            carried: dict[str, bytes] = {}
            # A run whose job carries its values has stored none, so it is planned again in case that job was not sent.
            if found and (not found[0].window.pending or await self._runs.scratch.get(f"{run.id}.manifest")):
                state, revision = found
            else:
                if not found:
                    await self._wait_for_room()
                window, carried = await self._plan(run, submission, problem)
                state = RunState(run, window)
                if not (revision := await self._runs.advance(state, found[1] if found else 0) or 0):
                    # Another delivery got there first; make sure that its groups were released.
                    await self._start(order, submission, problem, repeated=True)
                    return
            job = StageJob(run, trace=trace, carried=carried, revision=revision)
            if not state.window.total:
                await self._runs.send("finalizer", replace(job, problem=state.window.halted))
                return
            await publish_event(self._bus, state.progress())
            if group := carried.pop("pass1.0", None):
                await self._runs.send("pass1", job, msgspec.Raw(group))
            else:
                await self._runs.release(run, state.window.pending, trace)

    async def _plan(self, run: Run, submission: Submission, problem: Problem | None) -> tuple[Window, dict[str, bytes]]:
        """Returns the first window, and the values that later stages need unless they are so large that it saved them.

        A document that cannot be split gets an empty window with the reason.
        """
        partial = PartialRun(run, submission)
        try:
            if problem:
                raise Rejected.of(problem)
            plan = await asyncio.to_thread(
                pipeline.plan,
                self._engine,
                run,
                submission,
                check_embedder=self._check_embedder,
                on_read=partial.keep_text,
            )
        except Rejected as error:
            source = pipeline.SplitDocument(replace(partial.submission, data=None), (), Usage())
            await self._runs.save(run, "source", msgpack.encode(source))
            return Window(total=0, halted=shortened(error.problem)), {}
        groups = ((f"pass1.{position}", Findings(group=group)) for position, group in enumerate(plan.groups))
        parts = chain([("manifest", plan.manifest), ("source", plan.source)], groups)
        values = ((name, msgpack.encode(part)) for name, part in parts)
        window = Window(total=plan.manifest.selected, budget=plan.manifest.token_budget)
        while batch := dict(islice(values, _PARALLEL_WRITES)):
            if window.total == 1 and sum(map(len, batch.values())) <= INLINE_BYTES:
                return window.filled(1), batch
            await asyncio.gather(*(self._runs.save(run, name, value) for name, value in batch.items()))
        return window.filled(await self._deps.registry.window_width()), {}

    def _check_embedder(self, workspace: str) -> None:
        """Skips the check if it has just passed, or while the graph store is down, so that the model stays busy."""
        now = time.monotonic()
        if now < self._store_failed + 15 * _RECHECK_SECONDS or now < self._passed.get(workspace, 0) + _RECHECK_SECONDS:
            return
        try:
            self._engine.check_embedder(workspace)
            self._passed = {workspace: now}
        except EmbedderChanged as error:
            raise Rejected.of(error.problem) from None
        except Unavailable:
            self._store_failed = time.monotonic()

    async def _wait_for_room(self) -> None:
        while (load := await self._deps.registry.load()).runs >= max(_LEAST_RUN_LIMIT, 4 * load.slots):  # noqa: ASYNC110
            await asyncio.sleep(0.5)
        if time.monotonic() - self._room_seen >= _RECHECK_SECONDS:
            await self._capacity.check()
            self._room_seen = time.monotonic()
