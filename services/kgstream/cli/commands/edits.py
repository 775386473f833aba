"""Commands that edit the graph, list the edits and undo them."""

import sys
from collections.abc import Collection, Sequence
from typing import Annotated, Any

import msgspec

from kgcore.errors import Rejected
from kgcore.model.graph import Edit
from kgcore.model.run import Help
from kgstream.cli.output.terminal import brief, say, say_json, table, warn
from kgstream.cli.output.workspace_hints import workspace_option
from kgstream.cli.parser import EntityName, Graph, Id, Json, command

Aliases = Annotated[Sequence[str], Help("add one; may be repeated", "NAME")]
Properties = Annotated[Sequence[str], Help("set one; may be repeated", "KEY=VALUE")]


class Stated(msgspec.Struct, frozen=True, kw_only=True):
    from_: Annotated[str | None, Help("2015, 2015-06 or 2015-06-30; in an edit, '' clears a field", "DATE")] = None
    until: Annotated[str | None, Help(metavar="DATE")] = None
    at: Annotated[str | None, Help("when it happened or was measured", "DATE")] = None
    status: Annotated[str | None, Help(metavar="{ended,ending,planned,denied,alleged}")] = None
    qualifier: Annotated[Sequence[str], Help("may be repeated; together they replace the others", "KEY=TEXT")] = ()

    def arguments(self) -> dict[str, Any]:
        free = _properties([pair for pair in self.qualifier if pair]) if self.qualifier else None
        return {"since": self.from_, "until": self.until, "at": self.at, "status": self.status, "qualifiers": free}


async def _announce(graph: Graph, edit: Edit) -> None:
    ids, scope = " ".join((*edit.entities, *edit.relations)), workspace_option(graph)
    say(brief(edit.summary, 1000), (f"  {ids}  (`kgstream undo {edit.id}{scope}` takes it back)", "dim"))
    await graph.update_index()


def _properties(pairs: Sequence[str]) -> dict[str, str]:
    if bad := [pair for pair in pairs if "=" not in pair]:
        raise Rejected("bad_property", f"A property or a qualifier is KEY=VALUE, not {bad[0]!r}.")
    return dict(pair.split("=", 1) for pair in pairs)


def _kept(present: Collection[str], dropped: Sequence[str], what: str) -> list[str]:
    if unknown := [each for each in dropped if each not in present]:
        listed = ", ".join(map(repr, present)) or "none"
        raise Rejected("bad_edit", f"The entity has no {what} {unknown[0]!r}. It has: {listed}.")
    return [each for each in present if each not in dropped]


@command("entity create")
async def create_entity(
    graph: Graph, name: str, *, type: str, description: str = "", alias: Aliases = (), property: Properties = ()
) -> None:
    """Create an entity."""
    edits, properties = graph.workspace.edits, _properties(property)
    edit = edits.create_entity(name, type, description=description, aliases=alias, properties=properties)
    await _announce(graph, edit)


@command("entity edit")
async def update_entity(
    graph: Graph,
    entity: EntityName,
    *,
    name: str | None = None,
    type: str | None = None,
    description: str | None = None,
    alias: Aliases = (),
    property: Properties = (),
    drop_alias: Annotated[Sequence[str], Help(metavar="NAME")] = (),
    drop_property: Annotated[Sequence[str], Help(metavar="KEY")] = (),
) -> None:
    """Change an entity."""
    found, aliases, properties = graph.workspace.graph.resolve(entity), None, None
    if alias or drop_alias:
        aliases = [*_kept(found.aliases, drop_alias, "alias"), *alias]
    if property or drop_property:
        kept = _kept(found.properties, drop_property, "property")
        properties = {key: found.properties[key] for key in kept} | _properties(property)
    edit = graph.workspace.edits.update_entity(
        found.id, name=name, type=type, description=description, aliases=aliases, properties=properties
    )
    await _announce(graph, edit)


@command("entity delete")
async def delete_entity(graph: Graph, entity: EntityName) -> None:
    """Delete an entity and its relations."""
    await _announce(graph, graph.workspace.edits.delete_entity(entity))


