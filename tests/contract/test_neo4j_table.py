"""Pages, snapshots and leases on Neo4j: readers wait for nobody, and nobody waits for ever."""

import random
import threading
import time
import zlib
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, closing

import neo4j
import pytest

from kgcore.engine import open_graph_store
from kgcore.errors import Unavailable
from kgcore.record.workspace import Workspace
from kgcore.stores.interface import Difference, Range, Row
from kgcore.stores.neo4j import commit, lease, pages
from kgcore.stores.neo4j.connection import Connection
from tests.contract.views import later, names
from tests.support.versions import add, org, value

ALL = Range("t/", "t0")


@pytest.fixture
def store_settings(neo4j_settings):
    return neo4j_settings


@pytest.fixture
def second(graph_settings):
    """The same store as another process has it."""
    with closing(open_graph_store(graph_settings)) as opened:
        yield opened


@pytest.fixture(params=[0, 25_000], ids=["no log", "short log"])
def small_pages(request, monkeypatch):
    """The short log holds two or three commits, and its checkpoint takes several statements."""
    monkeypatch.setattr(pages, "PAGE_BYTES", 400)
    monkeypatch.setattr(commit, "LOG_BYTES", request.param)
    monkeypatch.setattr(commit, "CHECKPOINT_ENTRIES", 60)


def write(store, workspace, rows):
    with store.write_transaction(workspace) as writer:
        writer.apply(Difference(rows))


