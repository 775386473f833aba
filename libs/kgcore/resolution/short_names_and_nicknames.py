"""Joins a person's given name, surname or nickname to a fuller name, where exactly one person could be meant."""

import re
from collections import defaultdict

from kgcore.model.domain import PERSON
from kgcore.resolution.clusters import Clusters
from kgcore.resolution.gender import gender_shown
from kgcore.text import person_names
from kgcore.text.lexicon import word_set
from kgcore.text.marks import marks_conflict
from kgcore.text.name_conflicts import conflicting
from kgcore.text.nicknames import FORMAL_NAMES
from kgcore.text.person_names import PersonalName
from kgcore.text.type_names import type_key
from kgcore.text.words import running_words

# A name that this many others contain is ambiguous without looking further, which keeps the search linear.
MOST_CANDIDATES = 200
# This many characters are about a chapter.
_LONG_BEFORE = 20_000
_FIRST_SENTENCES = 5
_KIN = word_set("father mother parents son sons daughter daughters child brother sister uncle aunt nephew niece")


class PersonMatcher:
    def __init__(self, clusters: Clusters, titles: frozenset[str]) -> None:
        self.clusters, self.titles, self.text = clusters, titles, clusters.text
        parsed = {
            index: person_names.parse(mention.name, titles)
            for index, mention in enumerate(clusters.mentions)
            if mention.family == PERSON
        }
        self.names = {index: name for index, name in parsed.items() if name.core}
        self.name_words = {word for name in self.names.values() for word in name.core}
        self._genders: dict[int, str] = {}
        self._untitled: defaultdict[tuple[str, ...], list[int]] = defaultdict(list)
        for index, name in self.names.items():
            if not name.titles:
                self._untitled[name.core].append(index)

    def join(self) -> set[int]:
        """Returns the names left alone because they could mean several people."""
        ambiguous = set()
        fuller: dict[str, list[int]] = {}
        # Fuller names go first, so that a short name's candidates have already been merged with each other.
        for index in sorted(self.names, key=self._fullness, reverse=True):
            name = self.names[index]
            sharing = min((fuller.get(word, []) for word in name.core if len(word) > 1), key=len, default=[])
            candidates = self._candidates(index, sharing[:MOST_CANDIDATES])
            several = len(candidates) > 1 or len(sharing) > MOST_CANDIDATES
            if several or (candidates and self._known_long_before(index, candidates[0])):
                ambiguous.add(index)
            elif candidates and self._shown_to_agree(index, candidates[0]):
                self.clusters.join(index, candidates[0], "short_name")
            if index not in ambiguous:
                for word in set(name.core):
                    fuller.setdefault(word, []).append(index)
        for index in sorted(self.names.keys() - ambiguous):
            self._join_nickname(index, fuller)
        return ambiguous

    def _join_nickname(self, index: int, by_word: dict[str, list[int]]) -> None:
        """Joins Bob to Robert only in fiction, whose authors avoid giving two characters one name."""
        name, mentions = self.names[index], self.clusters.mentions
        formal_names = FORMAL_NAMES.get(name.core[0], ())
        if not formal_names or type_key(mentions[index].type) != "character":
            return
        found = {
            self.clusters.root(other): other
            for formal in formal_names
            for other in by_word.get(formal, [])[:MOST_CANDIDATES]
            if self.names[other].core[0] == formal
            and person_names.shortens(name._replace(core=(formal, *name.core[1:])), self.names[other])
        }
        fullest = all(len(self._parsed(member).core) <= len(name.core) for member in self.clusters.members(index))
        if len(found) == 1 and fullest:
            (other,) = found.values()
            if set(mentions[index].spans).isdisjoint(mentions[other].spans) and self.names[other].titles <= name.titles:
                self.clusters.join(index, other, "nickname")

    def _fullness(self, index: int) -> tuple[int, ...]:
        name = self.names[index]
        spelled_out = sum(len(word) > 1 for word in name.core)
        length = len(self.clusters.mentions[index].name)
        return len(name.core), spelled_out, len(name.origin), len(name.titles), length

    def _candidates(self, index: int, sharing: list[int]) -> list[int]:
        """Returns one mention of each person that the name could mean."""
        name, mentions = self.names[index], self.clusters.mentions
        found = [other for other in sharing if person_names.shortens(name, self.names[other])]
        found = [other for other in found if not self._only_a_wife(other, index)]
        found = [other for other in found if not marks_conflict(mentions[index].name, mentions[other].name)]
        if name.titles:
            found = [other for other in found if not conflicting(mentions[index].name, mentions[other].name)]
            found = [other for other in found if not name.gender or self._gender(other) in ("", name.gender)]
            # "Prince Andrew" means the prince of that name rather than any other Andrew. A surname is the family's.
            titled = [other for other in found if name.titles <= self.names[other].titles]
            found = [other for other in titled if not _titled_surname(name, self.names[other])] or found
        return list({self.clusters.root(other): other for other in reversed(found)}.values())

    def _only_a_wife(self, other: int, index: int) -> bool:
        """Whether `other` may be a Mrs. who bears the name of her husband, as Mrs. John Dashwood does."""
        short, full = self.names[index], self.names[other]
        if "mrs" not in full.titles or short.gender:
            return False
        if short.core == full.core[-1:]:
            # A surname alone is seldom hers, unless she is known by her own full name.
            return all(self._parsed(member).titles for member in self.clusters.members(other))
        return self._gender(index) != "female"

    def _shown_to_agree(self, index: int, other: int) -> bool:
        """Whether there is evidence that "Mr. Oss" is this Oss. A lack of rivals is none, as a family shares a name."""
        short, full = self.names[index], self.names[other]
        if not _titled_surname(short, full):
            return True
        if self.clusters.related(index, other) or self.clusters.together(index, other):
            return False
        if short.titles <= self._titles_of(other):
            return True
        if short.core != full.core[-1:] or self._among_kin(index) or self._among_kin(other):
            return False
        # A text that calls a man by his bare surname treats him as an adult, and not as the son of Mr. Oss.
        by_surname = short.core in self._untitled and full.core[:1] not in self._untitled
        if short.titles == {"mr"}:
            return by_surname and self._gender(other) == "male"
        # These titles tell of an office or of nothing, where Mrs., Lady and Master tell of a place in a family.
        personal = not short.gender or (short.titles == {"ms"} and self._gender(other) != "male")
        return personal and by_surname

    def _titles_of(self, index: int) -> set[str]:
        """Returns the titles in the person's names, and those that the text puts before the full one."""
        mention = self.clusters.mentions[index]
        titled = re.compile(rf"\w+\.?\s+{re.escape(mention.name)}")
        written = (name for sentence in self._first_sentences(index) for name in titled.findall(sentence))
        names = *map(self._parsed, self.clusters.members(index)), *(person_names.parse(n, self.titles) for n in written)
        return {title for name in names for title in name.titles}

    def _among_kin(self, index: int) -> bool:
        return any(not _KIN.isdisjoint(running_words(sentence)) for sentence in self._first_sentences(index))

    def _first_sentences(self, index: int) -> list[str]:
        return [self.text[span.start : span.end] for span in self.clusters.mentions[index].spans[:_FIRST_SENTENCES]]

    def _known_long_before(self, index: int, other: int) -> bool:
        """Whether the short name was in use chapters before the full one, which then names someone else."""
        if not len(self.names[index].core) == 1 < len(self.names[other].core):
            return False
        mentions = self.clusters.mentions
        first = min((span.start for at in self.clusters.members(other) for span in mentions[at].spans[:1]), default=0)
        return sum(span.end < first - _LONG_BEFORE for span in mentions[index].spans) >= 3

    def _parsed(self, index: int) -> PersonalName:
        return self.names.get(index, PersonalName(frozenset(), "", ()))

    def _gender(self, index: int) -> str:
        """Reads the gender from a title on any of the person's names, or else from the pronouns that follow them."""
        members = map(self._parsed, self.clusters.members(index))
        if titled := next((name.gender for name in members if name.gender), ""):
            return titled
        if index not in self._genders:
            core, mentions = self.names[index].core, self.clusters.mentions
            spans = {span for at in (index, *self._untitled.get(core[:1], ())) for span in mentions[at].spans}
            self._genders[index] = gender_shown(core, self.name_words, self.text, sorted(spans))
        return self._genders[index]


def _titled_surname(short: PersonalName, full: PersonalName) -> bool:
    """Whether `short` is a title with what may be the surname of `full`. The James of Mr. James is a surname."""
    if not short.titles or len(short.core) > 1 or len(full.core) == 1:
        return False
    return short.core == full.core[-1:] or not short.titles.isdisjoint(("mr", "mrs", "ms", "dr"))
