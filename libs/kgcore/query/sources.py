"""Gathers what a question is answered from: passages, and the statements and values that bear on it, each once."""

from collections.abc import Iterable, Iterator, Sequence
from itertools import chain

import msgspec

from kgcore.model.graph import Entity, Evidence, GraphValue, Relation
from kgcore.query.conflicts import ValueConflict, disputed
from kgcore.query.names import word_runs
from kgcore.query.retrieval import Retrieval, RetrievedPassage, ranked_as_of
from kgcore.record.excerpts import Fact, entity_as_entered, relation_fact
from kgcore.record.graph_reader import Graph
from kgcore.record.workspace import Workspace
from kgcore.text.terms import terms

MOST_FACTS, MOST_ENTITIES = 20, 12
# The relations that the user entered are looked for among this many.
_RELATIONS_READ = 1000


class Citation(msgspec.Struct, frozen=True, kw_only=True):
    """A passage, a statement of a `relation`, or a `value`. `evidence` is empty for what the user entered.

    Of a passage, `fact` is its `document`'s title and date with the headings above it, and `evidence` is its text.
    """

    number: int = 0
    fact: str
    evidence: tuple[Evidence, ...] = ()
    entities: tuple[str, ...] = ()
    relation: str | None = None
    value: str | None = None
    document: str | None = None

    def holds(self, span: Evidence) -> bool:
        return any(own.document == span.document and own.start <= span.start < own.end for own in self.evidence)


class Sources(msgspec.Struct, frozen=True):
    passages: Sequence[Citation] = ()
    facts: Sequence[Citation] = ()
    disagreements: Sequence[ValueConflict] = ()


def gather(workspace: Workspace, question: str, found: Retrieval, *, limited: bool) -> Sources:
    """Unless the read is limited, it adds what the user and other documents say of the same relations and keys."""
    wanted, graph = {*terms(question)}, Graph(workspace.passages.rows)
    with workspace.snapshot():
        named = [each for same in graph.named(word_runs(question).values()).values() for each in same]
        passages = found.items if named or not found.weak else ()
        facts = _bearing((fact for passage in passages for fact in passage.statements), wanted)
        ids = [*dict.fromkeys([*(each.id for each in named), *(id for fact in facts for id in fact.entities)])]
        notes: list[Citation] = []
        if not limited and ids:
            around = graph.neighbours(ids[:MOST_ENTITIES], limit=_RELATIONS_READ)
            entities = {each.id: each for each in (*around.entities, *graph.entities_by_id(ids))}
            own = [entities[id] for id in ids[:MOST_ENTITIES]]
            facts = _bearing([*facts, *_others(own, around.relations, entities, facts, wanted)], wanted)
            with workspace.passages.rows.read_transaction() as tx:
                edited = [entity_as_entered(tx, each) for each in named if each.edited]
            notes = [*_entered(named, around.relations, entities), *filter(None, map(_of_entered, edited))]
    cited = [_of_fact(fact, workspace.date) for fact in ranked_as_of(workspace, facts)]
    return Sources([*map(_of_passage, passages)], [*dict.fromkeys(notes), *cited], [*_disagreements(facts)])


def _bearing(facts: Iterable[Fact], wanted: set[str]) -> list[Fact]:
    """A statement with no qualifier says no more than its passage, so it needs two terms of the question."""
    distinct: dict[tuple[str | None, str], Fact] = {}
    for fact in facts:
        distinct.setdefault((fact.said.document, fact.said.id), fact)
    shares = [(len(wanted.intersection(terms(fact.fact))), fact) for fact in distinct.values()]
    kept = [(n, fact) for n, fact in shares if n >= (1 if fact.relation is None or fact.said.in_words() else 2)]
    return [fact for _, fact in sorted(kept, key=lambda pair: -pair[0])[:MOST_FACTS]]


def _others(
    own: Sequence[Entity],
    relations: Iterable[Relation],
    entities: dict[str, Entity],
    facts: Sequence[Fact],
    wanted: set[str],
) -> Iterator[Fact]:
    """Yields what may end or contradict the facts, though its passage was not retrieved, and what the user added."""
    keys = {(fact.entities[0], fact.value.key) for fact in facts if fact.value}
    for entity in own:
        for value in entity.values:
            if value.edited or (entity.id, value.key) in keys or wanted.intersection(terms(value.key)):
                yield Fact(fact=f"{entity.name}, {value.in_full()}", entities=(entity.id,), value=value)
    pairs = {frozenset(fact.entities) for fact in facts}
    for relation in relations:
        ends = {id: entities[id].name for id in (relation.source, relation.target)}
        for each in relation.statements:
            if each.document is None or (each.in_words() and frozenset(ends) in pairs):
                text = relation_fact(ends, relation.type, each, ended=relation.ended)
                yield Fact(fact=text, entities=(*ends,), relation=relation.id, statement=each)


def _entered(named: Sequence[Entity], relations: Iterable[Relation], entities: dict[str, Entity]) -> Iterator[Citation]:
    """Yields the relations that the user gave to the entities that the question names."""
    ids = {entity.id for entity in named}
    for each in relations:
        if not each.statements and not ids.isdisjoint((each.source, each.target)):
            ends = {id: entities[id].name for id in (each.source, each.target)}
            yield Citation(fact=relation_fact(ends, each.type, None, ended=False), entities=(*ends,), relation=each.id)


def _of_entered(entity: Entity) -> Citation | None:
    aliases = ", ".join(entity.aliases[:5])
    head = f"{entity.name} ({entity.type})" if entity.type else entity.name
    fact = "; ".join(filter(None, [head, entity.description, aliases and f"also called {aliases}"]))
    return None if fact == entity.name else Citation(fact=fact, entities=(entity.id,))


def _disagreements(facts: Iterable[Fact]) -> Iterator[ValueConflict]:
    values: dict[tuple[str, str], list[GraphValue]] = {}
    names = {}
    for fact in facts:
        if value := fact.value:
            values.setdefault((fact.entities[0], value.key), []).append(value)
            names[fact.entities[0]] = fact.fact.removesuffix(f", {value.in_full()}")
    for (entity, key), given in values.items():
        if rivals := disputed(given):
            yield ValueConflict(entity=entity, name=names[entity], key=key, values=rivals)


def _of_passage(passage: RetrievedPassage) -> Citation:
    title = (passage.title or passage.document) + (f" (written {passage.date})" if passage.date else "")
    return Citation(
        fact=" > ".join([title, *passage.headings]),
        evidence=(Evidence(passage.document, passage.start, passage.end, passage.text, passage.page),),
        entities=(*dict.fromkeys(chain.from_iterable(fact.entities for fact in passage.statements)),),
        document=passage.document,
    )


def _of_fact(fact: Fact, date: str | None) -> Citation:
    # A corrected fact keeps its sentences, which may say otherwise.
    corrected = " (corrected by the user)" if fact.said.edited and fact.said.evidence else ""
    return Citation(
        fact=fact.fact + corrected + (f" (not in {date})" if date and not fact.said.rank else ""),
        evidence=fact.said.evidence[:2],
        entities=fact.entities,
        relation=fact.relation,
        value=fact.value.id if fact.value else None,
    )
