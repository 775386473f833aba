"""Purges that meet a frozen replica, a full disk or a vector index that is down."""

import json
import signal
import sqlite3
import subprocess
import threading
from contextlib import closing, suppress

import psutil
import pytest

from kgcore.errors import Unavailable
from kgcore.llm.sqlite_answers import SqliteAnswers
from kgcore.query.vector_index import VectorIndex
from kgcore.stores.sqlite import SqliteGraph
from kgstream import KnowledgeGraph
from kgstream.bus.address import record_broker, sole_owner
from kgstream.settings import Settings
from tests.support.fleet import KGSTREAM, Client, Fleet, environment
from tests.support.qdrant_front import QdrantFront
from tests.support.scripted_model import Reply, capitalised_names
from tests.support.servers import wait_until

SECRET = "Ylva Hemmelig lives in Bergen."
NOTE = "Mira Oss founded Kelp Ltd."


@pytest.mark.parametrize("store", ["bucket", "folder"])
def test_a_replica_that_was_frozen_during_a_purge_leaves_no_answer(tmp_path, nats, model, store):
    def saved():
        if store == "bucket":
            return client.stored("KV_kg_answers")
        with closing(sqlite3.connect(own.data_dir / "answers.sqlite")) as database:
            return database.execute("SELECT count(*) FROM answers").fetchone()[0]

    release, own = threading.Event(), Settings(data_dir=tmp_path / "data")
    model.answer = lambda call: Reply([capitalised_names(call)], hold=release)
    fleet = Fleet(tmp_path, {"nats_url": nats.url, "ack_wait": 2, **model.settings}, apart=["pass1"])
    with sole_owner(own), Client(nats.url) as client:
        if store == "folder":
            record_broker(own, nats.url)
        with fleet:
            sequence, [frozen] = client.publish("a", SECRET), fleet.running("pass1")
            wait_until(lambda: model.calls)
            frozen.process.send_signal(signal.SIGSTOP)
            release.set()
            fleet.start("pass1")
            client.request("kg.control", {"action": "purge", "id": "a"})
            client.outcome(sequence)
            wait_until(lambda: client.events("removed"))

            frozen.process.send_signal(signal.SIGCONT)

            wait_until(lambda: 'kgstream_job_seconds_count{queue="pass1"}' in frozen.get("/metrics").text)
            wait_until(lambda: not any(map(client.stored, ["KG_WORK", "KV_kg_scratch", "KV_kg_runs"])))
            assert saved() == 0


def test_purges_that_wait_for_qdrant_hold_up_no_removal_and_make_status_fail(tmp_path, nats, model):
    with (
        QdrantFront() as qdrant,
        Client(nats.url) as client,
        Fleet(tmp_path, {"nats_url": nats.url, "qdrant_url": qdrant.url, **model.settings}, apart=()) as fleet,
    ):
        for id in "abcde":
            client.outcome(client.publish(id, SECRET))
        wait_until(lambda: qdrant.client.get_collections().collections)
        qdrant.stop()
        for id, action in zip("abcde", ["purge"] * 4 + ["remove"], strict=True):
            client.request("kg.control", {"action": action, "id": id})

        assert [event["document"] for event in wait_until(lambda: client.events("removed"))] == ["e"]
        assert fleet.export()["entities"] == []
        status = wait_until(lambda: (result := fleet.command("status", "--json", status=None)).returncode and result)
        assert "KGSTREAM_QDRANT_URL" in json.dumps(json.loads(status.stdout)["stages"])

        client.outcome(client.publish("a", "Mira Oss founded Kelp Ltd."))

        qdrant.start()
        wait_until(lambda: len(client.events("removed")) == 5)
        paid = len(model.calls)
        client.outcome(client.publish("a", "Mira Oss founded Kelp Ltd."))
        assert len(model.calls) == paid


def test_a_purge_that_fails_says_so_and_a_later_command_finishes_it(tmp_path, model, monkeypatch):
    def no_room(_):
        raise Unavailable("graph_unavailable", "The disk is full.")

    def traces():
        return [
            path.name for path in (tmp_path / "data").rglob("*") if path.is_file() and b"Hemmelig" in path.read_bytes()
        ]

    settings = {"data_dir": tmp_path / "data", **model.settings}
    with KnowledgeGraph(**settings) as reader:
        with monkeypatch.context() as patch, KnowledgeGraph(**settings) as graph:
            graph.extract(SECRET, id="Hemmelig.txt")
            # While this one is open, closing the other does not empty the database's log.
            reader.documents()
            patch.setattr(SqliteGraph, "scrub", no_room)
            with pytest.raises(Unavailable, match=r"not finished.*disk is full"):
                graph.purge("Hemmelig.txt")
        assert any(name.startswith("graph.sqlite") for name in traces())

        with KnowledgeGraph(**settings) as graph:
            assert graph.documents() == []
        assert traces() == []