@command("relation create")
async def create_relation(graph: Graph, source: str, type: str, target: str, *, description: str = "") -> None:
    """Create a relation."""
    await _announce(graph, graph.workspace.edits.create_relation(source, target, type, description=description))


@command("relation edit")
async def update_relation(
    graph: Graph, relation: Id, *, type: str | None = None, description: str | None = None, reverse: bool = False
) -> None:
    """Change a relation; `show` gives its id. `--reverse` swaps its source and its target."""
    edit = graph.workspace.edits.update_relation(relation, type=type, description=description, reverse=reverse)
    await _announce(graph, edit)


@command("relation delete")
async def delete_relation(graph: Graph, relation: Id) -> None:
    """Delete a relation."""
    await _announce(graph, graph.workspace.edits.delete_relation(relation))


@command("statement create")
async def create_statement(graph: Graph, relation: str, stated: Stated) -> None:
    """Add a statement to a relation."""
    await _announce(graph, graph.workspace.edits.create_statement(relation, **stated.arguments()))


@command("statement edit")
async def update_statement(graph: Graph, relation: str, id: str, stated: Stated) -> None:
    """Change a statement; `show` gives both ids."""
    await _announce(graph, graph.workspace.edits.update_statement(relation, id, **stated.arguments()))


@command("statement delete")
async def delete_statement(graph: Graph, relation: str, id: str) -> None:
    """Delete a statement."""
    await _announce(graph, graph.workspace.edits.delete_statement(relation, id))


@command("value create")
async def create_value(graph: Graph, entity: EntityName, key: str, value: str, stated: Stated) -> None:
    """Add a value to an entity."""
    await _announce(graph, graph.workspace.edits.create_value(entity, key, value, **stated.arguments()))


@command("value edit")
async def update_value(
    graph: Graph, entity: EntityName, id: str, stated: Stated, *, key: str | None = None, value: str | None = None
) -> None:
    """Change a value; `show` gives its id."""
    await _announce(graph, graph.workspace.edits.update_value(entity, id, key=key, value=value, **stated.arguments()))


@command("value delete")
async def delete_value(graph: Graph, entity: EntityName, id: str) -> None:
    """Delete a value."""
    await _announce(graph, graph.workspace.edits.delete_value(entity, id))


@command()
async def merge(graph: Graph, survivor: EntityName, others: Sequence[str]) -> None:
    """Make entities one; the first keeps its name."""
    await _announce(graph, graph.workspace.edits.merge(survivor, others))


@command()
async def split(
    graph: Graph,
    entity: EntityName,
    documents: Sequence[str],
    *,
    name: Annotated[str | None, Help("of the new entity")] = None,
) -> None:
    """Give what some documents say of an entity an entity of its own."""
    await _announce(graph, graph.workspace.edits.split(entity, documents, name=name))


@command()
async def dismiss(graph: Graph, first: str, second: str) -> None:
    """Turn a suggested merge down."""
    await _announce(graph, graph.workspace.edits.dismiss(first, second))


@command()
async def undo(graph: Graph, edit: Id) -> None:
    """Undo an edit."""
    graph.workspace.edits.undo(edit)
    say(f"undid edit {edit}")
    await graph.update_index()


@command()
async def suggestions(graph: Graph, entity: str | None = None, *, limit: int = 20, json: Json = False) -> None:
    """List entities that may be one thing."""
    found = await graph.suggestions(entity, limit=limit)
    if json:
        say_json(found)
    elif found:
        rows = (
            [one.first.name, one.second.name, f"{one.score:.2f}", f"{one.first.id} {one.second.id}"] for one in found
        )
        table(["entity", "may also be", "similarity", "ids"], rows)
        warn("Accept one with `kgstream merge ID ID`, or turn it down with `kgstream dismiss ID ID`.")
    else:
        warn("There is nothing to suggest.")


@command()
async def edits(graph: Graph, *, json: Json = False) -> None:
    """List your edits."""
    found = graph.workspace.edits.page(limit=sys.maxsize).items
    if json:
        say_json(found)
    else:
        table(["edit", "kind", ""], ([edit.id, edit.kind, edit.summary] for edit in found))
