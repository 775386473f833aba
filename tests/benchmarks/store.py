"""The graph store on Neo4j, in this checkout and in another: commit rate, reads beside other work, and hidden nodes.

    python -m tests.benchmarks.store [--beside CHECKOUT]

Each build gets a new server. The documents are synthetic: three relations, each from a known name to a new one, and
one to a company that all of them name. Embeddings are scripted. Times are wall-clock time.
"""

import argparse
import json
import multiprocessing
import os
import statistics
import subprocess
import sys
import tempfile
import time
from concurrent.futures import ProcessPoolExecutor, ThreadPoolExecutor
from itertools import count, cycle
from pathlib import Path

import neo4j

from kgstream import KnowledgeGraph

# The other checkout runs this file too, and may keep the settings and the stores in other modules.
from tests.benchmarks.commits import Bench, Settings, Workspace, book, name, open_graph_store, someone, timed
from tests.support.scripted_model import ScriptedModel
from tests.support.servers import Neo4j
from tests.support.versions import org

WRITERS = [(1, 32), (3, 32), (1, 1)]


def pair(text):
    processes, threads = text.split("x")
    return int(processes), int(threads)


def bench_of(server, size, sequence=0, workspace="bench"):
    bench = Bench(store := open_graph_store(Settings(_env_file=None, **server)))
    bench.workspace, bench.size, bench.sequence = Workspace(store, workspace), size, sequence
    return bench


def note(bench, number):
    return bench.prepare(f"note {number}", [*bench.note(number), (someone(number % bench.size), "pays", org("Kelp"))])


def warm_up(server, seconds):
    """Java compiles Neo4j's code while it runs, which takes a whole core for the first minutes."""
    bench, numbers, end = bench_of(server, 500, workspace="warm-up"), count(), time.monotonic() + seconds
    while time.monotonic() < end:
        for threads in (32, 1):
            with ThreadPoolExecutor(threads) as pool:
                list(pool.map(bench.workspace.documents.commit, [note(bench, next(numbers)) for _ in range(64)]))


def commit_notes(server, size, numbers, threads, barrier):
    """Returns when each round of commits began and ended. The first round warms the process and the server up."""
    bench, times = bench_of(server, size, 10**6), []
    with ThreadPoolExecutor(threads) as pool:
        for round in numbers:
            ready = [note(bench, number) for number in round]
            barrier.wait()
            start = time.time()
            assert {outcome.status for outcome in pool.map(bench.workspace.documents.commit, ready)} == {"done"}
            times.append((start, time.time()))
    return times


def commit_rate(server, given, pool, first, processes, threads):
    size = given.documents
    rounds = [range(first + n * size, first + (n + 1) * size) for n in range(1 + given.repeats)]
    with multiprocessing.get_context("spawn").Manager() as manager:
        barrier = manager.Barrier(processes)
        shares = ([round[n::processes] for round in rounds] for n in range(processes))
        jobs = [pool.submit(commit_notes, server, given.entities, share, threads, barrier) for share in shares]
        _, *measured = zip(*(job.result() for job in jobs), strict=True)
    return statistics.median(size / (max(end for _, end in round) - min(round)[0]) for round in measured)


def commit_book(server, entities, started):
    bench = bench_of(server, 0, 10**7)
    ready = book(bench, "book", entities, 2 * entities, 10 * entities, 600 * entities)
    Path(started).touch()
    return timed(bench.workspace.documents.commit, ready)


def export(options, started):
    with KnowledgeGraph("bench", **options) as graph:
        Path(started).touch()
        return timed(graph.to_dict)


def during(job, started, actions):
    """Repeats the actions from when the job has started until it ends, and returns the times of each."""
    while not (started.exists() or job.done()):
        time.sleep(0.01)
    time.sleep(0.2)
    times = {label: [] for label in actions}
    while not (job.done() and all(times.values())):
        for label, action in actions.items():
            times[label].append(timed(action))
        time.sleep(0.1)
    return times


