"""Turns the JSON answers about one group into entities and relations."""

from msgspec.structs import asdict, replace

from kgcore.errors import Problem
from kgcore.extraction.chat.accumulator import UNSTATED_CONFIDENCE, EntityKey, clean_aliases, entity_key, told_apart
from kgcore.extraction.chat.coverage import TRANSLATED, translated
from kgcore.extraction.chat.qualifiers import read_qualifiers
from kgcore.extraction.chat.relation_ends import named_ends
from kgcore.extraction.chat.task import ParseResult, PromptScope, Task, unparsable
from kgcore.extraction.json.loop_detector import JsonLoopDetector
from kgcore.extraction.json.parsing import (
    Items,
    aliases_of,
    as_line,
    as_relation,
    as_text,
    field,
    pairs_of,
    parse_whole,
    salvage,
    sentences_of,
    values_of,
)
from kgcore.extraction.json.prompts import json_prompt
from kgcore.filtering.aliases import LONGEST_NAME
from kgcore.llm.chat import Completion, Message, Watcher
from kgcore.llm.thinking import without_reasoning
from kgcore.model.findings import FoundEntity, FoundRelation
from kgcore.model.notes import excerpt
from kgcore.model.statement import Qualifiers, Value

_UNFINISHED = {
    "length": Problem(
        "answer_cut",
        "The model's JSON was cut short, even for fewer sentences. "
        "Raise KGSTREAM_LLM_MAX_TOKENS or the server's context size.",
    ),
    "aborted": Problem(
        "model_loop",
        "The model's JSON ran on without end, even for fewer sentences. "
        "Retry, or name a stronger model in KGSTREAM_LLM_MODEL.",
    ),
}


class SinglePass(Task):
    def prompt(self, scope: PromptScope) -> list[Message]:
        return json_prompt(self.manifest, self.group, scope)

    def watcher(self) -> Watcher:
        return JsonLoopDetector(self.text.text).feed

    def parse(self, scope: PromptScope, answer: Completion) -> ParseResult:
        text = without_reasoning(answer, self.text.text)
        if (items := parse_whole(text)) is not None and _has_expected_shape(items):
            if translated(self.manifest, self.group, self._add(items)):
                return ParseResult(problem=TRANSLATED, unparsable=True)
            return ParseResult()
        if answer.ending == "stop":
            self.log.dropped_line("parse_failed", text.strip())
            return unparsable("parse_failed", "was not the JSON asked for", text)
        before = self._supported_count()
        self._add(salvage(text))
        self.log.dropped_line("cut_line", text[text.rfind("}") + 1 :].strip() or text[-80:])
        # Relations come last, so no sentence is known to be covered.
        return ParseResult(problem=_UNFINISHED[answer.ending], progress=self._supported_count() > before)

    def _supported_count(self) -> int:
        return len(self.found.relations) + sum(map(self.text.names, self.found.entities.values()))

    def _add(self, items: Items) -> list[FoundEntity]:
        """Returns the entities of this answer. If it has only relations, their ends are its entities."""
        relations = list(map(as_relation, items.relations))
        listed = items.entities or list(dict.fromkeys(end for item in relations for end in _ends(item) if end))
        firsts: dict[EntityKey, FoundEntity] = {}
        added = [(item, entity) for item in listed if (entity := self._add_entity(item, firsts))]
        numbers = {key: at for at, key in enumerate(self.found.entities)}
        ids = {field(item, "id"): numbers[entity_key(one)] for item, one in added if field(item, "id") != one.name}
        for item in relations:
            self._add_relation(item, ids)
        return [entity for _, entity in added]

    def _add_entity(self, item: object, firsts: dict[EntityKey, FoundEntity]) -> FoundEntity | None:
        name = _name(item)
        kind = field(item, "type") or self.manifest.domain.default_entity_type or "Entity"
        if not name or max(len(name), len(kind)) > LONGEST_NAME:
            self.log.dropped_line("malformed_line", as_line(item), kind="entity")
            return None
        entity = FoundEntity(
            name=name,
            type=kind,
            aliases=clean_aliases(name, aliases_of(item)),
            description=field(item, "description"),
            confidence=UNSTATED_CONFIDENCE,
            line=as_line(item),
        )
        entity = told_apart(entity, firsts)
        known = entity_key(entity) in self.found.entities
        if not self.found.add_entity(entity):
            self.log.dropped_line("repeated_line", entity.line)
        elif known:
            self.log.merged("entity", "same_name", entity.name, entity.line)
        for value in values_of(item):
            self._add_value(entity, value)
        return entity

    def _add_value(self, entity: FoundEntity, item: object) -> None:
        value = Value(key=field(item, "key", "name"), value=field(item, "value"), evidence=sentences_of(item))
        if not (value.key and value.value) or len(value.key) > LONGEST_NAME:
            self.log.dropped_line("malformed_line", as_line(item), kind="property")
            return
        for qualifiers in self._qualifiers(item):
            self.found.add_value(entity_key(entity), replace(value, **asdict(qualifiers)))

    def _add_relation(self, item: object, ids: dict[str, int]) -> None:
        ends, line, entities = _ends(item), as_line(item), list(self.found.entities.values())
        named = named_ends(*ends, entities, field(item, "quote"), self.text.cited(sentences_of(item)))
        source, target = (ids.get(end, at) for end, at in zip(ends, named, strict=True))
        kind = (
            field(item, "relation", "type", "predicate", "relationship", "label")
            or self.manifest.domain.default_relation_type
        )
        if not (all(ends) and kind) or len(kind) > LONGEST_NAME:
            self.log.dropped_line("malformed_line", line, kind="relation")
        elif source is None or target is None:
            detail = f"{ends[source is not None][:LONGEST_NAME]} is not among the answer's entities, or is there twice."
            self.log.dropped_line("unknown_entity", line, kind="relation", detail=detail)
        else:
            relation = FoundRelation(
                source=source,
                target=target,
                type=kind,
                description=field(item, "description", "quote"),
                confidence=UNSTATED_CONFIDENCE,
                sentences=sentences_of(item),
                quote=field(item, "quote"),
                line=line,
            )
            for qualifiers in self._qualifiers(item):
                if not self.found.add_relation(replace(relation, qualifiers=qualifiers)):
                    self.log.dropped_line("repeated_line", line)

    def _qualifiers(self, item: object) -> list[Qualifiers]:
        statements, faults = read_qualifiers(pairs_of(item))
        for reason, part in faults:
            self.log.dropped_line(reason, as_line(item), kind="qualifier", detail=excerpt(part))
        return statements


def _name(item: object) -> str:
    named = field(item, "name", "entity") or (field(item, "type") and field(item, "label", "id"))
    return named or field(item, "id") or as_text(item)


def _ends(relation: object) -> tuple[str, str]:
    return field(relation, "source"), field(relation, "target")


def _has_expected_shape(items: Items) -> bool:
    """An empty answer is valid, but one that has items and names no entity is not in the shape asked for."""
    if items.entities:
        return any(map(_name, items.entities))
    return not items.relations or any(all(_ends(as_relation(item))) for item in items.relations)
