"""Documents, removals and edits, while every process is killed and frozen and the model fails.

The seed fixes the texts and the dice. What a fault finds under way depends on timing, so no two runs are the same.
"""

import io
import json
import math
import os
import random
import re
import signal
import sqlite3
import threading
import time
from collections import Counter
from contextlib import ExitStack, closing, suppress
from dataclasses import dataclass, field

import msgspec
import nats.errors

from kgstream import KnowledgeGraph
from tests.support.fleet import SERVICES, Client, graph_of
from tests.support.forked import Forked
from tests.support.scripted_model import Reply, ScriptedModel, capitalised_names
from tests.support.servers import ROOT, Nats, free_port, wait_until
from tests.support.stories import story

ACK_WAIT = 3
# This document is never removed, so a purge takes none of the edits of its entities.
_EDITED = "edited"
_IDS = [f"d{number}" for number in range(12)]
_MOST_UNDER_WAY = 10
_FAILURE_RATE = 0.2
_CALL_SECONDS = 0.1
_PATIENCE = 240
_OVERTAKEN = {"superseded", "removed", "purged"}


@dataclass
class Result:
    faults: Counter = field(default_factory=Counter)
    faults_during_work: int = 0
    requests: Counter = field(default_factory=Counter)
    endings: Counter = field(default_factory=Counter)
    edits: int = 0
    changes: int = 0
    failed_calls: int = 0
    paid: int = 0
    paid_twice: int = 0
    violations: list = field(default_factory=list)


def mirrored(file):
    """What `examples/mirror.py` has in its file, in the shape of an export."""
    with closing(sqlite3.connect(file)) as db:
        tables = {kind: db.execute(f"SELECT json FROM {kind} ORDER BY id") for kind in ("entities", "relations")}
        return {kind: [json.loads(text) for (text,) in rows] for kind, rows in tables.items()}


def run(folder, faults, *, seed=0, neo4j=None, neo4j_kills=0, deadline=math.inf):
    """`neo4j` is a running server, which then is the store and is frozen too. `neo4j_kills` of the faults kill it.

    No fault is made after the `deadline`, which is a time of `time.monotonic`.
    """
    with ExitStack() as stack:
        chaos = _Chaos(stack, folder, seed, neo4j)
        kills = set(chaos.chance.sample(range(faults), neo4j_kills))
        for turn in range(faults):
            if time.monotonic() > deadline:
                break
            chaos.request()
            time.sleep(chaos.chance.uniform(0, 0.3))
            chaos.strike("neo4j" if turn in kills else None)
        chaos.settle()
        chaos.check()
        return chaos.result


