"""Holds the clusters of mentions that are one entity, and refuses a merge where the text tells two names apart."""

from collections import Counter
from collections.abc import Iterable, Sequence
from itertools import product

from kgcore.model.notes import NoteLog, Reason
from kgcore.model.record import Claim, Mention
from kgcore.text.lexicon import FUNCTION_WORDS, LEGAL_FORMS, TITLES, word_set
from kgcore.text.marks import unmarked
from kgcore.text.name_conflicts import conflicting
from kgcore.text.names import marked_key, side_by_side
from kgcore.text.words import folded_words, unspaced

# A relation whose type has one of these words may say that its ends are one, or says too little to tell.
_EQUATING = word_set(
    """same identical equivalent synonym alias aka known called name nickname pseudonym abbreviation abbreviated
    acronym short stands refers renamed related"""
)


class Clusters:
    """A disjoint-set structure. A mention is known by its index, also in claims, and a cluster by that of its root."""

    def __init__(self, text: str, mentions: Sequence[Mention], claims: Iterable[Claim], log: NoteLog) -> None:
        self.text, self.mentions, self._log = text, mentions, log
        self._roots = list(range(len(mentions)))
        self._members = {index: [index] for index in self._roots}
        self._related = {frozenset((claim.source, claim.target)) for claim in claims if not _equates(claim)}
        self._keys = [marked_key(mention.name, mention.family) for mention in mentions]
        self._spellings = Counter(unmarked(key) for key in set(self._keys) if unmarked(key) != key)

    def root(self, index: int) -> int:
        return self._roots[index]

    def roots(self, indices: Iterable[int]) -> set[int]:
        return {self._roots[index] for index in indices}

    def members(self, index: int) -> list[int]:
        return self._members[self._roots[index]]

    def all(self) -> list[list[int]]:
        return sorted(map(sorted, self._members.values()))

    def join(self, index: int, other: int, reason: Reason, *, despite_veto: bool = False) -> None:
        if self.root(index) == self.root(other) or (not despite_veto and self.vetoed(index, other)):
            return
        smaller, larger = sorted((self.root(index), self.root(other)), key=lambda root: len(self._members[root]))
        for member in self._members[smaller]:
            self._roots[member] = larger
        self._members[larger] += self._members.pop(smaller)
        mention = self.mentions[index]
        self._log.merged("entity", reason, mention.name, mention.line, f"The same as {self.mentions[other].name}.")

    def vetoed(self, first: int, second: int) -> bool:
        """Compares every name of one cluster with every name of the other, so no third name can bridge a conflict."""
        return any(self._apart(*pair) for pair in product(self.members(first), self.members(second)))

    def related(self, first: int, second: int) -> bool:
        return frozenset((first, second)) in self._related

    def together(self, first: int, second: int) -> bool:
        one, other = self.mentions[first], self.mentions[second]
        shared = set(one.spans).intersection(other.spans)
        return any(side_by_side(self.text[span.start : span.end], one.name, other.name) for span in shared)

    def _apart(self, first: int, second: int) -> bool:
        """Whether the names conflict, or two signs tell them apart, as in "John Quincy Adams, son of John Adams".

        The signs are that a relation joins them, that they are namesakes, and that a sentence has both. One sign alone
        may be a model's slip or a writer's habit.
        """
        one, other, related = self.mentions[first].name, self.mentions[second].name, self.related(first, second)
        if (plain := unmarked(self._keys[first])) == unmarked(self._keys[second]):
            # Beside both Hùng and Hưng, a Hung could be either.
            rivals = self._keys[first] != self._keys[second] and self._spellings[plain] > 1
            return rivals or (related and one == other)
        signs = related + _namesakes(one, other)
        return signs == 2 or conflicting(one, other) or (signs == 1 and self.together(first, second))


def _equates(claim: Claim) -> bool:
    denied = any(statement.status == "denied" for statement in claim.statements)
    return not denied and (claim.type in ("is", "was") or not _EQUATING.isdisjoint(claim.type.split("_")))


def _namesakes(first: str, second: str) -> bool:
    """Whether both are full names with a word in common. A bare surname usually just refers back to one person."""
    one, other = (set(folded_words(name)) - TITLES - FUNCTION_WORDS - LEGAL_FORMS.keys() for name in (first, second))
    return not unspaced(first) and min(len(one), len(other)) > 1 and not one.isdisjoint(other)
