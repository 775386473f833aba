"""Reads JSON and XML as a list of records, each with its fields on one line and the path that leads to it."""

import json
import re
from collections import Counter
from collections.abc import Iterator
from typing import TypeAlias

from lxml import etree

from kgcore.errors import Rejected
from kgcore.reading.content import Content
from kgcore.reading.html import Element, check_tags, join_phrases
from kgcore.reading.markdown import raised
from kgcore.text.sanitize import one_line

MAX_DEPTH = 100

# An object is a tuple of its fields, so that a repeated key loses nothing.
Node: TypeAlias = "str | bool | list[Node] | tuple[tuple[str, Node], ...] | None"

_NAME_KEY = re.compile(r"(?:.*[._ ])?(?:name|title|label)", re.IGNORECASE)
# Any other tag parts the words on its two sides.
_INLINE = frozenset({"a", "b", "bold", "em", "emphasis", "hi", "i", "italic", "sc", "span", "strong", "sub", "u"})
_SPACE = re.compile(r"\s*+")
_LONGEST_NAME = 60
_TOO_DEEP = f"The file is nested deeper than the limit of {MAX_DEPTH} levels."


def read_json(text: str) -> Content:
    """Numbers stay as they were written. Several values may follow each other, as in JSON Lines."""
    decoder = json.JSONDecoder(
        object_pairs_hook=tuple, parse_float=str, parse_int=str, parse_constant=str, strict=False
    )
    values, end = [], 0
    try:
        while (space := _SPACE.match(text, end)) and space.end() < len(text):
            value, end = decoder.raw_decode(text, space.end())
            values.append(value)
    except json.JSONDecodeError as error:
        raise Rejected("not_json", f"The file is not valid JSON: {error}. Name it .txt to read it as text.") from None
    except RecursionError:
        raise Rejected("too_deep", _TOO_DEEP) from None
    return Content("\n".join(line for value in values for line in _records(value, "", 0)))


def read_xml(text: str) -> Content:
    check_tags(text.count("<"))
    parser = etree.XMLParser(encoding="utf-8", resolve_entities="internal", remove_comments=True, remove_pis=True)
    root = etree.fromstring(text.lstrip().encode(), parser)
    etree.strip_elements(root, "{*}del", "{*}strike", with_tail=False)
    for element in root.iter(etree.Element):
        if _local(element.tag) == "sup":
            element.text = raised(element.text or "")
        elif _local(element.tag) not in _INLINE:
            element.text, element.tail = f" {element.text or ''}", f" {element.tail or ''}"
    return Content("\n".join(_records(_node(root), _local(root.tag), 0)))


def _node(element: Element) -> Node:
    fields: list[tuple[str, Node]] = [(_local(key), value) for key, value in element.items()]
    if element.xpath("text()[normalize-space()]"):
        text = "".join(element.itertext())
        return (*fields, ("", text)) if fields else text
    counts = Counter(child.tag for child in element)
    for child in element:
        node = _node(child)
        fields.append((_local(child.tag), [node] if counts[child.tag] > 1 and isinstance(node, tuple) else node))
    return tuple(fields)


def _local(name: str) -> str:
    return name.rpartition("}")[2]


def _records(node: Node, path: str, depth: int) -> Iterator[str]:
    """Yields the node's own line, and then those of the records in its lists, whose path names the node."""
    fields = list(_fields(node, "", depth))
    texts = [(key, text) for key, value in fields if isinstance(value, str) and (text := one_line(value))]
    if texts:
        line = join_phrases([f"{key}: {text}" if key else text for key, text in texts])
        yield f"- [{path}] {line}" if path else f"- {line}"
    # Of two objects side by side, such as a buyer and a seller, each gives its own name to its lists.
    name_fields = [(key, text) for key, text in texts if _NAME_KEY.fullmatch(key)]
    names = {key.rpartition(".")[0]: text for key, text in reversed(name_fields)}
    fallback = next((text for _, text in name_fields or texts), "")
    for key, value in fields:
        if isinstance(value, list):
            owner = key.rpartition(".")[0]
            while owner and owner not in names:
                owner = owner.rpartition(".")[0]
            steps = [(path, names.get("", "" if owner else fallback)), (owner, owner and names[owner])]
            named = [f"{step} ({one_line(name, _LONGEST_NAME)})".lstrip() if name else step for step, name in steps]
            below = " > ".join(filter(None, (*named, key[len(owner) :].removeprefix("."))))
            for item in value:
                yield from _records(item, below, depth + key.count(".") + 1)


def _fields(node: Node, key: str, depth: int) -> Iterator[tuple[str, Node]]:
    """Flattens nested objects, so that their fields stay in one sentence with the name that they belong to."""
    if depth > MAX_DEPTH:
        raise Rejected("too_deep", _TOO_DEEP)
    if isinstance(node, tuple):
        for name, value in node:
            yield from _fields(value, ".".join(filter(None, (key, one_line(name)))), depth + 1)
    elif isinstance(node, list) and not any(isinstance(item, list | tuple) for item in node):
        # A list may be a table's row, so an empty item keeps its place.
        yield key, join_phrases([one_line(item if isinstance(item, str) else json.dumps(item)) or "-" for item in node])
    else:
        yield key, str(node).lower() if isinstance(node, bool) else node
