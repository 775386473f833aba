"""The graph store in one SQLite file, for any number of threads and processes on one host."""

import os
import sqlite3
import threading
import time
from collections.abc import Iterator, Sequence
from contextlib import AbstractContextManager, ExitStack, closing, contextmanager, suppress
from pathlib import Path

from filelock import FileLock

from kgcore.errors import Unavailable
from kgcore.stores import sqlite_passages, sqlite_scrub
from kgcore.stores.interface import FORMAT, Column, Difference, Range, check_format

_WAIT_SECONDS = 60
_CHECKPOINT_SECONDS = 1
_KEYS_PER_QUERY = 500
_IDLE_CONNECTIONS = 8

_SCHEMA = f"""
BEGIN IMMEDIATE;
CREATE TABLE workspaces (id INTEGER PRIMARY KEY, name TEXT NOT NULL UNIQUE);
CREATE TABLE rows (workspace INTEGER NOT NULL, key TEXT NOT NULL, a TEXT, b TEXT, c TEXT, value BLOB NOT NULL);
CREATE UNIQUE INDEX by_key ON rows (workspace, key);
CREATE INDEX by_a ON rows (workspace, a) WHERE a IS NOT NULL;
CREATE INDEX by_b ON rows (workspace, b) WHERE b IS NOT NULL;
CREATE INDEX by_c ON rows (workspace, c) WHERE c IS NOT NULL;
{sqlite_passages.SCHEMA}
PRAGMA user_version = {FORMAT};
COMMIT;
"""


class _Transaction:
    def __init__(self, connection: sqlite3.Connection, workspace: str) -> None:
        self._connection = connection
        found = connection.execute("SELECT id FROM workspaces WHERE name = ?", (workspace,)).fetchone()
        self._name = workspace
        self.passages = sqlite_passages.SqlitePassages(connection)
        self._id: int | None = found[0] if found else None

    def get(self, keys: Sequence[str]) -> dict[str, bytes]:
        found: dict[str, bytes] = {}
        for start in range(0, len(keys), _KEYS_PER_QUERY):
            batch = keys[start : start + _KEYS_PER_QUERY]
            query = f"SELECT key, value FROM rows WHERE workspace = ? AND key IN ({','.join('?' * len(batch))})"
            found.update(self._connection.execute(query, (self._id, *batch)))
        return found

    def scan(
        self, ranges: Sequence[Range], by: Column, limit: int, offset: int, containing: str | None, values: bool
    ) -> list[list[tuple[str, bytes]]]:
        value = "value" if values else "x''"
        query = f"SELECT {by}, {value} {_matching(by)} ORDER BY {by} LIMIT ?5 OFFSET ?6"
        return [
            self._connection.execute(query, (self._id, *within, containing, limit, offset)).fetchall()
            for within in ranges
        ]

    def count(self, within: Range, by: Column, containing: str | None) -> int:
        query = f"SELECT count(*) {_matching(by)}"
        return int(self._connection.execute(query, (self._id, *within, containing)).fetchone()[0])

    def apply(self, difference: Difference) -> None:
        if self._id is None:
            self._id = self._connection.execute("INSERT INTO workspaces (name) VALUES (?)", (self._name,)).lastrowid
        self.passages.write(difference.passages)
        rows = difference.rows
        # In key order, each page of the index is visited once.
        keys = sorted(rows)
        self._connection.executemany(
            "DELETE FROM rows WHERE workspace = ? AND key = ?", ((self._id, key) for key in keys if rows[key] is None)
        )
        self._connection.executemany(
            "INSERT INTO rows (workspace, key, value, a, b, c) VALUES (?, ?, ?, ?, ?, ?) ON CONFLICT (workspace, key) "
            "DO UPDATE SET value = excluded.value, a = excluded.a, b = excluded.b, c = excluded.c",
            ((self._id, key, *row) for key in keys if (row := rows[key]) is not None),
        )


def _matching(by: Column) -> str:
    return f"FROM rows WHERE workspace = ?1 AND {by} >= ?2 AND {by} < ?3 AND (?4 IS NULL OR instr(c, ?4))"


