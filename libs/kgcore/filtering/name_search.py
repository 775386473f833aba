"""Finds a name in a group's sentences: as whole words, in any grammatical form, or with its words rearranged."""

import re
from collections.abc import Iterable, Iterator, Sequence, Set
from functools import lru_cache

from kgcore.model.text import Group
from kgcore.text import inflection, language
from kgcore.text.dates import WrittenDate, find_dates, parse_date
from kgcore.text.folding import fold, fold_text
from kgcore.text.lexicon import EPITHETS, FUNCTION_WORDS, OPENERS, PARTICLES, TITLES, word_set
from kgcore.text.words import fold_word, folded_words, split_words, written_words

# Names that are also everyday words count only as written: WHO is not "who", nor May "may".
_EVERYDAY_WORDS = FUNCTION_WORDS | {"may", "will", "can", "go", "do", "so", "no", "one", "said", "march", "sun"}
_OPENERS = OPENERS | word_set("so oh no soon born")
_FULL_STOPS = frozenset(".!?。！？")
_JOINING_WORDS = PARTICLES | {"of", "the", "nee"}
_COORDINATORS = word_set("and or to through und oder et ou y и или")
_VERSION = re.compile(r"v?\d.*|[ivx]+|[a-z]")
_ELLIPSIS = re.compile(r"\.{3}|…")


