"""The entries that the latest commits changed, and that the pages do not have yet.

A short document changes about a hundred entries, each in another page. So a commit only stores them in its own node,
and readers lay them over the pages. Every so often a commit is a checkpoint, which writes them all into the pages.
"""

import threading
from bisect import bisect_left
from collections import deque
from collections.abc import Callable, Sequence, Set
from functools import lru_cache, reduce
from typing import NamedTuple

import msgspec

from kgcore.stores.neo4j.connection import Connection
from kgcore.stores.neo4j.lease import Version
from kgcore.stores.neo4j.pages import COMMITS_BETWEEN, Changes, node_key, unpack

_KNOWN_WORKSPACES, _KNOWN_VERSIONS = 16, 3
_RUN_RATIO = 3
_REDO = f"{COMMITS_BETWEEN} WITH c ORDER BY c.key RETURN collect(c.redo)"


class Commit(msgspec.Struct, array_like=True, gc=False):
    """`paged` is the version that last wrote pages, which may be this one. `at` is in seconds since the epoch."""

    version: Version
    parent: Version
    paged: Version
    at: float
    changes: Changes


class Run(NamedTuple):
    """The changes of some consecutive commits, with their keys in order."""

    changes: Changes
    keys: list[str]

    def merged(self, later: "Run") -> "Run":
        added = [key for key in later.keys if key not in self.changes]
        return Run(self.changes | later.changes, sorted(self.keys + added))


class Log(NamedTuple):
    """All changes from the last checkpoint up to `version`. `since` is the time of the first, and `size` is in bytes.

    It never changes, so that each reader keeps its own. The next version shares its runs, of which the oldest is first.
    """

    version: Version
    paged: Version
    since: float | None = None
    size: int = 0
    runs: tuple[Run, ...] = ()

    def extended(self, commits: Sequence[Commit]) -> "Log":
        last, runs = commits[-1], [*self.runs]
        if last.version.is_checkpoint:
            return Log(last.version, last.version)
        changes: Changes = {}
        for commit in commits:
            changes |= commit.changes
        run = Run(changes, sorted(changes))
        # Only runs of like size are merged, so that a short commit does not copy a long log.
        while runs and len(runs[-1].keys) <= _RUN_RATIO * len(run.keys):
            run = runs.pop().merged(run)
        size = self.size + sum(size_of(commit.changes) for commit in commits)
        return Log(last.version, last.paged, self.since or commits[0].at, size, (*runs, run))

    def whole(self) -> Run:
        return reduce(Run.merged, self.runs, Run({}, []))

    def get(self, keys: Set[str]) -> Changes:
        return {key: run.changes[key] for run in self.runs for key in run.changes.keys() & keys}

    def laid_over(self, entries: list[tuple[str, bytes]], start: str, stop: str) -> list[tuple[str, bytes]]:
        """Takes what the pages hold from `start` to `stop`, and returns what the table does."""
        logged = {
            key: changes[key]
            for changes, keys in self.runs
            for key in keys[bisect_left(keys, start) : bisect_left(keys, stop)]
        }
        return sorted((key, value) for key, value in (dict(entries) | logged).items() if value) if logged else entries


def size_of(changes: Changes) -> int:
    return sum(map(len, changes)) + sum(map(len, filter(None, changes.values())))


class Logs:
    """Keeps the latest logs of the workspaces in use, so that a process reads each commit once."""

    def __init__(self, connection: Connection) -> None:
        self._connection = connection
        self._known: Callable[[str], tuple[deque[Log], threading.Lock]] = lru_cache(_KNOWN_WORKSPACES)(
            lambda workspace: (deque(maxlen=_KNOWN_VERSIONS), threading.Lock())
        )

    def add(self, workspace: str, log: Log) -> None:
        self._known(workspace)[0].append(log)

    def at(self, workspace: str, version: Version) -> Log | None:
        """Returns None if `version` is outdated, or was read while Neo4j was changing it."""
        if version.is_checkpoint:
            return Log(version, version)
        known, loading = self._known(workspace)
        if log := next((log for log in known.copy() if log.version == version), None):
            return log
        with loading:
            checkpoint = Version(version.checkpoint, None, version.checkpoint)
            earlier = (log for log in known.copy() if checkpoint.number < log.version.number <= version.number)
            base = max(earlier, key=lambda log: log.version.number, default=Log(checkpoint, checkpoint))
            if base.version == version:
                return base
            if log := self._read(workspace, base, version):
                known.append(log)
            else:
                known.clear()
            return log

    def _read(self, workspace: str, base: Log, version: Version) -> Log | None:
        after, until = (node_key(workspace, each.number) for each in (base.version, version))
        ((stored,),) = self._connection.query(_REDO, after=after, until=until)
        commits = [commit for data in stored if (commit := unpack(data, Commit))]
        is_whole = 0 < len(commits) == version.number - base.version.number and commits[-1].version == version
        # A database that was restored from a dump may have other commits under the same numbers.
        if is_whole and (base.version.is_checkpoint or commits[0].parent == base.version):
            return base.extended(commits)
        return None
