import asyncio
import itertools
import random
import ssl
import subprocess
from itertools import pairwise

import h11
import httpx
import pytest

from kgcore.errors import Transient
from kgcore.llm.batched_reads import ChunkJoiner, batch_reads
from kgcore.llm.chat import Message, Meter
from tests.support.scripted_model import Reply, ScriptedModel

HEAD = b"HTTP/1.1 200 OK\r\nContent-Type: text/event-stream\r\nTransfer-Encoding: chunked\r\n\r\n"
PIECES = [b"data: a\n\n", b"\r\n", b"0\r\n\r\n", b"1\r\na\r\n", b"x" * 300]
HELLO = [Message("user", "Hello")]


def parsed(reads):
    """Returns the body as the HTTP parser reads it, and how the response ended."""
    parser, body = h11.Connection(h11.CLIENT), b""
    parser.send(h11.Request(method="GET", target="/", headers={"host": "model"}.items()))
    try:
        for data in (*reads, b""):
            parser.receive_data(data)
            while (event := parser.next_event()) is not h11.NEED_DATA:
                if isinstance(event, h11.EndOfMessage):
                    return body, "whole"
                body += getattr(event, "data", b"")
    except h11.RemoteProtocolError:
        return body, "broken"


@pytest.mark.parametrize(
    "ending", [b"0\r\n\r\n", b"000\r\nx-trailer: 1\r\n\r\n", b"", b"5\r\nab", b"1\r\nab\r\n0\r\n\r\n"]
)
def test_joining_changes_no_response_however_it_is_divided_into_reads(ending):
    chance = random.Random(1)
    for _ in range(300):
        sizes = chance.choices([b"%x", b"%X", b"%08x", b"%x;name=value"], [20, 5, 5, 1], k=12)
        chunks = zip(sizes, chance.choices(PIECES, k=12), strict=True)
        wire = HEAD + b"".join(b"%b\r\n%b\r\n" % (size % len(piece), piece) for size, piece in chunks) + ending
        cuts = sorted(chance.sample(range(1, len(wire)), chance.choice([0, 1, 3, 40])))
        reads = [wire[start:end] for start, end in pairwise([0, *cuts, len(wire)])]
        assert parsed(map(ChunkJoiner().join, reads)) == parsed(reads)


def test_a_later_response_that_is_no_stream_is_left_alone():
    joiner, chunks = ChunkJoiner(), b"1\r\na\r\n1\r\nb\r\n"
    assert joiner.join(HEAD + chunks + b"0\r\n\r\n") == HEAD + b"2\r\nab\r\n0\r\n\r\n"
    plain = b"HTTP/1.1 200 OK\r\ncontent-type: text/event-stream\r\n\r\n" + chunks
    assert [joiner.join(plain), joiner.join(chunks)] == [plain, chunks]


@pytest.mark.parametrize("secure", [False, True])
async def test_tokens_arrive_in_batches_on_a_new_and_on_a_kept_connection(tmp_path, secure):
    key, certificate = tmp_path / "key.pem", tmp_path / "certificate.pem"
    make = "openssl req -x509 -newkey rsa:2048 -nodes -days 1 -subj /CN=local -addext subjectAltName=IP:127.0.0.1"
    command = [*make.split(), "-keyout", key, "-out", certificate]
    await asyncio.to_thread(subprocess.run, command, check=True, capture_output=True)
    tls = ssl.create_default_context(ssl.Purpose.CLIENT_AUTH)
    tls.load_cert_chain(certificate, key)
    tokens = [b"data: %d\n\n" % number for number in range(400)]
    with ScriptedModel(lambda call: Reply(tokens, None, pause=0.001), tls=tls if secure else None) as model:
        async with httpx.AsyncClient(verify=ssl.create_default_context(cafile=certificate), trust_env=False) as client:
            for _ in range(2):
                async with client.stream("POST", model.url, extensions={"trace": batch_reads}) as response:
                    batches = [batch async for batch in response.aiter_bytes()]
                assert b"".join(batches) == b"".join(tokens)
                assert len(batches) < len(tokens) / 4


async def test_an_error_counts_only_after_the_tokens_before_it_in_the_same_batch(model, connect):
    frame = b'data: {"choices": [{"delta": {"content": "word "}}]}\n\n'
    model.answer = lambda call: Reply([frame * 4 + b"event: error\ndata: boom\n\n"])
    client, meter, heard = connect(llm_attempts=1), Meter(), itertools.count(1)
    assert (await client.answer(HELLO, lambda: lambda _: next(heard) < 2, Meter())).text == "word " * 2
    with pytest.raises(Transient, match="boom"):
        await client.answer(HELLO, lambda: lambda _: True, meter)
    assert meter.usage.completion_tokens == 5