class GroupIndex:
    """An index of the words of a group and its context lines, which have negative numbers.

    An occurrence is a range of word positions, counted through all the lines.
    """

    def __init__(self, group: Group) -> None:
        self.context, self.size, self._depths = group.context, len(group.sentences), group.depths
        self.numbers = range(-len(group.context), self.size)
        # The context stands last here, so that a negative number finds its line.
        self.lines = [each.line for each in group.sentences] + [each.line for each in group.context]
        self.date = next((parse_date(each.line) for each in group.context if each.kind == "date"), None)
        self.written: list[str] = []
        # What precedes each word. A sentence's first word is preceded by a line break.
        self.gaps: list[str] = []
        self.sentence_of: list[int] = []
        self._extents: dict[int, slice] = {}
        for number in self.numbers:
            written, gaps = split_words("\n" + self.lines[number])
            self._extents[number] = slice(len(self.written), len(self.written) + len(written))
            self.written += written
            self.gaps += gaps[:-1]
            self.sentence_of += [number] * len(written)
        self.words = list(map(fold_word, self.written))
        self._positions: dict[str, list[int]] = {}
        for position, word in enumerate(self.words):
            self._positions.setdefault(word, []).append(position)
        self._inflects = language.inflects_names(self._positions.keys())
        self.is_english = language.is_english(self._positions.keys())
        self._found: dict[str, list[range]] = {}
        self._quoting: dict[str, set[int]] = {}
        self._dates: dict[int, list[WrittenDate]] = {}

    def valid(self, sentences: Iterable[int]) -> set[int]:
        """Returns those that a model can have meant. It never cites context lines, which it sees without numbers."""
        return {number for number in sentences if 0 <= number < self.size}

    def citable(self, lines: Iterable[int]) -> tuple[int, ...]:
        """Returns, in order, those that are in the stored text. A title that was submitted apart is not."""
        return tuple(sorted(number for number in set(lines) if number >= 0 or self.context[number].span))

    def kind_of(self, number: int) -> str | None:
        return self.context[number].kind if -len(self.context) <= number < 0 else None

    def lines_above(self, sentence: int) -> list[int]:
        """Returns the lines that a sentence stands under, nearest first: headings, lead-ins and a table's header."""
        above, depth = [], len(self.context) + 1
        if self._depths and sentence >= 0:
            depth = self._depths[sentence]
            for at in reversed(range(sentence)):
                if self._depths[at] < depth:
                    above.append(at)
                    depth = self._depths[at]
        context = [at for at in self.numbers[: len(self.context)] if self.context[at].kind not in ("date", "before")]
        # A heading in the group closes those of the context that are as deep, but never a title that was given apart.
        titled = any(self.context[at].kind == "title" and not self.context[at].span for at in context)
        return above + context[: depth + titled][::-1]

    def heading_among(self, candidates: set[int], sentences: set[int]) -> set[int]:
        """Returns the nearest of the candidates that one of the sentences stands under, if there is one."""
        found = ({at} for sentence in sorted(sentences) for at in self.lines_above(sentence) if at in candidates)
        return next(found, set()) if candidates else set()

    def words_of(self, sentence: int) -> list[str]:
        return self.words[self._extents[sentence]]

    def dates_in(self, sentence: int) -> list[WrittenDate]:
        if sentence not in self._dates:
            self._dates[sentence] = find_dates(self.lines[sentence])
        return self._dates[sentence]

    def quoting(self, quote: str) -> set[int]:
        """Returns the lines that hold the quote word for word, apart from what an ellipsis leaves out.

        A quote like "of the" shows nothing, and is found nowhere.
        """
        if quote not in self._quoting:
            self._quoting[quote] = self._find_quote(quote)
        return self._quoting[quote]

    def _find_quote(self, quote: str) -> set[int]:
        pieces = [parts for piece in _ELLIPSIS.split(quote) if (parts := folded_words(piece))]
        if all(FUNCTION_WORDS.issuperset(parts) for parts in pieces):
            return set()
        found = [self.sentences(self._runs([{word} for word in parts])) for parts in pieces]
        return set.intersection(*found) or (set.union(*found) if all(found) else set())

    def sentences(self, occurrences: Iterable[range]) -> set[int]:
        return {self.sentence_of[position] for found in occurrences for position in (found[0], found[-1])}

    def naming(self, name: str) -> set[int]:
        """Returns the sentences that hold the name. One with no words, like the band "!!!", is found as a substring."""
        if folded_words(name):
            return self.sentences(self.find(name))
        return {number for number in self.numbers if fold(name) and fold(name) in fold_text(self.lines[number])}

    def find(self, name: str) -> list[range]:
        """Returns where the name occurs word for word, in any of its grammatical forms."""
        if name not in self._found:
            self._found[name] = self._find(name)
        return self._found[name]

    def find_rearranged(self, name: str) -> list[range]:
        """Returns where the name's words occur in another order ("Oss, Mira") or around a middle name."""
        wanted = [word for word in folded_words(name) if word not in _JOINING_WORDS]
        if len(wanted) < 2 or not all(word in self._positions for word in wanted):
            return []
        starts = sorted({position for word in wanted for position in self._positions[word]})
        windows = (range(start, start + len(wanted) + extra) for start in starts for extra in range(3))
        fitting = (window for window in windows if window.stop <= len(self.words) and self._rearranges(window, wanted))
        return list(filter(self.stands_alone, fitting))

    def find_coordinated(self, name: str) -> Iterator[range]:
        """Yields where the name shares words with another: "Node.js 17 and 18", or "Mira and Jon Oss" for Mira Oss."""
        parts = folded_words(name)
        if len(parts) < 2:
            return
        forms = [{word} for word in parts]
        if _VERSION.fullmatch(parts[-1]):
            for head in self._runs(forms[:-1]):
                for at in range(head.stop, self._extents[self.sentence_of[head.start]].stop):
                    if self.words[at] == parts[-1] and not self.gaps[at].endswith(("-", ".")):
                        yield range(head.start, at + 1)
                    if self.words[at] not in _COORDINATORS and not _VERSION.fullmatch(self.words[at]):
                        break
        for tail in self._runs(forms[1:]):
            first, other = tail.start - 3, tail.start - 1
            if first >= 0 and self.words[first : first + 2] == [parts[0], "and"] and self._name_word(other):
                yield from filter(self.stands_alone, [range(first, tail.stop)])

    def has_only_plural_name(self, name: str) -> bool:
        """Whether an English text has only a name that differs by a final s.

        "The Bennets" does count for Bennet, and so does what may be a possessive without its apostrophe.
        """
        runs = self.find(name)
        return (
            bool(runs)
            and self.is_english
            and all(
                self.words[run[-1]] != folded_words(name)[-1]
                and self.written[run[-1]].istitle()
                and self.words[run.start - 1 : run.start] != ["the"]
                and (self.gaps[run.stop : run.stop + 1] != [" "] or self.words[run.stop] in FUNCTION_WORDS)
                for run in runs
            )
        )

    def stands_alone(self, occurrence: range) -> bool:
        """Whether the occurrence is a whole name, with no capitalised word beside it as in "Mira Oss" for "Oss"."""
        before, after = occurrence.start - 1, occurrence.stop
        return not (
            (before >= 0 and self.gaps[occurrence.start] == " " and self._name_word(before))
            or (after < len(self.words) and self.gaps[after] == " " and self._name_word(after))
        )

    def has_in_lower_case(self, word: str) -> bool:
        return any(self.written[at].islower() for at in self._positions[word])

    def _name_word(self, position: int) -> bool:
        word = self.words[position]
        if not self.written[position][0].isupper() or word in TITLES or word in FUNCTION_WORDS or word in EPITHETS:
            return False
        # Any word has a capital at the start of a sentence.
        return "\n" not in self.gaps[position] or not (word in _OPENERS or self.has_in_lower_case(word))

    def _rearranges(self, window: range, wanted: list[str]) -> bool:
        there = [self.words[at] for at in window]
        if there[0] not in wanted or there[-1] not in wanted or any("\n" in self.gaps[at] for at in window[1:]):
            return False
        if sorted(word for word in there if word not in _JOINING_WORDS) == sorted(wanted):
            return True
        return [word for word in there if word in wanted] == wanted and all(
            self._name_word(at) and not self.gaps[at].strip(' ."“”‘’()') for at in window[1:]
        )

    def _find(self, name: str) -> list[range]:
        parts = folded_words(name)
        if not parts:
            return []
        found = self._runs([inflection.forms_of(word, inflecting=self._inflects) for word in parts])
        if not found:
            found = self._runs([inflection.singular_or_plural(word) for word in parts])
        if _FULL_STOPS.isdisjoint(name):
            found = [run for run in found if not self._crosses_full_stop(run)]
        if len(parts) == 1 and parts[0] in _EVERYDAY_WORDS:
            written = written_words(name)[0].replace(".", "")
            found = [run for run in found if self.written[run.start].replace(".", "") in (written, written.upper())]
        # Once the text has shown Bill to be a name, "the bill" is not about him.
        if len(parts) == 1 and name.istitle() and any(self._capital_within_sentence(run.start) for run in found):
            found = [run for run in found if not self.written[run.start].islower()]
        return found

    def _capital_within_sentence(self, position: int) -> bool:
        return self.written[position].istitle() and self.gaps[position] == " "

    def _crosses_full_stop(self, run: range) -> bool:
        """Whether the run spans a full stop. Only a name with a stop of its own, like "St. Ives", may do so."""
        ended = range(self.sentence_of[run[0]], self.sentence_of[run[-1]])
        return any(not _FULL_STOPS.isdisjoint(self.lines[number][-2:]) for number in ended)

    def _runs(self, forms: Sequence[Set[str]]) -> list[range]:
        starts = sorted(start for form in forms[0] for start in self._positions.get(form, ()))
        return [
            range(start, start + len(forms))
            for start in starts
            if start + len(forms) <= len(self.words)
            and all(self.words[at] in allowed for at, allowed in enumerate(forms[1:], start + 1))
            # One context line does not run on into the next line.
            and (self.sentence_of[start] >= 0 or self.sentence_of[start] == self.sentence_of[start + len(forms) - 1])
        ]


@lru_cache(maxsize=32)
def index_group(group: Group) -> GroupIndex:
    """Indexes the group. The index is cached because both filters read it, often in one process."""
    return GroupIndex(group)
