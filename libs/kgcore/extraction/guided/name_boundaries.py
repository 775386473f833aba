"""Builds whole names from the tagger's words, which often cover only a part: "Battle of", "of the Earth"."""

import re
from collections import Counter
from collections.abc import Iterator, Sequence

from kgcore.extraction.guided.grammar import english
from kgcore.extraction.guided.grammar.tokens import MentionSpan, Token, overlap, tokenize, without_overlaps
from kgcore.llm.builtin.results import Tag
from kgcore.text.countries import country_of, is_country
from kgcore.text.frozen_lexicon import BODY_WORDS
from kgcore.text.lexicon import LEGAL_FORMS, word_set

_HEADS = {
    "MISC": """battle siege war treaty peace act award awards prize medal order history book championship championships
        cup games olympics festival revolution convention declaration hall""",
    "ORG": """university college school institute academy department ministry bank museum council court house society
        association board bureau office committee commission federation union league party church faculty center
        centre army assembly chamber agency foundation diocese archdiocese library senate congress
        parliament navy government""",
    "LOC": """republic kingdom state city county province district duchy principality gulf bay isle sea strait cape
        municipality borough region territory commonwealth port cathedral palace""",
}
# These nouns begin a name that continues with "of", and decide its label.
_LABEL_OF_HEAD = {head: label for label, heads in _HEADS.items() for head in heads.split()}
_HEADS_BEFORE = {
    "for": word_set("award prize medal institute center centre council association society agency office"),
    **dict.fromkeys(("to", "on"), word_set("commission committee")),
}
_JOINERS = word_set("of the and & for in on at to a an") | english.NAME_PARTICLES
_ABBREVIATIONS = word_set("mr mrs ms dr prof st mt jr sr inc co corp bros")
_TIERS = word_set("platinum gold silver bronze")
_NEVER_NAMES = (
    english.FUNCTION_WORDS | english.CALENDAR | _TIERS | word_set("oh ah yes god ok majesty highness excellency")
)
_TITLES = english.HONORIFICS | english.OFFICES
_FORMS = "|".join(r"\.?".join(form) for form in LEGAL_FORMS if len(form) < 5 and form != "as")
_LEGAL_FORM = re.compile(
    rf"(?:\.?,? (?:& )?(?:Inc\b\.?|(?:AS|plc|Jr|Sr|(?=[A-Z])(?i:{_FORMS}))\b(?!-)))+(?:(?<=\.\w)\.)?"
)
_QUOTED = re.compile(r'(?<!\w)["“] ?([A-Z\d][^"“”]{1,70}?)[ ,.]*["”](?!\w)')
_DEFINED_SUBJECT = re.compile(r"([A-Z][\w.+-]*(?<!ing)(?: [A-Z][\w+-]*){0,3})(?: \([^()]*\))? (?:is|was) an? ")
_WORK = re.compile(
    r"""(?P<title>[^\W_][^()"“]{0,80}?[^()"“ ,])(?:\ ?\(.{1,200}?\))?,?\ (?:is|was)\ (?:an?|the)
    (?:\ (?!(?:of|in|by|for|and|from|who)\ )\S+){0,7}?\ (?:film|novel|album|song|single|book|play|opera|series)
    (?=[.,]|\ (?:by|\w+ed|written|starring|from|that|which|about|in|for|with|set)\b)""",
    re.VERBOSE,
)
# This is a pronoun, a description or an opening phrase, where a title would stand.
_NO_TITLE = re.compile(
    r"^(?:It|This|That|There|He|She|His|Her|Its|Their|Each|One)\b(?! [A-Z])|^(?:The|An?) [a-z\d]|^\w+ed [a-z]|'s [a-z]"
    r"|^(?:In|On|At|As|By|After|Although|However)\b.*,| (?:or|also|known|which|that|it|is|was) (?![A-Z]\w+$)|, [a-z]"
)
_NICKNAME = re.compile(r' ["“(]\w+["”)] ')
_ORDINAL = re.compile(r"\d+(?:st|nd|rd|th)")
_YEAR = re.compile(r"(?:1[89]|20)\d\d")
_GIVEN_NAMES_TOO = word_set("will may april june")
_MAX_TOKENS = 14
# This is the confidence of a name that the tagger missed and only its capitals show.
_UNTAGGED = 0.6


def find_names(line: str, tags: Sequence[Tag], dates: Sequence[MentionSpan]) -> list[MentionSpan]:
    sentence = _NameFinder(line, tags, dates)
    return without_overlaps([*sentence.quoted_titles(), *sentence.defined_subject(), *sentence.names()])


