import random

import networkx
import pytest

from kgcore.errors import NotFound, Rejected
from kgcore.query import paths
from kgcore.query.paths import find_paths
from tests.support.versions import add, org


def link(a, b, type="supplies"):
    return org(f"Firm {a}"), type, org(f"Firm {b}")


def routes(workspace, a, b, **options):
    found = find_paths(workspace, f"Firm {a}", f"Firm {b}", **options)
    for path in found:
        for relation, *ends in zip(path.relations, path.entities, path.entities[1:], strict=False):
            assert {relation.source, relation.target} == {end.id for end in ends}
    return sorted([int(entity.name.split()[1]) for entity in path.entities] for path in found)


@pytest.mark.parametrize("seed", range(3))
def test_paths_are_those_of_networkx(workspace, seed):
    graph = networkx.gnm_random_graph(30, 36, seed=seed)
    add(workspace, "a", *(link(a, b) for a, b in graph.edges), *(org(f"Firm {node}") for node in graph))
    chance = random.Random(seed)
    for _ in range(40):
        a, b = chance.randrange(30), chance.randrange(30)
        shortest = sorted(networkx.all_shortest_paths(graph, a, b)) if networkx.has_path(graph, a, b) else []
        assert routes(workspace, a, b, max_hops=4, limit=1000) == [path for path in shortest if len(path) <= 5]


def test_parallel_relations_are_different_paths_up_to_the_limit(workspace):
    add(workspace, "a", link(1, 2), link(2, 1), link(1, 2, "owns"))
    assert routes(workspace, 1, 2) == [[1, 2]] * 3
    assert routes(workspace, 1, 2, limit=2) == [[1, 2]] * 2


@pytest.fixture
def hubs(workspace, monkeypatch):
    monkeypatch.setattr(paths, "STEP_RELATIONS", 10)
    add(workspace, "a", *(link(hub, hub + spoke) for hub in (100, 200) for spoke in range(1, 40)), link(139, 1))


def test_a_hub_is_reached_from_the_other_side(workspace, hubs):
    assert routes(workspace, 100, 1) == [[100, 139, 1]]
    assert not find_paths(workspace, "Firm 100", "Firm 1")[0].truncated


def test_a_search_that_was_cut_short_does_not_claim_that_there_is_no_path(workspace, hubs):
    with pytest.raises(Rejected, match="not all were followed"):
        routes(workspace, 100, 200)


def test_unknown_ends_and_endless_searches_are_refused(workspace):
    add(workspace, "a", link(1, 2))
    with pytest.raises(NotFound, match="Firm 1"):
        find_paths(workspace, "Frim 1", "Firm 2")
    with pytest.raises(Rejected, match="hops"):
        routes(workspace, 1, 2, max_hops=100)
