"""The statements that are put to the judge: a relation type's phrase, filled with two mentions that a cue links."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from kgcore.domains.model import Domain
from kgcore.extraction.guided import english
from kgcore.extraction.guided.clauses import Clauses
from kgcore.extraction.guided.items import Item, MentionFinder, render
from kgcore.extraction.guided.links import Link, attachments, links_through
from kgcore.extraction.guided.nations import country_of, is_country
from kgcore.extraction.guided.phrases import Wording, wordings_of
from kgcore.extraction.guided.pronouns import Referents
from kgcore.extraction.guided.stance import unasserted
from kgcore.extraction.guided.tokens import stems
from kgcore.model.findings import FoundEntity

_WHERE = english.words("in on at")
_PREMISE_ENDS = english.words(", ; . :")


@dataclass(frozen=True, slots=True)
class Hypothesis:
    source: int
    target: int
    wording: Wording
    premise: str
    statement: str
    # The sentence that states it comes last, after any that names a pronoun's referent.
    sentences: tuple[int, ...]
    # What suggested it. Hypotheses about one pair that share this are rival readings of the same words.
    cue: tuple[int, str]
    # Why the sentence does not assert it, if so.
    doubt: str | None
    attached: bool

    @property
    def prompt(self) -> str:
        return f"{self.premise}\nCan we infer the following?\n{self.statement}"


def propose(domain: Domain, lines: Sequence[str], entities: Sequence[FoundEntity]) -> list[Hypothesis]:
    finder, referents = MentionFinder(domain, entities), Referents()
    found: dict[tuple[int, int, str, int], Hypothesis] = {}
    for number, line in enumerate(lines):
        clauses = referents.resolve(finder.read(line, number), number)
        if len({clauses.items[position].entity for position in clauses.mentions}) > 1:
            for one in _Sentence(clauses, number).hypotheses(wordings_of(domain)):
                found.setdefault((one.source, one.target, one.wording.edge.name, number), one)
    return list(found.values())


class _Sentence:
    def __init__(self, clauses: Clauses, number: int) -> None:
        self._clauses, self._items, self._number = clauses, clauses.items, number
        self._stems = tuple(english.stem(item.word) for item in self._items)
        self._name_stems = {position: _stems_of_name(self._items[position]) for position in clauses.mentions}
        self._attachments = list(attachments(clauses))

    def hypotheses(self, wordings: Sequence[Wording]) -> Iterator[Hypothesis]:
        for wording in wordings:
            for cue in wording.cues:
                if len(cue) > 1 or cue[0] not in english.PREPOSITIONS:
                    yield from self._by_word(wording, cue)
            for cue in wording.cues:
                yield from self._by_attachment(wording, cue)

    def _by_word(self, wording: Wording, cue: tuple[str, ...]) -> Iterator[Hypothesis]:
        for start, stem in enumerate(self._stems):
            if stem != cue[0] or self._stems[start : start + len(cue)] != cue:
                continue
            for link in links_through(self._clauses, start, start + len(cue) - 1):
                for source, target in ((link.holder, link.other), (link.other, link.holder)):
                    if self._fits(wording, source, target) and self._reaches(wording, link, source):
                        yield self._hypothesis(wording, source, target, (start, ""), attached=False)
                        if wording.edge.symmetric:
                            break

    def _by_attachment(self, wording: Wording, cue: tuple[str, ...]) -> Iterator[Hypothesis]:
        """The cue is the preposition, or a word of one of the two names: "Kelp Records", "Troms County"."""
        text = " ".join(cue)
        for link in self._attachments:
            if text in english.PREPOSITIONS:
                cued = text == link.preposition
            else:
                cued = f" {text} " in self._name_stems[link.other]
            ends = (link.holder, link.other)
            source, target = ends if wording.source_first else ends[::-1]
            if cued and self._fits(wording, source, target):
                yield self._hypothesis(wording, source, target, (link.other, text), attached=True)

    def _fits(self, wording: Wording, source: int, target: int) -> bool:
        first, second = self._items[source], self._items[target]
        return first.entity != second.entity and wording.fits(first.family, second.family)

    def _reaches(self, wording: Wording, link: Link, source: int) -> bool:
        """A mention beyond the first after the cue needs the phrase's own preposition, and no rival before it."""
        if not link.passed:
            return True
        expected = wording.words | {"by"} | (_WHERE if wording.words & _WHERE else set())
        family = self._items[link.other].family
        rival = any(self._items[position].family == family for position in link.passed)
        return link.preposition in expected and not rival

    def _hypothesis(
        self, wording: Wording, source: int, target: int, cue: tuple[int, str], attached: bool
    ) -> Hypothesis:
        first, second = self._items[source], self._items[target]
        assert first.entity is not None and second.entity is not None
        last = max(source, target, cue[0])
        earlier = sorted({item.named_in for item in (first, second) if item.named_in is not None} - {self._number})
        return Hypothesis(
            source=first.entity,
            target=second.entity,
            wording=wording,
            premise=self._premise(last),
            statement=wording.statement(_name(first), _name(second)),
            sentences=(*earlier, self._number),
            cue=cue,
            doubt=unasserted(self._items, cue[0], last, wording.words),
            attached=attached,
        )

    def _premise(self, last: int) -> str:
        """What follows the statement's own phrase costs time and can only distract."""
        ends = (at for at in self._clauses.after(last) if self._items[at].word in _PREMISE_ENDS)
        return render(self._items[: next(ends, None)]).rstrip(".") + "."


def _name(mention: Item) -> str:
    return country_of(mention.text) or mention.text


def _stems_of_name(mention: Item) -> str:
    """A country's name counts as the word "country"."""
    words = stems(f"{mention.text} country" if is_country(mention.text) else mention.text)
    return f" {' '.join(words)} "
