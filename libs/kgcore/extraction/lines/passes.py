"""The entity pass and the relation pass, which differ in their prompts and in the lines that they accept."""

from itertools import pairwise

from kgcore.errors import Problem
from kgcore.extraction.chat.accumulator import entity_key, statement_key
from kgcore.extraction.chat.coverage import TRANSLATED, translated
from kgcore.extraction.chat.task import ParseResult, PromptScope, Task, unparsable
from kgcore.extraction.lines.loop_detector import TOO_MANY_ENTITIES
from kgcore.extraction.lines.parser import AnswerParser, Dropped, Item, Property
from kgcore.extraction.lines.prompts import entity_prompt, relation_prompt
from kgcore.llm.chat import Completion, Message, Watcher
from kgcore.llm.thinking import reasoning_budget_error
from kgcore.model.findings import FoundEntity, FoundRelation

_CUT = Problem(
    "answer_cut",
    "The model's answer was cut short, and asking for the rest did not finish it. "
    "Raise KGSTREAM_LLM_MAX_TOKENS or the server's context size.",
)


class LinesPass(Task):
    _watching: AnswerParser | None = None

    def prompt(self, scope: PromptScope) -> list[Message]:
        if self.given.entities:
            return relation_prompt(self.manifest, self.given, scope, list(self.found.relations.values()))
        found = [entity for entity in self.found.entities.values() if self.text.names(entity)]
        return entity_prompt(self.manifest, self.group, scope, found)

    def watcher(self) -> Watcher:
        self._watching = self._parser()
        return self._watching.feed

    def parse(self, scope: PromptScope, answer: Completion) -> ParseResult:
        parser, whole = self._parser_of(answer.text), answer.ending == "stop"
        parser.finish(whole=whole)
        if not whole and not parser.answered and not parser.loop and (parser.reasoning or answer.reasoned):
            raise reasoning_budget_error()
        items = [*map(self._unless_listed, parser.items)] if scope.missed else parser.items
        progress = any([self._add(item) for item in items])  # noqa: C419 (every item must be added)
        if whole and not parser.loop:
            entities = [item for item in parser.items if isinstance(item, FoundEntity)]
            if translated(self.manifest, self.group, entities):
                return ParseResult(problem=TRANSLATED, unparsable=True)
            if parser.answered:
                return ParseResult()
            return unparsable("no_records", "held no line in the format", answer.text)
        # An answer that passed the cap on entities has no reliable order, so no sentence is known to be covered.
        over_cap = parser.loop == TOO_MANY_ENTITIES
        reached = None if over_cap else _last_cited(parser, scope.sentences)
        return ParseResult(
            problem=_looping(parser.loop) if parser.loop else _CUT,
            looped=bool(parser.loop) and not over_cap,
            progress=progress,
            resume=scope.sentences.start if reached is None else reached,
            reached=reached is not None,
        )

    def _parser(self) -> AnswerParser:
        return AnswerParser(self.text, self.manifest.rules, self.found, self.given.entities or None)

    def _parser_of(self, answer: str) -> AnswerParser:
        """An answer that was watched as it came is parsed already."""
        parser, self._watching = self._watching, None
        if parser is None or "".join(parser.deltas) != answer:
            parser = self._parser()
            parser.feed(answer)
        return parser

    def _unless_listed(self, item: Item) -> Item:
        """A model that is asked for missed names is not shown the others, and may give one of them another type."""
        key = entity_key(item) if isinstance(item, FoundEntity) else item.entity if isinstance(item, Property) else None
        if key and key not in self.found.entities and any(key[0] == name for name, _, _ in self.found.entities):
            return Dropped("repeated_line", item.line)
        return item

    def _add(self, item: Item) -> bool:
        """Returns whether the item relates a new pair, or is a new entity, value or period that the text holds."""
        found, progress = self.found, False
        match item:
            case Dropped():
                self.log.dropped_line(item.reason, item.line, kind=item.kind, detail=item.part)
                return False
            case Property():
                added = found.add_value(item.entity, item.value)
                progress = added and self.text.supports(item.value, item.value.value)
            case FoundEntity():
                progress = entity_key(item) not in found.entities and self.text.names(item)
                added = found.add_entity(item)
            case FoundRelation():
                key, known = statement_key(item), [known for known, _ in found.relations]
                further = key not in known and key[3] and self.text.supports(item.qualifiers)
                progress = bool(further) or all(one[:2] != key[:2] for one in known)
                added = found.add_relation(item)
        if not added:
            self.log.dropped_line("repeated_line", item.line)
        return progress


def _last_cited(parser: AnswerParser, shown: range) -> int | None:
    """Returns the last sentence that the answer reached, or None if it is out of order and may have skipped any."""
    firsts: dict[object, int] = {}
    for item in parser.items:
        if isinstance(item, FoundEntity | FoundRelation) and (cited := [at for at in item.sentences if at in shown]):
            firsts.setdefault(entity_key(item) if isinstance(item, FoundEntity) else statement_key(item), cited[0])
    order = list(firsts.values())
    return order[-1] if order and all(earlier <= later for earlier, later in pairwise(order)) else None


def _looping(pattern: str) -> Problem:
    return Problem(
        "model_loop",
        f"The model kept looping ({pattern.replace('_', ' ')}), so some sentences were not read. "
        "Retry, or name a stronger model in KGSTREAM_LLM_MODEL.",
    )
