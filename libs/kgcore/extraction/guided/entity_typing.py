"""Chooses an entity's type from the best evidence available.

The order is: the noun that the text calls it, the judge's knowledge of the name, what its verb admits, and the
tagger's label.
"""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from kgcore.extraction.guided.grammar import english
from kgcore.extraction.guided.grammar.tokens import MentionSpan, stems
from kgcore.extraction.guided.relation_templates import templates_of
from kgcore.extraction.guided.type_mapping import FAMILY_OF_LABEL, type_mapping_of
from kgcore.llm.builtin.results import ChosenOption
from kgcore.model.domain import Domain, NodeType
from kgcore.text.countries import is_country

# This matches what follows the name in "Tern is a small library" and "Tern, a small library,".
DEFINITION = re.compile(r'["”`]?(?: \([^()]*\))?(?: is| was| are|,(?= a)) (?:an?|the) ((?:[\w+/-]+,? ){0,8}[\w-]+)')
_CALLED_BEFORE = re.compile(
    r"\b(?:[Tt]he|[Hh]is|[Hh]er|[Ii]ts|[Tt]heir|an?) ((?:[\w-]+ ){0,2}[a-z]+)(?: called| named)? [\"“`]?$"
)
_CALLED_AFTER = re.compile(r"((?: [a-z][\w-]+){1,3})")
_PLAINLY_ORGANIZATION = re.compile(
    r"\b(?:Ltd|Inc|LLC|LLP|plc|GmbH|AG|ASA?|Corp|Co|Group|Congress|Parliament|Senate|Corporation|Company|Foundation|University|Institute|Council|Technologies|Systems)\b"
)
# The judge needs the first probability to overrule the tagger, and the second where the tagger gives no type.
_OVERRULING, _DECIDING = 0.8, 0.45
_SOFTWARE_ACRONYMS = ("API", "ABI", "CLI", "GUI", "IDE", "SDK", "UI")
_NEAR = 80
_PHRASE_ENDS = english.FUNCTION_WORDS - english.CONJUNCTIONS - {"first", "most", "best"}

# An occurrence is a sentence and the span at which it names the entity.
Occurrence = tuple[str, MentionSpan]


@dataclass(frozen=True)
class TypeGuess:
    """`type` is final unless the judge answers `question` with a probability of at least `threshold`."""

    type: str | None
    question: str | None = None
    options: Sequence[NodeType] = ()
    threshold: float = 1.0


class TypeClassifier:
    def __init__(self, domain: Domain) -> None:
        self._mapping, self._templates = type_mapping_of(domain), templates_of(domain)

    def classify(self, name: str, label: str, occurrences: Sequence[Occurrence]) -> TypeGuess:
        mapping = self._mapping
        if label in ("DATE", "NUMBER") or label.startswith("="):
            return TypeGuess(label[1:] if label.startswith("=") else mapping.default(label))
        if mapping.about_products and (mapping.is_type_noun(name) or name.removesuffix("s") in _SOFTWARE_ACRONYMS):
            return TypeGuess(None)
        if is_country(name) and label != "PER":
            return TypeGuess(mapping.default("LOC"))
        plain = (label == "PER" and " " in name) or (label == "ORG" and _PLAINLY_ORGANIZATION.search(name))
        # In text about products, most of the names that the tagger calls organizations or people are products.
        label = "MISC" if label in ("ORG", "PER") and mapping.about_products and not plain else label
        own = mapping.options(label)
        options = own if plain or label == "TERM" else [*own, *(node for node in mapping.fine_types if node not in own)]
        if stated := self._stated(name, label, occurrences, options):
            return TypeGuess(stated)
        guess = mapping.default(label)
        # A verb's needs show what a drug or an illness is. Among products they mislead, so the coarse type stands.
        wanted = self._admitted(occurrences, options) if mapping.wants_terms and not mapping.about_products else []
        if wanted and not plain:
            return TypeGuess(wanted[0].name, mapping.question(name, wanted), wanted, _DECIDING)
        if plain or not mapping.fine_types or (label in ("PER", "LOC") and not mapping.wants_terms):
            return TypeGuess(guess)
        if label == "TERM" and " " not in name and not (mapping.about_products and name.endswith(("er", "or"))):
            # A common word is a term only if it names a doer ("scheduler") or the judge gives it a concrete type.
            guess, options = None, _concrete(options) or options
        elif label in ("MISC", "ORG", "CODE"):
            # The tagger confuses these, so they all get one question.
            options = [*mapping.options("ORG"), *_concrete(mapping.fine_types)]
        # The judge only guesses at technical things, so where it is unsure the coarse type stands.
        overruling = label in FAMILY_OF_LABEL or mapping.wants_terms
        return TypeGuess(guess, mapping.question(name, options), options, _OVERRULING if overruling else _DECIDING)

    def decide(self, guess: TypeGuess, choice: ChosenOption) -> str | None:
        chosen = self._mapping.by_noun(choice.text, guess.options) if choice.probability >= guess.threshold else None
        return chosen or guess.type

    def _stated(
        self, name: str, label: str, occurrences: Sequence[Occurrence], options: Sequence[NodeType]
    ) -> str | None:
        nouns = [noun for line, span in occurrences for noun in _descriptors(line, span, label)]
        if label not in ("PER", "LOC") and " " in name:
            nouns.append("case" if " v. " in name else name.partition(" of ")[0])
        for noun in nouns:
            if stated := self._mapping.by_noun(noun, options) or (label != "TERM" and self._mapping.by_family(noun)):
                return stated
        return None

    def _admitted(self, occurrences: Sequence[Occurrence], options: Sequence[NodeType]) -> list[NodeType]:
        """Returns the types that a relation admits, where its verb stands right before or after the name."""
        names: list[str] = []
        for line, span in occurrences:
            before, after = stems(line[: span.start][-_NEAR:]), stems(line[span.end :][:_NEAR])
            for one in (one for one in self._templates if one.source_first and one.predicate):
                names += one.edge.source_types if after[: len(one.predicate)] == one.predicate else ()
                names += one.edge.target_types if before[-len(one.predicate) :] == one.predicate else ()
        return [node for name in dict.fromkeys(names) for node in options if node.name == name]


def _concrete(types: Sequence[NodeType]) -> list[NodeType]:
    return [node for node in types if node.family != "concept"]


def _descriptors(line: str, span: MentionSpan, label: str) -> Iterator[str]:
    """Yields the nouns that the text uses for a name: "Tern is a library", "the library Tern", "the Tern library"."""
    lead = line[max(span.start - _NEAR, 0) : span.start]
    if definition := DEFINITION.match(line, span.end):
        yield _leading_noun_phrase(definition[1].replace(",", ""))
    before = _CALLED_BEFORE.search(lead)
    if before and english.FUNCTION_WORDS.isdisjoint(before[1].split()) and not line.startswith(("'s", "’s"), span.end):
        yield before[1]
    after = _CALLED_AFTER.match(line, span.end)
    if after and label in ("MISC", "CODE") and re.search(r"\b[Tt]he `?$", lead):
        yield _leading_noun_phrase(f"the {after[1]}")


def _leading_noun_phrase(text: str) -> str:
    words = text.split()
    for position, word in enumerate(words[1:], 1):
        participle = word.endswith("ing") and not english.FUNCTION_WORDS.isdisjoint(words[position + 1 : position + 2])
        verb = participle or english.is_present(word) or (english.is_past(word) and "-" not in word)
        if verb or word in _PHRASE_ENDS:
            return " ".join(words[:position])
    return text
