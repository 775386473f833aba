"""The explorer in a real browser, against a real gateway with a token and a scripted model."""

import json
import math
import re
import shutil
import threading
from itertools import combinations

import pytest
from playwright.sync_api import expect, sync_playwright

from tests.support.gateway import Client, Gateway
from tests.support.scripted_model import NAME, Reply, ScriptedModel, capitalised_names
from tests.support.servers import unavailable

TOKEN = "open-sesame"
FOUNDING = "Mira Oss founded Kelp Ltd."
MARKUP = "</script><img src=x onerror=alert(1)><script>"

expect.set_options(timeout=30_000)


def with_times(call):
    """Adds to `capitalised_names` the times, statuses and numbers of staff that the sentences state."""
    lines = []
    for line in capitalised_names(call).splitlines():
        lines.append(line)
        if line.startswith("R|"):
            text = call.sentences[int(line.split("|")[5][1:])]
            lines[-1] += "".join(f"|{word}={year}" for word, year in re.findall(r"(from|until) (\d{4})", text))
            lines[-1] += "".join(f"|at={year}" for year in re.findall(r" in (\d{4})", text))
            lines[-1] += "|status=planned" * text.endswith("next year.") + "|status=denied" * text.endswith("untrue.")
        for number, text in call.sentences.items() if line.startswith("E|") else ():
            if staff := re.fullmatch(rf"{line.split('|')[1]} has (\d+) staff(?: in (\d+))?\.", text):
                lines.append(f"P|staff|{staff[1]}|S{number}" + (f"|at={staff[2]}" if staff[2] else ""))
    return "\n".join(lines)


def fan_graph(call):
    """Relates the first name of each sentence to all its others."""
    if not (names := call.entities):
        return capitalised_names(call)
    found = {number: [names.index(name) for name in NAME.findall(text)] for number, text in call.sentences.items()}
    return "\n".join(f"R|{ends[0]}|{end}|knows|0.9|S{n}|Stated." for n, ends in found.items() for end in ends[1:])


@pytest.fixture(scope="module")
def browser():
    if not (chromium := shutil.which("chromium")):
        unavailable("chromium is not on PATH")
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=chromium)


@pytest.fixture(scope="module")
def scripted():
    with ScriptedModel() as server:
        yield server


@pytest.fixture(scope="module")
def gateway(tmp_path_factory, scripted):
    with Gateway(tmp_path_factory.mktemp("gateway"), http_token=TOKEN, **scripted.settings) as server:
        yield server


@pytest.fixture
def api(gateway, scripted, workspace_name):
    scripted.answer = with_times
    with Client(gateway, workspace_name, headers={"authorization": f"Bearer {TOKEN}"}) as client:
        yield client


@pytest.fixture
def page(browser):
    """Fails its test on a script error, a breach of the content security policy or an alert."""
    page, faults = browser.new_page(), []
    page.on("pageerror", lambda error: faults.append(error))
    page.on("console", lambda message: "Content Security Policy" in message.text and faults.append(message.text))
    page.on("dialog", lambda dialog: (dialog.type == "beforeunload" or faults.append(dialog.message), dialog.dismiss()))
    yield page
    page.close()
    assert not faults


@pytest.fixture
def visit(page, gateway, api):
    def open_explorer(view=""):
        page.add_init_script(f"location.protocol === 'http:' && sessionStorage.setItem('token', '{TOKEN}')")
        page.goto(f"{gateway.url}/?workspace={api.workspace}#{view}")
        expect(page.locator("#totals")).to_contain_text("entit")

    return open_explorer


def button(within, name):
    return within.get_by_role("button", name=name, exact=True)


def drop(page, name, text):
    drop_all(page, {name: text})


def drop_all(page, files):
    page.evaluate(
        """(files) => {
            const dataTransfer = new DataTransfer();
            for (const [name, text] of Object.entries(files)) dataTransfer.items.add(new File([text], name));
            document.body.dispatchEvent(new DragEvent("drop", { dataTransfer, bubbles: true }));
        }""",
        files,
    )


