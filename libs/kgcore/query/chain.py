"""Picks the passages that together answer a question, by following names from each pick to the next.

1. The first candidates share terms with the question, lie near it in meaning, or are about a name in it.
2. The best candidate is picked. Terms that no pick holds yet count for more, so the picks complement each other.
3. The rare names in each of the first picks are bridges: passages that are about them, or mention them, become
   candidates and gain. They gain most if the name stands in a sentence that has the question's terms.

docs/retrieval.md has an example and the figures.
"""

import math
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from statistics import fmean
from typing import NamedTuple

from kgcore.query.limits import Limit
from kgcore.query.meaning import Meaning
from kgcore.query.names import Name, Names
from kgcore.query.question_terms import QuestionTerms
from kgcore.query.search import LEAST_COSINE
from kgcore.record.passages import Passage, decoded
from kgcore.record.rows import Transaction
from kgcore.record.workspace import Workspace
from kgcore.stores.passages import IndexedPassage, Match

FIRST_CANDIDATES, LATER_CANDIDATES = 20, 10
# This is how far the bridges of the first picks are trusted, unless the question names the pick.
TRUST = (1.0, 0.7, 0.5, 0.3)
# All the mentions of a name are followed if it has no more than this.
RARE_NAME = 20
# If a limit leaves no more passages than this, they are all candidates.
FEW_PASSAGES = 200


class Weights(NamedTuple):
    """What each sign adds to a passage's BM25 score, whose terms' weights sum to one."""

    cosine: float = 7
    new_terms: float = 8
    named: float = 4
    about: float = 5
    shared: float = 1.5
    fit: float = 5
    same_document: float = -1
    # These scale `named`: for a subject that is not the title, and for a pick's namesake.
    untitled: float = 0.75
    namesake: float = 0.3


WEIGHTS = Weights()


@dataclass
class Candidate:
    passage: Passage
    # This is the BM25 score of each of the question's terms that it holds.
    matched: dict[str, float]
    cosine: float | None
    # This maps the names in the question that it is about to how surely they mean it.
    named: dict[str, float]
    # These hold the most that any bridge adds for each sign.
    bridged: dict[str, float] = field(default_factory=dict)
    # This is the chain of names that has added the most, and what it added.
    via: tuple[str, ...] = ()
    via_gain: float = 0
    score: float = 0

    def reach(self, via: tuple[str, ...], gain: float) -> None:
        if gain > self.via_gain:
            self.via, self.via_gain = via, gain


