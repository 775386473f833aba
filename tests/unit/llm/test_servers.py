"""The habits of particular servers, met by the real client under the real `lines` strategy."""

import asyncio
import itertools

import pytest

from kgcore.errors import Rejected, Transient, Unavailable
from kgcore.extraction.lines.strategy import LinesStrategy
from kgcore.llm.chat import Message, Meter
from kgcore.reading.groups import form_groups
from tests.support.extraction import MemoryAnswers, manifest_for
from tests.support.quirky_servers import (
    OVERFLOW,
    OneAtATime,
    cap_of,
    delta,
    lm_studio_overflow,
    minute_quota,
    openrouter_error,
    reasoner,
)
from tests.support.scripted_model import Reply, capitalised_names, error

TEXT = "Mira Oss left. Jon Tern came. Asta Vinje sang. Odd Lie slept."
NAMES = ["Mira Oss", "Jon Tern", "Asta Vinje", "Odd Lie"]
HELLO = [Message("user", "Hello")]


async def read(client, answers=None):
    [group] = form_groups(TEXT)
    return await LinesStrategy(client, MemoryAnswers() if answers is None else answers).find_entities(
        manifest_for(), group
    )


def names(findings):
    assert findings.unread is None
    return [entity.name for entity in findings.entities]


def caps(model):
    return [cap_of(call) for call in model.calls]


@pytest.mark.parametrize("shown", ["field", "tags", "unseen"])
class TestReasoningThatFillsTheCap:
    async def test_the_default_is_raised_and_remembered_but_stays_in_the_key(self, model, connect, shown):
        model.answer = reasoner(5000, shown)
        client, answers = connect(), MemoryAnswers()
        assert names(await read(client, answers)) == names(await read(client)) == NAMES
        assert names(await read(connect(), answers)) == NAMES
        assert caps(model) == [4096, 16384, 16384]

    async def test_it_is_raised_only_once(self, model, connect, shown):
        model.answer = reasoner(20_000, shown)
        client = connect()
        assert [(await read(client)).unread.code for _ in range(2)] == ["reasoning_budget"] * 2
        assert caps(model) == [4096, 16384, 16384]

    async def test_calls_in_flight_all_get_the_raised_cap(self, model, connect, shown):
        model.answer = reasoner(5000, shown)
        client = connect()
        assert [names(found) for found in await asyncio.gather(*(read(client) for _ in range(4)))] == [NAMES] * 4
        assert max(caps(model)) == 16384

    @pytest.mark.parametrize("setting", [{"llm_max_tokens": 4096}, {"llm_extra_body": {"max_completion_tokens": 4096}}])
    async def test_a_cap_that_the_user_set_stays(self, model, connect, shown, setting):
        model.answer = reasoner(5000, shown)
        assert "KGSTREAM_LLM_EXTRA_BODY" in (await read(connect(**setting))).unread.message
        assert caps(model) == [4096]


@pytest.mark.parametrize("counts", [{"completion_tokens": 4096}, {"completion_tokens": 0, "total_tokens": 5096}])
async def test_reasoning_that_is_not_itemised_raises_the_cap_too(model, connect, counts):
    spent = Reply([""], "length", usage={"prompt_tokens": 1000, **counts})
    model.answer = lambda call: spent if cap_of(call) == 4096 else capitalised_names(call)
    assert names(await read(connect())) == NAMES
    assert caps(model) == [4096, 16384]


async def test_the_last_event_needs_no_blank_line(model, connect):
    last = b'data: {"choices": [{"delta": {"content": "Yes"}, "finish_reason": "stop"}]}\n'
    model.answer = lambda call: Reply([last], None)
    assert (await connect(llm_attempts=1).complete(HELLO)).text == "Yes"


async def test_lines_that_reasoning_left_room_for_are_kept(model, connect):
    model.answer = lambda call: Reply([delta(reasoning="hmm " * 4000), "E|Mira Oss|Person\nE|Jo"], "length")
    client = connect()
    for _ in range(2):
        assert (await client.answer(HELLO, lambda: lambda _: True, Meter())).text.startswith("E|Mira Oss")
    assert caps(model) == [4096, 16384]


