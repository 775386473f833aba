"""Pulls a queue's messages from JetStream, through FastStream's subscribers."""

import asyncio
from collections.abc import Awaitable, Callable

from faststream import AckPolicy
from faststream.nats import JStream, PullSub
from nats.aio.msg import Msg

from kgstream.bus import compat
from kgstream.bus.connection import Bus
from kgstream.bus.subjects import Queue

_STOP_SECONDS = 2


class PullConsumer:
    def __init__(self, bus: Bus, queue: Queue, slots: int) -> None:
        self._bus = bus
        # Each slot has its own subscriber. FastStream's `max_workers` would prefetch jobs that nobody keeps alive.
        self._subscribers = [
            bus.broker.subscriber(
                queue.subject,
                stream=JStream(queue.stream, declare=False),
                durable=queue.name,
                pull_sub=PullSub(batch_size=1),
                ack_policy=AckPolicy.MANUAL,
                decoder=compat.skip_decoding,
                no_reply=True,
            )
            for _ in range(slots)
        ]

    async def start(self, receive: Callable[[Msg], Awaitable[None]]) -> None:
        compat.deliver_status_headers()
        with self._bus.jetstream():
            for subscriber in self._subscribers:
                subscriber(receive)
                await subscriber.start()
                compat.pause_fetch_when_closed(subscriber, self._bus.client)

    async def stop(self) -> None:
        stops = (subscriber.stop() for subscriber in self._subscribers)
        # A broker that is going down too must not keep the replica from ending.
        await asyncio.wait([asyncio.gather(*stops, return_exceptions=True)], timeout=_STOP_SECONDS)
