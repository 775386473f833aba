"""Retrieval on each store. The index has no vectors here, so passages are found by their words and names."""

from concurrent.futures import ThreadPoolExecutor
from contextlib import closing

import pytest
from msgspec.structs import replace

from kgcore.errors import Rejected, Unavailable
from kgcore.query import retrieval, topics
from kgcore.query.limits import NOTHING_MATCHES, Limit
from kgcore.query.retrieval import retrieve
from kgcore.record.passages import token
from kgcore.record.workspace import Workspace
from kgcore.stores.sqlite import SqliteGraph
from tests.support.versions import add, org, place, says, value, version

KELP = org("Kelp Ltd")


class NoVectors:
    def passages_ready(self, workspace):
        return False

    def check(self, workspace):
        raise Unavailable("embedder_missing", "There is no embedder.")


def write(workspace, id, text, **fields):
    """Commits a text in which the model found nothing."""
    empty = version(id, workspace=workspace.name, order=workspace.documents.next_order(), title=fields.get("title"))
    workspace.documents.commit(replace(empty, submission=replace(empty.submission, text=text, **fields)))


def found(workspace, question, count=5, document=None, where=None):
    return retrieve(workspace, NoVectors(), question, count, Limit.of(document, where))


def documents(*arguments, **limits):
    return [item.document for item in found(*arguments, **limits).items]


def test_a_name_leads_to_a_passage_that_shares_no_word_with_the_question(workspace):
    write(workspace, "film", "Low Tide is a film directed by Mira Oss.", title="Low Tide (film)")
    write(workspace, "mira", "She grew up in Bergen.", title="Mira Oss")
    write(workspace, "town", "It rains there.", title="Bergen")
    write(workspace, "other", "Jon Berg grew up in Oslo.")
    result = found(workspace, "Where is the director of Low Tide from?")
    chains = [("film", ("Low Tide",)), ("mira", ("Low Tide", "Mira Oss")), ("town", ("Low Tide", "Mira Oss", "Bergen"))]
    assert [(item.document, item.via) for item in result.items] == chains
    assert result.items[0].score >= result.items[1].score
    assert not result.vectors_ready


def test_a_snapshot_keeps_the_passages_that_later_commits_edit_move_or_remove(workspace):
    def passages():
        return sorted((each.document, each.start, each.text) for each in found(workspace, "Who sells kelp?", 9).items)

    for id, seller in {"edited": "Ada", "moved": "Bo", "removed": "Cy", "kept": "Di"}.items():
        write(workspace, id, f"{seller} sells kelp.")
    before = passages()
    with workspace.snapshot():
        for seller in ("Eve", "Fay"):
            write(workspace, "edited", f"{seller} sells kelp.")
            write(workspace, "added", f"{seller} also sells kelp.")
        write(workspace, "moved", "\n\nBo sells kelp.")
        workspace.documents.remove("removed", workspace.documents.next_order())
        assert passages() == before
        assert [passage.text for passage in workspace.passages.of_document("removed")] == ["Cy sells kelp."]
        assert documents(workspace, "Ada") == ["edited"]
    assert [document for document, _, _ in before] == ["edited", "kept", "moved", "removed"]
    assert [(document, start) for document, start, _ in passages()] == [
        ("added", 0),
        ("edited", 0),
        ("kept", 0),
        ("moved", 2),
    ]


def test_a_word_that_only_opens_sentences_links_nothing(workspace):
    write(workspace, "a", "The harbour closed. Based on that, boats left.")
    write(workspace, "b", "It rained. Based on this, we stayed.")
    assert documents(workspace, "Why did the harbour close?") == ["a"]


def test_a_merge_and_a_stated_alias_are_followed_until_they_are_gone(workspace):
    add(workspace, "a", ("Mira Oss", "founded", KELP))
    add(workspace, "b", (org("Tang Group"), "lies_in", place("Bergen")))
    add(workspace, "c", (org("IBM"), "sells", org("Fjord AS")))
    assert documents(workspace, "Where is the firm that Mira Oss founded?") == ["a"]
    edit = workspace.edits.merge("Kelp Ltd", "Tang Group")
    assert documents(workspace, "Where is the firm that Mira Oss founded?") == ["a", "b"]
    workspace.edits.undo(edit.id)
    assert documents(workspace, "Where is the firm that Mira Oss founded?") == ["a"]
    add(workspace, "d", org("International Business Machines", stated_aliases=["IBM"]))
    assert "c" in documents(workspace, "What about International Business Machines?")