async def test_a_long_answer_with_little_reasoning_raises_nothing(model, connect):
    model.answer = lambda call: Reply([delta(reasoning="hmm"), "word " * 3000], "length")
    client = connect()
    await client.complete(HELLO)
    await client.complete(HELLO)
    assert caps(model) == [4096, 4096]


async def test_a_raised_cap_comes_down_to_what_the_server_allows(model, connect):
    thinks = reasoner(5000, "field")
    model.answer = lambda call: error(400, "max_tokens is too large") if cap_of(call) > 9000 else thinks(call)
    client = connect()
    assert names(await read(client)) == names(await read(client)) == NAMES
    assert caps(model) == [4096, 16384, 8192, 8192]


async def test_two_processes_come_down_to_what_a_serial_server_takes(model, connect):
    model.answer = OneAtATime(0.3)

    async def limit_after(client, text):
        assert (await client.complete([Message("user", text)])).text.startswith("word")
        return client.throttle.limit

    async def lowest_limit(client):
        """The last limit says little, since it rises again once the other client has finished."""
        return min(await asyncio.gather(*(limit_after(client, str(n)) for n in range(6))))

    assert await asyncio.gather(*(lowest_limit(connect(llm_stall_timeout=0.6)) for _ in range(2))) == [1, 1]


@pytest.mark.parametrize(("reasoning", "limit"), [(0, 3), (900, 4)])
async def test_a_long_silence_costs_a_slot_unless_reasoning_explains_it(model, connect, reasoning, limit):
    usage = {"completion_tokens_details": {"reasoning_tokens": reasoning}}
    model.answer = lambda call: Reply(["Late"], usage=usage, delay=0.7)
    client = connect(llm_stall_timeout=2)
    await client.complete(HELLO)
    assert client.throttle.limit == limit


async def test_a_server_that_never_starts_still_times_out(model, connect):
    model.answer = lambda call: Reply(delay=60)
    with pytest.raises(Transient, match="KGSTREAM_LLM_STALL_TIMEOUT"):
        await connect(llm_stall_timeout=0.1).complete(HELLO)
    assert len(model.calls) == 3


@pytest.mark.parametrize(
    "overflow",
    [
        lm_studio_overflow(),
        Reply([{"error": OVERFLOW}], finish=None),
        Reply(json={"error": OVERFLOW}),
        openrouter_error(400, OVERFLOW),
        openrouter_error(502, OVERFLOW),
        Reply([openrouter_error(400, OVERFLOW).json], finish=None),
    ],
)
async def test_an_overflow_however_wrapped_halves_the_group_and_is_shown(model, connect, overflow):
    model.answer = lambda call: overflow if len(call.sentences) > 2 else capitalised_names(call)
    assert names(await read(connect())) == NAMES
    assert [len(call.sentences) for call in model.calls] == [4, 2, 2]

    model.answer = lambda call: overflow
    unread = (await read(connect())).unread
    assert unread.code == "context_overflow"
    assert "only 4096" in unread.message


@pytest.mark.parametrize(
    ("message", "code"),
    [
        ("You have reached your specified API usage limits.", "model_quota_exhausted"),
        ("User location is not supported for the API use.", "model_rejected"),
        ("Something that nobody has seen before", "model_rejected"),
    ],
)
async def test_a_server_that_refuses_every_request_is_unavailable(model, connect, message, code):
    model.answer = lambda call: error(400, message)
    with pytest.raises(Unavailable, match=message) as caught:
        await read(connect())
    assert caught.value.problem.code == code


async def test_a_refusal_of_one_text_or_of_an_earlier_model_blocks_nothing_else(model, connect):
    model.answer = lambda call: error(400) if "Mira Oss left" in call.prompt or call.body["model"] == "old" else "OK"
    assert (await read(connect())).unread.code == "model_rejected"
    assert len(model.calls) == 2
    with pytest.raises(Rejected):
        await connect().for_model("old").complete(HELLO)


