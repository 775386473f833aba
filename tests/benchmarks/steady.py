"""The rate, and each service's memory, over many one-paragraph documents. The model is scripted and instant."""

import argparse
import tempfile
import time
from contextlib import ExitStack
from pathlib import Path

import psutil

from tests.benchmarks.scale import cpu_seconds
from tests.support.fleet import SERVICES, Client, Fleet
from tests.support.scripted_model import Reply, ScriptedModel
from tests.support.servers import Nats, Neo4j, wait_until
from tests.support.stories import story

STRETCHES = 5


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--documents", type=int, default=10_000)
    parser.add_argument("--neo4j", action="store_true", help="instead of SQLite")
    arguments = parser.parse_args()
    with ExitStack() as stack:
        folder = Path(stack.enter_context(tempfile.TemporaryDirectory()))
        model, nats = stack.enter_context(ScriptedModel()), stack.enter_context(Nats(folder / "nats"))
        settings = {"nats_url": nats.url, **model.settings}
        if arguments.neo4j:
            settings |= stack.enter_context(Neo4j(folder / "neo4j")).settings
        # Embedded Qdrant holds every point in the finalizer's memory. With a refused embedder, the vectors stay queued.
        model.embed = lambda call: Reply(status=401, json={"error": {"message": "left out of this benchmark"}})
        fleet, client = stack.enter_context(Fleet(folder, settings)), stack.enter_context(Client(nats.url))
        ended = []

        async def note(message):
            ended.append((message.subject, time.monotonic()))

        for kind in ("done", "failed"):
            client.run(client.connection.subscribe(f"kg.events.{kind}.*", cb=note))
        used_before, started = cpu_seconds(fleet, nats), time.monotonic()
        print(f"documents  a second  MiB: {'  '.join(SERVICES)}")
        stretch = arguments.documents // STRETCHES
        for number in range(arguments.documents):
            client.publish(f"d{number}", f"{story(40, seed=number)} Asta Vinje joined Firm{number} Ltd.")
        for reached in range(stretch, arguments.documents + 1, stretch):
            wait_until(lambda reached=reached: len(ended) >= reached, timeout=1800)
            memory = [psutil.Process(replica.process.pid).memory_info().rss >> 20 for replica in fleet.replicas]
            rate = stretch / (
                ended[reached - 1][1] - (ended[reached - stretch - 1][1] if reached > stretch else started)
            )
            print(f"{reached:9,}  {rate:8.1f}  {'  '.join(f'{mib:7}' for mib in memory)}", flush=True)
        print(f"done: {sum('.done.' in subject for subject, _ in ended):,} of {arguments.documents:,}")
        costs = {name: (used - used_before[name]) / len(ended) for name, used in cpu_seconds(fleet, nats).items()}
        print("CPU-ms a document:", ", ".join(f"{name} {1000 * cost:.1f}" for name, cost in costs.items()))
        for stream in ("KV_kg_answers", "KG_EVENTS", "KV_kg_recent", "KV_kg_scratch"):
            print(
                f"{stream}: {client.run(client.js.stream_info(stream)).state.bytes / len(ended):.0f} bytes a document"
            )


if __name__ == "__main__":
    main()
