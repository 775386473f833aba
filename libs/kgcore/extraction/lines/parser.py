"""Parses one answer as it arrives. The same parser watches the live stream for loops and reads the saved text."""

import re
from collections import Counter
from collections.abc import Hashable, Sequence

import msgspec
from msgspec.structs import asdict, replace

from kgcore.extraction.chat.accumulator import (
    Accumulator,
    EntityKey,
    GroupText,
    entity_key,
    statement_key,
    told_apart,
    value_key,
)
from kgcore.extraction.chat.line_buffer import Boundary, LineBuffer
from kgcore.extraction.chat.qualifiers import Pair, as_pairs, read_qualifiers
from kgcore.extraction.chat.relation_ends import named_ends
from kgcore.extraction.lines.loop_detector import ENDLESS_LINE, LoopDetector
from kgcore.extraction.lines.records import INDEX, NonRecord, RelationLine, ValueLine, parse_line, split_records
from kgcore.filtering.numbers import numbers_in
from kgcore.model.domain import Rules
from kgcore.model.findings import FoundEntity, FoundRelation
from kgcore.model.notes import NoteKind, Reason, excerpt
from kgcore.model.statement import Qualifiers, Value
from kgcore.text.folding import fold, fold_case

_LONGEST_LINE = 4000
# Past these limits, another line about the same pair or entity counts as a repeat, even if it is worded differently.
_MOST_UNSUPPORTED_PER_PAIR = 4
_MOST_UNSUPPORTED_PROPERTIES = 20


class Property(msgspec.Struct, frozen=True):
    entity: EntityKey
    value: Value[int]
    line: str


class Dropped(msgspec.Struct, frozen=True):
    reason: Reason
    line: str
    kind: NoteKind = "line"
    # If only a part of the line was dropped, this is that part.
    part: str = ""


Item = FoundEntity | Property | FoundRelation | Dropped


