"""How OpenAI-compatible servers differ, as data. To support another server, add its wording here."""

import re
from typing import Literal, NamedTuple

Cause = Literal[
    "no_quota",
    "over_quota",
    "rate_limit",
    "filter",
    "overflow",
    "overflow_as_fault",
    "key",
    "model",
    "cap_size",
    "cap_field",
    "temperature",
    "stream_options",
    "stream",
    "system_role",
]

# An error frame inside a stream has the status of its response, 200.
_REFUSED = (200, 400, 403, 422)
_CAP = r"(?=.*(max_(completion_|new_|output_)?tokens|in the (completion|output)|output tokens))"


class Sign(NamedTuple):
    """Recognises an error by its type or code, or else by its message if it has one of the statuses."""

    labels: str = ""
    message: str = ""
    statuses: tuple[int, ...] = _REFUSED

    def matches(self, status: int, labels: set[str], message: str) -> bool:
        if labels.intersection(self.labels.split()):
            return True
        return status in self.statuses and bool(self.message and re.search(self.message, message, re.IGNORECASE))


SIGNS: dict[Cause, Sign] = {
    # Gemini words a passing 429 like an exhausted quota, so the message of a 429 is not read.
    "no_quota": Sign(
        "insufficient_quota billing_hard_limit_reached billing_not_active budget_exceeded billing_error "
        "blocked_api_access",
        r"credit balance|(usage|spend(ing)?) limit",
    ),
    # The prompt and the cap together exceed a minute's tokens. Groq says so with a 413, and OpenAI with a 429.
    "over_quota": Sign("", r"request too large.*\btokens per", (200, 413, 429)),
    "rate_limit": Sign(
        "rate_limit_error rate_limit_exceeded overloaded_error", r"too many tokens(, please wait| per (min|day))"
    ),
    "filter": Sign(
        "content_filter content_policy_violation invalid_prompt data_inspection_failed",
        r"content.{0,12}(filter|policy)|moderation|flagged",
    ),
    # LM Studio sends this in a frame.
    "overflow": Sign(
        "context_length_exceeded exceed_context_size_error request_too_large",
        r"context.(length|size|window|limit|overflow)|(prompt|input) is too long|too many tokens"
        r"|maximum (model length|number of tok)",
    ),
    # llama.cpp may answer 500, and OpenRouter 502. A crash can mention the context too, so this wording is stricter.
    "overflow_as_fault": Sign(
        "",
        r"context.(length|size|window).{0,20}exceeded|exceeds.{0,30}context|maximum context|context.{0,5}overflow"
        r"|prompt is too long",
        (500, 502),
    ),
    "key": Sign("invalid_api_key authentication_error", r"api.key"),
    "model": Sign(
        "model_not_found deploymentnotfound",
        r"(unknown|invalid|no such|not a valid) model|\bmodel\b.{0,120}(not found|not exist|not loaded)",
    ),
    # The rest are complaints about the request's form, which the client then changes.
    "cap_size": Sign("", rf"^{_CAP}.*(too large|context.(length|limit)|less than|at most|<=|\d > \d|exceed|range)"),
    "cap_field": Sign("", r"max_tokens"),
    "temperature": Sign("", r"temperature"),
    "stream_options": Sign("", r"stream_options|include_usage"),
    # OpenAI streams some models only to verified organisations.
    "stream": Sign("", r"verified to stream|\bstream(ing)?\b.{0,40}not (support|allow)|not support.{0,20}\bstream"),
    # The chat templates of Gemma and of early Mistral models have no system role. llama.cpp then answers 500.
    "system_role": Sign(
        "",
        r"\b(system|developer)\W+(role|message|prompt|instruction).{0,30}\bnot (support|allow|enabl)"
        r"|(not support|unsupported).{0,30}\bsystem\b|roles must alternate|only user and assistant roles",
        (*_REFUSED, 500),
    ),
}

CUT_FINISHES = ("length", "max_tokens", "model_length")
FILTERED_FINISHES = ("content_filter", "safety", "recitation", "prohibited_content", "refusal")
BROKEN_FINISHES = ("error", "abort", "insufficient_system_resource")

# These open and close reasoning that is written into the answer. Bedrock writes <reasoning>, and Gemini <thought>.
REASONING_TAGS = {
    **{f"<{name}>": f"</{name}>" for name in ("think", "thinking", "reasoning", "thought")},
    # Mistral's models, and the channels of gpt-oss, when the server has no parser for them.
    "[THINK]": "[/THINK]",
    "<|channel|>analysis<|message|>": "<|channel|>final<|message|>",
}
# This is what is left of the start of gpt-oss's final channel when a server strips special tokens.
BARE_CLOSING_TAGS = ("assistantfinal",)
# The value of KGSTREAM_LLM_EXTRA_BODY that turns reasoning off.
NO_REASONING = {
    "Ollama, OpenAI, Gemini, Groq": '{"reasoning_effort":"none"}',
    "llama.cpp, vLLM": '{"chat_template_kwargs":{"enable_thinking":false}}',
    "OpenRouter": '{"reasoning":{"effort":"none"}}',
}
