"""Divides the graph into clusters, by the Louvain method. The same graph always gives the same clusters."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping, Sequence
from functools import cache, partial
from itertools import combinations, pairwise

import msgspec

from kgcore.record.schema import document_node_id
from kgcore.record.text_blocks import SpanRef
from kgcore.record.workspace import Workspace

# A cluster keeps this many of its entities, and of its documents.
MOST_KEPT = 100
_SENTENCES = 3
# A sentence with more names than this is a list. Each is linked only to the next, so the work stays linear.
_MOST_PAIRED = 12


class Cluster(msgspec.Struct, frozen=True):
    """It holds no text, so a document is given by its node's id. Each of `documents` has its number of entities."""

    size: int
    sources: int
    entities: list[str]
    documents: list[tuple[str, int]]
    sentences: list[SpanRef]


def find_clusters(workspace: Workspace) -> list[Cluster]:
    """Returns the clusters of two or more entities, largest first."""
    graph, node = workspace.associations, cache(partial(document_node_id, workspace.name))
    ids = graph.entities()
    number = {id: n for n, id in enumerate(ids)}
    sentences = {
        (node(document), text, span): [number[id] for id in named if id in number]
        for (document, text, span), named in sorted(graph.sentences().items())
    }
    related = ([number[id] for id in pair if id in number] for pair in graph.related())
    weights = _weights([*related, *sentences.values()])
    groups = _louvain(weights)
    group_of = {member: n for n, members in enumerate(groups) for member in members}

    strength = defaultdict[int, float](float)
    for (first, second), weight in weights.items():
        if group_of[first] == group_of[second]:
            strength[first] += weight
            strength[second] += weight
    named_in: list[dict[SpanRef, list[int]]] = [{} for _ in groups]
    for ref, members in sentences.items():
        for member in filter(group_of.__contains__, members):
            named_in[group_of[member]].setdefault(ref, []).append(member)

    clusters = []
    for group, named in zip(groups, named_in, strict=True):
        main = sorted(group, key=lambda member: (-strength[member], member))[:MOST_KEPT]
        counts = Counter(document for document, _ in {(ref[0], member) for ref in named for member in named[ref]})
        documents = sorted(counts.items(), key=lambda item: (-item[1], item[0]))[:MOST_KEPT]
        clusters.append(Cluster(len(group), len(counts), [ids[n] for n in main], documents, _typical(named, strength)))
    return sorted((each for each in clusters if each.size > 1), key=lambda each: (-each.size, each.entities))


def _weights(linked: Iterable[Sequence[int]]) -> dict[tuple[int, int], float]:
    """Each relation or sentence gives each of its entities a weight of 1, to share among the others."""
    weights = defaultdict[tuple[int, int], float](float)
    for given in linked:
        members = sorted(set(given))
        paired = len(members) <= _MOST_PAIRED
        for pair in combinations(members, 2) if paired else pairwise(members):
            weights[pair] += 1 / (len(members) - 1)
    return weights


def _louvain(weights: Mapping[tuple[int, int], float]) -> list[set[int]]:
    if not weights:
        return []
    import networkx

    graph = networkx.Graph()
    graph.add_weighted_edges_from((*pair, weight) for pair, weight in sorted(weights.items()))
    return list(networkx.community.louvain_communities(graph, seed=0))


def _typical(named: Mapping[SpanRef, list[int]], strength: Mapping[int, float]) -> list[SpanRef]:
    """Picks the sentences that join the strongest entities. A pick lowers their worth, and its document's."""
    worth = {member: strength[member] ** 0.5 for members in named.values() for member in members}
    picked: list[SpanRef] = []

    def score(ref: SpanRef) -> float:
        repeats = sum(ref[0] == other[0] for other in picked)
        return float(sum(sorted(worth[member] for member in named[ref])[-3:]) * 0.7**repeats)

    while len(picked) < min(_SENTENCES, len(named)):
        picked.append(best := max((ref for ref in named if ref not in picked), key=score))
        worth.update({member: worth[member] / 2 for member in named[best]})
    return picked
