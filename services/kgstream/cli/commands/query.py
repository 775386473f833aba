"""Commands that search and read the graph."""

from collections.abc import Sequence
from typing import Annotated, Any

import msgspec

from kgcore.model.graph import Entity
from kgcore.model.run import Help
from kgcore.model.statement import TYPE_PREFIXES
from kgstream.cli.output.results import say_evidence, say_relation, say_value
from kgstream.cli.output.terminal import brief, counted, say, say_json, table, warn
from kgstream.cli.output.workspace_hints import warn_if_absent
from kgstream.cli.parser import AsOf, EntityName, Graph, Json, command

RankedAsOf = Annotated[str | None, Help("rank the statements for 2019, 2019-06 or 2019-06-30", "DATE")]

_LONGEST_PASSAGE = 2000


class Within(msgspec.Struct, frozen=True):
    document: Annotated[Sequence[str], Help("only this document; may be repeated", "ID")] = ()
    where: Annotated[Sequence[str], Help("only documents with this metadata; may be repeated", "KEY=VALUE")] = ()

    def arguments(self) -> dict[str, Any]:
        return {"document": self.document or None, "where": self.where}


@command()
async def search(graph: Graph, text: Sequence[str], *, limit: int = 10, within: Within, json: Json = False) -> None:
    """Find entities by name and by meaning."""
    await warn_if_absent(graph)
    hits = await graph.search(" ".join(text), limit=limit, **within.arguments())
    if json:
        say_json(hits)
    elif hits:
        matches = ((hit.entity, f"{hit.matched} {hit.score:.2f}") for hit in hits)
        rows = ([one.name, one.type, match, one.id, brief(one.description, 80)] for one, match in matches)
        table(["name", "type", "matched by", "id", "description"], rows)
    else:
        warn("Nothing was found.")


@command()
async def show(graph: Graph, entity: EntityName, *, limit: int = 50, as_of: AsOf = None, json: Json = False) -> None:
    """Show an entity, its values, its neighbours and their sentences."""
    found = await graph.show(entity, limit=limit, as_of=as_of)
    if json:
        say_json(found)
        return
    centre, around = found.entity, found.around
    remark = f"  {centre.id}, in {counted(centre.sources, 'document')}" + (", edited by you" if centre.edited else "")
    say((brief(centre.name), "bold"), f" ({brief(centre.type)})", (remark, "dim"))
    details = {"also": "; ".join(centre.aliases), "description": centre.description}
    for name, value in details.items():
        if value:
            say("  " + brief(f"{name}: {value}", 1000))
    say_evidence(centre.evidence, most=3)
    _say_values(centre)
    relations = [relation for relation in around.relations if centre.id in (relation.source, relation.target)]
    say((f"\n{counted(len(relations), 'relation')}", "bold"), " (raise --limit for more)" if around.truncated else "")
    entities = {one.id: one for one in around.entities}
    for relation in relations:
        say_relation(relation, entities)


def _say_values(entity: Entity) -> None:
    """Prints each key's property, and below it the key's other values."""
    for key in dict.fromkeys([*(value.key for value in entity.values), *entity.properties]):
        others = [value for value in entity.values if value.key == key]
        shown = (each for each in others if each.value == entity.properties.get(key))
        if value := next((each for each in shown if each.status not in TYPE_PREFIXES), None):
            others.remove(value)
            say_value(value)
        elif key in entity.properties:
            say("  " + brief(f"{key}: {entity.properties[key]}", 1000))
        for other in others:
            say_value(other, "    also stated, " if key in entity.properties else "  not current, ")
    if entity.truncated:
        say(("  (raise --limit for more values)", "dim"))


@command()
async def paths(
    graph: Graph, source: EntityName, target: EntityName, *, max_hops: int = 4, as_of: AsOf = None, json: Json = False
) -> None:
    """Find the shortest paths between two entities."""
    found = await graph.paths(source, target, max_hops=max_hops, as_of=as_of)
    if json:
        say_json(found)
        return
    for path in found:
        say((" · ".join(brief(entity.name) for entity in path.entities), "bold"))
        for relation in path.relations:
            say_relation(relation, {entity.id: entity for entity in path.entities})
    if not found:
        warn(f"There is no path of up to {max_hops} hops.")


@command()
async def conflicts(graph: Graph, entity: str | None = None, *, json: Json = False) -> None:
    """List the values on which documents disagree."""
    await warn_if_absent(graph)
    found = await graph.conflicts(entity)
    if json:
        say_json(found)
        return
    for conflict in found:
        say((brief(conflict.name), "bold"), (f"  {conflict.entity}", "dim"))
        for value in conflict.values:
            say_value(value)
    if not found:
        warn("No documents disagree on a value.")


@command()
async def retrieve(
    graph: Graph,
    question: Sequence[str],
    *,
    limit: int = 5,
    within: Within,
    as_of: RankedAsOf = None,
    json: Json = False,
) -> None:
    """Find the passages that together answer a question, with no language model."""
    await warn_if_absent(graph)
    found = await graph.retrieve(" ".join(question), limit=limit, as_of=as_of, **within.arguments())
    if json:
        say_json(found)
        return
    for number, item in enumerate(found.items, 1):
        place = [item.title and item.document, item.date, item.page and f"page {item.page}", f"{item.start}-{item.end}"]
        via = f"; via {brief(' → '.join(item.via))}" if item.via else ""
        remark = f"  {', '.join(map(str, filter(None, place)))}{via}"
        say(f"[{number}] ", (brief(item.title or item.document), "bold"), (remark, "dim"))
        say("    " + brief(item.text, _LONGEST_PASSAGE))
        for fact in (each for each in item.statements if as_of and each.said.in_words()):
            say(("      " + brief(fact.fact, 400), "cyan"), (f"  {fact.said.rank or 'not then'}", "dim"))
    if found.message:
        warn(found.message)
    elif not found.vectors_ready:
        warn("Some passages have no vector yet, and were found by their words and names only.")


@command()
async def ask(
    graph: Graph, question: Sequence[str], *, within: Within, as_of: RankedAsOf = None, json: Json = False
) -> None:
    """Answer a question from the documents, citing passages and facts."""
    await warn_if_absent(graph)
    answer = await graph.ask(" ".join(question), as_of=as_of, **within.arguments())
    if json:
        say_json(answer)
        return
    say(answer.text)
    for citation in answer.citations:
        say(f"  [{citation.number}] ", (brief(citation.fact), "bold"))
        say_evidence(citation.evidence, longest=_LONGEST_PASSAGE)


@command()
async def topics(graph: Graph, *, limit: int = 20, json: Json = False) -> None:
    """List the graph's themes, with their main entities and documents."""
    await warn_if_absent(graph)
    page = await graph.topics(limit=limit)
    if json:
        say_json(page)
        return
    for topic in page.items:
        size = f"  {counted(topic.size, 'entity', 'entities')} in {counted(topic.sources, 'document')}"
        say((f"{topic.number}. {brief(topic.label)}", "bold"), (size, "dim"))
        say("  entities: " + "; ".join(brief(entity.name, 60) for entity in topic.entities))
        say("  documents: " + "; ".join(brief(each.title or each.id, 60) for each in topic.documents))
        say_evidence(topic.evidence, most=1)
    if not page.total:
        warn("There are no topics: no two entities share a relation or a sentence.")
    elif page.total > len(page.items):
        warn(f"These are the largest of {page.total:,} topics. Raise --limit for more.")
