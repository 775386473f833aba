"""Splits text into sentences with exact offsets.

sentencex knows each language's abbreviations, but it pairs quotation marks across a whole paragraph and is quadratic in
its length. So it is shown short overlapping windows with those marks blanked out, and quotations are dealt with here.
Every boundary then depends on nearby text alone, and an edit leaves distant sentences as they were.
"""

import re
import zlib
from collections.abc import Iterator

import sentencex

from kgcore.model.text import Sentence, Span
from kgcore.reading.blocks import LINE_BREAKS, TextBlock, has_words, split_blocks
from kgcore.reading.decoding import TERMINAL_CODE
from kgcore.reading.markdown import rendered, without_hidden
from kgcore.text.language import sentence_language
from kgcore.text.words import UNSPACED_TEXT

MAX_SENTENCE = 1000

_WINDOW = 1500
_MARGIN = 200

_BLANKED = re.compile(
    rf"\[\w{{1,3}}\]|[{LINE_BREAKS}\t\u00a0>*_`\"“”„«»‹›‚‘「」『』《》()（）\[\]{{}}]|['’](?:(?!\w)|(?<!\w.))"
)
_CLOSERS = re.compile(r"(?:(?<=[。！？])[”’」』）》]*|(?:\[\w{1,3}\]|[\"'“”‘’«»‹›)\]*_`]|[ \u00a0]»(?!\w)){0,20})")
# A title or an aside is kept whole. A longer quotation is a speech, and has sentences of its own.
_ENCLOSED = re.compile(
    r"“(?=\w)[^“”]{1,80}”|„[^„“]{1,80}“|«(?<!\S.)[^«»]{1,80}»|\"(?<!\w.)(?=\w)[^\"]{1,80}\""
    r"|《[^《》]{1,80}》|「[^「」]{1,40}」|（[^（）]{1,40}）|\([^()]{1,150}\)|\[[^\[\]]{1,150}\]|`[^`]{1,80}`"
)
_TITLE = re.compile(r"\b(?:Mr|Mrs|Ms|Mme|Mlle|Messrs|Dr|Dra|Prof|Sra|Srta|Hr|Rev|Capt|Lt|Sgt|Mt|[a-z]\. ?[a-z])\.\Z")
_LEADING_NUMBER = re.compile(r"(?:\d{1,3}(?:\.\d{1,3}){0,4}|[IVX]{1,5})\.")
# A dash may lead to the speaker: "— Go! — she said."
_NEXT_CHARACTER = re.compile(r"\s*+(?:[—–]\s*+)?.?")
# sentencex misses an ideographic full stop before a digit, and takes "no." and "May." for abbreviations.
_MISSED_END = re.compile(r"[。！？.](?:(?<!\.)[。！？]*+|(?:(?<=\bno\.)|(?<=\bMay\.))(?=\s+[A-Z][a-z]))")
# sentencex never ends a sentence at "Ltd.", but one ends there if a capital follows that is not part of the name.
_LEGAL_SUFFIX = re.compile(
    r"\.(?:(?<=\b(?:Ltd|Inc|Plc|plc|LLC)\.)|(?<=(?:Corp|GmbH|&\sCo)\.)|(?<=and\sCo\.))(?=\s+[\"“]?[A-ZÀ-ÖØ-Þ])"
    r"(?!\s+(?:Ltd|Inc|Corp|Co|C[EFOT]O|Chief|Chair\w*|President|Vice|Director|Executive|Founder)\b)"
)

# An overlong sentence is cut at these pauses, best first. A space before a small letter is seldom inside a name.
_PAUSES = tuple(map(re.compile, (r"[.!?;]\s|[；。]", r"[,:]\s|[，、]", r"\s(?=[a-zа-я])", r"\s")))

_QUOTED_WRAP = re.compile(r"[\r\n][ \t]*+(?:>(?=[\s>])[ \t]*+)++")
_WRAP = rf"[ \t]*+[{LINE_BREAKS}]\s*+"
_BINDS_ACROSS_WRAP = re.compile(rf"[-\u00ad{UNSPACED_TEXT}]")
_WRAP_WITHIN_WORD = re.compile(
    rf"(?<=[^\W\d]-){_WRAP}(?!(?:and|or|und|oder)\b)"
    rf"|(?<=[{UNSPACED_TEXT}]){_WRAP}(?=[{UNSPACED_TEXT}])|(?<=\u00ad){_WRAP}"
)
_INVISIBLE = re.compile(rf"[\u00ad\u200b\u2060\ufeff]|{TERMINAL_CODE}")
_CONTROL = re.compile("[\x00-\x1f\x7f-\x9f]")


