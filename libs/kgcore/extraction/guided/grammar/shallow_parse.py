"""Finds a sentence's verbs, noun phrases and modifiers from the forms of its words and their neighbours."""

from collections.abc import Iterator, Sequence

from kgcore.extraction.guided.grammar import english
from kgcore.extraction.guided.grammar.sentence_items import Item, render
from kgcore.model.domain import ORGANIZATION, PERSON, PLACE, TIME
from kgcore.text.lexicon import ARTICLES, word_set

_NOTHING = Item("", "")
_BEFORE_NOUN = (english.DETERMINERS - {"that", "this"}) | {"'s"}
_BEFORE_VERB = english.SUBJECT_PRONOUNS | english.MODALS | {"who", "which"}
_BEFORE_PARTICIPLE = english.COPULAS | english.BEFORE_GERUND | {",", "again", "also", "then", "still"}
_AFTER_PLURAL = english.AUXILIARIES | {",", ".", "of"}
_NOUN_PHRASE_WORDS = english.DETERMINERS | word_set("'s ' \" first most best only - /")
# "The Bergen region" refers to Bergen, but "the Bergen council" does not.
OWN_NOUNS = {PLACE: english.PLACE_NOUNS, ORGANIZATION: english.ORGANIZATION_NOUNS}


class ShallowParse:
    """A position is an index into `items`. Iteration skips bracketed text unless it starts inside the brackets."""

    def __init__(self, items: Sequence[Item]) -> None:
        self.items = items
        self.mentions = [position for position, item in enumerate(items) if item.is_mention]
        self._opening: dict[int, int] = {}
        opened = []
        for position, item in enumerate(items):
            if item.word == "(":
                opened.append(position)
            elif item.word == ")" and opened:
                self._opening[position] = opened.pop()
        self._closing = {start: end for end, start in self._opening.items()}
        self._verbs = {position for position in range(len(items)) if self._looks_like_verb(position)}

    def at(self, position: int | None) -> Item:
        return self.items[position] if position is not None and 0 <= position < len(self.items) else _NOTHING

    def word(self, position: int) -> str:
        return self.at(position).word

    def text(self, first: int, last: int) -> str:
        return render(self.items, range(first, min(last + 1, len(self.items))), ())

    def after(self, position: int) -> Iterator[int]:
        while (position := position + 1) < len(self.items):
            if position in self._closing:
                position = self._closing[position]
            else:
                yield position

    def before(self, position: int) -> Iterator[int]:
        while (position := position - 1) >= 0:
            if position in self._opening:
                position = self._opening[position]
            else:
                yield position

    def next(self, position: int) -> int:
        return next((at for at in self.after(position) if self.word(at) != '"'), len(self.items))

    def previous(self, position: int) -> int:
        return next((at for at in self.before(position) if self.word(at) != '"'), -1)

    def brackets(self) -> Iterator[range]:
        return (range(start, end + 1) for start, end in self._closing.items())

    def is_verb(self, position: int) -> bool:
        return position in self._verbs

    def is_noun(self, position: int) -> bool:
        """Counts adjectives as nouns too, since no rule needs to tell them apart."""
        return self.at(position).is_content and not self.is_verb(position)

    def is_passive(self, verb: int) -> bool:
        before = next((self.word(at) for at in self.before(verb) if not english.is_adverb(self.word(at))), "")
        has_agent = any(self.word(verb + step) == "by" for step in (1, 2, 3))
        return english.is_past(self.word(verb)) and (before in english.COPULAS or has_agent)

    def in_noun_phrase(self, position: int) -> bool:
        plain = self.is_noun(position) or self.word(position) in _NOUN_PHRASE_WORDS
        # "First" belongs to the verb in "Tern first aired".
        plain &= not (english.is_adverb(self.word(position)) and self.is_verb(position + 1))
        return plain or self.at(position).is_mention or self._joins_titles(position)

    def noun_phrase(self, head: int) -> tuple[int, list[int]]:
        """Returns the start of the noun phrase that ends at `head`, and the mentions before `head`, nearest first."""
        start, mentions = head, []
        while self.word(start) not in ARTICLES and self.in_noun_phrase(before := self.previous(start)):
            start = before
            if self.at(start).is_mention:
                mentions.append(start)
        return start, mentions

    def is_modifier(self, position: int) -> bool:
        """Tells whether a mention only modifies what follows: "Kelp's lawyer", "Danish", "Kelp founder Mira Oss"."""
        item, following = self.at(position), self.next(position)
        hyphenated = self.word(following) == "-" and not self.at(following).space_before and self.is_noun(following + 1)
        if hyphenated or self.word(following) in ("'s", "'") or item.text.endswith("'s"):
            return True
        if item.is_nationality:
            return self.in_noun_phrase(following)
        if item.family == TIME:
            return self.word(self.previous(position)) in english.DETERMINERS and self.in_noun_phrase(following)
        # A term in lower case may be only a part of its phrase, as in "the Tcl language".
        if item.text.islower() and (self.is_noun(following) or self.at(position - 1).is_mention):
            return True
        end = following
        while self.is_noun(end) or self._joins_titles(end):
            end = self.next(end)
        if end > following and item.family in OWN_NOUNS and self.word(end - 1) not in OWN_NOUNS[item.family]:
            return True
        # "The Tern layout engine" is Tern, but "a Tern plugin", "wrote Tern code" and "Tern plugins" are not.
        start = self.noun_phrase(position)[0]
        bare_object = start == position and self.is_verb(start - 1) and item.family == "product"
        if end > following and (self.word(start) in ("a", "an") or bare_object):
            return True
        plural = end > following and self.word(end - 1).endswith("s") and self.word(self.previous(position)) != "and"
        named_head = self.at(end).is_mention and self.at(end).family != TIME
        return (plural and item.family not in OWN_NOUNS) or end - following > 2 or named_head

    def _joins_titles(self, position: int) -> bool:
        """Recognizes an "and" between two job titles, as in "Kelp founder and CEO Mira Oss"."""
        if self.word(position) != "and" or not (self.is_noun(position - 1) and self.is_noun(position + 1)):
            return False
        second = (self.word(position + 1), self.word(position + 2))
        return self.at(position + 2).family == PERSON or not english.OFFICES.isdisjoint(second)

    def _looks_like_verb(self, position: int) -> bool:
        item, before, following = self.items[position], self.at(self.previous(position)), self.at(position + 1)
        if item.word in english.AUXILIARIES:
            return True
        if not item.is_content or before.word in _BEFORE_NOUN or (before.word == "-" and not item.space_before):
            return False
        if english.is_past(item.word) or english.is_present(item.word):
            # In "the most widely used protocols" the participle is an adjective.
            return not (
                (english.is_adverb(before.word) or before.word[:1].isdigit())
                and self.word(position - 2) in _BEFORE_NOUN | {"most", "'"}
            )
        after_name = before.is_mention and not before.is_nationality and before.family != TIME
        takes_object = following.is_mention or following.word in english.DETERMINERS
        continues = takes_object or following.word in english.PREPOSITIONS - {"of"}
        if item.word.endswith("ing"):
            opens_clause = before.word in _BEFORE_PARTICIPLE or following.word in english.DETERMINERS | {"to"}
            # In "head of sales and marketing at Kelp" it is a noun.
            joined = before.word == "and" and continues and self.word(position - 3) != "of"
            return opens_clause or joined or (after_name and takes_object)
        infinitive = (before.word == "to" and takes_object) or (before.word in english.MODALS and continues)
        if infinitive and item.text.islower():
            return True
        if item.word in english.VERBS:
            # After a name, a bare form may as well be a noun: "HTTP support".
            commands = (position == 0 or before.word in (",", "(", "that", "please")) and takes_object
            expects_verb = before.word in _BEFORE_VERB | {"to", "not"} or before.word.endswith("n't")
            return expects_verb or (after_name and continues) or commands
        third_person = item.word.endswith("s") and not item.word.endswith("ss") and following is not _NOTHING
        # In "implements Perl hashes" the name is an object, and starts no clause.
        leading = self.word(position - 2)
        is_object = english.is_present(leading) and leading not in ("says", "knows", "means", "shows", "suggests")
        has_subject = (after_name and not is_object) or before.word in _BEFORE_VERB
        return third_person and has_subject and following.word not in _AFTER_PLURAL
