"""The client of an OpenAI-compatible chat endpoint. A process has one, which retries and limits concurrent calls."""

import asyncio
import logging
import random
import time
from collections.abc import Callable, Sequence
from functools import cached_property

import msgspec
from msgspec.structs import replace

from kgcore.errors import Rejected, Transient, Unavailable
from kgcore.llm.answers import request_key
from kgcore.llm.attempt import Attempt, ChatConnection
from kgcore.llm.chat import Completion, Message, Meter, Watcher
from kgcore.llm.dialect import TEMPERATURE, Dialect
from kgcore.llm.http import ServerError
from kgcore.llm.retry import (
    FailureCounts,
    GiveUp,
    NeverStarted,
    NoUpstream,
    RateLimited,
    Retry,
    RetryPolicy,
    Stalled,
    decide,
)
from kgcore.llm.thinking import after_reasoning, without_reasoning
from kgcore.llm.throttle import Throttle
from kgcore.model.findings import Usage
from kgcore.settings import LlmSettings, json_fields

log = logging.getLogger(__name__)

# The probe has a system message, as real prompts do, so that a server which refuses those refuses it too.
_PROBE = (Message("system", "Be brief."), Message("user", "Answer OK."))
# This leaves room for a model that reasons first. The probe closes the connection at the first word.
_PROBE_TOKENS = 256
_PROBE_ATTEMPTS = 5
_SECONDS_BETWEEN_WARNINGS = 15
# A call that waits for this share of the stall timeout before its first word shows that the server has a queue.
_LONG_WAIT = 1 / 3


class MeteredText(msgspec.Struct, frozen=True):
    text: str
    usage: Usage