@pytest.mark.parametrize("few", [200, 0])
def test_a_limit_follows_the_users_merges_but_no_alias_from_outside_it(workspace, monkeypatch, few):
    monkeypatch.setattr("kgcore.query.chain.FEW_PASSAGES", few)
    add(workspace, "a", ("Mira Oss", "founded", KELP))
    add(workspace, "b", (org("Tang Group"), "lies_in", place("Bergen")))
    add(workspace, "secret", org("Kelp Ltd", stated_aliases=["Tang Group", "Project Walrus"]))
    founded = "Where is the firm that Mira Oss founded?"
    assert "b" in documents(workspace, founded)
    assert "a" in documents(workspace, "Project Walrus")
    assert documents(workspace, founded, document=["a", "b"]) == ["a"]
    assert documents(workspace, "Project Walrus", document=["a", "b"]) == []
    add(workspace, "c", (org("Fjord AS"), "lies_in", place("Oslo")))
    workspace.edits.merge("Kelp Ltd", "Fjord AS")
    assert documents(workspace, founded, document=["a", "b", "c"]) == ["a", "c"]
    assert documents(workspace, "Project Walrus", document=["a", "b", "c"]) == []


def test_a_verb_and_its_doer_are_one_term(workspace):
    write(workspace, "a", "She was the editor of a paper.")
    write(workspace, "b", "He began to write at sea.")
    assert (documents(workspace, "What did she edit?"), documents(workspace, "Who is the writer?")) == (["a"], ["b"])


def test_a_term_that_no_passage_has_does_not_hand_its_weight_to_the_others(workspace):
    write(workspace, "a", "The walrus sleeps.")
    alone, with_unknown = (found(workspace, question).items[0].score for question in ("walrus", "walrus tusks"))
    assert with_unknown < alone / 2


def test_a_passage_within_a_document_is_not_held_back_for_its_length(workspace):
    filler = " ".join(f"Boat {n} left with dried fish." for n in range(18))
    write(workspace, "a", f"# One\n\nIt rained. {filler}\n\n# Two\n\nThe walrus slept. {filler}")
    write(workspace, "b", f"The walrus slept. {filler[:-60]}")
    later, whole = found(workspace, "walrus", 2).items
    assert (later.document, later.start > 0, whole.document) == ("a", True, "b")
    assert len(later.text) > len(whole.text)


def test_names_are_followed_in_a_script_without_spaces(workspace):
    add(workspace, "a", ("李明", "创办", org("青禾公司")))
    add(workspace, "b", (org("青禾公司"), "位于", place("北京")))
    add(workspace, "c", ("王芳", "住", place("上海")))
    assert documents(workspace, "李明创办的企业在哪儿？") == ["a", "b"]


def test_a_word_is_found_in_another_of_its_forms(workspace):
    write(workspace, "a", "Директор завода живёт в Москве.")
    assert documents(workspace, "Кто руководит заводом?") == ["a"]


def test_a_passage_has_its_tables_header_and_no_long_hidden_text(workspace):
    rows = "".join(f"| Boat {n} | {n * 7} |\n" for n in range(200))
    write(workspace, "a", f"# Catch\n\n| Boat | Crates |\n|---|---|\n{rows}\n<!-- {'x ' * 900} -->\n\nIt rained.")
    assert found(workspace, "How many crates had Boat 151?").items[0].headings == ("Catch", "| Boat | Crates |")
    assert found(workspace, "Did it rain?").items[0].text == "It rained."


def test_a_question_is_text_and_never_query_syntax(workspace):
    write(workspace, "a", "The sale brought $7.5 billion.")
    write(workspace, "b", "The loss was $5.7 million, or 7 percent.")
    for question in ("$7.5 billion", '"$7.5" AND NOT (billion* OR', "tokens:7.5^2~ \\ {\x00 \ud800"):
        assert documents(workspace, question)[0] == "a"
    assert found(workspace, "?!*").message
    for question, code in ((" \n", "empty_question"), ("a " * 1001, "query_too_long")):
        with pytest.raises(Rejected) as refused:
            found(workspace, question)
        assert refused.value.problem.code == code


@pytest.mark.parametrize("few", [200, 0])
def test_a_limit_is_exact(workspace, monkeypatch, few):
    monkeypatch.setattr("kgcore.query.chain.FEW_PASSAGES", few)
    write(workspace, "a", "Mira Oss founded Kelp Ltd.", metadata={"team": "legal", "year": 2020, "tags": ["x", "y"]})
    write(workspace, "b", "Kelp Ltd was founded in Bergen.", metadata={"team": "sales", "year": 2020})
    question = "Who founded Kelp Ltd?"
    assert documents(workspace, question, document="b") == ["b"]
    assert documents(workspace, question, where=["team=legal", "year=2020"]) == ["a"]
    assert documents(workspace, question, where={"tags": "y", "year": 2020}) == ["a"]
    assert len(documents(workspace, question, where=["team=legal", "team=sales"])) == 2
    for limits in ({"document": "c"}, {"document": []}, {"document": "b", "where": "team=legal"}, {"where": "a=b"}):
        result = found(workspace, question, **limits)
        assert (result.items, result.message) == ((), NOTHING_MATCHES)
    with pytest.raises(Rejected, match="team=legal"):
        found(workspace, question, where="team")


