"""Each relation type as a statement that the judge can rule on, and the words that suggest it."""

from dataclasses import dataclass
from functools import lru_cache

from kgcore.domains.families import family_of, type_key
from kgcore.domains.model import PLACE, TIME, Domain, EdgeType
from kgcore.extraction.guided import english
from kgcore.extraction.guided.tokens import stems, tokenize

_TOO_COMMON = english.words("source target entity thing person relation relationship link given named used made")
_PARTICIPLES = english.words("born based located situated headquartered known held set educated involved associated")


@dataclass(frozen=True)
class Wording:
    edge: EdgeType
    phrase: str
    # Each is a run of stems.
    cues: tuple[tuple[str, ...], ...]
    # Empty where any family will do.
    source_families: frozenset[str]
    target_families: frozenset[str]
    words: frozenset[str]

    @property
    def source_first(self) -> bool:
        return self.phrase.find("{source}") < self.phrase.find("{target}")

    def fits(self, source_family: str, target_family: str) -> bool:
        return _allows(self.source_families, source_family) and _allows(self.target_families, target_family)

    def statement(self, source: str, target: str) -> str:
        # Names are text: one that holds "{target}" stays as it is.
        return source.join(part.replace("{target}", target) for part in self.phrase.split("{source}"))


def _allows(families: frozenset[str], family: str) -> bool:
    """A date or a quantity is an end only of a relation that asks for one."""
    return family in families if families else family not in (TIME, "quantity")


@lru_cache(maxsize=32)
def wordings_of(domain: Domain) -> tuple[Wording, ...]:
    """Of two inverse types that both have cues, the first speaks for both."""
    wordings: dict[str, Wording] = {}
    for edge in domain.edge_types:
        if edge.inverse not in wordings or not set(edge.cues) <= set(wordings[edge.inverse].edge.cues):
            wordings[edge.name] = _wording(domain, edge)
    return tuple(wordings.values())


def cue_stems(domain: Domain) -> frozenset[str]:
    cues = (cue for wording in wordings_of(domain) for cue in wording.cues)
    return frozenset(cue[0] for cue in cues if cue[0] not in english.FUNCTION_WORDS)


def _wording(domain: Domain, edge: EdgeType) -> Wording:
    sources, targets = (
        frozenset(family_of(domain, name) for name in names) for names in (edge.source_types, edge.target_types)
    )
    phrase = edge.phrase or derive_phrase(edge.name)
    cues = edge.cues or derive_cues(edge, phrase, targets)
    words = frozenset(token.word for token in tokenize(" ".join([phrase.replace("{", " {"), *cues])))
    return Wording(edge, phrase, tuple(dict.fromkeys(filter(None, map(stems, cues)))), sources, targets, words)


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
    """The telling words of the name and the phrase, and the verbs of the description."""
    own = [token.word for token in tokenize(f"{type_key(edge.name).replace('_', ' ')} {phrase}")]
    described = [token.word for token in tokenize(edge.description)]
    verbs = [word for word in described if english.is_past(word) or english.is_present(word)]
    cues = [word for word in own + verbs if word.isalpha() and word not in english.FUNCTION_WORDS | _TOO_COMMON]
    if PLACE in target_families and " located in " in phrase:
        cues.append("in")
    return tuple(dict.fromkeys(cues or own[:1]))
