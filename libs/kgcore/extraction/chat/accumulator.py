"""Accumulates the entities and relations from all the answers about one group, merging those that repeat."""

import re
from collections.abc import Hashable, Iterable, Sequence
from functools import cache

from msgspec.structs import replace

from kgcore.extraction.chat.qualifiers import BLANKS, STATED_AS, as_pairs, qualifiers_key
from kgcore.filtering.aliases import LONGEST_NAME
from kgcore.model.combine import described_differently, merge_entities, merge_relations
from kgcore.model.findings import FoundEntity, FoundRelation
from kgcore.model.statement import Qualifiers, Value
from kgcore.model.text import Group
from kgcore.text.folding import fold, fold_case, fold_text

UNSTATED_CONFIDENCE = 0.8
_MOST_ALIASES = 20
_NO_ALIASES = BLANKS | {"aliases", "no aliases"}
_FIGURE = re.compile(r"\d[\d.,]*\d")

EntityKey = tuple[str, str, bool]
StatementKey = tuple[int, int, str, Hashable]


def entity_key(entity: FoundEntity) -> EntityKey:
    """Accents stay, since Hùng and Hưng are two people. Resolution joins the spellings that are one."""
    return fold_case(entity.name), fold(entity.type), entity.namesake


def told_apart(entity: FoundEntity, firsts: dict[EntityKey, FoundEntity]) -> FoundEntity:
    """Marks an entity that an answer describes otherwise than the first of its name and type, as in `firsts`.

    Pass 2 must see an album and its single as two. If it does not relate them, resolution joins them.
    """
    is_other = described_differently(firsts.setdefault(entity_key(entity), entity), entity)
    return replace(entity, namesake=True) if is_other else entity


def clean_aliases(name: str, aliases: Iterable[str]) -> tuple[str, ...]:
    real = (alias for alias in aliases if alias.lower() not in _NO_ALIASES and len(alias) <= LONGEST_NAME)
    return tuple(alias for alias in dict.fromkeys(real) if alias != name)[:_MOST_ALIASES]


def statement_key(relation: FoundRelation) -> StatementKey:
    return relation.source, relation.target, fold(relation.type), qualifiers_key(relation.qualifiers)


def value_key(value: Value[int]) -> Hashable:
    return fold(value.key), value.value, qualifiers_key(value)


class GroupText:
    """Tests quickly whether a group's text holds a name. It only guides follow-up calls; the filter judges evidence."""

    def __init__(self, group: Group) -> None:
        self._sentences = [sentence.line for sentence in group.sentences]
        self.text = "\n".join([*(context.line for context in group.context), *self._sentences])
        self.length = len(self._sentences)
        self._folded = cache(fold_text)

    def cited(self, sentences: Sequence[int]) -> str:
        return "\n".join(self._sentences[at] for at in sentences if 0 <= at < self.length)

    def contains(self, words: str, cited: Sequence[int] = ()) -> bool:
        return self._within([words], cited)

    def supports(self, qualifiers: Qualifiers, *words: str) -> bool:
        """Whether the text holds these words and each qualifier, or for one that was reworded, its first figure."""
        claimed = [*words, *(value for key, value in as_pairs(qualifiers) if key not in ("status", STATED_AS))]
        return all(self._within([one, *_FIGURE.findall(one)[:1]], ()) for one in claimed)

    def names(self, entity: FoundEntity, cited: Sequence[int] = ()) -> bool:
        return self._within((entity.name, *entity.aliases), cited)

    def _within(self, names: Sequence[str], cited: Sequence[int]) -> bool:
        """If none of the cited sentences exists, the whole group is searched, with its context."""
        text = self.cited(cited) or self.text
        # Most names are copied exactly, which spares folding the text.
        return any(name in text for name in names) or any(fold(name) in self._folded(text) for name in names)


class Accumulator:
    def __init__(self) -> None:
        self.entities: dict[EntityKey, FoundEntity] = {}
        # Each quote vouches for its own sentences, so a statement is kept once for each of its quotes.
        self.relations: dict[tuple[StatementKey, str], FoundRelation] = {}

    def add_entity(self, entity: FoundEntity) -> bool:
        """Returns whether anything changed, as the other two methods do."""
        key = entity_key(entity)
        known = self.entities.get(key)
        self.entities[key] = merge_entities(known, entity) if known else entity
        return self.entities[key] != known

    def add_value(self, key: EntityKey, value: Value[int]) -> bool:
        known = self.entities[key]
        values = {value_key(one): one for one in known.values}
        same = values.get(value_key(value), value)
        values[value_key(value)] = replace(same, evidence=tuple(sorted({*same.evidence, *value.evidence})))
        self.entities[key] = replace(known, values=tuple(values.values()))
        return self.entities[key] != known

    def add_relation(self, relation: FoundRelation) -> bool:
        key = statement_key(relation), fold(relation.quote)
        known = self.relations.get(key)
        self.relations[key] = merge_relations(known, relation) if known else relation
        return self.relations[key] != known
