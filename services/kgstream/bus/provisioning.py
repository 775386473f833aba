"""Creates whatever streams, buckets and consumers are missing.

Growth is bounded without ever dropping accepted work. The ingest stream and the bodies refuse new messages when
full. The splitter starts no run while runs and saved answers are over their limit. Everything else expires.
"""

import math
import re
import time
from typing import Any

from nats.js import JetStreamContext
from nats.js.api import AccountLimits, AckPolicy, ConsumerConfig, DiscardPolicy, RetentionPolicy, StreamConfig
from nats.js.errors import APIError, NotFoundError

from kgcore.errors import Unavailable, check_format
from kgstream.bus import subjects as names
from kgstream.settings import Settings

# From format 2 on, a job may carry its run's values, and saved answers have labels.
FORMAT = 2
EVENT_DAYS = 7
_DAY = 24 * 3600
_NAME_IN_USE, NO_STORAGE = 10058, 10047
# Each of these streams gets so many 64ths of an account that requires limits. The other three get four at most.
_SHARES = {names.ANSWERS: 28, names.SCRATCH: 12, names.WORK_STREAM: 4, names.RECENT: 4}
_SHARES |= dict.fromkeys([names.RUNS, names.LIVE, names.CURSORS], 1)
_STAMP = re.compile(r"kgstream format (\d+), epoch (\d+)")


def _streams(settings: Settings, account: AccountLimits) -> list[StreamConfig]:
    stamp = f"kgstream format {FORMAT}, epoch {time.time_ns() // 1_000_000}"
    room = account.max_storage if account.max_storage > 0 else math.inf
    largest = account.storage_max_stream_bytes if account.storage_max_stream_bytes > 0 else math.inf
    limit = int(min(settings.nats_queue_mb << 20, room / 16, largest))

    def stream(name: str, *subjects: str, discard: DiscardPolicy = DiscardPolicy.NEW, **more: Any) -> StreamConfig:
        # A limit reserves its disk, so the other streams get one only if the account requires it.
        if account.max_bytes_required and "max_bytes" not in more:
            share = _SHARES[name.removeprefix("KV_")] / 64
            more["max_bytes"] = int(min(min(room, 2 * settings.nats_state_mb << 20) * share, largest))
        return StreamConfig(name, stamp, list(subjects), discard=discard, num_replicas=settings.nats_replicas, **more)

    def bucket(name: str, ttl: float = 0) -> StreamConfig:
        return stream(f"KV_{name}", f"$KV.{name}.>", max_msgs_per_subject=1, max_age=ttl, allow_rollup_hdrs=True)

    queue = RetentionPolicy.WORK_QUEUE
    return [
        stream(names.INGEST_STREAM, names.INGEST, names.CONTROL, retention=queue, max_bytes=limit),
        stream(names.WORK_STREAM, "kg.work.*", retention=queue),
        stream(
            names.EVENTS_STREAM, "kg.events.>", discard=DiscardPolicy.OLD, max_age=EVENT_DAYS * _DAY, max_bytes=limit
        ),
        stream(
            f"OBJ_{names.BODIES}",
            f"$O.{names.BODIES}.C.>",
            f"$O.{names.BODIES}.M.>",
            max_bytes=limit,
            allow_rollup_hdrs=True,
            allow_direct=True,
        ),
        # After a crash NATS brings back a value that the limit of one had replaced, if its successor was erased. An
        # ended run would then count as under way for ever, so a run's state replaces its last one by a rollup.
        bucket(names.RUNS).evolve(max_msgs_per_subject=-1),
        bucket(names.SCRATCH),
        bucket(names.ANSWERS),
        bucket(names.CURSORS),
        bucket(names.RECENT, ttl=_DAY),
        bucket(names.LIVE, ttl=settings.ack_wait),
    ]


def epoch_of(config: StreamConfig) -> int:
    """Returns the stream's creation time from its description, since a cluster's nodes disagree on `created`."""
    stamp = _STAMP.fullmatch(config.description or "")
    if stamp is None:
        message = f"The stream {config.name} is not kgstream's. Point KGSTREAM_NATS_URL at another server or account."
        raise Unavailable("foreign_stream", message)
    check_format(f"The stream {config.name}", int(stamp[1]), FORMAT)
    return int(stamp[2])


async def provision(js: JetStreamContext, settings: Settings, *, update: bool = False) -> None:
    """With `update`, explicit settings also change existing streams and consumers. Default values never do."""
    given = settings.model_fields_set if update else set()
    for wanted in _streams(settings, await _account_limits(js, settings.nats_replicas)):
        await _provide_stream(js, wanted, given, upgrade=update)
    for queue in names.QUEUES.values():
        try:
            existing = (await js.consumer_info(queue.stream, queue.name)).config
            if "ack_wait" not in given or existing.ack_wait == settings.ack_wait:
                continue
        except NotFoundError:
            pass
        config = ConsumerConfig(
            durable_name=queue.name,
            filter_subject=queue.subject,
            ack_policy=AckPolicy.EXPLICIT,
            ack_wait=settings.ack_wait,
            # A message that reached a delivery limit would be dropped silently, so the worker counts crashes instead.
            max_deliver=-1,
            max_ack_pending=-1,
            max_waiting=1 << 16,
        )
        await js.add_consumer(queue.stream, config)


async def _account_limits(js: JetStreamContext, replicas: int) -> AccountLimits:
    """Returns the limits for one copy of the streams. Without tiers, an account's storage counts every copy."""
    account = await js.account_info()
    if tier := (account.tiers or {}).get(f"R{replicas}"):
        return tier.limits
    return account.limits.evolve(max_storage=account.limits.max_storage // replicas)


async def _provide_stream(js: JetStreamContext, wanted: StreamConfig, given: set[str], *, upgrade: bool) -> None:
    try:
        try:
            existing = (await js.stream_info(wanted.name or "")).config
        except NotFoundError:
            await js.add_stream(wanted)
            return
        stamp = f"kgstream format {FORMAT}, epoch {epoch_of(existing)}"
        fields = {"nats_replicas": "num_replicas", "nats_queue_mb": "max_bytes", "ack_wait": "max_age"}
        changes = {
            field: value
            for setting, field in fields.items()
            if setting in given and (value := getattr(wanted, field)) and value != getattr(existing, field)
        }
        if upgrade and existing.description != stamp:
            changes["description"] = stamp
        if upgrade and wanted.max_msgs_per_subject == -1 != existing.max_msgs_per_subject:
            changes["max_msgs_per_subject"] = -1
        if changes:
            await js.update_stream(existing.evolve(duplicate_window=0, **changes))
    except APIError as error:
        if error.err_code == NO_STORAGE:
            advice = "Lower KGSTREAM_NATS_QUEUE_MB or KGSTREAM_NATS_STATE_MB, or give it disk."
            message = f"NATS has no room to reserve for {wanted.name}. {advice}"
            raise Unavailable("broker_full", message) from None
        # Another replica that starts at the same moment may have created it.
        if error.err_code != _NAME_IN_USE:
            raise
