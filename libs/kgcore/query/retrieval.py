"""Retrieves the passages that together answer a question, each with the statements and values that cite it."""

from collections.abc import Sequence
from itertools import accumulate

import msgspec

from kgcore.errors import Rejected
from kgcore.query.chain import Candidate, Chain
from kgcore.query.limits import NOTHING_MATCHES, Limit
from kgcore.query.meaning import Meaning
from kgcore.query.search import checked_query
from kgcore.query.vector_index import VectorIndex
from kgcore.record.as_of import GraphAsOf
from kgcore.record.excerpts import Fact, facts_in
from kgcore.record.workspace import Workspace
from kgcore.text.terms import terms

MOST_PASSAGES = 100
NOTHING_FOUND = "No passage bears on the question."
_SHOWN_FIELDS = "document", "title", "date", "page", "headings", "start", "end", "text"
# A passage that has few of the question's terms needs this cosine, or to be named this surely, to be a match.
_MATCHING_COSINE, _SURELY_NAMED = 0.4, 0.3


class RetrievedPassage(msgspec.Struct, frozen=True, kw_only=True):
    """`text` is the document's stored text from `start` to `end`. `via` is the chain of names that led here."""

    document: str
    title: str | None
    date: str | None
    page: int | None
    headings: tuple[str, ...]
    start: int
    end: int
    text: str
    score: float
    via: tuple[str, ...]
    statements: tuple[Fact, ...]


class Retrieval(msgspec.Struct, frozen=True, kw_only=True):
    """`message` says why there are no items. `weak` says that they share only a stray word with the question."""

    items: tuple[RetrievedPassage, ...] = ()
    vectors_ready: bool
    weak: bool = False
    message: str | None = None


def retrieve(workspace: Workspace, index: VectorIndex, question: str, count: int, limit: Limit) -> Retrieval:
    """If the workspace is read as of a date, that ranks each passage's statements, and hides nothing."""
    question = checked_question(question)
    if not 1 <= count <= MOST_PASSAGES:
        raise Rejected("bad_limit", f"The limit on passages is from 1 to {MOST_PASSAGES}.")
    meaning = Meaning(workspace, index, question)
    for _ in range(2):
        with workspace.passages.rows.read_transaction() as tx:
            revision, picks = workspace.changes.revision(), Chain(workspace, tx, question, limit, meaning).run(count)
            facts = facts_in(tx, [pick.passage for pick in picks or ()])
        # On Neo4j, a document that is replaced during the read shows neither its old passages nor its new ones.
        if picks or workspace.changes.revision() == revision:
            break
    if not picks:
        return Retrieval(vectors_ready=meaning.ready, message=NOTHING_MATCHES if picks is None else NOTHING_FOUND)
    # A pick may gain from the one before it, and is then given that one's score, so that scores never rise.
    scores = accumulate((pick.score for pick in picks), min)
    items = (_shown(workspace, *each) for each in zip(picks, scores, facts, strict=True))
    return Retrieval(items=tuple(items), vectors_ready=meaning.ready, weak=not _matches(picks, question))


def checked_question(question: str) -> str:
    if not (question := checked_query(question)):
        raise Rejected("empty_question", "The question is empty.")
    return question


def ranked_as_of(workspace: Workspace, facts: Sequence[Fact]) -> Sequence[Fact]:
    if not isinstance(graph := workspace.graph, GraphAsOf):
        return facts
    ordered = sorted(facts, key=lambda fact: graph.place_of(fact.said))
    return [each.with_rank(graph.rank_of(each.said)) for each in ordered]


def _matches(picks: Sequence[Candidate], question: str) -> bool:
    """One stray word is no match: "the boiling point of mercury" is not about Sandy Point."""
    held = {term for pick in picks[:2] for term in pick.matched}
    near = any((pick.cosine or 0) >= _MATCHING_COSINE for pick in picks)
    return (
        near
        or any(sure > _SURELY_NAMED for pick in picks for sure in pick.named.values())
        or 2 * len(held) >= max(len({*terms(question)}), 1)
    )


def _shown(workspace: Workspace, pick: Candidate, score: float, facts: Sequence[Fact]) -> RetrievedPassage:
    own = {name: getattr(pick.passage, name) for name in _SHOWN_FIELDS}
    return RetrievedPassage(**own, score=round(score, 3), via=pick.via, statements=(*ranked_as_of(workspace, facts),))
