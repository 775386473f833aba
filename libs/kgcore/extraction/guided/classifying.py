"""An entity's type, from the best evidence at hand.

In order: what the text calls it, what the judge is sure that it is, what its verb needs it to be, and the tagger's label.
"""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import dropwhile

from kgcore.domains.model import Domain, NodeType
from kgcore.extraction.guided import english
from kgcore.extraction.guided.kinds import FAMILY_OF_LABEL, kinds_of
from kgcore.extraction.guided.nations import is_country
from kgcore.extraction.guided.phrases import wordings_of
from kgcore.extraction.guided.spots import Spot
from kgcore.extraction.guided.tokens import stems
from kgcore.llm.builtin.results import Choice

# "Tern is a small library", "Tern, a small library,".
DEFINITION = re.compile(r'["”`]?(?: \([^()]*\))?(?: is| was| are|,(?= a)) (?:an?|the) ((?:[\w+/-]+,? ){0,8}[\w-]+)')
_CALLED_BEFORE = re.compile(
    r"\b(?:[Tt]he|[Hh]is|[Hh]er|[Ii]ts|[Tt]heir|an?) ((?:[\w-]+ ){0,2}[a-z]+)(?: called| named)? [\"“`]?$"
)
_CALLED_AFTER = re.compile(r"((?: [a-z][\w-]+){1,3})")
_PLAINLY_ORGANIZATION = re.compile(
    r"\b(?:Ltd|Inc|LLC|LLP|plc|GmbH|AG|ASA?|Corp|Co|Group|Congress|Parliament|Senate|Corporation|Company|Foundation|University|Institute|Council|Technologies|Systems)\b"
)
# How sure the judge must be to overrule the tagger, and to speak where the tagger has nothing to say.
_OVERRULING, _DECIDING = 0.8, 0.45
_REACH = 80


@dataclass(frozen=True)
class Verdict:
    """`type` stands unless the judge answers `question` with at least this probability."""

    type: str | None
    question: str | None = None
    options: Sequence[NodeType] = ()
    needed: float = 1.0


class Classifier:
    def __init__(self, domain: Domain) -> None:
        self._kinds, self._wordings = kinds_of(domain), wordings_of(domain)

    def classify(self, name: str, label: str, places: Sequence[tuple[str, Spot]]) -> Verdict:
        kinds = self._kinds
        if label in ("DATE", "NUMBER") or (is_country(name) and label != "PER"):
            return Verdict(kinds.default(label if label in ("DATE", "NUMBER") else "LOC"))
        # In text about products, that is what most of the tagger's organizations are.
        if label == "ORG" and kinds.about_products and not _PLAINLY_ORGANIZATION.search(name):
            label = "MISC"
        own = kinds.options(label)
        options = own if label == "TERM" else [*own, *(node for node in kinds.things if node not in own)]
        full_name = label == "PER" and " " in name
        if stated := self._stated(name, label, places, own if full_name else options):
            return Verdict(stated)
        needed_by_verb = self._needed_by_verb(places)
        if (
            full_name
            or _PLAINLY_ORGANIZATION.search(name)
            or (label in FAMILY_OF_LABEL and set(own) & set(needed_by_verb))
        ):
            return Verdict(kinds.default(label))
        guess = needed_by_verb[0].name if needed_by_verb else kinds.default(label)
        if not needed_by_verb and (not kinds.things or (label in ("PER", "LOC") and not kinds.wants_terms)):
            return Verdict(guess)
        if label in ("MISC", "ORG", "CODE"):
            # The tagger confuses these, so they all get one question.
            options = [*kinds.options("ORG"), *(node for node in kinds.things if node.family != "concept")]
        options = [*options, *(node for node in needed_by_verb if node not in options)]
        overruling = label in FAMILY_OF_LABEL and not needed_by_verb
        return Verdict(guess, kinds.question(name, options), options, _OVERRULING if overruling else _DECIDING)

    def settle(self, verdict: Verdict, choice: Choice) -> str | None:
        chosen = self._kinds.by_noun(choice.text, verdict.options) if choice.probability >= verdict.needed else None
        return chosen or verdict.type

    def _stated(
        self, name: str, label: str, places: Sequence[tuple[str, Spot]], options: Sequence[NodeType]
    ) -> str | None:
        nouns = [noun for line, spot in places for noun in _descriptors(line, spot, label)]
        if label not in ("PER", "LOC") and " " in name:
            nouns.append(name.partition(" of ")[0].partition(" v. ")[0] if " v. " not in name else "case")
        for noun in nouns:
            of_family = (
                self._kinds.by_family(noun) if label != "TERM" and not (label == "LOC" and noun in name) else None
            )
            if stated := self._kinds.by_noun(noun, options) or of_family:
                return stated
        return None

    def _needed_by_verb(self, places: Sequence[tuple[str, Spot]]) -> list[NodeType]:
        """Where a relation's phrase stands word for word beside the name, the types that it takes at that end."""
        ends = []
        for line, spot in places:
            before = tuple(
                word for word in stems(line[max(spot.start - _REACH, 0) : spot.start]) if word not in english.ARTICLES
            )
            after = tuple(word for word in stems(line[spot.end : spot.end + _REACH]) if word not in english.ARTICLES)
            passive = tuple(dropwhile(lambda word: word in english.AUXILIARIES | {",", "which"}, after))
            for wording in self._wordings:
                first, second = (
                    (wording.source, wording.target) if wording.source_first else (wording.target, wording.source)
                )
                for middle in wording.middles:
                    size = len(middle)
                    if after[:size] == middle and english.PREPOSITIONS.isdisjoint(after[size : size + 1]):
                        ends.append(first)
                    if (before[-size:] == middle and after[:1] != ("'s",)) or passive[: size + 1] == (*middle, "by"):
                        ends.append(second)
        if not all(end.types for end in ends):
            return []
        names = dict.fromkeys(name for end in ends for name in end.types)
        return [node for name in names for node in self._kinds.types if node.name == name]


def _descriptors(line: str, spot: Spot, label: str) -> Iterator[str]:
    """What the text calls it: "Tern is a library", "the library Tern", "the Tern library"."""
    if definition := DEFINITION.match(line, spot.end):
        yield _leading_noun_phrase(definition[1].replace(",", ""))
    if before := _CALLED_BEFORE.search(line[max(spot.start - _REACH, 0) : spot.start]):
        if not line.startswith(("'s", "’s"), spot.end) and english.FUNCTION_WORDS.isdisjoint(before[1].split()):
            yield before[1]
    after = _CALLED_AFTER.match(line, spot.end)
    if (
        after
        and label in ("MISC", "CODE")
        and line[max(spot.start - 5, 0) : spot.start].lower().strip("` ").endswith("the")
    ):
        yield _leading_noun_phrase(f"the {after[1]}")


def _leading_noun_phrase(text: str) -> str:
    words = text.split()
    stops = (
        position
        for position, word in enumerate(words)
        if position
        and (
            word in english.FUNCTION_WORDS - english.CONJUNCTIONS - {"first", "most", "best"}
            or english.is_present(word)
            or (english.is_past(word) and "-" not in word)
            or (word.endswith("ing") and english.FUNCTION_WORDS.intersection(words[position + 1 : position + 2]))
        )
    )
    return " ".join(words[: next(stops, None)])
