"""Updates the derived rows after documents or edits have changed, reading only what the change touches.

The result must equal a derivation from scratch. A source is a document or an edit, and its footprint records what it
last added. A name's root is the name that identifies its entity. docs/derivation.md has a worked example.

1. Subtract the changed sources' footprints from the counts of the names, and add the names that they use now.
2. Recompute the roots of those names. Every other source that uses a name whose root has changed is affected too.
3. Recompute each affected source's contributions to entities and relations, and compare them with its footprint.
4. Materialize the entities and relations whose contributions differ.
"""

from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator
from contextlib import contextmanager
from hashlib import blake2b
from itertools import chain

from kgcore.identity.candidates import Contribution
from kgcore.identity.contributions import Contributor, DocumentSource, EditSource, Extracted, Placement
from kgcore.identity.edits import StoredEdit, edit_scope
from kgcore.identity.linking import Name, document_scope, split_scope
from kgcore.record import schema
from kgcore.record.derive.materialize import Materializer
from kgcore.record.derive.name_states import NameStates
from kgcore.record.rows import Rows, Transaction, encode, under
from kgcore.record.schema import DOCUMENT_SOURCE, EDIT, FOOTPRINT, SCOPE_EDITS, SourceFootprint, State
from kgcore.stores.interface import FORMAT


