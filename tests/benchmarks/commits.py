"""What a commit, a removal and a read cost as the graph grows, on both stores.

    python -m tests.benchmarks.commits [--small 10000] [--entities 100000] [--hub 5000] [--stores sqlite neo4j]

The graphs are synthetic. The small and the large one are separate databases, measured in turn so that the machine's
load falls on both alike. A million entities take a quarter of an hour to store, so `--keep DIR` keeps the graphs
for the next run, which also finishes one that was cut off. Times are medians of wall-clock time, unless they say CPU.
"""

import argparse
import gc
import random
import resource
import statistics
import tempfile
import time
from contextlib import ExitStack, closing
from pathlib import Path

from msgspec.structs import replace

from kgcore.engine import open_graph_store
from kgcore.model.run import Order
from kgcore.record.workspace import Workspace
from kgstream.settings import Settings
from tests.support.servers import Neo4j
from tests.support.versions import org, person, version

SYLLABLES = [consonant + vowel for consonant in "bdfghklmnprstv" for vowel in "aeiou"]
VERBS = ["knows", "works_with", "pays", "visits", "advises"]
# A large graph is stored in few commits, since each of those rewrites pages all over the indexes.
FEWEST_PER_DOCUMENT, MOST_DOCUMENTS = 500, 50
WARM_UP = 20


def name(number):
    chosen = random.Random(number).choices(SYLLABLES, k=6)
    return f"{''.join(chosen[:3])} {''.join(chosen[3:])}".title()


def someone(number):
    return person(name(number), description=f"{name(number)} is the person who was counted as {number}.")


