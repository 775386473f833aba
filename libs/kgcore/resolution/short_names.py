"""Hierarchical deduplication: a short name joins a fuller one where exactly one could be meant."""

from collections.abc import Callable

from kgcore.domains.model import ORGANIZATION, PERSON
from kgcore.resolution import people
from kgcore.resolution.clusters import Clusters
from kgcore.resolution.names import conflicting, descriptive, without_legal_form
from kgcore.resolution.people import PersonalName
from kgcore.resolution.words import words

# A name that this many others contain is ambiguous without looking further, which keeps the search linear.
_MOST_CANDIDATES = 200


def join_legal_forms(clusters: Clusters) -> set[int]:
    """Joins Kelp to Kelp Ltd. Returns the names left alone because there is a Kelp AS too."""
    by_stem: dict[tuple[str, ...], list[int]] = {}
    for index, mention in enumerate(clusters.mentions):
        if mention.family == ORGANIZATION and not descriptive(mention.name):
            by_stem.setdefault(without_legal_form(mention.name), []).append(index)
    ambiguous = set()
    for stem, indices in by_stem.items():
        short = [index for index in indices if words(clusters.mentions[index].name) == stem]
        full = [index for index in indices if index not in short][:_MOST_CANDIDATES]
        for at, index in enumerate(full):
            for other in full[:at]:
                clusters.join(index, other, "legal_suffix")
        if len(clusters.roots(full)) > 1:
            ambiguous.update(short)
        elif full:
            for index in short:
                clusters.join(index, full[0], "legal_suffix")
    return ambiguous


def join_people(clusters: Clusters, titles: frozenset[str], text: str) -> set[int]:
    """Returns the names left alone because they could mean several people."""
    return _People(clusters, titles, text).join()


class _People:
    def __init__(self, clusters: Clusters, titles: frozenset[str], text: str) -> None:
        self.clusters, self.text = clusters, text
        parsed = {
            index: people.parse(mention.name, titles)
            for index, mention in enumerate(clusters.mentions)
            if mention.family == PERSON
        }
        self.names = {index: name for index, name in parsed.items() if name.core}
        self.name_words = {word for name in self.names.values() for word in name.core}
        self._genders: dict[int, str] = {}

    def join(self) -> set[int]:
        ambiguous = set()
        fuller: dict[str, list[int]] = {}
        # Fuller names first, so that by a short name's turn its candidates are as few as they will get.
        for index in sorted(self.names, key=self._fullness, reverse=True):
            name = self.names[index]
            sharing = min((fuller.get(word, []) for word in name.core if len(word) > 1), key=len, default=[])
            candidates = self._candidates(index, sharing[:_MOST_CANDIDATES])
            if len(candidates) > 1 or len(sharing) > _MOST_CANDIDATES:
                ambiguous.add(index)
            elif candidates and self._shown_to_agree(index, candidates[0]):
                self.clusters.join(index, candidates[0], "short_name")
            if index not in ambiguous:
                for word in set(name.core):
                    fuller.setdefault(word, []).append(index)
        return ambiguous

    def _fullness(self, index: int) -> tuple[int, int, int, int]:
        name = self.names[index]
        return len(name.core), len(name.origin), len(name.titles), len(self.clusters.mentions[index].name)

    def _candidates(self, index: int, sharing: list[int]) -> list[int]:
        """One for each person that the name could mean."""
        name, mentions = self.names[index], self.clusters.mentions
        found = [other for other in sharing if people.shortens(name, self.names[other])]
        if name.titles:
            found = [other for other in found if not conflicting(mentions[index].name, mentions[other].name)]
            found = [other for other in found if not name.gender or self._gender(other) in ("", name.gender)]
            # "Prince Andrew" means the prince of that name rather than any other Andrew.
            found = self._those(found, lambda other: name.titles <= other.titles) or found
        return list({self.clusters.root(other): other for other in reversed(found)}.values())

    def _those(self, indices: list[int], test: Callable[[PersonalName], bool]) -> list[int]:
        return [index for index in indices if test(self.names[index])]

    def _shown_to_agree(self, index: int, other: int) -> bool:
        short, full = self.names[index], self.names[other]
        if short.core == full.core:
            return not self._husband_of(short, index, full)
        if short.gender and short.core == full.core[-1:]:
            return self._gender(other) == short.gender
        # "Mrs. John Dashwood" is not John.
        return not self._husband_of(short, index, full)

    def _husband_of(self, short: PersonalName, index: int, full: PersonalName) -> bool:
        """A wife may bear her husband's whole name, and a surname alone is seldom hers."""
        if "mrs" not in full.titles or short.gender:
            return False
        return len(full.core) == 1 or (
            self._gender(index) != "female" if short.core != full.core else self._male(index)
        )

    def _male(self, index: int) -> bool:
        return self._gender(index) == "male"

    def _gender(self, index: int) -> str:
        """By a title on any of the person's names, else by the pronouns that follow this one."""
        members = [self.names[member] for member in self.clusters.members(index) if member in self.names]
        if titled := next((name.gender for name in members if name.gender), ""):
            return titled
        if index not in self._genders:
            core, spans = set(self.names[index].core), self.clusters.mentions[index].spans
            self._genders[index] = people.gender_shown(core, self.name_words, self.text, spans)
        return self._genders[index]
