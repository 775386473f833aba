"""The explorer in a real browser, against a real gateway with a token and a scripted model."""

import shutil
import threading

import pytest
from playwright.sync_api import expect, sync_playwright

from tests.support.gateway import Client, Gateway
from tests.support.scripted_model import Reply, ScriptedModel, capitalised_names
from tests.support.servers import unavailable

TOKEN = "open-sesame"
FOUNDING = "Mira Oss founded Kelp Ltd."
MARKUP = "</script><img src=x onerror=alert(1)><script>"

expect.set_options(timeout=30_000)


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
    scripted.answer = capitalised_names
    with Client(gateway, workspace_name, headers={"authorization": f"Bearer {TOKEN}"}) as client:
        yield client


@pytest.fixture
def page(browser):
    """Fails its test on a script error, a breach of the content security policy or an alert."""
    page, faults = browser.new_page(), []
    page.on("pageerror", lambda error: faults.append(error))
    page.on("console", lambda message: "Content Security Policy" in message.text and faults.append(message.text))
    page.on("dialog", lambda dialog: (faults.append(dialog.message), dialog.dismiss()))
    yield page
    page.close()
    assert not faults


@pytest.fixture
def visit(page, gateway, api):
    def open_explorer():
        page.goto(f"{gateway.url}/?workspace={api.workspace}")
        page.get_by_label("Token", exact=True).fill(TOKEN)
        page.keyboard.press("Enter")
        expect(page.locator("#totals")).to_contain_text("entit")

    return open_explorer


def button(within, name):
    return within.get_by_role("button", name=name, exact=True)


def drop(page, name, text):
    page.evaluate(
        """([name, text]) => {
            const dataTransfer = new DataTransfer();
            dataTransfer.items.add(new File([text], name));
            document.body.dispatchEvent(new DragEvent("drop", { dataTransfer, bubbles: true }));
        }""",
        [name, text],
    )


def click_line(page):
    """Cytoscape leaves itself on its container, which is the only way to learn where it drew something."""
    point = page.locator("#canvas").evaluate("canvas => canvas._cyreg.cy.edges()[0].renderedMidpoint()")
    page.locator("#canvas").click(position=point)


def search(page, name):
    page.keyboard.press("/")
    page.keyboard.type(name)
    page.keyboard.press("Enter")
    expect(page.locator("#inspector h2")).to_contain_text(name)


def tab_to(page, text):
    for _ in range(30):
        page.keyboard.press("Tab")
        if page.evaluate("document.activeElement.textContent") == text:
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
    expect(page.locator("#list-choice")).to_have_text("Drawn 4 Unconnected 1")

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
    search(page, "Kelp Ltd")
    expect(button(page, "Edit")).to_have_count(0)


def test_the_api_reference_lists_the_routes(page, gateway):
    page.goto(f"{gateway.url}/docs")
    expect(page.locator("details", has_text="POST /api/graph/merge")).to_contain_text("survivor: string")
