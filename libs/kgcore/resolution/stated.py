"""Finds where the text itself says that two names are one: "Kelp Ltd (KL)", "Siam, also known as Thailand"."""

import re
from collections.abc import Iterator, Sequence, Set
from typing import NamedTuple

from kgcore.model.record import Mention
from kgcore.resolution.names import agreeing
from kgcore.resolution.vocabulary import PREPOSITIONS, word_set
from kgcore.resolution.words import fold_word, split_words, words

Key = tuple[str, ...]

_CUE = re.compile(
    r"""[(（]|(?<![a-z])(?:
        (?:known|referred\s+to|trading|doing\s+business|abbreviated|shortened)\s+(?:as|to)|abbreviated|short\s+for
        |(?:also|formerly|commonly|often|sometimes|simply|now)\s+(?:called|named|spelled)|formerly|hereinafter|hereafter
        |stands\s+for|nicknamed|a\.?k\.?a|alias|née|auch\s+bekannt\s+als|genannt|также\s+известн\w+\s+как)(?![a-z])
        |又称|简称|又名|也称|亦称""",
    re.VERBOSE,
)
_FILLERS = word_set(
    """also is was are were better best more commonly widely often sometimes now formerly previously otherwise simply
    who which hereinafter hereafter or"""
)
_ARTICLES = ("the", "as")
_REACH = 160
_LONGEST_NAME = 12


class Statement(NamedTuple):
    first: Key
    second: Key
    # Words like "also known as" say so. Brackets alone may hold anything: "Bergen (Norway)".
    explicit: bool


def name_key(name: str) -> Key:
    parts = words(name)
    return parts[1:] if parts[:1] == ("the",) else parts


def stated_pairs(text: str, mentions: Sequence[Mention]) -> set[frozenset[Key]]:
    """Pairs of the mentions' names and aliases that the text gives as names of one thing."""
    spellings = {name_key(name): name for mention in mentions for name in (mention.name, *mention.aliases)}
    proposed = {
        frozenset((name_key(mention.name), name_key(alias))) for mention in mentions for alias in mention.aliases
    }
    return {
        pair
        for first, second, explicit in _statements(text, spellings.keys())
        if first != second
        and (
            (pair := frozenset((first, second))) in proposed
            or explicit
            or agreeing(spellings[first], spellings[second])
        )
    }


def _statements(text: str, known: Set[Key]) -> Iterator[Statement]:
    for cue in _CUE.finditer(text):
        bracket, after = len(cue[0]) == 1, text[cue.end() : cue.end() + _REACH]
        if bracket:
            after = re.split("[)）,;，]", after)[0]
        following, _ = _folded(after)
        while following and following[0] in _ARTICLES:
            following.pop(0)
        sizes = [len(following)] if bracket else range(_LONGEST_NAME, 0, -1)
        second = next((key for size in sizes if (key := tuple(following[:size])) in known), None)
        if second and (found := _name_before(text[max(0, cue.start() - _REACH) : cue.start()], known)):
            first, subject = found
            yield Statement(first, second, explicit=subject and not bracket)


def _name_before(text: str, known: Set[Key]) -> tuple[Key, bool] | None:
    """The name that the text ends in, and whether it is surely the one meant: "the capital of Norway" is not Norway."""
    preceding, gaps = _folded(text)
    if re.search(r"[!?。]|\n\s*\n", gaps[-1]):
        return None
    while preceding and preceding[-1] in _FILLERS:
        preceding.pop()
    for size in range(min(_LONGEST_NAME, len(preceding)), 0, -1):
        if (key := tuple(preceding[-size:])) in known:
            earlier = [word for word in preceding[-size - 2 : -size] if word != "the"]
            return key, not (earlier and earlier[-1] in PREPOSITIONS)
    return None


def _folded(text: str) -> tuple[list[str], list[str]]:
    written, gaps = split_words(text)
    return list(map(fold_word, written)), gaps
