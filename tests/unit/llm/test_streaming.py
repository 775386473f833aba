import asyncio
import gzip
import itertools

import pytest

from kgcore.errors import Rejected, Transient, Unavailable
from kgcore.llm.chat import Message, Meter, PromptTooLong
from kgcore.llm.stream import StreamedAnswer
from tests.support.quirky_servers import delta
from tests.support.scripted_model import Reply

HELLO = [Message("user", "Hello")]
LONG = [Message("user", "Rain fell on Bergen. " * 200)]


def refusal(message, **fields):
    return Reply(status=400, json={"error": {"message": message, **fields}})


async def test_odd_but_harmless_frames_are_read_past(model, connect):
    odd = [{"choices": []}, {"choices": [{}]}, delta(content=None), b": keep-alive\n\n", {"choices": [{"delta": None}]}]
    model.answer = lambda call: Reply([*odd, "a\u2028b", *odd, "c"])
    assert (await connect().complete(HELLO)).text == "a\u2028bc"


async def test_the_last_usage_counts_and_none_is_summed(model, connect):
    early = delta(content="a") | {"usage": {"prompt_tokens": 50, "completion_tokens": 1}}
    final = {"prompt_tokens": 50, "completion_tokens": 2, "prompt_tokens_details": {"cached_tokens": 32}}
    model.answer = lambda call: Reply([early, "b"], usage=final)
    usage = (await connect().complete(HELLO)).usage
    assert (usage.calls, usage.prompt_tokens, usage.completion_tokens, usage.cached_tokens) == (1, 50, 2, 32)
    assert usage.latency_seconds > 0


async def test_only_standard_fields_are_sent(model, connect):
    await connect(llm_api_key=" secret\n").complete(HELLO)
    (call,) = model.calls
    assert call.body.keys() == {"model", "messages", "stream", "stream_options", "max_tokens", "temperature"}
    assert call.headers["authorization"] == "Bearer secret"


async def test_a_server_that_does_not_stream_is_understood(model, connect):
    model.answer = lambda call: Reply(json={"choices": [{"message": {"content": "Hi"}, "finish_reason": "stop"}]})
    assert (await connect().complete(HELLO)).text == "Hi"


async def test_a_compressed_stream_is_understood(model, connect):
    event = b'data: {"choices": [{"delta": {"content": "Hi"}, "finish_reason": "stop"}]}\n\n'
    model.answer = lambda call: Reply([gzip.compress(event)], None, headers={"content-encoding": "gzip"})
    assert (await connect(llm_attempts=1).complete(HELLO)).text == "Hi"


async def test_text_that_no_store_takes_is_replaced(model, connect):
    model.answer = lambda call: Reply(["a\0b\ud800c", "\ud83d", "\ude00"])
    assert (await connect().complete(HELLO)).text == "a\ufffdb\ufffdc😀"


@pytest.mark.parametrize("deltas", [["<thi", "nk>draft</think>", "Yes"], [delta(reasoning_content="draft"), "Yes"]])
async def test_a_completion_leaves_out_reasoning(model, connect, deltas):
    model.answer = lambda call: Reply(deltas)
    assert (await connect().complete(HELLO)).text == "Yes"


async def test_reasoning_that_takes_the_whole_budget_says_so(model, connect):
    model.answer = lambda call: Reply([delta(reasoning="Hmm")], finish="length")
    with pytest.raises(Rejected, match=r"reasoning.*KGSTREAM_LLM_MAX_TOKENS"):
        await connect().complete(HELLO)


async def test_a_watcher_closes_the_connection_and_tokens_are_estimated(model, connect):
    model.answer = lambda call: Reply(itertools.repeat("word "), pause=0.002)
    meter, heard = Meter(), itertools.count(1)
    answer = await connect().answer(HELLO, lambda: lambda _: next(heard) < 8, meter)
    assert (answer.text, answer.ending) == ("word " * 8, "aborted")
    assert (meter.usage.calls, meter.usage.loops_aborted, meter.usage.completion_tokens) == (1, 1, 10)
    async with asyncio.timeout(10):
        while not model.calls[0].disconnected:  # noqa: ASYNC110
            await asyncio.sleep(0.01)


@pytest.mark.parametrize("piece", ["word ", delta(reasoning="word ")])
async def test_a_server_that_ignores_the_cap_is_cut_off(model, connect, piece):
    model.answer = lambda call: Reply(itertools.repeat(piece))
    answer = await connect(llm_max_tokens=16).answer(HELLO, lambda: lambda _: True, Meter())
    assert answer.ending == "length"
    assert len(answer.text) < 200


async def test_refused_fields_are_adapted_once_and_remembered(model, connect):
    def reasoning_model(call):
        if "max_tokens" in call.body:
            return refusal("Unsupported parameter: 'max_tokens'. Use 'max_completion_tokens' instead.")
        if "temperature" in call.body:
            return refusal("Only the default (1) value is supported.", param="temperature")
        if "stream_options" in call.body:
            return Reply(status=400, json=[{"error": {"message": 'Unknown name "stream_options"'}}])
        return "Fine"

    model.answer = reasoning_model
    client = connect(llm_attempts=1)
    key = client.key(HELLO)
    assert {done.text for done in await asyncio.gather(*(client.complete(HELLO) for _ in range(4)))} == {"Fine"}
    model.calls.clear()
    await client.complete(HELLO)
    assert [call.body["max_completion_tokens"] for call in model.calls] == [4096]
    assert client.key(HELLO) == key


