"""Times each feature through each door, on a small and a large graph: commands, Python, HTTP, MCP and NATS.

    python -m tests.benchmarks.doors TEXT [--documents 10 1000] [--repeats 3] [--doors python http] [--work DIR]

The documents are pieces of any long text, which may be gzipped. The model and the embedder are scripted, so their own
time is left out. A figure is the median in wall-clock milliseconds; a command's includes starting it. A dash means that
the door lacks the feature. `topics` follows a write, so it is never cached. DIR keeps the graphs for the next run.
"""

import argparse
import gzip
import io
import shutil
import statistics
import tempfile
import textwrap
import threading
import time
from contextlib import contextmanager
from itertools import count
from pathlib import Path

import mcp

from kgstream import KnowledgeGraph
from tests.support import fleet, gateway
from tests.support.scripted_model import ScriptedModel
from tests.support.servers import Nats

DOCUMENT_CHARACTERS = 2000
FEATURES = [
    "extract",
    "topics",
    "list",
    "report",
    "show",
    "search",
    "retrieve",
    "ask",
    "paths",
    "conflicts",
    "suggestions",
    "export",
    "edit",
    "remove",
    "restore",
    "purge",
]


class Case:
    """What one round asks about: two well-connected entities, and a document that it adds and then purges."""

    def __init__(self, number, hubs):
        self.id, self.text = f"added-{number}", f"Mira Oss founded Kelp Ltd in Bergen with {number} people."
        self.a, self.b = hubs[number % len(hubs)], hubs[(number + 1) % len(hubs)]
        self.question = f"What did {self.a.name} say to {self.b.name}?"


@contextmanager
def commands(settings, folder):
    def run(*arguments, **options):
        fleet.kgstream(*arguments, settings=settings, **options)

    yield {
        "extract": lambda c: run("extract", "-", "--id", c.id, input=c.text),
        **{name: lambda c, name=name: run(name) for name in ("topics", "list", "conflicts", "suggestions", "export")},
        **{name: lambda c, name=name: run(name, c.id) for name in ("report", "remove", "restore")},
        **{name: lambda c, name=name: run(name, c.question) for name in ("retrieve", "ask")},
        "show": lambda c: run("show", c.a.id),
        "search": lambda c: run("search", c.a.name),
        "paths": lambda c: run("paths", c.a.id, c.b.id),
        "edit": lambda c: run("entity", "edit", c.a.id, "--description", c.id),
        "purge": lambda c: run("purge", c.id),
    }


@contextmanager
def python(settings, folder):
    with KnowledgeGraph(**settings) as graph:
        yield {
            "extract": lambda c: graph.extract(c.text, id=c.id),
            **{name: lambda c, name=name: getattr(graph, name)() for name in ("topics", "conflicts", "suggestions")},
            **{n: lambda c, n=n: getattr(graph, n)(c.id) for n in ("report", "remove", "restore", "purge")},
            **{name: lambda c, name=name: getattr(graph, name)(c.question) for name in ("retrieve", "ask")},
            "list": lambda c: graph.documents(),
            "show": lambda c: graph.show(c.a.id),
            "search": lambda c: graph.search(c.a.name),
            "paths": lambda c: graph.paths(c.a.id, c.b.id),
            "export": lambda c: graph.export(io.BytesIO()),
            "edit": lambda c: graph.workspace.edits.update_entity(c.a.id, description=c.id),
        }


@contextmanager
def http(settings, folder):
    with gateway.Gateway(folder / "gateway", **settings) as server, gateway.Client(server, "default") as client:
        plain = {"topics": "/topics", "list": "/documents", "conflicts": "/graph/conflicts"}
        plain["suggestions"] = "/graph/suggestions"
        yield {
            "extract": lambda c: client.add(c.id, c.text),
            **{name: lambda c, path=path: client.read(path) for name, path in plain.items()},
            **{n: lambda c, n=n: client.ok("POST", f"/documents/{n}", id=c.id) for n in ("remove", "restore", "purge")},
            "report": lambda c: client.read("/documents/report", id=c.id),
            "show": lambda c: client.read(f"/graph/entities/{c.a.id}/neighbours", limit=50),
            "search": lambda c: client.read("/search", q=c.a.name),
            "retrieve": lambda c: client.read("/retrieve", q=c.question),
            "ask": lambda c: client.ok("POST", "/ask", {"question": c.question}),
            "paths": lambda c: client.read("/graph/paths", source=c.a.id, target=c.b.id),
            "export": lambda c: client.get("/export").raise_for_status(),
            "edit": lambda c: client.ok("PUT", f"/graph/entities/{c.a.id}", {"description": c.id}),
        }