def click_line(page):
    """Cytoscape leaves itself on its container, which is the only way to learn where it drew something."""
    point = page.locator("#canvas").evaluate("canvas => canvas._cyreg.cy.edges()[0].renderedMidpoint()")
    page.locator("#canvas").click(position=point)


def drawn_lines(page):
    return page.locator("#canvas").evaluate(
        """canvas => Object.fromEntries(canvas._cyreg.cy.edges().map(
            (edge) => [edge.data("label"), `${edge.style("line-style")} ${edge.style("target-arrow-shape")}`]))"""
    )


def hold(page, pattern):
    """Keeps matching requests from the gateway. The function that is returned waits for one and lets them all go."""
    held = []
    page.route(pattern, lambda route: held.append(route))

    def release():
        while not held:
            page.evaluate("new Promise(requestAnimationFrame)")
        page.unroute(pattern)

    return release


def search(page, name):
    page.keyboard.press("/")
    page.keyboard.type(name)
    page.keyboard.press("Enter")
    expect(page.locator("#inspector h2")).to_contain_text(name)


def tab_to(page, text):
    for _ in range(30):
        page.keyboard.press("Tab")
        if page.evaluate("document.activeElement.textContent.trim()") == text:
            return page.keyboard.press("Enter")
    return pytest.fail(f"Tab does not reach {text}")


def test_a_dropped_file_becomes_a_graph_whose_line_opens_its_sentence(page, visit, scripted):
    release = threading.Event()
    scripted.answer = lambda call: Reply([capitalised_names(call)], hold=release)
    visit()
    expect(page.get_by_text("Drop a document here")).to_be_visible()

    filler = "the tide 🌊 came in. "
    drop(page, "note.txt", f"{filler * 60}\n\n{FOUNDING}\n\nThen 🌊 it went out.")
    expect(page.locator("#jobs")).to_contain_text("0 of 1 group")
    release.set()
    expect(page.locator("#list-drawn")).to_have_text("Drawn 2")
    click_line(page)

    passage = page.get_by_role("region", name="Source text")
    expect(passage.locator("mark")).to_have_text(FOUNDING)
    expect(passage).to_contain_text(f"came in. {FOUNDING} Then 🌊 it went out.")
    assert passage.inner_text().count("🌊") < 30
    button(passage, "Earlier").click()
    expect(passage).to_contain_text(filler * 60 + FOUNDING)

    drop(page, "note.txt", "Jon Berg left Oslo.")
    button(page, "Continue").click()
    expect(page.locator("#totals")).to_contain_text("2 relations")


def test_merging_and_undoing_need_only_the_keyboard(page, visit, api):
    api.add("note", f"{FOUNDING} Tang AS supplies Oslo. Bergen is wet.")
    visit()
    expect(page.locator("#list-choice")).to_have_text("Drawn 4 All Unconnected 1")

    search(page, "Kelp Ltd")
    tab_to(page, "Merge")
    page.keyboard.type("tang")
    page.keyboard.press("Enter")
    expect(page.get_by_role("combobox", name="The same thing as")).to_have_value("Tang AS")
    page.keyboard.press("Enter")
    expect(page.locator("#inspector")).to_contain_text("Also calledTang AS")
    assert ("Kelp Ltd", "supplies", "Oslo") in api.facts()

    tab_to(page, "Undo")
    expect(page.locator("#list-drawn")).to_have_text("Drawn 4")
    assert ("Tang AS", "supplies", "Oslo") in api.facts()


def test_documents_are_retried_explained_removed_and_restored(page, visit, api, scripted):
    scripted.answer = lambda call: Reply(status=401, json={"error": {"message": "Wrong key."}})
    api.outcome(api.submit("../报告", FOUNDING))
    invented = "\nE|Zorblax Industries|Organization||0.9|S1|Made up."
    scripted.answer = lambda call: capitalised_names(call) + ("" if call.entities else invented)
    visit()
    button(page, "Documents").click()
    table = page.get_by_role("table")

    button(table, "Retry").click()
    expect(table.locator(".badge")).to_have_text("done")
    button(table, "../报告").click()
    expect(page.locator("#inspector .note")).to_contain_text("Zorblax Industries")

    for action, status, facts in [("Remove", "removed", 0), ("Restore", "done", 1)]:
        page.get_by_label("Select all").check()
        button(page, action).click()
        expect(table.locator(".badge")).to_have_text(status)
        assert len(api.facts()) == facts


