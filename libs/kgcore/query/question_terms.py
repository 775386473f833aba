"""Weighs a question's terms, and scores passages by them with BM25."""

import math
from collections.abc import Iterable
from itertools import accumulate, chain

from kgcore.record.passages import Passage, passage_count, token
from kgcore.record.rows import Transaction
from kgcore.text.terms import terms

MOST_TERMS = 200
# A text search reads about this many postings, and a term that more passages hold than `COMMON_TERM` weighs no less.
POSTINGS, COMMON_TERM = 2000, 5000
# These are BM25's k1 and b, and the number of terms in a usual passage.
_SATURATION, _LENGTH_PENALTY, _USUAL_LENGTH = 1.2, 0.75, 55


class QuestionTerms:
    """`asked` holds all the question's terms. `weights` gives the share of each that some passage has."""

    def __init__(self, tx: Transaction, question: str, *, limited: bool) -> None:
        self._forms = {term: _forms(term) for term in terms(question)[:MOST_TERMS]}
        self.asked, self._limited = self._forms.keys(), limited
        forms = {term: [token(tx.workspace, "term", form) for form in self._forms[term]] for term in self.asked}
        counts, total = tx.passages.counts([*chain(*forms.values())], COMMON_TERM), passage_count(tx)
        self._tokens = {term: [*filter(counts.get, tokens)] for term, tokens in forms.items()}
        self._counts = {term: sum(map(counts.__getitem__, tokens)) for term, tokens in self._tokens.items()}
        rarities = {term: math.log(1 + (max(total - n, 0) + 0.5) / (n + 0.5)) for term, n in self._counts.items()}
        # A term that no passage has keeps its share, or a common name would outweigh the meaning of the question.
        self.weights = {
            term: rarity / sum(rarities.values()) for term, rarity in rarities.items() if self._counts[term]
        }

    def scores(self, passage: Passage, tokens: str) -> dict[str, float]:
        """Returns the score of each term that the passage holds."""
        # Further into a document, a passage's length only tells where it was cut, and is not held against it.
        length = min(passage.length, _USUAL_LENGTH) if passage.start else passage.length
        damping, spaced = _SATURATION * (1 + _LENGTH_PENALTY * (length / _USUAL_LENGTH - 1)), f" {tokens}"
        repeats = {term: sum(spaced.count(f" {each} ") for each in self._tokens[term]) for term in self.weights}
        return {term: self.weights[term] * (_SATURATION + 1) * n / (n + damping) for term, n in repeats.items() if n}

    def weight_in(self, sentence: str) -> float:
        held = {*terms(sentence)}
        return sum(weight for term, weight in self.weights.items() if not held.isdisjoint(self._forms[term]))

    def rarest(self, wanted: Iterable[str]) -> list[str]:
        """Returns the tokens to search by. A rare term may not occur within a limit at all, so then all are used."""
        ordered = sorted(wanted, key=self._counts.__getitem__)
        affordable = sum(total <= POSTINGS for total in accumulate(map(self._counts.__getitem__, ordered)))
        kept = ordered if self._limited else ordered[: max(affordable, 1)]
        return [each for term in kept for each in self._tokens[term]]


def _forms(term: str) -> list[str]:
    """The stemmer leaves a verb and its doer apart, as with "govern" and "governor", or "write" and "writer"."""
    if len(term) < 3 or not (term.isascii() and term.isalpha()):
        return [term]
    if not term.endswith(("er", "or")):
        return [term, *(term.removesuffix("e") + ending for ending in ("er", "or"))]
    return [term, term[:-2], term[:-2] + "e"] if len(term) > 4 else [term]
