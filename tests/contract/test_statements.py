"""Statements and values in the graph: which value is shown, what has ended, and how large a hub's rows become."""

import io
from datetime import date

import msgspec
import pytest

from kgcore.errors import NotFound, Rejected
from kgcore.identity.tally import SHOWN_STATEMENTS
from kgcore.record.rows import Transaction
from kgcore.record.schema import SHOWN_PROPERTIES
from kgcore.record.workspace import Workspace
from kgcore.stores import sqlite
from tests.contract.views import later, stored_rows, triples, without_ids
from tests.support.servers import ROOT
from tests.support.versions import add, mention, org, place, says, value

KELP = org("Kelp Ltd")
only_neo4j = pytest.mark.parametrize("store_settings", ["neo4j"], indirect=True)
only_sqlite = pytest.mark.parametrize("store_settings", ["sqlite"], indirect=True)


def staffed(count, **qualifiers):
    return org("Kelp Ltd", values=[value("employees", count, **qualifiers)])


def kelp(workspace):
    return workspace.graph.resolve("Kelp Ltd")


def only_relation(workspace):
    (relation,) = workspace.graph.all_relations()
    return relation


def test_each_value_keeps_its_time_and_sentence_and_the_latest_is_shown(workspace):
    add(workspace, "new", staffed("400", at="2024"))
    add(workspace, "old", staffed("30", at="2018"), date="2025")
    assert kelp(workspace).properties == {"employees": "400"}
    assert [(each.value, each.at, each.document, each.evidence[0].text) for each in kelp(workspace).values] == [
        ("400", "2024", "new", "There is Kelp Ltd, with employees 400."),
        ("30", "2018", "old", "There is Kelp Ltd, with employees 30."),
    ]
    later(workspace, "remove", "new")
    assert kelp(workspace).properties == {"employees": "30"}


def test_without_a_stated_time_the_latest_document_wins_and_a_new_date_counts(workspace):
    add(workspace, "undated", staffed("5"))
    add(workspace, "may", staffed("40"), date="2024-05")
    add(workspace, "march", staffed("30"), date="2024-03-31")
    assert kelp(workspace).properties == {"employees": "40"}
    add(workspace, "march", staffed("30"), date="2025-03-31")
    assert (kelp(workspace).properties, workspace.documents.get("march").date) == ({"employees": "30"}, "2025-03-31")


@pytest.mark.parametrize(
    "unreal", [{"status": "ended"}, {"status": "denied"}, {"status": "planned"}, {"until": "2025"}]
)
def test_what_is_past_denied_or_planned_is_never_a_property(workspace, unreal):
    add(workspace, "a", staffed("900", since="2024", **unreal))
    assert (kelp(workspace).properties, len(kelp(workspace).values)) == ({}, 1)
    add(workspace, "b", staffed("30"))
    assert kelp(workspace).properties == {"employees": "30"}


def test_a_relation_has_ended_once_all_its_statements_have(workspace):
    add(
        workspace, "a", says("Ada", "leads", KELP, since="2016", until="2019"), says("Ada", "leads", KELP, until="2012")
    )
    first = only_relation(workspace)
    assert (first.ended, [each.until for each in first.statements]) == (True, ["2012", "2019"])
    add(workspace, "b", says("Ada", "leads", KELP, since="2024", until="2030"), date="2025")
    assert (only_relation(workspace).id, only_relation(workspace).ended) == (first.id, False)


def test_the_name_is_the_one_that_most_documents_use(workspace):
    add(workspace, "long", mention("Node Package Manager", "Product", stated_aliases=["npm"]))
    add(workspace, "a", mention("npm", "Product"))
    tied = workspace.graph.resolve("npm")
    add(workspace, "b", mention("NPM", "Product"))
    add(workspace, "c", mention("npm", "Product"))
    npm = workspace.graph.entity(tied.id)
    assert (tied.name, npm.name, npm.aliases[-1]) == ("Node Package Manager", "npm", "Node Package Manager")


def test_a_description_that_says_what_the_thing_is_beats_a_more_confident_one(workspace):
    add(workspace, "a", place("Molde", description="Where Oss entered service", confidence=1.0))
    add(workspace, "b", place("Molde", description="A town in Norway", confidence=0.6))
    assert workspace.graph.resolve("Molde").description == "A town in Norway"


def test_a_changed_statement_outlives_a_new_version_and_leaves_other_documents_alone(workspace):
    add(workspace, "a", ("Ada", "leads", KELP))
    relation = only_relation(workspace)
    edit = workspace.edits.update_statement(relation.id, relation.statements[0].id, until="2019")
    assert (only_relation(workspace).ended, edit.relations) == (True, (relation.id,))
    add(workspace, "a", "Bo", ("Ada", "leads", KELP))
    add(workspace, "b", ("Ada", "leads", KELP))
    found = [(each.document, each.until, each.edited) for each in only_relation(workspace).statements]
    assert found == [("a", "2019", True), ("b", None, False)]