def split_sentences(text: str) -> Iterator[Sentence]:
    """Yields sentences in order, without overlap and at most MAX_SENTENCE long. They cover every word that is shown."""
    text = without_hidden(text)
    for block in split_blocks(text):
        for start, end in _sentences_of(text, block):
            for span in _within_max_length(text, start, end):
                piece = text[span.start : span.end]
                # A tab parts the cells of a row, as in the text that a spreadsheet saves.
                line = as_line(piece.replace("\t", " | ") if block.one_sentence else piece)
                if has_words(line):
                    first = span.start + len(piece) - len(piece.lstrip())
                    yield Sentence(Span(first, first + len(piece.strip())), line)


def as_line(text: str) -> str:
    """Returns the text on one line, with hard wraps undone, inline markup rendered and single spaces."""
    if not text.isprintable():
        text = _QUOTED_WRAP.sub("\n", text) if ">" in text else text
        if _BINDS_ACROSS_WRAP.search(text):
            text = _WRAP_WITHIN_WORD.sub("", text)
        if not (text := text.replace("\r", " ").replace("\n", " ")).isprintable():
            text = _CONTROL.sub(" ", _INVISIBLE.sub("", text))
    return " ".join(rendered(text).split())


def has_sentences(text: str) -> bool:
    text = without_hidden(text)
    return any(has_words(as_line(text[block.start : block.end])) for block in split_blocks(text))


def _sentences_of(text: str, block: TextBlock) -> Iterator[tuple[int, int]]:
    start = block.start
    if not block.one_sentence or block.end - block.start > MAX_SENTENCE:
        for offset in range(block.start, block.end, _WINDOW):
            left = max(block.start, offset - _MARGIN)
            window = text[left : min(block.end, offset + _WINDOW + _MARGIN)]
            for end in _ends(window):
                is_list_number = start == block.start and _LEADING_NUMBER.fullmatch(text, start, left + end)
                if max(start, offset) < left + end <= offset + _WINDOW and not is_list_number:
                    yield start, left + end
                    start = left + end
    yield start, block.end


def _ends(window: str) -> Iterator[int]:
    """Yields the offsets at which sentences end, after any closing quotation marks and brackets."""
    blanked = _BLANKED.sub(lambda mark: " " * len(mark[0]), window)
    proposed = sentencex.get_sentence_boundaries(sentence_language(blanked), blanked)[:-1]
    stops = {len(blanked[: boundary["end_index"]].rstrip()) for boundary in proposed}
    stops.update(match.end() for pattern in (_MISSED_END, _LEGAL_SUFFIX) for match in pattern.finditer(window))
    enclosed = [match.span() for match in _ENCLOSED.finditer(window)] if stops else []
    for stop in sorted(stops):
        end = _end_of(_CLOSERS, window, stop)
        following = window[_end_of(_NEXT_CHARACTER, window, end) - 1]
        runs_on = following in ",;:" or (following.islower() and (end > stop or window[stop - 1] != "."))
        within_name = window[stop - 1] == "." and window[stop : stop + 1].isalnum()
        if runs_on or within_name or _TITLE.search(window, max(0, stop - 8), stop):
            continue
        if not any(opening < end < closing for opening, closing in enclosed):
            yield end


def _end_of(pattern: re.Pattern[str], text: str, position: int) -> int:
    match = pattern.match(text, position)
    return match.end() if match else position


def _within_max_length(text: str, start: int, end: int) -> Iterator[Span]:
    while end - start > MAX_SENTENCE:
        cut = _best_pause(text, start + MAX_SENTENCE // 3, start + MAX_SENTENCE)
        yield Span(start, cut)
        start = cut
    yield Span(start, end)


def _best_pause(text: str, first: int, last: int) -> int:
    """Picks a cut by a hash of the words after it, not by distance, so that an edit does not move later cuts."""
    for pause in _PAUSES:
        if cuts := [match.end() for match in pause.finditer(text, first, last)]:
            return max(cuts, key=lambda cut: (zlib.crc32(text[cut : cut + 24].encode()), cut))
    return last
