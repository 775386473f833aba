"""Pass 1: a group's tagged words become its entities."""

import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field

from kgcore.domains.model import Domain, NodeType
from kgcore.extraction.guided import english
from kgcore.extraction.guided.aliases import find_aliases
from kgcore.extraction.guided.figures import find_dates, find_quantities
from kgcore.extraction.guided.kinds import kinds_of
from kgcore.extraction.guided.names import find_names
from kgcore.extraction.guided.nations import country_of
from kgcore.extraction.guided.phrases import cue_stems
from kgcore.extraction.guided.spots import Spot, without_overlaps
from kgcore.extraction.guided.terms import find_code, find_terms
from kgcore.folding import fold
from kgcore.llm.builtin.results import Tag
from kgcore.model.findings import FoundEntity, Note

# "Tern is a small library", "Tern, a small library,".
_DEFINITION = re.compile(r'["”`]?(?: \([^()]*\))?(?:,| is| was| are) (?:an?|the) ((?:[\w+-]+ ){0,5}[\w-]+)')
_CONTEXT = 110
_MAX_DESCRIPTION = 600


@dataclass
class _Candidate:
    name: str
    places: list[tuple[int, Spot]] = field(default_factory=list)
    aliases: list[str] = field(default_factory=list)
    type: str | None = None
    # The types among which the judge is to choose.
    options: Sequence[NodeType] = ()

    @property
    def label(self) -> str:
        return Counter(spot.label for _, spot in self.places).most_common(1)[0][0]


class EntityReading:
    """First `questions` go to the judge; `entities` then takes its answers."""

    def __init__(self, domain: Domain, lines: Sequence[str], tags: Sequence[Sequence[Tag]]) -> None:
        self._domain, self._kinds, self._lines = domain, kinds_of(domain), lines
        self._candidates = self._gather(self._spots(tags))
        for candidate in self._candidates:
            self._type(candidate)
        self._unsure = [candidate for candidate in self._candidates if candidate.options]
        self.questions = [self._question(candidate) for candidate in self._unsure]

    def entities(self, answers: Sequence[str]) -> tuple[list[FoundEntity], list[Note]]:
        for candidate, answer in zip(self._unsure, answers, strict=True):
            candidate.type = self._kinds.by_noun(answer, candidate.options) or candidate.type
        found = [self._entity(candidate, candidate.type) for candidate in self._candidates if candidate.type]
        detail = "The domain has no type for it."
        notes = [
            Note(step="pass1", action="dropped", kind="entity", reason="no_type", subject=one.name, detail=detail)
            for one in self._candidates
            if not one.type
        ]
        return found, notes

    def _spots(self, tags: Sequence[Sequence[Tag]]) -> list[list[Spot]]:
        kinds, spots = self._kinds, []
        for line, line_tags in zip(self._lines, tags, strict=True):
            dates = find_dates(line)
            code = find_code(line) if kinds.wants_terms else []
            names = find_names(line, line_tags, dates)
            quantities = find_quantities(line) if kinds.default("NUMBER") else []
            quoted_code = [spot for spot in code if line[spot.start - 1 : spot.start] == "`"]
            whole_dates = [date for date in dates if date.end - date.start > len("1999-00")]
            spots.append(without_overlaps([*quoted_code, *whole_dates, *names, *code, *dates, *quantities]))
        if kinds.wants_terms:
            terms = find_terms(self._lines, spots, kinds, cue_stems(self._domain))
            spots = [without_overlaps([*named, *unnamed]) for named, unnamed in zip(spots, terms, strict=True)]
        return [[spot for spot in row if spot.label != "DATE" or kinds.default("DATE")] for row in spots]

    def _gather(self, spots: Sequence[Sequence[Spot]]) -> list[_Candidate]:
        """One candidate a name. An alias, once stated, counts as the name that it stands for."""
        stands_for: dict[str, str] = {}
        aliases: dict[str, list[str]] = {}
        for line, row in zip(self._lines, spots, strict=True):
            for name, alias in find_aliases(line, row):
                key, other = _key(line, name), _key(line, alias)
                key = stands_for.get(key, key)
                if key != other and other not in stands_for and other not in aliases:
                    stands_for[other] = key
                    aliases.setdefault(key, []).append(line[alias.start : alias.end])
        candidates: dict[str, _Candidate] = {}
        for index, (line, row) in enumerate(zip(self._lines, spots, strict=True)):
            for spot in row:
                own = _key(line, spot)
                key = stands_for.get(own, own)
                candidate = candidates.setdefault(key, _Candidate("", aliases=aliases.get(key, [])))
                candidate.places.append((index, spot))
                if own == key and not candidate.name:
                    candidate.name = line[spot.start : spot.end]
        return list(candidates.values())

    def _type(self, candidate: _Candidate) -> None:
        kinds = self._kinds
        label = "LOC" if country_of(candidate.name) else candidate.label
        options = kinds.options(label)
        candidate.type = kinds.default(label)
        if label in ("DATE", "NUMBER") or country_of(candidate.name):
            return
        # The tagger takes many products and works for organizations, and some for places.
        if label == "ORG" or (label in ("LOC", "PER") and kinds.wants_terms):
            options = [*options, *kinds.specific(kinds.things)]
        nouns = [*self._descriptors(candidate), candidate.name.partition(" of ")[0]]
        if stated := next(filter(None, (kinds.by_noun(noun, options) for noun in nouns)), None):
            candidate.type = stated
        elif label != "TERM" and (family := next(filter(None, map(kinds.by_family, nouns[:-1])), None)):
            candidate.type = family
        elif label not in ("PER", "LOC") and kinds.specific(kinds.things):
            candidate.options = options

    def _descriptors(self, candidate: _Candidate) -> list[str]:
        """What the text calls it: "Tern is a library", "the library Tern"."""
        nouns = []
        for index, spot in candidate.places:
            line = self._lines[index]
            if definition := _DEFINITION.match(line, spot.end):
                nouns.append(_leading_noun_phrase(definition[1]))
            if before := re.search(
                r"\b(?:the|his|her|its|their) ((?:[\w-]+ ){0,2}[a-z]+) [\"“`]?$", line[: spot.start][-60:]
            ):
                nouns.append(before[1])
        return nouns

    def _question(self, candidate: _Candidate) -> str:
        index, spot = candidate.places[0]
        line = self._lines[index]
        start = line.rfind(" ", 0, max(spot.start - _CONTEXT, 0)) + 1
        end = line.find(" ", spot.end + _CONTEXT)
        return self._kinds.question(candidate.name, line[start : end if end > 0 else None], candidate.options)

    def _entity(self, candidate: _Candidate, type_name: str) -> FoundEntity:
        defining = (index for index, spot in candidate.places if _DEFINITION.match(self._lines[index], spot.end))
        description = self._lines[next(defining, candidate.places[0][0])]
        return FoundEntity(
            name=candidate.name,
            type=type_name,
            aliases=tuple(candidate.aliases),
            description=description if len(description) <= _MAX_DESCRIPTION else "",
            confidence=round(max(spot.certainty for _, spot in candidate.places), 2),
            sentences=tuple(dict.fromkeys(index for index, _ in candidate.places)),
        )


def _key(line: str, spot: Spot) -> str:
    text = line[spot.start : spot.end]
    return fold(text).removesuffix("s") if spot.label == "TERM" else fold(text)


def _leading_noun_phrase(text: str) -> str:
    words = text.split()
    stops = (
        position
        for position, word in enumerate(words)
        if position and (word in english.FUNCTION_WORDS - english.CONJUNCTIONS or english.is_past(word))
    )
    return " ".join(words[: next(stops, None)])
