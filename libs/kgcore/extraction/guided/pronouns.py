"""Pronouns whose referent is clear.

"He", "she" or "it" stands for the subject of the sentence before, or of its own, and "the company" for the subject
that the text has just called a company. A rival in between, or quoted speech, leaves the pronoun as it is.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace

from kgcore.domains.model import PERSON, TIME
from kgcore.extraction.guided import english
from kgcore.extraction.guided.clauses import Clauses
from kgcore.extraction.guided.items import Item

_GENDERS = {"he": "male", "his": "male", "she": "female", "her": "female", "it": "neuter", "its": "neuter"}
_EMPTY_IT = english.words("that to whether")


@dataclass(frozen=True)
class _Topic:
    mention: Item
    named_in: int
    # Known once a title or a pronoun has shown it.
    gender: str | None
    nouns: frozenset[str]
    # Other people named since, whom a pronoun not yet used for this one could mean.
    rivals: tuple[Item, ...] = ()

    def item(self, spaced: bool) -> Item:
        return replace(self.mention, spaced=spaced, named_in=self.named_in)


class Referents:
    """Give it a group's sentences in order."""

    def __init__(self) -> None:
        self._topic: _Topic | None = None
        self._called: dict[int | None, frozenset[str]] = {}

    def resolve(self, items: Sequence[Item], number: int) -> Clauses:
        own = Clauses(items)
        topic, resolved, position = self._topic, list[Item](), 0
        spoken = False
        while position < len(items):
            item = items[position]
            if position == own.first_subject:
                topic = self._topic_of(own, position, number)
            elif item.family == PERSON and topic and item.entity != topic.mention.entity:
                topic = replace(topic, rivals=(*topic.rivals, item))
            spoken ^= item.word == '"'
            if topic and not spoken and _refers(own, position, topic):
                owning = item.word in ("his", "her", "its")
                resolved += [topic.item(item.spaced), *([Item("'s", "'s", spaced=False)] * owning)]
                topic = replace(topic, gender=_GENDERS[item.word], rivals=())
            elif topic and not spoken and _describes(own, position, topic):
                resolved.append(topic.item(item.spaced))
                position += 1
            else:
                resolved.append(item)
            position += 1
        clauses = Clauses(resolved)
        subject = clauses.at(clauses.first_subject)
        self._topic = topic if topic and subject.entity == topic.mention.entity else None
        return clauses

    def _topic_of(self, clauses: Clauses, position: int, number: int) -> _Topic | None:
        mention = clauses.items[position]
        if len(clauses.listed_with(position)) > 1 or mention.family == TIME:
            return None
        nouns = self._called[mention.entity] = self._called.get(mention.entity) or _called(clauses, position)
        return _Topic(mention, number, _gender(mention), nouns)


def _gender(mention: Item) -> str | None:
    if mention.family != PERSON:
        return "neuter"
    title = mention.text.split()[0].rstrip(".").lower()
    return "male" if title in english.MALE_TITLES else "female" if title in english.FEMALE_TITLES else None


def _called(clauses: Clauses, subject: int) -> frozenset[str]:
    """The nouns of "is a small software company"."""
    position = clauses.next(subject)
    if clauses.at(position).word not in english.COPULAS:
        return frozenset()
    nouns = set()
    position = clauses.next(position)
    while clauses.in_noun_phrase(position) or clauses.at(position).word == "and":
        nouns.add(clauses.at(position).word)
        position = clauses.next(position)
    return frozenset(nouns - english.FUNCTION_WORDS - {""})


def _refers(clauses: Clauses, position: int, topic: _Topic) -> bool:
    word = clauses.items[position].word
    gender = _GENDERS.get(word)
    if gender is None or topic.gender not in (gender, None) or (gender == "neuter") != (topic.gender == "neuter"):
        return False
    if word == "her" and not clauses.at(position + 1).is_content:
        return False
    if gender == "neuter":
        return _opens_clause(clauses, position) and not _is_empty_it(clauses, position)
    return all(_gender(rival) not in (gender, None) for rival in topic.rivals)


def _opens_clause(clauses: Clauses, position: int) -> bool:
    """Only as the sentence's first subject: later on, too many other things could be "it"."""
    before = [clauses.items[at] for at in clauses.before(position)]
    fronted = bool(before) and (before[0].word == "," or before[0].family == TIME)
    return not before or (
        fronted and clauses.first_subject is None and not any(item.word in english.AUXILIARIES for item in before)
    )


def _is_empty_it(clauses: Clauses, position: int) -> bool:
    """As in "it is clear that" and "it was Mira who"."""
    following = [clauses.at(at).word for at in range(position + 1, position + 5)]
    return clauses.items[position].word == "it" and not (_EMPTY_IT | {"who"}).isdisjoint(following[1:4])


def _describes(clauses: Clauses, position: int, topic: _Topic) -> bool:
    if clauses.items[position].word not in ("the", "this") or clauses.at(position + 1).word not in topic.nouns:
        return False
    ends = (
        clauses.is_verb(position + 2)
        or clauses.at(position + 2).word == "'s"
        or english.is_adverb(clauses.at(position + 2).word)
    )
    return ends and _opens_clause(clauses, position)
