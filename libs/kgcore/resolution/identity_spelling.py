"""What the spelling of two names in different documents settles, with no text to go by."""

import re
from functools import lru_cache

from kgcore.domains.model import ORGANIZATION
from kgcore.folding import fold
from kgcore.resolution.names import acronym, conflicting
from kgcore.resolution.vocabulary import FUNCTION_WORDS, LEGAL_FORMS
from kgcore.resolution.words import words

_LETTER = r"[^\W\d_]"
_INITIALS = re.compile(rf"(?<!\S){_LETTER}(?:\. ?{_LETTER})+(?=[.,]*(?!\S))")
# A dot within a word stays: pay.pal.com is not paypal.com.
_STOPS = re.compile(rf"(?<={_LETTER})[.,]+(?!\S)")
_HYPHEN = re.compile(rf"(?<={_LETTER})-(?={_LETTER})")


@lru_cache(maxsize=1 << 15)
def common_spelling(name: str, family: str) -> str:
    """Shared by "the U.S." and "US", or "Kelp, Ltd." and "Kelp Limited". Ids are made of it, so it must not change."""
    key = _INITIALS.sub(lambda initials: re.sub("[. ]", "", initials[0]), fold(name))
    parts = _HYPHEN.sub(" ", _STOPS.sub("", key)).replace(" & ", " and ").split(" ")
    if parts[0] == "the" and parts[1:] and not _article_matters(name, parts[1:], family):
        del parts[0]
    if family == ORGANIZATION and parts[1:]:
        parts[-1] = LEGAL_FORMS.get(parts[-1], parts[-1])
    return " ".join(parts)


def near_namesakes(name: str, alias: str) -> bool:
    """The names conflict, and differ in little else. A text may call West Germany "Germany"; no other text is bound."""
    mine, theirs = ({word for word in words(each) if not word.isdigit()} for each in (name, alias))
    return len(mine - theirs) <= 1 and len(theirs - mine) <= 1 and conflicting(name, alias)


def _article_matters(name: str, rest: list[str], family: str) -> bool:
    """The Batman is another film than Batman, and The Who are not the WHO."""
    return family == "work" or (" ".join(rest) in FUNCTION_WORDS and not acronym(name))
