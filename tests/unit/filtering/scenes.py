"""Runs the pure steps on a text and on what a model might have said of it."""

import numpy as np
from msgspec.structs import replace

from kgcore.domains.presets import rules_for
from kgcore.filtering.entities import filter_entities
from kgcore.filtering.relations import filter_relations
from kgcore.model.domain import Domain
from kgcore.model.findings import Findings, FoundEntity, FoundRelation
from kgcore.model.run import Manifest, Order, Run
from kgcore.model.statement import Qualifiers, Value
from kgcore.model.text import ContextLine, Group, Sentence, Span
from kgcore.reading.context import read_outline
from kgcore.resolution.aggregation import aggregate
from kgcore.resolution.resolve import resolve_document

OPEN = Domain(name="open")


def manifest(domain=OPEN, preset="balanced", strategy="lines", **rules):
    return Manifest(
        run=Run("run", "default", "document", Order()),
        domain=domain,
        domain_confidence=1.0,
        rules=replace(rules_for(preset), **rules),
        strategy=strategy,
        model="scripted",
        prompt_version="1",
        depth="full",
        token_budget=None,
        groups=1,
        selected=1,
    )


def entity(name, type="Person", *aliases, cites=(0,), **fields):
    return FoundEntity(name=name, type=type, aliases=aliases, sentences=cites, line=f"E|{name}", **fields)


def relation(source, type, target, cites=(0,), **fields):
    return FoundRelation(source=source, target=target, type=type, sentences=cites, line=f"R|{type}", **fields)


def stated(quote="", cites=(0,), type="leads", **qualifiers):
    """A statement of a relation from the first entity to the second."""
    return relation(0, type, 1, cites, quote=quote, qualifiers=Qualifiers(**qualifiers))


def value(key, text, *cites, **qualifiers):
    return Value(key=key, value=text, evidence=cites, **qualifiers)


def above(kind, line):
    """A context line that stands in the stored text."""
    return ContextLine(kind, line, Span(0, len(line)))


def group(text, index=0, start=0, context=()):
    """Each line of the text is a sentence. One that starts with "# " is a heading."""
    sentences, whole = [], "\n" * start + text
    for line in text.split("\n"):
        shown = line.removeprefix("# ")
        sentences.append(Sentence(Span(start + len(line) - len(shown), start + len(line)), shown))
        start += len(line) + 1
    _, depths = read_outline(whole, sentences, set(), None, None)
    outer = sum(bool(line.span) and line.kind != "before" for line in context)
    return Group(index, tuple(sentences), tuple(context), tuple(outer + depth for depth in depths.values()))


def filtered(text, entities, relations=(), *, index=0, start=0, context=(), **settings):
    findings = Findings(group=group(text, index, start, context), entities=tuple(entities), relations=tuple(relations))
    return filter_relations(manifest(**settings), filter_entities(manifest(**settings), findings))


def all_alike(texts):
    """The worst embedder for a rule that must not merge."""
    return np.ones((len(texts), 1), dtype=np.float32)


def finalized(*groups, embed=all_alike, **settings):
    """Each group is (text, entities) or (text, entities, relations). Returns the facts and their assessment."""
    findings, start = [], 0
    for index, (text, *found) in enumerate(groups):
        findings.append(filtered(text, *found, index=index, start=start, **settings))
        start += len(text) + 1
    whole = "\n".join(text for text, *_ in groups)
    return resolve_document(manifest(**settings), whole, aggregate(manifest(**settings), findings), embed)


def names(findings):
    return [each.name for each in findings.entities]


def reasons(result, action=None):
    return [note.reason for note in result.notes if action in (None, note.action)]
