"""Stems, plurals and case endings: the forms that a word may take in a sentence."""

import re
from collections.abc import Set
from functools import lru_cache

from kgcore.text.lexicon import word_set

_CASE_ENDINGS = word_set(
    """a e i o u y s es n ns en ens er em ern ie ii owi ego iej ou ovi em om ssa sta lla lle lta aan iin
    а я у ю е и ы о ь й ом ем ой ей ою ам ям ах ях ами ями ов ев ий ый ая яя ое ее ые ие ого его ому ему ым им ую юю
    ых их ыми ими ия ии ию ией ья ьи ье ью ьей і ої ові ς σ α η ο ου οσ ασ ησ ων"""
)
_NOMINATIVE_ENDINGS = word_set("a e i o y s es en er а я е и ы о ь й ий ый ой ая яя ое ее ые ие α η ο σ οσ ασ ησ")
# Hebrew and Arabic write "and", "in", "to" and "from" as part of the next word.
_ATTACHED_WORDS = word_set("ו ה ב ל מ ש כ וב ול ומ שב و ف ب ل ك وب ول")
_SHORTEST_STEM = 3
# The stems of names like Уфа and Оля are so short that only these endings are safe.
_SHORT_FEMININE_ENDINGS = word_set("ы и е у ю ой ей")
_FLEETING_VOWEL = re.compile("(?<=[^аеиоуыэюя])[ео](?=[вклц]$)")


@lru_cache(maxsize=1 << 16)
def stem(word: str, language: str = "english") -> str:
    import snowballstemmer

    # A stemmer holds state, so threads cannot share one.
    return str(snowballstemmer.stemmer(language).stemWord(word))


def forms_of(word: str, *, inflecting: bool) -> Set[str]:
    """Returns the word's forms. One in Latin letters has case endings only if its language is `inflecting`."""
    if "\u05d0" <= word[0] <= "\u06ff":
        return {word, *(prefix + word for prefix in _ATTACHED_WORDS), word.replace("ال", "لل", 1)}
    return _declined(word) if inflecting or "\u0370" <= word[0] <= "\u052f" else {word}


@lru_cache(maxsize=2048)
def _declined(word: str) -> frozenset[str]:
    stems = {word.removesuffix(ending) for ending in ("", *_NOMINATIVE_ENDINGS)}
    # Павел becomes Павла, and Лев Льва.
    stems |= {_FLEETING_VOWEL.sub(soft, word) for soft in ("", "ь")}
    forms = {stem + ending for stem in stems if len(stem) >= _SHORTEST_STEM for ending in ("", *_CASE_ENDINGS)}
    if len(word) == _SHORTEST_STEM and word[-1] in "ая":
        forms |= {word[:-1] + ending for ending in _SHORT_FEMININE_ENDINGS}
    return frozenset({word, *forms})


def singular_or_plural(word: str) -> frozenset[str]:
    if len(word) < _SHORTEST_STEM or not word.isalpha():
        return frozenset({word})
    forms = {word, word + "s", word.removesuffix("s")}
    if word.endswith(("s", "x", "ch", "sh")):
        forms |= {word + "es", word.removesuffix("es")}
    if word.endswith("y"):
        forms.add(word[:-1] + "ies")
    if word.endswith("ies"):
        forms.add(word[:-3] + "y")
    return frozenset(forms)
