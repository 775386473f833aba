"""Brokers that are small, that require limits, or whose disk fills."""

import asyncio
import os
import signal
import subprocess
import sys
from contextlib import suppress
from pathlib import Path

import pytest

from kgcore.errors import Unavailable
from kgstream.bus import connection
from kgstream.bus.capacity import Capacity
from kgstream.bus.connection import connect
from kgstream.bus.kv import Bucket
from kgstream.bus.subjects import ANSWERS
from kgstream.settings import Settings
from tests.support.fleet import Client, Fleet
from tests.support.scripted_model import Reply, capitalised_names
from tests.support.servers import ROOT, Server, configured_nats, free_port, installed, wait_until

NOTE = "Mira Oss founded Kelp Ltd. Mira Oss lives in Bergen."

# The broker of `kgstream up`, without the services.
OWN_BROKER = """
import asyncio, sys
from kgstream.host.nats_server import local_nats
from kgstream.settings import Settings

async def main():
    async with local_nats(Settings(data_dir=sys.argv[1]), int(sys.argv[2])):
        await asyncio.Event().wait()

asyncio.run(main())
"""

# An external broker as Compose runs it: it is restarted when it ends, and its health is checked.
CHECKED_BROKER = """
while :; do
  "$1" -js -sd "$2" -a 127.0.0.1 -p "$3" -m "$4" &
  while sleep 1 && kill -0 $! 2>/dev/null; do "$5" "$2" "$4" $!; done
done
"""


def account(limits):
    return f"accounts {{ kg {{ jetstream {{ {limits} }}, users: [{{user: kg}}] }} }}\nno_auth_user: kg"


@pytest.mark.parametrize(
    ("config", "jetstream", "given"),
    [
        ("", "max_file_store: 12MB", {"nats_queue_mb": 1}),
        (account("max_file: 12MB"), "", {}),
        (account("max_file: 16MB, max_bytes_required: true"), "", {}),
        (account("max_file: 1GB, max_bytes_required: true, disk_max_stream_bytes: 6MB"), "", {}),
    ],
    ids=["server", "account", "required", "each stream"],
)
async def test_runs_stop_starting_before_a_small_broker_is_full(tmp_path, config, jetstream, given):
    with configured_nats(tmp_path / "nats", config, jetstream) as server:
        async with connect(Settings(**given), server.url) as bus:
            await bus.provision()
            capacity, answers, saved = Capacity(bus), Bucket(bus, ANSWERS), 0
            with pytest.raises(Unavailable) as stopped:
                while True:
                    await capacity.check()
                    await answers.put(f"a.{(saved := saved + 1)}", bytes(250_000))
            assert stopped.value.problem.code == "state_full" and saved > 12
            await answers.put("of.a.run.under.way", bytes(250_000))

            with pytest.raises(Unavailable) as refused:
                while True:
                    await answers.put(f"a.{(saved := saved + 1)}", bytes(250_000))
            assert refused.value.problem.code == "broker_full"
            await answers.erase("a.*")
            await capacity.check()


async def test_a_server_with_insufficient_resources_counts_as_full(tmp_path):
    with configured_nats(tmp_path / "nats", jetstream="max_file_store: 12MB") as server:
        async with connect(Settings(nats_queue_mb=1), server.url) as bus:
            await bus.provision()
            with pytest.raises(Unavailable) as refused:
                for number in range(100):
                    await Bucket(bus, ANSWERS).put(f"a.{number}", bytes(250_000))
    assert (refused.value.__context__.err_code, refused.value.problem.code) == (10023, "broker_full")


async def test_a_frozen_broker_is_not_taken_for_a_full_one(tmp_path, monkeypatch):
    with configured_nats(tmp_path / "nats") as server:
        async with connect(Settings(nats_queue_mb=1), server.url) as bus:
            await bus.provision()
        monkeypatch.setattr(connection, "_REQUEST_SECONDS", 0.2)
        async with connect(Settings(), server.url) as bus:
            server.process.send_signal(signal.SIGSTOP)
            try:
                await asyncio.to_thread(os.waitpid, server.process.pid, os.WUNTRACED)
                for _ in range(3):
                    with pytest.raises(Unavailable, match="frozen") as silent:
                        await Bucket(bus, ANSWERS).put("a", b"")
                    assert silent.value.problem.code == "broker_unavailable"
            finally:
                server.process.send_signal(signal.SIGCONT)


@pytest.mark.parametrize("broker", ["own", "external"])
def test_after_the_brokers_disk_was_full_the_services_name_it_and_resume_unaided(tmp_path, model, broker):
    program, disk, port = installed("nats.sh"), tmp_path / "disk", free_port()
    command = [sys.executable, "-c", OWN_BROKER, disk, str(port)]
    if broker == "external":
        check = ROOT / "deploy/nats-health.sh"
        command = ["sh", "-c", CHECKED_BROKER, "-", program, disk, str(port), str(free_port()), check]
    disk.mkdir()
    mounted = f'mount -t tmpfs -o size=24m none "{disk}" && exec "$@"'
    on_small_disk = ["unshare", "-rmp", "--kill-child", "sh", "-c", mounted, "-"]
    if sys.platform != "linux" or subprocess.run([*on_small_disk, "true"], capture_output=True).returncode:
        pytest.skip("a small disk needs Linux's user namespaces")
    settings = {"nats_url": f"nats://127.0.0.1:{port}", "nats_queue_mb": 1, "ack_wait": 5, **model.settings}
    with (
        Server([*on_small_disk, *command], tmp_path, port) as server,
        Fleet(tmp_path / "fleet", settings, apart=()) as fleet,
        Client(settings["nats_url"]) as client,
    ):
        filler = Path(f"/proc/{server.process.pid}/root{disk}/filler")

        def fill_and_answer(call):
            model.answer = capitalised_names
            with suppress(OSError):
                filler.write_bytes(bytes(30 << 20))
            return Reply([capitalised_names(call)])

        model.answer = fill_and_answer
        sequence = client.publish("a", NOTE)
        wait_until(lambda: any(line.get("code") == "broker_full" for line in fleet.replicas[0].lines))
        wait_until(lambda: any("no write to KV_kg_live" in line["message"] for line in fleet.replicas[0].lines))
        assert "disk" in fleet.command("submit", "-", input=NOTE, status=1).stderr

        filler.unlink()

        assert client.outcome(sequence)["status"] == "done"
