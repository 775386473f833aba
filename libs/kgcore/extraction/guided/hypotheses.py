"""Proposes the statements that the judge scores: a type's template filled at a cue word, or the text's own words."""

from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import permutations

import msgspec

from kgcore.extraction.guided.country_mentions import CountryMentions
from kgcore.extraction.guided.grammar import english
from kgcore.extraction.guided.grammar.appositions import descriptors
from kgcore.extraction.guided.grammar.arguments import ArgumentPair, arguments_of
from kgcore.extraction.guided.grammar.assertion import stated_status, why_not_asserted
from kgcore.extraction.guided.grammar.clauses import Clauses
from kgcore.extraction.guided.grammar.predicates import predicates
from kgcore.extraction.guided.grammar.pronouns import PronounResolver
from kgcore.extraction.guided.grammar.qualifiers import is_timed_present, qualifiers_of
from kgcore.extraction.guided.grammar.sentence_items import UNLISTED, Item, MentionFinder, render
from kgcore.extraction.guided.grammar.tokens import stems
from kgcore.extraction.guided.grammar.verbless_relations import verbless_pairs
from kgcore.extraction.guided.markup import strip_markup
from kgcore.extraction.guided.relation_templates import RelationTemplate, may_end, templates_of
from kgcore.filtering.relation_type_matching import match_type
from kgcore.model.domain import ORGANIZATION, PERSON, PLACE, TIME, Domain
from kgcore.model.findings import FoundEntity
from kgcore.model.notes import DoubtReason
from kgcore.model.statement import Qualifiers
from kgcore.model.text import ContextLine
from kgcore.text.countries import country_of, is_country
from kgcore.text.dates import parse_date
from kgcore.text.lexicon import word_set
from kgcore.text.type_names import snake_case

# Two long lists in one sentence would otherwise cost minutes.
MAX_PER_SENTENCE = 200

# Prepositions that may lead to the first complement of any active verb, or of any noun.
_BY_VERB = word_set("to with between against")
_BY_NOUN = word_set("of to at for in with between")
_PREMISE_ENDS = word_set(", ; . :")
_Nouns = Mapping[int | None, set[str]]


@dataclass(frozen=True, slots=True)
class Hypothesis:
    source: int
    # A text here makes this a value of the source, whose key is `type`.
    target: int | str
    type: str
    qualifiers: Qualifiers
    is_state: bool
    premise: str
    statement: str
    # The sentence that states the fact comes last, after any that names a pronoun's antecedent.
    sentences: tuple[int, ...]
    # This is the cue word's position. Hypotheses with the same cue and entities compete with each other.
    cue: int
    # A hypothesis with a reason here is noted and not sent to the judge.
    skip_reason: DoubtReason | None
    # This is true if the grammar confirms the arguments: a verb's subject and object, a role's sides, "a 1999 film".
    parsed: bool = True
    # What is in the text's own words has no template, and quotes them.
    template: RelationTemplate | None = None
    quote: str = ""

    @property
    def prompt(self) -> str:
        return f"{self.premise}\nCan we infer the following?\n{self.statement}"


def propose(
    domain: Domain, lines: Sequence[str], entities: Sequence[FoundEntity], context: Sequence[ContextLine] = ()
) -> list[Hypothesis]:
    finder, resolver = MentionFinder(domain, entities), PronounResolver()
    for number, line in enumerate(context, -len(context)):
        if line.kind in ("title", "heading", "before"):
            resolver.resolve(finder.read(strip_markup(line.line), number), number)
    sentences = [resolver.resolve(finder.read(line, number), number) for number, line in enumerate(lines)]
    countries = CountryMentions(sentences)
    nouns = _nouns_by_entity(sentences, countries)
    written = next((parse_date(line.line) for line in context if line.kind == "date"), None) or ""
    found: dict[tuple[object, ...], Hypothesis] = {}
    for number, clauses in enumerate(sentences):
        for one in _HypothesisBuilder(clauses, number, nouns, countries, written).hypotheses(domain):
            if UNLISTED not in (one.source, one.target):
                found.setdefault((one.source, one.target, one.type, number, one.qualifiers.period), one)
    counts = Counter(one.sentences[-1] for one in found.values() if not one.skip_reason)
    return [
        replace(one, skip_reason="too_many_pairs") if counts[one.sentences[-1]] > MAX_PER_SENTENCE else one
        for one in found.values()
    ]


