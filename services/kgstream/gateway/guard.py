"""Decides who may talk to one of our HTTP servers, and how much they may send.

A server on loopback has no token, so other web pages in the user's browser must be kept from it. They can reach it
from their own origin (refused by `Origin` and `Sec-Fetch-Site`), or by pointing their own host name at 127.0.0.1
(refused by `Host`).
"""

import hmac
import ipaddress
from collections.abc import Container
from urllib.parse import urlsplit

from starlette.datastructures import Headers, MutableHeaders
from starlette.exceptions import HTTPException
from starlette.responses import Response
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from kgcore.errors import Rejected
from kgstream.gateway.errors import refusal
from kgstream.settings import Settings

MIB = 1 << 20
SMALL_BODY = MIB

SECURITY_HEADERS = {
    "content-security-policy": "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; "
    "connect-src 'self'; base-uri 'none'; form-action 'none'; frame-ancestors 'none'",
    "cross-origin-resource-policy": "same-origin",
    "referrer-policy": "same-origin",
    "x-content-type-options": "nosniff",
    "cache-control": "no-store",
}


def check_binding(settings: Settings) -> None:
    if settings.http_token is None and not _is_loopback(settings.http_host):
        raise Rejected(
            "token_required",
            f"KGSTREAM_HTTP_HOST is {settings.http_host}, which other computers can reach. "
            "Set KGSTREAM_HTTP_TOKEN to a long random value, or bind to 127.0.0.1.",
        )


class Guard:
    """This ASGI middleware asks no token for `public` paths. If `large` is given, only its paths take large bodies."""

    def __init__(
        self, app: ASGIApp, settings: Settings, *, public: Container[str] = (), large: Container[str] | None = None
    ) -> None:
        check_binding(settings)
        self._app, self._settings, self._public, self._large = app, settings, public, large
        self._named_hosts = {_host_name(host.strip()) for host in settings.http_allowed_hosts.split(",")} - {""}

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] == "lifespan":
            return await self._app(scope, receive, send)
        if scope["type"] == "websocket":
            return await send({"type": "websocket.close"})

        async def send_secured(message: Message) -> None:
            if message["type"] == "http.response.start":
                headers = MutableHeaders(scope=message)
                for name, value in SECURITY_HEADERS.items():
                    headers.setdefault(name, value)
            await send(message)

        if response := self._refuse(scope):
            return await response(scope, receive, send_secured)
        return await self._app(scope, self._counting(scope, receive), send_secured)

    def _refuse(self, scope: Scope) -> Response | None:
        headers, public = Headers(scope=scope), scope["path"] in self._public
        if not self._is_our_host(_host_name(headers.get("host", ""))):
            message = "This server does not answer to that host name. Add it to KGSTREAM_HTTP_ALLOWED_HOSTS."
            return refusal(403, "wrong_host", message)
        followed_link = public and scope["method"] == "GET" and headers.get("sec-fetch-mode") == "navigate"
        if not followed_link and not self._is_our_origin(headers):
            return refusal(403, "wrong_origin", "This server refuses requests made by other web pages.")
        if not public and not self._has_token(headers):
            message = "Send the value of KGSTREAM_HTTP_TOKEN in the header `Authorization: Bearer TOKEN`."
            return refusal(401, "unauthorized", message, {"www-authenticate": "Bearer"})
        length = headers.get("content-length", "")
        if length.isdecimal() and int(length) > self._limit(scope):
            return refusal(413, "too_large", self._too_large(scope))
        return None

    def _is_our_host(self, name: str) -> bool:
        if _is_loopback(name) or name in self._named_hosts or name == self._settings.http_host.lower():
            return True
        # Off loopback, we cannot list the IP addresses that reach us. DNS rebinding needs a name, so they are all safe.
        return _address(name) is not None and not _is_loopback(self._settings.http_host)

    def _is_our_origin(self, headers: Headers) -> bool:
        if headers.get("sec-fetch-site", "none") not in ("none", "same-origin"):
            return False
        if (origin := headers.get("origin")) is None:
            return True
        # A reverse proxy may have rewritten Host.
        authority = origin.lower().partition("://")[2]
        return authority == headers["host"].lower() or _host_name(authority) in self._named_hosts

    def _has_token(self, headers: Headers) -> bool:
        if (token := self._settings.http_token) is None:
            return True
        scheme, _, given = headers.get("authorization", "").partition(" ")
        matches = hmac.compare_digest(given.strip().encode("latin-1"), token.get_secret_value().encode())
        return matches and scheme.lower() == "bearer"

    def _limit(self, scope: Scope) -> int:
        if self._large is None or scope["path"] in self._large:
            return self._settings.max_file_bytes + SMALL_BODY
        return SMALL_BODY

    def _too_large(self, scope: Scope) -> str:
        if self._limit(scope) == SMALL_BODY:
            return "The request is over this route's limit of 1 MiB."
        return f"The request is over the limit of {self._settings.max_file_mb} MiB (KGSTREAM_MAX_FILE_MB)."

    def _counting(self, scope: Scope, receive: Receive) -> Receive:
        """A chunked body states no length, so it is refused when it passes the limit."""
        left = self._limit(scope)

        async def receive_counted() -> Message:
            nonlocal left
            message = await receive()
            if (left := left - len(message.get("body", b""))) < 0:
                raise HTTPException(413, self._too_large(scope))
            return message

        return receive_counted


def _host_name(authority: str) -> str:
    """Returns the host without its port, or an empty string if the authority is malformed."""
    try:
        parts = urlsplit(f"//{authority}")
    except ValueError:
        return ""
    return (parts.hostname or "") if parts.netloc == authority and "@" not in authority else ""


def _address(name: str) -> ipaddress.IPv4Address | ipaddress.IPv6Address | None:
    try:
        return ipaddress.ip_address(name)
    except ValueError:
        return None


def _is_loopback(name: str) -> bool:
    address = _address(name)
    return address.is_loopback if address else name.lower() == "localhost"