@pytest.mark.parametrize(
    ("document", "where"),
    [(3, None), (["a", 3], None), (b"a", None), (None, {1: 2}), (None, 0), (None, [3]), (None, {"a": object()})],
)
def test_a_limit_of_the_wrong_type_is_refused(document, where):
    with pytest.raises(Rejected) as refused:
        Limit.of(document, where)
    assert refused.value.problem.code == "bad_where"


def test_passages_follow_versions_removals_and_purges_in_their_own_workspace(store, workspace):
    act = workspace.documents
    write(Workspace(store, f"{workspace.name}x"), "elsewhere", "The zebra sleeps.")
    write(workspace, "a", "The walrus sleeps.")
    write(workspace, "a", "The zebra sleeps.")
    assert (documents(workspace, "walrus"), documents(workspace, "zebra")) == ([], ["a"])
    act.remove("a", act.next_order())
    assert (documents(workspace, "zebra"), workspace.passages.size()) == ([], 0)
    act.restore("a", act.next_order())
    assert documents(workspace, "zebra") == ["a"]
    act.purge("a", act.next_order())
    assert documents(workspace, "zebra") == []


def replace_during(monkeypatch, workspace, module, name):
    """Has another thread commit a new version of the document "a" when the function is first called."""
    function = getattr(module, name)

    def after_a_commit(*arguments):
        monkeypatch.setattr(module, name, function)
        with ThreadPoolExecutor() as pool:
            pool.submit(add, workspace, "a", ("Mira Oss", "leads", KELP)).result()
        return function(*arguments)

    monkeypatch.setattr(module, name, after_a_commit)


def test_a_document_that_is_replaced_during_a_question_is_still_found(workspace, monkeypatch):
    add(workspace, "a", ("Mira Oss", "founded", KELP))
    replace_during(monkeypatch, workspace, retrieval, "Chain")
    assert documents(workspace, "Kelp Ltd", document="a") == ["a"]


def test_a_document_that_is_replaced_while_topics_are_found_is_still_listed(workspace, monkeypatch, tmp_path):
    add(workspace, "a", ("Mira Oss", "founded", KELP))
    replace_during(monkeypatch, workspace, topics, "find_clusters")
    (topic,) = topics.Topics(tmp_path / "topics").page(workspace).items
    assert (topic.documents[0].id, topic.evidence[0].text) == ("a", "Mira Oss founded Kelp Ltd.")


def test_purged_words_leave_the_files_of_the_index(tmp_path):
    with closing(SqliteGraph(tmp_path)) as store:
        workspace = Workspace(store, "default")
        write(workspace, "a", "The zebra sleeps.")
        write(workspace, "b", "The walrus sleeps.")
        workspace.documents.purge("a", workspace.documents.next_order())
    stored = b"".join(path.read_bytes() for path in tmp_path.iterdir())
    # The index leaves out the start that a token shares with the one before it.
    zebra, walrus = (token("default", "term", word)[2:].encode() for word in ("zebra", "walrus"))
    assert (stored.count(zebra), stored.count(walrus), b"zebra" in stored) == (0, 2, False)


def test_a_long_text_is_sliced_whole_and_an_edit_keeps_the_other_passages(workspace):
    lines = [f"Boat {n} left the harbour with {n * 7} crates of dried fish." for n in range(150)]
    write(workspace, "a", text := " ".join(lines), page_starts=(0, 4000))
    before = workspace.passages.of_document("a")
    assert " ".join(each.text for each in before) == text
    assert all(each.text == text[each.start : each.end] and len(each.text) <= 1100 for each in before)
    (best,) = found(workspace, "Which boat had 980 crates?", 1).items
    assert ("Boat 140" in best.text, best.page) == (True, 2)
    write(workspace, "a", f"It rained. {text}")
    assert len({each.id for each in before} - {each.id for each in workspace.passages.of_document("a")}) <= 2


def test_a_date_ranks_the_statements_of_a_passage_and_hides_none(workspace):
    terms = says("Ada Oss", "leads", KELP, since="2010", until="2014"), says("Bo Lie", "leads", KELP, since="2015")
    add(workspace, "a", org("Kelp Ltd", values=[value("staff", "40")]), *terms)
    (item,) = found(workspace.as_of("2016"), "Who leads Kelp Ltd?").items
    assert [(each.fact, each.said.rank) for each in item.statements] == [
        ("Bo Lie leads Kelp Ltd (from 2015)", "near"),
        ("Kelp Ltd, staff: 40", "undated"),
        ("Ada Oss leads Kelp Ltd (no longer so: from 2010, until 2014)", None),
    ]
    assert item.statements[0].said.evidence[0].text == "Bo Lie leads Kelp Ltd."
