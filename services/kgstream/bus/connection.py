"""Connects to the broker, and turns its errors into messages that name the setting to check."""

import asyncio
import logging
import re
import ssl
import time
from collections.abc import AsyncIterator, Iterator
from contextlib import asynccontextmanager, contextmanager, suppress

import nats.errors
from faststream.nats import NatsBroker
from faststream.nats.security import NatsCredentials, NatsSecurity, NatsToken, NatsUserPassword
from nats.aio.client import Client
from nats.js import JetStreamContext
from nats.js.api import PubAck
from nats.js.errors import APIError

from kgcore.errors import Unavailable
from kgcore.urls import redact_url
from kgstream.bus import compat
from kgstream.bus.provisioning import epoch_of, provision
from kgstream.bus.subjects import INGEST_STREAM, LIVE, WORK_STREAM, stream_of
from kgstream.settings import Settings

log = logging.getLogger(__name__)

_CONNECT_SECONDS = 4
_REQUEST_SECONDS = 5
# These say that the account, the server and a stream are at their limits.
_FULL = (10002, 10023, 10077)
_EPOCH_SECONDS = 1


class BrokerUnreachable(Unavailable):
    """The broker did not answer, so a write may or may not have been stored."""


class Bus:
    def __init__(self, settings: Settings, url: str, broker: NatsBroker, client: Client) -> None:
        self.settings = settings
        self.broker = broker
        self.client = client
        self.heartbeat_seconds = settings.ack_wait / 3
        self._url = url
        self._js = client.jetstream(timeout=_REQUEST_SECONDS)
        # For each stream that confirms no write, this is how many messages had arrived when it fell silent.
        self._silent_streams: dict[str | None, int] = {}
        self._epoch, self._epoch_covers, self._epoch_read = 0, range(0), 0.0

    @contextmanager
    def jetstream(self, *, writing: str | None = None) -> Iterator[JetStreamContext]:
        """Yields the JetStream client. A NATS error that escapes the block becomes `Unavailable`.

        `writing` names the stream that the block writes to.
        """
        if not self.client.is_connected:
            raise _unreachable(self._url, f"the connection is lost ({self.client.last_error or 'no cause given'})")
        reconnects = self.client.stats["reconnects"]
        try:
            yield self._js
            self._silent_streams.pop(writing, None)
        except (nats.errors.Error, TimeoutError) as error:
            if isinstance(error, APIError) and error.err_code in _FULL:
                advice = "Try later, raise KGSTREAM_NATS_QUEUE_MB, or give NATS more disk."
                raise Unavailable("broker_full", f"The broker is full ({error.description}). {advice}") from None
            connected = self.client.is_connected and self.client.stats["reconnects"] == reconnects
            if writing and connected and isinstance(error, TimeoutError):
                raise self._not_storing(writing) from None
            raise _unreachable(self._url, _cause(error)) from None

    def _not_storing(self, stream: str) -> Unavailable:
        """Once a write to its disk has failed, NATS answers no write to that stream until it is restarted.

        It still answers other requests, which a frozen broker does not.
        """
        received = self.client.stats["in_msgs"]
        if received == self._silent_streams.setdefault(stream, received):
            advice = "It may be frozen, overloaded or out of disk."
            return BrokerUnreachable("broker_unavailable", f"NATS confirms no write to {stream}. {advice}")
        advice = "Free its disk. It then needs a restart, which `kgstream up` and deploy/nats-health.sh see to."
        message = f"NATS confirms no write to {stream}, as after its disk has filled. {advice}"
        return BrokerUnreachable("broker_full", message)

    async def publish(self, subject: str, payload: bytes, message_id: str) -> PubAck:
        """Returns once the stream has stored the message.

        The broker drops a repeated id only for a while, so consumers must still cope with duplicates.
        """
        stream = stream_of(subject)
        content_type = "application/msgpack" if stream == WORK_STREAM else "application/json"
        headers = {"Nats-Msg-Id": message_id, "content-type": content_type}
        with self.jetstream(writing=stream):
            return await self.broker.publish(
                payload, subject, headers, correlation_id=message_id, stream=stream, timeout=_REQUEST_SECONDS
            )

    async def provision(self, *, update: bool = False) -> None:
        with self.jetstream() as js:
            await provision(js, self.settings, update=update)

    async def sync_heartbeat(self) -> None:
        """Fits three heartbeats into the deadline that the broker really has, which another replica may have set."""
        with self.jetstream() as js:
            deadline = (await js.stream_info(f"KV_{LIVE}")).config.max_age
        self.heartbeat_seconds = (deadline or self.settings.ack_wait) / 3

    async def epoch(self, sequence: int = 0) -> int:
        """Returns the ingest stream's epoch. One look serves for a moment for the later messages that it showed."""
        if sequence not in self._epoch_covers or time.monotonic() > self._epoch_read + _EPOCH_SECONDS:
            with self.jetstream() as js:
                info = await js.stream_info(INGEST_STREAM)
            self._epoch, self._epoch_read = epoch_of(info.config), time.monotonic()
            self._epoch_covers = range(info.state.last_seq + 1)
        self._epoch_covers = range(sequence + 1, self._epoch_covers.stop if sequence else 0)
        return self._epoch


