"""A scripted OpenAI-compatible server on loopback. It picks each answer from the prompt, never by call order."""

import asyncio
import json
import re
import threading
import zlib
from collections.abc import Iterable
from contextlib import contextmanager
from dataclasses import dataclass, field

NAME = re.compile(r"[A-ZÀ-Þ][\w'’]+(?: [A-ZÀ-Þ][\w'’]+)*")


@dataclass
class Call:
    body: dict
    headers: dict
    # The path and query that were requested, or the whole URL if the server was used as a proxy.
    target: str = ""
    deltas_sent: int = 0
    # Whether the answer was written to its end, and whether the client hung up before that.
    completed: bool = False
    disconnected: bool = False

    @property
    def prompt(self):
        return "\n".join(message["content"] for message in self.body["messages"])

    @property
    def last_message(self):
        return self.body["messages"][-1]["content"]

    @property
    def sentences(self):
        """{number: text}"""
        return {int(number): text for number, text in re.findall(r"(?m)^S(\d+): (.*)$", self.last_message)}

    @property
    def entities(self):
        """Pass 2's names, by index; empty in pass 1."""
        return re.findall(r"(?m)^\d+: (.*) \([^()\n]*\)(?: \[aliases: .*\])?$", self.last_message)


@dataclass
class Reply:
    """A delta is text, a whole frame (dict) or raw bytes of the event stream."""

    deltas: Iterable = ()
    finish: str | None = "stop"
    usage: dict | None = None
    delay: float = 0
    pause: float = 0
    # Nothing is sent until this is set.
    hold: threading.Event | None = None
    # With `json`, the reply is that body and no stream.
    status: int = 200
    json: object = None
    headers: dict = field(default_factory=dict)


def error(status, message="Said the server", headers=None, **fields):
    return Reply(status=status, json={"error": {"message": message, **fields}}, headers=headers or {})


@contextmanager
def scripted_proxy(monkeypatch):
    """Points the proxy variables at a scripted server, which records and answers whatever is sent through it."""
    with ScriptedModel() as proxy:
        for name in ("HTTP_PROXY", "HTTPS_PROXY", "ALL_PROXY"):
            for spelling in (name, name.lower()):
                monkeypatch.setenv(spelling, proxy.url.removesuffix("/v1"))
        for name in ("NO_PROXY", "no_proxy"):
            monkeypatch.delenv(name, raising=False)
        yield proxy


def capitalised_names(call):
    """Runs of capitalised words are entities; the first two of a sentence are related by the words between them."""
    lines = []
    if not (names := call.entities):
        cited = {}
        for number, text in call.sentences.items():
            for name in NAME.findall(text):
                cited.setdefault(name, number)
        for name, number in cited.items():
            kind = "Organization" if name.endswith((" Ltd", " AS")) else "Person" if " " in name else "Location"
            lines.append(f"E|{name}|{kind}||0.9|S{number}|{call.sentences[number][:80]}")
    for number, text in call.sentences.items():
        found = [match for match in NAME.finditer(text) if match[0] in names]
        if len(found) > 1:
            verb = "_".join(re.findall(r"\w+", text[found[0].end() : found[1].start()])[:3]) or "related_to"
            lines.append(f"R|{names.index(found[0][0])}|{names.index(found[1][0])}|{verb}|0.9|S{number}|Stated.")
    return "\n".join(lines) or "NONE"


def trigram_vector(text, width=64):
    vector = [0.0] * width
    for start in range(max(1, len(text) - 2)):
        vector[zlib.crc32(text[start : start + 3].lower().encode(errors="replace")) % width] += 1
    return vector


def trigram_embeddings(call):
    data = [{"index": index, "embedding": trigram_vector(text)} for index, text in enumerate(call.body["input"])]
    return Reply(json={"data": data})