def test_an_end_that_the_user_enters_is_past_even_if_the_document_is_older(workspace):
    add(workspace, "a", ("Ada", "leads", KELP), date="2015")
    relation = only_relation(workspace)
    workspace.edits.update_statement(relation.id, relation.statements[0].id, until="2019")
    assert only_relation(workspace).ended


def test_a_statement_that_becomes_a_denial_leaves_the_plain_edge_and_comes_back(workspace):
    add(workspace, "a", ("Ada", "leads", KELP))
    before = only_relation(workspace)
    edit = workspace.edits.update_statement(before.id, before.statements[0].id, status="denied")
    denied = only_relation(workspace)
    assert (denied.type, denied.evidence, edit.relations) == ("not_leads", before.evidence, (denied.id,))
    added = workspace.edits.create_statement(denied.id, at="2020")
    assert [each.status for each in only_relation(workspace).statements] == ["denied", "denied"]
    workspace.edits.undo(added.id)
    retyped = workspace.edits.update_relation(denied.id, type="leads")
    assert only_relation(workspace).statements[0].status is None
    for each in (retyped, edit):
        workspace.edits.undo(each.id)
    assert only_relation(workspace) == before
    workspace.edits.delete_statement(before.id, before.statements[0].id)
    assert triples(workspace) == []


def test_the_users_values_outrank_all_and_hide_none(workspace, store):
    add(workspace, "a", staffed("400", at="2024"))
    workspace.edits.create_value("Kelp Ltd", "employees", "90", at="2020")
    workspace.edits.create_value("Kelp Ltd", "employees", "30", at="2018")
    assert kelp(workspace).properties == {"employees": "90"}
    for count in ("500", "600"):
        workspace.edits.update_entity("Kelp Ltd", properties={"employees": count})
    assert [each.value for each in workspace.graph.with_values("Kelp Ltd", 9).values] == ["600", "90", "30", "400"]
    workspace.backup.write(file := io.BytesIO())
    copy = Workspace(store, workspace.name + "-copy")
    copy.backup.read(io.BytesIO(file.getvalue()))
    assert without_ids(copy) == without_ids(workspace)
    workspace.edits.update_entity("Kelp Ltd", properties={})
    assert (kelp(workspace).properties, workspace.graph.with_values("Kelp Ltd", 9).values) == ({}, ())


def test_a_purge_erases_the_edits_of_a_documents_values(workspace, store):
    add(workspace, "secret", staffed("4711"))
    add(workspace, "other", KELP)
    workspace.edits.update_value("Kelp Ltd", kelp(workspace).values[0].id, at="2020")
    later(workspace, "purge", "secret")
    assert not workspace.edits.page().items
    assert not [row for row in stored_rows(store, workspace).values() if b"secret" in row or b'"4711"' in row]


@only_sqlite
@pytest.mark.parametrize(
    ("changes", "cause"),
    [
        ({"until": "2019-02-30"}, "real date"),
        ({"until": "2009"}, "before it begins"),
        ({"status": "maybe"}, "one of"),
        ({"qualifiers": {"until": "May"}}, "field of its own"),
        ({"qualifiers": {str(number): "x" for number in range(100)}}, "at most"),
        ({"value": " "}, "empty"),
        ({}, "something to change"),
    ],
)
def test_a_bad_edit_names_its_cause_and_changes_nothing(workspace, changes, cause):
    add(workspace, "a", staffed("30", since="2010"))
    with pytest.raises(Rejected, match=cause):
        workspace.edits.update_value("Kelp Ltd", kelp(workspace).values[0].id, **changes)
    with pytest.raises(NotFound, match="has no value 'abc'"):
        workspace.edits.delete_value("Kelp Ltd", "abc")
    assert not workspace.edits.page().items


@only_sqlite
def test_a_relation_that_many_state_stays_bounded_and_shows_each_distinct_time(workspace):
    for number in range(30):
        add(workspace, f"plain{number}", ("Ada", "leads", KELP))
    add(workspace, "zz", says("Ada", "leads", KELP, until="2019"))
    (shown,) = workspace.graph.relations().items
    assert ([each.until for each in shown.statements], shown.truncated) == (["2019", None, None, None], True)
    add(workspace, "years", *(says("Ada", "leads", KELP, at=str(year)) for year in range(1900, 2000)))
    assert len(workspace.graph.relation(shown.id).statements) == SHOWN_STATEMENTS
    assert (
        len(only_relation(workspace).statements)
        == len(workspace.graph.with_statements(shown.id, 500).statements)
        == 131
    )


def grow_keys(workspace, number):
    add(workspace, f"d{number:04}", org("Kelp Ltd", properties={f"key {number} {each}": "x" for each in range(3)}))


def grow_by_entity_edits(workspace, number):
    own = kelp(workspace).properties | {f"key {number}": "x"}
    workspace.edits.update_entity("Kelp Ltd", description=f"Take {number}", properties=own)