@asynccontextmanager
async def connect(settings: Settings, url: str, name: str = "client") -> AsyncIterator[Bus]:
    """Fails within seconds if the broker cannot be reached. Once connected, the client reconnects for ever."""
    causes: list[str] = []

    async def note_error(error: Exception) -> None:
        if [_cause(error)] != causes:
            causes[:] = [_cause(error)]
            log.debug("NATS: %s", causes[0])

    try:
        broker = NatsBroker(
            [server.strip() for server in url.split(",")],
            name=f"kgstream {name}",
            security=_security(settings),
            max_reconnect_attempts=-1,
            reconnect_time_wait=1,
            ping_interval=5,
            graceful_timeout=None,
            error_cb=note_error,
            logger=None,
            # Injecting a handler's arguments would cost a trip to a thread for each message.
            apply_types=False,
            serializer=None,
        )
        client = await asyncio.wait_for(broker.connect(), _CONNECT_SECONDS)
    except (nats.errors.Error, OSError, ValueError) as error:
        raise _unreachable(url, causes[0] if causes else _cause(error)) from None
    compat.replace_error_callback(client, note_error)
    try:
        yield Bus(settings, url, broker, client)
    finally:
        with suppress(nats.errors.Error, OSError):
            await asyncio.wait_for(client.close(), _CONNECT_SECONDS)


def _security(settings: Settings) -> NatsSecurity:
    tls = None
    if settings.nats_tls_ca or settings.nats_tls_cert:
        tls = ssl.create_default_context(cafile=settings.nats_tls_ca)
        if settings.nats_tls_cert:
            tls.load_cert_chain(settings.nats_tls_cert, settings.nats_tls_key)
    if settings.nats_creds:
        return NatsCredentials.from_file(settings.nats_creds, ssl_context=tls)
    if settings.nats_token:
        return NatsToken(settings.nats_token.get_secret_value(), ssl_context=tls)
    if settings.nats_user:
        password = settings.nats_password.get_secret_value() if settings.nats_password else ""
        return NatsUserPassword(settings.nats_user, password, ssl_context=tls)
    return NatsSecurity(ssl_context=tls)


def _cause(error: BaseException) -> str:
    return str(error) or type(error).__name__


def _unreachable(url: str, cause: str) -> Unavailable:
    if "authorization" in cause.lower():
        advice = "Check KGSTREAM_NATS_USER and KGSTREAM_NATS_PASSWORD, KGSTREAM_NATS_TOKEN or KGSTREAM_NATS_CREDS."
    elif re.search("certificate|ssl|tls|no such file", cause, re.IGNORECASE):
        advice = "Check KGSTREAM_NATS_TLS_CA, KGSTREAM_NATS_TLS_CERT, KGSTREAM_NATS_TLS_KEY and KGSTREAM_NATS_CREDS."
    else:
        advice = "Check KGSTREAM_NATS_URL, and that the server runs with JetStream on and has free disk."
    return BrokerUnreachable("broker_unavailable", f"Cannot use NATS at {redact_url(url)}: {cause}. {advice}")
