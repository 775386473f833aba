"""The vectors of each workspace, in one collection for its entities and another for its passages.

A search for entities first applies their queue. Passages are slower to embed, so no reader waits for theirs.
"""

import logging
import math
import random
import threading
import time
from collections.abc import Sequence
from typing import TYPE_CHECKING

import msgspec

from kgcore.embedding.model import Vector
from kgcore.errors import KgError, Problem, Unavailable
from kgcore.model.graph import Entity
from kgcore.query.vector_mirror import BATCH, Mirror, check_embedder
from kgcore.record.vector_queue import text_of
from kgcore.record.workspace import Workspace
from kgcore.settings import QdrantSettings
from kgcore.stores.vectors.collection import Host, collection_name

if TYPE_CHECKING:
    from kgcore.embedding.embedder import Embedder

# A process that is closing waits for the batch in hand, which takes the built-in model about a third of a second.
PASSAGE_BATCH = 32
_SHUFFLED_BATCHES = 64

log = logging.getLogger(__name__)


class SyncResult(msgspec.Struct, frozen=True):
    """`indexed` counts the entities whose vectors were written. `failed` names each that could not be embedded."""

    indexed: int = 0
    failed: tuple[Problem, ...] = ()


class VectorIndex:
    def __init__(self, settings: QdrantSettings, embedder: "Embedder") -> None:
        self.embedder = embedder
        self._settings = settings
        self._host: Host | None = None
        self._lock = threading.Lock()
        self._syncing: dict[str, threading.RLock] = {}
        self._background: dict[str, threading.Thread] = {}
        self._closing = False

    def check(self, workspace: Workspace) -> None:
        """Refuses an embedder other than the one that the workspace was indexed with."""
        check_embedder(workspace, self.embedder)

    def sync(self, workspace: Workspace) -> SyncResult:
        """Applies the queued changes of entities. If it raises `Unavailable`, those not yet applied stay queued."""
        if workspace.in_snapshot:
            # A snapshot's state may be old.
            self.check(workspace)
            return SyncResult()
        with self._sync_lock(workspace):
            self.check(workspace)
            if _is_unused(workspace):
                return SyncResult()
            mirror = self.entities(workspace)
            mirror.prepare()
            mirror.apply_queue()
            if mirror.requeue_if_miscounted():
                mirror.apply_queue()
        failed = [id for id, usable in mirror.written.items() if not usable]
        for id in failed:
            log.warning("Entity %s could not be embedded, and is found by name only.", id)
        problems = tuple(map(_not_embedded, workspace.graph.entities_by_id(failed))) if failed else ()
        return SyncResult(len(mirror.written) - len(failed), problems)

    def update(self, workspace: Workspace, seconds: float) -> None:
        """Applies both queues, if they hold anything. Passages that take over `seconds` go on in the background."""
        if workspace.vector_queue.pending(1):
            self.sync(workspace)
        if workspace.passage_queue.pending(1) and (workspace.in_snapshot or not self.sync_passages(workspace, seconds)):
            self.sync_passages_later(workspace)

    def sync_passages(self, workspace: Workspace, seconds: float = math.inf) -> bool:
        """Embeds queued passages, and starts no further batch after `seconds`. Tells whether it finished."""
        self.check(workspace)
        if not (workspace.passage_queue.total() or workspace.passage_queue.pending(1)):
            return True
        deadline, mirror = time.monotonic() + seconds, self.passages(workspace)
        mirror.prepare()
        while (pending := self._pending_batches(mirror)) or mirror.requeue_if_miscounted():
            for number, batch in enumerate(pending, 1):
                mirror.apply(batch)
                mirror.written.clear()
                if self._closing or time.monotonic() > deadline:
                    return number == len(pending) and not mirror.queue.pending(1)
        return True

    def sync_passages_later(self, workspace: Workspace) -> None:
        """Embeds queued passages in a thread, until they are done or the index is closed."""

        def run() -> None:
            try:
                self.sync_passages(workspace)
            except KgError as error:
                log.warning("The vectors of passages stay queued. %s", error)

        with self._lock:
            self._background = {name: thread for name, thread in self._background.items() if thread.is_alive()}
            if workspace.name not in self._background and not self._closing:
                self._background[workspace.name] = thread = threading.Thread(target=run, name="passages", daemon=True)
                thread.start()

    def reindex(self, workspace: Workspace, *, missing: bool = False) -> SyncResult:
        """Embeds every entity and passage with the configured embedder, or only those whose vector is `missing`."""
        with self._sync_lock(workspace):
            if not missing:
                self._start_afresh(workspace)
            result = self.sync(workspace)
        self.sync_passages(workspace)
        return result

    def purge(self, workspace: Workspace) -> None:
        """Erases every outdated vector, also from the embedded index's files. That needs no embedder."""
        with self._sync_lock(workspace):
            indexed = workspace.vector_queue.embedder() is not None
            for queue, open_mirror in (workspace.vector_queue, self.entities), (workspace.passage_queue, self.passages):
                pending = queue.pending(queue.size())
                gone = queue.gone(pending)
                if indexed:
                    mirror = open_mirror(workspace)
                    mirror.erase_outdated(pending)
                    mirror.collection.scrub()
                queue.applied({id: pending[id] for id in gone})
            try:
                if indexed:
                    self.sync(workspace)
            except Unavailable as error:
                log.warning("The purged vectors are erased, but others stay queued. %s", error)

    def nearest(self, workspace: Workspace, text: str, limit: int) -> list[tuple[Entity, float]]:
        """Applies the queue, then returns the entities closest in meaning, each with its cosine similarity."""
        self._catch_up(workspace)
        if _is_unused(workspace) or not (mirror := self.entities(workspace)).collection.schema():
            return []
        [vector] = self.embedder.embed([text])
        if not vector.any() or not mirror.check_width(len(vector)):
            return []
        for _ in range(3):
            matches = mirror.collection.nearest(vector, limit)
            entities = {entity.id: entity for entity in workspace.graph.entities_by_id([m.id for m in matches])}
            texts = {match.id: text_of(entities[match.id]) if match.id in entities else None for match in matches}
            stale = {match.id: texts[match.id] for match in matches if match.digest != mirror.digest(texts[match.id])}
            if not stale or workspace.in_snapshot:
                break
            mirror.write_until_current(stale)
        return [(entities[match.id], match.score) for match in matches if match.id not in stale]

    def vectors(self, workspace: Workspace, entity_ids: Sequence[str]) -> dict[str, Vector]:
        """Applies the queue, then returns the vectors of those entities that have one."""
        self._catch_up(workspace)
        return self.entities(workspace).collection.vectors(entity_ids) if entity_ids else {}

    def passages_ready(self, workspace: Workspace) -> bool:
        """Tells whether every passage has its vector. If not, they are made in the background."""
        queue = workspace.passage_queue
        total = queue.total()
        if not queue.pending(1) and (not total or total == self.passages(workspace).collection.count()):
            return True
        self.sync_passages_later(workspace)
        return False

    def nearest_passages(
        self, workspace: Workspace, vector: Vector, limit: int, among: Sequence[str] | None = None
    ) -> list[str]:
        """Returns ids, best first, of the passages that have a vector. Some may have left the record since."""
        self.check(workspace)
        if not vector.any() or not (mirror := self.passages(workspace)).check_width(len(vector)):
            return []
        return [match.id for match in mirror.collection.nearest(vector, limit, among)]

    def passage_vectors(self, workspace: Workspace, ids: Sequence[str]) -> dict[str, Vector]:
        return self.passages(workspace).collection.vectors(ids)

    def entities(self, workspace: Workspace) -> Mirror:
        collection = self._open_host().collection(collection_name(workspace.name))
        return Mirror(workspace, workspace.vector_queue, collection, self.embedder)

    def passages(self, workspace: Workspace) -> Mirror:
        collection = self._open_host().collection(f"{collection_name(workspace.name)}.passages")
        return Mirror(workspace, workspace.passage_queue, collection, self.embedder)

    def ping(self) -> None:
        self._open_host().ping()

    def close(self) -> None:
        with self._lock:
            self._closing = True
        for thread in self._background.values():
            thread.join()
        with self._lock:
            host, self._host, self._closing = self._host, None, False
        if host:
            host.close()

    def _catch_up(self, workspace: Workspace) -> None:
        """A reader that would wait for a commit, or may not write, indexes one batch and leaves it queued."""
        self.check(workspace)
        if workspace.in_snapshot or _is_unused(workspace):
            return
        if workspace.can_write_now():
            self.sync(workspace)
        else:
            mirror = self.entities(workspace)
            mirror.write_until_current(mirror.queue.texts(mirror.queue.pending(BATCH)))

    def _start_afresh(self, workspace: Workspace) -> None:
        # Fail before changing anything if the embedder does not work, or if a collection is another program's.
        self.embedder.embed(["word"])
        mirrors = self.entities(workspace), self.passages(workspace)
        existing = [mirror.collection for mirror in mirrors if mirror.collection.schema()]
        for mirror in mirrors:
            mirror.queue.queue_all()
        workspace.vector_queue.set_embedder(self.embedder.identity)
        for collection in existing:
            collection.drop()

    def _pending_batches(self, mirror: Mirror) -> list[dict[str, str]]:
        """The order is random, so that processes that work on one queue seldom embed the same passage."""
        pending = list(mirror.queue.pending(_SHUFFLED_BATCHES * PASSAGE_BATCH).items())
        random.shuffle(pending)
        return [dict(pending[start : start + PASSAGE_BATCH]) for start in range(0, len(pending), PASSAGE_BATCH)]

    def _sync_lock(self, workspace: Workspace) -> threading.RLock:
        return self._syncing.setdefault(workspace.name, threading.RLock())

    def _open_host(self) -> Host:
        with self._lock:
            if not self._host and self._settings.qdrant_url:
                from kgcore.stores.vectors.server import ServerHost

                self._host = ServerHost(self._settings)
            elif not self._host:
                from kgcore.stores.vectors.embedded import EmbeddedHost

                self._host = EmbeddedHost(self._settings.data_dir)
            return self._host


def _is_unused(workspace: Workspace) -> bool:
    """Whether the workspace never held anything. Its name may be mistyped, so a read must create nothing."""
    queue = workspace.vector_queue
    return queue.embedder() is None and not queue.pending(1) and not queue.total()


def _not_embedded(entity: Entity) -> Problem:
    message = f"The embedder gave no usable vector for {entity.name!r} ({entity.id}). It is found by name only."
    return Problem("not_embedded", message)
