"""A SQLite file in the data folder, for any number of threads and processes on one host."""

import sqlite3
import stat
import threading
from collections.abc import Iterator
from contextlib import ExitStack, closing, contextmanager, suppress
from pathlib import Path

from filelock import FileLock

from kgcore.errors import Unavailable, check_format

WAIT_SECONDS = 60
_IDLE_CONNECTIONS = 8
# A commit is followed by an acknowledgement, so it has to outlive a power cut.
_PRAGMAS = """
PRAGMA synchronous = FULL; PRAGMA secure_delete = ON; PRAGMA cache_size = -16000; PRAGMA journal_size_limit = 16000000
"""


class SqliteFile:
    """A subclass sets these. Its `schema` must also bring a file of an older format up to date."""

    name: str
    format: int
    schema: str
    page_bytes = 4096
    # These go into the errors.
    contents: str
    code: str

    def __init__(self, data_dir: Path) -> None:
        self.path = data_dir.expanduser().absolute() / self.name
        self._idle: list[sqlite3.Connection] = []
        # SQLite waits for a lock by polling, so the threads of one process queue here first.
        self._write_lock = threading.Lock()

    def close(self) -> None:
        with suppress(IndexError):
            while True:
                self._idle.pop().close()

    @contextmanager
    def _connection(self) -> Iterator[sqlite3.Connection]:
        """Lends a connection, and rolls back whatever the block has not committed."""
        try:
            connection = self._idle.pop()
        except IndexError:
            connection = self._connect()
        try:
            yield connection
        except sqlite3.Error as error:
            raise self._unavailable(error) from error
        finally:
            connection.rollback()
            if len(self._idle) < _IDLE_CONNECTIONS:
                self._idle.append(connection)
            else:
                connection.close()

    def _connect(self) -> sqlite3.Connection:
        try:
            self.path.parent.mkdir(parents=True, exist_ok=True)
            connection = sqlite3.connect(self.path, WAIT_SECONDS, isolation_level=None, check_same_thread=False)
            with ExitStack() as on_failure:
                self._prepare(on_failure.enter_context(closing(connection)))
                on_failure.pop_all()
        except (OSError, sqlite3.Error) as error:
            raise self._unavailable(error) from error
        return connection

    def _prepare(self, connection: sqlite3.Connection) -> None:
        (found,) = connection.execute("PRAGMA user_version").fetchone()
        check_format(f"{self.path} (KGSTREAM_DATA_DIR)", found, self.format)
        if found < self.format:
            # Changing the journal mode fails, instead of waiting, when two processes try it at once.
            with FileLock(lock := self.path.with_suffix(".lock"), timeout=WAIT_SECONDS):
                # SQLite lets no group write, whatever the umask. The lock's file shows what the umask allows.
                if not found:
                    with suppress(OSError):
                        self.path.chmod(self.path.stat().st_mode | lock.stat().st_mode & stat.S_IWGRP)
                # From here on older releases refuse the file.
                connection.executescript(
                    f"PRAGMA page_size = {self.page_bytes}; PRAGMA journal_mode = WAL;"
                    f"BEGIN IMMEDIATE; {self.schema} PRAGMA user_version = {self.format}; COMMIT"
                )
        connection.executescript(_PRAGMAS)

    def _unavailable(self, cause: object) -> Unavailable:
        return Unavailable(self.code, f"Cannot use {self.contents} in {self.path} (KGSTREAM_DATA_DIR): {cause}.")