class _Chaos:
    def __init__(self, stack, folder, seed, neo4j):
        self.folder, self.name, self.result = folder, f"seed{seed}", Result()
        self.chance, self.dice, self.failure_rate = random.Random(seed), random.Random(seed), 0
        self.model = stack.enter_context(ScriptedModel(self._answer))
        broker = stack.enter_context(Nats(folder / "nats"))
        self.client = stack.enter_context(Client(broker.url))
        stores = {"data_dir": folder / "data", **self.model.settings, **(neo4j.settings if neo4j else {})}
        self.graph = stack.enter_context(KnowledgeGraph(self.name, **stores))
        self.servers = {"broker": broker} | ({"neo4j": neo4j} if neo4j else {})
        # These are the text that each document should have, and the message that last submitted it.
        self.texts, self.sequences, self.removed, self.restorable = {}, {}, set(), set()
        self.submitted, self.announced, self.answered, self.interruptions = [], [], [], []
        self.thaws, self.waiting_turn, self.processes = {}, [], {}

        port = free_port()
        services = stores | {"nats_url": broker.url, "ack_wait": ACK_WAIT, "llm_concurrency": 4}

        def start(name, settings, program, *arguments):
            (folder / f"{name}.log").touch()
            self.processes[name] = stack.enter_context(Forked(program, arguments, settings, folder / f"{name}.log"))

        for name in (*SERVICES, "finalizer-2"):
            start(name, services, "kgstream", "run", name.removesuffix("-2"))
        start("gateway", stores | {"http_port": port}, "kgstream", "serve")
        where = ("--url", f"http://127.0.0.1:{port}", "--workspace", self.name)
        start("mirror", {}, ROOT / "examples/mirror.py", "mirror.sqlite", *where)
        stack.callback(self._await_thaws)
        self._submit(_EDITED, story(900, seed))
        self._wait(lambda: not self._under_way(), "the first document")
        start("editor", stores, "tests.support.editor", self.name, _EDITED)
        self.failure_rate = _FAILURE_RATE

    def _answer(self, call):
        if self.dice.random() < self.failure_rate:
            self.result.failed_calls += 1
            return Reply(status=self.dice.choice([429, 500]), json={"error": {"message": "scripted failure"}})
        self.answered.append((call.prompt, time.monotonic()))
        return Reply([capitalised_names(call)], delay=_CALL_SECONDS)

    # Requests

    def request(self):
        self._wait(lambda: len(self._under_way()) < _MOST_UNDER_WAY, "the backlog to fall")
        id, roll = self.chance.choice(_IDS), self.chance.random()
        text = story(self.chance.choice([40, 40, 120, 120, 1300]), self.chance.randrange(1 << 30))
        if id in self.restorable and roll < 0.7:
            self._control("restore", id)
            self.removed.discard(id)
            self.restorable.discard(id)
        elif id in self.texts and id not in self.removed and roll < 0.3:
            # A run that the removal overtakes is cancelled, and no restore brings its text back.
            if self._ended().get(self.sequences[id], {}).get("status") == "done":
                self.restorable.add(id)
            self._control("remove", id)
            self.removed.add(id)
        elif id in self.texts and roll > 0.92:
            self._control("purge", id)
            del self.texts[id]
            self.restorable.discard(id)
        else:
            self._submit(id, text)

    def _submit(self, id, text):
        self.texts[id], self.sequences[id] = text, self._send("kg.ingest", "submit", id=id, text=text)
        self.submitted.append(self.sequences[id])
        self.removed.discard(id)
        self.restorable.discard(id)

    def _control(self, action, id):
        sequence = self._send("kg.control", action, id=id, action=action)
        if action != "restore":
            self.announced.append(sequence)

    def _send(self, subject, kind, **fields):
        self.result.requests[kind] += 1
        headers = {"Nats-Msg-Id": f"request {self.result.requests.total()}"}

        def accepted():
            with suppress(nats.errors.Error, TimeoutError):
                return self.client.request(subject, fields | {"workspace": self.name}, headers).get("seq")

        return self._wait(accepted, "the broker to accept a request")

    def _ended(self):
        return {int(event["run"].split("-")[1]): event for event in self.client.events("done", "failed")}

    def _under_way(self):
        return set(self.submitted) - self._ended().keys()

    # Faults

    def strike(self, to_kill=None):
        """Every part has its turn before any has another. A frozen process thaws by itself, while the faults go on."""
        if not self.waiting_turn:
            self.waiting_turn = [*self.processes, *self.servers]
            self.chance.shuffle(self.waiting_turn)
        name = to_kill or self.waiting_turn.pop()
        victim = (self.processes | self.servers)[name]
        # A Neo4j takes long to start, so it is killed only as often as was asked for.
        kill = to_kill or (self.chance.random() < 0.6 and name != "neo4j")
        # The longest freeze outlasts a writer's lease on Neo4j.
        seconds = self.chance.choice([0.5, 1, 1.5 * ACK_WAIT, 12 if "neo4j" in self.servers else 2])
        if name in self.thaws:
            self.thaws.pop(name).join()
        self._revive()
        self.result.faults[f"{'kill' if kill else 'freeze'} {name.removesuffix('-2')}"] += 1
        self.result.faults_during_work += bool(self._under_way())
        began = time.monotonic()
        if kill:
            victim.kill()
            victim.start()
        else:
            os.kill(victim.process.pid, signal.SIGSTOP)
            self.thaws[name] = threading.Timer(seconds, os.kill, [victim.process.pid, signal.SIGCONT])
            self.thaws[name].start()
        if name in ("pass1", "pass2", "broker"):
            self.interruptions.append((began, time.monotonic() if kill else began + seconds))

    def _await_thaws(self):
        for thaw in self.thaws.values():
            thaw.join()

    def _revive(self):
        """A service ends if the broker is away when it starts. Nothing else may end a process."""
        for name, each in self.processes.items():
            if not each.process.is_alive():
                if "NATS" not in (last := each.log.read_text().strip().rpartition("\n")[2]):
                    self.result.violations.append(f"{name} ended by itself: {last}")
                each.start()

    def _wait(self, condition, what):
        def met():
            self._revive()
            return condition() or time.sleep(0.1)

        return wait_until(met, _PATIENCE, f"{what}; the logs are in {self.folder}")

    # The end

    def settle(self):
        """Waits for every request to end. A document that failed for a reason that it states is submitted again."""
        self._await_thaws()
        self.failure_rate = 0
        self.processes.pop("editor").kill()
        self._wait(lambda: not self._under_way(), "a terminal event of each document")
        for id, text in list(self.texts.items()):
            if id not in self.removed and (error := self._ended()[self.sequences[id]]["error"]):
                self._expect(error["code"] not in _OVERTAKEN, f"the last request for {id} ended as {error}")
                self._submit(id, text)
        self._wait(lambda: not self._under_way(), "the documents that were submitted again")

        def announced():
            return {int(event["request"].split("-")[1]) for event in self.client.events("removed")}

        self._wait(lambda: announced() | self._ended().keys() >= set(self.announced), "the event of each request")
        self._expect(announced() >= set(self.announced), "a removal or a purge was given up")
        self._wait(lambda: not any(map(self.client.stored, ["KG_INGEST", "KG_WORK"])), "the queues to empty")
        try:
            wait_until(lambda: not any(map(self.client.stored, ["KV_kg_runs", "KV_kg_scratch"])), 20)
        except AssertionError:
            self.result.violations.append("ended runs have left state in the broker")
        self.result.endings.update((e["error"] or {"code": "done"})["code"] for e in self._ended().values())

    def check(self):
        self._check_payments()
        self._check_logs()
        workspace = self.graph.workspace
        self._check_followers()
        with KnowledgeGraph(self.name, data_dir=self.folder / "copy") as copy:
            workspace.backup.write(backup := io.BytesIO())
            copy.workspace.backup.read(io.BytesIO(backup.getvalue()))
            self._expect(copy.to_dict() == self.graph.to_dict(), "the graph is not what its record derives afresh")
        for edit in workspace.edits.page(limit=1000).items:
            workspace.edits.undo(edit.id)
        self._check_followers()
        with KnowledgeGraph(self.name, data_dir=self.folder / "calm", **self.model.settings) as calm:
            for id in self.texts.keys() - self.removed:
                calm.extract(self.texts[id], id=id)
            self._expect(calm.to_dict() == self.graph.to_dict(), "with the edits undone, the graph is not the calm one")

    def _check_followers(self):
        export, changes = graph_of(self.graph.to_dict()), self.graph.workspace.changes
        self._expect(export["relations"], "the graph is empty")
        logged = json.loads(msgspec.json.encode(changes.after(0, changes.revision())))
        self.result.changes = len(logged)

        def published():
            # The seeds of one run share a Neo4j, whose other workspaces are published too.
            events = {event["id"]: event for event in self.client.events("changed") if event["workspace"] == self.name}
            return [{key: value for key, value in event.items() if key != "subject"} for event in events.values()]

        self._wait(lambda: logged[-1] in published(), "the last change to be published")
        self._expect(published() == logged, "the published changes are not those of the log, in its order")
        mirror = self.processes["mirror"]

        def position():
            with closing(sqlite3.connect(self.folder / "mirror.sqlite")) as db, suppress(sqlite3.OperationalError):
                return db.execute("SELECT revision FROM position").fetchone()

        self._wait(lambda: position() == (len(logged),), f"the mirror of {mirror.log}")
        self._expect(mirrored(self.folder / "mirror.sqlite") == export, "the mirror differs from the export")

    def _check_payments(self):
        """An answer may be paid for again only if a model stage or the broker was struck while it was in flight."""
        last_paid = {}
        for prompt, at in self.answered:
            if (before := last_paid.get(prompt)) is not None:
                self.result.paid_twice += 1
                struck = any(began - 2 < before < ended + 2 for began, ended in self.interruptions)
                self._expect(struck, "an answer was paid for twice, though no fault found it in flight")
            last_paid[prompt] = at
        self.result.paid = len(last_paid)

    def _check_logs(self):
        said = (self.folder / "editor.log").read_text()
        made, undone = (set(re.findall(rf"(?m)^{word} (\d+)$", said)) for word in ("made", "undoing"))
        lost = made - undone - {edit.id for edit in self.graph.workspace.edits.page(limit=1000).items}
        self._expect(not lost, f"the edits {lost} were confirmed, and are gone")
        self.result.edits = len(made) + len(undone)
        self.result.violations += re.findall(r"(?m)^violation: (.*)$", said)
        for log in self.folder.glob("*.log"):
            self._expect(not re.search("internal.error", log.read_text()), f"{log} tells of an internal error")

    def _expect(self, condition, violation):
        if not condition:
            self.result.violations.append(violation)
