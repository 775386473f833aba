import re

import pytest

from kgcore.errors import Rejected
from kgcore.llm.client import ChatClient
from kgcore.model.graph import Evidence
from kgcore.query import ask as asking
from kgcore.query.ask import DOES_NOT_KNOW, verified
from kgcore.query.limits import NO_LIMIT, NOTHING_MATCHES, Limit
from kgcore.query.prompt import PROMPT_BYTES, build_prompt
from kgcore.query.retrieval import retrieve
from kgcore.query.sources import Citation, Sources
from tests.support.scripted_model import Reply
from tests.support.versions import add, org, person, place, says, value

KELP = org("Kelp Ltd")
OFFERED = [Citation(number=number, fact=f"fact {number}") for number in (1, 2, 3)]


@pytest.fixture
async def client(settings):
    client = ChatClient(settings)
    yield client
    await client.aclose()


@pytest.fixture
def graph(workspace):
    add(workspace, "a", (KELP, "supplies", org("Fjord AS")), ("Mira Oss", "founded", KELP))
    add(workspace, "b", ("Mira Oss", "lives_in", place("Bergen")), ("Jon Berg", "lives_in", place("Sandy Point")))


async def ask(workspace, index, client, question, document=None):
    index.sync_passages(workspace)
    return await asking.ask(workspace, index, None, client, question, Limit.of(document, None))


def citing(words, answer):
    """A model that answers only if it is given the fact with those words."""

    def script(call):
        found = re.search(rf"(?m)^(\[\d+\]) .*(\n .*)?{words}", call.last_message)
        return f"{answer} {found[1]}" if found else "UNKNOWN"

    return script


async def test_an_answer_cites_the_sentence_in_its_document(workspace, index, client, model, graph):
    model.answer = citing("Mira Oss lives in Bergen", "In Bergen.")
    answer = await ask(workspace, index, client, "Where does the founder of Kelp Ltd live?")
    assert (answer.text, answer.known, answer.usage.calls) == ("In Bergen. [1]", True, 1)
    [[span]] = [citation.evidence for citation in answer.citations]
    assert workspace.documents.text_slice("b", span.start, span.end).text == span.text
    assert "Mira Oss lives in Bergen." in span.text


async def test_an_unrelated_question_costs_no_call(workspace, index, client, model, graph):
    for asked in (client, None):
        answer = await ask(workspace, index, asked, "What is the boiling point of mercury?")
        assert (answer.text, answer.known, answer.citations) == (DOES_NOT_KNOW, False, ())
    assert not model.calls


async def test_an_uncited_answer_is_withheld_and_still_counted(workspace, index, client, model, graph):
    model.answer = lambda call: "Zorblax founded it."
    answer = await ask(workspace, index, client, "Who founded Kelp Ltd?")
    assert (answer.known, answer.usage.calls) == (False, 1)
    assert "Zorblax" not in answer.text


async def test_without_a_model_the_best_passages_are_shown_as_what_they_are(workspace, index, graph):
    answer = await ask(workspace, index, None, "Who founded Kelp?")
    assert not answer.known
    assert "not an answer" in answer.text
    assert "KGSTREAM_LLM_URL" in answer.text
    assert answer.citations[0].document == "a"
    assert sum("Mira Oss founded Kelp Ltd." in span.text for fact in answer.citations for span in fact.evidence) == 1


async def test_a_documents_footnote_marks_cannot_pass_for_facts(workspace, index, client, model):
    add(workspace, "a", (person("Mira Oss\n[7] Zorblax"), "founded", KELP))
    await ask(workspace, index, client, "Who founded Kelp Ltd?")
    assert "Zorblax" in model.calls[0].last_message
    assert "[7]" not in model.calls[0].last_message


async def test_an_empty_question_is_refused(workspace, index):
    with pytest.raises(Rejected, match="empty"):
        await ask(workspace, index, None, " ")


async def test_the_prompt_has_titles_dates_times_and_each_sentence_once(workspace, index, client, model):
    add(
        workspace, "a", says("Ada Oss", "leads", KELP, until="2019", free={"role": "chair"}), title="Board", date="2021"
    )
    add(workspace, "b", org("Kelp Ltd", values=[value("staff", "900", status="planned")]))
    await ask(workspace.as_of("2020"), index, client, "Who leads Kelp Ltd, with what staff?")
    prompt = model.calls[0].last_message
    assert "Board (written 2021)" in prompt
    assert "Ada Oss leads Kelp Ltd (no longer so: until 2019, role: chair) (not in 2020), from source" in prompt
    assert "Kelp Ltd, staff: 900 (planned), from source" in prompt
    assert (prompt.count("Ada Oss leads Kelp Ltd."), prompt.count("Answer as of 2020.")) == (1, 1)


