"""Chooses the sentences that a relation cites. A citation that holds the model's quote stays; another may be moved."""

from collections import Counter
from collections.abc import Sequence
from itertools import product

from msgspec.structs import replace

from kgcore.domains.families import family_of
from kgcore.filtering.entity_evidence import has_pronoun, naming_sentences
from kgcore.filtering.name_grounding import distinctive_words
from kgcore.filtering.name_search import GroupIndex
from kgcore.filtering.relation_type_matching import type_stems
from kgcore.model.domain import PERSON
from kgcore.model.findings import FoundEntity, FoundRelation
from kgcore.model.run import Manifest
from kgcore.text.folding import fold
from kgcore.text.inflection import stem
from kgcore.text.words import folded_words

# A model that cites more than this has pointed at a passage, in which the evidence is still to be found.
_MOST_CITED, _MOST_CITED_WITH_QUOTE = 3, 6
# A shorter quote may stand in another sentence by chance.
_TELLING_QUOTE = 3


class RelationEvidence:
    def __init__(self, manifest: Manifest, entities: Sequence[FoundEntity], group: GroupIndex) -> None:
        self._mode, self._entities, self._group = manifest.rules.evidence, entities, group
        self._naming = naming_sentences(entities, group)
        # These hold a word of the name: by itself, or as part of another's name, as "Jon Oss" does for Mira Oss.
        self._hinting: list[set[int]] = []
        self._namesakes: list[set[int]] = []
        people = [at for at, entity in enumerate(entities) if family_of(manifest.domain, entity.type) == PERSON]
        owners = Counter(fold(word) for at in people for word in set(distinctive_words(entities[at].name)))
        for at, entity in enumerate(entities):
            runs = [run for word in distinctive_words(entity.name) for run in group.find(word)]
            alone = [run for run in runs if at not in people or group.stands_alone(run)]
            self._hinting.append(group.sentences(alone))
            self._namesakes.append(group.sentences(runs) - self._hinting[at] - self._naming[at])
            if at in people:
                # "Oss" names Mira Oss, unless Jon Oss is there too.
                own = (run for run in alone if owners[group.words[run.start]] <= 1)
                self._naming[at] |= group.sentences(run for run in own if not group.written[run.start].islower())

    def names_both_ends(self, relation: FoundRelation) -> bool:
        return all(not self._naming[end].isdisjoint(relation.sentences) for end in (relation.source, relation.target))

    def holds_quote(self, relation: FoundRelation) -> bool:
        """Whether a cited sentence holds the model's quote, and is not plainly about two other people."""
        quoted = self._group.quoting(relation.quote).intersection(relation.sentences)
        return bool(quoted - (self._namesakes[relation.source] & self._namesakes[relation.target]))

    def support(self, relation: FoundRelation) -> set[int]:
        """Returns the cited sentences if they support the relation, or else others that do, with their headings."""
        cited = self._group.valid(relation.sentences)
        if cited and self._mode in ("off", "relaxed"):
            return cited
        quoted = self._by_quote(relation, cited)
        sentences = quoted or self._by_names(relation, cited)
        for end in (relation.source, relation.target):
            if sentences and self._naming[end].isdisjoint(sentences):
                heading = self._group.heading_among(self._naming[end], sentences)
                # Strict evidence shows both names, however far apart they stand.
                sentences = sentences | (
                    heading or (_closest(self._naming[end], sentences) if self._mode == "strict" else set())
                )
        return sentences

    def _by_quote(self, relation: FoundRelation, cited: set[int]) -> set[int]:
        if not (quoted := self._group.quoting(relation.quote)):
            return set()
        if self.holds_quote(replace(relation, sentences=tuple(cited))):
            return cited if len(cited) <= _MOST_CITED_WITH_QUOTE else cited & quoted
        source, target = self._naming[relation.source], self._naming[relation.target]
        if len(folded_words(relation.quote)) < _TELLING_QUOTE or (cited & source and cited & target) or cited & quoted:
            return set()
        if together := self._best(quoted & source & target, relation, cited):
            return together
        if cited & (source | target) and len(cited) <= _MOST_CITED:
            return cited | self._best(quoted, relation, cited)
        return self._best(quoted & (source | target), relation, cited)

    def _by_names(self, relation: FoundRelation, cited: set[int]) -> set[int]:
        source, target = self._naming[relation.source], self._naming[relation.target]
        together = source & target
        if cited & source and cited & target:
            if len(cited) <= _MOST_CITED:
                return cited
            return self._best(cited & together, relation, cited) or _closest(cited & source, cited & target)
        better = self._best(together, relation, cited)
        under_heading = self._under_heading(cited & source, target) or self._under_heading(cited & target, source)
        if under_heading and not (better and self._outranks(min(better), under_heading, relation)):
            return under_heading
        if self._mode == "strict":
            return better or (
                set() if cited else self._under_heading(source, target) or self._under_heading(target, source)
            )
        if self._accepts(cited, relation) and not (better and self._outranks(min(better), cited, relation)):
            return cited if len(cited) <= _MOST_CITED else cited & (source | target) or cited
        if found := better or self._continued(relation, cited):
            return found
        if not relation.sentences or self._mode in ("off", "relaxed"):
            return _closest(*(set(self._entities[end].sentences) for end in (relation.source, relation.target)))
        return set()

    def states_in_order(self, relation: FoundRelation) -> bool:
        """Whether the text has the source, the type and the target in that order, which confirms the direction."""
        group, phrase = self._group, list(folded_words(relation.type))
        return any(
            group.words[first.stop : second.start] in (phrase, ["is", *phrase], ["was", *phrase])
            for first in group.find(self._entities[relation.source].name)
            for second in group.find(self._entities[relation.target].name)
        )

    def names_target_first(self, relation: FoundRelation) -> bool:
        """Whether a sentence names the target before the source, and none has them the other way round."""
        sources, targets = (self._group.find(self._entities[end].name) for end in (relation.source, relation.target))
        pairs = (pair for pair in product(sources, targets) if len(self._group.sentences(pair)) == 1)
        return {target.start < source.start for source, target in pairs} == {True}

    def confirms_direction(self, relation: FoundRelation) -> bool:
        """With a true quote, other words may stand between the three, and "Kelp is owned by Norway" counts as well."""
        if self.states_in_order(relation):
            return True
        group, wanted = self._group, type_stems(relation.type)
        sources, targets = (group.find(self._entities[end].name) for end in (relation.source, relation.target))
        for source, target in product(sources, targets) if self.holds_quote(relation) else ():
            between = group.words[min(source.stop, target.stop) : max(source.start, target.start)]
            cited = len(shared := group.sentences((source, target))) == 1 and shared <= set(relation.sentences)
            if cited and ("by" in between) == (target.start < source.start) and wanted & set(map(stem, between)):
                return True
        return False

    def _accepts(self, cited: set[int], relation: FoundRelation) -> bool:
        ends = (relation.source, relation.target)
        return (
            any(cited & self._naming[end] for end in ends)
            or any(cited & self._hinting[end] for end in ends)
            or (self._mode == "narrative" and any(self._mentions_type(number, relation) for number in cited))
        )

    def _outranks(self, sentence: int, cited: set[int], relation: FoundRelation) -> bool:
        """Whether a sentence that names both ends is better evidence than cited ones that do not."""
        if self._mentions_type(sentence, relation):
            return True
        return not any(self._mentions_type(number, relation) or has_pronoun(number, self._group) for number in cited)

    def _best(self, candidates: set[int], relation: FoundRelation, cited: set[int]) -> set[int]:
        candidates = self._group.valid(candidates) or set(self._group.citable(candidates))
        if len(candidates) <= 1:
            return candidates
        near = min(cited, default=0)
        return {min(candidates, key=lambda at: (not self._mentions_type(at, relation), abs(at - near), at))}

    def _continued(self, relation: FoundRelation, cited: set[int]) -> set[int]:
        """Finds a sentence that names one end and has a pronoun, with the latest earlier one that names the other."""
        pairs = {}
        for named, meant in ((relation.source, relation.target), (relation.target, relation.source)):
            for number in self._naming[named]:
                earlier = [at for at in self._naming[meant] if at < number]
                if earlier and has_pronoun(number, self._group):
                    pairs[number] = {max(earlier), number}
        return next((pairs[number] for number in self._best(set(pairs), relation, cited)), set())

    def _under_heading(self, sentences: set[int], headings: set[int]) -> set[int]:
        """Returns the first of the sentences that stands under one of the headings."""
        found = ({at} for at in sorted(self._group.valid(sentences)) if self._group.heading_among(headings, {at}))
        return next(found, set())

    def _mentions_type(self, sentence: int, relation: FoundRelation) -> bool:
        wanted = type_stems(relation.type)
        # Stemming is slow, and a stem keeps its word's first letters.
        starts = tuple(keyword[:3] for keyword in wanted)
        return any(word.startswith(starts) and stem(word) in wanted for word in self._group.words_of(sentence))


def _closest(first: set[int], second: set[int]) -> set[int]:
    pairs = [(abs(one - other), one, other) for one in first for other in second]
    return set(min(pairs)[1:]) if pairs else set()
