"""Outboxes of the entities and passages whose vectors are out of date, so that a commit never waits for the index."""

import secrets
from abc import ABC, abstractmethod
from collections.abc import Iterable, Iterator, Mapping
from itertools import islice

from kgcore.model.graph import Entity, embedded_text
from kgcore.record.lookup import load_entities, state_of
from kgcore.record.passages import QUEUED, Passages
from kgcore.record.rows import BATCH, Rows, batches, decode, under
from kgcore.record.schema import EMBEDDER, ENTITY, VECTOR


def text_of(entity: Entity) -> str:
    return embedded_text(entity.name, entity.type, entity.description)


class VectorQueue(ABC):
    """A change is an id with a token, which is new each time that the id is queued."""

    kind: str
    _prefix: str

    def __init__(self, rows: Rows) -> None:
        self._rows = rows

    @abstractmethod
    def total(self) -> int:
        """Returns how many of this kind the record holds, queued or not."""

    @abstractmethod
    def _existing_texts(self, ids: list[str]) -> dict[str, str]: ...

    @abstractmethod
    def _all_ids(self) -> Iterator[str]: ...

    def texts(self, ids: Iterable[str]) -> dict[str, str | None]:
        """Returns the text to embed for each id, or None for one that no longer exists."""
        wanted = list(ids)
        return {**dict.fromkeys(wanted), **self._existing_texts(wanted)} if wanted else {}

    def gone(self, ids: Iterable[str]) -> list[str]:
        return [id for batch in _batched(ids) for id, text in self.texts(batch).items() if text is None]

    def pending(self, limit: int) -> dict[str, str]:
        with self._rows.read_transaction() as tx:
            (queued,) = tx.scan([under(self._prefix)], limit=limit)
        return {key.removeprefix(self._prefix): decode(value, str) for key, value in queued}

    def applied(self, changes: Mapping[str, str]) -> None:
        """Takes the changes off the queue, except where the id has been queued again since."""
        with self._rows.write_transaction() as tx:
            for id, token in tx.load({id: self._prefix + id for id in changes}, str).items():
                if token == changes[id]:
                    tx.delete(self._prefix + id)

    def queue_all(self) -> None:
        token = secrets.token_hex(8)
        for batch in _batched(self._all_ids()):
            with self._rows.write_transaction() as tx:
                for id in batch:
                    tx.put(self._prefix + id, token)

    def size(self) -> int:
        with self._rows.read_transaction() as tx:
            return tx.count(under(self._prefix))

    def embedder(self) -> str | None:
        """Returns the identity of the embedder that made the index."""
        return self._rows.peek(EMBEDDER, str)

    def set_embedder(self, identity: str) -> None:
        with self._rows.write_transaction() as tx:
            tx.put(EMBEDDER, identity)


class EntityQueue(VectorQueue):
    kind, _prefix = "entities", VECTOR

    def total(self) -> int:
        with self._rows.read_transaction() as tx:
            return state_of(tx).entities

    def _existing_texts(self, ids: list[str]) -> dict[str, str]:
        with self._rows.read_transaction() as tx:
            return {id: text_of(shown.entity) for id, shown in load_entities(tx, ids).items()}

    def _all_ids(self) -> Iterator[str]:
        return (key.removeprefix(ENTITY) for batch in batches(self._rows, ENTITY) for key, _ in batch)


class PassageQueue(VectorQueue):
    kind, _prefix = "passages", QUEUED

    def total(self) -> int:
        return Passages(self._rows).size()

    def _existing_texts(self, ids: list[str]) -> dict[str, str]:
        return {passage.id: passage.embedded_text for passage in Passages(self._rows).by_id(ids)}

    def _all_ids(self) -> Iterator[str]:
        return Passages(self._rows).all_ids()


def _batched(ids: Iterable[str]) -> Iterator[list[str]]:
    remaining = iter(ids)
    while batch := list(islice(remaining, BATCH)):
        yield batch