@contextmanager
def over_mcp(settings, folder):
    from anyio.from_thread import start_blocking_portal

    program, *rest = fleet.KGSTREAM
    server = mcp.StdioServerParameters(command=program, args=[*rest, "mcp"], env=fleet.environment(settings))
    with start_blocking_portal() as portal, portal.wrap_async_context_manager(mcp.Client(server)) as client:

        def use(tool, **arguments):
            result = portal.call(client.call_tool, tool, arguments)
            assert not result.is_error, result.content

        yield {
            "extract": lambda c: use("add_document", id=c.id, text=c.text),
            **{name: lambda c, name=name: use(name, question=c.question) for name in ("retrieve", "ask")},
            "list": lambda c: use("list_documents"),
            "show": lambda c: use("neighbours", entity=c.a.id, limit=50),
            "search": lambda c: use("search", query=c.a.name),
            "paths": lambda c: use("paths", source=c.a.id, target=c.b.id),
        }


@contextmanager
def nats(settings, folder):
    with (
        Nats(folder / "nats") as broker,
        fleet.Client(broker.url) as client,
        fleet.Fleet(folder / "fleet", settings | {"nats_url": broker.url}, apart=()),
    ):

        def until(kind, subject, body):
            ended = threading.Event()

            async def listen(_):
                ended.set()

            subscription = client.run(client.connection.subscribe(f"kg.events.{kind}.default", cb=listen))
            client.request(subject, body)
            assert ended.wait(300), body
            client.run(subscription.unsubscribe())

        yield {
            "extract": lambda c: until("done", "kg.ingest", {"id": c.id, "text": c.text}),
            **{
                n: lambda c, n=n: until("removed", "kg.control", {"action": n, "id": c.id}) for n in ("remove", "purge")
            },
        }


DOORS = {"commands": commands, "python": python, "http": http, "mcp": over_mcp, "nats": nats}


def build(settings, folder, texts):
    with KnowledgeGraph(**settings) as graph:
        paths = [folder / f"{number}.txt" for number in range(graph.workspace.graph.summary().documents, len(texts))]
        for path in paths:
            path.write_text(texts[int(path.stem)])
        if paths:
            graph.extract_files(*paths)
        graph.reindex(missing=True)
        summary = graph.workspace.graph.summary()
        print(f"\n{summary.documents:,} documents, {summary.entities:,} entities, {summary.relations:,} relations")
        return graph.workspace.graph.entities(limit=20).items


def measure(door, cases):
    """The first round warms the door, and is not counted."""
    spent = {feature: [] for feature in FEATURES if feature in door}
    for case in cases:
        for feature, times in spent.items():
            started = time.perf_counter()
            door[feature](case)
            times.append(1000 * (time.perf_counter() - started))
    return {feature: f"{statistics.median(times[1:]):,.0f}" for feature, times in spent.items()}


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("text", type=Path)
    parser.add_argument("--documents", type=int, nargs="+", default=[10, 1000])
    parser.add_argument("--repeats", type=int, default=3)
    parser.add_argument("--doors", nargs="+", choices=DOORS, default=list(DOORS))
    parser.add_argument("--work", type=Path)
    arguments = parser.parse_args()
    with (gzip.open if arguments.text.suffix == ".gz" else open)(arguments.text, "rt", encoding="utf-8") as file:
        whole = file.read(max(arguments.documents) * DOCUMENT_CHARACTERS)
    texts, numbers = textwrap.wrap(whole, DOCUMENT_CHARACTERS, replace_whitespace=False), count()
    for size in arguments.documents:
        with tempfile.TemporaryDirectory() as name, ScriptedModel() as model:
            folder, table = Path(name), {}
            kept = (arguments.work or folder) / f"graph-{size}"
            hubs = build({"data_dir": kept, **model.settings}, folder, texts[:size])
            settings = {"data_dir": shutil.copytree(kept, folder / "data"), **model.settings}
            for door in arguments.doors:
                with DOORS[door](settings, folder) as features:
                    table[door] = measure(features, [Case(next(numbers), hubs) for _ in range(arguments.repeats + 1)])
            print(f"{'':<12}", *(f"{door:>9}" for door in table))
            for feature in FEATURES:
                print(f"{feature:<12}", *(f"{column.get(feature, '-'):>9}" for column in table.values()), flush=True)


if __name__ == "__main__":
    main()
