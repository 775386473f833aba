"""Shares one embedded collection, a shard of Qdrant Edge, between the processes of a host.

- A process holds `NAME.held` only during one use, so an idle one blocks nobody. It waits for that lock while it holds
  `NAME.wanted`, so a busy process cannot keep a waiter out for longer than its turn.
- A shard stays open between uses, but the engine assumes that it is alone: it does not see what others write, and it
  saves its state when it closes. So whoever opens a shard first takes its files from the last user (`_take_over`). A
  process that finds its path gone opens the shard again, and what it saves on closing the outdated one goes nowhere.
- `index.json` names the shard's folder. A new shard takes effect when that file is replaced, so never in part.
"""

import logging
import shutil
import threading
import time
import uuid
from collections.abc import Iterable, Iterator
from contextlib import closing, contextmanager, suppress
from pathlib import Path

import msgspec
import qdrant_edge as edge
from filelock import FileLock, Timeout

from kgcore.errors import check_format
from kgcore.stores.vectors.collection import VectorSchema

log = logging.getLogger(__name__)

FORMAT = 2
TIMEOUT_SECONDS = 60.0
# An idle shard is closed, which frees its memory, and its files if another process has replaced them.
IDLE_SECONDS = 30.0
_POLL_SECONDS, _TURN_SECONDS = 0.005, 0.1


class _Format(msgspec.Struct):
    kgstream_format: int


class _Manifest(_Format):
    schema: VectorSchema
    shard: uuid.UUID


class ShardFolder:
    """Use `shard`, `schema` and the methods that change them only inside `held`."""

    def __init__(self, folder: Path, locks: Path) -> None:
        self.folder = folder
        self.shard: edge.EdgeShard | None = None
        self.schema: VectorSchema | None = None
        self._manifest = folder / "index.json"
        self._held = FileLock(f"{locks}.held", thread_local=False)
        self._wanted = FileLock(f"{locks}.wanted", thread_local=False)
        self._mutex = threading.RLock()
        self._path: Path | None = None
        self._last_used = self._turn_ends = 0.0
        self._closed = threading.Event()

    @contextmanager
    def held(self) -> Iterator[None]:
        """Keep the block short, since others wait for it. Raises `TimeoutError` if the holder never lets go."""
        with self._mutex:
            self._acquire()
            try:
                if not (self._path and self._path.exists()):
                    self._open()
                yield
            except BaseException:
                self.close()
                raise
            finally:
                self._last_used = time.monotonic()
                self._held.release()

    def update(self, operation: edge.UpdateOperation) -> None:
        if self.shard is None:
            raise OSError("another process has just dropped it")
        self.shard.update(operation)
        self.shard.flush()

    def add_deleted(self, points: int) -> int:
        """Returns how many points have been deleted from this shard in all. A file counts them, with a byte each."""
        with (self.folder / "deleted").open("ab") as tally:
            tally.write(bytes(points))
            return tally.tell()

    def replace(self, schema: VectorSchema, batches: Iterable[list[edge.Point]] = ()) -> None:
        """Writes a new shard of these points, and then deletes everything else in the folder."""
        manifest = _Manifest(FORMAT, schema, uuid.uuid4())
        parent = self.folder / str(manifest.shard)
        (path := parent / "new").mkdir(parents=True)
        config = edge.EdgeConfig(
            edge.EdgeVectorParams(schema.width, edge.Distance.Cosine, on_disk=True),
            # A search reads every vector, so it is exact. An HNSW graph would take 1 ms a point, all in one use.
            optimizers=edge.EdgeOptimizersConfig(indexing_threshold=0),
            max_search_threads=1,
            # The record's queue serves as the log: a change leaves it only after the flush.
            wal_enabled=False,
        )
        with closing(edge.EdgeShard.create(str(path), config)) as shard:
            for points in batches:
                shard.update(edge.UpdateOperation.upsert_points(points))
            shard.flush()
        (draft := self.folder / "draft.json").write_bytes(msgspec.json.encode(manifest))
        self.close()
        draft.replace(self._manifest)
        for other in set(self.folder.iterdir()) - {parent, self._manifest}:
            shutil.rmtree(other) if other.is_dir() else other.unlink()
        self._open()

    def remove(self) -> None:
        self.close()
        self._manifest.unlink(missing_ok=True)
        if self.folder.exists():
            shutil.rmtree(self.folder)

    def close(self) -> None:
        with self._mutex:
            shard, self.shard, self.schema, self._path = self.shard, None, None, None
            self._closed.set()
            if shard is not None:
                shard.close()

    def close_if_unused(self, seconds: float = 0.0) -> None:
        if self._mutex.acquire(blocking=False):
            try:
                if time.monotonic() - self._last_used >= seconds:
                    self.close()
            finally:
                self._mutex.release()

    def _acquire(self) -> None:
        """For a short turn the lock is taken again without queueing, which halves the cost of a run of small reads."""
        if time.monotonic() < self._turn_ends:
            with suppress(Timeout):
                self._held.acquire(blocking=False)
                return
        with self._wanted.acquire(timeout=TIMEOUT_SECONDS, poll_interval=_POLL_SECONDS):
            self._held.acquire(timeout=TIMEOUT_SECONDS, poll_interval=_POLL_SECONDS)
        self._turn_ends = time.monotonic() + _TURN_SECONDS

    def _open(self) -> None:
        self.close()
        if not self._manifest.exists():
            return
        content = self._manifest.read_bytes()
        try:
            check_format("The vector index", msgspec.json.decode(content, type=_Format).kgstream_format, FORMAT)
            manifest = msgspec.json.decode(content, type=_Manifest)
            [former] = self.folder.glob(f"{manifest.shard}/[!.]*")
            path = _take_over(former)
            self.shard, self.schema, self._path = edge.EdgeShard.load(str(path)), manifest.schema, path
        except Exception as error:  # Qdrant Edge has no type of error of its own.
            if not _is_damage(error):
                raise
            log.warning("The vector index in %s is damaged, and is rebuilt from the graph.", self.folder)
            self.remove()
        else:
            self._closed = threading.Event()
            threading.Thread(target=self._close_when_idle, args=(self._closed,), name="shard", daemon=True).start()

    def _close_when_idle(self, closed: threading.Event) -> None:
        while not closed.wait(IDLE_SECONDS / 2):
            self.close_if_unused(IDLE_SECONDS)


def _take_over(former: Path) -> Path:
    """Moves a shard to a new path, and replaces its files with copies, as the last user may have them mapped.

    The large files of vectors and payloads stay, since a shard with nothing to flush does not write to them.
    """
    path = former.rename(former.with_name(uuid.uuid4().hex))
    for file in list(path.rglob("*")):
        if file.is_file() and not file.name.startswith(("chunk_", "page_", "matrix")):
            shutil.copyfile(file, path.with_name(".copy")).replace(file)
    return path


def _is_damage(error: Exception) -> bool:
    """A missing file is damage. Any other refusal by the system, such as too many open files, may pass."""
    passing = "(os error " in str(error) and "(os error 2)" not in str(error)
    return isinstance(error, ValueError | msgspec.DecodeError) or (type(error) is Exception and not passing)
