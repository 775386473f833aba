"""Saved answers in one SQLite file, shared by any number of processes on a host."""

import asyncio
import sqlite3
import threading
from collections.abc import AsyncIterator, Callable
from contextlib import AsyncExitStack, asynccontextmanager
from pathlib import Path
from typing import TypeVar

from filelock import FileLock

from kgcore.errors import Unavailable
from kgcore.file_lock import hold_lock
from kgcore.llm.answers import Make, Test, request_key

# Format 2 has the same table, but its answers may carry labels.
FORMAT = 2
_BUSY_SECONDS = 60
# `secure_delete` zeroes freed pages, but not the stale copies that rebalancing leaves in live ones. A page's worth of
# padding pushes each answer out to overflow pages, which never move. For the same reason ids are stored as digests.
_PAGE_BYTES = 512
_SCHEMA = f"""
    PRAGMA page_size = {_PAGE_BYTES};
    PRAGMA journal_mode = WAL;
    BEGIN;
    CREATE TABLE answers (owner TEXT NOT NULL, key TEXT NOT NULL, padding BLOB, answer BLOB NOT NULL,
                          PRIMARY KEY (owner, key));
    PRAGMA user_version = {FORMAT};
    COMMIT;
"""

T = TypeVar("T")


class SqliteAnswers:
    def __init__(self, data_dir: Path) -> None:
        self._path = data_dir.expanduser().absolute() / "answers.sqlite"
        self._lock = threading.Lock()
        self._connection: sqlite3.Connection | None = None

    @property
    def exists(self) -> bool:
        return self._path.exists()

    async def get(self, workspace: str, document: str, key: str) -> bytes | None:
        query, values = "SELECT answer FROM answers WHERE owner = ? AND key = ?", (_owner(workspace, document), key)
        row = await self._run(lambda connection: connection.execute(query, values).fetchone())
        return row[0] if row else None

    async def put(self, workspace: str, document: str, key: str, answer: bytes, *, replace: bool = True) -> bool:
        conflict = "REPLACE" if replace else "IGNORE"
        statement = f"INSERT OR {conflict} INTO answers VALUES (?, ?, zeroblob({_PAGE_BYTES}), ?)"
        values = (_owner(workspace, document), key, answer)
        return await self._run(lambda connection: connection.execute(statement, values).rowcount > 0)

    async def obtain(self, workspace: str, document: str, key: str, usable: Test, make: Make) -> bytes:
        if (value := await self.get(workspace, document, key)) is not None and usable(value):
            return value
        async with self._exclusive(workspace, document, key):
            # Another process may have made the value while this one waited for the lock.
            if (value := await self.get(workspace, document, key)) is None or not usable(value):
                await self.put(workspace, document, key, value := await make(value))
            return value

    async def forget(self, workspace: str, document: str, unwanted: Test) -> None:
        def erase(connection: sqlite3.Connection) -> None:
            connection.create_function("unwanted", 1, unwanted)
            statement = "DELETE FROM answers WHERE owner = ? AND unwanted(answer)"
            connection.execute(statement, (_owner(workspace, document),))
            busy, _, _ = connection.execute("PRAGMA wal_checkpoint(TRUNCATE)").fetchone()
            if busy:
                raise sqlite3.OperationalError("another process holds its log, so erased answers are still there")

        await self._run(erase)

    @asynccontextmanager
    async def _exclusive(self, workspace: str, document: str, key: str) -> AsyncIterator[None]:
        path = self._path.with_name("asking") / request_key([workspace, document, key])[:32]
        async with AsyncExitStack() as stack:
            try:
                await stack.enter_async_context(hold_lock(path))
            except OSError as error:
                raise self._unavailable(error) from None
            yield

    def close(self) -> None:
        with self._lock:
            if self._connection:
                self._connection.close()
            self._connection = None

    async def _run(self, work: Callable[[sqlite3.Connection], T]) -> T:
        def run() -> T:
            with self._lock:
                self._connection = self._connection or self._open()
                return work(self._connection)

        try:
            return await asyncio.to_thread(run)
        except (sqlite3.Error, OSError) as error:
            raise self._unavailable(error) from None

    def _unavailable(self, error: Exception) -> Unavailable:
        message = f"Cannot use the saved answers in {self._path} (KGSTREAM_DATA_DIR): {error}."
        return Unavailable("answers_unavailable", message)

    def _open(self) -> sqlite3.Connection:
        self._path.parent.mkdir(parents=True, exist_ok=True)
        # SQLite does not wait for another process while it switches a new file to WAL.
        with FileLock(self._path.with_suffix(".lock")):
            connection = sqlite3.connect(self._path, _BUSY_SECONDS, isolation_level=None, check_same_thread=False)
            try:
                self._prepare(connection)
            except BaseException:
                connection.close()
                raise
        return connection

    def _prepare(self, connection: sqlite3.Connection) -> None:
        (version,) = connection.execute("PRAGMA user_version").fetchone()
        if version > FORMAT:
            raise Unavailable(
                "newer_format",
                f"{self._path} has format {version}, and this kgstream reads up to {FORMAT}. "
                "Upgrade kgstream, or change KGSTREAM_DATA_DIR.",
            )
        if version == 0:
            connection.executescript(_SCHEMA)
        elif version < FORMAT:
            connection.execute(f"PRAGMA user_version = {FORMAT}")
        connection.executescript("PRAGMA secure_delete = ON; PRAGMA synchronous = FULL;")


def _owner(workspace: str, document: str) -> str:
    return request_key([workspace, document])[:32]