def test_the_exported_page_works_from_disk_with_only_evidence_and_markup_stays_text(page, visit, api, tmp_path):
    api.add(MARKUP, f"{FOUNDING}\n\nthe password is swordfish.", metadata={"owner": "swordfish"})
    api.ok("PUT", f"/graph/entities/{api.entity('Mira Oss')['id']}", {"name": MARKUP, "description": "<!--<script>"})
    visit()
    expect(page.locator("#entity-list")).to_contain_text(MARKUP)

    button(page, "Export").click()
    with page.expect_download() as download:
        button(page, "Download").click()
    download.value.save_as(file := tmp_path / "graph.html")
    assert "swordfish" not in file.read_text(encoding="utf-8")

    page.context.set_offline(True)
    page.goto(file.as_uri())
    expect(page.locator("#list-drawn")).to_have_text("Drawn 2")
    click_line(page)
    expect(page.locator("#inspector h2")).to_have_text(f"{MARKUP} founded Kelp Ltd")
    expect(page.locator("#inspector blockquote")).to_have_text(FOUNDING)
    page.reload()
    expect(page.locator("#inspector blockquote")).to_have_text(FOUNDING)
    search(page, "Kelp Ltd")
    expect(button(page, "Edit")).to_have_count(0)


def test_the_address_holds_the_view(page, visit, api):
    api.add("note", f"{FOUNDING} Mira Oss knows Jon Berg. Jon Berg left Oslo.")
    visit()
    page.locator("#legend").get_by_text("Person").click()
    search(page, "Jon Berg")
    page.reload()
    expect(page.locator("#inspector h2")).to_have_text("Jon Berg")
    expect(page.locator("#list-drawn")).to_have_text("Drawn 2")

    button(page, "Documents").click()
    expect(page.get_by_role("table")).to_be_visible()
    page.go_back()
    page.go_back()
    expect(page.locator("#inspector")).to_be_hidden()
    expect(page.locator("#legend [aria-pressed=true]")).to_contain_text("Person")
    page.go_back()
    expect(page.locator("#list-drawn")).to_have_text("Drawn 4")


def test_files_that_wait_are_listed_and_leaving_warns(page, visit, api):
    visit()
    release = hold(page, "**/documents/upload?*")
    drop_all(page, {f"{n}.txt": FOUNDING for n in range(60)})
    uploads = page.get_by_role("region", name="Files being sent")
    expect(uploads.locator(".name")).to_have_count(60)

    page.locator("#totals, #empty h2").last.click()
    with page.expect_event("dialog") as warning:
        page.locator("#workspace").select_option("default")
    assert warning.value.type == "beforeunload"
    expect(page.locator("#workspace")).to_have_value(api.workspace)

    button(uploads, "Cancel").click()
    release()
    expect(page.locator("#totals")).to_contain_text("1 relation")
    expect(uploads).to_be_empty()


def test_a_double_click_acts_once_and_an_undo_can_be_undone(page, visit, api):
    api.add("note", FOUNDING)
    for name in ("Mira Oss", "Kelp Ltd"):
        api.ok("PUT", f"/graph/entities/{api.entity(name)['id']}", {"type": "Partner"})
    visit("view=edits")
    rows = page.locator("#edits-view .card")
    expect(rows.first).to_contain_text("Changed the type of Kelp Ltd, now Partner")

    button(rows.first, "Undo").click()
    expect(rows).to_have_count(1)
    # The second click of a double click arrives once the next row has moved up.
    page.mouse.down(click_count=2)
    page.mouse.up(click_count=2)
    button(page, "Redo").click()
    expect(rows).to_have_count(2)
    assert api.entity("Kelp Ltd")["type"] == "Partner"

    button(page, "Add documents").dblclick()
    expect(page.get_by_role("dialog")).to_have_count(1)


