"""Splits text into words. In scripts without spaces each character is a word, so a run of words is a substring."""

import re
from functools import lru_cache

from kgcore.text.folding import fold

# These are the contents of character classes. Thai, Lao, Myanmar, Khmer and Han put no spaces between words.
_UNSPACED_SCRIPTS = "\u0e01-\u0eff\u1000-\u109f\u1780-\u17ff\u3400-\u9fff\uf900-\ufaff\U00020000-\U0003ffff"
_TIBETAN, _KANA, _HANGUL = "\u0f00-\u0fff", "\u3041-\u30fa\u30fc-\u30ff", "\uac00-\ud7a3"
# Korean has spaces, but its particles attach to names, so a name must be found inside a word there too.
# The last range is that of the radicals, which fold to characters.
_UNSPACED = _UNSPACED_SCRIPTS + _TIBETAN + _KANA + _HANGUL + "\u2e80-\u2fd5"
# Running text includes the punctuation of Chinese and Japanese.
UNSPACED_TEXT = _UNSPACED_SCRIPTS + _TIBETAN + "\u3001-\u30ff\uff01-\uff9f"
# The stored keys of names and of their index depend on this class, so it must not change.
UNSPACED_IN_INDEX = _UNSPACED_SCRIPTS + _KANA
# Combining marks and the soft hyphen, which `\w` leaves out.
MARKS = "\u00ad\u0300-\u036f\u0591-\u05bd\u064b-\u065f\u0900-\u0963\u0966-\u0dff"
_LETTER = rf"[^\W_{_UNSPACED}]"
_WORD = re.compile(
    rf"""([A-Za-z][a-z]*+(?=[ ,])                # the commonest kind of word, which is tried first for speed
        | (?:[A-Z]\.)+[A-Z](?!\w)                # U.S.A
        | \d+(?:[.,]\d+)+{_LETTER}*              # 1,500 and 3.11
        | {_LETTER}+(?:[{MARKS}]+{_LETTER}*)*    # a plain word, then the end of "don't", C++ or C#
          (?:['’]t(?!\w)|\+\+|[+\#](?!\w))?
        | [{_UNSPACED}])""",
    re.VERBOSE,
)
_UNSPACED_LETTER = re.compile(f"[{_UNSPACED}]")


def split_words(text: str) -> tuple[list[str], list[str]]:
    """Returns the words as written, and the gaps before each of them and after the last."""
    parts = _WORD.split(text)
    return parts[1::2], parts[::2]


@lru_cache(maxsize=1 << 16)
def fold_word(word: str) -> str:
    return fold(word if word[0].isdigit() else word.replace(".", ""))


@lru_cache(maxsize=1 << 15)
def written_words(name: str) -> tuple[str, ...]:
    return tuple(_WORD.findall(name))


@lru_cache(maxsize=1 << 15)
def folded_words(name: str) -> tuple[str, ...]:
    return tuple(map(fold_word, written_words(name)))


def running_words(text: str) -> tuple[str, ...]:
    """Does what `folded_words` does, for a text that is not worth caching."""
    return tuple(map(fold_word, _WORD.findall(text)))


def unspaced(text: str) -> bool:
    return _UNSPACED_LETTER.search(text) is not None


def holds(whole: tuple[str, ...], part: tuple[str, ...]) -> bool:
    """Whether the words of `part` occur in `whole` one after another."""
    return bool(part) and any(whole[at : at + len(part)] == part for at in range(len(whole) - len(part) + 1))
