"""Erases a purged document's title from the events and outcomes of its earlier runs."""

from collections.abc import AsyncIterator
from contextlib import suppress

import msgspec
from msgspec.structs import replace
from nats.aio.msg import Msg
from nats.js.api import AckPolicy, ConsumerConfig

from kgcore.model.record import Outcome
from kgcore.model.run import Run
from kgstream.bus.connection import Bus
from kgstream.bus.kv import shred_message
from kgstream.bus.publish_events import publish_event
from kgstream.bus.run_state import RunStore, order_of_run
from kgstream.bus.subjects import EVENTS_STREAM, event_subject

_BATCH = 1000


async def erase_titles(bus: Bus, purge: Run) -> None:
    """Each event is published again without the title before it is erased, so a late subscriber still gets it."""
    runs, document, until = RunStore(bus), purge.document, purge.order
    quoted = msgspec.json.encode(document)
    for subject in (event_subject("done", purge.workspace), event_subject("failed", purge.workspace)):
        for message in [message async for message in _stored_events(bus, subject) if quoted in message.data]:
            with suppress(ValueError):
                outcome = msgspec.json.decode(message.data, type=Outcome)
                if outcome.document == document and outcome.title and (order_of_run(outcome.run) or until) <= until:
                    await runs.recent.shred(f"outcome.{outcome.run}")
                    await publish_event(bus, await runs.end(replace(outcome, title=None)), again=True)
                    await shred_message(bus, EVENTS_STREAM, message.metadata.sequence.stream)


async def _stored_events(bus: Bus, subject: str) -> AsyncIterator[Msg]:
    config = ConsumerConfig(ack_policy=AckPolicy.NONE, inactive_threshold=30, mem_storage=True, num_replicas=1)
    with bus.jetstream() as js:
        reader = await js.pull_subscribe(subject, stream=EVENTS_STREAM, config=config)
        try:
            info = await reader.consumer_info()
            left = info.num_pending or 0
            while left > 0:
                messages = await reader.fetch(min(left, _BATCH))
                left = min(left - len(messages), messages[-1].metadata.num_pending)
                for message in messages:
                    yield message
            await js.delete_consumer(EVENTS_STREAM, info.name)
        finally:
            await reader.unsubscribe()
