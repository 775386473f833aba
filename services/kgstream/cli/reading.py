"""Searching and reading the graph."""

from argparse import Namespace

from kgstream.api import AsyncKnowledgeGraph
from kgstream.cli.facts import say_evidence, say_relation
from kgstream.cli.scope import warn_if_absent
from kgstream.cli.terminal import counted, one_line, say, say_json, table, warn


async def search(graph: AsyncKnowledgeGraph, arguments: Namespace) -> None:
    warn_if_absent(graph)
    hits = await graph.search(" ".join(arguments.text), limit=arguments.limit)
    if arguments.json:
        say_json(hits)
    elif hits:
        rows = (
            [
                hit.entity.name,
                hit.entity.type,
                f"{hit.matched} {hit.score:.2f}",
                hit.entity.id,
                one_line(hit.entity.description, 80),
            ]
            for hit in hits
        )
        table(["name", "type", "matched by", "id", "description"], rows)
    else:
        warn("Nothing was found.")


async def show(graph: AsyncKnowledgeGraph, arguments: Namespace) -> None:
    found = await graph.show(arguments.entity, limit=arguments.limit)
    if arguments.json:
        say_json(found)
        return
    entity, around = found.entity, found.around
    remark = f"  {entity.id}, in {counted(entity.sources, 'document')}" + (", edited by you" if entity.edited else "")
    say((one_line(entity.name), "bold"), f" ({one_line(entity.type)})", (remark, "dim"))
    details = {"also": "; ".join(entity.aliases), "description": entity.description}
    for name, value in (*details.items(), *entity.properties.items()):
        if value:
            say("  " + one_line(f"{name}: {value}", 1000))
    say_evidence(entity.evidence, most=3)
    relations = [relation for relation in around.relations if entity.id in (relation.source, relation.target)]
    say((f"\n{counted(len(relations), 'relation')}", "bold"), " (raise --limit for more)" if around.truncated else "")
    entities = {one.id: one for one in around.entities}
    for relation in relations:
        say_relation(relation, entities)


async def paths(graph: AsyncKnowledgeGraph, arguments: Namespace) -> None:
    found = await graph.paths(arguments.source, arguments.target, max_hops=arguments.max_hops)
    if arguments.json:
        say_json(found)
        return
    for path in found:
        say((" · ".join(one_line(entity.name) for entity in path.entities), "bold"))
        for relation in path.relations:
            say_relation(relation, {entity.id: entity for entity in path.entities})
    if not found:
        warn(f"There is no path of up to {arguments.max_hops} hops.")


async def ask(graph: AsyncKnowledgeGraph, arguments: Namespace) -> None:
    warn_if_absent(graph)
    answer = await graph.ask(" ".join(arguments.question))
    if arguments.json:
        say_json(answer)
        return
    say(answer.text)
    for citation in answer.citations:
        say(f"  [{citation.number}] ", (one_line(citation.fact), "bold"))
        say_evidence(citation.evidence)
