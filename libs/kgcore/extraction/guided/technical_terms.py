"""Finds identifiers and common-noun terms ("connection pool"), the entities of technical, medical and legal text."""

import re
from collections import Counter
from collections.abc import Iterator, Sequence

from kgcore.extraction.guided.grammar import english
from kgcore.extraction.guided.grammar.tokens import MentionSpan, Token, overlap, stems, tokenize
from kgcore.extraction.guided.markup import is_sentence
from kgcore.extraction.guided.type_mapping import TypeMapping
from kgcore.text.lexicon import ARTICLES, POSSESSIVES, word_set

_CODE = re.compile(
    r"""`+(?P<quoted>[^`\s][^`]{0,58})`+
      | (?<![\w/.@:=-])(?:CVE-\d{4}-\d+ | --[a-z][\w-]+ | \w+(?:::\w+)+ | [A-Za-z]\w*(?:\.\w+)*(?=\(\))
          | [A-Za-z][A-Za-z\d]*(?:_[A-Za-z\d]+)+ | [A-Za-z][a-z]+(?:[A-Z][a-z\d]+)+)(?![\w/@=]|\.\w)""",
    re.VERBOSE,
)
_VAGUE = word_set(
    """thing way case example time number part kind type form use user people person patient reason result problem
    issue change value level risk effect amount range variety lot set list order fact need end side place year month
    week day hour section chapter page figure table detail information note default option feature support work name
    purpose addition general term study data other same following rest majority role point version step
    group team test application app code file project message argument object item element string line text input
    output content documentation system process program method approach behaviour behavior error command response
    request path"""
)
_QUALIFIERS = word_set(
    """new old other same different many much several few various certain specific particular common important main
    good bad large small simple single multiple possible available own further additional following next last previous
    two three four five second third severe mild serious significant rare typical usual full whole entire either"""
)
_MAX_WORDS = 4
_BETWEEN_TERM_AND_CUE = _QUALIFIERS.union(
    english.PREPOSITIONS, english.DETERMINERS, english.AUXILIARIES, ("include", "includes", "factor")
)


def find_code(line: str) -> list[MentionSpan]:
    matches = (match for match in _CODE.finditer(line) if not re.search(r"[\s=(){}<>|\"']", match["quoted"] or ""))
    spans = (match.span("quoted") if match["quoted"] else match.span() for match in matches)
    return [MentionSpan(start, end, "CODE", 0.8) for start, end in spans if sum(map(str.isalpha, line[start:end])) > 1]


def find_terms(
    lines: Sequence[str], taken: Sequence[Sequence[MentionSpan]], mapping: TypeMapping, cues: frozenset[str]
) -> list[list[MentionSpan]]:
    """Finds noun phrases that recur, end in one of the domain's type nouns, or stand beside a relation's cue."""
    found = [
        list(_phrases(tokenize(line), [*spans, *_quoted_code(line)], cues)) if is_sentence(line) else []
        for line, spans in zip(lines, taken, strict=True)
    ]
    texts = [[line[span.start : span.end] for span, _ in row] for line, row in zip(lines, found, strict=True)]
    sentences_with = Counter(key for row in texts for key in set(map(stems, row)))

    def wanted(text: str, cued: bool) -> bool:
        compound, vague = " " in text, not _VAGUE.isdisjoint((text.lower(), text.lower().removesuffix("s")))
        if mapping.is_type_noun(text) or (not compound and (len(text) < 4 or vague)):
            return False
        typed = compound and mapping.by_noun(text, mapping.options("TERM")) is not None
        return cued or typed or sentences_with[stems(text)] >= (2 if compound else 4)

    return [
        [span for (span, cued), text in zip(row, row_texts, strict=True) if wanted(text, cued)]
        for row, row_texts in zip(found, texts, strict=True)
    ]


def _quoted_code(line: str) -> list[MentionSpan]:
    return [MentionSpan(*match.span(), "CODE") for match in re.finditer(r"`[^`]+`", line)]


def _phrases(
    tokens: Sequence[Token], taken: Sequence[MentionSpan], cues: frozenset[str]
) -> Iterator[tuple[MentionSpan, bool]]:
    """Yields each run of words that may be nouns or adjectives, and whether it is an argument of a cue."""
    nominal = [_is_nominal(tokens, position, cues) for position in range(len(tokens))]
    named = [any(overlap(span, token) for span in taken) for token in tokens]
    start, cued_until = 0, -2
    for end in range(len(tokens) + 1):
        if end < len(tokens) and nominal[end] and not named[end]:
            continue
        run = tokens[start:end]
        beside_name = (start > 0 and named[start - 1]) or (end < len(tokens) and named[end])
        term_like = 0 < len(run) <= _MAX_WORDS and run[0].text[0].isalpha() and run[-1].text[0].isalpha()
        if term_like and not (beside_name or english.is_past(run[-1].word)):
            between = {token.word for token in tokens[max(cued_until, 0) : start]}
            listed = cued_until >= 0 and between <= english.CONJUNCTIONS | ARTICLES | {","}
            cued = listed or _reaches_cue(tokens[:start][::-1], cues) or _reaches_cue(tokens[end:], cues)
            cued_until = end if cued else -2
            yield MentionSpan(run[0].start, run[-1].end, "TERM", 0.7), cued
        start = end + 1


def _is_nominal(tokens: Sequence[Token], position: int, cues: frozenset[str]) -> bool:
    token = tokens[position]
    word, before = token.word, tokens[position - 1].word if position else ""
    if not re.fullmatch(r"[^\W_][\w-]*", word) or word in english.FUNCTION_WORDS or word in _QUALIFIERS or "'" in word:
        return False
    if english.is_adverb(word) or english.is_present(word):
        return False
    if before in english.DETERMINERS - {"that", "this"}:
        return True
    if before in english.MODALS | english.SUBJECT_PRONOUNS | {"not"} or english.strip_inflection(word) in cues:
        return False
    verbal = word.endswith("ing") and not english.VERBS.isdisjoint((word[:-3], f"{word[:-3]}e"))
    takes_object = position + 1 < len(tokens) and tokens[position + 1].word in ARTICLES | POSSESSIVES
    return not (verbal or takes_object or word in english.VERBS or (english.is_past(word) and "-" not in word))


def _reaches_cue(onward: Sequence[Token], cues: frozenset[str]) -> bool:
    for token in onward[:4]:
        if english.strip_inflection(token.word) in cues:
            return not token.word.endswith("ing")
        if token.word not in _BETWEEN_TERM_AND_CUE and not english.is_adverb(token.word):
            break
    return False
