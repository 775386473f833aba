"""Measures recall at 5 and the CPU time of a question, beside BM25, through the product's own code.

    python -m tests.benchmarks.retrieval CORPUS QUESTIONS... --work DIR [--half even] [--mentions] [--copies 10]

CORPUS is a JSON Lines file of {"id", "title", "text"}, perhaps gzipped, and QUESTIONS are files for `kgstream eval`.
`--half` takes their odd lines, which are for tuning, or their even lines, which are for reporting.

The documents are committed with no extraction, so passages are linked by capitalised names alone. `--mentions` runs
the built-in model's first pass on them, but leaves each name the tagger's type: the judge, which refines types, takes
four fifths of that pass's time. `--copies` adds copies in which rare words are respelt, so that common words get
commoner and names do not, as in a larger corpus. They have random vectors, so read only the time of such a run.

DIR keeps the store and the vectors for the next run. With KGSTREAM_NEO4J_URL set, the store is Neo4j, whose own CPU
time is not counted, so read the wall time.
"""

import argparse
import asyncio
import gzip
import json
import pickle
import re
import time
from collections import Counter
from pathlib import Path

import numpy

from kgcore import pipeline
from kgcore.embedding.local import WIDTH
from kgcore.engine import Engine
from kgcore.evaluation.questions import read_questions, score_retrieval
from kgcore.llm.builtin.models import BuiltinModels
from kgcore.llm.builtin.results import ChosenOption, ModelOutput
from kgcore.model.record import Facts, Version
from kgcore.model.run import Order, Run, Submission
from kgcore.model.text import Span
from kgcore.query.limits import NO_LIMIT
from kgcore.query.retrieval import retrieve
from kgcore.record.passages import decoded, token
from kgcore.stores.passages import Match
from kgcore.text.terms import terms
from kgstream.settings import load_settings
from tests.support.versions import manifest

HALVES = {None: slice(None), "odd": slice(0, None, 2), "even": slice(1, None, 2)}
RESPELT, CHANCE = re.compile(r"q[a-z]x\b"), numpy.random.default_rng(0)


def respelt(documents, copies):
    counts = Counter(word for each in documents for word in {*re.findall(r"\w+", each["text"].lower())})
    for copy in range(1, copies):
        spellings = {word: f"q{chr(96 + copy)}x" for word, count in counts.items() if count <= 5}
        for each in documents:
            yield {"id": f"{each['id']}-{copy}"} | {
                key: with_suffixes(each[key], spellings) for key in ("title", "text")
            }


def with_suffixes(text, suffixes):
    return re.sub(r"\w+", lambda word: word[0] + suffixes.get(word[0].lower(), ""), text)


async def extracted(engine, workspace, document, *, mentions):
    run = Run("run", workspace.name, document["id"], Order(1, 1))
    submission = Submission(workspace=workspace.name, **document)
    if not mentions:
        return Version(
            manifest=manifest(run), submission=submission, chunks=(Span(0, len(document["text"])),), facts=Facts()
        )
    strategy = engine.strategy("guided")
    await strategy.prepare()
    plan = pipeline.split(engine, run, submission, strategy)
    found = [await pipeline.pass1(strategy, plan.manifest, group) for group in plan.groups]
    facts = pipeline.aggregate(plan.manifest, [pipeline.filter_group(plan.manifest, each) for each in found])
    return pipeline.resolve(engine, plan.manifest, plan.source, facts)


def unsure(self, prompts):
    """Stands in for the judge. Answers are saved under a function's name, so these never pass for the judge's."""
    return ModelOutput([ChosenOption("", 0.0)] * len(prompts), 0)


def random_vector():
    vector = CHANCE.standard_normal(WIDTH, numpy.float32)
    return vector / numpy.linalg.norm(vector)


def embed_passages(engine, workspace, path):
    """Goes through a cache on disk, since a vector costs far more than all else."""
    cache, embed = pickle.loads(path.read_bytes()) if path.exists() else {}, engine.embedder.embed

    def cached(texts):
        missing = [text for text in texts if text not in cache and not RESPELT.search(text)]
        cache.update(zip(missing, embed(missing), strict=True))
        return numpy.stack([cache[text] if text in cache else random_vector() for text in texts])

    engine.embedder.embed = cached
    engine.index.sync_passages(workspace)
    engine.embedder.embed = embed
    path.write_bytes(pickle.dumps(cache))


def bm25(workspace, question):
    """FTS5 and Lucene return no order through this interface, so the top 5 are taken as a set."""
    match = Match([[token(workspace.name, "term", term) for term in dict.fromkeys(terms(question))]], 5)
    with workspace.passages.rows.read_transaction() as tx:
        return [decoded(each).document for each in tx.passages.search([match])]


def measure(engine, workspace, path, half):
    questions = read_questions(path)[HALVES[half]]
    retrieve(workspace, engine.index, "A question to warm up.", 5, NO_LIMIT)
    cpu, wall = time.process_time(), time.perf_counter()
    found = [retrieve(workspace, engine.index, each.question, 5, NO_LIMIT) for each in questions]
    cpu, wall = (1000 * spent / len(found) for spent in (time.process_time() - cpu, time.perf_counter() - wall))
    assert all(each.vectors_ready for each in found)
    chain = score_retrieval(questions, [[item.document for item in each.items] for each in found])
    words = score_retrieval(questions, [bm25(workspace, each.question) for each in questions])
    print(
        f"{path.name}: {len(questions)} questions, recall at 5 {100 * chain.recall_at_5:.1f} "
        f"(BM25 {100 * words.recall_at_5:.1f}), {cpu:.0f} CPU-ms and {wall:.0f} ms each"
    )


async def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("corpus", type=Path)
    parser.add_argument("questions", type=Path, nargs="+")
    parser.add_argument("--work", type=Path, required=True)
    parser.add_argument("--half", choices=["odd", "even"])
    parser.add_argument("--mentions", action="store_true")
    parser.add_argument("--copies", type=int, default=1)
    given = parser.parse_args()
    BuiltinModels.choose = unsure
    with (gzip.open if given.corpus.suffix == ".gz" else open)(given.corpus, "rt", encoding="utf-8") as lines:
        documents = [*map(json.loads, lines)]
    documents += [*respelt(documents, given.copies)]
    async with Engine(load_settings(data_dir=given.work, llm_url=None, embed_url=None)) as engine:
        workspace = engine.workspace(f"{given.corpus.name.partition('.')[0]}-{given.copies}" + "-m" * given.mentions)
        for document in documents[workspace.graph.summary().documents :]:
            workspace.documents.commit(await extracted(engine, workspace, document, mentions=given.mentions))
        embed_passages(engine, workspace, given.work / "vectors.pickle")
        print(f"{len(documents):,} documents, {workspace.passages.size():,} passages")
        for path in given.questions:
            measure(engine, workspace, path, given.half)


if __name__ == "__main__":
    asyncio.run(main())
