"""The user's edits as they are stored: anchored to names, so that they outlive re-extraction."""

from collections.abc import Mapping, Set
from typing import Literal

import msgspec

from kgcore.identity.candidates import Patch, Said
from kgcore.identity.linking import Name, NameState, count_spellings, document_scope, pair_scope, scope_of
from kgcore.model.statement import StatementStatus

Kind = Literal[
    "create_entity",
    "update_entity",
    "delete_entity",
    "create_relation",
    "update_relation",
    "delete_relation",
    "create_statement",
    "update_statement",
    "delete_statement",
    "create_value",
    "update_value",
    "delete_value",
    "merge",
    "split",
    "dismiss",
]


class Revision(msgspec.Struct, frozen=True, kw_only=True, omit_defaults=True):
    """What an edit sets on a statement or a value. None leaves a field alone, and an empty text clears it."""

    key: str | None = None
    value: str | None = None
    since: str | None = None
    until: str | None = None
    at: str | None = None
    status: StatementStatus | Literal[""] | None = None
    free: dict[str, str] | None = None

    def applied_to(self, said: Said, edit: int) -> Said:
        given = {name: value for name, value in msgspec.structs.asdict(self).items() if value is not None}
        changes = {name: None if value == "" else value for name, value in given.items()}
        return msgspec.structs.replace(said, edit=edit, end_edited=said.end_edited or "until" in changes, **changes)


def edit_scope(edit: int) -> str:
    return f"edit {edit}"


class StoredEdit(msgspec.Struct, frozen=True, kw_only=True, omit_defaults=True):
    number: int
    kind: Kind
    summary: str
    # The names of the entity that the edit is about, or of a relation's source.
    names: tuple[Name, ...]
    # The names of a relation's target, of what is merged into the entity, or of the other entity of a dismissed pair.
    others: tuple[Name, ...] = ()
    patch: Patch | None = None
    # A split's mentions, each as its document and the name that the document gives it.
    moved: tuple[tuple[str, Name], ...] = ()
    # The relation before and after the edit.
    type: str = ""
    symmetric: bool = False
    new_type: str = ""
    new_symmetric: bool = False
    # If set, the relation is stored the other way round, as this inverse of `new_type`.
    inverse_type: str = ""
    # The id of the statement or value that is changed or deleted, and the document or the edit that gave it.
    statement: str = ""
    document: str | None = None
    origin: int = 0
    revision: Revision | None = None

    @property
    def anchors(self) -> set[Name]:
        return {*self.names, *self.others}

    @property
    def scopes(self) -> set[str]:
        """The scopes of the documents, splits, edits and pairs of names that the edit is anchored to."""
        scopes = {*map(scope_of, self.anchors), *(document_scope(document) for document, _ in self.moved)}
        if self.is_rule:
            scopes.update(pair_scope(name, other) for name in self.names for other in self.others)
        return (scopes | {self._revised_scope}) - {""}

    @property
    def _revised_scope(self) -> str:
        if self.document is not None:
            return document_scope(self.document)
        return edit_scope(self.origin) if self.origin else ""

    @property
    def is_rule(self) -> bool:
        """Whether the edit changes or deletes a relation that other sources claim."""
        return self.kind in ("update_relation", "delete_relation")

    def enter(self, states: Mapping[Name, NameState]) -> None:
        count_spellings(self.anchors, states, 1)
        for name in self.anchors:
            states[name].edits += 1
            states[name].rules += self.is_rule
        for numbers in self._lists(states):
            numbers.append(self.number)
        if self.kind in ("merge", "update_entity"):
            for other in self.others:
                for end in (self.names[0], other):
                    states[end].merges.append((self.number, self.names[0], other))

    def leave(self, states: Mapping[Name, NameState]) -> None:
        count_spellings(self.anchors, states, -1)
        for name in self.anchors:
            states[name].edits -= 1
            states[name].rules -= self.is_rule
            states[name].merges = [merge for merge in states[name].merges if merge[0] != self.number]
        for numbers in self._lists(states):
            numbers.remove(self.number)

    def _lists(self, states: Mapping[Name, NameState]) -> list[list[int]]:
        if self.kind == "create_entity":
            return [states[name].created for name in self.names]
        return [states[name].deleted for name in self.names] if self.kind == "delete_entity" else []

    def without(self, gone: Set[Name], scope: str | None = None) -> "StoredEdit | None":
        """Returns the edit without the names in `gone` and those in `scope`, or None if it then means nothing."""
        names = tuple(name for name in self.names if name not in gone and scope_of(name) != scope)
        others = tuple(name for name in self.others if name not in gone and scope_of(name) != scope)
        moved = tuple(mention for mention in self.moved if document_scope(mention[0]) != scope)
        if not names or (self.others and not others) or (self.moved and not moved) or self._revised_scope == scope:
            return None
        # The summary may quote a name that has gone.
        summary = self.summary if self.moved else self.kind.replace("_", " ").capitalize()
        return msgspec.structs.replace(self, names=names, others=others, moved=moved, summary=summary)
