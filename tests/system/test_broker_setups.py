"""A cluster, credentials and TLS, traces, and the broker that `kgstream up` starts."""

import asyncio
import json
import re
import signal
import subprocess
import sys
import threading
from contextlib import ExitStack, contextmanager, suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import httpx
import psutil
import pytest
from nats.js.api import StreamConfig
from opentelemetry.proto.collector.trace.v1.trace_service_pb2 import ExportTraceServiceRequest

from kgcore.model.run import Order, Run
from kgstream.observability.tracing import Tracing
from tests.support.fleet import KGSTREAM, SERVICES, Client, Fleet, environment, kgstream
from tests.support.scripted_model import Reply, capitalised_names
from tests.support.servers import configured_nats, free_port, installed, wait_until
from tests.support.stories import story

NOTE = "Mira Oss founded Kelp Ltd. Mira Oss lives in Bergen."


def test_a_cluster_that_loses_a_node_loses_no_document(tmp_path, model):
    model.answer = lambda call: Reply([capitalised_names(call)], delay=0.3)
    ports = [free_port() for _ in range(3)]
    routes = json.dumps([f"nats://127.0.0.1:{port}" for port in ports])
    with ExitStack() as stack:
        nodes = {}
        for port in ports:
            config = f'server_name: n{port}\ncluster {{ name: c, listen: "127.0.0.1:{port}", routes: {routes} }}'
            nodes[f"n{port}"] = stack.enter_context(configured_nats(tmp_path / f"n{port}", config))
        url = ",".join(f"nats://127.0.0.1:{node.port}" for node in nodes.values())
        settings = {"nats_url": url, "nats_replicas": 3, "ack_wait": 5, **model.settings}
        wait_until(lambda: "backlog" in kgstream("status", settings=settings, status=None).stdout, what="a leader")
        stack.enter_context(Fleet(tmp_path / "fleet", settings, apart=()))
        client = stack.enter_context(Client(url))
        sequences = [client.publish(f"d{number}", story(3000, seed=number)) for number in range(4)]
        wait_until(lambda: len(model.calls) > 6)
        work = client.run(client.js.stream_info("KG_WORK"))
        assert work.config.num_replicas == 3

        nodes[work.cluster.leader].kill()

        assert [client.outcome(sequence, timeout=180)["status"] for sequence in sequences] == ["done"] * 4


def test_credentials_and_tls_are_settings(tmp_path, model):
    key, certificate = tmp_path / "key.pem", tmp_path / "certificate.pem"
    make = "openssl req -x509 -newkey rsa:2048 -nodes -days 1 -subj /CN=local -addext subjectAltName=IP:127.0.0.1"
    subprocess.run([*make.split(), "-keyout", key, "-out", certificate], check=True, capture_output=True)
    config = f"""
        authorization {{ user: kg, password: hunter2 }}
        tls {{ cert_file: "{certificate}", key_file: "{key}" }}
    """
    with configured_nats(tmp_path / "nats", config) as server:
        address = {"nats_url": f"tls://127.0.0.1:{server.port}", "nats_user": "kg"}
        settings = address | {"nats_password": "hunter2", "nats_tls_ca": certificate}
        untrusted = kgstream("status", settings=address | {"nats_password": "hunter2"}, status=1)
        assert "KGSTREAM_NATS_TLS_CA" in untrusted.stderr
        denied = kgstream("status", settings=settings | {"nats_password": "hunter3"}, status=1)
        assert "KGSTREAM_NATS_PASSWORD" in denied.stderr and "hunter3" not in denied.stderr

        with Fleet(tmp_path / "fleet", settings | model.settings, apart=()) as fleet:
            output = fleet.command("submit", "-", "--wait", input=NOTE).stdout
        assert "2 relations" in output and "kgstream serve" not in output


