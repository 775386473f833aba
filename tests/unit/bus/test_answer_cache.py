"""The services' saved answers and claims, on a real broker."""

import asyncio
from contextlib import ExitStack, closing

import pytest

from kgcore.llm.sqlite_answers import SqliteAnswers
from kgcore.runs.cancellation import document_key
from kgstream.bus.address import record_broker, sole_owner
from kgstream.bus.answer_cache import BusAnswers
from kgstream.bus.bucket_answers import CLAIMED, BucketAnswers
from kgstream.bus.connection import connect
from kgstream.bus.kv import Bucket
from kgstream.bus.subjects import ANSWERS
from kgstream.settings import Settings

KEY = f"{document_key('w', 'a')}.k"


@pytest.fixture
async def bus(nats, tmp_path):
    async with connect(Settings(data_dir=tmp_path / "data"), nats.url) as bus:
        await bus.provision()
        yield bus


@pytest.fixture
def folder(bus):
    with closing(SqliteAnswers(bus.settings.data_dir)) as folder:
        yield folder


@pytest.mark.parametrize("own_broker", [True, False])
async def test_answers_are_written_to_one_store_but_found_and_purged_in_both(bus, folder, own_broker):
    bucket = BucketAnswers(bus)
    await folder.put("w", "a", "in_folder", b"1")
    await bucket.put("w", "a", "in_bucket", b"2")
    with ExitStack() as stack:
        if own_broker:
            stack.enter_context(sole_owner(bus.settings))
            record_broker(bus.settings, "nats://127.0.0.1:1")
        answers = stack.enter_context(closing(BusAnswers(bus)))
        await answers.put("w", "a", "new", b"3")
        keys = ("in_folder", "in_bucket", "new")

        assert [await answers.get("w", "a", key) for key in keys] == [b"1", b"2", b"3"]
        assert [await answers.obtain("w", "a", key, bool, make=None) for key in keys] == [b"1", b"2", b"3"]
        written = [await store.get("w", "a", "new") for store in (folder, bucket)]
        assert written == ([b"3", None] if own_broker else [None, b"3"])
        await answers.forget("w", "a", lambda _: True)
        assert not any([await store.get("w", "a", key) for store in (folder, bucket) for key in keys])


@pytest.mark.parametrize("store", ["folder", "bucket"])
async def test_callers_of_one_key_take_turns_and_other_keys_do_not_wait(bus, store):
    paid = []

    async def ask(key):
        with closing(SqliteAnswers(bus.settings.data_dir)) as folder:
            answers = folder if store == "folder" else BucketAnswers(bus)

            async def make(_):
                paid.append(key)
                await both_calling.wait()
                return b"answer"

            assert await answers.obtain("w", "a", key, bool, make) == b"answer"

    both_calling = asyncio.Barrier(2)
    await asyncio.wait_for(asyncio.gather(*map(ask, "xxxyy")), 30)
    assert sorted(paid) == ["x", "y"]


async def calling(bus, answer, seconds=3600):
    """Starts a call for the key "k" in a replica of its own. It ends after the time, or when its event is set."""
    started, release = asyncio.Event(), asyncio.Event()

    async def make(_):
        started.set()
        await asyncio.wait([asyncio.create_task(release.wait())], timeout=seconds)
        return answer

    task = asyncio.create_task(BucketAnswers(bus).obtain("w", "a", "k", lambda value: value != b"old", make))
    await asyncio.wait([task, asyncio.create_task(started.wait())], timeout=30, return_when=asyncio.FIRST_COMPLETED)
    return task, release


async def test_a_claim_lasts_while_it_is_renewed(bus):
    bus.heartbeat_seconds = 0.3
    await calling(bus, b"first", seconds=1.5)
    second, _ = await calling(bus, b"second", seconds=0)
    assert await second == b"first"


async def test_a_silent_holder_is_replaced_and_does_not_overwrite_the_next(bus):
    silent, release = await calling(bus, b"late")
    await asyncio.sleep(0.01)
    bus.heartbeat_seconds = 0.05
    second, _ = await calling(bus, b"second", seconds=0)
    assert await second == b"second"
    release.set()
    assert (await silent, (await Bucket(bus, ANSWERS).get(KEY)).value) == (b"late", b"second")


async def test_an_answer_is_not_saved_if_its_key_was_purged_during_the_call(bus):
    task, release = await calling(bus, b"secret")
    await Bucket(bus, ANSWERS).shred(">")
    release.set()
    assert (await task, await Bucket(bus, ANSWERS).get(KEY)) == (b"secret", None)


@pytest.mark.parametrize("earlier", [None, b"old"])
async def test_a_call_that_is_closed_leaves_the_key_as_it_was(bus, earlier):
    bucket = Bucket(bus, ANSWERS)
    if earlier:
        await bucket.put(KEY, earlier)
    task, _ = await calling(bus, b"new")
    task.cancel()
    await asyncio.wait([task])
    assert getattr(await bucket.get(KEY), "value", None) == earlier


async def test_an_unwanted_answer_is_erased_with_all_its_parts(bus):
    answers = BucketAnswers(bus)
    await answers.put("w", "a", "large", b"x" * 600_000)
    await answers.put("w", "a", "small", b"y")
    await answers.forget("w", "a", lambda value: value.startswith(b"x"))
    assert ((await Bucket(bus, ANSWERS).state()).messages, await answers.get("w", "a", "small")) == (1, b"y")


async def test_a_purge_also_erases_a_value_that_was_replaced(bus, nats):
    answers = BucketAnswers(bus)
    await answers.put("w", "other", "key", b"Harmless")
    await answers.put("w", "a", "key", b"Hemmelig")
    await answers.put("w", "a", "key", b"withdrawn")
    assert await answers.get("w", "a", "key") == b"withdrawn"

    await answers.forget("w", "a", lambda _: True)

    stored = b"".join(path.read_bytes() for path in nats.folder.glob(f"**/KV_{ANSWERS}/msgs/*.blk"))
    assert b"Harmless" in stored and b"Hemmelig" not in stored


async def test_a_purge_erases_dead_claims_and_stray_parts_but_lets_a_live_call_be_saved(bus):
    answers, bucket = BucketAnswers(bus), Bucket(bus, ANSWERS)
    prefix = document_key("w", "a")
    await bucket.put(f"{prefix}.dead", CLAIMED + b"nobody")
    await bucket.put(f"{prefix}.stray.digest.0", b"Hemmelig")
    bus.heartbeat_seconds = 0.3
    await asyncio.sleep(1)

    async def purged_meanwhile(_):
        await answers.forget("w", "a", lambda _: True)
        return b"paid"

    await answers.obtain("w", "a", "live", bool, purged_meanwhile)

    assert {key: stored.value for key, stored in (await bucket.scan(">")).items()} == {f"{prefix}.live": b"paid"}
