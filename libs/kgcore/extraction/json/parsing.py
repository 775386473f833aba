"""Finds the JSON in an answer, whatever is written around it, and the whole objects in one that was cut."""

import json
import re
from collections.abc import Iterator, Mapping

import msgspec

from kgcore.extraction.chat.qualifiers import RESERVED_KEYS, Pair
from kgcore.extraction.lines.records import cited_sentences
from kgcore.model.notes import excerpt
from kgcore.text.sanitize import one_line, storable

_DECODER = json.JSONDecoder(strict=False)
_OPENING = re.compile(r'\{\s*["}]|\[\s*[{\]]')
_ITEM_OPENING = re.compile(r'\{\s*"')
_STRING_OR_STRAY_COMMA = re.compile(r'("(?:[^"\\]|\\.?)*+"?)|,(?=\s*[}\]])', re.DOTALL)
# Each failed try at decoding may read to the end of the text, so limiting them keeps the time linear.
_MOST_FALSE_STARTS = 20
_LONGEST_FIELD = 1000

_ENTITY_SECTIONS = ("entities", "nodes")
_RELATION_SECTIONS = ("relations", "relationships", "edges", "triples")
_END_KEYS = (("source", "target"), ("subject", "object"), ("head", "tail"), ("from", "to"))
# Free qualifiers belong in "qualifiers", but the example's are also seen beside the others.
_QUALIFIER_KEYS = (*RESERVED_KEYS, "role", "amount", "according_to")


class Items(msgspec.Struct):
    entities: list[object] = []
    relations: list[object] = []

    def add(self, item: object) -> None:
        (self.relations if _is_relation(item) else self.entities).append(item)


def parse_whole(text: str) -> Items | None:
    """Reads `{"entities": [...], "relations": [...]}`, a list of those, or a bare list of their items."""
    items, found, position = Items(), False, 0
    for _ in range(_MOST_FALSE_STARTS):
        opening = _OPENING.search(text, position)
        if not opening:
            return items if found else None
        # Trailing commas are removed only from here on, because the prose before may hold an unmatched quote.
        text = _STRING_OR_STRAY_COMMA.sub(r"\1", text[opening.start() :])
        try:
            value, position = _DECODER.raw_decode(text)
        except (ValueError, RecursionError):
            # The search ends here, or an object nested in the broken value would be taken for the whole answer.
            return items if items.entities or items.relations else None
        found |= _collect(value, items)
    return None


def salvage(text: str) -> Items:
    """Recovers the complete objects from an answer that was cut."""
    items = Items()
    for value in _whole_objects(text):
        if not _collect(value, items):
            items.add(value)
    return items


def field(item: object, *names: str) -> str:
    """Returns the first of these fields that holds text or a number, on one line."""
    values = [item.get(name) for name in names] if isinstance(item, dict) else []
    return next(filter(None, map(as_text, values)), "")


def as_relation(item: object) -> object:
    """Respells a triple in a list, or a relation whose ends have other keys, with `source` and `target`."""
    if isinstance(item, list) and len(item) == 3:
        return dict(zip(("source", "relation", "target"), item, strict=True))
    for source, target in _END_KEYS:
        if isinstance(item, dict) and source in item and target in item:
            others = {key: value for key, value in item.items() if key not in (source, target)}
            return {"source": item[source], "target": item[target]} | others
    return item


def aliases_of(entity: object) -> Iterator[str]:
    return map(as_text, _as_list(entity.get("aliases") if isinstance(entity, dict) else None))


def values_of(entity: object) -> Iterator[object]:
    """Yields an entity's values, which may also be given as one object of keys and values."""
    for name in ("values", "properties", "attributes"):
        values = entity.get(name) if isinstance(entity, dict) else None
        if isinstance(values, dict) and "value" not in values:
            values = [{"key": key, "value": one} for key, value in values.items() for one in _as_list(value)]
        yield from _as_list(values)


def pairs_of(item: object) -> list[Pair]:
    fields = item if isinstance(item, dict) else {}
    nested = (fields.get(name) for name in ("qualifiers", "properties", "attributes"))
    given = [(key, value) for key, value in fields.items() if key.lower() in _QUALIFIER_KEYS]
    given += [pair for one in nested if isinstance(one, dict) for pair in one.items()]
    return [(as_text(key), as_text(one)) for key, value in given for one in _as_list(value)]


def sentences_of(item: object) -> tuple[int, ...]:
    cited = item.get("sentences", item.get("sentence")) if isinstance(item, dict) else None
    return cited_sentences(",".join(as_text(one)[:100] for one in _as_list(cited)))


def as_text(value: object) -> str:
    valid = isinstance(value, str | int | float) and not isinstance(value, bool)
    return one_line(storable(str(value)), _LONGEST_FIELD) if valid else ""


def as_line(item: object) -> str:
    """Renders an item as the line that the document's report shows."""
    try:
        return excerpt(storable(json.dumps(item, ensure_ascii=False)))
    except RecursionError:
        return "…"


def _as_list(value: object) -> list[object]:
    return value if isinstance(value, list) else [] if value in (None, "", {}) else [value]


def _is_relation(item: object) -> bool:
    relation = as_relation(item)
    return isinstance(relation, dict) and "source" in relation and ("target" in relation or "name" not in relation)


def _collect(value: object, items: Items) -> bool:
    """Returns whether the value has the shape of an answer."""
    if isinstance(value, dict):
        return _collect_sections(value, items)
    if not isinstance(value, list):
        return False
    for item in value:
        if not (item and isinstance(item, dict) and _collect_sections(item, items)):
            items.add(item)
    return True


def _collect_sections(answer: Mapping[str, object], items: Items) -> bool:
    found = not answer
    for name, section in answer.items():
        listed = _as_list(section)
        if name.lower() in _ENTITY_SECTIONS:
            items.entities.extend(listed)
        # A list of relations is known by its items, whatever it is called.
        elif name.lower() in _RELATION_SECTIONS or (isinstance(section, list) and any(map(_is_relation, listed))):
            items.relations.extend(listed)
        else:
            continue
        found = True
    return found


def _whole_objects(text: str) -> Iterator[object]:
    position = false_starts = 0
    while false_starts < _MOST_FALSE_STARTS and (opening := _ITEM_OPENING.search(text, position)):
        try:
            value, position = _DECODER.raw_decode(text, opening.start())
        except (ValueError, RecursionError):
            position, false_starts = opening.end(), false_starts + 1
        else:
            yield value
