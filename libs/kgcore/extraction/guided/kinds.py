"""From the tagger's four labels to the domain's own types."""

import re
from collections.abc import Sequence
from functools import lru_cache

from kgcore.domains.families import family_of, type_key
from kgcore.domains.model import ORGANIZATION, PERSON, PLACE, TIME, Domain, NodeType
from kgcore.extraction.guided import english
from kgcore.extraction.guided.tokens import stems

_FAMILY_OF_LABEL = {"PER": PERSON, "ORG": ORGANIZATION, "LOC": PLACE, "DATE": TIME, "NUMBER": "quantity"}
# For a domain that lists no types.
_PLAIN_TYPES = {"PER": "Person", "ORG": "Organization", "LOC": "Location", "DATE": "Date", "MISC": "Other"}
_SURE_FAMILIES = (PLACE, "work", "event")
_KEYWORDS_ASKED = 2
_NONE = "something else"


class Kinds:
    """A type is told by its nouns: its own name and its keywords."""

    def __init__(self, domain: Domain) -> None:
        self._types = [node for node in domain.node_types if not node.structural]
        self._nouns = {node.name: _nouns(node) for node in self._types}
        self.things = [node for node in self._types if node.family not in _FAMILY_OF_LABEL.values()]
        self._fallback = next((node for node in self.things if node.generic or node.family == "other"), None)
        self._unnamed = [node for node in self.things if not node.named and node.family not in ("other", "event")]

    @property
    def wants_terms(self) -> bool:
        """Whether the domain is mostly about things that have no proper name."""
        return len(self._unnamed) > 1 and len(self._unnamed) >= sum(node.named for node in self._types)

    def options(self, label: str) -> list[NodeType]:
        if label == "TERM":
            return self._unnamed
        if label in _FAMILY_OF_LABEL:
            family = [node for node in self._types if node.family == _FAMILY_OF_LABEL[label]]
            if label in ("DATE", "NUMBER"):
                return family[:1]
            return family or ([self._fallback] if self._fallback else [])
        return self.things

    def default(self, label: str) -> str | None:
        """The type when nothing says more, or None if the domain has no place for such a thing."""
        if not self._types:
            return _PLAIN_TYPES.get(label)
        if label == "TERM":
            return None
        if label not in _FAMILY_OF_LABEL and self._fallback:
            return self._fallback.name
        options = self.options(label)
        plain = (node for node in options if type_key(node.name) == type_key(_PLAIN_TYPES.get(label, "")))
        return next(plain, options[0]).name if options else None

    def by_noun(self, noun: str, options: Sequence[NodeType]) -> str | None:
        """The type that a phrase's last words name: "a small library", "Kelp Festival"."""
        head = stems(noun)
        for node in options:
            if any(head[-len(wanted) :] == wanted for wanted in map(stems, self._nouns[node.name])):
                return node.name
        return None

    def by_family(self, noun: str) -> str | None:
        """The type for a thing that the text calls an album, a town or a firm, where no type lists that noun."""
        family = family_of(None, noun.rpartition(" ")[2])
        kin = [node for node in self._types if node.family == family]
        if family not in _SURE_FAMILIES or not (kin or self._fallback):
            return None
        return (kin[0] if kin else self._fallback or self._types[0]).name

    def is_type_noun(self, noun: str) -> bool:
        return any(stems(noun) == stems(known) for nouns in self._nouns.values() for known in nouns)

    def question(self, name: str, line: str, options: Sequence[NodeType]) -> str:
        nouns = dict.fromkeys(noun for node in options if node is not self._fallback for noun in self._asked(node))
        listed = "".join(f"\n- {noun}" for noun in (*nouns, _NONE))
        return f'{line}\nWhat is "{name}"?\nOPTIONS:{listed}'

    def _asked(self, node: NodeType) -> Sequence[str]:
        return self._nouns[node.name][: 1 + _KEYWORDS_ASKED]

    def specific(self, options: Sequence[NodeType]) -> list[NodeType]:
        return [node for node in options if node is not self._fallback]


@lru_cache(maxsize=32)
def kinds_of(domain: Domain) -> Kinds:
    return Kinds(domain)


def _nouns(node: NodeType) -> list[str]:
    keywords = (re.sub(rf"^(?:is )?(?:{'|'.join(english.ARTICLES)}) ", "", word.lower()) for word in node.keywords)
    return [noun for noun in dict.fromkeys([type_key(node.name).replace("_", " "), *keywords]) if noun.strip()]
