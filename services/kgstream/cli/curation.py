"""The user's own edits."""

from argparse import Namespace
from collections.abc import Collection

from kgcore.errors import Rejected
from kgcore.model.graph import Edit
from kgstream.api import AsyncKnowledgeGraph
from kgstream.cli.scope import workspace_option
from kgstream.cli.terminal import one_line, say, say_json, table, warn


async def _done(graph: AsyncKnowledgeGraph, edit: Edit) -> None:
    ids, scope = " ".join((*edit.entities, *edit.relations)), workspace_option(graph)
    say(one_line(edit.summary, 1000), (f"  {ids}  (`kgstream undo {edit.id}{scope}` takes it back)", "dim"))
    await graph.update_index()


def _properties(pairs: list[str]) -> dict[str, str]:
    if bad := [pair for pair in pairs if "=" not in pair]:
        raise Rejected("bad_property", f"A property is KEY=VALUE, not {bad[0]!r}.")
    return dict(pair.split("=", 1) for pair in pairs)


def _kept(present: Collection[str], dropped: list[str], what: str) -> list[str]:
    if unknown := [each for each in dropped if each not in present]:
        listed = ", ".join(map(repr, present)) or "none"
        raise Rejected("bad_edit", f"The entity has no {what} {unknown[0]!r}. It has: {listed}.")
    return [each for each in present if each not in dropped]


async def create_entity(graph: AsyncKnowledgeGraph, arguments: Namespace) -> None:
    edit = graph.workspace.edits.create_entity(
        arguments.name,
        arguments.type,
        description=arguments.description or "",
        aliases=arguments.alias,
        properties=_properties(arguments.property),
    )
    await _done(graph, edit)


async def update_entity(graph: AsyncKnowledgeGraph, arguments: Namespace) -> None:
    entity = graph.workspace.graph.resolve(arguments.entity)
    changes = {name: getattr(arguments, name) for name in ("name", "type", "description")}
    if arguments.alias or arguments.drop_alias:
        changes["aliases"] = _kept(entity.aliases, arguments.drop_alias, "alias") + arguments.alias
    if arguments.property or arguments.drop_property:
        kept = _kept(entity.properties, arguments.drop_property, "property")
        changes["properties"] = {key: entity.properties[key] for key in kept} | _properties(arguments.property)
    await _done(graph, graph.workspace.edits.update_entity(entity.id, **changes))


async def delete_entity(graph: AsyncKnowledgeGraph, arguments: Namespace) -> None:
    await _done(graph, graph.workspace.edits.delete_entity(arguments.entity))


async def create_relation(graph: AsyncKnowledgeGraph, arguments: Namespace) -> None:
    edits = graph.workspace.edits
    edit = edits.create_relation(arguments.source, arguments.target, arguments.type, description=arguments.description)
    await _done(graph, edit)


async def update_relation(graph: AsyncKnowledgeGraph, arguments: Namespace) -> None:
    edits = graph.workspace.edits
    edit = edits.update_relation(arguments.relation, type=arguments.type, description=arguments.description)
    await _done(graph, edit)


async def delete_relation(graph: AsyncKnowledgeGraph, arguments: Namespace) -> None:
    await _done(graph, graph.workspace.edits.delete_relation(arguments.relation))


async def merge(graph: AsyncKnowledgeGraph, arguments: Namespace) -> None:
    await _done(graph, graph.workspace.edits.merge(arguments.survivor, arguments.others))


async def split(graph: AsyncKnowledgeGraph, arguments: Namespace) -> None:
    await _done(graph, graph.workspace.edits.split(arguments.entity, arguments.documents, name=arguments.name))


async def dismiss(graph: AsyncKnowledgeGraph, arguments: Namespace) -> None:
    await _done(graph, graph.workspace.edits.dismiss(arguments.first, arguments.second))


async def undo(graph: AsyncKnowledgeGraph, arguments: Namespace) -> None:
    graph.workspace.edits.undo(arguments.edit)
    say(f"undid edit {arguments.edit}")
    await graph.update_index()


async def suggestions(graph: AsyncKnowledgeGraph, arguments: Namespace) -> None:
    found = await graph.suggestions(arguments.entity, limit=arguments.limit)
    if arguments.json:
        say_json(found)
    elif found:
        rows = (
            [one.first.name, one.second.name, f"{one.score:.2f}", f"{one.first.id} {one.second.id}"] for one in found
        )
        table(["entity", "may also be", "similarity", "ids"], rows)
        warn("Accept one with `kgstream merge ID ID`, or turn it down with `kgstream dismiss ID ID`.")
    else:
        warn("There is nothing to suggest.")


async def edits(graph: AsyncKnowledgeGraph, arguments: Namespace) -> None:
    found: list[Edit] = []
    while page := graph.workspace.edits.page(offset=len(found), limit=500).items:
        found += page
    if arguments.json:
        say_json(found)
    else:
        table(["edit", "kind", ""], ([edit.id, edit.kind, edit.summary] for edit in found))