class SqliteGraph:
    def __init__(self, data_dir: Path) -> None:
        self._path = data_dir.expanduser().absolute() / sqlite_scrub.FILE_NAME
        self.address = os.path.realpath(self._path)
        self._idle: list[sqlite3.Connection] = []
        # SQLite waits for a lock by polling, so the threads of one process queue here first.
        self._write_lock = threading.Lock()

    @contextmanager
    def read_transaction(self, workspace: str) -> Iterator[_Transaction]:
        with self._read_connection() as connection:
            connection.execute("BEGIN")
            yield _Transaction(connection, workspace)

    @contextmanager
    def write_transaction(self, workspace: str) -> Iterator[_Transaction]:
        with self._write_lock, self._connection() as connection:
            connection.execute("BEGIN IMMEDIATE")
            yield _Transaction(connection, workspace)
            connection.commit()

    def can_write_now(self, workspace: str) -> bool:
        with suppress(sqlite3.Error), closing(sqlite3.connect(f"{self._path.as_uri()}?mode=rw", 0, uri=True)) as probe:
            probe.execute("BEGIN IMMEDIATE")
            return True
        return False

    def peek(self, workspace: str, key: str) -> bytes | None:
        with self.read_transaction(workspace) as reader:
            return reader.get([key]).get(key)

    def scrub(self) -> None:
        while not self._rewrite():
            time.sleep(sqlite_scrub.POLL_SECONDS)
        deadline = time.monotonic() + _WAIT_SECONDS
        while not self._empty_log():
            if time.monotonic() > deadline:
                raise self._unavailable("a long read keeps deleted text in its log; purge again when it has ended")
            time.sleep(_CHECKPOINT_SECONDS)

    def workspaces(self) -> list[str]:
        with self._read_connection() as connection:
            return [name for (name,) in connection.execute("SELECT name FROM workspaces ORDER BY name")]

    def marks(self, key: str) -> dict[str, object]:
        query = "SELECT name, value FROM workspaces CROSS JOIN rows ON workspace = id AND key = ?"
        with self._read_connection() as connection:
            return dict(connection.execute(query, (key,)))

    def ping(self) -> None:
        with self._connection():
            pass

    def close(self) -> None:
        with suppress(IndexError):
            while True:
                self._idle.pop().close()

    def _rewrite(self) -> bool:
        with self._write_lock, self._connection():
            return sqlite_scrub.rewrite(self._path)

    def _empty_log(self) -> bool:
        """Waits only briefly for readers, since SQLite keeps every writer out meanwhile."""
        with self._connection() as connection:
            # This does most of the copying, and holds up no writer.
            connection.execute("PRAGMA wal_checkpoint(PASSIVE)")
        with self._write_lock, self._connection() as connection:
            connection.execute(f"PRAGMA busy_timeout = {_CHECKPOINT_SECONDS * 1000}")
            try:
                return not connection.execute("PRAGMA wal_checkpoint(TRUNCATE)").fetchone()[0]
            finally:
                connection.execute(f"PRAGMA busy_timeout = {_WAIT_SECONDS * 1000}")

    def _read_connection(self) -> AbstractContextManager[sqlite3.Connection]:
        """Reads an empty in-memory database if the file is missing, so that a read never creates it."""
        try:
            self._path.stat()
        except FileNotFoundError:
            empty = sqlite3.connect(":memory:", isolation_level=None, check_same_thread=False)
            empty.executescript(_SCHEMA)
            return closing(empty)
        except OSError as error:
            raise self._unavailable(error) from error
        return self._connection()

    @contextmanager
    def _connection(self) -> Iterator[sqlite3.Connection]:
        try:
            connection = self._idle.pop()
        except IndexError:
            connection = self._connect()
        try:
            yield connection
        except sqlite3.DatabaseError as error:
            raise self._unavailable(error) from error
        finally:
            connection.rollback()
            if len(self._idle) < _IDLE_CONNECTIONS:
                self._idle.append(connection)
            else:
                connection.close()

    def _connect(self) -> sqlite3.Connection:
        try:
            self._path.parent.mkdir(parents=True, exist_ok=True)
            connection = sqlite3.connect(self._path, _WAIT_SECONDS, isolation_level=None, check_same_thread=False)
            with ExitStack() as on_failure:
                on_failure.callback(connection.close)
                self._prepare(connection)
                on_failure.pop_all()
        except (OSError, sqlite3.DatabaseError) as error:
            raise self._unavailable(error) from error
        return connection

    def _prepare(self, connection: sqlite3.Connection) -> None:
        def stored_format() -> int:
            return int(connection.execute("PRAGMA user_version").fetchone()[0])

        if not stored_format():
            # Changing the journal mode fails, instead of waiting, when two processes try it at once.
            with FileLock(self._path.with_suffix(".lock"), timeout=_WAIT_SECONDS):
                if not stored_format():
                    connection.execute("PRAGMA journal_mode = WAL")
                    connection.executescript(_SCHEMA)
        check_format(stored_format(), f"{self._path} (KGSTREAM_DATA_DIR)")
        if stored_format() < FORMAT:
            # From here on older releases refuse the file. Each workspace is migrated when it is first used.
            connection.executescript(
                f"BEGIN IMMEDIATE; {sqlite_passages.SCHEMA} PRAGMA user_version = {FORMAT}; COMMIT"
            )
        # A commit is followed by an acknowledgement, so it has to outlive a power cut.
        connection.executescript(
            "PRAGMA synchronous = FULL; PRAGMA secure_delete = ON; PRAGMA cache_size = -16000;"
            "PRAGMA journal_size_limit = 16000000"
        )

    def _unavailable(self, cause: object) -> Unavailable:
        return Unavailable("graph_unavailable", f"Cannot use the graph in {self._path} (KGSTREAM_DATA_DIR): {cause}.")
