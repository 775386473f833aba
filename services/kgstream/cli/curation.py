"""The user's own edits."""

from argparse import Namespace

from kgcore.errors import Rejected
from kgcore.model.graph import Edit
from kgstream.api import AsyncKnowledgeGraph
from kgstream.cli.terminal import one_line, say, say_json, table, warn


def _done(edit: Edit) -> None:
    ids = " ".join((*edit.entities, *edit.relations))
    say(one_line(edit.summary, 1000), (f"  {ids}  (`kgstream undo {edit.id}` takes it back)", "dim"))


def _properties(pairs: list[str] | None) -> dict[str, str] | None:
    if pairs and (bad := [pair for pair in pairs if "=" not in pair]):
        raise Rejected("bad_property", f"A property is KEY=VALUE, not {bad[0]!r}.")
    return None if pairs is None else dict(pair.split("=", 1) for pair in pairs)


async def create_entity(graph: AsyncKnowledgeGraph, arguments: Namespace) -> None:
    _done(
        graph.workspace.edits.create_entity(
            arguments.name,
            arguments.type,
            description=arguments.description or "",
            aliases=arguments.aliases or (),
            properties=_properties(arguments.properties),
        )
    )


async def update_entity(graph: AsyncKnowledgeGraph, arguments: Namespace) -> None:
    changes = {name: getattr(arguments, name) for name in ("name", "type", "description", "aliases")}
    _done(
        graph.workspace.edits.update_entity(arguments.entity, **changes, properties=_properties(arguments.properties))
    )


async def delete_entity(graph: AsyncKnowledgeGraph, arguments: Namespace) -> None:
    _done(graph.workspace.edits.delete_entity(arguments.entity))


async def create_relation(graph: AsyncKnowledgeGraph, arguments: Namespace) -> None:
    edits = graph.workspace.edits
    _done(edits.create_relation(arguments.source, arguments.target, arguments.type, description=arguments.description))


async def update_relation(graph: AsyncKnowledgeGraph, arguments: Namespace) -> None:
    edits = graph.workspace.edits
    _done(edits.update_relation(arguments.relation, type=arguments.type, description=arguments.description))


async def delete_relation(graph: AsyncKnowledgeGraph, arguments: Namespace) -> None:
    _done(graph.workspace.edits.delete_relation(arguments.relation))


async def merge(graph: AsyncKnowledgeGraph, arguments: Namespace) -> None:
    _done(graph.workspace.edits.merge(arguments.survivor, arguments.others))


async def split(graph: AsyncKnowledgeGraph, arguments: Namespace) -> None:
    _done(graph.workspace.edits.split(arguments.entity, arguments.documents, name=arguments.name))


async def dismiss(graph: AsyncKnowledgeGraph, arguments: Namespace) -> None:
    _done(graph.workspace.edits.dismiss(arguments.first, arguments.second))


async def undo(graph: AsyncKnowledgeGraph, arguments: Namespace) -> None:
    graph.workspace.edits.undo(arguments.edit)
    say(f"undid edit {arguments.edit}")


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
