"""The worker loop, on a broker in memory and a fake clock. tests/system/test_faults.py uses real processes."""

import asyncio
from itertools import pairwise

import pytest

from kgcore.errors import Rejected, Transient, Unavailable
from kgstream.bus.subjects import QUEUES
from kgstream.bus.worker import Worker
from tests.support.memory_broker import FakeClockLoop, MemoryBroker, MemoryBucket, MemoryConsumer, now

HOUR = 3600


@pytest.fixture
def run():
    with asyncio.Runner(loop_factory=FakeClockLoop) as runner:
        yield runner.run


@pytest.fixture
def broker():
    return MemoryBroker(ack_wait=15)


class Handler:
    """Records its calls. Each keyword is a method, and gives the coroutine function that the method awaits."""

    def __init__(self, **behaviour):
        self._behaviour, self.calls = behaviour, []

    def __getattr__(self, method):
        async def call(message, problem=None):
            self.calls.append((method, message.data, problem and problem.code, now()))
            if method in self._behaviour:
                await self._behaviour[method](message)

        return call

    def times(self, method):
        return [time for called, _, _, time in self.calls if called == method]

    def codes(self, method):
        return [code for called, _, code, _ in self.calls if called == method]


def taking(seconds):
    return lambda _: asyncio.sleep(seconds)


def raising(error, until=float("inf")):
    async def fail(_):
        if now() < until:
            raise error

    return fail


async def start(broker, handler, slots=1, bucket=None, queue="filter"):
    bucket = broker.bucket if bucket is None else bucket
    worker = Worker(QUEUES[queue], MemoryConsumer(broker, slots), handler, bucket, broker.ack_wait / 3)
    await worker.start()
    return worker


async def work(broker, handler, *jobs, seconds=HOUR, slots=1):
    broker.publish(*jobs)
    worker = await start(broker, handler, slots)
    await asyncio.sleep(seconds)
    return worker


def test_a_job_is_acknowledged_only_after_its_result_is_passed_on(run, broker):
    run(work(broker, Handler(handle=taking(3)), "job"))
    assert broker.replies == [("ack", "job", 3)]


def test_a_worker_takes_no_more_jobs_than_it_has_slots(run, broker):
    run(work(broker, handler := Handler(handle=taking(2)), *"abcde", slots=2))
    assert handler.times("handle") == [0, 0, 2, 2, 4]


def test_heartbeats_keep_a_long_job_from_a_second_slot_and_end_with_it(run, broker):
    run(work(broker, handler := Handler(handle=taking(62)), "job", slots=2))
    assert handler.times("handle") == [0]
    assert broker.times("in_progress") == list(range(5, 61, 5))
    assert broker.times("ack") == [62]


def test_a_failure_that_passes_is_retried_and_not_reported(run, broker):
    run(work(broker, handler := Handler(handle=raising(Transient("busy", "Busy."), until=0.1)), "job"))
    assert [call[0] for call in handler.calls] == ["handle", "handle"]
    assert len(broker.times("ack")) == 1


@pytest.mark.parametrize(
    ("error", "attempts", "code"),
    [(Rejected("bad", "Bad."), 1, "bad"), (Transient("busy", "Busy."), 3, "busy"), (KeyError(), 3, "internal_error")],
)
def test_a_job_is_given_up_after_its_attempts_and_acknowledged_after_that(run, broker, error, attempts, code):
    run(work(broker, handler := Handler(handle=raising(error), give_up=taking(2)), "job"))

    times = handler.times("handle")
    assert len(times) == attempts
    for (before, after), longest in zip(pairwise(times), (0.25, 0.5), strict=False):
        assert longest / 2 <= after - before <= longest
    assert (handler.codes("give_up"), handler.codes("announce_failure")) == ([code], [])
    assert broker.times("ack") == [pytest.approx(handler.times("give_up")[0] + 2)]


def test_the_first_problem_is_announced_if_giving_up_fails_too(run, broker):
    handler = Handler(handle=raising(Rejected("bad", "Bad.")), give_up=raising(Transient("busy", "Busy.")))
    run(work(broker, handler, "job"))
    assert handler.codes("announce_failure") == ["bad"]
    assert len(broker.times("ack")) == 1


