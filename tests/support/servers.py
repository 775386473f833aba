"""Real servers on loopback, started by the scripts in deploy/."""

import os
import secrets
import socket
import subprocess
import time
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[2]


def free_port():
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        return probe.getsockname()[1]


def wait_until(condition, timeout=60, what=None):
    """The condition's first true value."""
    deadline = time.monotonic() + timeout
    while not (value := condition()):
        assert time.monotonic() < deadline, f"waited {timeout} s for {what or condition}"
        time.sleep(0.05)
    return value


def listening(port):
    with socket.socket() as probe:
        return probe.connect_ex(("127.0.0.1", port)) == 0


def unavailable(reason):
    """Skip a test whose server or program cannot be had; in CI, fail it."""
    if os.environ.get("CI") == "true":
        pytest.fail(reason)
    pytest.skip(reason)


def installed(script):
    result = subprocess.run([ROOT / "deploy" / script, "install"], capture_output=True, text=True)
    if result.returncode:
        unavailable(f"deploy/{script} could not install its server: {result.stderr[-500:]}")
    return result.stdout.strip()


class Server:
    """A process that can be killed and started again on the same port and data."""

    def __init__(self, command, folder, port, env=None):
        self.command, self.folder, self.port, self.env = command, Path(folder), port, env or {}
        self.folder.mkdir(parents=True, exist_ok=True)

    def start(self):
        with (self.folder / "server.log").open("wb") as log:
            self.process = subprocess.Popen(self.command, stdout=log, stderr=log, env=os.environ | self.env)
        wait_until(self._serving, timeout=180, what=f"port {self.port}")
        return self

    def _serving(self):
        assert self.process.poll() is None, (self.folder / "server.log").read_text()
        return listening(self.port)

    def kill(self):
        self.process.kill()
        self.process.wait()

    __enter__ = start

    def __exit__(self, *_):
        self.kill()


class Nats(Server):
    def __init__(self, folder):
        installed("nats.sh")
        port = free_port()
        super().__init__([ROOT / "deploy/nats.sh", "run", folder, str(port)], folder, port)
        self.url = f"nats://127.0.0.1:{port}"


def configured_nats(folder, config="", jetstream=""):
    """A server with these further lines in its configuration, and in that of its JetStream."""
    port = free_port()
    folder.mkdir(parents=True)
    lines = f'listen: "127.0.0.1:{port}"\njetstream {{ store_dir: "{folder}"\n{jetstream} }}\n{config}'
    (folder / "nats.conf").write_text(lines)
    server = Server([installed("nats.sh"), "-c", folder / "nats.conf"], folder, port)
    server.url = f"nats://127.0.0.1:{port}"
    return server


class Neo4j(Server):
    def __init__(self, folder, password=None):
        installed("neo4j.sh")
        port, password = free_port(), password or secrets.token_hex(12)
        command = [ROOT / "deploy/neo4j.sh", "run", folder, str(port)]
        super().__init__(command, folder, port, {"KGSTREAM_NEO4J_PASSWORD": password})
        self.settings = {"neo4j_url": f"bolt://127.0.0.1:{port}", "neo4j_password": password}

    def _serving(self):
        # Bolt listens a moment before the database is ready.
        return super()._serving() and (self.folder / "server.log").read_text().rstrip().endswith("Started.")
