"""Parses one line of an answer into a record.

    E|name|type|aliases|confidence|sentence|description
    P|key|value|sentences|key=value|...                    or the older P|entity|key|value
    R|source|target|type|confidence|sentences|quote|key=value|...
    R|source|type|target|...                               which is the order that the prompt asks for

The confidence is optional. If a field is missing or holds a pipe, the others are located from the sentence reference.
Qualifiers are taken from wherever they stand, because one that is overlooked may turn a denial into a fact.
"""

import re
from collections.abc import Callable, Sequence
from enum import Enum
from itertools import pairwise

import msgspec

from kgcore.extraction.chat.accumulator import UNSTATED_CONFIDENCE, clean_aliases
from kgcore.extraction.chat.qualifiers import BLANKS, RESERVED_KEYS, Pair
from kgcore.extraction.chat.relation_ends import is_listed
from kgcore.filtering.aliases import LONGEST_NAME
from kgcore.model.domain import WorkedExample
from kgcore.model.findings import FoundEntity
from kgcore.model.notes import excerpt
from kgcore.text.sanitize import one_line

_LONGEST_TEXT = 1000
_MOST_SENTENCES = 200

_DECORATION = " \t*`\ufeff"
_RECORD = re.compile(r"(?:[-*•+>|`\s\ufeff]|\d{1,4}[.):])*([EPR])[\s*`]*\|(.*)", re.IGNORECASE | re.DOTALL)
# A small model may start an entity's line with the initial of its type, as in "L|Bergen|Location".
_TYPE_INITIAL = re.compile(r"^([A-DF-OQS-Z])(?=\|[^|]+\|\1[a-z]+\|)")
_PIPE = re.compile(r"(?<!\\)\|")
_NOTHING = re.compile(r"[\W_]*none(?:[\W_]*| ?[-–—(:.] ?[^|]*)", re.IGNORECASE)
# This matches code fences, table rules, and an echo of the format from the prompt.
_FORMATTING = re.compile(
    r"(```|~~~)\w*|[-=|:*_\s]*|E\|name\|type\|.*|P\|(\w+\|)?key\|value(\|sentences.*)?|R\|source\w*\|(type\|)?target\w*\|.*"
)
_REFERENCE = re.compile(r"[\[(]?S ?\d{1,6}(?:(?:[-–—,;&+/ ]|and|to)+(?:S ?)?\d{1,6})*[\])]?\.?", re.IGNORECASE)
_BARE_REFERENCE = re.compile(r"[1-9]\d{0,2}(?:[-–,; ]+\d{1,3})*")
_RANGE = re.compile(r"(\d+)(?: *(?:[-–—]|to) *S? ?(\d+))?", re.IGNORECASE)
_NUMBER = re.compile(r"(\d{1,3}(?:[.,]\d{1,20})?|\.\d{1,20}) ?(%?)")
_WORDS = {"certain": 1.0, "very high": 0.95, "high": 0.9, "medium": 0.6, "moderate": 0.6, "low": 0.3, "very low": 0.1}
INDEX = re.compile(r"[#\[(E]?(-?\d{1,9})[\])]?(?:(?::| \().*)?")

_RESERVED = "|".join(RESERVED_KEYS)
_PAIR = re.compile(r'[\s*`"\[({]*(?P<key>[^\W\d][\w -]{0,39})(?P<sign>[=:])(?P<value>.*)', re.DOTALL)
_BETWEEN_PAIRS = re.compile(rf"[;,] ?(?=\w{{1,40}}=)|(?<=\S) \(?(?=(?:{_RESERVED})=)", re.IGNORECASE)
_BARE_STATUS = re.compile(r"denied|planned|ended|ending|alleged|rumou?red|cancell?ed", re.IGNORECASE)

