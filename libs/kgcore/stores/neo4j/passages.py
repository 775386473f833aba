"""The passages in Neo4j: a hidden node for each, in a full-text index. Their ids and tokens differ by workspace."""

from collections.abc import Callable, Mapping, Sequence
from typing import Any

from kgcore.stores.passages import IndexedPassage, Match

SCHEMA = (
    "CREATE INDEX kgstream_passage IF NOT EXISTS FOR (p:__KgPassage__) ON (p.key)",
    "CREATE FULLTEXT INDEX kgstream_passage_tokens IF NOT EXISTS FOR (p:__KgPassage__) ON EACH [p.tokens] "
    "OPTIONS {indexConfig: {`fulltext.analyzer`: 'whitespace', `fulltext.eventually_consistent`: false}}",
)

_BY_ID = "MATCH (p:__KgPassage__ {key: item}) USING INDEX p:__KgPassage__(key)"
_FOUND = "CALL db.index.fulltext.queryNodes('kgstream_passage_tokens', item[0], {limit: item[1]}) YIELD node AS p"
_RETURN = "WITH p WHERE p.since <= $version RETURN p.key, p.tokens, p.value"

# Each is run for every `item` of the list that `changes` gives under the same name.
WRITES = {
    "dropped_passages": f"{_BY_ID} DETACH DELETE p",
    "passages": """MERGE (p:__KgPassage__ {key: item[0]}) ON CREATE SET p.since = $version
        SET p.tokens = item[1], p.value = item[2]""",
}


def changes(passages: Mapping[str, IndexedPassage | None]) -> dict[str, list[Any]]:
    return {
        "dropped_passages": [id for id, passage in passages.items() if passage is None],
        "passages": [[*passage] for passage in passages.values() if passage],
    }


class Neo4jPassages:
    """Leaves out the passages that were added after `version`."""

    def __init__(self, query: Callable[..., Sequence[Sequence[Any]]], version: int) -> None:
        self._query, self._version = query, version

    def get(self, ids: Sequence[str]) -> list[IndexedPassage]:
        return self._passages(_BY_ID, ids)

    def counts(self, tokens: Sequence[str], most: int) -> dict[str, int]:
        found = self._each(f"{_FOUND} RETURN item[0], count(*)", [[token, most] for token in tokens])
        return dict.fromkeys(tokens, 0) | {row[0]: row[1] for row in found}

    def search(self, matches: Sequence[Match]) -> list[IndexedPassage]:
        return self._passages(f"{_FOUND} WITH DISTINCT p", [[match.query, match.limit] for match in matches])

    def _passages(self, clause: str, items: Sequence[Any]) -> list[IndexedPassage]:
        # A commit may delete a node between the look-up and the reading of its properties.
        return [IndexedPassage(*row) for row in self._each(f"{clause} {_RETURN}", items) if all(row)]

    def _each(self, clause: str, items: Sequence[Any]) -> Sequence[Sequence[Any]]:
        return self._query(f"UNWIND $items AS item {clause}", items=items, version=self._version) if items else []
