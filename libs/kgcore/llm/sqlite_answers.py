"""Saved answers in one SQLite file, shared by any number of processes on a host."""

import asyncio
import sqlite3
from contextlib import AsyncExitStack

from kgcore.file_lock import hold_lock
from kgcore.llm.answers import Make, Test, request_key
from kgcore.stores.sqlite_file import SqliteFile


class SqliteAnswers(SqliteFile):
    name, contents, code = "answers.sqlite", "the saved answers", "answers_unavailable"
    # Format 2 has the same table, but its answers may carry labels.
    format = 2
    # `secure_delete` zeroes freed pages, but not the stale copies that rebalancing leaves in live ones. A page's worth
    # of padding pushes each answer out to overflow pages, which never move. For the same reason ids are digests.
    page_bytes = 512
    schema = """
    CREATE TABLE IF NOT EXISTS answers (
      owner TEXT NOT NULL, key TEXT NOT NULL, padding BLOB, answer BLOB NOT NULL, PRIMARY KEY (owner, key));
    """

    async def get(self, workspace: str, document: str, key: str) -> bytes | None:
        def read() -> bytes | None:
            query = "SELECT answer FROM answers WHERE owner = ? AND key = ?"
            with self._connection() as connection:
                row = connection.execute(query, (_owner(workspace, document), key)).fetchone()
            return row[0] if row else None

        return await asyncio.to_thread(read)

    async def put(self, workspace: str, document: str, key: str, answer: bytes, *, replace: bool = True) -> bool:
        def write() -> bool:
            statement = f"INSERT OR {'REPLACE' if replace else 'IGNORE'} INTO answers VALUES (?, ?, zeroblob(?), ?)"
            values = _owner(workspace, document), key, self.page_bytes, answer
            with self._write_lock, self._connection() as connection:
                return connection.execute(statement, values).rowcount > 0

        return await asyncio.to_thread(write)

    async def obtain(self, workspace: str, document: str, key: str, usable: Test, make: Make) -> bytes:
        if (value := await self.get(workspace, document, key)) is not None and usable(value):
            return value
        lock = self.path.with_name("asking") / request_key([workspace, document, key])[:32]
        async with AsyncExitStack() as stack:
            try:
                await stack.enter_async_context(hold_lock(lock))
            except OSError as error:
                raise self._unavailable(error) from None
            # Another process may have made the value while this one waited for the lock.
            if (value := await self.get(workspace, document, key)) is None or not usable(value):
                await self.put(workspace, document, key, value := await make(value))
            return value

    async def forget(self, workspace: str, document: str, unwanted: Test) -> None:
        def erase() -> None:
            statement = "DELETE FROM answers WHERE owner = ? AND unwanted(answer)"
            with self._write_lock, self._connection() as connection:
                connection.create_function("unwanted", 1, unwanted)
                connection.execute(statement, (_owner(workspace, document),))
                if connection.execute("PRAGMA wal_checkpoint(TRUNCATE)").fetchone()[0]:
                    raise sqlite3.OperationalError("another process holds its log, so erased answers are still there")

        await asyncio.to_thread(erase)


def _owner(workspace: str, document: str) -> str:
    return request_key([workspace, document])[:32]