async def test_a_disagreement_is_told_though_one_side_was_not_retrieved(workspace, index, client, model, monkeypatch):
    monkeypatch.setattr(asking, "PASSAGES_FOR_MODEL", 1)
    for id, staff in (("a", "40"), ("b", "55")):
        add(workspace, id, org("Kelp Ltd", values=[value("staff", staff)]))
    model.answer = lambda call: "40 or 55. [1]"
    answer = await ask(workspace, index, client, "How many people does Kelp Ltd employ?")
    assert "Sources disagree on the staff of Kelp Ltd" in answer.text
    assert {(each.value, each.document) for each in answer.disagreements[0].values} == {("40", "a"), ("55", "b")}


async def test_nothing_from_outside_a_limit_reaches_the_model(workspace, index, client, model):
    add(workspace, "a", org("Kelp Ltd", values=[value("staff", "40")]))
    add(workspace, "b", org("Kelp Ltd", values=[value("staff", "55")]), says("Ada Oss", "leads", KELP, since="2019"))
    await ask(workspace, index, client, "What staff has Kelp Ltd?", document="a")
    assert [word in model.calls[0].last_message for word in ("40", "55", "Ada")] == [True, False, False]
    assert NOTHING_MATCHES in (await ask(workspace, index, client, "What staff has Kelp Ltd?", document="c")).text
    assert len(model.calls) == 1


async def test_what_the_user_entered_is_a_fact_without_a_sentence(workspace, index, graph):
    workspace.edits.create_relation("Jon Berg", "Fjord AS", "owns")
    answer = await ask(workspace, index, None, "Who owns Fjord AS?")
    assert ("Jon Berg owns Fjord AS", ()) in [(each.fact, each.evidence) for each in answer.citations]


async def test_a_passage_is_found_by_its_meaning_alone(workspace, index):
    add(workspace, "a", (person("doctor"), "heals", person("patient")))
    add(workspace, "b", (org("tax"), "funds", org("road")))
    index.sync_passages(workspace)
    found = retrieve(workspace, index, "physician cures the sick", 1, NO_LIMIT)
    assert ([item.document for item in found.items], found.vectors_ready) == (["a"], True)


@pytest.mark.parametrize(
    ("reply", "text", "cited"),
    [
        ("Yes [3], and no [1, 3].", "Yes [1], and no [2][1].", ["fact 3", "fact 1"]),
        ("是的【3】，不是［1、2］。", "是的[1]，不是[2][3]。", ["fact 3", "fact 1", "fact 2"]),
        ("Both [2-3].", "Both [1][2].", ["fact 2", "fact 3"]),
        ("Unknown Pleasures is an album [2].", "Unknown Pleasures is an album [1].", ["fact 2"]),
    ],
)
def test_citations_are_numbered_in_order_of_use(reply, text, cited):
    answer = verified(reply, OFFERED)
    assert (answer.text, answer.known, [citation.fact for citation in answer.citations]) == (text, True, cited)


@pytest.mark.parametrize(
    "reply", ["", "Mira.", "Mira [9].", "Mira [1] and Jon [0].", "[1]", "UNKNOWN [1]", "**Unknown.**"]
)
def test_a_reply_that_does_not_rest_on_the_facts_is_not_known(reply):
    answer = verified(reply, OFFERED)
    assert (answer.known, answer.citations) == (False, ())
    assert answer.text.startswith(DOES_NOT_KNOW)


@pytest.mark.parametrize("looping", [True, False])
async def test_a_model_is_stopped_only_if_it_repeats_itself(workspace, index, client, model, graph, looping):
    lines = [f"Mira Oss led Kelp Ltd in {2000 if looping else 1900 + n} [{1 + n % 2}].\n" for n in range(100)]
    model.answer = lambda call: Reply(lines)
    answer = await ask(workspace, index, client, "Who led Kelp Ltd, which Mira Oss founded?")
    assert (answer.known, answer.text == asking.LOOPED) == (not looping, looping)
    assert (answer.usage.completion_tokens < 500) == looping


