"""The HTTP rules for an OpenAI-compatible server, shared by the chat and embedding clients.

They cover its URL, the credentials, the proxy, keeping secrets out of messages, and what each error response means.
"""

import base64
import json
import math
import re
import time
from collections.abc import Mapping
from email.utils import parsedate_to_datetime
from typing import Literal, TypeVar
from urllib.parse import quote

import httpx
from pydantic import SecretStr

from kgcore.errors import KgError, Rejected, Transient, Unavailable
from kgcore.llm.chat import PromptTooLong
from kgcore.llm.retry import NoUpstream, RateLimited, Unreachable
from kgcore.llm.servers import SIGNS, Cause
from kgcore.settings import json_fields
from kgcore.text.sanitize import one_line
from kgcore.urls import is_loopback, redact_url

_CONNECT_SECONDS = 5
_LONGEST_QUOTE = 400
_LONGEST_COMPLAINT = 2000
# Some servers echo a wrong key with only its middle starred out.
_STARRED_KEY = r"(?<![\w*-])[\w-]+\*{3,}[\w-]*"

_Client = TypeVar("_Client", httpx.Client, httpx.AsyncClient)


class ServerError(Exception):
    """The server sent an error response, or an error frame inside a stream. `Endpoint.classify` interprets it."""

    def __init__(self, status: int, body: object, retry_after: float | None = None) -> None:
        super().__init__(status)
        fields = _error_fields(body)
        code = fields.get("code")
        self.status = code if status == 200 and isinstance(code, int) else status
        self.retry_after = retry_after
        self.message = str(fields.get("message") or fields.get("detail") or fields or "no message")
        # OpenRouter says only "Provider returned error", and wraps the provider's own error.
        metadata = fields.get("metadata")
        inner = _error_fields(metadata.get("raw") or "") if isinstance(metadata, dict) else {}
        if inner:
            self.message += f": {inner.get('message') or inner}"
        self._labels = {str(part.get(name)).lower() for part in (fields, inner) for name in ("type", "code", "status")}
        parameter = fields.get("param") or inner.get("param") or ""
        self._complaint = " ".join(f"{parameter} {self.message}"[:_LONGEST_COMPLAINT].split())

    def means(self, cause: Cause) -> bool:
        return SIGNS[cause].matches(self.status, self._labels, self._complaint)

    @property
    def over_quota(self) -> bool:
        """Whether the request alone is larger than a rate limit, so that waiting cannot help."""
        return self.means("over_quota") or (self.status == 413 and self.means("rate_limit"))


