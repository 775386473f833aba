"""Checks qualifiers and values against the text. A bad qualifier costs that qualifier, and never the fact."""

from collections.abc import Iterator
from typing import TypeVar

from msgspec.structs import replace

from kgcore.filtering.date_evidence import sentences_giving, sentences_with_date
from kgcore.filtering.entity_evidence import has_pronoun, references
from kgcore.filtering.name_grounding import distinctive_words
from kgcore.filtering.name_search import GroupIndex
from kgcore.filtering.numbers import SPELLED_NUMBERS, Readings, numbers_in, share_of_numbers
from kgcore.filtering.relation_type_matching import is_past
from kgcore.model.domain import Rules
from kgcore.model.findings import FoundEntity
from kgcore.model.notes import NoteLog, Reason, excerpt
from kgcore.model.statement import Qualifiers, Value
from kgcore.text.acronyms import acronyms_of
from kgcore.text.dates import find_dates, first_day, last_day, parse_date
from kgcore.text.lexicon import FUNCTION_WORDS, word_set
from kgcore.text.words import folded_words

_Q = TypeVar("_Q", bound=Qualifiers)

_DATE_KEYS = {"since": "from", "until": "until", "at": "at"}
_ENDINGS = word_set("until till was were had former formerly left quit")
# Words that begin alike for this many letters are taken for forms of one word, as "founder" and "founded" are.
_SHARED_LETTERS = 5


