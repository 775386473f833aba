import multiprocessing
import sqlite3
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing

import pytest
from neo4j.exceptions import ClientError

from kgcore.engine import open_graph_store
from kgcore.errors import Transient, Unavailable
from kgcore.record.workspace import Workspace
from kgcore.stores.interface import Difference, Row
from kgcore.stores.neo4j.connection import Connection
from kgstream.settings import Settings
from tests.contract.views import later, names
from tests.support.fleet import wait_until
from tests.support.versions import add

PROCESSES = multiprocessing.get_context("spawn")


def hold_the_lock(settings, workspace, holding):
    with open_graph_store(settings).write_transaction(workspace) as writer:
        writer.apply(Difference({"half": Row(b"1")}))
        holding.set()
        PROCESSES.Event().wait()


def add_when_all_are_ready(settings, workspace, name, ready):
    ready.wait()
    with closing(open_graph_store(settings)) as store:
        add(Workspace(store, workspace), name, name, "Shared")


@pytest.fixture
def importable(monkeypatch, request):
    """Spawned processes import this module."""
    monkeypatch.syspath_prepend(request.config.rootpath)


def test_an_error_undoes_the_whole_transaction(store, workspace_name):
    with pytest.raises(ZeroDivisionError), store.write_transaction(workspace_name) as writer:
        writer.apply(Difference({"half": Row(b"1")}))
        raise ZeroDivisionError
    assert store.peek(workspace_name, "half") is None


def test_a_store_tells_whether_a_write_would_wait(store, workspace):
    add(workspace, "a", "Ada")
    with store.write_transaction(workspace.name):
        assert not workspace.can_write_now()
    assert workspace.can_write_now()


def test_a_killed_holder_frees_the_lock_and_leaves_nothing(graph_settings, store, workspace, importable):
    add(workspace, "a", "Ada")
    holding = PROCESSES.Event()
    holder = PROCESSES.Process(target=hold_the_lock, args=(graph_settings, workspace.name, holding))
    holder.start()
    with ThreadPoolExecutor(1) as pool:
        try:
            assert holding.wait(120)
            waiter = pool.submit(add, workspace, "b", "Bo")
            with pytest.raises(TimeoutError):
                waiter.result(0.3)
            assert store.peek(workspace.name, "half") is None
        finally:
            holder.kill()
            holder.join()
        assert waiter.result().status == "done"
    assert (names(workspace), store.peek(workspace.name, "half")) == (["Ada", "Bo"], None)


def test_processes_that_start_together_all_get_their_turn(graph_settings, workspace_name, importable):
    ready = PROCESSES.Barrier(3)
    writers = [
        PROCESSES.Process(target=add_when_all_are_ready, args=(graph_settings, workspace_name, name, ready))
        for name in ("Ada", "Bo", "Cy")
    ]
    for writer in writers:
        writer.start()
    for writer in writers:
        writer.join()
    with closing(open_graph_store(graph_settings)) as store:
        assert Workspace(store, workspace_name).graph.resolve("Shared").sources == 3


def test_a_newer_format_is_refused(graph_settings, store, monkeypatch):
    store.ping()
    monkeypatch.setattr("kgcore.stores.neo4j.connection.FORMAT", 0)
    monkeypatch.setattr("kgcore.stores.sqlite.SqliteGraph.format", 0)
    with closing(open_graph_store(graph_settings)) as older, pytest.raises(Unavailable, match=r"format 2.*Upgrade"):
        older.ping()


@pytest.mark.parametrize("obstacle", ["data", "data/graph.sqlite"])
def test_a_data_folder_that_cannot_be_used_names_its_setting(tmp_path, obstacle):
    (tmp_path / obstacle).parent.mkdir(exist_ok=True)
    (tmp_path / obstacle).write_text("Not a folder, and not a database either. " * 9)
    with pytest.raises(Unavailable, match="KGSTREAM_DATA_DIR"):
        open_graph_store(Settings(data_dir=tmp_path / "data")).ping()


@pytest.mark.parametrize("store_settings", ["sqlite"], indirect=True)
def test_a_purge_leaves_no_copy_in_pages_that_other_documents_share(workspace, graph_settings):
    for number in range(30):
        kind = "Hidden" if number % 2 else "Public"
        add(workspace, f"{kind}{number}", *[(f"{kind} {number} {n}", "knows", "Shared") for n in range(20)])
    for number in range(1, 30, 2):
        later(workspace, "purge", f"Hidden{number}")
    assert [file.name for file in graph_settings.data_dir.iterdir() if b"hidden" in file.read_bytes().lower()] == []
    with closing(sqlite3.connect(graph_settings.data_dir / "graph.sqlite")) as connection:
        assert connection.execute("PRAGMA integrity_check").fetchall() == [("ok",)]


@pytest.mark.parametrize("store_settings", ["sqlite"], indirect=True)
def test_a_purge_that_waits_for_a_long_read_holds_up_no_commit(workspace, graph_settings):
    add(workspace, "secret", "Hidden")
    with ThreadPoolExecutor(2) as pool, closing(sqlite3.connect(graph_settings.data_dir / "graph.sqlite")) as reader:
        reader.execute("BEGIN")
        reader.execute("SELECT count(*) FROM rows").fetchall()
        purge = pool.submit(later, workspace, "purge", "secret")
        wait_until(lambda: workspace.documents.purged("secret"))
        with pytest.raises(TimeoutError):
            purge.result(0.3)
        assert pool.submit(add, workspace, "b", "Bo").result(20).status == "done"
        assert not purge.done()
        reader.rollback()
        purge.result()
    assert [file.name for file in graph_settings.data_dir.iterdir() if b"hidden" in file.read_bytes().lower()] == []


@pytest.mark.parametrize("cause", ["HookFailed", "TimedOut", "TimedOutClientConfiguration"])
def test_the_veto_of_a_trigger_or_a_timeout_is_blamed_on_the_document_and_not_on_the_server(cause):
    class VetoError(ClientError):
        code, message = f"Neo.ClientError.Transaction.Transaction{cause}", "No kelp."

    error = Connection(Settings())._translate_error(VetoError())
    assert isinstance(error, Transient) and "No kelp." in str(error)