# A record may follow another after a written-out "\n" or "<br>". After a mere space, the first must be whole and the
# second have a record's shape, or "vitamin E|status=denied" would be cut.
_ESCAPED_BREAK = re.compile(r"(?:(?:\\r)?\\n ?|<br ?/?> ?|; (?=E\|[^|=]+\|[A-Za-z])){1,4}(?=[EPR]\||$)")
# A server may leak the token that ends a turn.
_END_TOKEN = re.compile(r"<\|\w{1,20}\|>")
_NEXT_RECORD = re.compile(
    r"[\s;,|](?=E\|[^|=]+\|[^|=]+\|(?:[^|]*\|){0,2}S\d|P\|\d+\|[^|=]+\|[^|]|P\|[^|=]+\|[^|]+\|S\d|R\|\d+\|\d+\|"
    r"|R\|(?:[^|=]+\|){3}S\d)"
)
_LETTER = re.compile(r"[EPR]\|")
_WHOLE_RECORD = re.compile(r"\W*(?:P\|\d+\|[^|]+\|[^|]|.*\|S\d)")


class ValueLine(msgspec.Struct, frozen=True):
    # This is None if the value belongs to the E line above.
    entity: str | None
    key: str
    value: str
    sentences: tuple[int, ...]
    pairs: Sequence[Pair]
    strays: Sequence[str]


class RelationLine(msgspec.Struct, frozen=True):
    source: str
    target: str
    type: str
    confidence: float
    sentences: tuple[int, ...]
    quote: str
    pairs: Sequence[Pair]


class NonRecord(Enum):
    NONE = "The model says that it has nothing to report."
    FORMATTING = "The line is blank or mere formatting."
    BROKEN_ENTITY = "The line starts as an entity's does, but cannot be read."
    BROKEN = "The line starts as a value's or a relation's does, but cannot be read."
    PROSE = "The line is text that is not in the format."


Record = FoundEntity | ValueLine | RelationLine | NonRecord


class _Fields(msgspec.Struct, frozen=True):
    head: Sequence[str]
    confidence: float
    sentences: tuple[int, ...]
    text: str


def split_records(line: str) -> list[str]:
    """Cuts a line before each further record that is on it. The parts add up to the line."""
    if not _LETTER.search(line, 1):
        return [line]
    cuts = [0]
    escaped = {found.end() for found in _ESCAPED_BREAK.finditer(line)} - {len(line)}
    for at in sorted(escaped.union(found.end() for found in _NEXT_RECORD.finditer(line))):
        if at in escaped or _WHOLE_RECORD.match(line, cuts[-1], at):
            cuts.append(at)
    return [line[start:end] for start, end in pairwise([*cuts, len(line)])]


def parse_line(
    line: str, in_text: Callable[[str], bool], is_entity: Callable[[str], bool], listed: Sequence[FoundEntity] = ()
) -> Record:
    """`in_text` tells a pipe or an equals sign of the text from one of the format.

    `is_entity` knows the names that pass 1 has given so far, and `listed` holds pass 2's entities.
    """
    line = _ESCAPED_BREAK.sub("", _END_TOKEN.sub("", line).strip()).rstrip(" ;,")
    if _FORMATTING.fullmatch(line):
        return NonRecord.FORMATTING
    match = _RECORD.fullmatch(_TYPE_INITIAL.sub("E", line))
    if not match:
        return NonRecord.NONE if _NOTHING.fullmatch(line) else NonRecord.PROSE
    letter, rest = match[1].upper(), match[2]
    # Markdown that opens the line is stripped from its end too.
    opening = line[: match.start(1)]
    rest = rest.rstrip("".join(mark for mark in "`*|" if mark in opening.replace("* ", "")))
    fields = [field.replace("\\|", "|") for field in _PIPE.split(rest)]
    if _NOTHING.fullmatch(rest):
        return NonRecord.NONE
    while len(fields) > 1 and not fields[-1].strip():
        fields.pop()
    if letter == "E":
        return _entity(fields, line, in_text) or NonRecord.BROKEN_ENTITY
    record = _value(fields, in_text, is_entity) if letter == "P" else _relation(fields, in_text, listed)
    return record or NonRecord.BROKEN


def parse_example(example: WorkedExample) -> list[Record]:
    return [parse_line(line, " ".join(example.sentences).__contains__, lambda _: False) for line in example.lines]


