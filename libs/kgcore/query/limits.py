"""Limits a read to some documents, given by their ids or by their metadata."""

import sys
from collections.abc import Iterable, Mapping, Sequence
from typing import Any, Self

import msgspec

from kgcore.errors import Rejected
from kgcore.record.passages import document_token, limit_tokens, metadata_tokens
from kgcore.record.schema import DOCUMENT
from kgcore.record.versions import DocumentHistory
from kgcore.record.workspace import Workspace
from kgcore.text.sanitize import storable

# Lucene takes 1,024 terms in one query.
MOST_VALUES = 500
NOTHING_MATCHES = "No document in the graph matches the limit."

Documents = str | Sequence[str] | None
Where = Mapping[str, object] | Sequence[str] | None


class Limit(msgspec.Struct, frozen=True):
    """A document must be one of `documents`, if there are any, and have one of the values of each key in `where`."""

    documents: tuple[str, ...] | None = None
    where: dict[str, list[object]] = {}

    @classmethod
    def of(cls, document: Documents, where: Where) -> Self:
        """`where` is a mapping or a list of texts like `key=value`. An empty list of documents matches nothing."""
        values: dict[str, list[object]] = {}
        for key, value in _pairs(where):
            values.setdefault(key, []).extend(value if isinstance(value, list | tuple) else [value])
        documents = None if document is None else tuple(map(storable, _texts(document, "document")))
        if len(documents or ()) + sum(map(len, values.values())) > MOST_VALUES:
            raise Rejected("bad_where", f"A limit has at most {MOST_VALUES} documents and values.")
        return cls(documents, values)

    def __bool__(self) -> bool:
        return self.documents is not None or bool(self.where)

    def groups(self, workspace: str) -> list[list[str]]:
        """A passage is within the limit if it holds a token of each group. No passage holds the token "none"."""
        groups = [metadata_tokens(workspace, key, values) for key, values in self.where.items()]
        if self.documents is not None:
            groups.append([document_token(workspace, document) for document in self.documents])
        return [group or ["none"] for group in groups]

    def matching(self, workspace: Workspace) -> Sequence[str]:
        """Returns the ids of the documents within the limit. It reads them all, unless the limit lists some."""
        if self.documents is None:
            found = [*workspace.documents.page(limit=sys.maxsize).items]
        else:
            with workspace.passages.rows.read_transaction() as tx:
                histories = tx.load({id: DOCUMENT + id for id in self.documents}, DocumentHistory)
            found = [each.document for each in histories.values()]
        in_graph, groups = (each for each in found if each.status in ("done", "partial")), self.groups(workspace.name)
        tokens = {each.id: limit_tokens(workspace.name, each.id, each.metadata) for each in in_graph}
        return [id for id, own in tokens.items() if not any(map(set(own).isdisjoint, groups))]


NO_LIMIT = Limit()


def _texts(given: object, name: str) -> list[str]:
    texts: list[Any] = [*given] if isinstance(given, Iterable) and not isinstance(given, str) else [given]
    if not all(isinstance(each, str) for each in texts):
        raise Rejected("bad_where", f"The ids and keys in a limit are texts, but `{name}` holds something else.")
    return texts


def _pairs(where: Where) -> Iterable[tuple[str, object]]:
    if not isinstance(where, Mapping):
        return map(_pair, _texts(() if where is None else where, "where"))
    keys = _texts(where.keys(), "where")
    try:
        msgspec.json.encode([keys, *where.values()])
    except (TypeError, ValueError, RecursionError) as error:
        raise Rejected("bad_where", f"The values in `where` must be JSON, as metadata is. {error}") from None
    return where.items()


def _pair(text: str) -> tuple[str, object]:
    key, equals, value = storable(text).partition("=")
    if not key or not equals:
        raise Rejected("bad_where", f"{text[:40]!r} is not a limit on metadata. Write it like team=legal.")
    return key, value