def grow_by_relation_edits(workspace, number):
    add(workspace, f"d{number:04}", (KELP, "owns", org(f"Boat {number}")))
    (relation,) = workspace.graph.relations(entity=f"Boat {number}").items
    workspace.edits.update_relation(relation.id, type="leases")


def grow_by_value_edits(workspace, number):
    workspace.edits.create_value("Kelp Ltd", "price", str(number), at=str(1800 + number))


@only_sqlite
@pytest.mark.parametrize("grow", [grow_keys, grow_by_entity_edits, grow_by_relation_edits, grow_by_value_edits])
def test_a_commit_reads_and_writes_no_more_as_a_hub_grows(workspace, monkeypatch, grow):
    def bytes_moved(id):
        moved = []

        def counted(method):
            return lambda *given: moved.append(len(repr((given, found := method(*given))))) or found

        with monkeypatch.context() as patch:
            for name in ("get", "scan", "apply"):
                patch.setattr(sqlite._Transaction, name, counted(getattr(sqlite._Transaction, name)))
            add(workspace, id, (org("Kelp Ltd", properties={id: "x"}), "owns", org(f"Quay {id}")))
        return sum(moved)

    add(workspace, "a", *[KELP, (KELP, "in", "Ada"), (KELP, "at", "Bo")])
    sizes = []
    for number in range(200):
        grow(workspace, number)
        if number in (SHOWN_PROPERTIES, 199):
            sizes.append(bytes_moved(f"z{number}"))
    assert sizes[1] < 1.1 * sizes[0]


@only_sqlite
def test_a_commit_reads_none_of_the_names_that_were_merged_into_a_hub(workspace, monkeypatch):
    add(workspace, "a", KELP, *(org(f"Kelp {number}") for number in range(40)))
    workspace.edits.merge("Kelp Ltd", [f"Kelp {number}" for number in range(40)])
    asked, fetch = set(), Transaction.fetch
    monkeypatch.setattr(Transaction, "fetch", lambda tx, keys: fetch(tx, keys := list(keys)) or asked.update(keys))
    add(workspace, "b", KELP)
    assert len([key for key in asked if key.startswith("name/")]) == 1


@pytest.fixture
def cypher(neo4j_driver, workspace):
    return lambda query: [row.values() for row in neo4j_driver.execute_query(query, w=workspace.name).records]


@only_neo4j
def test_the_documented_query_says_who_led_a_firm_in_a_year(workspace, cypher):
    terms = [{"since": "2010", "until": "2012-02"}, {"since": "2019-12"}]
    add(workspace, "a", *(says("Ada", "leads", KELP, **term) for term in terms), date="2021-03-04")
    add(workspace, "b", says("Bo", "leads", KELP, since="2012", until="2019", free={"role": "'}) DELETE r //"}))
    add(workspace, "c", says("Cy", "leads", KELP, until="2009"), says("Di", "not_leads", KELP, status="denied"))
    add(workspace, "d", says("Ed", "leads", KELP, since="2020"), ("Fay", "leads", KELP))
    blocks = (ROOT / "docs/graph.md").read_text().split("```")
    (query,) = (block.removeprefix("cypher") for block in blocks if "2019-12-31" in block)
    assert [row[0] for row in cypher(query.replace("'default'", "$w"))] == ["Bo", "Ada", "Fay"]
    edges = "MATCH (a {workspace: $w})-[r:LEADS]->() RETURN r.ended, r.valid_from, r.valid_until, r.statements"
    ada, bo, *_ = cypher(edges + " ORDER BY a.name")
    assert ada[:3] == [False, [date(2010, 1, 1), date(2019, 12, 1)], [date(2012, 2, 29), date.max]]
    assert (bo[0], msgspec.json.decode(bo[3])[0]["qualifiers"]) == (True, {"role": "'}) DELETE r //"})
    assert cypher("MATCH (d:Document {workspace: $w, path: 'a'}) RETURN d.date") == [[date(2021, 3, 4)]]


@only_neo4j
def test_properties_are_native_but_never_replace_ours_or_the_users(workspace, cypher):
    node = "MATCH (e:__Entity__ {workspace: $w}) "
    add(workspace, "a", org("Kelp Ltd", properties={"Head Count": "30", "name": "KL", "seat": "Oslo", "crop": "kelp"}))
    cypher(node + "SET e.rating = '5', e.seat = 'Ås'")
    add(workspace, "a", org("Kelp Ltd", properties={"Head Count": "40", "name": "K", "seat": "Molde", "rating": "5"}))
    query = node + "RETURN e.head_count, e.name, e.property_name, e.seat, e.rating, e.crop"
    assert cypher(query) == [["40", "Kelp Ltd", "K", "Ås", "5", None]]
    add(workspace, "a", KELP)
    assert cypher(query) == [[None, "Kelp Ltd", None, "Ås", "5", None]]
