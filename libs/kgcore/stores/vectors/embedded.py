"""Keeps collections in the data folder, with Qdrant's engine running in this process."""

import threading
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import qdrant_edge as edge
from numpy.typing import NDArray

from kgcore.errors import KgError, Unavailable
from kgcore.stores.vectors.collection import Collection, Match, VectorSchema, pages, point_id
from kgcore.stores.vectors.shard_folder import ShardFolder

# Each open collection has files mapped into memory, and a few threads.
MOST_OPEN = 16
_PAGE, _LEAST_RECLAIMED = 2000, 1000


class EmbeddedHost:
    def __init__(self, data_dir: Path) -> None:
        self._root = data_dir
        self._folders: dict[str, ShardFolder] = {}
        self._mutex = threading.Lock()

    def collection(self, name: str) -> "EmbeddedCollection":
        with self._mutex:
            # The lock files are in another folder, so that they survive if the user deletes the index.
            paths = self._root / "vectors" / name, self._root / "locks" / name
            self._folders[name] = folder = self._folders.pop(name, None) or ShardFolder(*paths)
            least_recent = list(self._folders.values())[:-MOST_OPEN]
        for other in least_recent:
            other.close_if_unused()
        return EmbeddedCollection(folder)

    def ping(self) -> None:
        with _as_unavailable():
            (self._root / "vectors").mkdir(parents=True, exist_ok=True)

    def close(self) -> None:
        for folder in list(self._folders.values()):
            folder.close()


class EmbeddedCollection(Collection):
    def __init__(self, folder: ShardFolder) -> None:
        self._folder = folder

    def schema(self) -> VectorSchema | None:
        with self._shard():
            return self._folder.schema

    def create(self, schema: VectorSchema) -> None:
        with self._shard() as shard:
            if shard is None:
                self._folder.replace(schema)

    def drop(self) -> None:
        with self._shard():
            self._folder.remove()

    def count(self) -> int:
        with self._shard() as shard:
            return shard.info().points_count if shard else 0

    def write(self, digests: Mapping[str, str], vectors: NDArray[np.float32]) -> None:
        points = [
            edge.Point(point_id(id), vector.tolist() if vector.any() else {}, {"id": id, "digest": digest})
            for (id, digest), vector in zip(digests.items(), vectors, strict=True)
        ]
        with self._shard():
            self._folder.update(edge.UpdateOperation.upsert_points(points))

    def delete(self, ids: Sequence[str]) -> None:
        with self._shard() as shard:
            self._folder.update(edge.UpdateOperation.delete_points([*map(point_id, ids)]))
            wasteful = shard and self._folder.add_deleted(len(ids)) > max(shard.info().points_count, _LEAST_RECLAIMED)
        # This reclaims their room. After the engine's own optimiser, the count of points can be far too high.
        if wasteful:
            self.scrub()

    def records(self, points: list[str], *, with_vectors: bool) -> list[Any]:
        with self._shard() as shard:
            return shard.retrieve([*points], True, with_vectors) if shard else []

    def ids(self) -> Iterator[str]:
        with self._shard() as shard:
            return iter([record.payload["id"] for page in _pages(shard, with_vector=False) for record in page])

    def nearest(self, vector: NDArray[np.float32], limit: int, among: Sequence[str] | None = None) -> list[Match]:
        only = None if among is None else edge.Filter(must=[edge.HasIdCondition({*map(point_id, among)})])
        request = edge.SearchRequest(edge.Query.Nearest(vector.tolist()), limit, filter=only, with_payload=True)
        with self._shard() as shard:
            points = shard.search(request) if shard else []
        return [Match(payload["id"], payload["digest"], point.score) for point in points if (payload := point.payload)]

    def scrub(self) -> None:
        """The engine only marks a point as deleted, so the others are copied to a new shard."""
        with self._shard() as shard:
            if schema := self._folder.schema:
                self._folder.replace(schema, map(_points, _pages(shard, with_vector=True)))
            else:
                self._folder.remove()

    @contextmanager
    def _shard(self) -> Iterator[edge.EdgeShard | None]:
        with _as_unavailable(), self._folder.held():
            if self._folder.shard is None and (self._folder.folder / "meta.json").exists():
                from kgcore.stores.vectors.format1 import read_format1

                with read_format1(self._folder.folder) as (schema, stored):
                    self._folder.replace(schema, map(_points, stored)) if schema else self._folder.remove()
            yield self._folder.shard


def _pages(shard: edge.EdgeShard | None, *, with_vector: bool) -> Iterator[list[Any]]:
    request = partial(edge.ScrollRequest, limit=_PAGE, with_payload=True, with_vector=with_vector)
    return pages(lambda offset: shard.scroll(request(offset)) if shard else ([], None))


def _points(records: list[Any]) -> list[edge.Point]:
    return [edge.Point(record.id, record.vector or {}, record.payload) for record in records]


@contextmanager
def _as_unavailable() -> Iterator[None]:
    try:
        yield
    except KgError:
        raise
    except TimeoutError:
        message = "Another kgstream process holds the vector index and does not answer. Resume or end it."
        raise Unavailable("index_busy", message) from None
    except Exception as error:  # Qdrant Edge has no type of error of its own.
        message = f"The vector index cannot be used ({error}). Check KGSTREAM_DATA_DIR."
        raise Unavailable("index_unavailable", message) from error
