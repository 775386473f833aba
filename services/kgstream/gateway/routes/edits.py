"""Routes for the user's edits, which outlive re-extraction and can be undone. Bodies give entities by id or name."""

from typing import Annotated, Literal

from fastapi import Request
from pydantic import Field

from kgcore.errors import Conflict
from kgcore.model.graph import Edit, Page
from kgcore.model.statement import StatementStatus
from kgstream.gateway.parameters import Body, Graph, Name, Paging, Text
from kgstream.gateway.routing import Routes

route = Routes("edits")

Names = Annotated[list[Name], Field(max_length=1000)]
SomeNames = Annotated[list[Name], Field(min_length=1, max_length=1000)]
Properties = Annotated[dict[Name, Text], Field(max_length=1000)]


class NewEntity(Body):
    name: Name
    type: Name
    description: Text = ""
    aliases: Names = Field(default_factory=list)
    properties: Properties = Field(default_factory=dict)


class EntityChange(Body):
    """A field that is left out stays as it is."""

    name: Name | None = None
    type: Name | None = None
    description: Text | None = None
    aliases: Names | None = None
    properties: Properties | None = None


class NewRelation(Body):
    source: Name
    target: Name
    type: Name
    description: Text = ""


class RelationChange(Body):
    """A field that is left out stays as it is. `reverse` swaps the source and the target."""

    type: Name | None = None
    description: Text | None = None
    reverse: bool = False


class Stated(Body):
    """A date is 2015, 2015-06 or 2015-06-30. In a change, a field that is left out stays, and "" clears one."""

    since: Text | None = Field(default=None, alias="from")
    until: Text | None = None
    at: Text | None = None
    status: Literal[StatementStatus, ""] | None = None
    qualifiers: Properties | None = None


class NewValue(Stated):
    key: Name
    value: Text


class ValueChange(Stated):
    key: Name | None = None
    value: Text | None = None


class Merge(Body):
    survivor: Name
    others: SomeNames


class Split(Body):
    """What `documents` say of `entity` becomes an entity of its own."""

    entity: Name
    documents: SomeNames
    name: Name | None = None


class Pair(Body):
    first: Name
    second: Name


@route("POST", "/graph/entities", status=201)
def create_entity(graph: Graph, body: NewEntity) -> Edit:
    """Add an entity of your own."""
    return graph.workspace.edits.create_entity(**body.model_dump())


@route("PUT", "/graph/entities/{id}")
def update_entity(graph: Graph, id: Name, body: EntityChange) -> Edit:
    """Change an entity. Its id may change too; the edit names the new one."""
    return graph.workspace.edits.update_entity(id, **body.model_dump())


@route("DELETE", "/graph/entities/{id}")
def delete_entity(graph: Graph, id: Name) -> Edit:
    """Delete an entity and its relations."""
    return graph.workspace.edits.delete_entity(id)


@route("POST", "/graph/relations", status=201)
def create_relation(graph: Graph, body: NewRelation) -> Edit:
    """Add a relation of your own, with confidence 1.0."""
    return graph.workspace.edits.create_relation(**body.model_dump())


@route("PUT", "/graph/relations/{id}")
def update_relation(graph: Graph, id: Name, body: RelationChange) -> Edit:
    """Change a relation's type, description or direction."""
    return graph.workspace.edits.update_relation(id, **body.model_dump())


@route("DELETE", "/graph/relations/{id}")
def delete_relation(graph: Graph, id: Name) -> Edit:
    """Delete a relation."""
    return graph.workspace.edits.delete_relation(id)


@route("POST", "/graph/relations/{id}/statements", status=201)
def create_statement(graph: Graph, id: Name, body: Stated) -> Edit:
    """Add a statement of your own to a relation."""
    return graph.workspace.edits.create_statement(id, **body.model_dump())


@route("PUT", "/graph/relations/{id}/statements/{statement}")
def update_statement(graph: Graph, id: Name, statement: Name, body: Stated) -> Edit:
    """Change a statement. One that becomes denied or planned moves to another relation, which the edit names."""
    return graph.workspace.edits.update_statement(id, statement, **body.model_dump())


@route("DELETE", "/graph/relations/{id}/statements/{statement}")
def delete_statement(graph: Graph, id: Name, statement: Name) -> Edit:
    """Delete a statement. An extracted relation goes with its last one."""
    return graph.workspace.edits.delete_statement(id, statement)


@route("POST", "/graph/entities/{id}/values", status=201)
def create_value(graph: Graph, id: Name, body: NewValue) -> Edit:
    """Add a value of your own to an entity."""
    return graph.workspace.edits.create_value(id, **body.model_dump())


@route("PUT", "/graph/entities/{id}/values/{value}")
def update_value(graph: Graph, id: Name, value: Name, body: ValueChange) -> Edit:
    """Change a value."""
    return graph.workspace.edits.update_value(id, value, **body.model_dump())


@route("DELETE", "/graph/entities/{id}/values/{value}")
def delete_value(graph: Graph, id: Name, value: Name) -> Edit:
    """Delete a value."""
    return graph.workspace.edits.delete_value(id, value)


@route("POST", "/graph/merge")
def merge_entities(graph: Graph, body: Merge) -> Edit:
    """Move the relations, names and evidence of `others` to `survivor`. Relations among them are dropped."""
    return graph.workspace.edits.merge(body.survivor, body.others)


@route("POST", "/graph/split")
def split_entity(graph: Graph, body: Split) -> Edit:
    """Separate two things that share a name. Each fact follows its document."""
    return graph.workspace.edits.split(body.entity, body.documents, name=body.name)


@route("POST", "/graph/suggestions/dismiss")
def dismiss_suggestion(graph: Graph, body: Pair) -> Edit:
    """Stop suggesting that two entities are one. To accept a suggestion, merge them."""
    return graph.workspace.edits.dismiss(body.first, body.second)


@route("GET", "/graph/edits")
def list_edits(graph: Graph, paging: Paging) -> Page[Edit]:
    """The edits in force."""
    return graph.workspace.edits.page(**paging)


@route("DELETE", "/graph/edits/{id}", status=204)
def undo_edit(request: Request, graph: Graph, id: Name) -> None:
    """Undo one edit, unless later ones rest on it."""
    request.app.state.last_undone[graph.name] = graph.workspace.edits.undo(id)


@route("POST", "/graph/edits/{id}/redo")
def redo_edit(request: Request, graph: Graph, id: Name) -> Edit:
    """Take back the last undo that this gateway made, if the workspace has not changed since."""
    undone = request.app.state.last_undone.get(graph.name)
    if undone is None or str(undone.edit.number) != id:
        raise Conflict("cannot_redo", "Only the last undo can be taken back. Make the edit again.")
    return graph.workspace.edits.redo(undone)