def test_views_follow_changes_that_are_made_elsewhere(page, visit, api):
    api.add("note", f"{FOUNDING} the code is swordfish.")
    visit(f"document=note&entity={api.entity('Kelp Ltd')['id']}")
    inspector = page.locator("#inspector")
    expect(inspector).to_contain_text("swordfish")

    api.add("note", "it rained. Jon Berg bought Kelp Ltd.")
    expect(inspector.locator(".passage")).to_have_text(re.compile("it rained. Jon Berg bought Kelp Ltd."))
    api.add("more", "Tang AS supplies Oslo.")
    api.ok("POST", "/graph/merge", {"survivor": "Tang AS", "others": ["Kelp Ltd"]})
    expect(inspector.locator("h2")).to_have_text("Tang AS")

    api.ok("POST", "/documents/purge", id="note")
    expect(page.get_by_role("combobox", name="Filter by document")).to_have_value("")
    expect(page.locator("main")).not_to_contain_text("Jon Berg")


def test_a_report_finds_aliases_and_shown_words_and_says_what_was_not_proposed(page, visit, api, scripted):
    entities = "E|Mira Oss|Person|Dr Oss|0.9|S1|A founder.\nE|Kelp Ltd|Organization||0.9|S1|A firm."
    scripted.answer = lambda call: "R|0|1|founded|0.9|S1|Stated.\nR|Dr Oss" if call.entities else entities
    api.add("note", "Mira Oss, or Dr Oss, founded Kelp Ltd. Jon Berg watched.", depth="quick")
    visit("report=note")
    inspector = page.locator("#inspector")
    expect(inspector).to_contain_text("A quick run reads a sample")

    for typed, shown in [
        ("Jon Berg", "the model did not propose it"),
        ("malformed line", "R|Dr Oss"),
        ("Zorblax", "The text does not contain that"),
        ("Mira Oss", "R|Dr Oss"),
    ]:
        page.get_by_label("Filter notes").fill(typed)
        expect(inspector).to_contain_text(shown)
    expect(inspector).to_contain_text("This run kept Mira Oss.")


def test_reused_ids_are_asked_about_and_a_replacement_keeps_its_domain(page, visit, api):
    api.add("a", FOUNDING, domain="news")
    visit()
    lines = [{"id": "a", "text": "Jon Berg left Oslo."}, {"id": "b", "text": "Tang AS supplies Bergen."}]
    drop(page, "second.jsonl", "\n".join(map(json.dumps, lines)))
    expect(page.get_by_role("dialog")).to_contain_text("already has 'a'")
    button(page, "Continue").click()
    expect(page.locator("#entity-list")).to_contain_text("Bergen")
    assert ("Mira Oss", "founded", "Kelp Ltd") in api.facts()

    drop(page, "a", "Jon Berg left Oslo.")
    page.get_by_label("Replace it with this version").check()
    button(page, "Continue").click()
    expect(page.locator("#entity-list")).to_contain_text("Oslo")
    assert api.read("/documents/status", id="a")["domain"] == "news"


def test_a_file_is_read_in_the_encoding_that_the_user_names(page, visit, api):
    visit()
    button(page, "Add documents").click()
    file = {"name": "note.txt", "mimeType": "text/plain", "buffer": "Mira Oss left Plzeň.".encode("cp1250")}
    page.get_by_label("Files", exact=True).set_input_files(file)
    page.get_by_label("Their encoding").fill("cp1250")
    button(page, "Add").click()
    expect(page.locator("#entity-list")).to_contain_text("Plzeň")


def test_only_actions_that_can_work_are_offered(page, visit, api):
    api.add("a.pdf", FOUNDING)
    (job,) = api.post("/documents/upload", files={"file": ("a.pdf", b"%PDF-1.4 broken")}).json()["accepted"]
    assert api.outcome(job["run"])["status"] == "failed"
    visit("view=documents&report=a.pdf")
    expect(page.locator("#inspector")).to_contain_text("An earlier version is still in the graph")
    page.get_by_label("Select a.pdf").check()
    expect(button(page, "Remove")).to_be_enabled()
    expect(button(page, "Restore")).to_be_disabled()
    expect(button(page, "Retry")).to_have_count(0)
    assert api.post("/documents/retry", params={"id": "a.pdf"}).json()["error"]["code"] == "no_text"


