"""The terms and the names by which a question is compared with a passage. Both are stored, so the rules are format."""

import re
import unicodedata
from collections.abc import Iterator
from functools import lru_cache
from itertools import pairwise

from kgcore.text.dates import ENGLISH_MONTHS
from kgcore.text.inflection import stem
from kgcore.text.lexicon import word_set
from kgcore.text.words import fold_word, running_words, split_words, unspaced

IDLE_WORDS = word_set(
    """a about also an and any anything are as at be been being but by can could did do does for from had has have he
    her him his how i if in into is it its many me much my of on or our s she should tell than that the their them then
    there these they this those to was we were what when where whether which while who whom whose why will with would
    you your"""
)
_OPENERS = IDLE_WORDS | word_set("after although because before between both during however since under until")
_CONNECTORS = word_set("of the de del della von van der den la le du da di y ap bin ibn al el zu")
# A word is stemmed by its script, since a question is too short to tell its language.
_STEMMERS = {"LATIN": "english", "CYRILLIC": "russian", "GREEK": "greek", "ARABIC": "arabic", "DEVANAGARI": "hindi"}
_JOINING_GAPS = frozenset({" ", "-", "'", "’", "."})
_CLOSING_PARENTHESIS = re.compile(r"(?<=\S) ?\([^()]*\)$")


def terms(text: str) -> list[str]:
    """Returns the stems of the words that say what a text is about. Unspaced scripts also give pairs of characters."""
    words, gaps = split_words(text)
    # "WHO" and "US" are names.
    found = [
        _stem(folded)
        for word in words
        if (folded := fold_word(word)) not in IDLE_WORDS or (len(word) > 1 and word.isupper())
    ]
    if not text.isascii():
        pairs = zip(pairwise(words), gaps[1:], strict=False)
        found += [fold_word(a + b) for (a, b), gap in pairs if not gap and unspaced(a) and unspaced(b)]
    return found


@lru_cache(maxsize=1 << 16)
def _stem(word: str) -> str:
    language = _STEMMERS.get(unicodedata.name(word[:1] or " ", "").partition(" ")[0])
    return stem(word, language) if language else word


def link_key(name: str) -> str:
    """Returns what the ways to write a name share when passages are linked: "The Kelp (film)" gives "kelp"."""
    return " ".join(running_words(_CLOSING_PARENTHESIS.sub("", name))).removeprefix("the ")


def capitalised_runs(sentence: str) -> Iterator[str]:
    """Yields what looks like a name, so that passages are linked whatever the model and the domain have left out."""
    words, gaps = split_words(sentence)
    start = 0
    while start < len(words):
        end = start + 1
        if words[start][0].isupper() and (start or fold_word(words[0]) not in _OPENERS):
            for at in range(end, len(words)):
                after_initial = gaps[at] == ". " and (len(words[at - 1]) <= 2 or "." in words[at - 1])
                if gaps[at] not in _JOINING_GAPS and not after_initial:
                    break
                if words[at][0].isupper() or gaps[at] == ".":
                    end = at + 1
                elif words[at] not in _CONNECTORS:
                    break
            if end > start + 1 or fold_word(words[start]) not in ENGLISH_MONTHS:
                yield words[start] + "".join(gaps[at] + words[at] for at in range(start + 1, end))
        start = end
