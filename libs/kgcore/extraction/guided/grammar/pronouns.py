"""Resolves the pronouns whose antecedent is clear.

"He", "she" or "it" refers to the subject of its own sentence or of the one before. "The company" refers to the one
earlier subject that the text has called a company, or else to the one organization in view. A pronoun stays
unresolved in quoted speech, and where another candidate comes between. A title or a heading that is one name counts as
a subject, and is also the subject of a line without one ("Founded in 1999.").
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace

from kgcore.extraction.guided.grammar import english
from kgcore.extraction.guided.grammar.appositions import descriptors
from kgcore.extraction.guided.grammar.clauses import Clauses
from kgcore.extraction.guided.grammar.sentence_items import Item
from kgcore.extraction.guided.grammar.shallow_parse import OWN_NOUNS
from kgcore.extraction.guided.grammar.tokens import head_of
from kgcore.model.domain import ORGANIZATION, PERSON, TIME
from kgcore.text.lexicon import POSSESSIVES, word_set

_GENDERS = {"he": "male", "his": "male", "she": "female", "her": "female", "it": "neuter", "its": "neuter"}
_POSSESSIVE_MARK = Item("'s", "'s", space_before=False)
_PERSON_NOUNS = word_set("father mother son daughter brother sister wife husband uncle aunt man woman friend")
_AFTER_OBJECT = word_set(". in on as until from 's")
_WORK_NOUNS = word_set("film movie album song series show episode book novel game magazine")
_HEADING_ITEMS = 6
_AFTER_DUMMY_IT = word_set("that to whether who")


@dataclass(frozen=True)
class _Antecedent:
    mention: Item
    named_in_sentence: int
    gender: str | None
    # Once a pronoun has referred to this mention, the same pronoun as the next subject does too.
    continued: bool = False
    # These are the other people named since the mention.
    rivals: tuple[Item, ...] = ()

    def standing_for(self, words: Sequence[Item]) -> Item:
        anaphor = " ".join(word.text for word in words)
        return replace(
            self.mention, space_before=words[0].space_before, named_in_sentence=self.named_in_sentence, anaphor=anaphor
        )


# The key is the entity.
_Candidates = dict[int | None, _Antecedent]


class PronounResolver:
    """Keeps state between sentences, so `resolve` must be called on a group's sentences in order."""

    def __init__(self) -> None:
        self._antecedent: _Antecedent | None = None
        # This is the latest person to be a subject, whom sentences about things do not displace.
        self._person: _Antecedent | None = None
        self._title: _Antecedent | None = None
        self._by_noun: dict[str, _Candidates] = {}
        self._by_head: dict[str, _Candidates] = {}
        self._latest_organization: _Candidates = {}
        # These are the latest organization to be a subject, and those that the previous sentence names.
        self._organizations: _Candidates = {}

    def resolve(self, items: Sequence[Item], number: int) -> Clauses:
        own = Clauses(items)
        if own.first_verb == len(items) and len(items) <= _HEADING_ITEMS and own.word(len(items) - 1) != ".":
            if own.mentions == [0] and own.next(0) == len(items):
                self._title = self._introduce(own, 0, number) or self._title
            self._antecedent = self._title
            self._person = (
                replace(self._title, continued=True) if self._title and self._title.gender != "neuter" else None
            )
            return own
        antecedent, resolved, position, quoted = self._antecedent, list[Item](), 0, False
        # "Founded in 1999" is about the title, but "Supported formats" is not.
        goes_on = own.word(len(items) - 1) == "." or any(item.word in english.PREPOSITIONS for item in items)
        if self._title and english.is_past(own.word(0)) and goes_on and not any(map(own.is_verb, own.after(0))):
            antecedent, resolved = self._title, [self._title.standing_for([self._title.mention])]
            items = [replace(items[0], space_before=True), *items[1:]]
        while position < len(items):
            item = items[position]
            quoted ^= item.word == '"'
            if item.word in ("he", "she") and not (antecedent and antecedent.gender != "neuter"):
                antecedent = self._person or antecedent
            if position == own.first_subject:
                antecedent = None if quoted else self._introduce(own, position, number)
            elif antecedent and item.family == PERSON and not _same_person(item, antecedent.mention):
                antecedent = replace(antecedent, rivals=(*antecedent.rivals, item))
            if not quoted and (partner := _partner_before(own, position)):
                resolved += [_Antecedent(partner, number, None).standing_for([item]), _POSSESSIVE_MARK]
            elif not quoted and antecedent and _refers(own, position, antecedent):
                resolved.append(antecedent.standing_for([item]))
                if item.word in POSSESSIVES:
                    resolved.append(_POSSESSIVE_MARK)
                antecedent = replace(antecedent, gender=_GENDERS[item.word], continued=True, rivals=())
            elif not quoted and (described := self._described(own, position)):
                antecedent = described if _opens_sentence(own, position) else antecedent
                resolved.append(described.standing_for(items[position : position + 2]))
                position += 1
            else:
                resolved.append(item)
            position += 1
        clauses = Clauses(resolved)
        subject = clauses.at(clauses.first_subject)
        named = (item for item in resolved if item.family == ORGANIZATION and not item.anaphor)
        organizations = {item.entity: _Antecedent(item, number, "neuter") for item in named}
        if subject.entity in organizations:
            self._latest_organization = {subject.entity: organizations[subject.entity]}
        self._organizations = self._latest_organization | organizations
        for entity, one in organizations.items():
            self._by_head.setdefault(head_of(one.mention.text), {})[entity] = one
        self._antecedent = antecedent if antecedent and subject.entity == antecedent.mention.entity else None
        if self._antecedent and subject.family == PERSON:
            self._person = self._antecedent
        elif not self._person or not self._person.continued or any(map(self._may_be_another, resolved)):
            self._person = None
        return clauses

    def _may_be_another(self, item: Item) -> bool:
        other = item.family == PERSON and not (self._person and _same_person(item, self._person.mention))
        return other or item.word in _PERSON_NOUNS

    def _introduce(self, clauses: Clauses, position: int, number: int) -> _Antecedent | None:
        mention = clauses.items[position]
        if len(clauses.conjuncts(position)) > 1 or mention.family == TIME:
            return None
        earlier = (item for item in clauses.items[:position] if item.family == PERSON and mention.family == PERSON)
        antecedent = _Antecedent(mention, number, _gender(mention), rivals=tuple(earlier))
        if self._person and self._person.continued and _same_person(mention, self._person.mention):
            antecedent = replace(antecedent, gender=self._person.gender, continued=True)
        # A text that opens with a definition has its subject for a title.
        if number == 0 and not self._title and clauses.word(clauses.first_verb) in english.COPULAS:
            self._title = antecedent
        if mention.family != PERSON:
            for noun in {*descriptors(clauses, position), mention.text.split()[-1].lower()}:
                self._by_noun.setdefault(noun, {})[mention.entity] = antecedent
        return antecedent

    def _described(self, clauses: Clauses, position: int) -> _Antecedent | None:
        noun, following = clauses.word(position + 1), clauses.word(position + 2)
        if clauses.word(position) not in ("the", "this"):
            return None
        # The capital of "the Foundation" shows that a name is meant, wherever it stands.
        if noun in self._by_head and clauses.at(position + 1).text.istitle() and following != "of":
            return _only(self._by_head[noun])
        fitting = self._by_noun.get(noun, self._organizations if noun in ("company", "firm") else {})
        title = self._title if self._title and self._title.gender == "neuter" else None
        if title and not fitting and noun in OWN_NOUNS.get(title.mention.family, _WORK_NOUNS):
            fitting = {None: title}
        complete = clauses.is_verb(position + 2) or following == "'s" or english.is_adverb(following)
        is_object = following in _AFTER_OBJECT and noun in self._by_noun
        return _only(fitting) if is_object or (complete and _opens_sentence(clauses, position)) else None