class Endpoint:
    """One route of a server. Messages name the settings that start with `KGSTREAM_{section}_`."""

    def __init__(
        self,
        section: Literal["LLM", "EMBED"],
        url: str | None,
        route: str,
        key: SecretStr | None,
        headers: SecretStr | None,
    ) -> None:
        self._prefix = f"KGSTREAM_{section}"
        base = _parse(url, f"{self._prefix}_URL")
        token = key.get_secret_value().strip() if key else ""
        if not (token.isascii() and token.isprintable()):
            raise Unavailable("model_key_refused", f"{self._prefix}_API_KEY holds characters that no key has.")
        basic = base64.b64encode(f"{base.username}:{base.password}".encode()).decode() if base.userinfo else ""
        self.url = base.copy_with(userinfo=b"", path=base.path.rstrip("/").removesuffix(route) + route)
        self.name = redact_url(str(base.copy_with(fragment=None)))
        self._headers = {"content-type": "application/json"}
        if token or basic:
            self._headers["authorization"] = f"Bearer {token}" if token else f"Basic {basic}"
        extra = {name.lower(): value.strip() for name, value in json_fields(headers).items()}
        self._headers |= extra
        # A server may echo a credential without its scheme, such as "Bearer".
        values = {form for value in extra.values() for form in (value, value.rpartition(" ")[2])}
        self._secrets = _pattern_of({token, basic, base.username, base.password, *base.params.values(), *values})

    def connect(self, client: type[_Client], *, timeout: float | None = None, keep_alive: int = 20) -> _Client:
        """Makes a client that sends the credentials, and that uses no proxy if the server is on this computer."""
        try:
            return client(
                headers=self._headers,
                timeout=httpx.Timeout(timeout, connect=_CONNECT_SECONDS),
                limits=httpx.Limits(max_connections=None, max_keepalive_connections=keep_alive),
                trust_env=not is_loopback(str(self.url)),
                # Made here so that the certificate variables apply even when the proxy variables do not.
                verify=httpx.create_ssl_context(),
            )
        except (OSError, ValueError, ImportError) as error:
            raise Unavailable(
                "model_unreachable",
                "The proxy or certificate variables (HTTPS_PROXY, ALL_PROXY, SSL_CERT_FILE) cannot be used to reach "
                f"{self._prefix}_URL: {type(error).__name__}.",
            ) from None

    def quote(self, text: str) -> str:
        """Shortens a server's text to one line of printable characters, without secrets."""
        line = one_line(self._secrets.sub("[hidden]", text), _LONGEST_QUOTE)
        return "".join(character if character.isprintable() else "\ufffd" for character in line)

    def classify(self, error: ServerError) -> KgError:
        """Returns the error whose type tells the caller to wait, to retry, to give up, or to change a setting."""
        status = error.status
        url, key, headers, model = (f"{self._prefix}_{name}" for name in ("URL", "API_KEY", "HEADERS", "MODEL"))
        said = f"{self.name} answered {'mid-stream' if status == 200 else status}: {self.quote(error.message)}"
        if status == 402 or error.means("no_quota"):
            return Unavailable("model_quota_exhausted", f"The quota is used up. Add credit, or change {key}. {said}")
        if error.over_quota:
            return PromptTooLong("model_rate_limited", f"The request alone exceeds the rate limit of {key}. {said}")
        if status in (429, 529) or error.means("rate_limit"):
            return RateLimited("model_rate_limited", said)
        if error.means("filter"):
            return Rejected("content_filter", f"A content filter rejected the text. {said}")
        if status == 413 or error.means("overflow") or error.means("overflow_as_fault"):
            message = f"The prompt does not fit the model's context size. Raise that, or change {model}. {said}"
            return PromptTooLong("context_overflow", message)
        if status in (401, 403) or error.means("key"):
            return Unavailable("model_key_refused", f"Access was refused. Check {key} and any {headers}. {said}")
        if error.means("model") or (status == 404 and "model" in error.message.lower()):
            return Unavailable("model_unknown", f"The endpoint has no such model. Check {model}. {said}")
        if status in (404, 405, 407, 410, 501) or 300 <= status < 400:
            return Unavailable("model_url_invalid", f"Check {url} (the base that ends in /v1) and {model}. {said}")
        if status in (502, 503, 504) or 520 <= status <= 530:
            return NoUpstream("model_error", said)
        if 400 <= status < 500 and status not in (408, 409, 425):
            return Rejected("model_rejected", said)
        return Transient("model_error", said)

    def connection_fault(self, error: httpx.RequestError, *, responded: bool = False) -> Transient:
        cause = self.quote(str(error) or type(error).__name__)
        if isinstance(error, httpx.ConnectError | httpx.ConnectTimeout | httpx.ProxyError):
            return Unreachable("model_unreachable", f"Nothing answers at {self.name}: {cause}")
        return (Transient if responded else NoUpstream)("model_error", f"The connection to {self.name} broke: {cause}")

    def outage(self, fault: Transient) -> Unavailable:
        """Returns the error for a fault that has lasted, and that every other request would meet too."""
        if isinstance(fault, RateLimited):
            fewer = "Lower KGSTREAM_LLM_CONCURRENCY, or raise" if self._prefix.endswith("LLM") else "Raise"
            advice = f"Rate limits let no call through. {fewer} the limits of {self._prefix}_API_KEY."
            return Unavailable(fault.problem.code, f"{advice} {fault}")
        advice = f"The model is not answering. Start it, or check {self._prefix}_URL."
        return Unavailable("model_unreachable", f"{advice} {fault}")


def retry_after(headers: Mapping[str, str]) -> float | None:
    """Returns the seconds that `retry-after-ms` or `Retry-After` asks for. The latter may be a date."""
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


def _parse(url: str | None, setting: str) -> httpx.URL:
    if not url:
        raise Unavailable("model_not_configured", f"No model endpoint is named. Set {setting}.")
    try:
        parsed = httpx.URL(url.strip())
        if parsed.scheme in ("http", "https") and parsed.host and (parsed.port or 0) < 1 << 16:
            return parsed
    except (httpx.InvalidURL, UnicodeError):
        pass
    raise Unavailable("model_url_invalid", f"{setting} must be a URL such as http://localhost:11434/v1.")


def _pattern_of(secrets: set[str]) -> re.Pattern[str]:
    forms = sorted({form for secret in secrets if secret for form in (secret, quote(secret, safe=""))}, key=len)
    # A placeholder key such as "x" is hidden only as a whole word, or no message would stay legible.
    patterns = [re.escape(form) if len(form) > 5 else rf"(?<!\w){re.escape(form)}(?!\w)" for form in reversed(forms)]
    return re.compile("|".join([*patterns, _STARRED_KEY]))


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
