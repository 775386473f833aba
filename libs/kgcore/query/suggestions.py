"""Pairs of entities that may be one thing. Similarity only proposes; the user merges or dismisses.

Vectors alone mislead, since descriptions fill most of them: Bergen and Oslo lie closer than one document's "Pierre" and
another's "Pierre Bezukhov". So pairs come from near vectors and from shared words, and the more two names have in
common, the less their vectors need to.
"""

import math
from collections import defaultdict
from collections.abc import Iterator, Mapping
from difflib import SequenceMatcher
from functools import cache, partial
from itertools import combinations

import msgspec

from kgcore.embedding.model import Vector
from kgcore.model.domain import PERSON, PLACE
from kgcore.model.graph import Entity
from kgcore.query.vector_index import VectorIndex
from kgcore.record.vector_queue import text_of
from kgcore.record.workspace import Workspace
from kgcore.text.acronyms import acronym, acronyms_of
from kgcore.text.dates import parse_date
from kgcore.text.folding import fold
from kgcore.text.lexicon import FUNCTION_WORDS, HEAD_NOUNS, LEGAL_FORMS, TITLES
from kgcore.text.name_conflicts import conflicting
from kgcore.text.names import agreeing, side_by_side, variant_key
from kgcore.text.nicknames import FORMAL_NAMES
from kgcore.text.words import folded_words, holds

MOST_COMPARED = 2000
NEAREST = 10
_NEIGHBOURS_READ = 200
# A word in more names than this tells nothing.
MOST_SHARING = 30
# The cosine that a pair needs depends on how its names are related. A name is nested in one that has all its words.
AGREEING, MISSPELLED, UNRELATED = 0.0, 0.6, 0.88
NESTED, NESTED_BY_FAMILY = 0.7, {PERSON: 0.1, PLACE: UNRELATED}
# One letter more or less in a full name reaches this ratio. Austria and Australia do not.
LIKE_SPELLING = 0.9


class Suggestion(msgspec.Struct, frozen=True):
    """`first` is the entity that should survive a merge. `score` is the cosine of the two vectors."""

    first: Entity
    second: Entity
    score: float


def suggest_merges(
    workspace: Workspace, index: VectorIndex, *, entity: str | None = None, limit: int = 20
) -> list[Suggestion]:
    """Suggests merges for one entity, or else among the `MOST_COMPARED` best-connected entities.

    Pairs whose names agree, or nearly agree and have a neighbour in common, come first. Then the closest vectors do.
    """
    chosen = workspace.graph.resolve(entity) if entity else None
    compared = _alike(workspace, index, chosen) if chosen else workspace.graph.entities(limit=MOST_COMPARED).items
    entities = {each.id: each for each in compared}
    if not (vectors := index.vectors(workspace, list(entities))):
        return []
    if chosen:
        pairs = {(chosen.id, id) for id in vectors if id != chosen.id and chosen.id in vectors}
    else:
        pairs = {*_near_vectors(vectors), *_sharing_a_key({id: entities[id] for id in vectors})}
    dismissed, neighbours = workspace.edits.dismissed(), cache(partial(_neighbours, workspace))
    cosines = {(a, b): float(vectors[a] @ vectors[b]) for a, b in sorted(pairs) if frozenset((a, b)) not in dismissed}
    sure, similar = list[Suggestion](), list[Suggestion]()
    for (a, b), cosine in sorted(cosines.items(), key=lambda item: -item[1]):
        least = _least_cosine(entities[a], entities[b], cosine)
        if least == MISSPELLED and b not in neighbours(a) and neighbours(a) & neighbours(b):
            least = AGREEING
        if cosine >= least:
            (sure if least == AGREEING else similar).append(_suggestion(entities[a], entities[b], cosine))
        if len(sure) >= limit:
            break
    return [*sure, *similar][: max(limit, 0)]


def _suggestion(a: Entity, b: Entity, cosine: float) -> Suggestion:
    first, second = sorted((a, b), key=lambda entity: (-entity.sources, -len(entity.name), entity.id))
    return Suggestion(first, second, round(min(cosine, 1.0), 4))