@pytest.mark.parametrize(
    "refusal",
    [
        error(400, "System role not supported"),
        error(500, "Jinja Exception: Conversation roles must alternate user/assistant/user/assistant/..."),
        error(400, "Unsupported value: 'messages[0].role' does not support 'system' with this model."),
        openrouter_error(400, "Developer instruction is not enabled for models/gemma-3-27b-it"),
    ],
)
async def test_instructions_move_into_the_first_message_where_there_is_no_system_role(model, connect, refusal):
    model.answer = lambda call: refusal if call.body["messages"][0]["role"] == "system" else capitalised_names(call)
    client = connect()
    assert names(await read(client)) == names(await read(client)) == NAMES
    refused, accepted, _ = model.calls
    assert accepted.prompt.split() == refused.prompt.split()
    assert [message["role"] for message in accepted.body["messages"]][:2] == ["user", "assistant"]


async def test_a_server_that_may_not_stream_is_asked_for_whole_answers_which_cannot_stall(model, connect):
    def answer(call):
        if call.body["stream"]:
            return error(400, "Your organization must be verified to stream this model.", param="stream")
        assert "stream_options" not in call.body
        choice = {"message": {"content": capitalised_names(call)}, "finish_reason": "stop"}
        return Reply(json={"choices": [choice]}, delay=0.6)

    model.answer = answer
    client = connect(llm_stall_timeout=0.5)
    assert names(await read(client)) == NAMES
    assert (len(model.calls), client.throttle.limit) == (2, 4)


@pytest.mark.parametrize("status", [413, 429])
@pytest.mark.parametrize(
    ("quota", "requests"),
    [
        (3000, [(4, 4096), (4, 2048)]),
        (800, [(size, cap) for size in (4, 2) for cap in (4096, 2048, 1024, 512)] + [(2, 512)]),
    ],
)
async def test_a_request_over_a_minutes_quota_gets_a_smaller_cap_then_a_smaller_group(
    model, connect, status, quota, requests
):
    model.answer = minute_quota(quota, status)
    assert names(await read(connect())) == NAMES
    assert [(len(call.sentences), cap_of(call)) for call in model.calls] == requests


def parts(kind, text):
    return delta(content=[{"type": kind, kind: [{"type": "text", "text": text}] if kind == "thinking" else text}])


DRAFT, FINAL = "E|Jon Tern|Person||0.9|S2|\n", "E|Mira Oss|Person||0.9|S1|\n"


@pytest.mark.parametrize(
    "deltas",
    [
        [f"<reasoning>Perhaps\n{DRAFT}no</reasoning>{FINAL}"],
        [*f"<reasoning>Perhaps\n</reasoning><reasoning>{DRAFT}</reasoning>{FINAL}"],
        [f"<thought>\n{DRAFT}</thought>{FINAL}"],
        [*f"[THINK]Perhaps\n{DRAFT}[/THINK]{FINAL}"],
        [*f"<|channel|>analysis<|message|>\n{DRAFT}<|end|><|start|>assistant<|channel|>final<|message|>{FINAL}"],
        [*f"analysisPerhaps\n{DRAFT}That will do.assistantfinal{FINAL.strip()}"],
        [parts("thinking", DRAFT), parts("text", FINAL)],
    ],
)
async def test_other_forms_of_reasoning_are_skipped_like_think_tags(model, connect, deltas):
    model.answer = lambda call: Reply(deltas)
    assert names(await read(connect())) == ["Mira Oss"]
    assert (await connect().complete(HELLO)).text == FINAL.strip()


async def test_thinking_parts_are_progress(model, connect):
    model.answer = lambda call: Reply([*[parts("thinking", "hmm")] * 20, "Yes"], pause=0.05)
    assert (await connect(llm_stall_timeout=0.6).complete(HELLO)).text == "Yes"
    assert len(model.calls) == 1


@pytest.mark.parametrize("size", [1, 7, 1000])
async def test_events_are_read_however_the_bytes_are_divided(model, connect, size):
    events = (
        ': hi\r\n\r\nid: 1\r\ndata:{"choices":\r\ndata: [{"delta": {"content": "Troms"}}]}\r\n\r\n'
        'event: message\ndata: {"choices": [{"delta": {"content": "ø"}}]}\n\n'
    ).encode()
    model.answer = lambda call: Reply([events[at : at + size] for at in range(0, len(events), size)])
    assert (await connect().complete(HELLO)).text == "Tromsø"


async def test_a_frame_without_end_is_refused(model, connect):
    model.answer = lambda call: Reply(itertools.repeat(b"x" * 50_000))
    with pytest.raises(Transient, match="1 MiB"):
        await connect(llm_attempts=1).complete(HELLO)
