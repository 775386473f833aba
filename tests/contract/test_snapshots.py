"""Everything that is read inside `snapshot()` is of one state, and nothing inside it waits for it."""

import asyncio
from concurrent.futures import ThreadPoolExecutor

import pytest

from kgcore.errors import Conflict
from kgstream.api import AsyncKnowledgeGraph, KnowledgeGraph
from tests.contract.views import later, names
from tests.support.versions import add


@pytest.fixture
def options(graph_settings, store_settings, model, workspace):
    add(workspace, "a", ("Ada", "knows", "Cy"))
    return {"workspace": workspace.name, "data_dir": graph_settings.data_dir, **store_settings, **model.settings}


def test_one_state_holds_however_the_workspace_is_reached(options, workspace):
    with KnowledgeGraph(**options) as graph, KnowledgeGraph(**options) as second, ThreadPoolExecutor(1) as pool:
        with graph.workspace.snapshot():
            before = graph.to_dict()
            commit = pool.submit(add, workspace, "b", ("Ada", "knows", "Bo"))
            assert commit.result(60).status == "done"
            assert names(graph.workspace) == names(second.workspace) == names(workspace) == ["Ada", "Cy"]
            assert graph.to_dict() == second.to_dict() == before
            assert len(graph.show("Ada").around.relations) == len(graph.documents()) == 1
            assert len(graph.paths("Ada", "Cy")) == 1
            assert [passage.document for passage in graph.retrieve("Who knows Bo?").items] == ["a"]
        assert names(graph.workspace) == ["Ada", "Bo", "Cy"]


def test_a_search_inside_a_snapshot_leaves_the_queued_vectors_for_later(options, workspace):
    with KnowledgeGraph(**options) as graph:
        with graph.workspace.snapshot():
            assert [hit.entity.name for hit in graph.search("Ada")] == ["Ada"]
        assert workspace.vector_queue.size() == 2


async def test_tasks_share_a_snapshot_and_may_outlive_it(options, workspace):
    async with AsyncKnowledgeGraph(**options) as graph:
        ended = asyncio.Event()

        async def afterwards():
            await ended.wait()
            return await graph.documents()

        with graph.workspace.snapshot():
            task = asyncio.create_task(afterwards())
            exports = await asyncio.gather(*(graph.to_dict() for _ in range(8)))
        add(workspace, "b", "Bo")
        ended.set()
        assert ([len(export["documents"]) for export in exports], len(await task)) == ([1] * 8, 2)


def test_a_change_inside_a_snapshot_shows_after_it_and_a_purge_is_refused(workspace):
    add(workspace, "a", "Ada")
    order = workspace.documents.next_order()
    with workspace.snapshot():
        with pytest.raises(Conflict, match="snapshot"):
            workspace.documents.purge("a", order)
        later(workspace, "remove", "a")
        assert names(workspace) == ["Ada"]
    assert names(workspace) == []


def test_a_snapshot_of_an_empty_store_is_shared_too(graph_settings, store_settings, workspace_name):
    graph = KnowledgeGraph(workspace_name, data_dir=graph_settings.data_dir, **store_settings)
    with graph, graph.workspace.snapshot():
        assert graph.documents() == []