class Derivation:
    """Report the changes, then call `run`. It updates the totals in `state`, which the caller stores."""

    def __init__(self, tx: Transaction, state: State) -> None:
        self._tx = tx
        self._state = state
        self._names = NameStates(tx)
        # This maps a document to the key of its current version's content, which is empty if it has left the graph.
        self._content_keys: dict[str, str] = {}
        self._changed: set[str] = set()

    def set_document(self, document: str, content_key: str) -> None:
        self._content_keys[DOCUMENT_SOURCE + document] = content_key
        self._changed.add(DOCUMENT_SOURCE + document)

    def add_edit(self, edit: StoredEdit) -> None:
        self._mark_affected(edit, present=True)
        edit.enter(self._names.states)
        self._tx.put(EDIT + schema.numbered(edit.number), edit, schema.edit_entry(edit.kind, edit.number))

    def drop_edit(self, edit: StoredEdit) -> None:
        self._mark_affected(edit, present=False)
        edit.leave(self._names.states)
        self._tx.delete(EDIT + schema.numbered(edit.number))

    def drop_edits_in(self, scope: str) -> None:
        for number in self._tx.get(SCOPE_EDITS + scope, list[int]) or ():
            if edit := self._edits([number]).get(number):
                self.drop_edit(edit)
                if rest := edit.without(set(), scope):
                    self.add_edit(rest)
                elif edit.kind == "split":
                    self.drop_edits_in(split_scope(number))

    def drop_edits_of(self, names: set[Name]) -> None:
        (keys,) = self._tx.scan([under(EDIT)], values=False) if names else ([],)
        for edit in self._tx.load({key: key for key, _ in keys}, StoredEdit).values():
            # A split is erased only with the documents that it moves.
            if not edit.moved and not names.isdisjoint(edit.anchors):
                self.drop_edit(edit)
                if rest := edit.without(names):
                    self.add_edit(rest)

    def run(self) -> None:
        if not self._changed:
            return
        footprints, sources = self._load(self._changed)
        names = self._names
        touched = {name for source in sources.values() for name in source.names}
        touched.update(name for before in footprints.values() for name in before.uses)
        touched.update(alias for key in sources for _, alias in footprints[key].statements + sources[key].statements)
        names.touch(touched)
        for key, source in sources.items():
            names.count(footprints[key].uses, footprints[key].statements, -1)
            names.count(source.uses, source.statements, 1)

        more_footprints, more_sources = self._load(self._sources_of(names.update_roots()) - self._changed)
        footprints |= more_footprints
        sources |= more_sources
        names.load({name for source in sources.values() for name in source.names})

        materializer = Materializer(self._tx, self._state)
        for key, source in sources.items():
            placement = source.place(names.states, self._edits_in)
            self._replace_footprint(key, footprints[key], source, placement, materializer)
        materializer.update()
        self._changed.clear()

    def _mark_affected(self, edit: StoredEdit, *, present: bool) -> None:
        self._names.touch(edit.anchors)
        self._changed.add(schema.EDIT_SOURCE + schema.numbered(edit.number))
        self._changed.update(DOCUMENT_SOURCE + document for document, _ in edit.moved)
        if edit.statement:
            origin = schema.EDIT_SOURCE + schema.numbered(edit.origin)
            self._changed.add(origin if edit.document is None else DOCUMENT_SOURCE + edit.document)
        elif edit.is_rule:
            self._changed |= self._sources_of(edit.names) & self._sources_of(edit.others)
        elif edit.kind == "delete_entity":
            self._changed |= self._sources_of(edit.names)
        anchored = self._tx.load({scope: SCOPE_EDITS + scope for scope in edit.scopes}, set[int])
        for scope in edit.scopes:
            numbers = anchored.get(scope, set())
            numbers = numbers | {edit.number} if present else numbers - {edit.number}
            self._tx.put(SCOPE_EDITS + scope, sorted(numbers) or None)

    def _sources_of(self, names: Iterable[Name]) -> set[str]:
        found = self._tx.scan([under(_sources_prefix(name)) for name in names], values=False)
        return {key.split("/", 2)[2] for rows in found for key, _ in rows}

    def _edits(self, numbers: Iterable[int]) -> dict[int, StoredEdit]:
        return self._tx.load({number: EDIT + schema.numbered(number) for number in numbers}, StoredEdit)

    def _edits_in(self, scopes: Iterable[str]) -> Iterable[StoredEdit]:
        anchored = self._tx.load({scope: SCOPE_EDITS + scope for scope in scopes}, list[int])
        return self._edits(chain(*anchored.values())).values()

    def _load(self, keys: Collection[str]) -> tuple[dict[str, SourceFootprint], dict[str, Contributor]]:
        tx = self._tx
        own = {key: int(key[1:]) for key in keys if key[0] == schema.EDIT_SOURCE}
        scopes = {key: SCOPE_EDITS + (edit_scope(own[key]) if key in own else document_scope(key[1:])) for key in keys}
        tx.fetch([*scopes.values(), *(FOOTPRINT + key for key in keys)])
        footprints = defaultdict(SourceFootprint, tx.load({key: FOOTPRINT + key for key in keys}, SourceFootprint))
        anchored = tx.load(scopes, list[int])
        edits = self._edits({*own.values(), *(number for numbers in anchored.values() for number in numbers)})
        about = {key: [edits[number] for number in anchored.get(key, ())] for key in keys}
        documents = (key for key in keys if key not in own)
        contents = {key: row for key in documents if (row := self._content_keys.setdefault(key, footprints[key].body))}

        sources = {key: Contributor() for key in keys}
        sources |= {key: EditSource(edits[number], about[key]) for key, number in own.items() if number in edits}
        for key, extracted in tx.load(contents, Extracted).items():
            sources[key] = DocumentSource(key[1:], extracted, about[key])
        return {key: footprints[key] for key in keys}, sources

    def _replace_footprint(
        self, key: str, before: SourceFootprint, source: Contributor, placement: Placement, materializer: Materializer
    ) -> None:
        tx, workspace = self._tx, self._tx.workspace
        now = SourceFootprint(self._content_keys.get(key, ""), source.uses, source.statements, sorted(source.names))

        def contribute(element: str, contribution: Contribution, was: str | None) -> str:
            value = encode(contribution)
            checksum = blake2b(value, digest_size=8).hexdigest()
            if checksum != was:
                materializer.contribute(element, key, contribution, value, replaces=was is not None)
            return checksum

        for root, contribution in placement.entities.items():
            id = materializer.entity(root)
            now.entities[id] = contribute(id, contribution, before.entities.get(id))
        for triple, contribution in placement.relations.items():
            id = schema.relation_id(workspace, triple)
            ends = materializer.relation(id, triple)
            was = before.relations.get(id)
            now.relations[id] = (contribute(id, contribution, was[0] if was else None), *ends)
        for element in (*before.entities.keys() - now.entities.keys(), *before.relations.keys() - now.relations.keys()):
            materializer.retract(element, key)

        for name in set(before.names) - source.names:
            tx.delete(_sources_prefix(name) + key)
        for name in source.names.difference(before.names):
            tx.put(_sources_prefix(name) + key, b"0")
        tx.put(FOOTPRINT + key, now if source.names else None)


@contextmanager
def update_record(rows: Rows, prefetch: Iterable[str] = ()) -> Iterator[tuple[Transaction, State, Derivation]]:
    """Holds the workspace's lock. On leaving, it derives the graph and commits it together with the change."""
    with rows.write_transaction() as tx:
        tx.fetch([schema.STATE, *prefetch])
        if (state := tx.get(schema.STATE, State)) is None:
            state = State()
            tx.put(schema.FORMAT, FORMAT)
        derivation = Derivation(tx, state)
        yield tx, state, derivation
        derivation.run()
        tx.put(schema.STATE, state)


def _sources_prefix(name: Name) -> str:
    return schema.name_key(name) + "/"
