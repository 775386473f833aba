"""Gold files: JSON Lines, one labelled document a line. Unknown keys are ignored.

    {"id": "kelp", "text": "Mira Oss founded Kelp Ltd.",
     "entities": [{"name": "Mira Oss", "type": "Person", "aliases": ["Oss"]}, {"name": "Kelp Ltd"}],
     "relations": [{"source": "Kelp Ltd", "target": 0, "type": "founded_by"}]}

A relation's end is an entity's name or its position. `"mentions": [{"text": ...}]` counts as further aliases.
"""

from pathlib import Path

import msgspec

from kgcore.errors import Rejected
from kgcore.evaluation.json_lines import read_lines


class GoldEntity(msgspec.Struct, frozen=True):
    """`names` holds every name that the text uses for it, the main one first."""

    names: tuple[str, ...]
    type: str | None = None


class GoldRelation(msgspec.Struct, frozen=True):
    source: int
    target: int
    type: str


class GoldDocument(msgspec.Struct, frozen=True):
    id: str
    title: str | None
    text: str
    entities: tuple[GoldEntity, ...]
    relations: tuple[GoldRelation, ...]


class _Mention(msgspec.Struct):
    text: str


class _Entity(msgspec.Struct):
    name: str
    type: str | None = None
    aliases: list[str] = []
    mentions: list[_Mention] = []


class _Relation(msgspec.Struct):
    source: int | str
    target: int | str
    type: str


class _Line(msgspec.Struct):
    text: str
    entities: list[_Entity]
    relations: list[_Relation] = []
    id: str | int | None = None
    title: str | None = None


def read_gold(path: Path | str) -> list[GoldDocument]:
    documents: dict[str, GoldDocument] = {}

    def add(line: str, number: int) -> None:
        document = _document(msgspec.json.decode(line, type=_Line), f"line-{number}")
        if documents.setdefault(document.id, document) is not document:
            raise ValueError(f"the id {document.id!r} is used twice")

    if not [*read_lines(path, add)]:
        raise Rejected("bad_gold", f"{path} holds no documents.")
    return list(documents.values())


def _document(line: _Line, default_id: str) -> GoldDocument:
    if not line.text.strip():
        raise ValueError("the text is empty")
    entities = tuple(
        GoldEntity(tuple(dict.fromkeys([one.name, *one.aliases, *(seen.text for seen in one.mentions)])), one.type)
        for one in line.entities
    )
    relations = tuple(
        GoldRelation(_position(one.source, entities), _position(one.target, entities), one.type)
        for one in line.relations
    )
    return GoldDocument(default_id if line.id is None else str(line.id), line.title, line.text, entities, relations)


def _position(end: int | str, entities: tuple[GoldEntity, ...]) -> int:
    if isinstance(end, int):
        if not 0 <= end < len(entities):
            raise ValueError(f"a relation names entity {end}, but there are {len(entities)}, counted from 0")
        return end
    positions = [position for position, entity in enumerate(entities) if end in entity.names]
    if len(positions) != 1:
        raise ValueError(f"a relation names {end!r}, which is the name of {len(positions)} entities instead of one")
    return positions[0]