def test_a_job_whose_failure_reaches_nobody_is_delivered_again(run, broker):
    broken = raising(Rejected("bad", "Bad."), until=10)
    run(work(broker, handler := Handler(handle=broken, give_up=broken, announce_failure=broken), "job"))
    assert handler.times("handle") == [0, 15]
    assert broker.times("ack") == [15]


def test_a_job_waits_while_a_part_is_down_and_uses_no_attempt(run, broker):
    handler = Handler(handle=raising(Unavailable("model_down", "Down."), until=HOUR))
    worker = run(work(broker, handler, "job", seconds=HOUR - 1, slots=2))
    assert (worker.waiting.code, broker.times("ack")) == ("model_down", [])

    run(asyncio.sleep(11))
    assert (worker.waiting, len(broker.times("ack"))) == (None, 1)
    assert (handler.codes("report_wait"), handler.codes("give_up")) == (["model_down"], [])
    pauses = [after - before for before, after in pairwise(handler.times("handle"))]
    assert pauses[0] <= 0.25 and all(5 <= pause <= 10 for pause in pauses[6:])


def test_a_worker_that_shuts_down_hands_its_jobs_over_at_once(run, broker):
    first, second = Handler(handle=taking(HOUR)), Handler()
    leaving = run(work(broker, first, "a", "b", seconds=2, slots=3))
    run(start(broker, second))
    run(leaving.hand_over())
    run(asyncio.sleep(2 * HOUR))

    assert [call[0] for call in first.calls] == ["handle", "handle"]
    assert (broker.times("nak"), second.times("handle"), broker.times("ack")) == ([2, 2], [2, 2], [2, 2])


def test_hand_overs_are_not_counted_as_crashes(run, broker):
    broker.publish("job")
    for _ in range(10):
        run(run(work(broker, Handler(handle=taking(HOUR)), seconds=1)).hand_over())
    run(work(broker, handler := Handler()))
    assert [call[0] for call in handler.calls] == ["handle"]


def test_an_erasure_that_was_in_hand_at_many_kills_is_still_finished(run, broker):
    async def live(seconds):
        bucket, others = MemoryBucket(broker.bucket), asyncio.all_tasks()
        await start(broker, handler := Handler(handle=taking(HOUR)), bucket=bucket, queue="erasure")
        await asyncio.sleep(seconds)
        broker.bucket = MemoryBucket(bucket)
        for task in asyncio.all_tasks() - others:
            task.cancel()
        return handler.calls

    broker.publish("erasure")
    calls = [call[0] for seconds in [60] * 10 + [2 * HOUR] for call in run(live(seconds))]

    assert (calls, len(broker.times("ack"))) == (["handle"] * 11, 1)


def test_a_job_that_keeps_killing_its_worker_is_given_up_and_its_neighbour_is_not(run, broker):
    async def until_crash():
        """Runs a worker that the poisonous job kills: its tasks end, and nothing that they write then is stored."""
        crashed, bucket, others = asyncio.Event(), MemoryBucket(broker.bucket), asyncio.all_tasks()

        async def handle(message):
            await asyncio.sleep(1 if message.data == "poison" else 2)
            if message.data == "poison":
                crashed.set()
                await asyncio.sleep(HOUR)

        await start(broker, handler := Handler(handle=handle), slots=2, bucket=bucket)
        await asyncio.wait([asyncio.create_task(crashed.wait())], timeout=60)
        broker.bucket = MemoryBucket(bucket)
        for task in asyncio.all_tasks() - others:
            task.cancel()
        return handler.calls

    broker.publish("poison", "innocent")
    calls = [call[:3] for _ in range(8) for call in run(until_crash())]

    assert [call for call in calls if call[0] != "handle"] == [("give_up", "poison", "worker_crashed")]
    assert calls.count(("handle", "poison", None)) == 5
    assert sorted(data for kind, data, _ in broker.replies if kind == "ack") == ["innocent", "poison"]
