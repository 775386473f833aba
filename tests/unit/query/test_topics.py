from contextlib import closing

import pytest

from kgcore.errors import Rejected
from kgcore.query import topics as module
from kgcore.query.overview import is_about_everything
from kgcore.query.topics import Topics
from kgcore.record.workspace import Workspace
from kgcore.stores.sqlite import SqliteGraph
from kgstream import KnowledgeGraph
from tests.support.versions import add, org, person

KELP, TERN = org("Kelp Ltd"), org("Tern AS")
DOCUMENTS = {
    "farm": [(person(name), "works_for", KELP) for name in ("Mira Oss", "Liv Aasen", "Eva Dahl")],
    "secret-sale": [(person("Mira Oss"), "founded", KELP), (KELP, "supplies", TERN)],
    "ships": [(person(name), "works_for", TERN) for name in ("Jon Berg", "Ola Moe")],
    "alone": ["Zed Abel"],
}


@pytest.fixture
def topics(tmp_path):
    return Topics(tmp_path / "topics")


def fill(workspace, order=DOCUMENTS):
    for id in order:
        add(workspace, id, *DOCUMENTS[id])


def test_topics_are_the_clusters_with_their_main_entities_documents_and_sentences(workspace, topics):
    assert topics.page(workspace).total == 0
    fill(workspace)
    farm, ships = topics.page(workspace).items
    assert (farm.number, farm.size, farm.sources, farm.label[:18]) == (1, 4, 2, "Kelp Ltd, Mira Oss")
    assert [(each.id, each.entities) for each in farm.documents] == [("farm", 4), ("secret-sale", 2)]
    assert {entity.name for entity in ships.entities} == {"Tern AS", "Jon Berg", "Ola Moe"}
    for span in farm.evidence:
        assert workspace.documents.text_slice(span.document, span.start, span.end).text == span.text
    assert topics.page(workspace, offset=1).items == (ships,)


def test_the_order_of_arrival_leaves_no_trace(workspace, topics):
    fill(workspace)
    first = topics.page(workspace)
    for id in DOCUMENTS:
        workspace.documents.purge(id, workspace.documents.next_order())
    fill(workspace, reversed(DOCUMENTS))
    assert topics.page(workspace) == first


def test_the_cache_serves_other_processes_until_the_graph_changes(workspace, tmp_path, monkeypatch):
    fill(workspace)
    first = Topics(tmp_path / "topics").page(workspace)
    with monkeypatch.context() as patch:
        patch.delattr(module, "find_clusters")
        assert (topics := Topics(tmp_path / "topics")).page(workspace) == first
    workspace.documents.remove("ships", workspace.documents.next_order())
    assert "Jon Berg" not in str(after := topics.page(workspace))
    [file] = (tmp_path / "topics").iterdir()
    file.write_text("damaged")
    assert Topics(tmp_path / "topics").page(workspace) == after


def test_the_cache_does_not_outlive_a_wiped_store(topics, tmp_path):
    for name in ("Mira Oss", "Jon Berg"):
        with closing(SqliteGraph(tmp_path)) as store:
            add(workspace := Workspace(store, "default"), "a", (person(name), "works_for", KELP))
            assert name in topics.page(workspace).items[0].label
        for file in tmp_path.glob("graph.sqlite*"):
            file.unlink()


def test_a_folder_that_cannot_be_written_leaves_the_cache_in_memory(workspace, tmp_path, monkeypatch):
    fill(workspace)
    (tmp_path / "file").touch()
    first = (topics := Topics(tmp_path / "file" / "topics")).page(workspace)
    monkeypatch.delattr(module, "find_clusters")
    assert topics.page(workspace) == first


def test_the_cache_names_no_document_and_a_purge_erases_it(tmp_path, model):
    with KnowledgeGraph(data_dir=tmp_path, **model.settings) as graph:
        fill(graph.workspace)
        graph.topics()
        [file] = (tmp_path / "topics").iterdir()
        assert "secret-sale" not in file.read_text()
        graph.purge("secret-sale")
        assert not file.exists()
        assert "secret-sale" not in str(graph.topics())


def test_a_question_about_everything_is_answered_from_the_topics_unless_it_is_limited(tmp_path, model):
    model.answer = lambda call: "Farming [1] and shipping [2]."
    with KnowledgeGraph(data_dir=tmp_path, **model.settings) as graph:
        fill(graph.workspace)
        answer = graph.ask("What are the main themes?")
        assert (answer.text, len(model.calls)) == ("Farming [1] and shipping [2].", 1)
        assert [each.evidence for each in answer.citations] == [each.evidence[:2] for each in graph.topics().items]
        assert "Jon Berg" not in str(graph.ask("What are the main themes?", document="farm"))


@pytest.mark.parametrize("bad", [{"limit": -1}, {"offset": -1}, {"entities": 101}, {"documents": -1}])
def test_a_bad_page_is_refused(workspace, topics, bad):
    with pytest.raises(Rejected):
        topics.page(workspace, **bad)


@pytest.mark.parametrize(
    ("question", "expected"),
    [
        ("What are the main themes?", True),
        ("What are the top 5 topics discussed across all of these documents?", True),
        ("Summarise the corpus", True),
        ("What is this collection about?", True),
        ("What are the main themes of Hamlet?", False),
        ("Summarise what Mira Oss did", False),
        ("What is a topic?", False),
        ("Which file?", False),
        ("Who is the main one?", False),
    ],
)
def test_a_question_about_everything_names_no_subject(question, expected):
    assert is_about_everything(question) == expected
