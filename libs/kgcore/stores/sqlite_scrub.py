"""Rewrites the SQLite graph after a purge, and gives way to removals.

`secure_delete` misses the copies that rebalancing leaves in the unused part of a live page, so only VACUUM erases
everything. It keeps all writers out for as long as it takes to copy the file, and its last phase ignores interrupts.
So it runs in a child process, which is killed when a removal arrives. SQLite rolls that back like any crash.
"""

import subprocess
import sys
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path
from sqlite3 import OperationalError

from kgcore.file_lock import is_marked, marked
from kgcore.stores.sqlite_file import WAIT_SECONDS
from kgcore.stores.sqlite_passages import SCRUB

FILE_NAME = "graph.sqlite"
POLL_SECONDS = 0.05

_MARK = "removing/mark"
_REWRITE = f"""
import sqlite3, sys
try:
    sqlite3.connect(sys.argv[1], {WAIT_SECONDS}).executescript("PRAGMA secure_delete = ON; {SCRUB}; VACUUM")
except sqlite3.Error as error:
    sys.exit(str(error))
"""


@contextmanager
def ahead_of_scrub(data_dir: Path) -> Iterator[None]:
    """Stops any scrub of the folder's graph, in any process, for the length of the block."""
    folder = data_dir.expanduser()
    with ExitStack() as stack:
        # A mark that cannot be made, as on a full disk, only means that the block may have to wait.
        with suppress(OSError):
            if (folder / FILE_NAME).exists():
                stack.enter_context(marked(folder / _MARK))
        yield


def rewrite(path: Path) -> bool:
    """Returns False if it gave way, and must be called again."""
    if is_marked(mark := path.parent / _MARK):
        return False
    command = [sys.executable, "-P", "-c", _REWRITE, str(path)]
    with subprocess.Popen(command, stdin=subprocess.DEVNULL, stderr=subprocess.PIPE, text=True) as child:
        try:
            while not is_marked(mark):
                with suppress(subprocess.TimeoutExpired):
                    cause = child.communicate(timeout=POLL_SECONDS)[1].strip()
                    if child.returncode:
                        raise OperationalError(cause or "its rewrite was interrupted")
                    return True
        finally:
            child.kill()
    return False
