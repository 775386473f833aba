"""Links a mention to the countries within its own words: Denmark in "Bank of Denmark", "Danish Navy" and "Danish"."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import replace

from kgcore.extraction.guided.grammar.clauses import Clauses
from kgcore.extraction.guided.grammar.sentence_items import Item
from kgcore.model.domain import PLACE
from kgcore.text.countries import country_named, country_of, is_country

_MAX_WORDS = 5
_CONTINENTAL = re.compile(r"\b(?:Latin|North|South|Central|Pan) American\b")


class CountryMentions:
    """Holds the first mention of each country that a group names on its own."""

    def __init__(self, sentences: Sequence[Clauses]) -> None:
        items = [(number, item) for number, clauses in enumerate(sentences) for item in clauses.items]
        by_adjective = {country_of(part) for _, item in items if item.is_mention for part in _parts(item)} - {None}
        self.by_text: dict[str, Item] = {}
        for number, item in items:
            is_place = item.family == PLACE and not item.anaphor
            if is_place and (is_country(item.text) or country_named(item.text) in by_adjective):
                self.by_text.setdefault(item.text, replace(item, named_in_sentence=number))
        # The judge knows "Turkish" to mean "Turkey" but not "Türkiye", so an adjective's country gets its main name.
        named = ((country_named(text), item) for text, item in reversed(self.by_text.items()))
        self._by_country = {name: replace(item, text=name) for name, item in named if name}

    def within(self, mention: Item) -> Iterator[Item]:
        for part in _parts(mention):
            name = country_of(part) or ""
            for country in (self.by_text.get(part), self.by_text.get(name, self._by_country.get(name))):
                if country and country.entity != mention.entity:
                    yield country


def _parts(mention: Item) -> Iterator[str]:
    """Yields each run of the mention's words that could be a country's name or adjective."""
    words = _CONTINENTAL.sub("", mention.text).split()
    for start in range(len(words)):
        for stop in range(start + 1, min(start + _MAX_WORDS, len(words)) + 1):
            yield " ".join(words[start:stop])
