"""The statements that are put to the judge: a relation type's phrase, filled with two mentions that a cue links."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass

from kgcore.domains.model import Domain
from kgcore.extraction.guided import english
from kgcore.extraction.guided.clauses import Clauses
from kgcore.extraction.guided.descriptors import descriptors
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
    # The position of the word that suggested it. Hypotheses about one pair that share this are rival readings.
    cue: int
    # Why the sentence does not assert it, if so.
    doubt: str | None
    attached: bool

    @property
    def prompt(self) -> str:
        return f"{self.premise}\nCan we infer the following?\n{self.statement}"


def propose(domain: Domain, lines: Sequence[str], entities: Sequence[FoundEntity]) -> list[Hypothesis]:
    finder, referents = MentionFinder(domain, entities), Referents()
    sentences = [referents.resolve(finder.read(line, number), number) for number, line in enumerate(lines)]
    called = _what_each_is_called(sentences)
    found: dict[tuple[int, int, str, int], Hypothesis] = {}
    for number, clauses in enumerate(sentences):
        if len({clauses.items[position].entity for position in clauses.mentions}) > 1:
            for one in _Sentence(clauses, number, called).hypotheses(wordings_of(domain)):
                found.setdefault((one.source, one.target, one.wording.edge.name, number), one)
    return list(found.values())


def _what_each_is_called(sentences: Sequence[Clauses]) -> dict[int | None, set[str]]:
    """The stems of each entity's name and descriptors. A country's name counts as the word "country"."""
    called: dict[int | None, set[str]] = {}
    for clauses in sentences:
        for position in clauses.mentions:
            mention = clauses.items[position]
            words = [mention.text, *descriptors(clauses, position), "country" if is_country(mention.text) else ""]
            called.setdefault(mention.entity, set()).update(stems(" ".join(words)))
    return called


class _Sentence:
    def __init__(self, clauses: Clauses, number: int, called: Mapping[int | None, set[str]]) -> None:
        self._clauses, self._items, self._number, self._called = clauses, clauses.items, number, called
        self._stems = tuple(english.stem(item.word) for item in self._items)
        self._attachments = list(attachments(clauses))

    def hypotheses(self, wordings: Sequence[Wording]) -> Iterator[Hypothesis]:
        for wording in wordings:
            yield from self._by_word(wording)
            yield from self._by_attachment(wording)

    def _by_word(self, wording: Wording) -> Iterator[Hypothesis]:
        for start, stem in enumerate(self._stems):
            for cue in wording.cues.get(stem, ()):
                if self._stems[start : start + len(cue)] != cue:
                    continue
                for link in links_through(self._clauses, start, start + len(cue) - 1):
                    ends = [(link.holder, link.other), (link.other, link.holder)]
                    fitting = [pair for pair in ends if self._fits(wording, *pair) and self._reaches(wording, link)]
                    for source, target in fitting[:1] if wording.edge.symmetric else fitting:
                        yield self._hypothesis(wording, source, target, start, False)

    def _by_attachment(self, wording: Wording) -> Iterator[Hypothesis]:
        """With no verb to turn the direction, the phrase's first end is the thing that the other is attached to."""
        for link in self._attachments:
            source, target = (link.holder, link.other) if wording.source_first else (link.other, link.holder)
            if link.preposition in wording.prepositions and self._fits(wording, source, target):
                yield self._hypothesis(wording, source, target, link.other, True)

    def _fits(self, wording: Wording, source: int, target: int) -> bool:
        first, second = self._items[source], self._items[target]
        return (
            first.entity != second.entity
            and wording.source.admits(first.family, self._called[first.entity])
            and wording.target.admits(second.family, self._called[second.entity])
        )

    def _reaches(self, wording: Wording, link: Link) -> bool:
        """A mention beyond the first after the cue needs the phrase's own preposition, and no rival before it."""
        if not link.passed:
            return True
        expected = wording.words | {"by"} | (_WHERE if wording.words & _WHERE else set())
        family = self._items[link.other].family
        passed = (self._items[position] for position in link.passed)
        rival = any(
            item.family == family
            or (item.family != "time" and link.preposition != "by" and family != "time" and item.family != "person")
            for item in passed
        )
        return link.preposition in expected and not rival

    def _hypothesis(self, wording: Wording, source: int, target: int, cue: int, attached: bool) -> Hypothesis:
        first, second = self._items[source], self._items[target]
        assert first.entity is not None and second.entity is not None
        last = max(source, target, cue)
        earlier = sorted({item.named_in for item in (first, second) if item.named_in is not None} - {self._number})
        return Hypothesis(
            source=first.entity,
            target=second.entity,
            wording=wording,
            premise=self._premise(last, {source, target}),
            statement=wording.statement(_name(first), _name(second)),
            sentences=(*earlier, self._number),
            cue=cue,
            doubt=unasserted(self._items, cue, last, wording.words),
            attached=attached,
        )

    def _premise(self, last: int, ends: set[int]) -> str:
        """What follows the statement's own phrase costs time and can only distract."""
        stops = (at for at in self._clauses.after(last) if self._items[at].word in _PREMISE_ENDS)
        return render(self._items[: next(stops, None)], ends).rstrip(".") + "."


def _name(mention: Item) -> str:
    return country_of(mention.text) or mention.text