def test_an_undo_that_cannot_work_is_refused_with_its_reason(page, visit, api):
    api.add("note", f"{FOUNDING} Tang AS supplies Oslo.")
    api.ok("PUT", f"/graph/entities/{api.entity('Kelp Ltd')['id']}", {"name": "Alga Ltd"})
    api.ok("POST", "/graph/merge", {"survivor": "Alga Ltd", "others": ["Tang AS"]})
    visit("view=edits")
    button(page.locator("#edits-view .card", has_text="now Alga Ltd"), "Undo").click()
    expect(page.locator("#notices")).to_have_text(re.compile("^Later edits .* Tang AS into Alga Ltd"))


def test_entities_relations_and_values_are_added_and_changed_in_forms(page, visit, api):
    def save(**fields):
        for label, text in fields.items():
            page.get_by_role("dialog").get_by_label(label, exact=True).fill(text)
        button(page, "Save").click()
        expect(page.get_by_role("dialog")).to_have_count(0)

    api.add("note", "Kelp Ltd, planned by Mira Oss, opened.")
    visit(f"relation={api.read('/graph/relations')['items'][0]['id']}")
    # The type begins like that of a plan, and is none.
    expect(page.locator("#inspector h2")).to_have_text("Kelp Ltd planned by Mira Oss")
    button(page, "Edit").click()
    save()
    button(page, "Edit").click()
    save(Relation="honours")
    expect(page.locator("#inspector h2")).to_have_text("Kelp Ltd honours Mira Oss")

    button(page, "New entity").click()
    save(Name="Tang AS", Type="Organization")
    expect(page.locator("#inspector h2")).to_have_text("Tang AS")
    button(page, "Add value").click()
    save(Name="staff", Value="12")
    expect(page.locator("details.value summary")).to_have_text("staff12")
    assert api.read("/graph/edits")["total"] == 3


def test_filters_list_count_and_limit_expansion(page, visit, api):
    api.add("note", f"{FOUNDING} Mira Oss knows Jon Berg. Tang AS supplies Oslo. Bergen is wet.")
    visit("type=Organization")
    expect(page.locator("#entity-list .name")).to_have_count(2)
    expect(page.locator("#totals")).to_contain_text("2 of 6 entities")
    expect(page.locator("#list-isolated")).to_have_text("Unconnected 0")

    visit(f"type=Person&entity={api.entity('Mira Oss')['id']}")
    expect(page.locator("#list-drawn")).to_have_text("Drawn 2")
    button(page, "Expand").click()
    expect(page.locator("#notices")).to_contain_text("No other neighbour passes the filters")
    expect(page.locator("#list-drawn")).to_have_text("Drawn 2")


def test_the_first_view_shows_the_hubs_and_no_loose_pairs(page, visit, api, scripted):
    scripted.answer = fan_graph
    names = (f"Q{a}{b}o" for a in "bdfgklmn" for b in "aeiou")
    hubs = [f"{hub} knows {', '.join(next(names) for _ in range(6))}." for hub in ("Oslo", "Bergen")]
    api.add("note", " ".join([*hubs, *(f"{a} knows {b}." for a, b in zip(names, names, strict=True))]))
    visit("limit=14")
    expect(page.locator("#list-drawn")).to_have_text("Drawn 14")
    assert page.locator("#canvas").evaluate("canvas => canvas._cyreg.cy.elements().components().length") == 2


def test_a_large_graph_opens_on_its_topics(page, visit, api, scripted):
    scripted.answer = fan_graph
    names = (f"Q{a}{b}{c}o" for a in "bdfgk" for b in "aeiou" for c in "lmnprs")
    for hub in ("Oslo", "Bergen", "Molde"):
        text = " ".join(f"{hub} knows {', '.join(next(names) for _ in range(7))}." for _ in range(6))
        assert api.add(hub, text, filtering="unfiltered")["relations"] == 42
    visit()
    topics = page.get_by_role("region", name="Topics")
    expect(topics.locator(".card")).to_have_count(3)
    topics.get_by_role("button", name="Molde, ").click()
    expect(page.locator("#list-drawn")).to_have_text("Drawn 43")
    button(page, "Topics").click()
    button(page, "Draw the graph").click()
    expect(topics).to_be_hidden()
    expect(page.locator("#list-drawn")).to_have_text("Drawn 120")