async def test_a_cap_that_does_not_fit_the_window_is_lowered(model, connect):
    complaint = (
        "This model's maximum context length is 2048 tokens. You requested 600 in the messages, {} in the completion"
    )
    model.answer = lambda call: refusal(complaint.format(cap)) if (cap := call.body["max_tokens"]) > 1400 else "Fine"
    client = connect()
    await client.complete(HELLO)
    await client.complete(HELLO)
    assert [call.body["max_tokens"] for call in model.calls] == [4096, 2048, 1024, 1024]


async def test_a_complaint_that_adapting_cannot_settle_is_final(model, connect):
    model.answer = lambda call: refusal("No max_tokens and no temperature please")
    with pytest.raises(Unavailable, match="please"):
        await connect().complete(HELLO)
    assert [call.prompt for call in model.calls].count("Hello") == 3


def test_the_key_covers_the_whole_request(connect):
    keys = [connect(**change).key(HELLO) for change in ({}, {"llm_model": "other"}, {"llm_max_tokens": 99})]
    assert len({*keys, connect().key(LONG)}) == 4
    assert connect(llm_api_key="another", llm_concurrency=9).key(HELLO) == keys[0]


def test_the_extra_body_is_part_of_the_key_and_headers_are_not(connect):
    bodies = ['{"a": 1, "b": 2}', '{"b":2,"a":1}', '{"a": 1}', "{}"]
    first, reordered, other, empty = (connect(llm_extra_body=body).key(HELLO) for body in bodies)
    assert first == reordered != other != empty
    # Answers saved by earlier releases have this key.
    released = "30b9d1e8d17c2b8eec13132a15cd4cf132027f748459f99f77abe888810a2444"
    assert empty == connect(llm_headers={"x-team": "a"}).key(HELLO) == released


async def test_the_extra_body_outranks_the_usual_fields(model, connect):
    await connect(llm_extra_body={"temperature": 0, "max_completion_tokens": 99}).complete(HELLO)
    [call] = model.calls
    assert (call.body["temperature"], call.body["max_completion_tokens"]) == (0, 99)
    assert "max_tokens" not in call.body


@pytest.mark.parametrize(
    ("messages", "reported"), [(LONG, 520), (LONG * 3, 2050), ([Message("user", "北京" * 900)], 200)]
)
async def test_a_prompt_that_the_server_cut_is_never_accepted(model, connect, messages, reported):
    model.answer = lambda call: Reply(["NONE"], usage={"prompt_tokens": reported})
    with pytest.raises(PromptTooLong, match="context size"):
        await connect().complete(messages)


@pytest.mark.parametrize(
    "usage",
    [
        {"prompt_tokens": 0},
        {"prompt_tokens": 800},
        {"prompt_tokens": 9, "cache_read_input_tokens": 1000},
        {"prompt_tokens": 9, "prompt_tokens_details": {"cached_tokens": 1000}},
    ],
)
async def test_a_low_count_with_an_innocent_cause_is_no_alarm(model, connect, usage):
    model.answer = lambda call: Reply(["NONE"], usage=usage)
    assert (await connect().complete(LONG)).text == "NONE"


async def test_an_aborted_answer_is_distrusted_where_such_prompts_are_known_to_be_cut(model, connect):
    model.answer = lambda call: Reply(["NONE"], usage={"prompt_tokens": 300})
    client = connect()
    with pytest.raises(PromptTooLong):
        await client.complete(LONG)
    with pytest.raises(PromptTooLong):
        await client.answer(LONG, lambda: lambda _: False, Meter())
    assert (await client.answer(HELLO, lambda: lambda _: False, Meter())).ending == "aborted"


async def test_keep_alives_are_no_progress_and_a_stall_gets_two_attempts(model, connect):
    model.answer = lambda call: Reply(itertools.repeat(b": ping\n\n"), pause=0.01)
    with pytest.raises(Transient, match="KGSTREAM_LLM_STALL_TIMEOUT"):
        await connect(llm_stall_timeout=0.2, llm_concurrency=1).complete(HELLO)
    assert len(model.calls) == 2


async def test_a_call_queued_behind_one_that_advances_is_not_stalled(model, connect):
    def one_at_a_time(call):
        return Reply(["word "] * 60, pause=0.03) if call.last_message == "Hello" else Reply(["Next"], delay=1.5)

    model.answer = one_at_a_time
    client = connect(llm_stall_timeout=1)
    await asyncio.gather(client.complete(HELLO), client.complete([Message("user", "Later")]))
    assert len(model.calls) == 2


async def test_a_slow_answer_is_kept_as_cut_when_its_time_is_up(model, connect):
    model.answer = lambda call: Reply(itertools.repeat("word "), pause=0.02)
    answer = await connect(llm_call_timeout=1).answer(HELLO, lambda: lambda _: True, Meter())
    assert answer.ending == "length"
    assert answer.text.startswith("word")


def test_a_refusal_is_not_quoted_since_it_may_hold_the_documents_text():
    stream = StreamedAnswer(100, lambda delta: True)
    stream.take([b'{"choices": [{"delta": {"refusal": "I will not discuss Mira."}, "finish_reason": "stop"}]}'])
    with pytest.raises(Rejected) as refusal:
        stream.answer()
    assert refusal.value.problem.code == "model_refused"
    assert "Mira" not in refusal.value.problem.message
