"""Extraction in which the caller's own model writes the lines, one prompt at a time.

Only the plan and the saved answers are kept between calls. Each call replays a group through the `lines`
strategy and the usual stages until a prompt has no answer, so the work can be resumed from any process.
"""

import asyncio
from collections.abc import Callable, Sequence

import msgspec
from msgspec.structs import replace

from kgcore import pipeline
from kgcore.engine import Engine
from kgcore.errors import Conflict, NotFound, Problem
from kgcore.extraction.lines.strategy import LinesStrategy
from kgcore.llm.answers import request_key
from kgcore.llm.chat import Completion, Message, Meter, Watcher
from kgcore.model.findings import Findings, Usage
from kgcore.model.record import Outcome
from kgcore.model.run import Submission
from kgcore.runs import in_process
from kgcore.text.sanitize import storable

# The plan is kept among the document's saved answers, so that a purge erases it too. The key is stored data.
_PLAN = "dictation-plan"
_UNANSWERED = Problem("unanswered", "The client finalized the document without answering for this group.")


class Prompt(msgspec.Struct, frozen=True):
    id: str
    group: int
    messages: Sequence[Message]


class _Unanswered(Exception):
    def __init__(self, key: str, messages: Sequence[Message]) -> None:
        self.key, self.messages = key, messages


class _ClientModel:
    """A chat model that returns the answer which the client has just given, and raises for any other prompt."""

    def __init__(self, model: str, given: dict[str, str]) -> None:
        self.model, self._given = model, given

    def for_model(self, model: str) -> "_ClientModel":
        return _ClientModel(model, self._given)

    def key(self, messages: Sequence[Message]) -> str:
        return request_key(["dictated", self.model, messages])[:24]

    async def answer(self, messages: Sequence[Message], watch: Callable[[], Watcher], meter: Meter) -> Completion:
        if (text := self._given.pop(self.key(messages), None)) is None:
            raise _Unanswered(self.key(messages), messages)
        meter.add(Usage(calls=1))
        return Completion(storable(text))


class ClientDrivenRun:
    def __init__(self, engine: Engine, plan: pipeline.Plan) -> None:
        self._engine, self._plan = engine, plan
        self._finished: dict[int, Findings] = {}

    @classmethod
    async def start(cls, engine: Engine, submission: Submission, model: str) -> "ClientDrivenRun":
        submission = replace(submission, options=replace(submission.options, strategy="lines"))
        run = await in_process.begin(engine, submission.workspace, submission.id)
        strategy = LinesStrategy(_ClientModel(model, {}), engine.answers)
        plan = await asyncio.to_thread(pipeline.plan, engine, run, submission, strategy=strategy)
        await engine.answers.put(run.workspace, run.document, _PLAN, msgspec.msgpack.encode(plan))
        return cls(engine, plan)

    @classmethod
    async def resume(
        cls, engine: Engine, workspace: str, document: str, known: "ClientDrivenRun | None"
    ) -> "ClientDrivenRun":
        """Returns `known` if it is still the document's run, so that its finished groups need not be replayed."""
        if not (stored := await engine.answers.get(workspace, document, _PLAN)):
            raise NotFound("not_started", f"No extraction of {document!r} has been started, or it is finalized.")
        plan = msgspec.msgpack.decode(stored, type=pipeline.Plan)
        return known if known and known._plan.manifest.run == plan.manifest.run else cls(engine, plan)

    @property
    def groups(self) -> int:
        return len(self._plan.groups)

    async def next_prompt(self, first: int = 0) -> Prompt | None:
        """Returns the first unanswered prompt, searching from group `first` and wrapping round, or None."""
        for group in (*range(first, self.groups), *range(min(first, self.groups))):
            if isinstance(step := await self._replay(group, {}), Prompt):
                return step
        return None

    async def answer(self, group: int, prompt_id: str, lines: str) -> Findings | Prompt:
        """Saves an answer, and returns the group's next prompt or, if it needs no other, its findings."""
        given = {prompt_id: lines}
        step = await self._replay(group, given) if 0 <= group < self.groups else None
        if step is None or prompt_id in given:
            raise Conflict("not_awaited", "That prompt is not waiting for an answer. Fetch the next one.")
        return step

    async def finalize(self, *, allow_partial: bool) -> Outcome:
        steps = [await self._replay(group, {}) for group in range(self.groups)]
        if (waiting := [step.group for step in steps if isinstance(step, Prompt)]) and not allow_partial:
            message = f"{len(waiting)} groups still need an answer, first {waiting[:10]}. Or allow a partial document."
            raise Conflict("unanswered", message)
        groups = (
            step if isinstance(step, Findings) else Findings(group=self._plan.groups[step.group], unread=_UNANSWERED)
            for step in steps
        )
        manifest = self._plan.manifest
        facts = await asyncio.to_thread(pipeline.aggregate, manifest, groups)
        outcome = await pipeline.finalize(self._engine, manifest, self._plan.source, facts)
        await self._engine.answers.put(manifest.run.workspace, manifest.run.document, _PLAN, b"")
        return outcome

    async def _replay(self, group: int, given: dict[str, str]) -> Findings | Prompt:
        if group in self._finished:
            return self._finished[group]
        strategy = LinesStrategy(_ClientModel(self._plan.manifest.model, given), self._engine.answers)
        try:
            findings = await in_process.extract_group(strategy, self._plan, group)
        except _Unanswered as question:
            return Prompt(question.key, group, question.messages)
        if findings.unread is None:
            self._finished[group] = findings
        return findings
