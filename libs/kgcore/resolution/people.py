"""Personal names: their parts, and which shorter ones a fuller one may answer to."""

import re
from collections.abc import Sequence, Set
from functools import lru_cache
from typing import NamedTuple

from kgcore.domains.model import Domain
from kgcore.model.text import Span
from kgcore.resolution import vocabulary
from kgcore.resolution.vocabulary import DETERMINERS, EPITHETS, FEMALE_TITLES, FUNCTION_WORDS, MALE_TITLES, PARTICLES
from kgcore.resolution.words import fold_word, split_words, unspaced, words, written_words

_POSSESSIVE = re.compile(r"['’]s\s+")
_NOT_ONE_PERSON = vocabulary.word_set("and family brothers sisters")
# King John and Saint John are not just any John.
_REGNAL = vocabulary.word_set("king queen pope saint st")
_PATRONYMIC_ENDINGS = ("ovna", "evna", "ichna", "ich", "ych", "itch", "овна", "евна", "ична", "ич", "ыч")
_BEFORE_SURNAMES = vocabulary.word_set("mr mrs ms miss dr")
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
    # The "van" of "van Gogh", which `core` leaves out.
    particles: frozenset[str] = frozenset()


@lru_cache(maxsize=64)
def titles_of(domain: Domain) -> frozenset[str]:
    return vocabulary.TITLES.union(word for title in domain.title_words for word in words(title)) - FUNCTION_WORDS


@lru_cache(maxsize=1 << 14)
def parse(name: str, known_titles: frozenset[str]) -> PersonalName:
    if unspaced(name):
        # Transcribed foreign names are divided by a middle dot; native ones are not divided.
        return PersonalName(frozenset(), "", tuple(filter(None, re.split(r"[·・•\s]", name))))
    # "Tom's Aunt Polly" is Aunt Polly, but "Tom's aunt" and "Tom's Ghost" are nobody's name.
    *owners, name = _POSSESSIVE.split(name)
    written, parts = written_words(name), words(name)
    stop = parts.index("of") if "of" in parts else len(parts)
    start, titles = _preamble(written[:stop], known_titles, cased=not name.islower())
    # Al is a given name too.
    particles = PARTICLES.intersection(parts[start + name.startswith("Al ") : stop] if stop - start > 1 else ())
    core = [word for word in written[start:stop] if fold_word(word) not in particles]
    if core[1:] and core[-1] in EPITHETS:
        core.pop()
    a_phrase = not name.islower() and any(word.islower() and word != "the" for word in core)
    several = not _NOT_ONE_PERSON.isdisjoint(parts[start:stop]) or (titles and "and" in parts)
    if a_phrase or several or (owners and not titles):
        core = []
    genders = {"male" if title in MALE_TITLES else "female" for title in titles if _gendered(title)}
    forms = frozenset(MALE_TITLES.get(title) or FEMALE_TITLES.get(title) or title for title in titles)
    gender = genders.pop() if len(genders) == 1 else ""
    return PersonalName(forms, gender, tuple(map(fold_word, core)), parts[stop + 1 :], particles)


def _preamble(written: tuple[str, ...], known_titles: frozenset[str], *, cased: bool) -> tuple[int, set[str]]:
    """How many words come before the name itself, as in "the late Dr", and the titles among them."""
    titles: set[str] = set()
    for at, word in enumerate(map(fold_word, written)):
        last = at == len(written) - 1
        # The King of "Dr King" is a surname.
        if word in known_titles and not (last and titles & _BEFORE_SURNAMES and written[at].istitle()):
            titles.add(word)
        elif (at, written[at], len(written)) == (0, "M", 2):
            titles.add("monsieur")
        elif last or not (_describes(written[at], word) or (cased and written[at].islower())):
            return at, titles
    return len(written), titles


def shortens(short: PersonalName, full: PersonalName) -> bool:
    """Whether `short` says nothing that `full` contradicts, and `full` says more."""
    if (short.origin and short.origin != full.origin) or (short.gender and full.gender not in ("", short.gender)):
        return False
    if short.core == full.core:
        return short.titles <= full.titles or len(short.core) > 1
    if (short.gender and full.gender and short.titles.isdisjoint(full.titles)) or short.titles & _REGNAL - full.titles:
        return False
    if len(short.core) == 1:
        # Van Morrison is not Toni Morrison.
        if not short.particles <= full.particles:
            return False
        return len(short.core[0]) > 1 and short.core[0] in (full.core[0], full.core[-1])
    # George Washington is not George Washington Carver, but Anna Pavlovna is Anna Pavlovna Scherer.
    if short.core[-1] != full.core[-1] and not short.core[-1].endswith(_PATRONYMIC_ENDINGS):
        return False
    # George W. Bush is not George H. W. Bush.
    if len(short.core) > 2 and short.core[0] == full.core[0] and short.core[1][0] != full.core[:2][-1][0]:
        return False
    remaining = iter(full.core)
    return len(short.core) <= len(full.core) and all(
        any(word in (other, other[0]) or (other == word[0] and 0 < at < len(short.core) - 1) for other in remaining)
        for at, word in enumerate(short.core)
    )


def bare(name: PersonalName) -> bool:
    """A given name or surname alone, with or without a title. "Henry VIII" and "李明" are whole names."""
    return len(name.core) <= 1 and not name.origin and not (name.core and unspaced(name.core[0]) and name.core[0][1:])


def gender_shown(core: tuple[str, ...], others: Set[str], text: str, spans: Sequence[Span]) -> str:
    """By the titles and pronouns around the full or given name. `others` are the words of all personal names."""
    votes = [
        _vote(split_words(text[span.start : span.end + _LOOK_AHEAD])[0], core, others)
        for span in spans[:_SENTENCES_HEARD]
    ]
    male, female = sum(vote for vote in votes if vote > 0), -sum(vote for vote in votes if vote < 0)
    return "male" if male > 2 * female else "female" if female > 2 * male else ""


def _vote(written: list[str], core: tuple[str, ...], others: Set[str]) -> float:
    """The first pronoun after the name, unless another person or a title comes between."""
    parts = list(map(fold_word, written))
    if core[0] not in parts:
        return 0
    start = parts.index(core[0])
    if start and _gendered(parts[start - 1]):
        return 1 if parts[start - 1] in MALE_TITLES else 0 if parts[start - 1] in ("mrs", "madame", "lady") else -1
    for at, word in enumerate(parts[start:], start):
        # In "loved her." she is someone else.
        if word in _MALE_VOTES and not (word == "her" and FUNCTION_WORDS.intersection(parts[at + 1 : at + 2])):
            return _MALE_VOTES[word]
        if _gendered(word) or (word in others and word not in core and not written[at].islower()):
            break
    return 0


def _gendered(title: str) -> bool:
    return title in MALE_TITLES or title in FEMALE_TITLES


def _describes(written: str, word: str) -> bool:
    return word in EPITHETS or word in vocabulary.OPENERS or (word in DETERMINERS and written != "A")