def test_a_stalled_purge_goes_on_from_the_step_that_failed(tmp_path, model, monkeypatch):
    def down(*_):
        raise Unavailable("vectors_unavailable", "Qdrant is down.")

    settings, scrubs = {"data_dir": tmp_path / "data", **model.settings}, []
    monkeypatch.setattr(SqliteGraph, "scrub", lambda _: scrubs.append(1))
    with monkeypatch.context() as patch, KnowledgeGraph(**settings) as graph:
        graph.extract(SECRET, id="a")
        patch.setattr(VectorIndex, "purge", down)
        with pytest.raises(Unavailable, match="not finished"):
            graph.purge("a")
        graph.extract("Mira Oss founded Kelp Ltd.", id="a")
    paid = len(model.calls)

    with KnowledgeGraph(**settings) as graph:
        assert graph.retry("a").status == "done"
    assert (len(model.calls), len(scrubs), list(tmp_path.glob("data/purges/*.note"))) == (paid, 1, [])


def test_a_purge_that_no_finalizer_took_spares_the_answers_of_a_resubmission(tmp_path, nats, model):
    with (
        Client(nats.url) as client,
        Fleet(tmp_path, {"nats_url": nats.url, **model.settings}, apart=["finalizer"]) as fleet,
    ):
        client.outcome(client.publish("a", SECRET))
        fleet.running("finalizer")[0].end()
        client.request("kg.control", {"action": "purge", "id": "a"})
        again = client.publish("a", NOTE)
        wait_until(lambda: client.run(client.js.consumer_info("KG_WORK", "finalizer")).num_pending)
        fleet.start("finalizer")
        wait_until(lambda: client.events("removed") and client.outcome(again))
        paid = len(model.calls)

        client.outcome(client.publish("a", NOTE))

        assert len(model.calls) == paid
        assert not any(b"Hemmelig" in path.read_bytes() for path in nats.folder.glob("**/KV_kg_answers/msgs/*.blk"))


async def locked(*_):
    raise Unavailable("answers_unavailable", "The file is locked.")


def test_a_purge_that_failed_at_its_first_step_spares_the_answers_of_a_resubmission(tmp_path, model, monkeypatch):
    settings = {"data_dir": tmp_path / "data", **model.settings}
    with monkeypatch.context() as patch, KnowledgeGraph(**settings) as graph:
        graph.extract(SECRET, id="a")
        patch.setattr(SqliteAnswers, "forget", locked)
        with pytest.raises(Unavailable, match="not finished"):
            graph.purge("a")
        graph.extract(NOTE, id="a")
    paid = len(model.calls)

    with KnowledgeGraph(**settings) as graph:
        graph.documents()
    with KnowledgeGraph(**settings) as graph:
        assert graph.retry("a").status == "done"
    assert len(model.calls) == paid
    assert b"Hemmelig" not in (tmp_path / "data/answers.sqlite").read_bytes()


@pytest.mark.parametrize(("earlier", "late"), [(1, False), (2, False), (3, False), (3, True)])
def test_a_purge_erases_answers_that_were_saved_for_a_graph_since_replaced(tmp_path, model, monkeypatch, earlier, late):
    settings = {"data_dir": tmp_path / "data", **model.settings}
    with KnowledgeGraph(**settings) as graph:
        for number in range(earlier):
            graph.extract(NOTE, id=f"earlier{number}")
        graph.extract(SECRET, id="a")
    for path in (tmp_path / "data").glob("graph.sqlite*"):
        path.unlink()

    with KnowledgeGraph(**settings) as graph:
        graph.extract(SECRET, id="a")
        if late:
            with monkeypatch.context() as patch, pytest.raises(Unavailable, match="not finished"):
                patch.setattr(SqliteAnswers, "forget", locked)
                graph.purge("a")
            graph.extract(NOTE, id="later")
        else:
            graph.purge("a")
    with KnowledgeGraph(**settings) as graph:
        graph.documents()

    assert b"Hemmelig" not in (tmp_path / "data/answers.sqlite").read_bytes()


def test_a_removal_does_not_wait_for_a_purge_that_is_rewriting_the_graph(tmp_path, model):
    """The rewrite is frozen while it holds the write lock, so that it stands for one of any length."""

    def frozen_rewrite():
        for child in psutil.Process(purge.pid).children():
            with suppress(psutil.NoSuchProcess):
                child.suspend()
                if not graph.workspace.can_write_now():
                    return child
                child.resume()
        return None

    settings = {"data_dir": tmp_path / "data", **model.settings}
    with KnowledgeGraph(**settings) as graph:
        graph.extract(SECRET, id="a")
        graph.extract(NOTE, id="b")
        with closing(sqlite3.connect(tmp_path / "data/graph.sqlite")) as database:
            database.executescript("CREATE TABLE ballast AS SELECT zeroblob(100000000)")
        with subprocess.Popen([*KGSTREAM, "purge", "a"], env=environment(settings)) as purge:
            rewrite = wait_until(frozen_rewrite)
            try:
                graph.remove("b")
            finally:
                with suppress(psutil.NoSuchProcess):
                    rewrite.kill()
        assert (purge.returncode, graph.to_dict()["entities"]) == (0, [])
    assert not any(b"Hemmelig" in path.read_bytes() for path in (tmp_path / "data").glob("graph.sqlite*"))
