"""What a collection of vectors offers, whether it is on a Qdrant server or embedded."""

import hashlib
import re
import uuid
from collections.abc import Callable, Iterator, Mapping, Sequence
from typing import TYPE_CHECKING, Any, Protocol

import msgspec

if TYPE_CHECKING:
    import numpy as np
    from numpy.typing import NDArray


class VectorSchema(msgspec.Struct, frozen=True):
    embedder: str
    width: int


class Match(msgspec.Struct, frozen=True):
    id: str
    # This is a digest of the text that was embedded. The text itself is not in the index.
    digest: str
    score: float


class Collection(Protocol):
    """A collection that does not exist reads as empty. Every method may raise `Unavailable`."""

    def schema(self) -> VectorSchema | None:
        """Returns None if the collection does not exist. Refuses another program's, and one of a newer format."""

    def create(self, schema: VectorSchema) -> None:
        """Creates the collection, unless another process has already done so."""

    def drop(self) -> None: ...

    def count(self) -> int: ...

    def write(self, digests: Mapping[str, str], vectors: "NDArray[np.float32]") -> None:
        """A row of zeros gives a point without a vector: it is counted like any other, and no search finds it."""

    def delete(self, ids: Sequence[str]) -> None: ...

    def ids(self) -> Iterator[str]: ...

    def records(self, points: list[str], *, with_vectors: bool) -> list[Any]:
        """Returns Qdrant's records of the points that exist, each with its `payload`."""

    def nearest(self, vector: "NDArray[np.float32]", limit: int, among: Sequence[str] | None = None) -> list[Match]:
        """The collection must exist."""

    def scrub(self) -> None:
        """Erases from the files what was deleted or overwritten."""

    def digests(self, ids: Sequence[str]) -> dict[str, str]:
        return {record.payload["id"]: record.payload["digest"] for record in self._found(ids, with_vectors=False)}

    def vectors(self, ids: Sequence[str]) -> dict[str, "NDArray[np.float32]"]:
        import numpy as np

        records = self._found(ids, with_vectors=True)
        return {record.payload["id"]: np.array(vector, np.float32) for record in records if (vector := record.vector)}

    def _found(self, ids: Sequence[str], *, with_vectors: bool) -> Iterator[Any]:
        for start in range(0, len(ids), 256):
            yield from self.records([*map(point_id, ids[start : start + 256])], with_vectors=with_vectors)


class Host(Protocol):
    def collection(self, name: str) -> Collection: ...

    def ping(self) -> None: ...

    def close(self) -> None: ...


def collection_name(workspace: str) -> str:
    """The name is also a folder's, so one with upper case is hashed: some file systems ignore case."""
    if re.fullmatch(r"[a-z0-9_-]{1,100}", workspace):
        return f"kgstream_{workspace}"
    return f"kgstream-{hashlib.sha256(workspace.encode()).hexdigest()[:24]}"


def point_id(id: str) -> str:
    """Qdrant takes only numbers and UUIDs. The id of the entity or passage is in the payload."""
    return str(uuid.uuid5(uuid.NAMESPACE_OID, id))


def pages(scroll: Callable[[Any], tuple[list[Any], Any]]) -> Iterator[list[Any]]:
    """`scroll` takes an offset, at first None, and returns a page of records with the next offset."""
    records, offset = scroll(None)
    yield records
    while offset is not None:
        records, offset = scroll(offset)
        yield records
