"""A relation that the user enters is spelt and directed as an extracted one is."""

import json

import pytest
from msgspec.structs import replace

from kgcore.domains.registry import DomainRegistry
from kgcore.errors import Conflict
from kgcore.model.run import Options
from kgcore.record.workspace import Workspace
from tests.contract.views import documents_of, triples, whole
from tests.support.versions import add, says, version

SCHOOL = {
    "name": "school",
    "templates": {
        "node_templates": [{"name": "Person"}],
        "edge_templates": [{"name": "teaches", "inverse": "pupil_of"}, {"name": "child_of", "inverse": "parent_of"}],
    },
}


def test_the_inverse_of_an_extracted_relation_is_that_relation(workspace):
    add(workspace, "a", ("Ann", "parent_of", "Jon"))
    with pytest.raises(Conflict, match=workspace.graph.relations().items[0].id):
        workspace.edits.create_relation("Jon", "Ann", "Child of")
    assert triples(workspace) == [("Ann", "parent_of", "Jon")]


@pytest.mark.parametrize(
    ("entered", "extracted"),
    [
        (("Jon", "child_of", "Ann"), says("Ann", "parent_of", "Jon")),
        (("Jon", "spouse_of", "Ann"), says("Ann", "spouse_of", "Jon", symmetric=True)),
        (("Jon", "doesn't like", "Ann"), says("Jon", "does_not_like", "Ann")),
    ],
)
def test_a_later_document_joins_the_users_relation(workspace, entered, extracted):
    add(workspace, "a", "Ann", "Jon")
    source, type, target = entered
    edit = workspace.edits.create_relation(source, target, type)
    add(workspace, "b", extracted)
    (relation,) = workspace.graph.all_relations()
    assert ((relation.id,), relation.edited, documents_of(relation)) == (edit.relations, True, ["b"])


def test_retyping_to_an_inverse_turns_the_relation_round(workspace):
    add(workspace, "a", ("Jon", "knows", "Ann"))
    add(workspace, "b", ("Ann", "parent_of", "Jon"))
    before = whole(workspace)
    edit = workspace.edits.update_relation(workspace.graph.relations(type="knows").items[0].id, type="child_of")
    assert triples(workspace) == [("Ann", "parent_of", "Jon")]
    assert documents_of(workspace.graph.relation(edit.relations[0])) == ["a", "b"]
    workspace.edits.undo(edit.id)
    assert whole(workspace) == before


def test_an_edge_that_is_stored_in_the_other_direction_is_not_doubled(workspace):
    add(workspace, "a", ("Jon", "child_of", "Ann"))
    with pytest.raises(Conflict, match="already"):
        workspace.edits.create_relation("Jon", "Ann", "child_of")


@pytest.mark.parametrize("given", ["inline", "file"])
def test_the_documents_own_domain_decides_and_is_not_needed_afterwards(store, workspace_name, tmp_path, given):
    file = tmp_path / "school.jsonld"
    if given == "file":
        file.write_text(json.dumps(SCHOOL))
    workspace = Workspace(store, workspace_name, lambda: DomainRegistry(tmp_path))
    made = version("a", "Ann", "Jon", workspace=workspace_name)
    made = replace(
        made,
        manifest=replace(made.manifest, domain=replace(made.manifest.domain, name="school")),
        submission=replace(made.submission, options=Options(domain=SCHOOL if given == "inline" else None)),
    )
    workspace.documents.commit(made)
    workspace.edits.create_relation("Jon", "Ann", "pupil_of")
    workspace.edits.create_relation("Ann", "Jon", "parent_of")
    file.unlink(missing_ok=True)
    add(workspace, "a")
    add(workspace, "a", "Ann", "Jon")
    assert triples(workspace) == [("Ann", "teaches", "Jon"), ("Jon", "child_of", "Ann")]


def test_a_type_whose_verb_is_planned_does_not_make_its_statements_plans(workspace):
    add(workspace, "a", ("Ada", "knows", "Bo"))
    workspace.edits.update_relation(workspace.graph.relations().items[0].id, type="planned by")
    (relation,) = workspace.graph.relations().items
    assert (relation.type, [each.status for each in relation.statements]) == ("planned_by", [None])