def test_a_service_says_why_the_broker_turned_it_away_and_ends_if_that_is_for_good(tmp_path):
    with configured_nats(tmp_path / "nats", "authorization { user: kg, password: hunter2 }") as server:
        settings = {"nats_url": f"nats://127.0.0.1:{server.port}", "nats_user": "kg", "nats_password": "hunter2"}
        with Fleet(tmp_path / "fleet", settings, ["filter"]) as fleet:
            [replica], config = fleet.replicas, server.folder / "nats.conf"
            original = config.read_text()

            def reload(text):
                config.write_text(text)
                server.process.send_signal(signal.SIGHUP)

            reload(original.replace("hunter2", "hunter3"))
            wait_until(lambda: "KGSTREAM_NATS_PASSWORD" in replica.get("/readyz").text, timeout=30)
            reload(original)
            wait_until(lambda: replica.get("/readyz").status_code == 200, timeout=30)

            reload(f"{original}\nmax_payload: 16")
            assert replica.process.wait(timeout=30) == 1
            assert "payload" in replica.log.read_text().lower()


def test_streams_of_a_newer_format_are_refused(nats):
    with Client(nats.url) as client:
        newer = StreamConfig(name="KG_INGEST", subjects=["kg.ingest"], description="kgstream format 99, epoch 1")
        client.run(client.js.add_stream(newer))
    assert "Upgrade" in kgstream("run", "splitter", settings={"nats_url": nats.url}, status=1).stderr


def test_spans_for_a_collector_on_loopback_do_not_go_through_a_proxy(monkeypatch):
    paths = []

    class Collector(BaseHTTPRequestHandler):
        def do_POST(self):
            self.rfile.read(int(self.headers["content-length"]))
            paths.append(self.path)
            self.send_response(200)
            self.send_header("content-length", "0")
            self.end_headers()

    # The same server is the proxy too. A request to a proxy has the whole URL as its path.
    with ThreadingHTTPServer(("127.0.0.1", 0), Collector) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        url = f"http://127.0.0.1:{server.server_port}"
        for name, value in {"http_proxy": url, "HTTP_PROXY": url, "no_proxy": "", "NO_PROXY": ""}.items():
            monkeypatch.setenv(name, value)
        tracing = Tracing("filter", url)
        with tracing.span("filter", Run("1-1", "default", "a", Order()), {}):
            pass
        tracing.close()
        server.shutdown()

    assert paths == ["/v1/traces"]


def test_a_run_is_one_trace_across_the_stages(tmp_path, nats, model):
    spans = []

    class Collector(BaseHTTPRequestHandler):
        def do_POST(self):
            request = ExportTraceServiceRequest.FromString(self.rfile.read(int(self.headers["content-length"])))
            spans.extend(s for r in request.resource_spans for scope in r.scope_spans for s in scope.spans)
            self.send_response(200)
            self.send_header("content-length", "0")
            self.end_headers()

    with ThreadingHTTPServer(("127.0.0.1", 0), Collector) as collector:
        threading.Thread(target=collector.serve_forever, daemon=True).start()
        settings = {"nats_url": nats.url, "otlp_url": f"http://127.0.0.1:{collector.server_port}", **model.settings}
        with Fleet(tmp_path / "fleet", settings, apart=()) as fleet:
            fleet.command("submit", "-", "--wait", input=NOTE)
            wait_until(lambda: len(spans) == len(SERVICES))
        collector.shutdown()

    assert {span.name for span in spans} == set(SERVICES)
    assert len({span.trace_id for span in spans}) == 1


@contextmanager
def up(settings, log, ending=signal.SIGTERM, until="is up"):
    with log.open("wb") as file:
        command = [*KGSTREAM, "up", "--nats-port", str(free_port()), "--http-port", "0"]
        process = subprocess.Popen(command, env=environment(settings), stderr=file)
    children = []
    try:
        wait_until(lambda: process.poll() or all(x in log.read_text() for x in (until, "Explorer")), timeout=180)
        assert process.poll() is None, log.read_text()
        yield psutil.Process(process.pid).children()
        children = psutil.Process(process.pid).children()
    finally:
        process.send_signal(ending)
        assert process.wait(timeout=60) == (0 if ending == signal.SIGTERM else -ending)
    wait_until(lambda: not any(map(alive, children)), timeout=0 if ending == signal.SIGTERM else 60)