class StatementCheck:
    def __init__(self, rules: Rules, group: GroupIndex, log: NoteLog) -> None:
        self._rules, self._group, self._log = rules, group, log

    def qualifiers(self, given: _Q, cited: set[int], subject: str, line: str) -> tuple[_Q, set[int]]:
        """Returns the qualifiers that the text bears out, and the cited sentences with those that the dates need."""

        def note(reason: Reason, key: str, text: str, kept: str | None = None) -> None:
            treat, outcome = (self._log.repaired, f" Now {kept}.") if kept else (self._log.dropped, "")
            treat("qualifier", reason, excerpt(f"{key}={text}"), line, f"Of {subject}.{outcome}")

        dates: dict[str, str | None] = dict.fromkeys(_DATE_KEYS)
        needed: dict[str, set[int]] = {}
        for field, key in _DATE_KEYS.items():
            if not (text := getattr(given, field)):
                continue
            if value := parse_date(text.zfill(4) if len(text) == 3 else text):
                dates[field], needed[field] = self._founded_date(value, cited)
            if not value or dates[field] != value:
                note("date_not_in_text" if value else "impossible_date", key, text, dates[field])
        if dates["since"] and dates["until"] and last_day(dates["until"]) < first_day(dates["since"]):
            note("until_before_from", "until", dates["until"])
            dates["until"], needed["until"] = None, set()
        free = {}
        for key, text in given.free.items():
            if self._unfounded(text, cited, is_name=key == "according_to"):
                note("value_not_in_text", key, text)
            else:
                free[key] = text
        status = given.status
        if given.until and not dates["until"] and not status and self._shows_an_end(given.until, cited):
            status = "ended"
        return replace(given, status=status, free=free, **dates), cited.union(*needed.values())

    def values(self, entity: FoundEntity, naming: set[int]) -> Iterator[Value[int]]:
        """Yields the values that the text bears out, each with its sentences. `naming` are the lines with the name."""
        for value in entity.values:
            subject, cited = excerpt(f"{value.key}: {value.value}"), self._group.valid(value.evidence)
            sentences = self._sentences_stating(value, cited, set(entity.sentences))
            if self._unfounded(value.value, sentences):
                self._log.dropped("property", "value_not_in_text", subject, entity.line)
                continue
            if value.evidence and cited.isdisjoint(sentences):
                detail = f"Now cites {references(sentences)}."
                self._log.repaired("property", "reference_moved", subject, entity.line, detail)
            checked, sentences = self.qualifiers(value, sentences, subject, entity.line)
            if naming.isdisjoint(sentences):
                sentences |= self._group.heading_among(naming, sentences)
            headers = {at for at in self._group.naming(value.key) if self._group.kind_of(at) == "table_header"}
            yield replace(checked, evidence=self._group.citable(sentences | headers) or entity.sentences)

    def _founded_date(self, value: str, cited: set[int]) -> tuple[str | None, set[int]]:
        """Where the text gives only the year or the month of a date, that much is kept."""
        if not self._rules.require_occurrence:
            return value, set()
        for shortened in dict.fromkeys((value, value[:7], value[:4])):
            if (needed := sentences_giving(shortened, cited, self._group)) is not None:
                return shortened, needed
        return None, set()

    def _shows_an_end(self, until: str, cited: set[int]) -> bool:
        """Whether something whose end date was dropped is over all the same. It must not become a present fact.

        The model has said that it ended, and only an English sentence is known to say otherwise: by having no past
        form, or by "has led since".
        """
        if self._group.date and until[:4].isdecimal() and until[:4] > self._group.date[:4]:
            return False
        words = {word for number in cited for word in self._group.words_of(number)}
        if until[:4] in words or not self._group.is_english:
            return True
        goes_on = "since" in words and words.isdisjoint(("until", "till"))
        return not goes_on and any(word in _ENDINGS or is_past(word) for word in words)

    def _unfounded(self, text: str, cited: set[int], *, is_name: bool = False) -> bool:
        """Whether the text brings a name, a date or a number that the group lacks. The rest may be a paraphrase."""
        group = self._group
        if not self._rules.require_occurrence or group.naming(text):
            return False
        if date := parse_date(text):
            found = sentences_giving(date, cited, group) is not None or sentences_with_date(date, group)
            if found or not text.isdecimal():
                return not found
        names = distinctive_words(text) if text.istitle() and (is_name or len(folded_words(text)) > 1) else []
        if names and not any(map(group.find, (*names, *map(str.upper, acronyms_of(text))))):
            return True
        if not (numbers := _written_numbers(text)):
            return False
        # The end of a range like 2009–11 is a year that the text has.
        years = (str(date.year) for number in cited for date in group.dates_in(number) if date.year)
        if share_of_numbers(numbers, "; ".join((*group.lines, *years))) == 1:
            return False
        return any(date.year for date in find_dates(text)) or not self._spells_a_number(cited)

    def _spells_a_number(self, sentences: set[int]) -> bool:
        """Number words are known only in English, so in other languages any sentence without digits may hold one."""
        group = self._group
        if any(not SPELLED_NUMBERS.isdisjoint(group.words_of(number)) for number in sentences):
            return True
        return not group.is_english and not any(_written_numbers(group.lines[number]) for number in sentences)

    def _sentences_stating(self, value: Value[int], cited: set[int], about: set[int]) -> set[int]:
        """Returns the cited sentences, unless they lack the value and another has it. `about` are the entity's."""
        group, numbers = self._group, _written_numbers(value.value)
        if cited and (self._rules.evidence in ("off", "relaxed") or cited & group.naming(value.value)):
            return cited
        date = parse_date(value.value)
        exact = group.naming(value.value) | (sentences_with_date(date, group) if date else set())
        shares = {at: 2.0 if at in exact else self._share(value.value, at) for at in group.citable(group.numbers)}
        held = sum(shares[number] for number in cited)
        rivals = {number for number, share in shares.items() if share >= 0.5 and share > 2 * held}
        may_paraphrase = not numbers or self._spells_a_number(cited)
        if may_paraphrase and any(number in about or has_pronoun(number, group) for number in cited):
            # A paraphrase of a sentence about the entity outranks the same words said of something else.
            rivals &= about
        if cited and not rivals:
            return cited

        def fit(number: int) -> tuple[float, ...]:
            # What follows a name is more often about it than what precedes it.
            distance = min((number - at if number >= at else 3 * (at - number) for at in cited or about), default=0)
            return shares[number], (number in about) + self._share(value.key, number), number >= 0, -distance, -number

        return {max(rivals or about, key=fit)}

    def _share(self, text: str, sentence: int) -> float:
        """Returns how much of the text the sentence holds. A text with numbers counts only where they are."""
        if numbers := _written_numbers(text):
            return share_of_numbers(numbers, self._group.lines[sentence])
        wanted = {word[:_SHARED_LETTERS] for word in folded_words(text) if word not in FUNCTION_WORDS}
        return len(wanted & {word[:_SHARED_LETTERS] for word in self._group.words_of(sentence)}) / (len(wanted) or 1)


def _written_numbers(text: str) -> tuple[Readings, ...]:
    """A text without digits is taken for words, even if one of them is "no" or "first"."""
    return numbers_in(text) if any(map(str.isdecimal, text)) else ()