class _NameFinder:
    def __init__(self, line: str, tags: Sequence[Tag], dates: Sequence[MentionSpan]) -> None:
        self._line, self._tokens = line, tokenize(line)
        self._tags = [next((tag for tag in tags if overlap(tag, token)), None) for token in self._tokens]
        self._dated = [any(overlap(date, token) for date in dates) for token in self._tokens]
        words = (token for token in self._tokens if token.text.isalpha() and token.word not in english.FUNCTION_WORDS)
        # In a heading every long word has a capital, so capitals do not mark names.
        self._heading = all(one.capitalised or len(one.text) < 4 for one in words) and not line.endswith(tuple(".?!"))

    def quoted_titles(self) -> Iterator[MentionSpan]:
        for match in _QUOTED.finditer(self._line):
            inside = [token for token in tokenize(match[1]) if token.is_word]
            titled = all(not token.text.islower() or token.word in _JOINERS | english.PREPOSITIONS for token in inside)
            titled = titled and inside[0].capitalised and not inside[-1].text.islower()
            tagged = any(tag and match.start() <= tag.start < match.end() for tag in self._tags)
            is_speech = (match.start() == 0 and not match[0][-2].isalnum()) or re.search("[!?]", match[1])
            if titled and not is_speech and (len(inside) > 1 if tagged else "," not in match[1]):
                yield MentionSpan(*match.span(1), "MISC", 0.8)

    def defined_subject(self) -> Iterator[MentionSpan]:
        """Finds the name that opens a definition ("Tern is a ..."), which the tagger often misses in part or whole."""
        match = _DEFINED_SUBJECT.match(self._line)
        ordinary = self._word(0) in _NEVER_NAMES | _TITLES or english.is_adverb(self._word(0))
        work = _WORK.match(self._line)
        if work and not _NO_TITLE.search(work["title"]):
            yield MentionSpan(*work.span("title"), "MISC")
        elif match and not ordinary and not self._tags[0] and self._label(1) != "PER":
            yield MentionSpan(*match.span(1), "MISC", _UNTAGGED)

    def names(self) -> Iterator[MentionSpan]:
        position = 0
        while position < len(self._tokens):
            end = position + 1
            if self._in_name(position):
                while step := self._continuation(position, end):
                    end += step
                if span := self._finished(position, end):
                    yield span
            position = end

    def _word(self, position: int) -> str:
        return self._tokens[position].word if 0 <= position < len(self._tokens) else ""

    def _label(self, position: int) -> str | None:
        return tag.label if (tag := self._tags[position]) else None

    def _opens_sentence(self, position: int) -> bool:
        return position == 0 or self._word(position - 1) in ('"', ":", ".", "!", "?", "*", "-", "#", "|", "•")

    def _in_name(self, position: int) -> bool:
        if position >= len(self._tokens) or not (token := self._tokens[position]).is_word:
            return False
        participle = english.is_past(token.word) and self._word(position + 1) in english.PREPOSITIONS
        clearly_past = token.word in english.IRREGULAR_PASTS or len(token.word) > 6
        if participle and clearly_past and self._opens_sentence(position):
            return False
        # A capitalised verb is not part of the name: "Albright Americanized her name".
        if token.word.endswith(("ized", "ised", "ified")) and self._word(position + 1) in english.DETERMINERS:
            return False
        if self._tags[position]:
            return not (token.text.islower() and (token.word in _JOINERS or self._word(position - 1) == "-"))
        if not token.capitalised or self._heading or self._dated[position] or token.word in english.CALENDAR | {"i"}:
            return False
        return not self._opens_sentence(position) or (token.word in _LABEL_OF_HEAD and self._word(position + 1) == "of")

    def _continuation(self, start: int, end: int) -> int:
        """Returns how many more tokens belong to the name that so far runs from `start` to `end`."""
        if end >= len(self._tokens) or end - start > _MAX_TOKENS:
            return 0
        if self._in_name(end):
            return 0 if self._word(end) != "v" and self._begins_another(end - 1, end) else 1
        last = self._tokens[end - 1]
        if self._word(end) == "." and (len(last.text) == 1 or last.word in _ABBREVIATIONS) and self._in_name(end + 1):
            return 0 if self._begins_another(end - 1, end + 1) else 2
        if self._word(end) in ("v", "vs") and self._in_name(party := end + 1 + (self._word(end + 1) == ".")):
            return party - end + 1
        if (last.word, self._word(end)) == ("washington", ",") and self._word(end + 1) in ("d.c.", "dc"):
            return 2
        if self._label(start) == "PER" and _NICKNAME.match(self._line, last.end) and self._in_name(end + 3):
            return 4
        after = end
        while after < end + 3 and self._word(after) in _JOINERS | {"'s", ":", "-", "/", "'"}:
            after += 1
        return after - end + 1 if after > end and self._in_name(after) and self._joined(start, end, after) else 0

    def _begins_another(self, left: int, right: int) -> bool:
        """Tells whether `right` starts a second name, as in "Kelp CEO Mira Oss" or "the Danish Kelp Ltd"."""
        before, tag = self._tags[left], self._tags[right]
        # In "a Swedish Christian politician" the two adjectives are separate.
        if self._word(left - 1) in ("a", "an") and self._label(right) == "MISC" and country_of(self._tokens[left].text):
            return True
        if tag is None:
            return self._word(right) in _TITLES and before is not None
        # "The United States Senate" is one name.
        if self._word(right) in _LABEL_OF_HEAD and self._label(left) in ("LOC", "MISC"):
            return False
        if before is None:
            return tag.label == "PER" and tag.begins
        return tag.begins and before.label != tag.label and (tag.label == "PER" or before.label in ("MISC", "LOC"))

    def _joined(self, start: int, end: int, after: int) -> bool:
        between = [self._word(position) for position in range(end, after)]
        following = self._tags[after]
        if all(self._tags[position] for position in range(end, after)) and following and not following.begins:
            return True
        if english.NAME_PARTICLES.issuperset(between) and between != ["do"]:
            return True
        if between in (["of"], ["of", "the"]):
            return self._word(end - 1) in _LABEL_OF_HEAD or self._tags[end] is not None
        return len(between) == 1 and self._word(end - 1) in _HEADS_BEFORE.get(between[0], ())

    def _finished(self, start: int, end: int) -> MentionSpan | None:
        tags = [tag for tag in self._tags[start:end] if tag]
        words = [self._word(position) for position in range(start, end)]
        if not self._is_name(self._tokens[start:end], tags) or (len(words) == 1 and self._completes_title(start)):
            return None
        label = _label_of(words, tags)
        start, end = self._widened(start, end, label)
        stop = self._tokens[end - 1].end
        if label != "LOC" and (form := _LEGAL_FORM.match(self._line, stop)):
            stop, label = form.end(), label if form[0].endswith(("Jr", "Sr")) else "ORG"
        confidence = sum(tag.confidence for tag in tags) / len(tags) if tags else _UNTAGGED
        return MentionSpan(self._tokens[start].start, stop, label, confidence)

    def _completes_title(self, position: int) -> bool:
        """Recognizes the last word of "Secretary of Commerce", "head of Sales" or "Speaker of the House"."""
        word, office = self._word(position), self._word(position - 2)
        if (office, self._word(position - 1)) == ("of", "the"):
            return self._word(position - 3) in english.OFFICES and _LABEL_OF_HEAD.get(word) == "ORG"
        portfolio = office in ("secretary", "minister") or (office in english.OFFICES and word in BODY_WORDS)
        return portfolio and self._word(position - 1) in ("of", "for") and not is_country(word)

    def _is_name(self, tokens: Sequence[Token], tags: Sequence[Tag]) -> bool:
        first, capitals = tokens[0], sum(letter.isupper() for token in tokens for letter in token.text)
        if all(token.word in _NEVER_NAMES or token.word in _TITLES or len(token.word) < 2 for token in tokens):
            acronym = first.text.isupper() and first.word not in _TITLES and (capitals > 1 or first.text in "CR")
            return bool(tags) and (acronym or (tags[0].label == "PER" and first.word in _GIVEN_NAMES_TOO))
        if tags:
            return capitals > 0
        titled = first.word in _TITLES or tokens[-1].word in _TITLES
        return not titled and (len(tokens) > 1 or capitals > 2)

    def _widened(self, start: int, end: int, label: str) -> tuple[int, int]:
        if label == "PER":
            title = start - 2 if self._word(start - 1) == "." else start - 1
            honorific = self._word(title) in english.HONORIFICS and self._tokens[title].capitalised
            needed = end - start == 1 or self._word(title) not in ("mr", "dr", "ms", "prof")
            return title if honorific and needed else start, end
        event = label == "MISC" and end - start > 1
        if _ORDINAL.fullmatch(self._word(start - 1)) or (event and _YEAR.fullmatch(self._word(start - 1))):
            start -= 1
        if self._word(end) == "/" and self._word(end + 1)[:1].isdigit():
            return start, end + 2
        numbered = re.fullmatch(r"\d{1,3}(?:\.\d+)*", self._word(end)) and not self._dated[end]
        return start, end + 1 if numbered and label == "MISC" else end


def _label_of(words: Sequence[str], tags: Sequence[Tag]) -> str:
    label = Counter(tag.label for tag in tags).most_common(1)[0][0] if tags else "MISC"
    if "v" in words[1:-1]:
        return "MISC"
    if label == "LOC" and tags[-1].label == "ORG" and words[-1] in _LABEL_OF_HEAD:
        return _LABEL_OF_HEAD[words[-1]]
    if "of" in words[1:] and label != "ORG":
        return _LABEL_OF_HEAD.get(words[words.index("of", 1) - 1], label)
    return "LOC" if label == "PER" and words[-1] in english.PLACE_NOUNS else label