class ScriptedModel:
    """`answer(call)` returns text or a `Reply`, and may be replaced at any time. So may `embed(call)`."""

    def __init__(self, answer=capitalised_names, embed=trigram_embeddings, tls=None):
        self.answer, self.embed, self._tls = answer, embed, tls
        self.calls, self.embed_calls = [], []
        self.port = 0

    @property
    def url(self):
        return f"{'https' if self._tls else 'http'}://127.0.0.1:{self.port}/v1"

    @property
    def settings(self):
        return {"llm_url": self.url, "llm_model": "scripted", "embed_url": self.url, "embed_model": "trigrams"}

    def start(self):
        """After `stop`, this serves on the same port again."""
        listening = threading.Event()
        self._thread = threading.Thread(target=lambda: asyncio.run(self._serve(listening)), daemon=True)
        self._thread.start()
        assert listening.wait(30)
        return self

    def stop(self):
        if self._thread.is_alive():
            self._loop.call_soon_threadsafe(self._stopping.set)
            self._thread.join()

    __enter__ = start

    def __exit__(self, *_):
        self.stop()

    async def _serve(self, listening):
        self._loop, self._stopping = asyncio.get_running_loop(), asyncio.Event()
        server = await asyncio.start_server(self._connection, "127.0.0.1", self.port, backlog=1024, ssl=self._tls)
        self.port = server.sockets[0].getsockname()[1]
        listening.set()
        await self._stopping.wait()
        server.close()

    async def _connection(self, reader, writer):
        try:
            while True:
                request, *lines = (await reader.readuntil(b"\r\n\r\n")).decode("latin-1").strip().split("\r\n")
                headers = {name.lower(): value for name, _, value in (line.partition(": ") for line in lines)}
                body = await reader.readexactly(int(headers.get("content-length", 0)))
                await self._respond(Call(json.loads(body or "{}"), headers, request.split()[1]), reader, writer)
        except (ConnectionError, asyncio.IncompleteReadError, asyncio.CancelledError):
            pass
        finally:
            writer.close()

    async def _respond(self, call, reader, writer):
        path = call.target.partition("?")[0]
        if path.endswith("/embeddings"):
            self.embed_calls.append(call)
            reply = self.embed(call)
        elif path.endswith("/models"):
            reply = Reply(json={"data": [{"id": "scripted"}]})
        else:
            self.calls.append(call)
            reply = self.answer(call)
        if isinstance(reply, str):
            reply = Reply([reply])
        await asyncio.sleep(reply.delay)
        while reply.hold and not reply.hold.is_set() and not reader.at_eof():  # noqa: ASYNC110
            await asyncio.sleep(0.01)
        head = f"HTTP/1.1 {reply.status} Scripted\r\n" + "".join(f"{k}: {v}\r\n" for k, v in reply.headers.items())
        if reply.json is not None:
            body = json.dumps(reply.json).encode()
            head += f"content-type: application/json\r\ncontent-length: {len(body)}\r\n\r\n"
            writer.write(head.encode() + body)
            return await writer.drain()
        writer.write(f"{head}content-type: text/event-stream\r\ntransfer-encoding: chunked\r\n\r\n".encode())
        try:
            for frame in _frames(call, reply):
                if reader.at_eof():
                    raise ConnectionResetError
                data = frame if isinstance(frame, bytes) else f"data: {json.dumps(frame)}\n\n".encode()
                writer.write(b"%x\r\n%s\r\n" % (len(data), data))
                await writer.drain()
                await asyncio.sleep(reply.pause)
        except ConnectionError:
            call.disconnected = True
            raise
        call.completed = True
        return writer.write(b"0\r\n\r\n")


def _frames(call, reply):
    written = 0
    for delta in reply.deltas:
        call.deltas_sent += 1
        if isinstance(delta, str):
            written += len(delta)
            yield {"choices": [{"delta": {"content": delta}}]}
        else:
            yield delta
    if reply.finish:
        yield {"choices": [{"delta": {}, "finish_reason": reply.finish}]}
        usage = {"prompt_tokens": len(call.prompt.encode()) // 4, "completion_tokens": written // 4}
        yield {"choices": [], "usage": reply.usage or usage}
        yield b"data: [DONE]\n\n"
