"""Runs one pass over one group, taking each answer from the saved answers if it is there, and else from the model.

Every outcome is saved before it is used, so a crash or an unchanged resubmission replays the same prompts at no cost.
When a group ends unread, the outcomes that added nothing are withdrawn, so that a retry asks the model again.
"""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from functools import partial

import msgspec
from msgspec.structs import replace

from kgcore.errors import Problem, Rejected, Transient
from kgcore.extraction.chat.continuation import Continuation
from kgcore.extraction.chat.task import Task
from kgcore.llm.answers import GroupAnswers, SavedAnswers
from kgcore.llm.chat import Chat, Completion, Message, Meter, PromptTooLong
from kgcore.model.findings import Findings, Usage
from kgcore.model.run import Manifest
from kgcore.model.text import Group
from kgcore.text.token_estimate import estimate_tokens


class _Saved(msgspec.Struct, frozen=True, omit_defaults=True):
    answer: Completion | None = None
    too_long: Problem | None = None


class ChatStrategy(ABC):
    """The base of the strategies that call a chat model. A run calls the model of its manifest, not of the settings."""

    def __init__(self, client: Chat, answers: SavedAnswers) -> None:
        self.model = client.model
        self._client, self._answers = client, answers

    def check(self, text: str) -> None:  # noqa: B027
        """Any text can be sent."""

    async def prepare(self) -> None:  # noqa: B027
        """There is nothing to fetch."""

    async def estimate(self, manifest: Manifest, groups: Sequence[Group]) -> Usage:
        sizes = (sum(estimate_tokens(sentence.line) for sentence in group.sentences) for group in groups)
        return sum([await self._estimate(manifest, *sized) for sized in zip(groups, sizes, strict=True)], Usage())

    @abstractmethod
    async def _estimate(self, manifest: Manifest, group: Group, tokens: int) -> Usage: ...

    async def _run(self, task: Task) -> Findings:
        chat, plan, meter = self._client.for_model(task.manifest.model), Continuation(task), Meter()
        answers = GroupAnswers(self._answers, task.manifest, task.group)
        useless: set[str] = set()
        while messages := plan.prompt():
            key, ask = chat.key(messages), partial(_ask, chat, messages, task, meter)
            try:
                saved, paid = await answers.obtain(key, ask, reuse=key not in useless)
                meter.add(Usage(saved_calls=int(not paid)))
                useless.add(key)
                if plan.take(_outcome(saved), paid=paid):
                    useless.remove(key)
            except (Rejected, Transient) as error:
                plan.give_up(error.problem)
        for key in useless if plan.unread else ():
            await answers.withdraw(key)
        findings = task.findings()
        return replace(findings, usage=findings.usage + meter.usage, unread=findings.unread or plan.unread)

    async def _cost(self, task: Task, answer_tokens: float) -> Usage:
        """Replays the saved answers into the task, and estimates the first call that has none, if there is one."""
        chat, plan, replayed = self._client.for_model(task.manifest.model), Continuation(task), 0
        answers = GroupAnswers(self._answers, task.manifest, task.group)
        while messages := plan.prompt():
            if (saved := await answers.get(chat.key(messages))) is None:
                return call_cost(messages, answer_tokens) + Usage(saved_calls=replayed)
            replayed += 1
            try:
                plan.take(_outcome(saved), paid=False)
            except Rejected:
                break
        return Usage(saved_calls=replayed)


async def _ask(chat: Chat, messages: list[Message], task: Task, meter: Meter) -> bytes:
    try:
        return msgspec.json.encode(_Saved(answer=await chat.answer(messages, task.watcher, meter)))
    except PromptTooLong as error:
        return msgspec.json.encode(_Saved(too_long=error.problem))


def _outcome(data: bytes) -> Completion | Problem:
    """Returns the answer, or the reason why the prompt is too long."""
    saved = msgspec.json.decode(data, type=_Saved)
    outcome = saved.answer or saved.too_long
    assert outcome is not None, "one of the two is always saved"
    return outcome


def call_cost(messages: list[Message], answer_tokens: float) -> Usage:
    prompt_tokens = sum(estimate_tokens(message.content) for message in messages)
    return Usage(calls=1, prompt_tokens=prompt_tokens, completion_tokens=round(answer_tokens))