class AnswerParser:
    """`listed` holds pass 2's entities, and is None in pass 1. `known` holds earlier answers, and is not changed."""

    def __init__(self, text: GroupText, rules: Rules, known: Accumulator, listed: Sequence[FoundEntity] | None) -> None:
        self._text, self._rules, self._known, self._listed = text, rules, known, listed
        self._buffer = LineBuffer(text.text, ends="\r\n", longest=_LONGEST_LINE)
        self.items: list[Item] = []
        self.deltas: list[str] = []
        self._reset()

    @property
    def loop(self) -> str | None:
        return self._detector.loop

    @property
    def reasoning(self) -> bool:
        return self._buffer.reasoning

    def feed(self, delta: str) -> bool:
        """Returns False once the answer has begun to loop. Whatever follows is ignored."""
        self.deltas.append(delta)
        if self._buffer.add(delta):
            self._read_buffer()
        return not self._detector.loop

    def finish(self, *, whole: bool) -> None:
        """A last record without its newline counts only if the model ended the answer: it may lack its status."""
        self._read_buffer()
        rest = self._buffer.rest.strip()
        if rest and not (self.loop or self.reasoning):
            lines = split_records(rest)
            self._take_lines(lines if whole else lines[:-1])
            if not whole:
                self._drop("cut_line", lines[-1])
        # If the model counted entities from 1, each numbered property is on the wrong entity.
        if self._one_past_the_end and not self._counts_from_zero:
            for at in self._numbered:
                self.items[at] = Dropped("numbering_in_doubt", self.items[at].line, "property")

    def _read_buffer(self) -> None:
        pieces = self._buffer.pieces()
        while not self.loop and (line := next(pieces, None)) is not None:
            if line is Boundary.REASONING_ENDED:
                self._reset()
            elif line is not Boundary.ENDLESS:
                self._take_lines(split_records(line))
            elif whole := split_records(self._buffer.rest[:_LONGEST_LINE])[:-1]:
                self._buffer.rest = self._buffer.rest[sum(map(len, whole)) :]
                self._take_lines(whole)
            else:
                self._drop(ENDLESS_LINE, self._buffer.rest[:_LONGEST_LINE])
                self._detector.loop = ENDLESS_LINE

    def _reset(self) -> None:
        self.items = [
            Dropped("draft", item.line) if not isinstance(item, Dropped) else item
            for item in self.items
            if not (isinstance(item, Dropped) and item.reason == "not_a_record")
        ]
        # Whether the model gave a line of the kind that this pass asks for, or said that there is none.
        self.answered = False
        self._detector = LoopDetector(self._rules)
        self._seen: set[Hashable] = set()
        self._variations: Counter[Hashable] = Counter()
        # The model refers to its E lines by position, so a malformed one takes up a position too.
        self._positions: list[EntityKey | None] = []
        self._firsts: dict[EntityKey, FoundEntity] = {}
        # A P line without an entity belongs to this one. It is None after a line that may have been meant as an entity.
        self._above: EntityKey | None = None
        # From this position on the numbers are unreliable, because an unparsed line may have been meant as an entity.
        self._unreliable_from: int | None = None
        # These are the positions in `items` of the properties whose entity was given by number.
        self._numbered: list[int] = []
        self._one_past_the_end = self._counts_from_zero = False

    def _take_lines(self, lines: Sequence[str]) -> None:
        for line in lines:
            if not self.loop:
                self._take_line(line.strip())

    def _take_line(self, line: str) -> None:
        for name in (entity.name for entity in self._listed or () if "|" in entity.name):
            line = line.replace(f"|{name}|", "|{}|".format(name.replace("|", "\\|")))
        record = parse_line(line, self._text.contains, lambda name: self._owner(name) is not None, self._listed or ())
        expected = FoundEntity if self._listed is None else RelationLine
        self.answered |= record is NonRecord.NONE or isinstance(record, expected)
        match record:
            case FoundEntity() if self._listed is None:
                self._entity(record)
            case ValueLine() if self._listed is None:
                self._property(record, line)
            case RelationLine() if self._listed is not None:
                self._relation(record, line, self._listed)
            case NonRecord.FORMATTING:
                self._detector.blank()
            case NonRecord.NONE:
                self._detector.idle()
            case FoundEntity() | ValueLine() | RelationLine():
                self._drop_invalid("wrong_pass", line)
            case NonRecord.BROKEN | NonRecord.BROKEN_ENTITY:
                if record is NonRecord.BROKEN_ENTITY:
                    self._positions.append(None)
                    self._above = None
                self._drop_invalid("malformed_line", line)
            case _:
                if "|" in line or re.match(r"\W*E\b", line):
                    self._above = None
                    if self._unreliable_from is None:
                        self._unreliable_from = len(self._positions)
                self._drop_invalid("not_a_record", line)

    def _entity(self, entity: FoundEntity) -> None:
        entity = told_apart(entity, self._firsts)
        self._above = key = entity_key(entity)
        self._positions.append(key)
        if key not in self._seen and key not in self._known.entities:
            self._detector.entity()
        self._track(key, entity.sentences, self._text.names(entity, entity.sentences))
        self.items.append(entity)

    def _property(self, record: ValueLine, line: str) -> None:
        owner = self._above if record.entity is None else self._owner(record.entity)
        self._counts_from_zero |= record.entity == "0"
        self._one_past_the_end |= record.entity == str(len(self._positions))
        if owner is None:
            self._drop_invalid("unknown_entity", line, "property")
            return
        bare = Value(key=record.key, value=record.value, evidence=record.sentences)
        values = [replace(bare, **asdict(one)) for one in self._qualifiers(record.pairs, line)]
        key, known = value_key(values[0]), self._known.entities.get(owner)
        said_before = known is not None and key in map(value_key, known.values)
        supported = said_before or self._text.supports(values[0], record.value)
        self._variations[owner] += not supported
        stale = not supported and self._variations[owner] > _MOST_UNSUPPORTED_PROPERTIES
        new = self._track(
            (owner, key), record.sentences, self._text.contains(record.value, record.sentences), stale=stale
        )
        self._detector.property(owner, record.key, supported=new and supported)
        if record.strays:
            self._drop("stray_field", line, "property", "|".join(record.strays))
        if record.entity and record.entity.isdigit():
            self._numbered.extend(range(len(self.items), len(self.items) + len(values)))
        self.items.extend(Property(owner, value, excerpt(line)) for value in values)

    def _relation(self, record: RelationLine, line: str, listed: Sequence[FoundEntity]) -> None:
        source, target = _ends(record, listed, self._text)
        if source is None or target is None:
            numbered = INDEX.fullmatch(record.source) and INDEX.fullmatch(record.target)
            # A name that pass 1 overlooked is no sign of a loop.
            if not numbered and self._text.contains(record.source if source is None else record.target):
                self._drop_invalid("unknown_entity", line, "relation")
            else:
                self._drop("index_out_of_bounds" if numbered else "unknown_entity", line, "relation")
                self._detector.out_of_bounds()
            return
        relation = FoundRelation(
            source=source,
            target=target,
            type=record.type,
            description=record.quote,
            confidence=record.confidence,
            sentences=record.sentences,
            quote=record.quote,
            line=excerpt(line),
        )
        statements = [replace(relation, qualifiers=one) for one in self._qualifiers(record.pairs, line)]
        key, qualifiers = statement_key(statements[0]), statements[0].qualifiers
        # A further period or role that the text holds is a new fact, however many the pair has.
        qualified = bool(as_pairs(replace(qualifiers, status=None))) and self._text.supports(qualifiers)
        further = qualified and key[:3] in self._seen
        self._seen.add(key[:3])
        self._variations[source, target] += not further and key not in self._seen
        stale = not further and self._variations[source, target] > _MOST_UNSUPPORTED_PER_PAIR
        named = self._text.names(listed[target], relation.sentences)
        new = self._track(key, relation.sentences, named, stale=stale)
        said_before = (key, fold(record.quote)) in self._known.relations
        self._detector.relation(source, key[2], supported=new and (named or further or said_before))
        self.items.extend(statements)

    def _qualifiers(self, pairs: Sequence[Pair], line: str) -> list[Qualifiers]:
        statements, faults = read_qualifiers(pairs)
        for reason, part in faults:
            self._drop(reason, line, "qualifier", part)
        return statements

    def _track(self, thing: Hashable, cited: Sequence[int] = (), named: bool = False, *, stale: bool = False) -> bool:
        """Returns whether the line is new: it has a new subject, or cites another sentence that names its subject."""
        citations = {(thing, at) for at in cited if named and 0 <= at < self._text.length}
        new = not stale and (thing not in self._seen or not citations <= self._seen)
        self._seen.update(citations, [thing])
        if new:
            self._detector.progress()
        else:
            self._detector.idle()
        return new

    def _owner(self, reference: str) -> EntityKey | None:
        if index := INDEX.fullmatch(reference):
            sure = self._positions[: self._unreliable_from]
            return sure[int(index[1])] if 0 <= int(index[1]) < len(sure) else None
        keys = {key for key in (*self._positions, *self._known.entities) if key and not key[2]}
        # Accents tell two names apart, but a model may also leave them out.
        named = [key for key in keys if key[0] == fold_case(reference)]
        named = named or [key for key in keys if fold(key[0]) == fold(reference)]
        return named[0] if len(named) == 1 else None

    def _drop_invalid(self, reason: Reason, line: str, kind: NoteKind = "line") -> None:
        if line in self._seen:
            self._detector.idle()
        self._seen.add(line)
        self._drop(reason, line, kind)

    def _drop(self, reason: Reason, line: str, kind: NoteKind = "line", part: str = "") -> None:
        self.items.append(Dropped(reason, excerpt(line), kind, excerpt(part)))


def _ends(record: RelationLine, listed: Sequence[FoundEntity], text: GroupText) -> tuple[int | None, int | None]:
    """An end is a name or a number from the list. Beside a name, a number that the sentence has is a name too."""
    ends, names = (record.source, record.target), [entity.name for entity in listed]
    indexes = map(INDEX.fullmatch, ends)
    numbers = [int(index[1]) if index and 0 <= int(index[1]) < len(listed) else None for index in indexes]
    if None not in numbers and not set(ends) <= set(names):
        return numbers[0], numbers[1]
    cited = text.cited(record.sentences)

    def meant(named: int | None, number: int | None) -> int | None:
        if named is not None or number is None:
            return named
        is_written = any(str(number) in readings for readings in numbers_in(cited))
        return None if is_written and names.count(names[number]) == 1 else number

    source, target = named_ends(*ends, listed, record.quote, cited)
    return meant(source, numbers[0]), meant(target, numbers[1])
