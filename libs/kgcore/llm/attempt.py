"""Makes one request to the chat endpoint, which ends in a completion or a typed error."""

import time
from collections import defaultdict
from collections.abc import Sequence

import httpx
import msgspec

from kgcore.errors import Unavailable
from kgcore.llm.batched_reads import batch_reads
from kgcore.llm.chat import Completion, Message, Meter, Watcher
from kgcore.llm.deadlines import CallTimer, Deadlines
from kgcore.llm.dialect import Dialect
from kgcore.llm.events import LONGEST_BODY, EventDecoder
from kgcore.llm.http import Endpoint, ServerError, retry_after
from kgcore.llm.retry import NeverStarted, Stalled
from kgcore.llm.stream import StreamedAnswer
from kgcore.llm.thinking import after_reasoning
from kgcore.llm.truncation import TruncationCheck
from kgcore.model.findings import Usage
from kgcore.settings import LlmSettings
from kgcore.text.token_estimate import estimate_tokens


class Attempt(msgspec.Struct, frozen=True, kw_only=True):
    answer: Completion
    cap: int
    reasoning_tokens: int
    # Whether the answer was cut at the cap, most of which went on reasoning.
    crowded_out: bool
    # The seconds of silence before the answer, unless hidden reasoning explains them.
    queued: float


class ChatConnection:
    def __init__(self, settings: LlmSettings) -> None:
        self.endpoint = Endpoint(
            "LLM", settings.llm_url, "/chat/completions", settings.llm_api_key, settings.llm_headers
        )
        self._settings = settings
        self._deadlines = Deadlines(settings.llm_stall_timeout, settings.llm_call_timeout)
        self._truncation: defaultdict[str, TruncationCheck] = defaultdict(TruncationCheck)
        self._http = self.endpoint.connect(httpx.AsyncClient, keep_alive=settings.llm_concurrency)

    async def aclose(self) -> None:
        await self._http.aclose()

    async def attempt(self, messages: Sequence[Message], dialect: Dialect, watcher: Watcher, meter: Meter) -> Attempt:
        """Raises a `KgError`, or a `ServerError`, which the caller may answer by changing the dialect."""
        if not dialect.model:
            raise Unavailable("model_not_configured", "Set KGSTREAM_LLM_MODEL to a model that the endpoint serves.")
        stream, began = StreamedAnswer(dialect.cap, watcher), time.monotonic()
        prompt = "\n".join(message.content for message in messages)
        answer = None
        try:
            call = await self._request(dialect, messages, stream)
            candidate = stream.answer()
            self._truncation[dialect.model].check(prompt, stream.counts)
            answer = candidate
        finally:
            meter.add(_usage(prompt, stream, answer, time.monotonic() - began))
        reasoning = stream.reasoning_tokens(prompt)
        at_cap = answer.ending == "length" and not call.overran
        return Attempt(
            answer=answer,
            cap=dialect.cap,
            reasoning_tokens=reasoning,
            crowded_out=at_cap and reasoning > estimate_tokens(after_reasoning(answer.text, prompt)),
            queued=0 if stream.reasoned_unseen else call.waited,
        )

    async def _request(self, dialect: Dialect, messages: Sequence[Message], stream: StreamedAnswer) -> CallTimer:
        body, responded = dialect.body(messages), False
        try:
            async with (
                self._deadlines.watch(streamed=dialect.stream) as call,
                self._http.stream(
                    "POST", self.endpoint.url, content=body, extensions={"trace": batch_reads}
                ) as response,
            ):
                responded = True
                await self._read(response, stream, call)
        except TimeoutError:
            self._time_out(stream, call)
        except httpx.RequestError as error:
            if not stream.finished:
                raise self.endpoint.connection_fault(error, responded=responded) from None
        return call

    async def _read(self, response: httpx.Response, stream: StreamedAnswer, call: CallTimer) -> None:
        kind = response.headers.get("content-type", "")
        if not response.is_success:
            body = (await _body_of(response)).decode(errors="replace")
            raise ServerError(response.status_code, body, retry_after(response.headers))
        if "text/event-stream" in kind:
            await _read_events(response, stream, call)
        elif "json" in kind:
            stream.take([await _body_of(response)])
        else:
            raise Unavailable(
                "model_url_invalid",
                f"{self.endpoint.name} answered with {self.endpoint.quote(kind) or 'no content type'}, not as a chat "
                "endpoint does. Check KGSTREAM_LLM_URL (the base that ends in /v1).",
            )

    def _time_out(self, stream: StreamedAnswer, call: CallTimer) -> None:
        if stream.finished:
            return
        if call.overran and call.progressed:
            # A slow model has not failed: what it wrote is kept, like an answer cut at the token limit.
            stream.closed_early = "length"
            return
        setting = "llm_call_timeout" if call.overran else "llm_stall_timeout"
        raise (Stalled if call.progressed or call.overran else NeverStarted)(
            "model_timeout",
            f"The call to {self.endpoint.name} timed out: the model wrote nothing for "
            f"{getattr(self._settings, setting):g} seconds (KGSTREAM_{setting.upper()}).",
        ) from None


async def _read_events(response: httpx.Response, stream: StreamedAnswer, call: CallTimer) -> None:
    decoder = EventDecoder()
    async for chunk in response.aiter_bytes():
        if stream.take(decoder.decode(chunk)):
            call.progress()
        if stream.closed_early:
            return
    # The last event may lack its blank line.
    if not stream.finished:
        stream.take(decoder.decode(b"\n"))


async def _body_of(response: httpx.Response) -> bytes:
    body = bytearray()
    async for chunk in response.aiter_bytes():
        body += chunk
        if len(body) > LONGEST_BODY:
            break
    return bytes(body)


def _usage(prompt: str, stream: StreamedAnswer, answer: Completion | None, seconds: float) -> Usage:
    """Counts an attempt's tokens if the model wrote anything, even if it failed. Missing counts are estimated."""
    counts, written = stream.counts, stream.written
    paid = bool(answer or written)
    return Usage(
        calls=int(answer is not None),
        failed_calls=int(answer is None),
        prompt_tokens=counts.prompt_tokens or (estimate_tokens(prompt) if paid else 0),
        completion_tokens=counts.completion_tokens or estimate_tokens(written),
        cached_tokens=counts.cached_tokens,
        loops_aborted=int(stream.closed_early == "aborted"),
        latency_seconds=seconds,
    )