class Bench:
    def __init__(self, store):
        self.workspace = Workspace(store, "bench")
        self.sequence = self.size = 0

    def order(self):
        self.sequence += 1
        return Order(1, self.sequence)

    def prepare(self, id, facts):
        return version(id, *facts, workspace="bench", order=self.order())

    def fill(self, size):
        self.size = size
        stored = self.workspace.documents.page(query="filler", limit=0).total
        self.sequence = self.workspace.documents.next_order().sequence
        each = max(FEWEST_PER_DOCUMENT, size // MOST_DOCUMENTS)
        for start in range(stored * each, size, each):
            numbers, chance = range(start, min(start + each, size)), random.Random(start)
            facts = [(someone(n), chance.choice(VERBS), someone(chance.randrange(numbers.stop))) for n in numbers]
            self.workspace.documents.commit(self.prepare(f"filler {start}", facts))

    def note(self, round):
        """Three known names and three new ones."""
        known = random.Random(round).sample(range(self.size), 3)
        return [(someone(old), "knows", someone(10**7 + 3 * round + at)) for at, old in enumerate(known)]

    def commit_and_remove(self, id, facts):
        documents, ready = self.workspace.documents, self.prepare(id, facts)
        return {"commit": timed(documents.commit, ready), "remove": timed(documents.remove, id, self.order())}

    def reads(self, round):
        graph, wanted = self.workspace.graph, name(random.Random(round).randrange(self.size))
        return {
            "find": timed(graph.find, wanted),
            "find a prefix": timed(graph.find, wanted[:3]),
            "neighbours": timed(graph.neighbours, [graph.resolve(wanted).id]),
            "overview": timed(graph.overview),
            "page of entities": timed(graph.entities),
        }


def timed(action, *arguments):
    start = time.perf_counter()
    action(*arguments)
    return time.perf_counter() - start


def compare(title, first, second, rounds, warm_up=WARM_UP):
    samples = [(first(round), second(round)) for round in range(warm_up + rounds)][warm_up:]
    print(f"  {title}")
    for step in samples[0][0]:
        before, after = (statistics.median(sample[side][step] for sample in samples) * 1000 for side in (0, 1))
        print(f"    {step:<18}{before:8.1f} ms{after:8.1f} ms   ratio {after / before:.2f}", flush=True)


def about(hub, number):
    facts = org(hub, description=f"As document {number} has it.", confidence=random.Random(number).random())
    return [(facts, "employs", person(f"Head of {hub}")), (facts, "pays", someone(2 * 10**7 + number))]


def book(bench, id, mentions, claims, spans, characters):
    """Each fact is cited in further sentences until there are `spans` in all."""
    chance = random.Random(mentions)
    people = [someone(3 * 10**7 + 10 * mentions + number) for number in range(mentions)]
    facts = [(people[n % mentions], chance.choice(VERBS), chance.choice(people)) for n in range(claims)]
    ready = bench.prepare(id, facts)
    sentences = [claim.spans[0] for claim in ready.facts.claims]
    extra = max((spans - 3 * claims) // mentions, 0)
    cited = [
        replace(mention, spans=tuple(sorted({*mention.spans, *chance.sample(sentences, extra)})))
        for mention in ready.facts.mentions
    ]
    text = ready.submission.text.ljust(characters, ".")
    return replace(
        ready,
        facts=replace(ready.facts, mentions=tuple(cited)),
        submission=replace(ready.submission, text=text),
        chunks=(*ready.chunks[:-1], replace(ready.chunks[-1], end=len(text))),
    )


def measure(small, large, few, entities, hub, rounds):
    small.fill(few)
    large.fill(entities)
    sizes = f"{few:,} against {entities:,} entities"
    compare(
        f"One short document, {sizes}",
        *(lambda n, bench=bench: bench.commit_and_remove(f"note {n}", bench.note(n)) for bench in (small, large)),
        rounds,
    )
    compare(f"Reads, {sizes}", small.reads, large.reads, rounds // 3, 3)

    if not hub:
        return
    for number in range(hub + 10):
        facts = about("Kelp Ltd" if number < hub else "Tern Ltd", number)
        large.workspace.documents.commit(large.prepare(f"mention {number}", facts))
    compare(
        f"One short document whose entity and edge 10 against {hub:,} others state",
        *(
            lambda n, name=name: large.commit_and_remove(f"about {name} {n}", about(name, 10**6 + n))
            for name in ("Tern Ltd", "Kelp Ltd")
        ),
        rounds,
    )
    renaming = large.commit_and_remove("renaming", [org("Kelp Harvesting Ltd", stated_aliases=["Kelp Ltd"])])
    print(f"    stating a longer name for it, which moves all {hub:,}: {renaming['commit']:.2f} s")

    print("  Long documents: mentions, claims, spans, characters")
    for size in ((1000, 2000, 10_000, 600_000), (5000, 10_000, 50_000, 3_000_000)):
        ready = book(small, f"book {size}", *size)
        start = time.process_time()
        wall = timed(small.workspace.documents.commit, ready)
        peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1024
        print(f"    {size}: {wall:.2f} s, {time.process_time() - start:.2f} CPU-s here, process peak {peak:.0f} MiB")


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--small", type=int, default=10_000)
    parser.add_argument("--entities", type=int, default=100_000)
    parser.add_argument("--hub", type=int, default=5000, help="0 measures only the two sizes")
    parser.add_argument("--rounds", type=int, default=30)
    parser.add_argument("--keep", type=Path, metavar="DIR")
    parser.add_argument("--stores", nargs="+", choices=["sqlite", "neo4j"], default=["sqlite", "neo4j"])
    given = parser.parse_args()
    # A collection would walk all the objects of a large commit, again and again.
    gc.set_threshold(1_000_000)
    for kind in given.stores:
        print(kind, flush=True)
        with ExitStack() as stack:
            benches = []
            work = given.keep or Path(stack.enter_context(tempfile.TemporaryDirectory()))
            for size in ("small", "large"):
                (folder := work / kind / size).mkdir(parents=True, exist_ok=True)
                server = stack.enter_context(Neo4j(folder, "benchmark")).settings if kind == "neo4j" else {}
                store = open_graph_store(Settings(data_dir=folder, _env_file=None, **{"neo4j_url": None, **server}))
                benches.append(Bench(stack.enter_context(closing(store))))
            measure(*benches, given.small, given.entities, given.hub, given.rounds)


if __name__ == "__main__":
    main()