def measure(server, folder, given, pool):
    size, figures = given.entities, {}
    bench = bench_of(server, size)
    pool.submit(warm_up, server, given.warm_up).result()
    bench.fill(size)
    for number, (processes, threads) in enumerate(given.writers):
        rate = commit_rate(server, given, pool, number * 30_000, processes, threads)
        figures[f"commits a second, {processes} x {threads} threads"] = rate

    with neo4j.GraphDatabase.driver(server["neo4j_url"], auth=("neo4j", server["neo4j_password"])) as driver:
        nodes = "MATCH (n) RETURN count(n), count(CASE WHEN n:__KgNode__ THEN 1 END)"
        ((total, visible),) = driver.execute_query(nodes).records
    figures["hidden nodes for each visible one"] = (total - visible) / visible

    if not given.book:
        return figures
    with ScriptedModel() as model:
        options = {"data_dir": folder / "data", **server, **model.settings}
        with KnowledgeGraph("bench", **options) as graph:
            # Each read asks for another name, as a repeated one would be answered from memory.
            names = map(name, cycle(range(size)))
            reads = {"show": lambda: graph.show(next(names)), "search": lambda: graph.search(next(names))}
            for label, action in reads.items():
                figures[f"{label}, idle (ms)"] = 1000 * statistics.median([timed(action) for _ in range(60)][30:])
            numbers = iter(range(10**5, 10**6))
            commit = {"a commit": lambda: bench.workspace.documents.commit(note(bench, next(numbers)))}
            for work, job, actions in [
                ("export", (export, options), reads),
                ("second export", (export, options), commit),
                ("large commit", (commit_book, server, given.book), reads),
            ]:
                graph.search(name(7))
                running = pool.submit(*job, folder / work)
                for label, times in during(running, folder / work, actions).items():
                    figures[f"{label} during the {work}, median (ms)"] = 1000 * statistics.median(times)
                    figures[f"{label} during the {work}, longest (ms)"] = 1000 * max(times)
                if error := running.exception():
                    print(f"The {work} failed: {error}", file=sys.stderr)
                figures[f"the {work} (s)"] = float("nan") if error else running.result()
    return figures


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--beside", type=Path, help="another checkout, installed in its own .venv")
    parser.add_argument("--entities", type=int, default=10_000, help="in the graph at the start")
    parser.add_argument("--documents", type=int, default=768, help="in a round, which should span a checkpoint")
    parser.add_argument("--writers", nargs="*", type=pair, default=WRITERS, metavar="PROCESSESxTHREADS")
    parser.add_argument("--warm-up", type=int, default=90, help="seconds of commits to another workspace first")
    parser.add_argument("--repeats", type=int, default=3, help="rounds, of which a rate is the median")
    parser.add_argument("--book", type=int, default=5000, help="entities in the large commit; 0 gives only the rates")
    parser.add_argument("--json", action="store_true", help="print only this checkout's figures, as JSON")
    given = parser.parse_args()
    with (
        tempfile.TemporaryDirectory() as folder,
        Neo4j(Path(folder)) as server,
        ProcessPoolExecutor(3, multiprocessing.get_context("spawn")) as pool,
    ):
        own = measure(server.settings, Path(folder), given, pool)
    if given.json:
        print(json.dumps(own))
        return
    other = {}
    if given.beside:
        checkout = given.beside.absolute()
        command = [checkout / ".venv/bin/python", "-P", __file__, "--json", *sys.argv[1:]]
        output = subprocess.check_output(command, env=os.environ | {"PYTHONPATH": str(checkout)})
        other = json.loads(output.splitlines()[-1])
    for label, figure in own.items():
        beside = f"{other[label]:10.1f}   ratio {figure / other[label]:.2f}" if other else ""
        print(f"{label:<52}{figure:10.1f}{beside}")


if __name__ == "__main__":
    main()
