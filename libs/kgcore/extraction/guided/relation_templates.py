"""Gives each relation type a template ("{source} founded {target}.") and the cue words that suggest it."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property, lru_cache

from kgcore.domains.families import family_of
from kgcore.domains.registry import DomainRegistry
from kgcore.extraction.guided.grammar import english
from kgcore.extraction.guided.grammar.tokens import stems, tokenize
from kgcore.extraction.guided.type_mapping import type_mapping_of
from kgcore.filtering.relation_status import split_status
from kgcore.model.domain import ORGANIZATION, PLACE, TIME, Domain, EdgeType
from kgcore.text.lexicon import ARTICLES, word_set
from kgcore.text.type_names import type_key

# Pass 1 often confuses these families, so an entity of the first may stand in for the others.
_MISTAKEN_FOR = {"work": ("product",), "product": ("work", ORGANIZATION), "other": ("work", "product")}
_TOO_COMMON = word_set("source target entity thing person relation relationship link given named used made")
_RELATED_WORDS = {
    "birth": ("born",),
    "death": ("died",),
    "spouse": ("married", "wife", "husband"),
    "sibling": ("brother", "sister"),
    "child": ("son", "daughter"),
    "parent": ("father", "mother"),
    "author": ("wrote", "written"),
    "wrote": ("written", "author"),
}
_KINSHIP_ROLES = {noun: role for role in ("parent", "child") for noun in _RELATED_WORDS[role]}
_PARTICIPLES = word_set("born based located situated headquartered known held set educated involved associated")


@dataclass(frozen=True)
class ArgumentConstraint:
    """Says which entities may be a relation's source, or its target. An empty set allows any."""

    families: frozenset[str]
    # These stems come from cues such as "target:river". The entity's name or a descriptor must contain one.
    nouns: frozenset[str]

    def admits(self, family: str, entity_nouns: set[str]) -> bool:
        # A date or a quantity is an argument only of a relation that asks for one.
        fits = family in self.families if self.families else family not in (TIME, "quantity")
        fits = fits or not self.families.isdisjoint(_MISTAKEN_FOR.get(family, ()))
        return fits and (not self.nouns or not self.nouns.isdisjoint(entity_nouns))


@dataclass(frozen=True)
class RelationTemplate:
    edge: EdgeType
    phrase: str
    source: ArgumentConstraint
    target: ArgumentConstraint
    # Each cue is a sequence of stems, indexed here by its first stem.
    cues: dict[str, list[tuple[str, ...]]]
    # These are the cues that are a lone preposition.
    prepositions: frozenset[str]
    # These are all the words of the phrase and the cues.
    words: frozenset[str]

    @property
    def source_first(self) -> bool:
        return self.phrase.find("{source}") < self.phrase.find("{target}")

    @cached_property
    def predicate(self) -> tuple[str, ...]:
        """Returns the stems between the slots, or none if there are words outside them or only function words."""
        match = re.fullmatch(r"\{\w+\}(.*)\{\w+\}\W*", self.phrase)
        words = tuple(word for word in stems(match[1] if match else "") if word not in ARTICLES)
        return () if english.FUNCTION_WORDS.issuperset(words) else words

    @cached_property
    def prepositions_expected(self) -> frozenset[str]:
        """Returns the phrase's prepositions. "In", "on" and "at" are interchangeable, and "at" may replace "for"."""
        own = english.PREPOSITIONS.intersection(stems(self.phrase))
        asks_where = self.target.families and self.target.families <= {PLACE, TIME} and not self.predicate
        if asks_where or not own.isdisjoint(english.LOCATIVE_PREPOSITIONS):
            return own | english.LOCATIVE_PREPOSITIONS | {"during"}
        return own | {"at"} if "for" in own else own

    @cached_property
    def agent_is_source(self) -> bool | None:
        """Tells whether the source is the agent of the phrase's verb. It is None if the phrase has no agent."""
        if self.predicate[-1:] == ("by",):
            return not self.source_first
        return self.source_first if self.predicate and self.predicate[0] not in english.COPULAS else None

    def referent_is_source(self, noun: str) -> bool | None:
        """Tells whether a noun such as "son" or "founder" refers to the source. It is None if that is open."""
        if self.agent_is_source is not None:
            doer = re.fullmatch(r"(?:co-)?(\w+)[eo]rs?", noun)
            return self.agent_is_source if doer and english.strip_inflection(f"{doer[1]}ed") in self.predicate else None
        role = _KINSHIP_ROLES.get(noun.removesuffix("s"), english.strip_inflection(noun))
        roles = {_KINSHIP_ROLES.get(word, word) for word in self.predicate} if self.predicate[-1:] == ("of",) else set()
        if role in roles:
            return self.source_first
        return not self.source_first if {role, *roles} >= {"parent", "child"} else None

    @property
    def passive(self) -> bool:
        """Tells whether the phrase says where or when something was done to its first argument: "was founded in"."""
        return re.search(r"\} (?:was|is) \w+ed (?:in|on|at) \{", self.phrase) is not None

    @cached_property
    def is_state(self) -> bool:
        """Tells whether the type states something that may end, as "works for" does and "is a parent of" does not."""
        return re.match(r"\{\w+\} (?!was|has)\w+s ", self.phrase) is not None and may_end(self.edge.name)

    @property
    def only_locates(self) -> bool:
        """Tells whether the type needs a place to lie in, where one with the cue "from" also takes "Polish"."""
        return " located in " in self.phrase and "from" not in self.prepositions

    @property
    def is_employment(self) -> bool:
        return " works for " in self.phrase

    @property
    def reciprocal(self) -> bool:
        return "{source} and {target}" in self.phrase

    def statement(self, source: str, target: str) -> str:
        # A name that itself contains "{target}" must not be substituted again.
        return source.join(part.replace("{target}", target) for part in self.phrase.split("{source}"))


