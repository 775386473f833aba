"""Who the gateway serves, and how it starts and stops."""

import signal
import socket
import threading

import httpx
import pytest
from starlette.middleware.exceptions import ExceptionMiddleware
from starlette.requests import Request
from starlette.responses import PlainTextResponse

from kgcore.errors import Rejected, Unavailable
from kgstream import AsyncKnowledgeGraph
from kgstream.gateway.guard import MIB, Guard
from kgstream.gateway.server import serve
from kgstream.settings import Settings
from tests.support.gateway import Client, Gateway
from tests.support.scripted_model import Reply, capitalised_names
from tests.support.servers import wait_until


async def measure(scope, receive, send):
    body = await Request(scope, receive).body()
    await PlainTextResponse(str(len(body)))(scope, receive, send)


def guarded(**settings):
    """The guard is called directly, with no socket."""
    transport = httpx.ASGITransport(Guard(ExceptionMiddleware(measure), Settings(**settings), public={"/"}))
    return httpx.AsyncClient(transport=transport, base_url="http://127.0.0.1:8420")


@pytest.mark.parametrize(
    ("headers", "code"),
    [
        ({}, None),
        ({"host": "LOCALHOST:9"}, None),
        ({"host": "[::1]:8420"}, None),
        ({"host": "kg.example"}, None),
        ({"origin": "http://127.0.0.1:8420", "sec-fetch-site": "same-origin"}, None),
        ({"origin": "https://kg.example"}, None),
        ({"host": "other.example:8420"}, "wrong_host"),
        ({"host": "localhost.other.example"}, "wrong_host"),
        ({"host": "other.example@localhost"}, "wrong_host"),
        ({"host": "192.0.2.7"}, "wrong_host"),
        ({"host": "["}, "wrong_host"),
        ({"origin": "https://other.example"}, "wrong_origin"),
        ({"origin": "http://127.0.0.1:3000"}, "wrong_origin"),
        ({"origin": "null"}, "wrong_origin"),
        ({"sec-fetch-site": "cross-site", "sec-fetch-mode": "navigate"}, "wrong_origin"),
        ({"sec-fetch-site": "same-site"}, "wrong_origin"),
    ],
)
async def test_only_our_hosts_and_our_own_pages_are_served(headers, code):
    response = await guarded(http_allowed_hosts="kg.example, b.example").get("/api", headers=headers)

    assert response.status_code == (403 if code else 200)
    assert code is None or response.json()["error"]["code"] == code
    assert response.headers["content-security-policy"].startswith("default-src 'none'")


async def test_a_link_from_another_site_opens_the_explorer():
    headers = {"sec-fetch-site": "cross-site", "sec-fetch-mode": "navigate"}
    assert (await guarded().get("/", headers=headers)).status_code == 200


@pytest.mark.parametrize(
    ("path", "authorization", "status"),
    [
        ("/api", b"Bearer secret", 200),
        ("/api", b"Bearer secre", 401),
        ("/api", b"Basic secret", 401),
        ("/api", b"Bearer s\xe9cret", 401),
        ("/api", b"", 401),
        ("/", b"", 200),
    ],
)
async def test_off_loopback_all_but_public_paths_need_the_token(path, authorization, status):
    client = guarded(http_host="0.0.0.0", http_token="secret")
    response = await client.get(path, headers={"host": "192.0.2.7", "authorization": authorization})

    assert response.status_code == status


@pytest.mark.parametrize(("headers", "blocks_read"), [({}, 3), ({"content-length": str(50 * MIB)}, 0)])
async def test_a_body_over_the_limit_is_not_read_to_its_end(headers, blocks_read):
    read = []

    async def blocks():
        for number in range(50):
            read.append(number)
            yield bytes(MIB)

    response = await guarded(max_file_mb=1).post("/api", content=blocks(), headers=headers)
    assert (response.status_code, len(read)) == (413, blocks_read)


async def test_it_refuses_to_start_off_loopback_without_a_token():
    with pytest.raises(Rejected, match="KGSTREAM_HTTP_TOKEN"):
        await serve(AsyncKnowledgeGraph(http_host="0.0.0.0"))


async def test_a_port_in_use_names_the_setting():
    with socket.create_server(("127.0.0.1", 0)) as taken, pytest.raises(Unavailable, match="KGSTREAM_HTTP_PORT"):
        await serve(AsyncKnowledgeGraph(http_port=taken.getsockname()[1]))


def test_a_signal_stops_it_cleanly_and_the_next_start_finishes_its_jobs(tmp_path, model):
    model.answer = lambda call: Reply(hold=threading.Event())
    with Gateway(tmp_path, **model.settings) as gateway, Client(gateway, "default") as api:
        run = api.submit("note", "Mira Oss founded Kelp Ltd.")
        wait_until(lambda: model.calls)
        with api.stream("GET", f"/jobs/{run}/events"):
            gateway.process.send_signal(signal.SIGTERM)
            assert gateway.process.wait(30) == 0
        assert gateway.log == f"Explorer and HTTP API: {gateway.url}\n"

        model.answer = capitalised_names
        gateway.start()
        assert api.events(run, after="meta")[-1].event == "done"


def test_a_store_that_is_down_is_a_503_that_names_the_setting(tmp_path):
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        settings = {"neo4j_url": f"bolt://127.0.0.1:{closed.getsockname()[1]}", "neo4j_password": "secret"}
        with Gateway(tmp_path, **settings) as gateway, Client(gateway, "default") as api:
            response = api.get("/health")
            assert response.status_code == 503
            assert "KGSTREAM_NEO4J_URL" in response.json()["error"]["message"]
            assert api.get(f"{gateway.url}/healthz").status_code == 200
