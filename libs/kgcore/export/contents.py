"""What every format writes. Nothing in it depends on runs, times or the order in which documents came."""

from collections.abc import Iterable, Iterator
from typing import Any, BinaryIO

import msgspec

from kgcore.model.graph import Document, Entity, Relation
from kgcore.record.workspace import Workspace

_PAGE = 1000
encode_json = msgspec.json.Encoder(order="deterministic").encode


class Contents:
    """Streams a workspace by id, keeping only each entity's name and type. Read the entities before the relations."""

    def __init__(self, workspace: Workspace) -> None:
        self._workspace = workspace
        self.names_and_types: dict[str, tuple[str, str]] = {}

    def documents(self) -> Iterator[Document]:
        offset = 0
        while items := self._workspace.documents.page(offset=offset, limit=_PAGE).items:
            yield from (document for document in items if document.status != "removed")
            offset += len(items)

    def entities(self) -> Iterator[Entity]:
        for entity in self._workspace.graph.all_entities():
            self.names_and_types[entity.id] = (entity.name, entity.type)
            yield entity

    def relations(self) -> Iterator[Relation]:
        """A document committed meanwhile cannot add a relation whose end is missing from the file."""
        for relation in self._workspace.graph.all_relations():
            if relation.source in self.names_and_types and relation.target in self.names_and_types:
                yield relation


def write_json_array(stream: BinaryIO, items: Iterable[dict[str, Any]]) -> None:
    """One item to a line, so that two exports can be compared by line."""
    stream.write(b"[")
    for position, item in enumerate(items):
        stream.write((b",\n" if position else b"\n") + encode_json(item))
    stream.write(b"\n]")
