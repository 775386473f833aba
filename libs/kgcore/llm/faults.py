"""What a server's error means: wait, try again, never try again, or nothing works until someone steps in."""

import json
import math
import re
import time
from collections.abc import Mapping
from email.utils import parsedate_to_datetime

import msgspec

from kgcore.errors import KgError, Rejected, Transient, Unavailable
from kgcore.llm.chat import PromptTooLong
from kgcore.llm.endpoint import Endpoint


class RateLimited(Transient):
    """The server wants fewer calls. This uses up no attempt."""


class Stalled(Transient):
    """The answer stopped making progress."""


class NoUpstream(Transient):
    """A proxy had nothing to pass the call to, or the connection ended before any response."""


class Unreachable(Transient):
    """No connection could be made."""


class ServerError(Exception):
    """An error response, or an error frame inside a stream."""

    def __init__(self, status: int, body: object, retry_after: float | None = None) -> None:
        super().__init__(status)
        fields = _error_fields(body)
        code = fields.get("code")
        self.status = code if status == 200 and isinstance(code, int) else status
        self.retry_after = retry_after
        self.labels = {str(fields.get(name)).lower() for name in ("type", "code", "status")}
        self.parameter = str(fields.get("param") or "")
        self.message = str(fields.get("message") or fields.get("detail") or fields or "no message")


class _Signs(msgspec.Struct, frozen=True):
    """How servers mark one kind of error: by type or code, and failing that by the wording of a refused request."""

    labels: tuple[str, ...]
    wording: str

    def shown_by(self, error: ServerError) -> bool:
        if error.labels.intersection(self.labels):
            return True
        return error.status in (400, 403, 422) and bool(re.search(self.wording, error.message, re.IGNORECASE))


_QUOTA = _Signs(
    ("insufficient_quota", "billing_hard_limit_reached", "billing_not_active", "budget_exceeded", "billing_error"),
    r"credit balance",
)
_FILTER = _Signs(
    ("content_filter", "content_policy_violation", "invalid_prompt", "data_inspection_failed"),
    r"content.{0,12}(filter|policy)|moderation|flagged",
)
_OVERFLOW = _Signs(
    ("context_length_exceeded", "exceed_context_size_error", "request_too_large"),
    r"context.(length|size|window|limit)|(prompt|input) is too long|too many tokens"
    r"|maximum (model length|number of tok)",
)
_KEY = _Signs(("invalid_api_key", "authentication_error"), r"api.key")
_MODEL = _Signs(
    ("model_not_found", "deploymentnotfound"),
    r"(unknown|invalid|no such|not a valid) model|\bmodel\b.{0,120}(not found|not exist|not loaded)",
)


def interpret(error: ServerError, endpoint: Endpoint) -> KgError:
    status = error.status
    said = f"{endpoint.name} answered {'mid-stream' if status == 200 else status}: {endpoint.quote(error.message)}"
    if status == 402 or _QUOTA.shown_by(error):
        return Unavailable(
            "model_quota_exhausted", f"The quota is used up. Add credit, or change KGSTREAM_LLM_API_KEY. {said}"
        )
    if status in (429, 529) or error.labels & {"rate_limit_error", "rate_limit_exceeded", "overloaded_error"}:
        return RateLimited("model_rate_limited", said)
    if _FILTER.shown_by(error):
        return Rejected("content_filter", f"A content filter rejected the text. {said}")
    if status == 413 or _OVERFLOW.shown_by(error):
        return PromptTooLong(
            "context_overflow",
            f"The prompt does not fit the model's context size. Raise that, or change KGSTREAM_LLM_MODEL. {said}",
        )
    if status in (401, 403) or _KEY.shown_by(error):
        return Unavailable("model_key_refused", f"Access was refused. Check KGSTREAM_LLM_API_KEY. {said}")
    if _MODEL.shown_by(error) or (status == 404 and "model" in error.message.lower()):
        return Unavailable("model_unknown", f"The endpoint has no such model. Check KGSTREAM_LLM_MODEL. {said}")
    if status in (404, 405, 407, 410, 501) or 300 <= status < 400:
        return Unavailable(
            "model_url_invalid", f"Check KGSTREAM_LLM_URL (the base that ends in /v1) and KGSTREAM_LLM_MODEL. {said}"
        )
    if status in (502, 503, 504) or 520 <= status <= 530:
        return NoUpstream("model_error", said)
    if 400 <= status < 500 and status not in (408, 409, 425):
        return Rejected("model_rejected", said)
    return Transient("model_error", said)


def asked_wait(headers: Mapping[str, str]) -> float | None:
    """The seconds that `retry-after-ms` or `Retry-After` asks for."""
    for name, per_second in (("retry-after-ms", 1000), ("retry-after", 1)):
        value = headers.get(name, "")
        try:
            is_date = value[:1].isalpha()
            seconds = parsedate_to_datetime(value).timestamp() - time.time() if is_date else float(value) / per_second
        except (ValueError, OverflowError):
            continue
        if math.isfinite(seconds):
            return max(seconds, 0)
    return None


def _error_fields(body: object) -> Mapping[str, object]:
    if isinstance(body, str):
        try:
            body = json.loads(body)
        except (ValueError, RecursionError):
            return {"message": body} if body else {}
    # Gemini wraps its error in an array.
    if isinstance(body, list) and body:
        body = body[0]
    if isinstance(body, dict):
        body = body.get("error") or body
    return body if isinstance(body, dict) else {"message": body}
