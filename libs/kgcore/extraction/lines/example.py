"""The one worked example that both passes show, made from the domain's examples."""

from collections.abc import Sequence

import msgspec

from kgcore.domains.model import Domain, EntityExample, RelationExample
from kgcore.extraction.briefing import one_line
from kgcore.model.findings import FoundEntity


class WorkedExample(msgspec.Struct, frozen=True):
    sentences: tuple[str, ...]
    entities: tuple[FoundEntity, ...]
    entity_lines: str
    relation_lines: str


def worked_example(domain: Domain) -> WorkedExample:
    by_name = {example.name: example for example in domain.entity_examples}
    options = [_example_of(relation, by_name) for relation in domain.relation_examples] or [_invented(domain)]
    # The shortest that names no third entity, which the answer would teach the model to leave out.
    return min(options, key=lambda option: (_omissions(option, domain), len(option.sentences[0])))


def _example_of(relation: RelationExample, by_name: dict[str, EntityExample]) -> WorkedExample:
    ends = [by_name.get(name) or EntityExample(name=name, type="Thing") for name in (relation.source, relation.target)]
    verb = relation.type.replace("_", " ")
    sentence = one_line(relation.text or f"{relation.source} {verb} {relation.target}.")
    return _example(sentence, ends, relation.type)


def _invented(domain: Domain) -> WorkedExample:
    """For a domain with no example of a relation: its first relation type, between entities of fitting types."""
    edge = domain.edge_types[0] if domain.edge_types else None
    any_type = tuple(kind.name for kind in domain.node_types if not kind.structural) or ("Organization",)
    allowed = (edge.source_types, edge.target_types) if edge else ((), ())
    spare = list(domain.entity_examples)
    ends = []
    for name, types in zip(("Varnholt", "Quessary"), allowed, strict=True):
        fitting = next((example for example in spare if not types or example.type in types), None)
        spare = [example for example in spare if example is not fitting]
        ends.append(fitting or EntityExample(name=name, type=(types or any_type)[0]))
    kind = edge.name if edge else "supplies"
    phrase = (edge and edge.phrase) or f"{{source}} {kind.replace('_', ' ')} {{target}}."
    return _example(one_line(phrase.replace("{source}", ends[0].name).replace("{target}", ends[1].name)), ends, kind)


def _example(sentence: str, ends: Sequence[EntityExample], kind: str) -> WorkedExample:
    source, target = ends
    verb = kind.replace("_", " ")
    entities = tuple(
        FoundEntity(
            name=end.name,
            type=end.type,
            aliases=tuple(alias for alias in end.aliases if alias in sentence.replace(end.name, "")),
            description=description,
        )
        for end, description in ((source, f"{verb.capitalize()} {target.name}"), (target, f"A {target.type.lower()}"))
    )
    lines = (f"E|{one.name}|{one.type}|{'; '.join(one.aliases)}|0.9|S1|{one.description}" for one in entities)
    return WorkedExample((sentence,), entities, "\n".join(lines), f"R|0|1|{kind}|0.9|S1|{sentence}")


def _omissions(example: WorkedExample, domain: Domain) -> int:
    rest = example.sentences[0]
    absent = sum(entity.name not in rest for entity in example.entities)
    for entity in example.entities:
        rest = rest.replace(entity.name, "")
    return absent + sum(other.name in rest for other in domain.entity_examples)
