import asyncio
from contextlib import suppress

import pytest

from kgcore.errors import Problem, Rejected, Unavailable
from kgcore.runs import cancellation


@pytest.fixture(autouse=True)
def _quick_checks(monkeypatch):
    monkeypatch.setattr(cancellation, "_CHECK_SECONDS", 0.001)


def checks(*results):
    """Gives or raises each result in turn. The event is set when they are used up."""
    remaining, exhausted = list(results), asyncio.Event()

    async def stopped():
        if not remaining:
            exhausted.set()
            return None
        if isinstance(result := remaining.pop(0), Exception):
            raise result
        return result

    return stopped, exhausted


async def test_work_in_flight_outlasts_a_check_that_cannot_be_made():
    stopped, exhausted = checks(None, Unavailable("broker_unavailable", "Away."))
    assert await cancellation.unless_stopped(exhausted.wait, stopped) is True


async def test_a_stop_is_still_noticed_after_an_outage():
    stopped, exhausted = checks(None, Unavailable("broker_unavailable", "Away."), Problem("cancelled", "Cancelled."))
    with pytest.raises(Rejected, match="Cancelled"):
        await cancellation.unless_stopped(exhausted.wait, stopped)


async def test_a_task_that_swallows_its_cancellation_is_cancelled_again(monkeypatch):
    async def stubborn():
        with suppress(asyncio.CancelledError):
            await asyncio.Event().wait()
        await asyncio.Event().wait()

    monkeypatch.setattr(cancellation, "_CLEAN_UP_SECONDS", 0.001)
    task = asyncio.create_task(stubborn())
    await asyncio.sleep(0)
    await cancellation.cancel_and_wait([task])
    assert task.cancelled()
