"""What the log of changes says. The state machine checks that a copy made from it equals the graph."""

import io

import pytest

from kgcore.errors import Gone
from kgcore.model.change import Removal
from kgcore.record import changes
from kgcore.record.workspace import Workspace
from tests.contract.views import later, stored_rows
from tests.support.versions import add, org


def ids(workspace):
    """Maps each entity's name and each relation's type to its id."""
    graph = workspace.graph
    return {each.name: each.id for each in graph.all_entities()} | {
        each.type: each.id for each in graph.all_relations()
    }


def last(workspace):
    (change,) = workspace.changes.after(workspace.changes.revision() - 1)
    return change


def test_an_id_that_vanishes_names_its_successor(workspace):
    add(workspace, "a", ("Ada", "works_at", org("IBM")))
    first = ids(workspace)
    add(workspace, "b", org("International Business Machines", stated_aliases=["IBM"]))
    second = ids(workspace)
    assert last(workspace).entities.removed == (Removal(first["IBM"], second["International Business Machines"]),)
    assert last(workspace).relations.removed == (Removal(first["works_at"], second["works_at"]),)

    workspace.edits.update_relation(second["works_at"], type="advises")
    assert last(workspace).relations.removed == (Removal(second["works_at"], ids(workspace)["advises"]),)
    (created,) = workspace.edits.create_entity("Ada King", "Person").entities
    merge = workspace.edits.merge("Ada", [created])
    assert last(workspace).entities.removed == (Removal(created, first["Ada"]),)
    workspace.edits.undo(merge.id)
    assert created in last(workspace).entities.upserted

    later(workspace, "remove", "b")
    assert last(workspace).entities.removed == (Removal(second["International Business Machines"], first["IBM"]),)
    later(workspace, "remove", "a")
    assert set(last(workspace).entities.removed) == {Removal(first["Ada"], None), Removal(first["IBM"], None)}


def test_only_a_commit_that_alters_the_graph_is_a_change(workspace, store):
    for _ in range(3):
        add(workspace, "a", "Ada")
        later(workspace, "cancel", "a")
    assert workspace.changes.revision() == 1

    file, copy = io.BytesIO(), Workspace(store, workspace.name + "copy")
    workspace.backup.write(file)
    copy.backup.read(io.BytesIO(file.getvalue()))
    assert [change.entities.upserted for change in copy.changes.after(0)] == [(ids(copy)["Ada"],)]


def test_changes_are_bounded_in_size_and_number(workspace, store, monkeypatch):
    monkeypatch.setattr(changes, "MOST_IDS", 2)
    monkeypatch.setattr(changes, "KEPT", 3)
    add(workspace, "a", ("Ada", "knows", "Bo"), "Cy")
    later(workspace, "remove", "a")
    sizes = [
        [len(each) for part in (c.entities, c.relations) for each in (part.upserted, part.removed)]
        for c in workspace.changes.after(1)
    ]
    assert sizes == [[1, 0, 1, 0], [0, 1, 0, 1], [0, 2, 0, 0]]
    assert sum(key.startswith("change/") for key in stored_rows(store, workspace)) == 3
    for revision in (0, 5):
        with pytest.raises(Gone, match="from revisions 1 to 4"):
            workspace.changes.after(revision)


def test_two_histories_with_the_same_counts_have_different_versions(store, workspace):
    other = Workspace(store, workspace.name + "x")
    for each, name in ((workspace, "Ada"), (other, "Bo")):
        add(each, "a", name)
    assert workspace.associations.version() == workspace.associations.version() != other.associations.version()
