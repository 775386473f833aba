"""Turns a sentence into the items that the grammar reads: words, punctuation, and one item per entity mention."""

import re
from collections.abc import Container, Iterable, Sequence
from dataclasses import dataclass

from kgcore.domains.families import family_of
from kgcore.extraction.guided.grammar import english
from kgcore.extraction.guided.grammar.dates_numbers import find_dates
from kgcore.extraction.guided.grammar.tokens import Token, tokenize
from kgcore.model.domain import PERSON, TIME, Domain
from kgcore.model.findings import FoundEntity
from kgcore.text.countries import country_of
from kgcore.text.lexicon import POSSESSIVES

# This stands for the entity of a date that the domain keeps none for, since the grammar needs every date.
UNLISTED = -1
_MARKUP = frozenset("`*_#")


@dataclass(frozen=True, slots=True)
class Item:
    text: str
    # The folded text. It is empty for a mention, so that a word inside a name is never read as grammar.
    word: str
    space_before: bool = True
    entity: int | None = None
    family: str = ""
    # A resolved pronoun has the number of the sentence that names its antecedent, and its own words ("she").
    named_in_sentence: int | None = None
    anaphor: str = ""

    @property
    def is_mention(self) -> bool:
        return self.entity is not None

    @property
    def is_nationality(self) -> bool:
        return self.is_mention and (country_of(self.text) is not None or self.text in ("U.S.", "US", "UK"))

    @property
    def is_content(self) -> bool:
        return self.word[:1].isalnum() and self.word not in english.FUNCTION_WORDS


class MentionFinder:
    def __init__(self, domain: Domain, entities: Sequence[FoundEntity]) -> None:
        self._entities = entities
        self._families = [family_of(domain, entity.type) for entity in entities] + [TIME]
        self._by_first_word: dict[str, list[tuple[list[Token], int]]] = {}
        for index, entity in enumerate(entities):
            for tokens in filter(None, map(tokenize, (entity.name, *entity.aliases))):
                self._by_first_word.setdefault(_singular(tokens[0]), []).append((tokens, index))
        for names in self._by_first_word.values():
            names.sort(key=lambda name: -len(name[0]))

    def read(self, line: str, number: int) -> list[Item]:
        tokens, items, position, dates = tokenize(line), [], 0, {date.start: date.end for date in find_dates(line)}
        while position < len(tokens):
            first = tokens[position]
            space_before = bool(re.search(r"\s[`*_]*$", line[max(first.start - 4, 0) : first.start]))
            length, entity = self._name_at(tokens, position, number)
            if entity is None and first.start in dates:
                length, entity = sum(first.start <= token.start < dates[first.start] for token in tokens), UNLISTED
            if entity is not None:
                text = line[first.start : tokens[position + length - 1].end]
                items.append(Item(text, "", space_before, entity, self._families[entity]))
            elif first.text not in _MARKUP:
                items.append(Item(first.text, first.word, space_before))
            position += length
        return _with_life_dates(items)

    def _name_at(self, tokens: Sequence[Token], position: int, number: int) -> tuple[int, int | None]:
        for name, entity in self._by_first_word.get(_singular(tokens[position]), ()):
            here = tokens[position : position + len(name)]
            same = list(map(_singular, here)) == list(map(_singular, name))
            if same and (number < 0 or number in self._entities[entity].sentences) and _cased_alike(here, name):
                return len(name), entity
        return 1, None


def _singular(token: Token) -> str:
    return token.word.removesuffix("s") if len(token.word) > 3 else token.word


def _cased_alike(here: Sequence[Token], name: Sequence[Token]) -> bool:
    """Requires a one-word name to keep its capital, since many are words too: "US" and "us", "Will" and "will"."""
    return len(name) > 1 or here[0].capitalised or not name[0].capitalised


def _with_life_dates(items: list[Item]) -> list[Item]:
    """Spells out "Mira Oss (1901 – 1980)" as "Mira Oss (born 1901, died 1980)"."""
    for start in range(1, len(items) - 4):
        if items[start].word != "(" or items[start - 1].family != PERSON:
            continue
        end = next((at for at in range(start, len(items)) if items[at].word == ")"), start)
        dates = [at for at in range(start, end) if items[at].family == TIME]
        spoken = any(item.word in ("born", "died", "r", "reigned", "fl") for item in items[start:end])
        years = [int(year) for at in dates for year in re.findall(r"\d{3,4}", items[at].text)]
        # A span shorter than a life is more likely a reign or a term of office.
        lifetime = len(dates) == len(years) == 2 and 18 <= abs(years[1] - years[0]) <= 115
        if lifetime and items[dates[1] - 1].word == "-" and not spoken:
            born, died = Item("born", "born"), [Item(",", ",", space_before=False), Item("died", "died")]
            first, second = (Item(items[at].text, "", True, items[at].entity, TIME) for at in dates)
            between = items[dates[0] + 1 : dates[1] - 1]
            return [*items[: dates[0]], born, first, *between, *died, second, *items[dates[1] + 1 :]]
    return items


def render(items: Sequence[Item], positions: Iterable[int], named: Container[int]) -> str:
    """Joins the items as the text has them, but replaces the pronouns at the `named` positions by their antecedents."""
    parts = []
    for position in positions:
        item = items[position]
        before = items[position - 1].anaphor.lower() if position and position - 1 not in named else ""
        if item.word != "'s" or before not in POSSESSIVES:
            text = item.anaphor if item.anaphor and position not in named else item.text
            parts.append(f" {text}" if item.space_before else text)
    return "".join(parts).strip()
