"""Finds the aliases that a sentence states: "International Business Machines (IBM)", "also known as Mola"."""

import re
from collections.abc import Iterator, Sequence
from itertools import pairwise

from kgcore.extraction.guided.grammar.tokens import MentionSpan
from kgcore.text.acronyms import abbreviates
from kgcore.text.alias_cues import introduces_alias

_DEFINED = re.compile(r' \((?:the |hereinafter (?:the )?)?["“]([A-Z][\w ]{1,40})["”]\)')
_ABBREVIATION = re.compile(r'["”]? ?\(([^\W\d_][\w&./-]{1,11})[);,]')


def find_aliases(line: str, spans: Sequence[MentionSpan]) -> Iterator[tuple[MentionSpan, MentionSpan]]:
    """Yields each name with its alias. The alias need not be among `spans`."""
    named = [span for span in spans if span.label not in ("DATE", "NUMBER")]
    for span in named:
        short = _ABBREVIATION.match(line, span.end)
        if short and abbreviates(short[1], line[span.start : span.end]):
            yield span, MentionSpan(*short.span(1), span.label)
        elif defined := _DEFINED.match(line, span.end):
            yield span, MentionSpan(*defined.span(1), span.label)
    for first, second in pairwise(named):
        between, closed = line[first.end : second.start], line[second.end : second.end + 1] == ")"
        spelt_out = between.strip() == "(" and closed
        if spelt_out and abbreviates(line[first.start : first.end], line[second.start : second.end]):
            yield second, first
        elif introduces_alias(between) and not re.match(r"['’]s| of ", line[second.end :]):
            yield first, second