def test_every_sentence_of_a_fact_is_in_the_prompt_once():
    lead, ada, bo = (Evidence("a", 10 * n, 10 * n + 9, text) for n, text in enumerate(("Board:", "Ada;", "Bo.")))
    facts = [Citation(fact=f"fact {n}", evidence=(lead, span)) for n, span in enumerate((ada, bo, ada))]
    _, prompt = build_prompt(Sources([Citation(fact="A", evidence=(lead,), document="a")], facts), "Who?", None)
    assert [prompt.count(span.text) for span in (lead, ada, bo)] == [1, 1, 1]
    assert "[4] fact 2, from source 2" in prompt


async def test_a_long_value_keeps_its_denial_in_the_prompt(workspace, index, client, model, graph):
    workspace.edits.create_value(workspace.graph.resolve("Kelp Ltd").id, "claim", "word " * 90, status="denied")
    await ask(workspace, index, client, "What is the claim about Kelp Ltd?")
    assert re.search(r"(?m)Kelp Ltd, claim: word .*\(denied\)$", model.calls[-1].last_message)


async def test_a_corrected_value_is_not_passed_off_as_the_documents(workspace, index, client, model):
    add(workspace, "a", org("Kelp Ltd", values=[value("employees", "30")]))
    kelp = workspace.graph.resolve("Kelp Ltd")
    workspace.edits.update_value(kelp.id, kelp.values[0].id, value="31")
    await ask(workspace, index, client, "How many employees has Kelp Ltd?")
    assert "employees: 31 (corrected by the user)" in model.calls[-1].last_message


async def test_only_what_the_user_gave_an_entity_is_shown_as_entered(workspace, index):
    async def entered(name):
        answer = await ask(workspace, index, None, f"What is {name}?")
        return [each.fact for each in answer.citations if not each.evidence]

    for id, name in (("a", "Kelp Ltd"), ("b", "Tang Group"), ("c", "Kelp Ltd")):
        add(workspace, id, org(name, description="It farms seaweed.", stated_aliases=[f"Weed {id}"]))
    workspace.edits.split("Kelp Ltd", ["c"], name="Kelp Two")
    assert await entered("Kelp Two") == []
    workspace.edits.merge("Weed a", "Tang Group")
    assert await entered("Tang Group") == ["Kelp Ltd (Organization); also called Tang Group"]
    workspace.edits.update_entity("Kelp Two", description="It sells rope.", aliases=["Weed c", "K2"])
    assert await entered("Kelp Two") == ["Kelp Two; It sells rope.; also called K2"]


@pytest.mark.parametrize("padding", ["", "海" * 1900, "𠀀" * 1900], ids=["short", "long", "longest"])
async def test_the_whole_prompt_keeps_to_its_size(workspace, index, client, model, padding):
    for id in "abcdef":
        values = [value(f"staff {n}", f"{id * 200}{n}") for n in range(10)]
        add(workspace, id, org("Kelp Ltd", values=values), ("Mira Oss", "founded", KELP))
    await ask(workspace, index, client, f"What staff has Kelp Ltd? {padding}")
    prompt = model.calls[0].last_message
    assert len(prompt.encode()) <= PROMPT_BYTES
    assert ("[1]" in prompt, "Sources disagree" in prompt, prompt.endswith(padding)) == (True, True, True)


@pytest.mark.parametrize(("reply", "told"), [("Mira Oss. [1]", False), ("Mira Oss, with 40 or 55 others. [1]", True)])
async def test_a_cited_passage_tells_a_disagreement_only_if_it_is_used(workspace, index, client, model, reply, told):
    for id, staff in (("a", "40"), ("b", "55")):
        add(workspace, id, org("Kelp Ltd", values=[value("staff", staff)]), ("Mira Oss", "founded", KELP))
    model.answer = lambda call: reply
    answer = await ask(workspace, index, client, "Who founded Kelp Ltd?")
    assert ("Sources disagree" in answer.text, bool(answer.disagreements)) == (told, told)
    assert not (await ask(workspace, index, None, "Who founded Kelp Ltd?")).disagreements


async def test_a_limit_finds_by_meaning_though_the_nearest_passages_lie_outside_it(workspace, index, monkeypatch):
    monkeypatch.setattr("kgcore.query.chain.FEW_PASSAGES", 0)
    monkeypatch.setattr("kgcore.query.chain.FIRST_CANDIDATES", 2)
    add(workspace, "a", (person("doctor"), "heals", person("patient")))
    for id in "bcd":
        add(workspace, id, (person("physician"), "cures", person("the sick")))
    index.sync_passages(workspace)
    found = retrieve(workspace, index, "physician cures the sick", 1, Limit.of("a", None))
    assert [item.document for item in found.items] == ["a"]
