"""Finds a sentence's coordinated lists and the subject of each clause, without a parser.

The judge tends to accept any two names near the right verb, so these rules keep it from being asked about a name that
merely stands nearby.
"""

from collections.abc import Sequence
from typing import NamedTuple

from kgcore.extraction.guided.grammar import english
from kgcore.extraction.guided.grammar.sentence_items import Item
from kgcore.extraction.guided.grammar.shallow_parse import ShallowParse
from kgcore.model.domain import PERSON, PLACE, TIME
from kgcore.text.countries import is_country
from kgcore.text.lexicon import ARTICLES, POSSESSIVES, RELATIVES, word_set

MAX_ADDRESS = 4

_CLAUSE_OPENERS = english.SUBORDINATORS | word_set('; : | , " that which whom and after before until since as so then')
_BETWEEN_MEMBERS = english.CONJUNCTIONS | ARTICLES | {",", "/"}


class _Subject(NamedTuple):
    # This is None if the subject is a common noun or an unresolved pronoun.
    mention: int | None


class Clauses(ShallowParse):
    def __init__(self, items: Sequence[Item]) -> None:
        super().__init__(items)
        self.first_verb = next((at for at in self.after(-1) if self.is_verb(at)), len(items))
        self._lists = self._find_lists()
        self._subjects: dict[int, int | None] = {}
        self.first_subject: int | None = None
        self._find_subjects()

    def conjuncts(self, position: int | None) -> list[int]:
        """Returns all the mentions of the list ("A, B and C") that holds this one, or else this one alone."""
        return [] if position is None else self._lists.get(position, [position])

    def lists_modifiers(self, position: int) -> bool:
        """Recognizes a list that only modifies a noun, as in "a Tern, Lua and Perl reference manual"."""
        members = self.conjuncts(position)
        one_thing = self.word(self.noun_phrase(members[0])[0]) in ("a", "an") or self.is_modifier(members[-1])
        return len(members) > 1 and self.is_noun(members[-1] + 1) and one_thing

    def ends_address(self, position: int) -> bool:
        """A relative clause is seldom about such a place: "Kelp of Bergen, Norway, which was sold"."""
        return self.word(position - 1) == "," and self.at(position).family == self.at(position - 2).family == PLACE

    def subject_at(self, position: int) -> int | None:
        """Returns the position of the subject of the clause around `position`, if that subject is a mention."""
        while position >= 0 and position not in self._subjects:
            position -= 1
        return self._subjects.get(position)

    def _find_lists(self) -> dict[int, list[int]]:
        lists: dict[int, list[int]] = {}
        for first in self.mentions:
            members, closed = [first], False
            while first not in lists and not closed and (step := self._next_in_list(members[-1], len(members) == 1)):
                members.append(step[0])
                closed = step[1]
            # "Bergen, Vestland, Norway" is an address, not a list.
            address = self.items[first].family == PLACE and len(members) <= MAX_ADDRESS
            countries = sum(is_country(self.items[member].text) for member in members) > 1
            closed = closed or (len(members) > 1 and self._ends_in_others(members[-1]))
            if closed or countries or (len(members) > 2 and not address):
                lists.update(dict.fromkeys(members, members))
        return lists

    def _ends_in_others(self, member: int) -> bool:
        """Recognizes an open-ended list, such as "Oslo, Bergen and other towns"."""
        joint = member + 1 + (self.word(member + 1) == ",")
        others = self.word(joint) in english.CONJUNCTIONS and self.word(joint + 1) in ("other", "others", "elsewhere")
        return others or self.word(joint) == "etc"

    def _next_in_list(self, member: int, alone: bool) -> tuple[int, bool] | None:
        """Returns the position of the list's next member, and whether that member is the last."""
        item, position, between = self.items[member], self.next(member), set()
        # Nouns may follow a member, as in "the Tern browser and the Fjord client".
        while item.family not in (PERSON, PLACE, TIME) and self.is_noun(position) and position - member < 4:
            position = self.next(position)
        # The tagger misses a name without a capital, as in "Kelp, npm and Fjord".
        if not alone and self.word(position) == "," and self.is_noun(position + 1):
            position += 2 if self.word(position + 2) in ("and", ",") else 0
        while self.word(position) in _BETWEEN_MEMBERS:
            between.add(self.word(position))
            position = self.next(position)
        other, last = self.at(position), not english.CONJUNCTIONS.isdisjoint(between)
        if not other.is_mention or other.anaphor or not (last or between & {",", "/"}):
            return None
        families = {item.family, other.family}
        # Names of two kinds make no list in "a director of Kelp, and Jon", nor in "Kelp, Oslo".
        apart = (alone and "," in between) if last else PLACE in families
        unlike = len(families) > 1 and (TIME in families or apart)
        # In "Zed bought Abel and Abel grew", the second name starts a clause.
        verb = next((at for at in self.after(position) if not english.is_adverb(self.word(at))), -1)
        starts_clause = last and alone and self.first_verb < member and self.is_verb(verb)
        return None if unlike or starts_clause or other.is_nationality > item.is_nationality else (position, last)

    def _find_subjects(self) -> None:
        subject: int | None = None
        # A relative clause between commas interrupts this subject, which resumes after it.
        interrupted: _Subject | None = None
        found = copular = False
        for position in self.after(-1):
            word, before, has_verb = self.word(position), self.at(self.previous(position)), self.first_verb < position
            opens = position == 0 or before.word in _CLAUSE_OPENERS or (before.family == TIME and not found)
            starts_phrase = opens and self.conjuncts(position)[0] == position
            new = self._subject_from(position, not found) if starts_phrase else None
            if word in RELATIVES and not self._subject_from(self.next(position), first=False):
                interrupted = _Subject(subject) if before.word == "," else interrupted
                subject = self._antecedent(position, subject if copular else None)
            # Before any verb, "and other firms" only lengthens the subject.
            elif new and (has_verb or not found or before.word != "and"):
                interrupted = _Subject(subject) if before.word in RELATIVES and not has_verb else None
                subject, self.first_subject, found = new.mention, self.first_subject if found else new.mention, True
            elif self._is_inverted_speech(position):
                speaker = self.next(position)
                named = self.at(speaker).is_mention and not self.is_modifier(speaker)
                subject = self.first_subject = speaker if named else None
                found = True
            elif word in (";", "|"):
                subject = None
            elif interrupted is not None and before.word == "," and self.is_verb(position):
                subject, interrupted = interrupted.mention, None
            copular = word in english.COPULAS if self.is_verb(position) else copular
            self._subjects[position] = subject

    def _is_inverted_speech(self, position: int) -> bool:
        """Recognizes a verb of speech before its subject, as in `"Come," said Mira` but not `"Tern" sold well`."""
        closed = self.word(position - 1) == '"' and not self.at(position - 1).space_before
        speaker = self.in_noun_phrase(position + 1) or self.word(position + 1) in english.SUBJECT_PRONOUNS
        return closed and speaker and english.is_past(self.word(position)) and not self.at(position - 2).is_mention

    def _antecedent(self, relative: int, otherwise: int | None) -> int | None:
        if self.word(relative) in ("whom", "whose"):
            return None
        before = self.previous(relative)
        before = self.previous(before) if self.word(before) == "," else before
        if self.ends_address(before):
            return None
        return before if self.at(before).is_mention and self.at(before).family != TIME else otherwise

    def _subject_from(self, start: int, first: bool) -> _Subject | None:
        """Returns the subject that starts here, if any. All but the sentence's first need a verb right after them."""
        word = self.word(start)
        if word in english.SUBJECT_PRONOUNS or word == "there":
            return _Subject(None)
        if word.endswith("ing") or english.is_adverb(word):
            return None
        head, end = None, start
        while self.in_noun_phrase(end) and (head is None or self.word(end) != "such"):
            head, end = end, self._after_list(end)
        # In "firms such as Kelp and Fjord use Tern", what is said of the firms is said of the examples.
        example = end + {"like": 1, "including": 1, "such": 2}.get(self.word(end), 0)
        if head is not None and self.is_noun(head) and self.at(example).is_mention and not self.is_modifier(example):
            head, end = example, self._after_list(example)
        while english.is_adverb(self.word(end)):
            end = self.next(end)
        if head is None or TIME in (self.at(head).family, self.at(start).family):
            return None
        if not (self.is_verb(end) or (first and self._may_open(start, head))):
            return None
        if self.at(head).is_mention:
            return _Subject(head)
        if first or self.word(end) in english.AUXILIARIES:
            return _Subject(self._named_after(head, end))
        # A phrase such as ", a firm based in Oslo" is an apposition, not a new subject.
        describes = self.word(self.previous(start)) == "," or self.word(end + 1) in english.PREPOSITIONS
        return None if describes else _Subject(None)

    def _after_list(self, member: int) -> int:
        last = self.conjuncts(member)[-1]
        others = (at + 1 for at in range(last, last + 4) if self.word(at) == "others" and self._ends_in_others(last))
        return next(others, self.next(last))

    def _may_open(self, start: int, head: int) -> bool:
        """Tells whether a phrase can be the first subject: an address, a lone word or "after the war" cannot."""
        address = self.at(self.previous(self.previous(start))).family == self.at(head).family == PLACE
        governed = self.word(self.previous(start)) in english.PREPOSITIONS
        return not (address or governed) and (self.at(head).is_mention or head > start)

    def _named_after(self, head: int, end: int) -> int | None:
        """Finds a name in apposition: Jon in "Her son, Jon, left", but not Mira in "Last year, Mira left"."""
        owned = any(self.word(at) in POSSESSIVES | {"'s"} for at in self.before(head))
        return self.next(end) if owned and self.word(end) == "," and self.at(self.next(end)).is_mention else None
