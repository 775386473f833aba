"""Sees when a finished answer has not read its group: the model stopped early, or it translated the names."""

import re
from collections.abc import Collection, Iterable, Iterator, Sequence

from kgcore.errors import Problem
from kgcore.extraction.chat.accumulator import GroupText
from kgcore.filtering.entities import filter_entities
from kgcore.filtering.name_search import GroupIndex, index_group
from kgcore.model.findings import Findings, FoundEntity
from kgcore.model.notes import Note
from kgcore.model.run import Manifest
from kgcore.model.text import Group
from kgcore.text.countries import country_of
from kgcore.text.language import sentence_language
from kgcore.text.lexicon import GENERIC_WORDS, OPENERS
from kgcore.text.words import folded_words

_FEWEST_NAMES, _FEWEST_SLIPS = 8, 2
_MOST_HINTS = 30
_ORDINARY = GENERIC_WORDS | OPENERS
_CALENDAR = re.compile(r"(?:jan|febr)uary|march|april|may|june|july|august|october|(?:septem|novem|decem)ber|\w+day")

TRANSLATED = Problem(
    "names_not_in_text",
    "The model gave names that the text does not hold, twice; it may have translated them. "
    "Name a model that knows the text's language in KGSTREAM_LLM_MODEL. The document's report lists the names.",
)


def missed_names(group: Group, entities: Collection[FoundEntity], notes: Iterable[Note] = ()) -> tuple[str, ...]:
    """Returns the group's evident names that were not found, if under a quarter of eight or more were.

    A careful model has its reasons to leave out capitalised words. One that breaks the format or makes names up has
    overlooked them, so it is asked for any.
    """
    index = index_group(group)
    evident = list(dict.fromkeys(_evident_names(index)))
    names = {name: folded_words(name) for one in entities for name in (one.name, *one.aliases)}
    found = set[str]().union(*names.values())
    missed = [name for name in evident if not found.issuperset(set(folded_words(name)) - GENERIC_WORDS)]
    is_sparse = len(evident) >= _FEWEST_NAMES and 4 * (len(evident) - len(missed)) < len(evident)
    # A careful model may add an abbreviation that it knows.
    made_up = (not (name.isupper() or any(map(index.find, words))) for name, words in names.items())
    asks = is_sparse or (missed and sum(map(_is_broken_record, notes)) + sum(made_up) >= _FEWEST_SLIPS)
    return tuple(missed[:_MOST_HINTS]) if asks else ()


def translated(manifest: Manifest, group: Group, entities: Sequence[FoundEntity]) -> bool:
    """Whether the text lacks over four fifths of an answer's names. Dates and acronyms survive a translation."""
    names = tuple({one.name: one for one in entities if not (one.name.isdigit() or one.name.isupper())}.values())
    if len(names) < 2 or 5 * sum(map(GroupText(group).names, names)) >= len(names):
        return False
    # The filter also knows inflected forms, and whether the preset asks for names to occur at all.
    notes = filter_entities(manifest, Findings(group=group, entities=names)).notes
    return 5 * sum(note.reason == "name_not_in_text" for note in notes) > 4 * len(names)


def _is_broken_record(note: Note) -> bool:
    """Greetings, drafts, repeats and a cut are no sign of carelessness, and a bad relation says nothing of names."""
    is_prose = note.kind == "line" and "|" not in note.line
    return not (is_prose or note.kind == "relation" or note.reason in ("cut_line", "draft", "repeated_line"))


def _evident_names(group: GroupIndex) -> Iterator[str]:
    """Yields the runs of capitalised words that grammar does not explain. German capitalises every noun."""
    is_german = not group.is_english and sentence_language(" ".join(group.lines)) == "de"
    joints = (" ", " & ") if is_german else (" ", " & ", "-")
    runs: list[list[int]] = []
    for at, word in enumerate(group.written):
        if word[0].isupper() and len(word) > 1 and group.sentence_of[at] >= 0:
            if not (runs and runs[-1][-1] == at - 1 and group.gaps[at] in joints):
                runs.append([])
            runs[-1].append(at)
    for run in runs:
        words = (group.words[at] for at in run)
        telling = sum(
            not (one in _ORDINARY or _CALENDAR.fullmatch(one) or group.has_in_lower_case(one)) for one in words
        )
        gap = group.gaps[run[0]]
        first_is_explained = is_german or "\n" in gap or gap.rstrip()[-1:] not in ",("
        name = group.written[run[0]] + "".join(group.gaps[at] + group.written[at] for at in run[1:])
        if telling and (telling if is_german else len(run)) > first_is_explained and not country_of(name):
            yield name