class Chain:
    """It serves one question, within one snapshot."""

    def __init__(self, workspace: Workspace, tx: Transaction, question: str, limit: Limit, meaning: Meaning) -> None:
        self._workspace, self._index, self._meaning = workspace, tx.passages, meaning
        self._limit, self._within = limit, limit.groups(workspace.name)
        self._terms = QuestionTerms(tx, question, limited=bool(limit))
        self._names = Names(workspace.graph, tx, limited=bool(limit))
        self._named = self._names.in_question(question)
        self._uncovered = dict.fromkeys(self._terms.weights)
        self._candidates: dict[str, Candidate] = {}
        self._picks: dict[str, Candidate] = {}
        # This holds how surely some pick is meant by each name in the question.
        self._met: dict[str, float] = {}
        self._has_all = False

    def run(self, count: int) -> list[Candidate] | None:
        """Returns at most `count` passages, best first, or None if the limit leaves none to choose from."""
        if self._within:
            if not (allowed := self._index.search([Match(self._within, FEW_PASSAGES + 1)])):
                return None
            self._has_all = len(allowed) <= FEW_PASSAGES
            self._add(allowed if self._has_all else ())
        if not self._has_all:
            first = max(FIRST_CANDIDATES, 2 * count)
            self._search([Match([self._terms.rarest(self._uncovered)], first), *self._by_names(self._named, 0)])
            self._add(self._nearest(first))
        while len(self._picks) < count and (pick := self._best()):
            self._picks[pick.passage.id] = self._candidates.pop(pick.passage.id)
            self._uncovered = {term: None for term in self._uncovered if term not in pick.matched}
            meant = {name: sureness for name, sureness in pick.named.items() if sureness > self._met.get(name, 0)}
            self._met |= meant
            if (picked := len(self._picks)) <= len(TRUST) and picked < count:
                self._follow(pick, max([TRUST[picked - 1], *map(math.sqrt, meant.values())]))
        return [*self._picks.values()]

    def _nearest(self, count: int) -> list[IndexedPassage]:
        """Listing a limit's passages is slow, so it is done only if too few of the nearest of all lie within it."""
        asked = count + FEW_PASSAGES * bool(self._within)
        near = self._index.get(ids := self._meaning.nearest(asked))
        kept = [each for each in near if all(any(one in each.tokens for one in group) for group in self._within)]
        if self._within and len(kept) < count and len(ids) == asked:
            allowed = self._workspace.passages.ids_of(self._limit.matching(self._workspace))
            return self._index.get(self._meaning.nearest(count, allowed))
        return kept

    def _best(self) -> Candidate | None:
        # A passage that has no vector yet is neither favoured nor held back.
        usual = fmean([each.cosine for each in self._candidates.values() if each.cosine is not None] or [0])
        documents = {pick.passage.document for pick in self._picks.values()}
        related = [
            each
            for each in self._candidates.values()
            if each.matched or each.via or each.named or (each.cosine or 0) >= LEAST_COSINE
        ]
        for each in related:
            new = sum(score for term, score in each.matched.items() if term in self._uncovered)
            each.score = sum(each.matched.values()) + WEIGHTS.new_terms * new
            each.score += WEIGHTS.cosine * (usual if each.cosine is None else each.cosine)
            each.score += WEIGHTS.same_document if each.passage.document in documents else self._linkage(each)
        best = min(related, key=lambda each: (-each.score, each.passage.document, each.passage.start), default=None)
        if best and best.passage.document in documents:
            # No name has added to its score.
            best.via = ()
        return best

    def _linkage(self, each: Candidate) -> float:
        named = (sure * (1 if sure > self._met.get(name, 0) else WEIGHTS.namesake) for name, sure in each.named.items())
        return WEIGHTS.named * max(named, default=0) + sum(each.bridged.values())

    def _follow(self, pick: Candidate, trust: float) -> None:
        lines = pick.passage.lines
        bridges = self._names.bridges(pick.passage, lines, self._terms.asked)
        by_terms = Match([self._terms.rarest(self._uncovered)], LATER_CANDIDATES)
        self._search([by_terms, *self._by_names((name for name, _ in bridges), RARE_NAME)])
        fits = [*map(self._terms.weight_in, lines)]
        for name, sentences in bridges:
            self._cross(pick, name, trust * name.rarity, max(fits[number] for number in sentences))

    def _cross(self, pick: Candidate, bridge: Name, strength: float, fit: float) -> None:
        """Credits the candidates that have the bridge. The pick's own subject leads only to more about the same."""
        is_own = not bridge.keys.isdisjoint(pick.passage.subjects)
        for each in self._candidates.values():
            is_subject = not bridge.keys.isdisjoint(each.passage.subjects)
            if is_subject or not each.passage.names.keys().isdisjoint(bridge.keys):
                link = {"about": WEIGHTS.about} if is_subject and not is_own else {"shared": WEIGHTS.shared}
                gains = link | {"fit": WEIGHTS.fit * fit}
                each.bridged |= {sign: max(strength * gain, each.bridged.get(sign, 0)) for sign, gain in gains.items()}
                each.reach((*dict.fromkeys([*pick.via, bridge.written]),), strength * sum(gains.values()))

    def _by_names(self, names: Iterable[Name], most_mentions: int) -> Iterator[Match]:
        """Asks for the passages about these names, and for all that mention those with few mentions."""
        whole: dict[str, int] = {}
        for name in names:
            whole |= name.mentions if sum(name.mentions.values()) <= most_mentions else {}
            if sum(name.subjects.values()) <= LATER_CANDIDATES:
                whole |= name.subjects
            else:
                # Of a long document, the passages with the question's terms are wanted.
                ranking = [*name.subjects, *self._terms.rarest(self._uncovered)]
                yield Match([[*name.subjects], ranking], LATER_CANDIDATES)
        yield Match([[*whole]], sum(whole.values()))

    def _search(self, matches: Iterable[Match]) -> None:
        if not self._has_all:
            possible = (each for each in matches if all(each.groups))
            self._add(self._index.search([Match([*each.groups, *self._within], each.limit) for each in possible]))

    def _add(self, found: Iterable[IndexedPassage]) -> None:
        fresh = {each.id: each for each in found if each.id not in self._candidates and each.id not in self._picks}
        cosines = self._meaning.cosines([*fresh]) if fresh else {}
        for id, indexed in fresh.items():
            passage = decoded(indexed)
            named = {
                name.written: name.rarity * (1 if passage.subjects[0] in name.keys else WEIGHTS.untitled)
                for name in self._named
                if not name.keys.isdisjoint(passage.subjects)
            }
            matched = self._terms.scores(passage, indexed.tokens)
            self._candidates[id] = each = Candidate(passage, matched, cosines.get(id), named)
            for name, sureness in named.items():
                each.reach((name,), WEIGHTS.named * sureness)
