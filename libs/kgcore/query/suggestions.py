"""Pairs of entities that may be one thing. Similarity only proposes; the user merges or dismisses."""

from collections.abc import Iterable, Iterator
from itertools import islice

import msgspec
import numpy as np

from kgcore.model.graph import Entity
from kgcore.query.index import VectorIndex, text_of
from kgcore.record.workspace import Workspace
from kgcore.resolution.names import agreeing, conflicting
from kgcore.resolution.vocabulary import FUNCTION_WORDS, HEAD_NOUNS, LEGAL_FORMS, TITLES
from kgcore.resolution.words import words

MOST_COMPARED = 2000
NEAREST = 10
# The less two names have in common, the closer their vectors must be.
AGREEING_NAMES, SHARED_WORD, UNLIKE_NAMES = 0.5, 0.7, 0.88

Pair = tuple[Entity, Entity, float]


class Suggestion(msgspec.Struct, frozen=True):
    """`first` is the better survivor. `score` is the cosine of their vectors."""

    first: Entity
    second: Entity
    score: float


def suggest_merges(
    workspace: Workspace, index: VectorIndex, *, entity: str | None = None, limit: int = 20
) -> list[Suggestion]:
    """Best first: for one entity among all others, or else among the workspace's `MOST_COMPARED` main entities."""
    pairs = _pairs_with(workspace, index, entity) if entity else _close_pairs(workspace, index)
    return list(islice(_plausible(pairs, workspace.edits.dismissed()), max(limit, 0)))


def _plausible(pairs: Iterable[Pair], dismissed: set[frozenset[str]]) -> Iterator[Suggestion]:
    for a, b, cosine in pairs:
        if a.family != b.family or frozenset((a.id, b.id)) in dismissed or conflicting(a.name, b.name):
            continue
        if cosine >= _least_cosine(a, b):
            first, second = sorted((a, b), key=lambda entity: (-entity.sources, -len(entity.name), entity.id))
            yield Suggestion(first, second, round(min(cosine, 1.0), 4))


def _least_cosine(a: Entity, b: Entity) -> float:
    if agreeing(a.name, b.name):
        return AGREEING_NAMES
    mine, theirs = _telling_words(a), _telling_words(b)
    nested = bool(mine and theirs) and (mine <= theirs or theirs <= mine)
    # Things that one sentence names side by side share their description, and so most of their vector.
    if a.description and a.description == b.description and not nested:
        return np.inf
    return SHARED_WORD if nested else UNLIKE_NAMES


def _telling_words(entity: Entity) -> set[str]:
    return set(words(entity.name)).difference(FUNCTION_WORDS, HEAD_NOUNS, LEGAL_FORMS, TITLES)


def _pairs_with(workspace: Workspace, index: VectorIndex, name_or_id: str) -> list[Pair]:
    entity = workspace.graph.resolve(name_or_id)
    near = index.nearest(workspace, text_of(entity), 5 * NEAREST)
    return [(entity, other, cosine) for other, cosine in near if other.id != entity.id]


def _close_pairs(workspace: Workspace, index: VectorIndex) -> list[Pair]:
    entities = _main_entities(workspace)
    vectors = index.vectors(workspace, list(entities))
    if len(ids := sorted(vectors)) < 2:
        return []
    matrix = np.stack([vectors[id] for id in ids])
    families = np.unique([entities[id].family for id in ids], return_inverse=True)[1]
    cosines: dict[tuple[int, int], float] = {}
    for row, vector in enumerate(matrix):
        scores = np.where(families == families[row], matrix @ vector, 0)
        for other in map(int, np.argsort(-scores)[: NEAREST + 1]):
            if other != row and scores[other] >= AGREEING_NAMES:
                cosines[min(row, other), max(row, other)] = float(scores[other])
    ranked = sorted(cosines, key=lambda pair: (-cosines[pair], pair))
    return [(entities[ids[a]], entities[ids[b]], cosines[a, b]) for a, b in ranked]


def _main_entities(workspace: Workspace) -> dict[str, Entity]:
    page = workspace.graph.entities(limit=MOST_COMPARED)
    connected = workspace.graph.overview(limit=MOST_COMPARED).entities if page.total > len(page.items) else ()
    return dict(islice({entity.id: entity for entity in (*connected, *page.items)}.items(), MOST_COMPARED))