def _entity(raw: Sequence[str], line: str, in_text: Callable[[str], bool]) -> FoundEntity | None:
    fields = _locate(raw, required=2)
    head = fields.head
    widths = range(min(len(head) - 2, 8), 1, -1)
    width = next((width for width in widths if head[width].strip() and in_text("|".join(head[:width]).strip())), 1)
    if len(head) < 2:
        return None
    name, kind = _plain("|".join(head[:width])), _plain(head[width])
    if not name or not kind or len(name) > LONGEST_NAME or len(kind) > LONGEST_NAME or _REFERENCE.fullmatch(kind):
        return None
    # A further field before the sentence is more aliases, or a confidence in words of the model's own.
    listed = [*head[width + 1 : width + 2], *(field for field in head[width + 2 :] if in_text(field.strip()))]
    aliases = (_plain(alias) for field in listed for alias in field.strip().strip("[]").split(";"))
    return FoundEntity(
        name=name,
        type=kind,
        aliases=clean_aliases(name, aliases),
        confidence=fields.confidence,
        sentences=fields.sentences,
        description=fields.text,
        line=excerpt(line),
    )


def _value(raw: Sequence[str], in_text: Callable[[str], bool], is_entity: Callable[[str], bool]) -> ValueLine | None:
    entity = _plain(raw[0]) if _starts_with_entity(raw, is_entity) else None
    fields = raw[entity is not None :]
    if len(fields) < 2:
        return None
    width = next((width for width in range(min(len(fields), 9), 2, -1) if in_text("|".join(fields[1:width]))), 2)
    # A qualifier may be joined to the value by a space, so the value is searched for qualifiers too.
    rest, pairs = _take_pairs(["|".join(fields[1:width]), *fields[width:]], in_text, fixed=1)
    key, value, rest = _plain(fields[0]), rest[0].strip(), [field.strip(_DECORATION) for field in rest[1:]]
    if not (key and value) or len(key) > LONGEST_NAME:
        return None
    cited = next(filter(_REFERENCE.fullmatch, rest), None) or next(filter(_BARE_REFERENCE.fullmatch, rest), "")
    strays = [field for field in rest if field != cited and field.lower() not in BLANKS and _confidence(field) is None]
    return ValueLine(entity, key, excerpt(value, _LONGEST_TEXT), cited_sentences(cited), pairs, strays)


def _starts_with_entity(raw: Sequence[str], is_entity: Callable[[str], bool]) -> bool:
    """Recognizes the older P line. One that names an unlisted entity must not land on the E line above."""
    first, _, third, fourth, *_ = (*map(_plain, raw[:4]), "", "", "")
    if INDEX.fullmatch(first):
        is_year = len(first) >= 4 and _REFERENCE.fullmatch(third)
        return not is_year
    ends_the_value = _REFERENCE.fullmatch(third) or third.partition("=")[0] in ("", *RESERVED_KEYS)
    return (not ends_the_value or bool(_REFERENCE.fullmatch(fourth))) and (is_entity(first) or first[:1].isupper())


def _relation(raw: Sequence[str], in_text: Callable[[str], bool], listed: Sequence[FoundEntity]) -> RelationLine | None:
    rest, pairs = _take_pairs(raw, in_text, fixed=3)
    fields = _locate(rest, required=3)
    head = [_plain(field) for field in fields.head[:3]]
    if len(head) < 3 or not all(head):
        return None
    target, kind = _target_and_type(head[1], head[2], listed)
    # A type with a question mark is the model's guess.
    if len(kind) > LONGEST_NAME or _NUMBER.fullmatch(kind) or "?" in kind:
        return None
    return RelationLine(head[0], target, kind, fields.confidence, fields.sentences, _unquoted(fields.text), pairs)


def _target_and_type(second: str, third: str, listed: Sequence[FoundEntity]) -> tuple[str, str]:
    """They come in either order, so the first sign that only one of them has tells the target."""
    signs: tuple[Callable[[str], bool], ...] = (
        lambda field: bool(INDEX.fullmatch(field)) or any(field == entity.name for entity in listed),
        lambda field: not field.islower(),
        lambda field: is_listed(field, listed),
    )
    target_first = next((sign(second) for sign in signs if sign(second) != sign(third)), False)
    return (second, third) if target_first else (third, second)


