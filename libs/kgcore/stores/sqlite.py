"""The graph store in one SQLite file."""

import math
import os
import sqlite3
import time
from collections.abc import Iterator, Sequence
from contextlib import AbstractContextManager, closing, contextmanager, suppress
from pathlib import Path

from kgcore.stores import sqlite_passages, sqlite_scrub
from kgcore.stores.interface import FORMAT, Column, Difference, Range
from kgcore.stores.sqlite_file import WAIT_SECONDS, SqliteFile

_CHECKPOINT_SECONDS = 1
_KEYS_PER_QUERY = 500

# This only adds what an older file lacks. Each of its workspaces is migrated when it is first used.
_SCHEMA = f"""
CREATE TABLE IF NOT EXISTS workspaces (id INTEGER PRIMARY KEY, name TEXT NOT NULL UNIQUE);
CREATE TABLE IF NOT EXISTS rows (
  workspace INTEGER NOT NULL, key TEXT NOT NULL, a TEXT, b TEXT, c TEXT, value BLOB NOT NULL);
CREATE UNIQUE INDEX IF NOT EXISTS by_key ON rows (workspace, key);
CREATE INDEX IF NOT EXISTS by_a ON rows (workspace, a) WHERE a IS NOT NULL;
CREATE INDEX IF NOT EXISTS by_b ON rows (workspace, b) WHERE b IS NOT NULL;
CREATE INDEX IF NOT EXISTS by_c ON rows (workspace, c) WHERE c IS NOT NULL;
{sqlite_passages.SCHEMA}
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


class SqliteGraph(SqliteFile):
    name, contents, code = sqlite_scrub.FILE_NAME, "the graph", "graph_unavailable"
    format, schema = FORMAT, _SCHEMA

    def __init__(self, data_dir: Path) -> None:
        super().__init__(data_dir)
        self.address = os.path.realpath(self.path)
        self._rewrite_began = -math.inf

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
        with suppress(sqlite3.Error), closing(sqlite3.connect(f"{self.path.as_uri()}?mode=rw", 0, uri=True)) as probe:
            probe.execute("BEGIN IMMEDIATE")
            return True
        return False

    def peek(self, workspace: str, key: str) -> bytes | None:
        with self.read_transaction(workspace) as reader:
            return reader.get([key]).get(key)

    def scrub(self) -> None:
        asked = time.monotonic()
        while not self._rewrite(asked):
            time.sleep(sqlite_scrub.POLL_SECONDS)
        deadline = time.monotonic() + WAIT_SECONDS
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

    def _rewrite(self, asked: float) -> bool:
        """Purges that have waited here together share one rewrite."""
        with self._write_lock, self._connection():
            began = time.monotonic()
            if self._rewrite_began < asked and sqlite_scrub.rewrite(self.path):
                self._rewrite_began = began
            return self._rewrite_began >= asked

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
                connection.execute(f"PRAGMA busy_timeout = {WAIT_SECONDS * 1000}")

    def _read_connection(self) -> AbstractContextManager[sqlite3.Connection]:
        """Reads an empty in-memory database if the file is missing, so that a read never creates it."""
        try:
            self.path.stat()
        except FileNotFoundError:
            empty = sqlite3.connect(":memory:", isolation_level=None, check_same_thread=False)
            empty.executescript(_SCHEMA)
            return closing(empty)
        except OSError as error:
            raise self._unavailable(error) from error
        return self._connection()
