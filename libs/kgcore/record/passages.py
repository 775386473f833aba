"""Passages: runs of a few sentences, by which a document is found. They are derived from its current version alone.

In the full-text index a passage is a bag of tokens, each the hash of the workspace, a kind and a text. So one index
finds passages by their terms, by the names in them, by what they are about, and by their document and its metadata.
"""

import secrets
from collections.abc import Iterable, Iterator, Mapping, Sequence
from functools import lru_cache
from typing import Any, Literal

import msgspec

from kgcore.identity.linking import digest
from kgcore.model.text import Span
from kgcore.record.rows import Rows, Transaction, batches, decode
from kgcore.record.schema import document_node_id
from kgcore.stores.passages import IndexedPassage
from kgcore.text.sanitize import storable

# These rows hold the id and checksum of each passage of a document, and the number of all passages.
_LISTS, _COUNT = "passages/", "passage count"
# These rows queue each passage whose vector is still to be made or deleted.
QUEUED = "passage vector/"

Kind = Literal["term", "name", "subject"]


class Passage(msgspec.Struct, frozen=True, kw_only=True, omit_defaults=True):
    """`text` is the document's stored text from `start` to `end`. The id changes only if `embedded_text` does."""

    id: str = ""
    document: str
    title: str | None = None
    date: str | None = None
    start: int
    end: int
    text: str
    page: int | None = None
    # These index the mentions of the document's version.
    mentions: tuple[int, ...] = ()
    # These are the headings above it, and the header of the table that it starts in.
    headings: tuple[str, ...] = ()
    # These spans count from `start`.
    sentences: tuple[Span, ...] = ()
    # This maps the link key of each name in it to the name as written, and to the numbers of its sentences.
    names: dict[str, tuple[str, list[int]]] = {}
    # These are the link keys of what it is about.
    subjects: tuple[str, ...] = ()
    # This is the number of its terms.
    length: int = 0

    @property
    def lines(self) -> list[str]:
        from kgcore.reading.sentences import as_line

        return [as_line(self.text[span.start : span.end]) for span in self.sentences]

    @property
    def embedded_text(self) -> str:
        return headed(self.title, self.headings, self.lines)


def headed(title: str | None, headings: Iterable[str], lines: Iterable[str]) -> str:
    return ". ".join(filter(None, [title, *headings, " ".join(lines)]))


@lru_cache(maxsize=1 << 16)
def token(workspace: str, kind: Kind, text: str) -> str:
    """Two texts seldom share a token, and then only a score is affected."""
    return digest(workspace, kind, text, size=5)


def document_token(workspace: str, document: str) -> str:
    """A limit must be exact, so its tokens are too long to collide."""
    return digest(workspace, "document", document)


def metadata_tokens(workspace: str, key: str, value: object) -> list[str]:
    """A list stands for each of its items, and a value that is not text for its JSON."""
    values = value if isinstance(value, list | tuple) else [value]
    texts = (each if isinstance(each, str) else msgspec.json.encode(each).decode() for each in values)
    return [digest(workspace, "metadata", key, text) for text in texts]


def limit_tokens(workspace: str, document: str, metadata: Mapping[str, Any]) -> list[str]:
    found = (each for key, value in metadata.items() for each in metadata_tokens(workspace, key, value))
    return [document_token(workspace, document), *sorted(set(found))]


def decoded(indexed: IndexedPassage) -> Passage:
    return msgspec.json.decode(indexed.value, type=Passage)


def replace_passages(tx: Transaction, document: str, passages: Sequence[IndexedPassage]) -> None:
    """Makes these the document's passages, and writes only those that have changed."""
    key, _ = passage_keys(tx.workspace, document)
    before = tx.get(key, dict[str, str]) or {}
    now = {passage.id: digest(*passage, size=6) for passage in passages}
    tx.difference.passages |= dict.fromkeys(before.keys() - now.keys())
    tx.difference.passages |= {each.id: each for each in passages if before.get(each.id) != now[each.id]}
    tx.difference.replaced_passages |= {id for id, checksum in before.items() if now.get(id) != checksum}
    for id in before.keys() ^ now.keys():
        tx.put(QUEUED + id, secrets.token_hex(8))
    tx.put(key, now or None)
    tx.put(_COUNT, passage_count(tx) + len(now) - len(before) or None)


def passage_keys(workspace: str, document: str) -> tuple[str, str]:
    """Returns the keys of the rows that `replace_passages` reads."""
    return _LISTS + document_node_id(workspace, document), _COUNT


def passage_count(tx: Transaction) -> int:
    return tx.get(_COUNT, int) or 0


class Passages:
    def __init__(self, rows: Rows) -> None:
        self.rows = rows

    def size(self) -> int:
        with self.rows.read_transaction() as tx:
            return passage_count(tx)

    def by_id(self, ids: Iterable[str]) -> list[Passage]:
        """Returns those that exist, in any order."""
        with self.rows.read_transaction() as tx:
            return [*map(decoded, tx.passages.get([*ids]))]

    def of_document(self, document: str) -> list[Passage]:
        """Returns the passages in the order of the text. A document that is not in the graph has none."""
        with self.rows.read_transaction():
            return sorted(self.by_id(self.ids_of([storable(document)])), key=lambda passage: passage.start)

    def ids_of(self, documents: Iterable[str]) -> list[str]:
        with self.rows.read_transaction() as tx:
            lists = tx.load({id: _LISTS + document_node_id(tx.workspace, id) for id in documents}, dict[str, str])
        return [id for ids in lists.values() for id in ids]

    def all_ids(self) -> Iterator[str]:
        for batch in batches(self.rows, _LISTS):
            yield from (id for _, value in batch for id in decode(value, dict[str, str]))