def key(number):
    """Keys sort by code point, also where UTF-16 would sort them otherwise."""
    return "t/" + "aé\uff21\U0001f600"[number // 60] + f"{number:03}"


def random_rows(chance):
    """Runs of deletions empty whole pages."""
    rows = {}
    for number in chance.sample(range(200), 30):
        rows[key(number)] = Row(chance.randbytes(chance.choice([5, 40, 900])), f"t/{chance.randrange(50):02}/{number}")
    start = chance.randrange(200)
    return rows | {key(number): None for number in range(start, start + 40)}


def check(reader, table):
    rows = {key: row for key, row in sorted(table.items()) if row}
    by_a = sorted((row.a, row.value) for row in rows.values())
    assert reader.scan([ALL], "a", 7, 3, None, True) == [by_a[3:10]]
    assert reader.scan([ALL], "key", 1000, 0, None, True) == [[(key, row.value) for key, row in rows.items()]]
    assert reader.get(list(table)) == {key: row.value for key, row in rows.items()}
    assert reader.count(ALL, "a", None) == len(rows)


def test_every_snapshot_stays_what_it_was_while_pages_split_and_join(store, second, workspace_name, small_pages):
    chance, table, snapshots, both = random.Random(1), {}, [], (store, second)
    with ExitStack() as stack:
        for _ in range(12):
            # Readers and writers of one process share the pages that they know, and those of two do not.
            snapshots += [(stack.enter_context(each.read_transaction(workspace_name)), dict(table)) for each in both]
            write(chance.choice(both), workspace_name, rows := random_rows(chance))
            table |= rows
            # Some snapshots have read part of the table before it changes again.
            chance.choice(snapshots)[0].get(chance.sample(sorted(table), 5))
        for reader, then in snapshots:
            check(reader, then)


def test_a_reader_never_sees_half_a_commit(store, second, workspace_name, small_pages, rounds=15):
    chance, tables = random.Random(2), [{}]

    def commit_all():
        for number in range(1, rounds):
            rows = random_rows(chance)
            tables.append(tables[-1] | rows)
            write(second, workspace_name, rows | {"number": Row(b"%d" % number)})

    with ThreadPoolExecutor(1) as pool:
        writing = pool.submit(commit_all)
        while not writing.done():
            with store.read_transaction(workspace_name) as reader:
                check(reader, tables[int(reader.get(["number"]).get("number", 0))])
        writing.result()


def test_a_checkpoint_that_is_cut_short_loses_nothing(store, second, workspace_name, graph_settings, monkeypatch):
    monkeypatch.setattr(pages, "PAGE_BYTES", 400)
    monkeypatch.setattr(commit, "CHECKPOINT_ENTRIES", 20)
    chance, table, query = random.Random(3), {}, Connection.query
    for statements in range(4):
        write(second, workspace_name, rows := random_rows(chance))
        table |= rows
        allowed = iter(range(statements))

        def cut_short(connection, text, allowed=allowed, **given):
            if "items" in given and next(allowed, None) is None:
                raise Unavailable("graph_unavailable", "Gone.")
            return query(connection, text, **given)

        with monkeypatch.context() as failing, pytest.raises(Unavailable):
            failing.setattr(commit, "LOG_SECONDS", 0)
            failing.setattr(Connection, "query", cut_short)
            write(store, workspace_name, {key(0): Row(b"lost", "t/lost")})
        with closing(open_graph_store(graph_settings)) as fresh:
            for each in (store, second, fresh):
                with each.read_transaction(workspace_name) as reader:
                    check(reader, table)


def test_short_commits_write_no_page_until_the_log_is_old(store, workspace_name, neo4j_driver, monkeypatch):
    def stored_pages():
        query = "MATCH (p:__KgPage__) WHERE p.key STARTS WITH $w RETURN p.data"
        return [zlib.decompress(data) for (data,) in neo4j_driver.execute_query(query, w=workspace_name).records]

    monkeypatch.setattr(commit, "LOG_SECONDS", 3600)
    for name in ("first", "second"):
        write(store, workspace_name, {name: Row(b"1")})
    assert [b"first" in page for page in stored_pages()] == [False]
    monkeypatch.setattr(commit, "LOG_SECONDS", 0)
    write(store, workspace_name, {"third": Row(b"1")})
    (page,) = stored_pages()
    assert (b"first" in page, b"second" in page, b"third" in page) == (True, True, False)


def test_a_checkpoint_may_leave_the_table_empty(store, second, workspace_name, monkeypatch):
    write(store, workspace_name, {"gone": Row(b"1")})
    write(store, workspace_name, {"gone": None})
    monkeypatch.setattr(commit, "LOG_SECONDS", 0)
    write(store, workspace_name, {"row": Row(b"1")})
    assert (second.peek(workspace_name, "gone"), second.peek(workspace_name, "row")) == (None, b"1")


def test_the_visible_log_outlasts_a_writer_that_dies_after_a_checkpoint(store, second, workspace_name, monkeypatch):
    write(store, workspace_name, {"row": Row(b"old")})
    monkeypatch.setattr(commit, "UNDO_SECONDS", 0)
    monkeypatch.setattr(commit, "LOG_SECONDS", 0)
    monkeypatch.setattr(lease, "_RELEASE", "RETURN 1")
    write(store, workspace_name, {"row": Row(b"new")})
    assert second.peek(workspace_name, "row") == b"old"


def test_a_process_forgets_the_log_of_a_database_that_was_replaced(store, second, workspace_name, neo4j_driver):
    write(store, workspace_name, {"old": Row(b"1")})
    nodes = "MATCH (n:__KgCommit__|__KgWorkspace__) WHERE coalesce(n.key, n.workspace) STARTS WITH $w DELETE n"
    neo4j_driver.execute_query(nodes, w=workspace_name)
    for name in ("new", "newer"):
        write(second, workspace_name, {name: Row(b"1")})
    with store.read_transaction(workspace_name) as reader:
        assert sorted(reader.get(["old", "new", "newer"])) == ["new", "newer"]


def test_reads_need_no_right_to_write_and_wait_for_no_writer(store, second, workspace, monkeypatch):
    add(workspace, "a", "Ada")
    # The server refuses every write in such a session.
    monkeypatch.setattr(
        second._connection, "_session", lambda driver: driver.session(default_access_mode=neo4j.READ_ACCESS)
    )
    reading = Workspace(second, workspace.name)
    with store.write_transaction(workspace.name):
        assert (names(reading), reading.graph.find("ad")[0].name, reading.changes.revision()) == (["Ada"], "Ada", 1)
    assert not reading.can_write_now()
    with pytest.raises(Exception, match="read access mode"):
        add(reading, "b", "Bo")


def test_a_slow_writer_keeps_its_turn(store, second, workspace_name, monkeypatch):
    monkeypatch.setattr(lease, "LEASE_SECONDS", 1.5)
    with ThreadPoolExecutor(1) as pool, store.write_transaction(workspace_name) as slow:
        pool.submit(write, second, workspace_name, {"last": Row(b"second")})
        time.sleep(2)
        slow.apply(Difference({"last": Row(b"slow"), "slow": Row(b"1")}))
    assert (store.peek(workspace_name, "slow"), store.peek(workspace_name, "last")) == (b"1", b"second")


def test_a_frozen_writer_loses_its_turn_and_its_work(store, second, workspace_name, monkeypatch):
    with pytest.raises(Unavailable, match="turn to write"), ExitStack() as stack:
        with monkeypatch.context() as frozen:
            frozen.setattr(lease, "LEASE_SECONDS", 0.2)
            frozen.setattr(threading.Thread, "start", lambda _: None)
            stack.enter_context(store.write_transaction(workspace_name)).apply(Difference({"half": Row(b"1")}))
        write(second, workspace_name, {"other": Row(b"1")})
    assert (store.peek(workspace_name, "half"), store.peek(workspace_name, "other")) == (None, b"1")


def test_a_commit_shows_although_its_writer_died_before_releasing(store, workspace_name, monkeypatch):
    monkeypatch.setattr(lease, "_RELEASE", f"{lease.LOCK} SET w.held_until = 0")
    write(store, workspace_name, {"row": Row(b"1")})
    assert store.peek(workspace_name, "row") == b"1"


def test_a_commit_that_is_sent_twice_is_stored_once(workspace, monkeypatch):
    query = Connection.query
    monkeypatch.setattr(Connection, "query", lambda *given, **named: [query(*given, **named) for _ in range(2)][1])
    add(workspace, "a", ("Ada", "knows", "Bo"))
    assert (names(workspace), workspace.changes.revision()) == (["Ada", "Bo"], 1)


def test_old_commits_go_and_end_the_snapshots_that_need_them(store, second, workspace_name, neo4j_driver, monkeypatch):
    monkeypatch.setattr(commit, "UNDO_SECONDS", 0)
    monkeypatch.setattr(commit, "LOG_BYTES", 0)
    write(store, workspace_name, {"row": Row(b"0")})
    with second.read_transaction(workspace_name) as reader:
        for number in range(1, 4):
            write(store, workspace_name, {"row": Row(b"%d" % number)})
        with pytest.raises(Unavailable, match="Try again"):
            reader.get(["row"])
    undo = "MATCH (u:__KgCommit__) WHERE u.key STARTS WITH $w RETURN u.version"
    assert [version for (version,) in neo4j_driver.execute_query(undo, w=workspace_name).records] == [4]


def test_old_commits_stay_while_the_log_needs_them(store, second, workspace_name, monkeypatch):
    monkeypatch.setattr(commit, "UNDO_SECONDS", 0)
    for name in "abc":
        write(store, workspace_name, {name: Row(b"1")})
    with second.read_transaction(workspace_name) as reader:
        assert sorted(reader.get([*"abc"])) == [*"abc"]


@pytest.fixture
def readers(store, workspace, monkeypatch):
    """Gains a reader whenever a commit is between two of its statements."""

    def begin_read(connection, text, **given):
        found = query(connection, text, **given)
        if given.get("more"):
            # A writer that waits for its turn makes the latest version visible.
            query(connection, lease._ACQUIRE, workspace=workspace.name, holder="waiting", lease=1)
            readers.append(stack.enter_context(store.read_transaction(workspace.name)))
        return found

    query, readers = Connection.query, []
    with ExitStack() as stack:
        monkeypatch.setattr(Connection, "query", begin_read)
        yield readers


def test_a_reader_that_begins_between_the_statements_of_a_commit_keeps_its_passages(workspace, readers):
    add(workspace, "a", "Ada")
    ids = workspace.passages.ids_of(["a"])
    add(workspace, "a", "Bo")
    assert [passage.id for passage in readers[-1].passages.get(ids)] == ids != []


def test_such_a_reader_is_told_when_a_purge_has_deleted_its_passages(workspace, readers, neo4j_driver):
    add(workspace, "a", "Ada")
    ids = workspace.passages.ids_of(["a"])
    workspace.documents.purge("a", workspace.documents.next_order(), scrub=False)
    # One step of the purge ends at the reader's own version.
    step = f"{lease.LOCK} {commit.FORGET.format('c.version <= $last')}"
    neo4j_driver.execute_query(step, workspace=workspace.name, last=readers[-1].snapshot.version)
    with pytest.raises(Unavailable, match="has ended the state"):
        readers[-1].passages.get(ids)


@pytest.fixture
def labels_holding(neo4j_driver, workspace_name):
    """Searches every property of the workspace's nodes, and of their edges, for a word in lower case."""

    def search(word):
        nodes = """
            MATCH (m:__KgNode__ {workspace: $w}) RETURN m
            UNION MATCH (m:__KgPassage__) WHERE toLower(m.value) CONTAINS $word RETURN m
            UNION MATCH (m:__KgPage__|__KgCommit__) WHERE m.key STARTS WITH $w RETURN m"""
        nodes = f"CALL () {{ {nodes} }} RETURN m, [(m)-[r]->() | [type(r), properties(r)]]"
        return {
            label
            for node, edges in neo4j_driver.execute_query(nodes, w=workspace_name, word=word).records
            for values in [[zlib.decompress(each) if isinstance(each, bytes) else each for each in node.values()]]
            if word in repr([node.labels, node.keys(), values, edges]).lower()
            for label in node.labels
            if label.startswith("__Kg")
        }

    return search


def test_a_purge_leaves_no_text_in_any_node(workspace, labels_holding, small_pages):
    word = f"x{workspace.name[::-1]}"
    for kind, count in (("Public", 20), (word, 20), (word, 19)):
        shared = org("Shared", description=kind, aliases=[kind], values=[value(kind, kind)])
        add(workspace, kind, *[(f"{kind} {n}", f"works_{kind}", shared) for n in range(count)], title=kind)
    assert labels_holding(word) == {"__KgNode__", "__KgPage__", "__KgCommit__", "__KgPassage__"}
    later(workspace, "purge", word)
    assert labels_holding(word) == set()
    assert len(names(workspace)) == 21


def test_a_purge_deletes_a_few_commits_at_a_time_and_can_be_cut_short(store, workspace, labels_holding, monkeypatch):
    def cut_short(connection, text, **given):
        if "DELETE" in text and next(allowed, None) is None:
            raise Unavailable("graph_unavailable", "Gone.")
        return query(connection, text, **given)

    word, query, allowed = f"x{workspace.name[::-1]}", Connection.query, iter([1])
    for number in range(40):
        write(store, workspace.name, {"row": Row(b"%d" % number)})
    add(workspace, "a", word)
    workspace.documents.purge("a", workspace.documents.next_order(), scrub=False)
    with monkeypatch.context() as failing, pytest.raises(Unavailable):
        failing.setattr(Connection, "query", cut_short)
        store.scrub()
    assert labels_holding(word) == {"__KgCommit__"}
    store.scrub()
    assert (labels_holding(word), store.peek(workspace.name, "row")) == (set(), b"39")
