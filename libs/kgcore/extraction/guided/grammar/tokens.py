"""Splits an English sentence into words and punctuation marks, and holds the spans at which it names entities."""

import re
from collections.abc import Iterable
from dataclasses import dataclass

from kgcore.extraction.guided.grammar import english
from kgcore.llm.builtin.results import Tag
from kgcore.text.folding import fold

# These suffixes are separate tokens after a hyphen, as in "Oslo-based".
_SUFFIX = r"""(?:based|born|owned|made|led|run|built|backed|language|speaking|style|era|nominated|winning|provided
    |specific|compatible|encoded|related|like)\b"""
_TOKEN = re.compile(
    rf"""(?:[A-Z]\.){{2,}}                              # U.S.
      | (?:e\.g|i\.e)\. | no\ longer\b
      | ['’]s\b
      | \w[\w\u0300-\u036f]*
        (?: (?: -(?!{_SUFFIX})(?!(?<=\d-)\d)            # co-founder, but not 1901-1980
              | & | :: | ['’](?!s\b) | \.(?=[a-z\d]) | (?<=\d),(?=\d{{3}})      # AT&T, O'Neil, Node.js, 1,000
            ) [\w\u0300-\u036f]+ )*
        (?:\+\+|(?<=[A-Z])\#)?                          # C++
      | \S""",
    re.VERBOSE,
)


@dataclass(frozen=True, slots=True)
class Token:
    start: int
    end: int
    text: str
    word: str

    @property
    def capitalised(self) -> bool:
        return self.text[0].isupper()

    @property
    def is_word(self) -> bool:
        return self.text[0].isalnum() or len(self.text) > 2


def tokenize(line: str) -> list[Token]:
    return [Token(*match.span(), match[0], fold(match[0])) for match in _TOKEN.finditer(line)]


def stems(text: str) -> tuple[str, ...]:
    return tuple(english.strip_inflection(token.word) for token in tokenize(text))


def head_of(name: str) -> str:
    """Returns the word that says what a name is a name of: "bank" for both Kelp Bank and the Bank of Norway."""
    return fold(name).partition(" of ")[0].rpartition(" ")[2]


@dataclass(frozen=True, slots=True)
class MentionSpan:
    """`label` is one of the tagger's labels, DATE, NUMBER, CODE, TERM (a common noun phrase), or "=" and a type."""

    start: int
    end: int
    label: str
    confidence: float = 1.0


def overlap(first: MentionSpan | Tag, second: MentionSpan | Token) -> bool:
    return first.start < second.end and second.start < first.end


def without_overlaps(spans: Iterable[MentionSpan]) -> list[MentionSpan]:
    """Keeps the first given of any spans that overlap, and returns them in the sentence's order."""
    kept: list[MentionSpan] = []
    for span in spans:
        if not any(overlap(span, other) for other in kept):
            kept.append(span)
    return sorted(kept, key=lambda span: span.start)
