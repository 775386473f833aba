"""Packs sentences into groups, the unit of extraction, by content-defined chunking.

A group ends at the best boundary between its smallest and largest size: before a heading, else between paragraphs, and
among equals where the next sentence has the highest hash. An edit moves that range a little, but seldom changes its
best boundary, so the groups around it, and the answers saved for them, stay as they were.
"""

import zlib
from bisect import bisect_left, bisect_right
from collections.abc import Iterator, Sequence
from itertools import accumulate
from typing import NamedTuple

from kgcore.model.run import Depth
from kgcore.model.text import Group, Sentence
from kgcore.reading.context import looks_like_heading, read_outline
from kgcore.reading.prompt_compression import compress_sentences
from kgcore.reading.sentences import split_sentences
from kgcore.text.token_estimate import count_unspaced

# Sizes are in characters of a script with spaces. The mean lies midway, at about 700 words of English.
SMALLEST_GROUP = 2600
LARGEST_GROUP = 5400
# The last group may be smaller than the others, but must be long enough to give some context.
_SMALLEST_TAIL = 800
# A character of a script without spaces says about as much as this many of a spaced one.
_UNSPACED_WEIGHT = 4

QUICK_GROUPS = 5


class Sizes(NamedTuple):
    smallest: int
    largest: int
    smallest_tail: int


def form_groups(text: str, *, compress: bool = False, title: str | None = None, date: str | None = None) -> list[Group]:
    """Returns the text's groups, with their context. There are none only if the text has no letter or digit."""
    sentences = list(split_sentences(text))
    sizes = Sizes(SMALLEST_GROUP, LARGEST_GROUP, _SMALLEST_TAIL)
    packed = list(pack(text, compress_sentences(sentences) if compress else sentences, sizes))
    # Compression may leave out a repeated heading or header, so the context is found among all the sentences.
    contexts, depths = read_outline(text, sentences, {group[0].span.start for group in packed}, title, date)
    return [
        Group(index, group, contexts[index], tuple(depths[sentence.span] for sentence in group))
        for index, group in enumerate(packed)
    ]


def select_groups(groups: Sequence[Group], depth: Depth) -> list[Group]:
    """Returns all the groups, or for `quick` a few that are spread evenly from the first to the last."""
    if depth == "full" or len(groups) <= QUICK_GROUPS:
        return list(groups)
    return [groups[round(step * (len(groups) - 1) / (QUICK_GROUPS - 1))] for step in range(QUICK_GROUPS)]


def pack(text: str, sentences: Sequence[Sentence], sizes: Sizes) -> Iterator[tuple[Sentence, ...]]:
    offsets = [0, *accumulate(map(_size, sentences))]
    first = 0
    while first < len(sentences):
        candidates = _possible_ends(offsets, first, sizes)
        end = max(
            candidates, key=lambda at: _boundary_rank(text, sentences[at - 1], sentences[at]), default=len(sentences)
        )
        yield tuple(sentences[first:end])
        first = end


def _size(sentence: Sentence) -> int:
    return len(sentence.line) + 1 + (_UNSPACED_WEIGHT - 1) * count_unspaced(sentence.line)


def _possible_ends(offsets: list[int], first: int, sizes: Sizes) -> range:
    """Returns the indexes of the sentences that could start the next group, or none if the rest fits in this one."""
    start, total = offsets[first], offsets[-1]
    if total - start <= sizes.largest or first == len(offsets) - 2:
        return range(0)
    last = max(bisect_right(offsets, min(start + sizes.largest, total - sizes.smallest_tail)) - 1, first + 1)
    return range(min(bisect_left(offsets, start + sizes.smallest), last), last + 1)


def _boundary_rank(text: str, before: Sentence, after: Sentence) -> tuple[int, int, int]:
    gap = text[before.span.end : after.span.start]
    strength = 2 if "#" in gap else gap.count("\n") > 1 and not looks_like_heading(before.line)
    return strength, zlib.crc32(after.line.encode()), after.span.start