def _take_pairs(raw: Sequence[str], in_text: Callable[[str], bool], fixed: int) -> tuple[list[str], list[Pair]]:
    """Parts the qualifiers from the other fields. The first `fixed` fields can only end with qualifiers."""
    others: list[str] = []
    pairs: list[Pair] = []
    for at, field in enumerate(raw):
        parts = [field] if "=" not in field or in_text(field.strip()) else _BETWEEN_PAIRS.split(field)
        for part in parts:
            if len(others) < min(at + 1, fixed):
                others.append(part)
            elif pair := _pair(part, in_text):
                pairs.append(pair)
            # In an R line, the word that follows the reference is the quote.
            elif _BARE_STATUS.fullmatch(part.strip()) and not (fixed > 1 and _REFERENCE.fullmatch(others[-1].strip())):
                pairs.append(("status", part))
            else:
                others.append(part)
    return others, pairs


def _pair(field: str, in_text: Callable[[str], bool]) -> Pair | None:
    """A quote can look like a qualifier, as in "x = 3" or "From: Mira"."""
    if not (found := _PAIR.fullmatch(field)):
        return None
    reserved, equals = found["key"].strip().lower() in RESERVED_KEYS, found["sign"] == "="
    is_pair = (reserved and equals) or ((reserved or equals) and not in_text(field.strip()))
    return (found["key"], _unquoted(found["value"])) if is_pair else None


def _locate(raw: Sequence[str], required: int) -> _Fields:
    """Both kinds of line have three fields before the confidence, of which `required` cannot be left out."""
    fields = [field.strip(_DECORATION) for field in raw[:16]]
    stated = {at: value for at in range(required, len(fields)) if (value := _confidence(fields[at])) is not None}
    # In the place of the aliases, "7" or "3.9" is an alias, and so is "S3" if a reference follows.
    if 2 in stated and (fields[2] in fields[0] or not (fields[2][0] == "0" or fields[2] in ("1.0", *_WORDS))):
        del stated[2]
    cited = [at for at in range(required, len(fields)) if _REFERENCE.fullmatch(fields[at])]
    if cited[:2] in ([2, 3], [2, 4]):
        del cited[0]
    bare = [at for at in (3, 4) if at < len(fields) and _BARE_REFERENCE.fullmatch(fields[at])]
    if cited or bare:
        reference = cited[0] if cited else bare[-1]
        end = reference - (reference - 1 in stated)
    else:
        # A lone field after the confidence is the last one. Of two, the first is a reference that cannot be read.
        end = min(stated, default=3)
        reference = end + (len(fields) > end + 2) if end in stated else end - (len(fields) <= end + 1)
    text = excerpt("|".join(raw[reference + 1 :]).strip(), _LONGEST_TEXT)
    sentences = cited_sentences(fields[reference]) if cited or bare else ()
    # A bare sentence number also reads as a confidence.
    confidence = UNSTATED_CONFIDENCE if sentences and end == reference else stated.get(end, UNSTATED_CONFIDENCE)
    return _Fields(raw[:end], confidence, sentences, text)


def _confidence(field: str) -> float | None:
    match = _NUMBER.fullmatch(field)
    if not match:
        return _WORDS.get(field.lower())
    value = float(match[1].replace(",", "."))
    scale = 100 if match[2] or value > 10 else 10 if value >= 2 else 1
    return min(value / scale, 1.0) if value <= 100 else None


def cited_sentences(field: str) -> tuple[int, ...]:
    numbers: set[int] = set()
    for first, last in _RANGE.findall(field)[:_MOST_SENTENCES]:
        low, high = sorted((int(first), int(last or first)))
        numbers.update(range(low, high + 1)[:_MOST_SENTENCES])
    return tuple(number - 1 for number in sorted(numbers)[:_MOST_SENTENCES])


def _plain(field: str) -> str:
    return _unquoted(one_line(field))


def _unquoted(field: str) -> str:
    text = field.strip()
    for mark in ("**", "`", '"'):
        if text.startswith(mark) and text.endswith(mark) and text.count(mark) == 2:
            return text[len(mark) : -len(mark)].strip()
    return text
