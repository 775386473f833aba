"""Throws away all that was derived from the record, and derives it again.

Users attach their own edges and properties to the nodes of a projection. So those nodes are left alone until the new
graph is complete, and are then changed in place.
"""

import secrets

from msgspec.structs import replace

from kgcore.identity.candidates import Contribution
from kgcore.identity.edits import StoredEdit
from kgcore.model.graph import Entity, Relation
from kgcore.record import lookup, name_index, schema
from kgcore.record.derive.incremental import Derivation
from kgcore.record.documents import read_run
from kgcore.record.migration.step import Batch, Step, current_contents, histories
from kgcore.record.passages import replace_passages
from kgcore.record.rows import Transaction, decode
from kgcore.record.schema import CONTRIBUTION, ENTITY, FORMER, RELATION, ShownEntity, ShownRelation, StoredRelation
from kgcore.record.versions import LatestActions
from kgcore.record.write.document_change import NewRun
from kgcore.stores.interface import ChunkedDocument, Difference

_FORMER_ENTITY, _FORMER_RELATION = FORMER + ENTITY, FORMER + RELATION
_BULK = 5000
# Format 1 listed each name's sources under "named/".
_NAME_TABLES = schema.SCOPE_EDITS, schema.NAME, "named/", schema.TERM


def _discard(tx: Transaction, _: Derivation, batch: Batch) -> None:
    for key, value in batch:
        tx.delete(key)
        if key.startswith(CONTRIBUTION):
            tx.difference.unlinked += _chunk_links(tx, key, value)
        elif key.startswith(RELATION):
            tx.put(FORMER + key, decode(value, ShownRelation).relation)
        elif key.startswith(ENTITY):
            # Its properties were not yet native ones.
            tx.put(FORMER + key, replace(decode(value, ShownEntity).entity, properties={}))


def _derive_edits(tx: Transaction, derivation: Derivation, batch: Batch) -> None:
    for _, value in batch:
        derivation.add_edit(decode(value, StoredEdit))
    _derive_unseen(tx, derivation)


def _derive_documents(tx: Transaction, derivation: Derivation, batch: Batch) -> None:
    for id, key in current_contents(tx, histories(batch)).items():
        derivation.set_document(id, key)
    _derive_unseen(tx, derivation)


def _index_passages(tx: Transaction, _: Derivation, batch: Batch) -> None:
    found = {history.document.id: history for history in histories(batch)}
    actions = tx.load({id: schema.actions_key(id) for id in found}, LatestActions)
    for id, history in found.items():
        if current := history.current(actions.get(id, LatestActions())):
            replace_passages(tx, id, NewRun.of(tx.workspace, current, *read_run(tx, current)).passages)


def _derive_unseen(tx: Transaction, derivation: Derivation) -> None:
    derivation.run()
    tx.difference = Difference(tx.difference.rows)


def _drop_former_relations(tx: Transaction, _: Derivation, batch: Batch) -> None:
    for key, value in _vanished(tx, batch):
        tx.delete(key)
        tx.difference.relations.append((decode(value, Relation), None))


def _drop_former_entities(tx: Transaction, _: Derivation, batch: Batch) -> None:
    """An entity whose id has changed leaves its node to a successor of its name that has none."""
    for key, value in _vanished(tx, batch):
        former = decode(value, Entity)
        tx.delete(key)
        tx.put(schema.VECTOR + former.id, secrets.token_hex(8))
        named = lookup.load_entities(tx, name_index.exact_matches(tx, former.name))
        keys = (_FORMER_ENTITY + id for id, shown in named.items() if shown.entity.family == former.family)
        if heir := next((key for key in keys if tx.get(key, Entity) is None), None):
            tx.put(heir, former)
        else:
            tx.difference.entities.append((former, None))


def _vanished(tx: Transaction, batch: Batch) -> Batch:
    present = tx.load({key: key.removeprefix(FORMER) for key, _ in batch}, object)
    return [(key, value) for key, value in batch if key not in present]


def _project(tx: Transaction, _: Derivation, batch: Batch) -> None:
    tx.fetch(FORMER + key for key, _ in batch)
    for key, value in batch:
        if key.startswith(ENTITY):
            tx.difference.entities.append((tx.get(FORMER + key, Entity), decode(value, ShownEntity).entity))
        else:
            stored = decode(value, StoredRelation)
            tx.difference.relations.append((tx.get(FORMER + key, Relation), stored.relation))
            tx.difference.periods[stored.relation.id] = sorted(stored.tally.periods)
        tx.delete(FORMER + key)


def _project_metadata(tx: Transaction, _: Derivation, batch: Batch) -> None:
    found = histories(batch)
    current = current_contents(tx, found)
    for each in (history.document for history in found if history.document.id in current):
        node = schema.document_node_id(tx.workspace, each.id)
        tx.difference.documents.append(ChunkedDocument(node, each.id, each.title, each.date, (), each.metadata, {}))


def _link_chunks(tx: Transaction, _: Derivation, batch: Batch) -> None:
    tx.difference.linked += (link for key, value in batch for link in _chunk_links(tx, key, value))


def _chunk_links(tx: Transaction, key: str, contribution: bytes) -> list[tuple[str, str]]:
    _, element, source = key.split("/", 2)
    node = schema.document_node_id(tx.workspace, source[1:])
    return [(element, schema.chunk_id(node, index)) for index in decode(contribution, Contribution).chunks]


STEPS = (
    *(Step(table, _discard, _BULK) for table in (*_NAME_TABLES, schema.COUNT, schema.SLOT, CONTRIBUTION)),
    *(Step(table, _discard) for table in (schema.FOOTPRINT, ENTITY, RELATION)),
    # Each edit is derived alone, as it was when it was made.
    Step(schema.EDIT, _derive_edits, size=1),
    Step(schema.DOCUMENT, _derive_documents),
    Step(schema.DOCUMENT, _index_passages),
    Step(_FORMER_RELATION, _drop_former_relations),
    Step(_FORMER_ENTITY, _drop_former_entities),
    Step(ENTITY, _project),
    Step(RELATION, _project),
    Step(schema.DOCUMENT, _project_metadata),
    Step(CONTRIBUTION, _link_chunks, _BULK),
)
