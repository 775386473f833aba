"""Runs all six stages in one process, with no server."""

import asyncio
import uuid
from collections.abc import AsyncIterator, Callable, Iterable

from kgcore import pipeline
from kgcore.engine import Engine
from kgcore.errors import Rejected, Unavailable
from kgcore.extraction.strategy import Strategy
from kgcore.file_lock import marked
from kgcore.intake.submissions import Refused
from kgcore.model.findings import Findings, Usage
from kgcore.model.record import Facts, Outcome, Version
from kgcore.model.run import Order, Run, Submission
from kgcore.runs.cancellation import cancel_and_wait, running_mark, unless_stopped
from kgcore.runs.ending import PartialRun, for_sender, problem_of, refusal
from kgcore.runs.window import Window, width_for

# The arguments are the run, the number of its groups that are finished, and the number selected.
OnProgress = Callable[[Run, int, int], None]


async def begin(engine: Engine, workspace: str, document: str, correlation: str | None = None) -> Run:
    """Creates a run that is ordered after everything recorded so far."""
    order = await asyncio.to_thread(lambda: engine.workspace(workspace).documents.next_order())
    return Run(uuid.uuid4().hex[:16], workspace, document, order, correlation)


async def extract(engine: Engine, submission: Submission, on_progress: OnProgress | None = None) -> Outcome:
    run = await begin(engine, submission.workspace, submission.id, submission.correlation)
    return await execute(engine, run, submission, on_progress)


async def execute(engine: Engine, run: Run, submission: Submission, on_progress: OnProgress | None = None) -> Outcome:
    """Takes a run to its end. Only `Unavailable` is raised; any other failure is returned as the outcome."""
    workspace = await asyncio.to_thread(engine.workspace, run.workspace)
    partial = PartialRun(run, submission)
    with marked(running_mark(engine.settings.data_dir, run.workspace, run.document)):
        try:
            plan = await asyncio.to_thread(pipeline.plan, engine, run, submission, on_read=partial.keep_text)
            facts = await unless_stopped(
                lambda: _extract_groups(engine, plan, partial, on_progress),
                lambda: asyncio.to_thread(workspace.documents.stopped, run),
            )
            outcome = await pipeline.finalize(engine, plan.manifest, plan.source, facts, plan.all_sentences)
        except Exception as error:
            outcome = await partial.fail(engine, problem_of(error))
            if isinstance(error, Unavailable):
                raise
    return for_sender(run, outcome)


async def extract_all(
    engine: Engine, items: Iterable[Submission | Refused], on_progress: OnProgress | None = None
) -> AsyncIterator[Outcome]:
    """Yields each outcome as its run ends. Documents start in order, enough at once to fill the model's slots."""
    tasks: set[asyncio.Task[Outcome]] = set()
    remaining = iter(items)
    width = width_for(engine.settings.llm_concurrency)
    try:
        while True:
            while len(tasks) < width and (item := await asyncio.to_thread(next, remaining, None)) is not None:
                if isinstance(item, Refused):
                    yield refusal(item)
                else:
                    run = await begin(engine, item.workspace, item.id, item.correlation)
                    tasks.add(asyncio.create_task(execute(engine, run, item, on_progress)))
            if not tasks:
                return
            for task in (await asyncio.wait(tasks, return_when=asyncio.FIRST_COMPLETED))[0]:
                tasks.remove(task)
                yield task.result()
    finally:
        await cancel_and_wait(tasks)


async def extract_version(engine: Engine, submission: Submission) -> Version:
    """Runs everything except the commit. Raises `Rejected` where `extract` would end in `failed`."""
    plan = await _unrecorded_plan(engine, submission)
    facts = await _extract_groups(engine, plan, PartialRun(plan.manifest.run, submission), None)
    if problem := pipeline.failure_in(plan.manifest, facts):
        raise Rejected.of(problem)
    return await asyncio.to_thread(pipeline.resolve, engine, plan.manifest, plan.source, facts)


async def estimate(engine: Engine, submission: Submission) -> Usage:
    plan = await _unrecorded_plan(engine, submission)
    return plan.source.size + await engine.strategy(plan.manifest.strategy).estimate(plan.manifest, plan.groups)


async def _unrecorded_plan(engine: Engine, submission: Submission) -> pipeline.Plan:
    """Plans a run that will commit nothing, so it needs neither the graph store nor a matching embedder."""
    run = Run("", submission.workspace, submission.id, Order())
    return await asyncio.to_thread(lambda: pipeline.split(engine, run, pipeline.read(engine, submission)))


async def extract_group(strategy: Strategy, plan: pipeline.Plan, position: int) -> Findings:
    findings = await pipeline.pass1(strategy, plan.manifest, plan.groups[position])
    findings = await asyncio.to_thread(pipeline.filter_group, plan.manifest, findings)
    return await pipeline.pass2(strategy, plan.manifest, findings)


async def _extract_groups(
    engine: Engine, plan: pipeline.Plan, partial: PartialRun, on_progress: OnProgress | None
) -> Facts:
    """Adds each group's cost to `partial` as it finishes, so that an interrupted run still reports what it paid."""
    manifest = plan.manifest
    strategy = engine.strategy(manifest.strategy)
    await strategy.prepare()
    window = Window(total=manifest.selected, budget=manifest.token_budget)
    tasks: dict[asyncio.Task[Findings], int] = {}
    results: list[Findings] = []
    try:
        while True:
            started, window = window.pending, window.filled(width_for(engine.settings.llm_concurrency))
            for position in sorted(window.pending - started):
                tasks[asyncio.create_task(extract_group(strategy, plan, position))] = position
            if on_progress:
                on_progress(manifest.run, window.finished, window.total)
            if window.complete:
                break
            for task in (await asyncio.wait(tasks, return_when=asyncio.FIRST_COMPLETED))[0]:
                results.append(task.result())
                partial.usage += results[-1].usage
                window = window.after(tasks.pop(task), results[-1])
    finally:
        await cancel_and_wait(tasks)
    skipped = [Findings(group=group, unread=window.halted) for group in plan.groups[window.released :]]
    return await asyncio.to_thread(pipeline.aggregate, manifest, results + skipped)
