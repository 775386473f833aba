"""Compares a question with the passages' vectors. Where that fails, retrieval goes on by words and names."""

import logging
from collections.abc import Iterator, Sequence
from contextlib import contextmanager

from kgcore.embedding.model import Vector
from kgcore.errors import Unavailable
from kgcore.query.vector_index import VectorIndex
from kgcore.record.workspace import Workspace

log = logging.getLogger(__name__)


class Meaning:
    """`ready` says that every passage has its vector, and that the embedder and the index have worked so far."""

    def __init__(self, workspace: Workspace, index: VectorIndex, question: str) -> None:
        self._workspace, self._index = workspace, index
        self._vector: Vector | None = None
        with self._unless_unavailable():
            self.ready = index.passages_ready(workspace)
            if workspace.passages.size():
                index.check(workspace)
                self._vector = next((vector for vector in index.embedder.embed([question]) if vector.any()), None)

    def nearest(self, limit: int, among: Sequence[str] | None = None) -> list[str]:
        with self._unless_unavailable():
            if self._vector is not None:
                return self._index.nearest_passages(self._workspace, self._vector, limit, among)
        return []

    def cosines(self, ids: Sequence[str]) -> dict[str, float]:
        with self._unless_unavailable():
            if (question := self._vector) is not None:
                vectors = self._index.passage_vectors(self._workspace, ids)
                return {id: float(vector @ question) for id, vector in vectors.items() if len(vector) == len(question)}
        return {}

    @contextmanager
    def _unless_unavailable(self) -> Iterator[None]:
        try:
            yield
        except Unavailable as error:
            log.warning("Passages are found by their words and names only. %s", error)
            self.ready, self._vector = False, None
