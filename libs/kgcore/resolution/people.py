"""Personal names: their parts, and which shorter ones a fuller one may answer to."""

import re
from collections.abc import Iterable, Set
from functools import lru_cache
from typing import NamedTuple

from kgcore.domains.model import Domain
from kgcore.model.text import Span
from kgcore.resolution import vocabulary
from kgcore.resolution.vocabulary import DETERMINERS, EPITHETS, FEMALE_TITLES, FUNCTION_WORDS, MALE_TITLES, PARTICLES
from kgcore.resolution.words import fold_word, split_words, unspaced, words, written_words

_NOT_ONE_PERSON = vocabulary.word_set("and s family brothers sisters wife husband son daughter")
# A subject pronoun is a whole vote. A possessive may be someone else's, so it is half of one.
_MALE_VOTES = {"he": 1.0, "himself": 1.0, "his": 0.5, "she": -1.0, "herself": -1.0, "her": -0.5}
_SENTENCES_HEARD = 40
_LOOK_AHEAD = 160


class PersonalName(NamedTuple):
    titles: frozenset[str]
    # "male", "female" or empty, as the titles show it.
    gender: str
    # Given names and surnames. Empty for "the king", and for what is not one person's name.
    core: tuple[str, ...]
    # The "Nice" of "Perrotin of Nice".
    origin: tuple[str, ...] = ()


@lru_cache(maxsize=64)
def titles_of(domain: Domain) -> frozenset[str]:
    return vocabulary.TITLES.union(word for title in domain.title_words for word in words(title)) - FUNCTION_WORDS


@lru_cache(maxsize=1 << 14)
def parse(name: str, known_titles: frozenset[str]) -> PersonalName:
    written, parts = written_words(name), words(name)
    if unspaced(name):
        # Transcribed foreign names are divided by a middle dot; native ones are not divided.
        return PersonalName(frozenset(), "", tuple(filter(None, re.split(r"[·・•\s]", name))))
    stop = parts.index("of") if "of" in parts else len(parts)
    start, titles = 0, set()
    while start < stop:
        word, last = parts[start], start == stop - 1
        if word in known_titles and not (last and titles and written[start].istitle() and word in ("king", "lord")):
            titles.add(word)
        elif start == 0 and written[0] == "M" and stop == 2:
            titles.add("monsieur")
        elif last or not (_describes(written[start], word) or (written[start].islower() and not name.islower())):
            break
        start += 1
    core = tuple(word for word in parts[start:stop] if word not in PARTICLES or stop - start == 1)
    trailing = not name.islower() and any(
        written[at].islower() and parts[at] not in PARTICLES and parts[at] != "the" for at in range(start, stop)
    )
    if trailing or not _NOT_ONE_PERSON.isdisjoint(set(parts) - {"s"}) or re.search(r"['’]s\b", name):
        core = ()
    genders = {"male" if title in MALE_TITLES else "female" for title in titles if _gendered(title)}
    forms = frozenset(MALE_TITLES.get(title) or FEMALE_TITLES.get(title) or title for title in titles)
    return PersonalName(forms, genders.pop() if len(genders) == 1 else "", core, parts[stop + 1 :])


def shortens(short: PersonalName, full: PersonalName) -> bool:
    """Whether `short` says nothing that `full` contradicts, and `full` says more."""
    if (short.origin and short.origin != full.origin) or (short.gender and full.gender not in ("", short.gender)):
        return False
    if short.core == full.core:
        return short.titles <= full.titles or len(short.core) > 1
    if short.gender and full.gender and short.titles.isdisjoint(full.titles):
        return False
    if len(short.core) == 1:
        return len(short.core[0]) > 1 and short.core[0] in full.core
    remaining = iter(full.core)
    return len(short.core) < len(full.core) and all(
        any(word in (other, other[0]) or (other == word[0] and 0 < at < len(short.core) - 1) for other in remaining)
        for at, word in enumerate(short.core)
    )


def bare(name: PersonalName) -> bool:
    """A given name or surname alone, with or without a title. "Henry VIII" and "李明" are whole names."""
    return len(name.core) <= 1 and not name.origin and not (name.core and unspaced(name.core[0]) and name.core[0][1:])


def gender_shown(core: Set[str], others: Set[str], text: str, spans: Iterable[Span]) -> str:
    """The gender of a titled or pronoun's reference to a full name. `others` are the words of all personal names."""
    male = female = 0.0
    for span, _ in zip(spans, range(_SENTENCES_HEARD), strict=False):
        written, _gaps = split_words(text[span.start : span.end + _LOOK_AHEAD])
        vote = _vote(written, core, others)
        male, female = male + max(vote, 0), female + max(-vote, 0)
    return "male" if male >= max(1, 3 * female) else "female" if female >= max(1, 3 * male) else ""


def _vote(written: list[str], core: Set[str], others: Set[str]) -> float:
    """The first pronoun after the name, unless another person or a title comes between."""
    parts = list(map(fold_word, written))
    start = next((at for at in range(len(parts) - 1) if parts[at] in core and parts[at + 1] in core), None)
    if start is None:
        return 0
    if start and _gendered(parts[start - 1]) and parts[start - 1] not in ("mrs", "madame", "lady"):
        return 1 if parts[start - 1] in MALE_TITLES else -1
    for word, original in zip(parts[start:], written[start:], strict=True):
        if word in _MALE_VOTES:
            return _MALE_VOTES[word]
        if _gendered(word) or (word in others and word not in core and not original.islower()):
            break
    return 0


def _gendered(title: str) -> bool:
    return title in MALE_TITLES or title in FEMALE_TITLES


def _describes(written: str, word: str) -> bool:
    return word in EPITHETS or (word in DETERMINERS and written != "A")