def test_namesakes_show_their_source_and_a_relation_is_reversed_with_its_sentence(page, visit, api):
    api.add("one", FOUNDING)
    api.add("two", "Oslo left Mira Oss.")
    api.ok("POST", "/graph/split", {"entity": "Mira Oss", "documents": ["two"]})
    visit()
    page.get_by_role("combobox", name="Search entities").fill("Mira")
    expect(page.locator("#search .source")).to_have_count(2)
    page.get_by_role("option").filter(has_text="two: Oslo left").click()

    page.locator("#inspector .row", has_text="left").click()
    button(page, "Reverse").click()
    expect(page.locator("#inspector h2")).to_have_text("Mira Oss left Oslo")
    expect(page.locator("#inspector mark")).to_have_text("Oslo left Mira Oss.")


def test_suggestions_are_counted_and_paged(page, visit, api):
    for surname in (f"{a}{b}ssen" for a in "BDFGK" for b in "aeiou"):
        for name in (f"{surname} Trading", f"{surname} Trading Ltd"):
            api.ok("POST", "/graph/entities", {"name": name, "type": "Organization"})
    total = len(api.read("/graph/suggestions", limit=1000))
    visit("view=duplicates")
    expect(page.locator("#duplicates-view")).to_contain_text(f"{total} suggestions")
    button(page.locator("#duplicates-view"), f"Show more ({total - 20} left)").click()
    expect(page.locator(".pair")).to_have_count(min(total, 40))


def test_a_declined_token_can_be_entered_and_dropping_keeps_dialogs_and_notices(page, gateway, api):
    page.goto(f"{gateway.url}/?workspace={api.workspace}")
    button(page, "Cancel").click()
    button(page, "Enter the token").click()
    page.get_by_label("Token", exact=True).fill(TOKEN)
    page.keyboard.press("Enter")
    expect(page.get_by_text("Drop a document here")).to_be_visible()

    drop_all(page, {f"{n}.jsonl": "not JSON" for n in range(4)})
    expect(page.locator(".notice.failed")).to_have_count(4)
    button(page, "Add documents").click()
    page.get_by_label("When they were written").fill("2019")
    drop(page, "note.txt", FOUNDING)
    button(page, "Add").click()
    expect(page.locator(".notice.outcome", has_text="note.txt")).to_be_in_viewport(ratio=0.9)
    assert api.read("/documents/status", id="note.txt")["date"] == "2019"


def test_a_slow_save_can_be_cancelled(page, visit, api):
    api.add("note", FOUNDING)
    visit(f"entity={api.entity('Kelp Ltd')['id']}")
    button(page, "Edit").click()
    release = hold(page, "**/graph/entities/*")
    page.get_by_label("Name", exact=True).fill("Alga Ltd")
    button(page, "Save").click()
    button(page, "Cancel").click()
    release()
    expect(page.locator("#notices")).to_contain_text("nothing was changed")
    assert api.facts() == {("Mira Oss", "founded", "Kelp Ltd")}


def test_errors_use_names_back_returns_the_focus_and_a_phone_fits(page, visit, api):
    api.add("note", FOUNDING)
    page.set_viewport_size({"width": 375, "height": 700})
    visit()
    search(page, "Mira Oss")
    tab_to(page, "founded Kelp Ltd")
    expect(page.locator("#inspector h2")).to_have_text("Mira Oss founded Kelp Ltd")
    tab_to(page, "← Back")
    expect(page.locator("#inspector .row", has_text="founded")).to_be_focused()
    assert page.locator("header").bounding_box()["height"] < 100
    assert page.evaluate("document.documentElement.scrollWidth") == 375

    button(page, "Relate").click()
    page.get_by_label("Relation", exact=True).fill("founded")
    page.get_by_role("combobox", name="To", exact=True).fill("Kelp")
    page.get_by_role("option", name="Kelp Ltd").click()
    button(page, "Save").click()
    expect(page.get_by_role("alert")).to_have_text("That relation is already in the graph.")


