"""Publishing events. Each has an id that stays the same when it is published again."""

import msgspec

from kgcore.model.record import Outcome
from kgstream.bus.connection import Bus
from kgstream.bus.subjects import event_subject
from kgstream.events import Progress, Removed


async def announce(bus: Bus, event: Progress | Outcome | Removed) -> None:
    match event:
        case Progress():
            subject = event_subject("progress", event.workspace)
            event_id = f"{event.run}.{event.finished}" + (f".{event.waiting.code}" if event.waiting else "")
        case Outcome():
            subject = event_subject("done" if event.status == "done" else "failed", event.workspace)
            event_id = f"{event.run}.end"
        case Removed():
            subject = event_subject("removed", event.workspace)
            event_id = f"{event.request}.{event.action}"
    await bus.publish(subject, msgspec.json.encode({"id": event_id, **msgspec.to_builtins(event)}), event_id)
