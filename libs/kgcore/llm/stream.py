"""Assembles the frames of one response into an answer. It succeeds only with a finish reason and no error frame."""

import json
import re
from collections.abc import Iterable
from typing import Any

import msgspec

from kgcore.errors import Rejected, Transient
from kgcore.llm.chat import Completion, Ending, Watcher
from kgcore.llm.http import ServerError
from kgcore.llm.servers import BROKEN_FINISHES, CUT_FINISHES, FILTERED_FINISHES
from kgcore.llm.thinking import TAG, after_reasoning
from kgcore.model.findings import Usage
from kgcore.text.sanitize import storable_stream
from kgcore.text.token_estimate import estimate_tokens

# Some servers ignore the token cap, so the client enforces it in characters. No tokenizer averages this many a token.
_CHARACTERS_PER_TOKEN = 10


class StreamedAnswer:
    def __init__(self, cap: int, watcher: Watcher) -> None:
        self._characters_left = cap * _CHARACTERS_PER_TOKEN
        self._watcher = watcher
        self._text: list[str] = []
        self._reasoning: list[str] = []
        self._refused = False
        self._finish = ""
        self.closed_early: Ending | None = None
        # A count that the server does not report stays 0.
        self.counts = Usage()
        self._reasoning_count = 0

    @property
    def finished(self) -> bool:
        return bool(self._finish)

    @property
    def written(self) -> str:
        return storable_stream("".join(self._reasoning + self._text))

    @property
    def reasoned_unseen(self) -> bool:
        return bool(self._reasoning_count) and not self._reasoning

    def reasoning_tokens(self, prompt: str) -> int:
        """Returns the server's count, or else an estimate from the reasoning that it showed."""
        text = "".join(self._text)
        tagged = text.removesuffix(after_reasoning(text, prompt))
        # A model that is told not to reason may still write an empty pair of tags.
        return self._reasoning_count or estimate_tokens(re.sub(TAG, "", "".join(self._reasoning) + tagged).strip())

    def take(self, frames: Iterable[bytes]) -> bool:
        """Returns whether the model wrote anything in these frames."""
        wrote = False
        try:
            for data in frames:
                if data.strip() not in (b"", b"[DONE]"):
                    wrote |= self._take(_decoded(data))
                if self.closed_early:
                    break
        except (ValueError, TypeError, AttributeError, LookupError, OverflowError, RecursionError):
            # Skipping the frame could lose a word from the middle of a line.
            raise Transient("model_error", "The endpoint sent a frame that cannot be read.") from None
        return wrote

    def answer(self) -> Completion:
        if self._refused:
            # The refusal is left out because it may quote the document, and events outlive a purge.
            raise Rejected("model_refused", "The model refused the text.")
        if self._finish in FILTERED_FINISHES:
            raise Rejected("content_filter", "The endpoint's content filter stopped the answer.")
        if self._finish in BROKEN_FINISHES or not (self._finish or self.closed_early):
            raise Transient("model_error", "The endpoint's answer broke off before it was finished.")
        ending = self.closed_early or ("length" if self._finish in CUT_FINISHES else "stop")
        if ending == "length" and not self.written.strip():
            # Tokens that filled the cap and showed nothing were reasoning, though the server does not say so.
            self._reasoning_count = self._reasoning_count or self.counts.completion_tokens
        return Completion(storable_stream("".join(self._text)), ending, bool(self._reasoning or self._reasoning_count))

    def _take(self, frame: Any) -> bool:
        if frame.get("error") or frame.get("object") == "error":
            raise ServerError(200, frame)
        if frame.get("usage"):
            self.counts = _counts(frame)
            usage, counted = frame["usage"], self.counts.prompt_tokens + self.counts.completion_tokens
            itemised = int((usage.get("completion_tokens_details") or {}).get("reasoning_tokens") or 0)
            # Some servers count reasoning only in the total.
            self._reasoning_count = itemised or max(int(usage.get("total_tokens") or 0) - counted, 0)
        if not frame.get("choices"):
            return False
        choice = frame["choices"][0]
        if choice.get("error"):
            raise ServerError(200, choice)
        if finish := choice.get("finish_reason"):
            self._finish = finish.lower()
        delta = choice.get("delta") or choice.get("message") or {}
        if refusal := delta.get("refusal"):
            self._refused = True
        reasoning = delta.get("reasoning_content") or delta.get("reasoning") or ""
        text = delta.get("content") or ""
        if not isinstance(text, str):
            # Mistral sends a list of parts, with its reasoning in parts of their own.
            reasoning = reasoning or "".join(_text_of(part.get("thinking") or "") for part in text)
            text = _text_of(text)
        if reasoning:
            self._reasoning.append(str(reasoning))
        if text:
            self._text.append(text)
        self._characters_left -= len(text) + len(reasoning)
        if text and not self._watcher(text):
            self.closed_early = "aborted"
        elif self._characters_left < 0 and not finish:
            self.closed_early = "length"
        return bool(reasoning or refusal or text.strip())


def _text_of(parts: Any) -> str:
    return parts if isinstance(parts, str) else "".join(part["text"] for part in parts if part.get("type") == "text")


def _decoded(data: bytes) -> Any:
    try:
        return msgspec.json.decode(data)
    except ValueError:
        # The standard decoder is slower, but it accepts a frame that ends in half of a surrogate pair.
        return json.loads(data.decode(errors="replace"))


def _counts(frame: Any) -> Usage:
    usage = frame["usage"]
    cached = int(
        (usage.get("prompt_tokens_details") or {}).get("cached_tokens")
        or usage.get("cache_read_input_tokens")
        or usage.get("prompt_cache_hit_tokens")
        or (frame.get("timings") or {}).get("cache_n")
        or 0
    )
    prompt, completion = (int(usage.get(name) or 0) for name in ("prompt_tokens", "completion_tokens"))
    return Usage(prompt_tokens=prompt, completion_tokens=completion, cached_tokens=cached)