def test_time_and_status_are_drawn_listed_and_corrected(page, visit, api):
    past = "Mira Oss leads Kelp Ltd from 2010 until 2018. Jon Berg advises Kelp Ltd from 2019."
    api.add("note", f"{past} Kelp Ltd buys Tang AS next year. Kelp Ltd owns Oslo, which is untrue.")
    visit(f"entity={api.entity('Kelp Ltd')['id']}")
    events = page.locator(".timeline .event")
    expect(events).to_have_text(["from 2019 Jon Berg advises Kelp Ltd", "2010 – 2018 endedMira Oss leads Kelp Ltd"])
    assert drawn_lines(page) == {
        "leads (2010 – 2018)": "dashed triangle",
        "advises (from 2019)": "solid triangle",
        "buys (planned)": "dotted triangle",
        "owns (denied)": "solid tee",
    }

    page.locator("#filters").get_by_label("As of").fill("2015")
    page.keyboard.press("Enter")
    expect(page.locator("#list-drawn")).to_have_text("Drawn 4")
    expect(page.locator("#inspector .row")).to_have_count(3)
    assert drawn_lines(page)["leads (2010 – 2018)"] == "solid triangle"

    events.first.click()
    button(page, "Edit statement").click()
    page.get_by_role("dialog").get_by_label("From").fill("2014")
    button(page, "Save").click()
    expect(page.locator(".stated")).to_contain_text("from 2014")
    expect(page.locator("#list-drawn")).to_have_text("Drawn 5")


def test_open_ends_and_old_documents_are_not_shown_as_the_present(page, visit, api):
    api.add("old", "Mira Oss leads Kelp Ltd from 2010. Kelp Ltd rents Molde.", date="2011-03-01")
    api.add("new", "Jon Berg leads Kelp Ltd from 2018. Asta Myhre advises Kelp Ltd from 2012.")
    api.add("renewal", "Kelp Ltd rents Molde.", date="2014-01-01")
    api.add("end", "Asta Myhre advises Kelp Ltd from 2012 until 2016.")
    visit(f"entity={api.entity('Kelp Ltd')['id']}")
    groups = page.locator("#inspector .group")
    leaders = groups.filter(has_text="leads")
    expect(leaders.locator(".row")).to_have_text(
        ["Jon Berg leads Kelp Ltd from 2018", "Mira Oss leads Kelp Ltd from 2010"]
    )
    expect(page.locator(".caution")).to_have_count(1)
    expect(leaders).to_contain_text("the earlier ones may no longer hold")
    expect(groups.filter(has_text="advises")).to_contain_text("2012 – 2016")
    expect(groups.filter(has_text="rents")).to_contain_text("said in 2014")

    groups.filter(has_text="rents").get_by_role("button").click()
    button(page, "Edit statement").first.click()
    page.get_by_role("dialog").get_by_label("Status").select_option("alleged")
    button(page, "Save").click()
    expect(page.locator("#inspector h2")).to_have_text("Kelp Ltd rents (alleged) Molde")
    expect(page.locator("#line-key")).to_have_text("alleged")


def test_as_of_a_date_what_came_later_is_marked_and_an_exported_page_says_its_date(page, visit, api, tmp_path):
    api.add(
        "note", "Kelp Ltd bought Tang AS in 2021. Mira Oss leads Kelp Ltd until 2018. Kelp Ltd has 40 staff in 2024."
    )
    (file := tmp_path / "graph.html").write_bytes(
        api.get("/export", params={"format": "html", "as_of": "2015"}).content
    )
    entity = f"entity={api.entity('Kelp Ltd')['id']}"

    for open_page in (lambda: visit(f"{entity}&as_of=2015"), lambda: page.goto(f"{file.as_uri()}#{entity}")):
        open_page()
        expect(page.locator("#drawing-note")).to_contain_text("As of 2015")
        expect(page.locator("details.value summary")).to_have_text("staff40 in 2024later")
        expect(page.locator("#inspector .row", has_text="Tang AS")).to_contain_text("bought (later)")
        assert drawn_lines(page) == {
            "bought (later, 2021)": "dotted triangle",
            "leads (until 2018)": "solid triangle",
        }


