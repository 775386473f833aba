"""How near one long document comes to the ideal speed (calls x seconds a call / slots). The model is scripted."""

import argparse
import tempfile
import time
from pathlib import Path

import psutil

from tests.benchmarks.prompt_tokens import opening, sparse_answer
from tests.support.fleet import SERVICES, Client, Fleet
from tests.support.scripted_model import Reply, ScriptedModel
from tests.support.servers import Nats, wait_until


def measure(folder, text, replicas, slots, delay, with_note=False):
    services = [*SERVICES, *["pass1", "pass2"] * (replicas - 1)]
    with (
        ScriptedModel(lambda call: Reply(["".join(sparse_answer(call).deltas)], delay=delay)) as model,
        Nats(folder / "nats") as nats,
        Fleet(folder, {"nats_url": nats.url, "llm_concurrency": slots, **model.settings}, services) as fleet,
        Client(nats.url) as client,
    ):
        time.sleep(3)
        used_before = cpu_seconds(fleet, nats)
        psutil.cpu_percent()
        started = time.monotonic()
        (folder / "book.txt").write_text(text)
        fleet.command("submit", folder / "book.txt", "--domain", "literary")
        wait_until(lambda: client.events("progress"))
        accepted = time.monotonic()
        if with_note:
            wait_until(lambda: len(model.calls) > 6 * slots * replicas)
            sent = time.monotonic()
            client.outcome(client.publish("note", f"{'They saw Mira Oss and Jon Tangen on the quay. ' * 20}"))
            print(f"a note of two calls behind the book: {time.monotonic() - sent:.1f} s")
        assert client.outcome(1, timeout=1800)["status"] == "done"
        seconds, busy, calls = time.monotonic() - accepted, psutil.cpu_percent(), len(model.calls)
        costs = {name: used - used_before[name] for name, used in cpu_seconds(fleet, nats).items()}
    ideal = calls * delay / (2 * replicas * slots)
    print(
        f"{replicas} x {slots} slots of each pass, {delay} s a call: {calls} calls in {seconds:.1f} s, "
        f"{ideal / seconds:.0%} of the ideal, {calls / seconds:.0f} calls a second, cores {busy:.0f}% busy "
        f"(submitting and splitting took {accepted - started:.1f} s more)"
    )
    return {name: cost / (calls / 2) for name, cost in costs.items()}


def cpu_seconds(fleet, nats):
    processes = {service: [replica.process for replica in fleet.running(service)] for service in SERVICES}
    processes["nats"] = [nats.process]
    return {name: sum(sum(psutil.Process(p.pid).cpu_times()[:2]) for p in group) for name, group in processes.items()}


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("book", type=Path, help="plain text, perhaps gzipped")
    book = parser.parse_args().book
    # (words, replicas, slots, seconds a call): the two targets, then more and more load.
    trials = [
        (100_000, 1, 4, 2),
        (400_000, 4, 4, 2),
        (560_000, 4, 8, 0.5),
        (560_000, 4, 16, 0.5),
        (560_000, 4, 16, 0.2),
    ]
    for number, (words, replicas, slots, delay) in enumerate(trials):
        with tempfile.TemporaryDirectory() as folder:
            text = opening(book, words, "BOOK ONE: 1805")
            costs = measure(Path(folder), text, replicas, slots, delay, with_note=number == 0)
    print("CPU-ms a group, in the last trial:", ", ".join(f"{name} {1000 * cost:.1f}" for name, cost in costs.items()))


if __name__ == "__main__":
    main()