def alive(process):
    try:
        return process.status() != psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return False


@pytest.mark.skipif(sys.platform != "linux", reason="only Linux signals a child when its parent dies")
def test_up_leaves_no_orphans_when_it_is_killed(tmp_path, model):
    installed("nats.sh")
    with up({"data_dir": tmp_path / "data", **model.settings}, tmp_path / "up.log", signal.SIGKILL) as children:
        assert len(children) == len(SERVICES) + 2


def test_up_accepts_documents_and_waits_while_neo4j_is_starting(tmp_path, model, neo4j_settings, workspace_name):
    async def forward(reader, writer):
        async def copy(source, target):
            with suppress(OSError):
                while data := await source.read(1 << 16):
                    target.write(data)
            target.close()

        back, onward = await asyncio.open_connection("127.0.0.1", httpx.URL(neo4j_settings["neo4j_url"]).port)
        await asyncio.gather(copy(reader, onward), copy(back, writer))

    installed("nats.sh")
    port, log = free_port(), tmp_path / "up.log"
    settings = {"data_dir": tmp_path / "data", **model.settings, **neo4j_settings}
    settings["neo4j_url"] = f"bolt://127.0.0.1:{port}"
    with up(settings, log, until="and waits"), Client((tmp_path / "data/broker.url").read_text()) as client:
        assert "KGSTREAM_NEO4J_URL" in log.read_text() and "is up" not in log.read_text()
        sequence = client.publish("a", NOTE, workspace=workspace_name)

        client.run(asyncio.start_server(forward, "127.0.0.1", port))

        assert client.outcome(sequence)["status"] == "done"
        wait_until(lambda: "is up" in log.read_text())


def test_up_does_not_wait_for_a_neo4j_whose_url_is_malformed(tmp_path):
    installed("nats.sh")
    settings = {"data_dir": tmp_path, "neo4j_url": "htp://127.0.0.1"}
    assert "should look like" in kgstream("up", "--nats-port", free_port(), settings=settings, status=1).stderr


def test_up_does_not_take_another_server_on_its_port_for_its_own(tmp_path, nats):
    assert "in use" in kgstream("up", "--nats-port", nats.port, settings={"data_dir": tmp_path}, status=1).stderr


def test_up_serves_the_other_commands_and_shares_their_answers(tmp_path, model):
    installed("nats.sh")
    settings, log = {"data_dir": tmp_path / "data", **model.settings}, tmp_path / "up.log"
    (tmp_path / "a.txt").write_text(NOTE)
    (tmp_path / "b.txt").write_text("Asta Vinje lives in Vardø.")
    assert "kgstream up" in kgstream("submit", "a.txt", settings=settings, status=1).stderr
    kgstream("extract", "a.txt", settings=settings)

    with up(settings, log) as children:
        assert "already running" in kgstream("up", settings=settings, status=1).stderr
        next(child for child in children if "pass2" in child.cmdline()).kill()
        kgstream("submit", "a.txt", "b.txt", "--wait", settings=settings, timeout=120)
        assert "Vardø" in kgstream("search", "vardø", settings=settings).stdout
        gateway = re.search(r"Explorer.*(http://\S+)", log.read_text())[1]
        assert "b.txt" in httpx.get(f"{gateway}/api/documents", trust_env=False).text

    kgstream("extract", "b.txt", settings=settings)
    assert sum(bool(call.sentences) for call in model.calls) == 4
    kgstream("purge", "b.txt", settings=settings)
    kept = [path for path in (tmp_path / "data").rglob("*") if path.is_file() and b"Vinje" in path.read_bytes()]
    assert kept == []