def test_labels_at_a_hub_cover_no_name_and_no_other_label(page, visit, api, scripted):
    scripted.answer = fan_graph
    names = (f"Q{a}{b}o" for a in "bdfgklmn" for b in "aeiou")
    api.add("note", " ".join(f"Oslo knows {', '.join(next(names) for _ in range(5))}." for _ in range(8)))
    visit()
    expect(page.locator("#list-drawn")).to_have_text("Drawn 41")
    labels, nodes = page.locator("#canvas").evaluate(
        """({ _cyreg: { cy } }) => [
            cy.edges().filter((edge) => edge.style("label")).map((edge) => ({
                x: edge.midpoint().x + edge.numericStyle("text-margin-x"),
                y: edge.midpoint().y + edge.numericStyle("text-margin-y"),
            })),
            cy.nodes().toArray().flatMap((node) => {
                const circle = node.boundingBox({ includeLabels: false });
                return [circle, { ...node.boundingBox(), y1: circle.y2 }];
            }),
        ]"""
    )
    assert len(labels) > 5
    assert not [
        at for at in labels for box in nodes if box["x1"] < at["x"] < box["x2"] and box["y1"] < at["y"] < box["y2"]
    ]
    assert min(math.dist(a.values(), b.values()) for a, b in combinations(labels, 2)) > 10


def test_rival_values_show_their_sentences_and_a_date_settles_their_conflict(page, visit, api):
    api.add("old", "Kelp Ltd has 30 staff.")
    api.add("new", "Kelp Ltd has 400 staff in 2024.")
    visit(f"view=conflicts&entity={api.entity('Kelp Ltd')['id']}")
    expect(page.locator("details.value summary")).to_have_text("staff400 in 2024disputed1 other")
    expect(page.locator("details.value blockquote")).to_have_count(2)

    expect(page.locator(".timeline .event")).to_have_text("in 2024 disputedstaff: 400")

    conflicts = page.locator("#conflicts-view")
    button(conflicts.locator(".stated", has_text="has 30 staff"), "Edit value").click()
    page.get_by_label("At", exact=True).fill("2018")
    button(page, "Save").click()
    expect(conflicts).to_contain_text("No values conflict")
    expect(page.locator(".timeline .event")).to_have_text(["in 2024 staff: 400", "in 2018 staff: 30"])


def test_passages_show_their_chain_and_an_answer_stops_and_goes_with_its_source(page, visit, api, scripted):
    api.add("founding", FOUNDING)
    api.add("seat", "Kelp Ltd sits in Bergen.")
    visit()
    page.get_by_role("combobox", name="Search entities").fill("Where is the firm that Mira Oss founded?")
    page.get_by_role("option", name="Find passages").click()
    view = page.locator("#ask-view")
    expect(view.locator("figure", has_text="Bergen").locator(".via")).to_contain_text("Kelp Ltd")
    view.get_by_role("combobox", name="Limit to documents").click()
    view.get_by_role("option", name="founding").click()
    expect(view.locator("blockquote")).to_have_text([FOUNDING])

    release = threading.Event()
    scripted.answer = lambda call: Reply(["It is Kelp Ltd [1]."], hold=release)
    button(view, "Ask").click()
    button(view, "Stop").click()
    expect(view).to_contain_text("Stopped")
    release.set()
    button(view, "Ask").click()
    expect(view.locator(".citation")).to_contain_text(FOUNDING)

    api.ok("POST", "/documents/purge", id="founding")
    expect(view).to_contain_text("What this answer rested on has changed")
    expect(view).not_to_contain_text("Kelp Ltd")


def test_the_api_reference_lists_the_routes(page, gateway):
    page.goto(f"{gateway.url}/docs")
    expect(page.locator("details", has_text="POST /api/graph/merge")).to_contain_text("survivor: string")