def _only(candidates: _Candidates) -> _Antecedent | None:
    return next(iter(candidates.values())) if len(candidates) == 1 else None


def _partner_before(clauses: Clauses, position: int) -> Item | None:
    """Finds the antecedent of "his" in "Jon and his wife", or of "her" in "Ann and her husband"."""
    joint = clauses.previous(position)
    named = clauses.at(clauses.previous(joint))
    spousal = (clauses.word(position), clauses.word(position + 1)) in (("his", "wife"), ("her", "husband"))
    return named if spousal and clauses.word(joint) == "and" and named.family == PERSON else None


def _same_person(later: Item, earlier: Item) -> bool:
    """Takes a shorter form of a name for the same person. A longer form later on is more likely a relative."""
    return later.entity == earlier.entity or set(later.text.split()) <= set(earlier.text.split())


def _gender(mention: Item) -> str | None:
    if mention.family != PERSON:
        return "neuter"
    title = mention.text.split()[0].rstrip(".").lower()
    return "male" if title in english.MALE_TITLES else "female" if title in english.FEMALE_TITLES else None


def _refers(clauses: Clauses, position: int, antecedent: _Antecedent) -> bool:
    word = clauses.word(position)
    gender = _GENDERS.get(word)
    # An antecedent of unknown gender is a person, and so is never "it".
    if gender is None or antecedent.gender not in ((gender,) if gender == "neuter" else (gender, None)):
        return False
    if word == "her" and not clauses.at(position + 1).is_content:
        return False
    if gender == "neuter":
        # Later in a sentence, too many other things could be "it". "It is clear that" refers to nothing.
        dummy = word == "it" and any(clauses.word(position + step) in _AFTER_DUMMY_IT for step in (2, 3, 4))
        return _opens_sentence(clauses, position) and not dummy
    if antecedent.continued and _opens_sentence(clauses, position):
        return True
    return all(_gender(rival) not in (gender, None) for rival in antecedent.rivals)


def _opens_sentence(clauses: Clauses, position: int) -> bool:
    """Tells whether the position is at the sentence's start, or after an opening phrase such as "In 1990,"."""
    before = [clauses.items[at] for at in clauses.before(position)]
    if not before:
        return True
    phrase_ends = before[0].word == "," or before[0].family == TIME
    subject_before = clauses.first_subject is not None and clauses.first_subject < position
    return phrase_ends and not subject_before and not any(item.word in english.AUXILIARIES for item in before)