def _nouns_by_entity(sentences: Sequence[Clauses], countries: CountryMentions) -> dict[int | None, set[str]]:
    """Returns the stems of each entity's name and descriptors. A country's name counts as the word "country"."""
    nouns: dict[int | None, set[str]] = {}
    for clauses in sentences:
        for position in clauses.mentions:
            mention = clauses.items[position]
            country = is_country(mention.text) or mention.text in countries.by_text
            words = [mention.text, *descriptors(clauses, position), "country" if country else ""]
            nouns.setdefault(mention.entity, set()).update(stems(" ".join(words)))
    return nouns


class _HypothesisBuilder:
    def __init__(self, clauses: Clauses, number: int, nouns: _Nouns, countries: CountryMentions, written: str) -> None:
        self._written = written
        self._clauses, self._items, self._number, self._nouns = clauses, clauses.items, number, nouns
        # Without "did" or "to", "found" is the past of "find" and must not match "founded".
        irregular = {} if any(item.word in ("did", "to") for item in self._items) else {"found": "find"}
        self._stems = tuple(english.strip_inflection(irregular.get(item.word, item.word)) for item in self._items)
        self._verbless_pairs = list(self._find_verbless_pairs(countries))

    def _find_verbless_pairs(self, countries: CountryMentions) -> Iterator[tuple[ArgumentPair, Item]]:
        """Yields each pair related without a verb, and its complement, which may be a country named elsewhere."""
        for pair in verbless_pairs(self._clauses):
            other = self._items[pair.complement]
            yield pair, other
            if other.is_nationality:
                yield from ((pair, country) for country in countries.within(other))
        for position in self._clauses.mentions:
            mention = self._items[position]
            if mention.family in (ORGANIZATION, PLACE) and not mention.anaphor and not is_country(mention.text):
                pair = ArgumentPair(position, position, "from")
                yield from ((pair, country) for country in countries.within(mention))

    def hypotheses(self, domain: Domain) -> Iterator[Hypothesis]:
        for template in templates_of(domain):
            yield from self._from_cue_words(template)
            yield from self._from_verbless_pairs(template)
        yield from self._in_own_words(domain)

    def _in_own_words(self, domain: Domain) -> Iterator[Hypothesis]:
        for subject, said in predicates(self._clauses):
            first, second = self._items[subject], self._items[said.complement]
            # The filter would take "founded in Oslo" for `founded_on`, which is about a date.
            taken_for = match_type(domain, said.name) if not said.value else None
            near = (one for one in templates_of(domain) if said.name != taken_for == snake_case(one.edge.name))
            misread = any(not self._fits(one, first, second) for one in near)
            if first.entity != second.entity and not (first.is_nationality or misread):
                statement = f"{first.text} {said.wording.strip()} {said.value or second.text}."
                is_state = not self._clauses.is_verb(said.cue) and may_end(said.name) and not said.name.endswith("_by")
                ends, positions = (first, first if said.value else second), (subject, said.complement)
                one = self._hypothesis(said.name, statement, ends, positions, said.cue, is_state)
                quote = self._clauses.text(said.cue, said.complement)
                yield replace(one, target=said.value or one.target, quote=quote)

    def _from_cue_words(self, template: RelationTemplate) -> Iterator[Hypothesis]:
        for start, stem in enumerate(self._stems):
            for cue in template.cues.get(stem, ()):
                for pair in self._cue_arguments(template, start, cue):
                    parsed = self._is_parsed(template, pair, start)
                    for source, target in self._directions(template, pair, start):
                        ends = (self._items[source], self._items[target])
                        yield self._typed(template, ends, (source, target), start, parsed)

    def _is_parsed(self, template: RelationTemplate, pair: ArgumentPair, cue: int) -> bool:
        known_role = pair.referent is not None and template.referent_is_source(self._items[cue].word) is not None
        return known_role or self._clauses.is_verb(cue)

    def _cue_arguments(self, template: RelationTemplate, start: int, cue: tuple[str, ...]) -> Iterator[ArgumentPair]:
        if self._clauses.is_verb(start) and len(cue) == 2 and cue[1] in english.PREPOSITIONS:
            # A verb and its preposition may stand apart: "said Mira to Jon", "played twice for".
            pairs = arguments_of(self._clauses, start, start)
            yield from (pair for pair in pairs if pair.preposition == cue[1] and not self._has_nearer_complement(pair))
        elif self._stems[start : start + len(cue)] == cue:
            pairs = arguments_of(self._clauses, start, start + len(cue) - 1)
            yield from (pair for pair in pairs if self._preposition_fits(template, pair, start, cue[-1]))

    def _directions(self, template: RelationTemplate, pair: ArgumentPair, cue: int) -> list[tuple[int, int]]:
        """Returns (source, target) in both directions for the judge to choose, unless types or grammar allow one."""
        # In "Kelp founded Fjord in 1999", what "was founded in 1999" is Fjord.
        if pair.role == ("agent" if template.passive else "patient"):
            return []
        pairs = permutations((pair.subject, pair.complement))
        fitting = [(one, other) for one, other in pairs if self._fits(template, self._items[one], self._items[other])]
        subject_is_source = self._subject_is_source(template, pair, cue, either_fits=len(fitting) == 2)
        ends = [(source, target) for source, target in fitting if subject_is_source in (None, source == pair.subject)]
        return ends[:1] if template.edge.symmetric else ends

    def _subject_is_source(
        self, template: RelationTemplate, pair: ArgumentPair, cue: int, either_fits: bool
    ) -> bool | None:
        clauses, stem = self._clauses, self._stems[cue]
        if not clauses.is_verb(cue):
            referent_is_source = None if pair.referent is None else template.referent_is_source(clauses.word(cue))
            return None if referent_is_source is None else referent_is_source == (pair.referent == pair.subject)
        if template.agent_is_source is None:
            word_for_word = template.predicate[1:] == (stem, clauses.word(cue + 1))
            return template.source_first if word_for_word and not template.reciprocal else None
        # Another verb may be the converse ("employs" for "works for"), which shows in the types.
        plain = (stem,) in template.cues[stem] or not clauses.is_passive(cue)
        if stem not in template.predicate and not (either_fits and plain):
            return None
        takes_object = template.predicate[-1] not in english.PREPOSITIONS - {"by"}
        other_acts = pair.preposition == "by" or (takes_object and clauses.is_passive(cue))
        return template.agent_is_source != other_acts

    def _from_verbless_pairs(self, template: RelationTemplate) -> Iterator[Hypothesis]:
        """Fills the template in the pair's order, since there is no verb that could reverse the direction."""
        for pair, other in self._verbless_pairs:
            subject = self._items[pair.subject]
            ends = (subject, other) if template.source_first else (other, subject)
            # "A tributary of the Nile" does not lie in the Nile.
            lead = self._clauses.noun_phrase(pair.complement)[0] - 2
            other_tie = self._clauses.is_noun(lead) and self._clauses.word(lead) not in english.PLACE_NOUNS
            strays = template.only_locates and pair.preposition == "of" and other_tie
            # "Jon of Kelp" works for Kelp, but "Jon, a critic of Kelp" and "Jon of the Greens" need not.
            strays |= template.is_employment and pair.complement != pair.subject + 2
            if pair.preposition in template.prepositions and not strays and self._fits(template, *ends):
                dated = other.family == TIME and self._clauses.is_modifier(pair.complement)
                yield self._typed(template, ends, (pair.subject, pair.complement), pair.complement, dated)

    def _fits(self, template: RelationTemplate, first: Item, second: Item) -> bool:
        return (
            first.entity != second.entity
            and not (template.only_locates and country_of(second.text))
            and template.source.admits(first.family, self._nouns[first.entity])
            and template.target.admits(second.family, self._nouns[second.entity])
        )

    def _preposition_fits(self, template: RelationTemplate, pair: ArgumentPair, cue: int, last_word: str) -> bool:
        """Checks the complement's preposition against the template. In "published by Kelp for Fjord", "for" fails."""
        nearest = all(self._items[position].family == TIME for position in pair.intervening)
        expected = set(template.prepositions_expected)
        if last_word in english.PREPOSITIONS:
            expected = {last_word}
        elif self._clauses.is_verb(cue):
            # Only "by" leads to the agent of a passive: "was founded with Kelp" does not say that Kelp founded it.
            seeks_agent = self._clauses.is_passive(cue) and template.agent_is_source is not None
            expected |= {"by"} | (_BY_VERB if nearest and not seeks_agent else set())
        elif nearest:
            expected |= _BY_NOUN
        # "Runs Tern" is not "runs on Tern", though "died 1980" is "died in 1980".
        needs_preposition = template.predicate[:1] == (last_word,) and template.predicate[-1] in english.PREPOSITIONS
        if not pair.intervening and (self._items[pair.complement].family == TIME or not needs_preposition):
            expected.add("")
        return pair.preposition in expected and not self._has_nearer_complement(pair)

    def _has_nearer_complement(self, pair: ArgumentPair) -> bool:
        """Tells whether a mention between the cue and the complement is more likely the real complement."""
        family = self._items[pair.complement].family
        harmless = {TIME, PERSON, "quantity", *([PLACE] if pair.preposition == "by" else [])}
        intervening = {self._items[position].family for position in pair.intervening}
        return family in intervening or (family != TIME and not intervening <= harmless)

    def _typed(
        self, template: RelationTemplate, ends: tuple[Item, Item], positions: tuple[int, int], cue: int, parsed: bool
    ) -> Hypothesis:
        statement = template.statement(*(country_of(end.text) or end.text for end in ends))
        one = self._hypothesis(template.edge.name, statement, ends, positions, cue, template.is_state, template.words)
        return replace(one, template=template, parsed=parsed)

    def _hypothesis(
        self,
        name: str,
        statement: str,
        ends: tuple[Item, Item],
        positions: tuple[int, int],
        cue: int,
        is_state: bool,
        own_words: frozenset[str] = frozenset(),
    ) -> Hypothesis:
        first, second = ends
        # Where no word states the fact ("Bergen, Norway"), the sentence's time and status are not the fact's.
        stated = not self._items[cue].is_mention
        status, marker = stated_status(self._clauses, cue) if stated else (None, range(0))
        status = None if own_words.intersection(map(self._clauses.word, marker)) & {"not", "never", "will"} else status
        qualifiers = qualifiers_of(self._clauses, cue, positions, is_state) if stated else Qualifiers()
        doubt = why_not_asserted(self._clauses, cue, positions, own_words, marker)
        if stated and not (status or doubt) and is_timed_present(self._clauses, cue, max(positions)):
            # Only the document's date tells a plan from history. Both dates are cut to the less precise one.
            when = (qualifiers.at or qualifiers.since or "")[: len(self._written)]
            written = self._written[: len(when)]
            status, doubt = "planned" if when > written else None, "hypothetical" if when == written else None
        assert first.entity is not None and second.entity is not None
        earlier = sorted({end.named_in_sentence for end in ends if end.named_in_sentence is not None} - {self._number})
        return Hypothesis(
            source=first.entity,
            target=second.entity,
            type=name,
            is_state=is_state,
            qualifiers=msgspec.structs.replace(qualifiers, status=status or qualifiers.status),
            premise=self._premise(cue, positions, marker if status else range(0)),
            statement=statement,
            sentences=(*earlier, self._number),
            cue=cue,
            skip_reason=doubt,
        )

    def _premise(self, cue: int, ends: tuple[int, int], marker: range) -> str:
        """Returns the sentence without the other clauses, brackets and list members that would distract the judge.

        The words of a status go too, since the judge only checks who does what.
        """
        clauses, needed = self._clauses, {cue, *ends}
        listed = [members for end in ends if needed & set(members := clauses.conjuncts(end)) == {end}]
        dropped = {at for members in listed for at in range(members[0], members[-1] + 1)}.union(marker)
        first, last = min(needed | dropped), max(needed | dropped)
        start = next((at + 1 for at in clauses.before(first) if self._items[at].word in _PREMISE_ENDS), 0)
        stop = next((at for at in clauses.after(last) if self._items[at].word in _PREMISE_ENDS), len(self._items))
        # A fact stated in brackets after a name needs only the name and the brackets.
        for bracket in clauses.brackets():
            if needed - set(bracket) == {bracket.start - 1} and cue in bracket:
                start, stop = bracket.start - 1, bracket.stop
            dropped.update(bracket if needed.isdisjoint(bracket) else ())
        dropped.update(at for at in range(cue) if self._items[at].word in english.FORMER)
        kept = [at for at in range(start, stop) if at in needed or at not in dropped]
        return render(self._items, kept, ends).rstrip(".") + "."
