"""The passages in Neo4j: a hidden node for each, in a full-text index. Their ids and tokens differ by workspace.

The index has no versions. So before a commit replaces or deletes passages, a statement of its own stores them as they
were, and the readers of earlier versions put them back.
"""

from collections import Counter
from collections.abc import Callable, Collection, Mapping, Sequence
from typing import Any

from kgcore.stores.neo4j.pages import COMMITS_BETWEEN, LAST, check_remembered, node_key, unpack
from kgcore.stores.passages import IndexedPassage, Match

Query = Callable[..., Sequence[Sequence[Any]]]
# This is a passage with the version that added it.
Stored = tuple[int, IndexedPassage]

SCHEMA = (
    "CREATE INDEX kgstream_passage IF NOT EXISTS FOR (p:__KgPassage__) ON (p.key)",
    "CREATE FULLTEXT INDEX kgstream_passage_tokens IF NOT EXISTS FOR (p:__KgPassage__) ON EACH [p.tokens] "
    "OPTIONS {indexConfig: {`fulltext.analyzer`: 'whitespace', `fulltext.eventually_consistent`: false}}",
)

_BY_ID = "MATCH (p:__KgPassage__ {key: item}) USING INDEX p:__KgPassage__(key)"
_FOUND = "CALL db.index.fulltext.queryNodes('kgstream_passage_tokens', item[0], {limit: item[1]}) YIELD node AS p"
_FIELDS = "[p.since, p.key, p.tokens, p.value]"
_FORMER = f"""
WITH rows, COLLECT {{
  {COMMITS_BETWEEN} AND c.passages IS NOT NULL RETURN [c.version, c.passages] ORDER BY c.key
}} AS commits
OPTIONAL MATCH (w:__KgWorkspace__ {{workspace: $workspace}}) RETURN rows, w.forgotten, commits
"""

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


def stored(query: Query, ids: Collection[str]) -> list[Stored]:
    found = query(f"UNWIND $items AS item {_BY_ID} RETURN {_FIELDS}", items=[*ids])
    return [(since, IndexedPassage(*fields)) for ((since, *fields),) in found]


class Neo4jPassages:
    """The passages as they were at `version`. Only the counts, and so the scores, may show later commits."""

    def __init__(self, query: Query, workspace: str, version: int, *, is_checkpoint: bool) -> None:
        self._query, self._workspace, self._version = query, workspace, version
        # These are the passages that later commits have replaced or deleted. None stands for one that they also added.
        self._former: dict[str, IndexedPassage | None] = {}
        # Unless it is a checkpoint, the reader's own version may have stored the passages which the next replaces.
        self._read_until = version if is_checkpoint else version - 1

    def get(self, ids: Sequence[str]) -> list[IndexedPassage]:
        return self._unchanged(_BY_ID, ids) + [passage for id in set(ids) if (passage := self._former.get(id))]

    def counts(self, tokens: Sequence[str], most: int) -> dict[str, int]:
        clause = f"{_FOUND} WITH item, count(*) AS found RETURN collect([item[0], found])"
        found = Counter(dict(self._each(clause, [[token, most] for token in tokens])))
        found.update(token for each in filter(None, self._former.values()) for token in set(each.tokens.split()))
        return {token: min(found[token], most) for token in tokens}

    def search(self, matches: Sequence[Match]) -> list[IndexedPassage]:
        found = self._unchanged(f"{_FOUND} WITH DISTINCT p", [[match.query, match.limit] for match in matches])
        for passage in filter(None, self._former.values()):
            tokens = set(passage.tokens.split())
            if any(not any(map(tokens.isdisjoint, match.groups)) for match in matches):
                found.append(passage)
        return found

    def _unchanged(self, clause: str, items: Sequence[Any]) -> list[IndexedPassage]:
        rows = self._each(f"{clause} WITH p WHERE p.since <= $version RETURN collect({_FIELDS})", items)
        # A commit may delete a node between the look-up and the reading of its properties.
        return [IndexedPassage(*row[1:]) for row in rows if all(row) and row[1] not in self._former]

    def _each(self, clause: str, items: Sequence[Any]) -> list[Any]:
        """Returns what the clause collects. The former passages are read after it, so that none can fall between."""
        if not items:
            return []
        ((rows, forgotten, commits),) = self._query(
            f"CALL () {{ UNWIND $items AS item {clause} AS rows }} {_FORMER}",
            items=items,
            version=self._version,
            workspace=self._workspace,
            after=node_key(self._workspace, self._read_until),
            until=node_key(self._workspace, LAST),
        )
        check_remembered(self._read_until, forgotten)
        for version, data in commits:
            for since, passage in unpack(data, list[Stored]) or ():
                self._former.setdefault(passage.id, passage if since <= self._version else None)
                self._read_until = version
        return list(rows)
