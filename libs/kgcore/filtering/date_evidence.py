"""Finds what bears a date out: the cited sentences, a neighbour of theirs, or the document's date."""

import re
from collections.abc import Iterable, Iterator

from kgcore.filtering.name_search import GroupIndex
from kgcore.filtering.numbers import SPELLED_NUMBERS
from kgcore.text.dates import WEEKDAYS, WrittenDate, first_day, last_day, parts_of
from kgcore.text.lexicon import NUMBER_WORDS, word_set

_NEIGHBOURS = (-1, 1, -2, 2, -3, 3)
_YEAR = 366
# The words for each unit of time, by its length in days.
_REACH: dict[float, str] = {
    1: "days? yesterday tomorrow tonight gestern hier ayer вчера завтра 昨 明",
    7: f"weeks? weekend wochen? semaines? semanas? недел. 周 {' '.join(WEEKDAYS)}",
    30.5: "months? monate?n? mois mes(es)? месяц.*",
    _YEAR: "years? quarter q[1-4] spring summer autumn fall winter jahre?[ns]? ans? annees? anos? году? года лет 去 来",
    10 * _YEAR: "decades?",
}
_UNITS = {days: re.compile(words.replace(" ", "|")) for days, words in _REACH.items()}
_BACKWARDS, _FORWARDS = word_set("last ago yesterday"), word_set("next tomorrow will")
# How many units are allowed for a count that is not read, as in "forty years", and for none, as in "a few weeks".
_UNREAD_COUNT, _VAGUE_COUNT = 100, 6


def sentences_giving(value: str, cited: set[int], group: GroupIndex) -> set[int] | None:
    """Returns the lines that must be cited as well for this date, often none. None means that nothing gives it."""
    if _written_in(value, cited, group) or follows_from_document_date(value, cited, group):
        return set()
    near = [number + step for step in _NEIGHBOURS for number in sorted(cited) if number >= 0]
    near = [at for at in near if 0 <= at < group.size or group.kind_of(at) == "before"]
    near += (at for number in sorted(cited) for at in group.lines_above(number))
    return next(({at} for at in near if _written_in(value, cited | {at}, group)), None)


def sentences_with_date(value: str, group: GroupIndex) -> set[int]:
    """Returns the lines that give the date by themselves, in whatever words."""
    written = {number for number in group.numbers if _written_in(value, [number], group)}
    return written or {number for number in range(group.size) if _named_without_year(value, [number], group)}


def follows_from_document_date(value: str, cited: set[int], group: GroupIndex) -> bool:
    """Whether the date is the document's own, or lies as far from it as "in May" or "two years ago" can lead."""
    if not group.date:
        return False
    before, after = _days_between(value, group.date), _days_between(group.date, value)
    if before <= 0 and after <= 0:
        return True
    words = [word for number in cited for word in group.words_of(number)]
    looks_back, looks_ahead = (not cues.isdisjoint(words) for cues in (_BACKWARDS, _FORWARDS))
    if looks_back != looks_ahead and looks_back == (after > 0) and "will" not in words:
        return False
    # The document's date and the value are both periods, so the distance between them is a range.
    least, most = max(before, after), max(-before, -after)
    reached = any(near <= most and least <= far for near, far in _distances(words, value))
    return reached or _named_without_year(value, cited, group)


def _written_in(value: str, sentences: Iterable[int], group: GroupIndex) -> bool:
    """The year may stand apart from the rest, as in "In 2021 it opened, on 14 May"."""
    wanted, dates = parts_of(value), [date for number in sentences for date in group.dates_in(number)]
    return any(date.year == wanted.year for date in dates) and any(_agrees(date, wanted) for date in dates)


def _named_without_year(value: str, sentences: Iterable[int], group: GroupIndex) -> bool:
    if not group.date or max(_days_between(value, group.date), _days_between(group.date, value)) > _YEAR:
        return False
    wanted = parts_of(value)
    return any(not date.year and _agrees(date, wanted) for number in sentences for date in group.dates_in(number))


def _agrees(written: WrittenDate, wanted: WrittenDate) -> bool:
    """A date may say less than the text does, but no more."""
    return (
        written.year in (None, wanted.year)
        and wanted.month in (None, written.month)
        and wanted.day in (None, written.day)
    )


def _days_between(earlier: str, later: str) -> int:
    return (first_day(later) - last_day(earlier)).days


def _distances(words: list[str], value: str) -> Iterator[tuple[float, float]]:
    """Yields the least and the most days from the document's date that each phrase of time can mean."""
    for earlier, previous, word, following in zip(
        ["", "", *words], ["", *words], words, [*words[1:], ""], strict=False
    ):
        days = next((days for days, unit in _UNITS.items() if unit.fullmatch(word)), 0)
        if not days or (word in WEEKDAYS and parts_of(value).day and word != WEEKDAYS[first_day(value).weekday()]):
            continue
        count = NUMBER_WORDS.get(previous, previous)
        if not SPELLED_NUMBERS.isdisjoint((earlier, previous)):
            units = _UNREAD_COUNT
        elif not count.isdecimal() or len(count) > 3:
            units = _VAGUE_COUNT if word.endswith("s") else 1
        else:
            units = int(count)
            if following == "ago" and earlier not in ("or", "to") and not earlier.isdecimal():
                yield (units - 0.5) * days, (units + 0.5) * days
                continue
        # "Last week" may be two weeks back.
        yield 0, units * days + min(days, 7)