class ChatClient:
    def __init__(self, settings: LlmSettings, policy: RetryPolicy | None = None, model: str = "") -> None:
        self.model = model or settings.llm_model or ""
        self._settings = settings
        self._policy = policy or RetryPolicy()
        self.throttle = Throttle(settings.llm_concurrency, self._policy.patience)
        self._dialect = Dialect.of(settings, self.model)
        self.reasoning_tokens = 0
        self._configured = self
        self._other_models: dict[str, ChatClient] = {}
        self._last_success = 0.0
        self._next_warning = 0.0
        # This holds up to two different requests that failed since the last success. One alone is no sign of an outage.
        self._failing: set[int] = set()

    @cached_property
    def _connection(self) -> ChatConnection:
        return ChatConnection(self._settings)

    async def aclose(self) -> None:
        self._other_models.clear()
        if connection := self.__dict__.pop("_connection", None):
            await connection.aclose()

    def for_model(self, model: str) -> "ChatClient":
        """Returns a client for that model, which shares this one's connections and its limit on concurrent calls."""
        if model in ("", self.model):
            return self
        if model not in self._other_models:
            other = ChatClient(self._settings, self._policy, model)
            other.throttle, other._connection, other._configured = self.throttle, self._connection, self
            self._other_models[model] = other
        return self._other_models[model]

    def key(self, messages: Sequence[Message]) -> str:
        sampling = {"temperature": TEMPERATURE, "max_tokens": self._settings.llm_max_tokens}
        extra = {"extra_body": fields} if (fields := json_fields(self._settings.llm_extra_body)) else {}
        return request_key({"model": self.model, "messages": messages, **sampling, **extra})

    async def answer(self, messages: Sequence[Message], watch: Callable[[], Watcher], meter: Meter) -> Completion:
        counts = FailureCounts()
        while True:
            try:
                return await self._attempt_with_room(messages, watch, meter)
            except Rejected as fault:
                if fault.problem.code == "model_rejected":
                    # The refusal may be of every request, as in an unserved region. Only the configured model is
                    # asked, since no setting could mend the refusal of an earlier one.
                    await self._configured.probe()
                raise
            except Transient as fault:
                counts.add(fault, self._last_success)
                if not counts.waits and len(self._failing) < 2:
                    self._failing.add(hash(tuple(messages)))
                await self._prepare_retry(fault, counts)

    async def complete(
        self, messages: Sequence[Message], watch: Callable[[], Watcher] = lambda: lambda _: True
    ) -> MeteredText:
        """Returns a whole answer, without the model's reasoning."""
        meter = Meter()
        answer = await self.answer(messages, watch, meter)
        text = without_reasoning(answer, "\n".join(message.content for message in messages))
        return MeteredText(text.strip(), meter.usage)

    async def probe(self) -> None:
        """Makes a tiny call, and raises `Unavailable` unless the model answers it."""
        for failures in range(1, _PROBE_ATTEMPTS + 1):
            try:
                await self._attempt(_PROBE, _PROBE_TOKENS, lambda: lambda _: False, Meter())
            except Rejected as fault:
                advice = "Check KGSTREAM_LLM_MODEL, any KGSTREAM_LLM_EXTRA_BODY, and the account."
                raise Unavailable(fault.problem.code, f"Even a tiny request is refused. {advice} {fault}") from None
            except Transient as fault:
                if failures == _PROBE_ATTEMPTS or isinstance(fault, Stalled):
                    raise self._connection.endpoint.outage(fault) from None
                await asyncio.sleep(self._policy.delay(failures, random.random()))
            else:
                return

    async def _prepare_retry(self, fault: Transient, counts: FailureCounts) -> None:
        attempts = self._settings.llm_attempts
        match decide(fault, counts, attempts=attempts, policy=self._policy, chance=random.random()):
            case GiveUp(outage=True):
                raise self._connection.endpoint.outage(fault) from None
            case GiveUp():
                if counts.failures == 1:
                    await self._rule_out_outage(fault)
                raise Transient(fault.problem.code, f"Gave up after {counts.failures} attempts. {fault}") from None
            case Retry(delay, last):
                if counts.waited > 5 or counts.failures > 5 or counts.stalls:
                    self._warn(f"Still waiting for the model. {fault}")
                await asyncio.sleep(delay)
                if last:
                    await self._rule_out_outage(fault)

    async def _rule_out_outage(self, fault: Transient) -> None:
        if isinstance(fault, NoUpstream) or len(self._failing) > 1:
            await self.probe()

    async def _attempt_with_room(
        self, messages: Sequence[Message], watch: Callable[[], Watcher], meter: Meter
    ) -> Completion:
        """Raises the default cap if reasoning fills it, and asks again unless the answer has a whole line to keep."""
        attempt = await self._attempt(messages, None, watch, meter)
        if attempt.crowded_out:
            self._dialect = self._dialect.with_room_for_reasoning()
            if self._dialect.cap > attempt.cap and "\n" not in after_reasoning(attempt.answer.text, "").lstrip():
                attempt = await self._attempt(messages, None, watch, meter)
        return attempt.answer

    async def _attempt(
        self, messages: Sequence[Message], cap: int | None, watch: Callable[[], Watcher], meter: Meter
    ) -> Attempt:
        """Makes one attempt, which takes several requests if the server refuses part of the body, or is crowded."""
        connection, shrunk, requeued = self._connection, False, False
        while True:
            async with self.throttle.slot():
                known, alone = self._dialect, self.throttle.limit == 1
                dialect = replace(known, cap=min(cap or known.cap, known.cap))
                try:
                    attempt = await connection.attempt(messages, dialect, watch(), meter)
                except NeverStarted:
                    # Other processes may have filled the server's queue, and their progress cannot be seen from here.
                    self.throttle.halve()
                    if alone or requeued:
                        raise
                    requeued = True
                    continue
                except ServerError as error:
                    adapted = dialect.adapted(error)
                    if adapted is None:
                        raise self._classify(error) from None
                    if adapted.cap < dialect.cap:
                        cap, shrunk = adapted.cap, True
                    elif self._dialect is known:
                        self._dialect = replace(adapted, cap=known.cap)
                    continue
                if shrunk:
                    # A lower cap is kept only once it has helped, or one overlong prompt would shorten all answers.
                    self._dialect = self._dialect.with_cap(dialect.cap)
                self._record_success(attempt)
                return attempt

    def _record_success(self, attempt: Attempt) -> None:
        if attempt.queued > self._settings.llm_stall_timeout * _LONG_WAIT:
            self.throttle.lower()
        else:
            self.throttle.recover()
        self.reasoning_tokens += attempt.reasoning_tokens
        self._last_success = time.monotonic()
        self._failing.clear()

    def _classify(self, error: ServerError) -> Exception:
        """Returns the error to raise, and slows down every call if the server asks for that."""
        fault = self._connection.endpoint.classify(error)
        if fault.problem.code == "model_unknown" and self.model != self._settings.llm_model:
            # The name came from a run's manifest. No setting can mend that, so waiting would block other runs for good.
            advice = f"This run began with the model {self.model!r}. Retry the document to use the current one."
            return Rejected(fault.problem.code, f"{advice} {fault}")
        if isinstance(fault, RateLimited):
            self.throttle.lower()
        if isinstance(fault, Transient) and error.retry_after:
            self.throttle.pause(error.retry_after)
            if error.retry_after > self._policy.patience:
                return self._connection.endpoint.outage(fault)
            if error.retry_after > 5:
                self._warn(f"Pausing calls for {error.retry_after:.0f} seconds. {fault}")
        return fault

    def _warn(self, message: str) -> None:
        if time.monotonic() >= self._next_warning:
            self._next_warning = time.monotonic() + _SECONDS_BETWEEN_WARNINGS
            log.warning("%s", message)
