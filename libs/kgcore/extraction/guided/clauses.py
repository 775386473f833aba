"""Just enough grammar to tell whom a word is about, without a parser.

The judge is swayed by any two names near the right verb. These rules keep it from being asked about a neighbour.
"""

from collections.abc import Iterator, Sequence

from kgcore.domains.model import ORGANIZATION, PERSON, PLACE, TIME
from kgcore.extraction.guided import english
from kgcore.extraction.guided.items import Item

_NOTHING = Item("", "")
_BREAKS = english.SUBORDINATORS | english.words("; : | that which whom")
_CLAUSE_OPENERS = _BREAKS | english.words(', and after before until since as " so then')
_OWN_NOUNS = {PLACE: english.PLACE_NOUNS, ORGANIZATION: english.ORGANIZATION_NOUNS}
_NOUN_PHRASE_WORDS = english.DETERMINERS | english.words("'s ' \" first most best only - /")


class Clauses:
    """Positions index the items. What is in brackets is skipped unless a walk starts inside them."""

    def __init__(self, items: Sequence[Item]) -> None:
        self.items = items
        self._opening: dict[int, int] = {}
        opened = []
        for position, item in enumerate(items):
            if item.word in ("(", "["):
                opened.append(position)
            elif item.word in (")", "]") and opened:
                self._opening[position] = opened.pop()
        self._closing = {start: end for end, start in self._opening.items()}
        self.mentions = [position for position, item in enumerate(items) if item.is_mention]
        self._lists = self._find_lists()
        self._subjects: dict[int, int | None] = {}
        self.first_subject: int | None = None
        self._find_subjects()

    def at(self, position: int | None) -> Item:
        return self.items[position] if position is not None and 0 <= position < len(self.items) else _NOTHING

    def after(self, position: int) -> Iterator[int]:
        position += 1
        while position < len(self.items):
            if position in self._closing:
                position = self._closing[position]
            else:
                yield position
            position += 1

    def before(self, position: int) -> Iterator[int]:
        position -= 1
        while position >= 0:
            if position in self._opening:
                position = self._opening[position]
            else:
                yield position
            position -= 1

    def brackets(self) -> Iterator[range]:
        return (range(start, end + 1) for start, end in self._closing.items())

    def next(self, position: int) -> int:
        return next((at for at in self.after(position) if self.items[at].word != '"'), len(self.items))

    def previous(self, position: int) -> int:
        return next((at for at in self.before(position) if self.items[at].word != '"'), -1)

    def is_verb(self, position: int) -> bool:
        word, before = self.at(position).word, self.at(self.previous(position))
        if word in english.AUXILIARIES:
            return True
        if (
            not self.at(position).is_content
            or before.word in (english.DETERMINERS - {"that", "this"}) | {"'s"}
            or (before.word == "-" and not self.at(position).spaced)
        ):
            return False
        if english.is_past(word) or english.is_present(word):
            return True
        after_subject = (before.is_mention and not before.is_nationality and before.family != TIME) or (
            before.word in english.SUBJECT_PRONOUNS | english.MODALS | {"who", "which"}
        )
        if word.endswith("ing"):
            return (
                before.word in english.COPULAS
                or before.word == ","
                or self.at(position + 1).word in english.DETERMINERS | {"to"}
                or (after_subject and self.at(position + 1).is_mention)
            )
        if word in english.VERBS:
            return after_subject or before.word == "to"
        following = self.at(self.next(position))
        return after_subject and word.endswith("s") and not word.endswith("ss") and not self._ends_subject(following)

    def is_passive(self, verb: int) -> bool:
        """A past participle after "was", or before "by" or another preposition with no subject of its own."""
        if not english.is_past(self.at(verb).word):
            return False
        before = next(
            (self.items[at] for at in self.before(verb) if not english.is_adverb(self.items[at].word)), _NOTHING
        )
        return before.word in english.COPULAS or any(self.at(verb + step).word == "by" for step in (1, 2, 3))

    def _ends_subject(self, item: Item) -> bool:
        return item.word in english.AUXILIARIES | {",", ".", "of", ""} and not item.is_mention

    def in_noun_phrase(self, position: int) -> bool:
        item = self.at(position)
        plain = item.is_content and not self.is_verb(position)
        return plain or item.is_mention or item.word in _NOUN_PHRASE_WORDS or self._joins_titles(position)

    def listed_with(self, position: int) -> list[int]:
        """The mention and the others of its list: "A, B and C"."""
        return self._lists.get(position, [position])

    def is_modifier(self, position: int) -> bool:
        """Whether the mention only qualifies what follows: "Kelp's lawyer", "Danish", "Kelp founder Mira Oss"."""
        item, following = self.at(position), self.next(position)
        if self.at(following).word in ("'s", "'") or item.text.endswith("'s"):
            return True
        if item.is_nationality:
            return self.in_noun_phrase(following)
        if self.at(following).word == "-" and self.at(following + 1).is_content and not self.at(following).spaced:
            return True
        end = following
        while (self.at(end).is_content and not self.is_verb(end)) or self._joins_titles(end):
            end = self.next(end)
        if item.family == TIME:
            return self.at(self.previous(position)).word in english.DETERMINERS and self.in_noun_phrase(following)
        # "The Bergen council" is not Bergen, but "the Bergen region" will do.
        qualifies = (
            end > following and item.family in _OWN_NOUNS and self.at(end - 1).word not in _OWN_NOUNS[item.family]
        )
        return qualifies or self.at(end).is_mention

    def _joins_titles(self, position: int) -> bool:
        """The "and" of "Kelp founder and CEO Mira Oss"."""
        nouns = all(self.at(at).is_content and not self.is_verb(at) for at in (position - 1, position + 1))
        return self.at(position).word == "and" and nouns and self.at(position + 2).family == PERSON

    def subject_at(self, position: int) -> int | None:
        """The mention that is the subject of the clause around this position, if a mention is."""
        while position >= 0 and position not in self._subjects:
            position -= 1
        return self._subjects.get(position)

    def _find_lists(self) -> dict[int, list[int]]:
        lists: dict[int, list[int]] = {}
        for first in self.mentions:
            members, closed = [first], False
            while first not in lists and not closed and (step := self._next_in_list(members[-1])):
                members.append(step[0])
                closed = step[1]
            # "Bergen, Vestland, Norway" is an address, not a list.
            if closed or (len(members) > 2 and self.items[first].family != PLACE):
                lists.update(dict.fromkeys(members, members))
        return lists

    def _next_in_list(self, member: int) -> tuple[int, bool] | None:
        """The next member, and whether it is the last."""
        position, between = self.next(member), []
        # "the Tern browser and the Fjord client"
        while (
            self.items[member].family not in (PERSON, PLACE, TIME)
            and self.at(position).is_content
            and not self.is_verb(position)
            and position - member < 4
        ):
            position = self.next(position)
        while self.at(position).word in english.CONJUNCTIONS | english.ARTICLES | {","}:
            between.append(self.items[position].word)
            position = self.next(position)
        last = not english.CONJUNCTIONS.isdisjoint(between)
        if not self.at(position).is_mention or not (last or "," in between) or self.at(position).named_in is not None:
            return None
        if self.items[position].is_nationality and not self.items[member].is_nationality:
            return None
        families = {self.items[member].family, self.items[position].family}
        if len(families) > 1 and (TIME in families or (not last and PLACE in families)):
            return None
        # In "Zed bought Abel and Abel grew", the second name starts a clause.
        verb_before = any(self.is_verb(at) for at in self.before(member))
        finite = self.at(self.next(position)).word in english.AUXILIARIES or self.is_verb(self.next(position))
        return None if last and verb_before and finite else (position, last)

    def _find_subjects(self) -> None:
        subject: int | None = None
        # The subject that a relative clause between commas has interrupted.
        interrupted: int | None = None
        found = has_verb = copular = False
        for position in self.after(-1):
            item, before = self.items[position], self.at(self.previous(position))
            opens = position == 0 or before.word in _CLAUSE_OPENERS or (before.family == TIME and not found)
            head = self._subject_from(position, not found) if opens and not self._continues_list(position) else None
            if item.word in english.RELATIVES and not self._subject_from(self.next(position), first=False):
                subject = self._antecedent(position, subject if copular else None)
            # Before any verb, "and other firms" only lengthens the subject.
            elif head and (has_verb or not found or before.word != "and"):
                interrupted = subject if before.word in english.RELATIVES and not has_verb else None
                subject, self.first_subject, found = head[0], self.first_subject if found else head[0], True
            elif self._is_inverted_speech(position):
                subject = self.first_subject = self.next(position)
                found = True
            elif item.word in (";", "|"):
                subject = None
            elif interrupted is not None and before.word == "," and self.is_verb(position):
                subject, interrupted = interrupted, None
            if self.is_verb(position):
                has_verb, copular = True, item.word in english.COPULAS
            self._subjects[position] = subject

    def _is_inverted_speech(self, position: int) -> bool:
        """As in `"Come," said Mira`."""
        speaker = self.next(position)
        opens = self.at(position - 1).word == '"' and english.is_past(self.items[position].word)
        return opens and self.at(speaker).is_mention and not self.is_modifier(speaker)

    def _continues_list(self, position: int) -> bool:
        return self.listed_with(position)[0] < position

    def _antecedent(self, relative: int, otherwise: int | None) -> int | None:
        before = self.previous(relative)
        before = self.previous(before) if self.at(before).word == "," else before
        if self.items[relative].word in ("whom", "whose"):
            return None
        return before if self.at(before).is_mention and self.at(before).family != TIME else otherwise

    def _subject_from(self, position: int, first: bool) -> tuple[int | None] | None:
        """If a subject starts here: its mention, or None where it is a common noun or an unresolved pronoun."""
        if self.at(position).word in english.SUBJECT_PRONOUNS | {"there"}:
            return (None,)
        if self.at(position).word.endswith("ing") or english.is_adverb(self.at(position).word):
            return None
        head, end = None, position
        while self.in_noun_phrase(end):
            head, end = end, self.next(self.listed_with(end)[-1])
        if head is None or self.items[head].family == TIME or self.at(position).family == TIME:
            return None
        while english.is_adverb(self.at(end).word):
            end = self.next(end)
        if not (self.is_verb(end) or (first and self._is_subject_without_verb(position, head))):
            return None
        # After a comma, "a firm based in Oslo" describes what went before.
        if not first and self.at(end).word not in english.AUXILIARIES and not self.items[head].is_mention:
            describes = self.at(self.previous(position)).word == "," or self.at(end + 1).word in english.PREPOSITIONS
            return None if describes else (None,)
        if self.items[head].is_mention:
            return (head,)
        named = self.next(end) if self.at(end).word == "," else None
        return (named if self.at(named).is_mention and not self._has_fronted_phrase(head) else None,)

    def _is_subject_without_verb(self, start: int, head: int) -> bool:
        """The first noun phrase is the subject, unless it continues an address or is a lone opening word."""
        address = self.at(self.previous(self.previous(start))).family == self.items[head].family == PLACE
        return not address and (self.items[head].is_mention or head > start)

    def _has_fronted_phrase(self, head: int) -> bool:
        """Tells "Last year, Mira left" from "Her son, Jon, left"."""
        return not any(self.at(at).word in english.POSSESSIVES | {"'s"} for at in self.before(head))
