"""Short documents through the six services into one workspace, in this checkout and in another.

The model is scripted and instant. The broker syncs every write. A message is anything that a service sends to the
broker: a request, a pull or an acknowledgement.
"""

import argparse
import statistics
import sys
import tempfile
import time
import uuid
from collections import Counter
from contextlib import ExitStack
from pathlib import Path

import httpx
import psutil

from tests.benchmarks.scale import cpu_seconds
from tests.support.fleet import SERVICES, Client, Fleet
from tests.support.scripted_model import ScriptedModel, error
from tests.support.servers import Neo4j, configured_nats, free_port, wait_until
from tests.support.stories import story

WARM_UP = 20


def measure(folder, python, neo4j, arguments):
    """Returns the documents a second, and each process's CPU seconds and messages for one document."""
    monitor, workspace, ended = free_port(), f"w{uuid.uuid4().hex[:12]}", []
    store = neo4j.settings if neo4j else {}

    def messages():
        counts = Counter()
        for one in httpx.get(f"http://127.0.0.1:{monitor}/connz", trust_env=False).json()["connections"]:
            counts[one.get("name", "").removeprefix("kgstream ")] += one["in_msgs"]
        return {service: counts[service] for service in SERVICES}

    def cpu():
        return cpu_seconds(fleet, nats) | (
            {"neo4j": sum(psutil.Process(neo4j.process.pid).cpu_times()[:2])} if neo4j else {}
        )

    async def note(message):
        ended.append(message.subject)

    def extract(numbers):
        for number in numbers:
            text = f"{story(40, seed=number)} Asta Vinje joined Firm{number} Ltd."
            client.publish(f"d{number}", text, workspace=workspace)
        wait_until(lambda: len(ended) >= numbers.stop, timeout=1800)
        assert all(".done." in subject for subject in ended), "a document failed"

    with (
        ScriptedModel() as model,
        configured_nats(folder / "nats", f'http: "127.0.0.1:{monitor}"', "sync_interval: always") as nats,
        Fleet(folder, {"nats_url": nats.url, **model.settings, **store}, services=()) as fleet,
        Client(nats.url) as client,
    ):
        if arguments.no_vectors:
            model.embed = lambda call: error(401, "left out of this benchmark")
        services = [*SERVICES, *["finalizer"] * (arguments.finalizers - 1)]
        for replica in [fleet.spawn(service, [python, "-m", "kgstream"]) for service in services]:
            replica.wait_ready()
        for kind in ("done", "failed"):
            client.run(client.connection.subscribe(f"kg.events.{kind}.*", cb=note))
        extract(range(WARM_UP))
        # The finalizer imports the vector index's client when it first indexes, which takes seconds.
        wait_until(lambda: model.embed_calls)
        before, started = (cpu(), messages()), time.monotonic()
        extract(range(WARM_UP, WARM_UP + arguments.documents))
        rate = arguments.documents / (time.monotonic() - started)
        after = cpu(), messages()
    seconds, sent = (
        {name: (b[name] - a[name]) / arguments.documents for name in b} for a, b in zip(before, after, strict=True)
    )
    return rate, seconds, sent


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--beside", type=Path, help="another checkout, installed in its own .venv")
    parser.add_argument("--documents", type=int, default=1000)
    parser.add_argument("--finalizers", type=int, default=1)
    parser.add_argument("--neo4j", action="store_true", help="instead of SQLite")
    parser.add_argument("--repeats", type=int, default=1, help="the builds take turns, and their medians are compared")
    parser.add_argument("--no-vectors", action="store_true", help="leave the vectors queued")
    arguments = parser.parse_args()
    builds = {"this": sys.executable}
    if arguments.beside:
        builds["other"] = arguments.beside.absolute() / ".venv/bin/python"
    rates = {name: [] for name in builds}
    for name, python in [*builds.items()] * arguments.repeats:
        with ExitStack() as stack:
            folder = Path(stack.enter_context(tempfile.TemporaryDirectory()))
            # Each build gets a new server, so that neither finds it warm or in another format.
            neo4j = stack.enter_context(Neo4j(folder / "neo4j")) if arguments.neo4j else None
            rate, cpu, sent = measure(folder, python, neo4j, arguments)
        rates[name].append(rate)
        print(f"{name}: {rate:.1f} documents a second")
        for unit, costs, scale in (("CPU-ms", cpu, 1000), ("messages", sent, 1)):
            parts = ", ".join(f"{process} {scale * cost:.1f}" for process, cost in costs.items())
            print(f"  {scale * sum(costs.values()):.1f} {unit} a document: {parts}", flush=True)
    if arguments.beside:
        this, other = map(statistics.median, rates.values())
        print(f"this build's rate is {this / other:.2f} times the other's ({this:.1f} against {other:.1f})")


if __name__ == "__main__":
    main()
