"""CPU time, wall time and memory of in-process extraction with a scripted model.

Each trial is a process of its own, so the model's server and the other trials are not counted.
"""

import argparse
import asyncio
import json
import resource
import statistics
import subprocess
import sys
import tempfile
import time
from dataclasses import replace
from pathlib import Path

from tests.benchmarks.prompt_tokens import opening, sparse_answer
from tests.support.scripted_model import Reply, ScriptedModel

TRIAL = "import sys; from tests.benchmarks.overhead import trial; trial(*sys.argv[1:])"


def trial(path, url):
    from kgcore.engine import Engine
    from kgcore.model.run import Submission
    from kgcore.runs import in_process
    from kgstream.settings import Settings

    async def extract():
        figures, embedding = {}, [0.0]

        def mark(name):
            peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss >> 10
            figures[name] = {
                "cpu": time.process_time(),
                "embedding": embedding[0],
                "wall": time.monotonic(),
                "mib": peak,
            }

        async with Engine(Settings(data_dir=Path(path).with_suffix(""), llm_url=url, llm_model="scripted")) as engine:
            embed = engine.embedder.embed

            def timed(texts):
                embedding[0] -= time.process_time()
                vectors = embed(texts)
                embedding[0] += time.process_time()
                return vectors

            engine.embedder.embed = timed
            await in_process.extract(
                engine, Submission(id="first", workspace="warm", text="They saw Mira Oss in Bergen.")
            )
            embed(["Bergen"])
            mark("started")
            outcome = await in_process.extract(engine, Submission(id="book", data=Path(path).read_bytes()))  # noqa: ASYNC240
            assert outcome.status == "done", outcome
            mark("committed")
            engine.index.sync(engine.workspace())
            mark("indexed")
        return figures | {"entities": outcome.entities, "relations": outcome.relations, "calls": outcome.usage.calls}

    print(json.dumps(asyncio.run(extract())))


def measure(text, model, checkout=None):
    """Runs the trial of this checkout, or of another in that one's `.venv`."""
    python = checkout.absolute() / ".venv/bin/python" if checkout else sys.executable
    with tempfile.TemporaryDirectory() as folder:
        Path(folder, "book.txt").write_text(text)
        command = [python, "-c", TRIAL, Path(folder, "book.txt"), model.url]
        return json.loads(subprocess.run(command, check=True, stdout=subprocess.PIPE, cwd=checkout).stdout)


def spent(figures, kind, until="committed"):
    return figures[until][kind] - figures["started"][kind]


def at_once(call):
    return Reply(["".join(sparse_answer(call).deltas)])


def paced(call):
    return replace(sparse_answer(call), pause=0.01)


MODES = {
    "whole": ("whole answers", at_once, 1),
    "tokens": ("a delta for each token, with no wait", sparse_answer, 1),
    "paced": ("100 tokens a second", paced, 10),
}


def compare_streaming(book, words, baseline, repeats, modes):
    """The paced model, which writes as a real server does, reads a tenth of the words because it takes so long."""
    for label, answer, divisor in map(MODES.get, modes):
        count = words // divisor
        text = opening(book, count, "BOOK ONE: 1805")
        costs = {checkout: [] for checkout in ((None, baseline) if baseline else (None,))}
        for checkout in [*costs] * repeats:
            with ScriptedModel(answer) as model:
                one = measure(text, model, checkout)
            costs[checkout].append((spent(one, "cpu") - spent(one, "embedding")) * 100_000 / count)
        ours, *theirs = map(statistics.median, costs.values())
        compared = "".join(f"; baseline {cost:.2f}, ratio {ours / cost:.2f}" for cost in theirs)
        print(f"{label}: {ours:.2f} CPU-s per 100,000 words, without embeddings and start-up{compared}", flush=True)


def compare_sizes(book):
    whole = opening(book, 10**9, "BOOK ONE: 1805")
    with ScriptedModel(at_once) as model:
        tenth, full = measure(opening(book, len(whole.split()) // 10, "BOOK ONE: 1805"), model), measure(whole, model)
    for label, one in (("a tenth", tenth), ("the whole", full)):
        print(
            f"{label}: {one['entities']} entities, {one['relations']} relations; to the commit "
            f"{spent(one, 'wall'):.1f} s and {one['committed']['mib']} MiB with the embedder loaded; with every vector "
            f"in the embedded index {spent(one, 'wall', 'indexed'):.1f} s and {one['indexed']['mib']} MiB"
        )
    print(f"whole / tenth: {spent(full, 'wall') / spent(tenth, 'wall'):.1f} in time, ", end="")
    print(f"{spent(full, 'cpu') / spent(tenth, 'cpu'):.1f} in CPU time")


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("book", type=Path, help="plain text, perhaps gzipped")
    parser.add_argument("--baseline", type=Path, help="another checkout, with its own .venv, to compare streaming with")
    parser.add_argument("--words", type=int, help="measure only streaming, on this many words")
    parser.add_argument("--repeats", type=int, default=1, help="of each streaming trial; the median is shown")
    parser.add_argument("--modes", nargs="+", choices=MODES, default=MODES, help="how the model sends its answers")
    arguments = parser.parse_args()
    compare_streaming(
        arguments.book, arguments.words or 100_000, arguments.baseline, arguments.repeats, arguments.modes
    )
    if not arguments.words:
        compare_sizes(arguments.book)


if __name__ == "__main__":
    main()