@lru_cache(maxsize=32)
def templates_of(domain: Domain) -> tuple[RelationTemplate, ...]:
    """A domain that lists no relation types gets those of `generic`, since the judge cannot invent types."""
    if not domain.edge_types:
        return templates_of(DomainRegistry(None).get("generic"))
    templates: dict[str, RelationTemplate] = {}
    for edge in domain.edge_types:
        # An inverse type with no cues of its own would only repeat the first one's facts.
        if edge.inverse not in templates or not set(edge.cues) <= set(templates[edge.inverse].edge.cues):
            templates[edge.name] = _template(domain, edge)
    return tuple(templates.values())


def may_end(type_name: str) -> bool:
    return split_status(f"was_{type_key(type_name)}")[1] == "ended"


def verb_cues(domain: Domain) -> frozenset[str]:
    """Returns the cue stems of relations between things other than people, organizations and places.

    The subjects and objects of these cues are worth taking as terms.
    """
    families = {node.family for node in type_mapping_of(domain).fine_types}
    relevant = (
        template
        for template in templates_of(domain)
        if any(not end.families or end.families & families for end in (template.source, template.target))
    )
    return frozenset(stem for template in relevant for stem in template.cues) - english.FUNCTION_WORDS


def _template(domain: Domain, edge: EdgeType) -> RelationTemplate:
    source = _constraint(domain, edge.source_types, "source:", edge.cues)
    target = _constraint(domain, edge.target_types, "target:", edge.cues)
    phrase = edge.phrase or derive_phrase(edge.name)
    given = [cue.lower() for cue in edge.cues if not cue.startswith(("source:", "target:"))]
    cues = given or derive_cues(edge, phrase, target.families)
    runs: dict[str, list[tuple[str, ...]]] = {}
    for run in dict.fromkeys(filter(None, (stems(cue) for cue in cues if cue not in english.PREPOSITIONS))):
        runs.setdefault(run[0], []).append(run)
    words = frozenset(token.word for token in tokenize(" ".join([phrase, *cues])) if token.is_word)
    return RelationTemplate(edge, phrase, source, target, runs, english.PREPOSITIONS.intersection(cues), words)


def _constraint(domain: Domain, types: Sequence[str], marker: str, cues: Sequence[str]) -> ArgumentConstraint:
    nouns = (cue.removeprefix(marker) for cue in cues if cue.startswith(marker))
    return ArgumentConstraint(frozenset(family_of(domain, name) for name in types), frozenset(stems(" ".join(nouns))))


def derive_phrase(name: str) -> str:
    """Reads a type's name as a verb ("works_at"), a role ("member_of") or an attribute ("date_of_birth")."""
    words = type_key(name).split("_")
    first, last, text = words[0], words[-1], " ".join(words)
    if first == "has" and len(words) > 1 and last not in english.PREPOSITIONS:
        return f"{{target}} is a {' '.join(words[1:])} of {{source}}."
    if first in english.AUXILIARIES or english.is_present(first) or first in english.VERBS:
        return f"{{source}} {text} {{target}}."
    if english.is_past(first):
        passive = last == "by" or first in _PARTICIPLES
        return f"{{source}} {'was ' if passive else ''}{text} {{target}}."
    if first.endswith("s") and not first.endswith(("ss", "us", "is", "ies", "ters")):
        return f"{{source}} {text} {{target}}."
    if last in english.PREPOSITIONS:
        return f"{{source}} is {'a ' if last == 'of' else ''}{text} {{target}}."
    return f"The {text} of {{source}} is {{target}}."


def derive_cues(edge: EdgeType, phrase: str, target_families: frozenset[str]) -> tuple[str, ...]:
    """Derives cues from the content words of the type's name and phrase, and from the verbs of its description."""
    own = [token.word for token in tokenize(f"{type_key(edge.name).replace('_', ' ')} {phrase}")]
    described = [token.word for token in tokenize(edge.description)]
    verbs = [word for word in described if english.is_past(word) or english.is_present(word)]
    cues = [word for word in own + verbs if word.isalpha() and word not in english.FUNCTION_WORDS | _TOO_COMMON]
    # "founded" suggests "founder", and "director" suggests "directed".
    roots = [re.sub(r"(?:ed|er|or)$", "", word) for word in cues if len(word) > 5 and word.endswith(("ed", "er", "or"))]
    cues += [root + ending for root in roots for ending in ("ed", "er", "or")]
    cues += [form for word in cues for form in _RELATED_WORDS.get(word, ())]
    if PLACE in target_families and " located in " in phrase:
        cues.append("in")
    return tuple(dict.fromkeys(cues or own[:1]))
