"""Looks up entities, relations and documents by id or name, and suggests near matches for those that are missing."""

from collections.abc import Iterable
from difflib import get_close_matches

from kgcore.errors import Conflict, NotFound
from kgcore.model.graph import Entity, Relation
from kgcore.record import name_index, schema
from kgcore.record.rows import Transaction, decode, under
from kgcore.record.schema import DOCUMENT, ENTITY, RELATION, ShownEntity, ShownRelation, SourceFootprint
from kgcore.record.versions import DocumentHistory
from kgcore.stores.interface import Range
from kgcore.text.dates import parse_date
from kgcore.text.folding import fold_case, fold_text
from kgcore.text.names import same_name_key
from kgcore.text.sanitize import storable

_LISTED = 8
_MOST_IN_A_YEAR = 5000


def state_of(tx: Transaction) -> schema.State:
    return tx.get(schema.STATE, schema.State) or schema.State()


def load_entities(tx: Transaction, ids: Iterable[str]) -> dict[str, ShownEntity]:
    """Returns the entities that exist, in the order given."""
    return tx.load({id: ENTITY + storable(id) for id in ids}, ShownEntity)


def load_relations(tx: Transaction, ids: Iterable[str]) -> list[Relation]:
    found = tx.load({id: RELATION + storable(id) for id in ids}, ShownRelation)
    return [shown.relation for shown in found.values()]


def entity_by_id(tx: Transaction, id: str) -> ShownEntity:
    if found := load_entities(tx, [id]).get(id):
        return found
    raise _unknown_entity(tx, id)


def resolve(tx: Transaction, name_or_id: str) -> ShownEntity:
    """Finds the entity with that id, else the only one with that name, else the only one with that alias or date."""
    if found := load_entities(tx, [name_or_id]).get(name_or_id):
        return found
    matches = list(load_entities(tx, name_index.exact_matches(tx, name_or_id)).values())
    for key in (fold_text, fold_case):
        matches = [shown for shown in matches if key(shown.entity.name) == key(name_or_id)] or matches
    if not matches and (date := parse_date(name_or_id)):
        # However a date is written, its year is one of its words.
        in_year = load_entities(tx, (id for _, id in name_index.matches(tx, date[:4], _MOST_IN_A_YEAR)))
        matches = [one for one in in_year.values() if same_name_key(one.entity.name, one.entity.family) == date]
    if not matches:
        raise _unknown_entity(tx, name_or_id)
    if len(matches) > 1:
        listed = ", ".join(_label(shown.entity) for shown in matches[:_LISTED]) + ", ..." * (len(matches) > _LISTED)
        raise Conflict("ambiguous_entity", f"{name_or_id!r} names several entities. Give one's id: {listed}.")
    return matches[0]


def relation_by_id(tx: Transaction, id: str) -> Relation:
    if found := load_relations(tx, [id]):
        return found[0]
    near = ", ".join(decode(value, ShownRelation).relation.id for value in _with_like_id(tx, RELATION, id))
    hint = f" Did you mean {near}?" if near else ""
    raise NotFound("unknown_relation", f"There is no relation {id!r} in workspace {tx.workspace!r}.{hint}")


def footprint_of(tx: Transaction, document: str) -> SourceFootprint:
    if footprint := tx.get(schema.FOOTPRINT + schema.DOCUMENT_SOURCE + storable(document), SourceFootprint):
        return footprint
    history_of(tx, document)
    return SourceFootprint()


def _unknown_entity(tx: Transaction, text: str) -> NotFound:
    near = [decode(value, ShownEntity) for value in _with_like_id(tx, ENTITY, text)]
    near += load_entities(tx, name_index.near_matches(tx, text)).values()
    hint = f" Did you mean {', '.join(_label(shown.entity) for shown in near)}?" if near else ""
    return NotFound("unknown_entity", f"There is no entity {text!r} in workspace {tx.workspace!r}.{hint}")


def _with_like_id(tx: Transaction, table: str, id: str) -> list[bytes]:
    """Returns rows whose ids start like `id`, which may have been cut short or mistyped."""
    start = table + storable(id)[:6]
    found = tx.scan([Range(start, start + "z")], limit=3)[0] if len(id) >= 6 else []
    return [value for _, value in found]


def _label(entity: Entity) -> str:
    place = f", in {entity.evidence[0].document!r}" if entity.evidence else ""
    return f"{entity.name!r} ({entity.type}{place}: {entity.id})"


def history_of(tx: Transaction, id: str) -> DocumentHistory:
    id = storable(id)
    if history := tx.get(DOCUMENT + id, DocumentHistory):
        return history
    everything = under(DOCUMENT)
    nearby = [everything, *(Range(DOCUMENT + id[:length], everything.stop) for length in (len(id) - 2, len(id) // 2))]
    found = tx.scan(nearby, limit=300, values=False)
    (holding,) = tx.scan([everything], limit=3, containing=fold_text(id), values=False)
    alike = get_close_matches(id[:200], {key.removeprefix(DOCUMENT) for rows in found for key, _ in rows})
    near = dict.fromkeys([*alike, *(key.removeprefix(DOCUMENT) for key, _ in holding)])
    hint = f" Did you mean {', '.join(map(repr, near))}?" if near else ""
    raise NotFound("unknown_document", f"There is no document {id!r} in workspace {tx.workspace!r}.{hint}")
