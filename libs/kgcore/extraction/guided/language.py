"""Detects text that is not in English, the only language that the built-in model reads."""

import re
import threading

from kgcore.errors import Problem
from kgcore.extraction.guided.grammar import english
from kgcore.text.lexicon import word_set

NOT_ENGLISH = Problem(
    "unsupported_language",
    "This text does not look like English, the only language that the built-in model reads. "
    "Name a model that reads it in KGSTREAM_LLM_URL and KGSTREAM_LLM_MODEL.",
)

# These English words are common in other languages too, and so are no evidence of English.
_SHARED = word_set("a an am as at also by do for had her i in is me my no of on or over per so to us via was we will")
_MARKERS = (english.FUNCTION_WORDS | english.IRREGULAR_PASTS) - _SHARED - {"fell", "sang", "sat", "met", "des"}
# Each of these words is shared, but together they are English, and may be all the grammar that a stub has.
_DEFINING = re.compile(r"\b(?:is an?|was a) ")
# Prose has about four times this share, so a text that is mostly quotation still passes.
_MARKER_SHARE = 0.07
# The best language must lead English by this log-probability. Short English text gives leads of up to about 7.
_MARGIN, _CONFIRMED_MARGIN = 14, 5
_SAMPLES, _SAMPLE_LENGTH = 40, 500
_WORD = re.compile(r"[^\W\d_]+")
_LAST_LATIN = "\u024f"

_identifying = threading.Lock()


def is_foreign(text: str) -> bool:
    sample = _sample(text)
    found = _WORD.findall(sample)
    letters = "".join(found)
    other_script = sum(letter > _LAST_LATIN and not "\u1e00" <= letter <= "\u1eff" for letter in letters)
    # In scripts without spaces, about two letters make a word.
    size = max(len(found), other_script / 4)
    markers = sum(word in _MARKERS or english.is_present(word) for word in map(str.lower, found))
    if markers + 2 * len(_DEFINING.findall(sample)) >= _MARKER_SHARE * size:
        return False
    if other_script > len(letters) / 2:
        return True
    running = _running_words(sample)
    # The identifier takes long to load, and names joined by English verbs and particles alone need no second opinion.
    if all(word in english.FUNCTION_WORDS or (word.isascii() and english.is_past(word)) for word in running.split()):
        return False
    language, margin = _identify(running)
    return margin >= _MARGIN or (margin >= _CONFIRMED_MARGIN and _identify(sample)[0] == language)


def _sample(text: str) -> str:
    if len(text) <= _SAMPLES * _SAMPLE_LENGTH:
        return text
    return "\n".join(text[start : start + _SAMPLE_LENGTH] for start in range(0, len(text), len(text) // _SAMPLES))


def _running_words(text: str) -> str:
    """Returns the text without names, code and list items, which belong to no language."""
    kept = []
    for stretch in re.split(r"[,;:|\n]", text):
        parts = [part.strip(".!?\"'“”„«»()") for part in stretch.split()]
        plain = [part for part in parts if part.isalpha() and part.islower()]
        if len(parts) > 2 and not english.NAME_PARTICLES.issuperset(plain):
            kept += plain
    return " ".join(kept)


def _identify(text: str) -> tuple[str, float]:
    """Returns the likeliest language, and its lead over English in log-probability."""
    import py3langid

    with _identifying:
        ranking = py3langid.rank(text)
    language, best = ranking[0]
    # "zxx" is the code for what is no language at all.
    return language, 0.0 if language == "zxx" else float(best - dict(ranking)["en"])