def _least_cosine(a: Entity, b: Entity, cosine: float) -> float:
    """Returns the cosine that the pair needs. The one that it has only spares the last and slowest checks."""
    families = {a.family, b.family}
    # Things that one sentence names side by side are rarely one, yet may share it as their description.
    shared = set(a.evidence) & set(b.evidence)
    if len(families) > 1 or a.name == b.name:
        # Models waver between a firm and its product, but not over who is a person.
        possible = PERSON not in families or families <= {PERSON, "other"}
        return AGREEING if possible and not shared and variant_key(a.name) == variant_key(b.name) else math.inf
    if conflicting(a.name, b.name):
        return math.inf
    if agreeing(a.name, b.name):
        return AGREEING
    if parse_date(a.name) != parse_date(b.name) or any(side_by_side(each.text, a.name, b.name) for each in shared):
        return math.inf
    if _has_alias(a, b.name) or _has_alias(b, a.name):
        return AGREEING
    mine, theirs = _distinctive_words(a.name), _distinctive_words(b.name)
    if a.family == PERSON:
        mine, theirs = ({FORMAL_NAMES.get(word, [word])[0] for word in words} for words in (mine, theirs))
    if mine and theirs and (mine <= theirs or theirs <= mine):
        return NESTED_BY_FAMILY.get(a.family, NESTED)
    if shared:
        return math.inf
    letters = SequenceMatcher(None, fold(a.name), fold(b.name))
    if all(ratio() >= LIKE_SPELLING for ratio in (letters.real_quick_ratio, letters.quick_ratio, letters.ratio)):
        return MISSPELLED
    if cosine < UNRELATED:
        return UNRELATED
    # Descriptions that are the same, or that name the other entity, bring unlike things close.
    same = a.description and a.description == b.description
    return math.inf if same or _description_names(a, b.name) or _description_names(b, a.name) else UNRELATED


def _neighbours(workspace: Workspace, id: str) -> set[str]:
    relations = workspace.graph.relations(entity=id, limit=_NEIGHBOURS_READ).items
    return {end for each in relations for end in (each.source, each.target)} - {id}


def _has_alias(entity: Entity, name: str) -> bool:
    return fold(name) in map(fold, entity.aliases)


def _description_names(entity: Entity, name: str) -> bool:
    return holds(folded_words(entity.description), folded_words(name))


def _alike(workspace: Workspace, index: VectorIndex, entity: Entity) -> list[Entity]:
    near = [other for other, _ in index.nearest(workspace, text_of(entity), 2 * NEAREST)]
    texts = [entity.name, *entity.aliases[:5], entity.name[:4], *sorted(_keys(entity.name))[:12]]
    return [entity, *near, *(other for text in texts for other in workspace.graph.find(text, limit=MOST_SHARING))]


def _near_vectors(vectors: Mapping[str, Vector]) -> Iterator[tuple[str, str]]:
    import numpy as np

    ids = sorted(vectors)
    matrix = np.stack([vectors[id] for id in ids])
    for row, scores in enumerate(matrix @ matrix.T):
        near = np.flatnonzero(scores >= NESTED)
        for other in near[np.argsort(-scores[near])[: NEAREST + 1]]:
            if other != row:
                yield ids[min(row, other)], ids[max(row, other)]


def _sharing_a_key(entities: Mapping[str, Entity]) -> Iterator[tuple[str, str]]:
    sharing = defaultdict(list)
    for id in sorted(entities):
        entity = entities[id]
        # The first letters bring together single words that are spelled differently, such as Atlasian and Atlassian.
        for key in _keys(entity.name).union([fold(entity.name)[:4]], map(fold, (entity.name, *entity.aliases))):
            sharing[entity.family, key].append(id)
        sharing["", variant_key(entity.name)].append(id)
    for ids in sharing.values():
        if len(ids) <= MOST_SHARING:
            yield from combinations(ids, 2)


def _keys(name: str) -> set[str]:
    return {*_distinctive_words(name), *acronyms_of(name), acronym(name) or variant_key(name)}


def _distinctive_words(name: str) -> set[str]:
    return set(folded_words(name)).difference(FUNCTION_WORDS, HEAD_NOUNS, LEGAL_FORMS, TITLES)
