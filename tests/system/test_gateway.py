"""The HTTP API, through a real gateway process with embedded stores and a scripted model."""

import json
import subprocess
import sys
import threading
from concurrent.futures import ThreadPoolExecutor
from urllib.parse import quote

import pytest

from tests.support.gateway import Client, Gateway
from tests.support.scripted_model import Reply, ScriptedModel, capitalised_names
from tests.support.servers import ROOT, wait_until

FOUNDING = "Mira Oss founded Kelp Ltd."
FOUNDED = ("Mira Oss", "founded", "Kelp Ltd")


@pytest.fixture(scope="module")
def scripted():
    with ScriptedModel() as server:
        yield server


@pytest.fixture(scope="module")
def gateway(tmp_path_factory, scripted):
    with Gateway(tmp_path_factory.mktemp("gateway"), max_file_mb=3, **scripted.settings) as server:
        yield server
        assert "Traceback" not in server.log


@pytest.fixture
def api(gateway, scripted, workspace_name):
    scripted.answer = capitalised_names
    with Client(gateway, workspace_name) as client:
        yield client


@pytest.fixture
def hold(scripted, api):
    """Calling it makes the model wait until the returned event is set."""
    release = threading.Event()

    def start():
        scripted.answer = lambda call: Reply([capitalised_names(call)], hold=release)
        return release

    yield start
    release.set()


def fault(response):
    return response.status_code, response.json()["error"]["code"]


def test_a_document_becomes_facts_whose_spans_slice_its_text(api):
    api.add("note", f"🌊🌊 It rained.\n\n{FOUNDING}")

    (relation,) = api.read("/graph/relations")["items"]
    (span,) = api.read(f"/graph/evidence/{relation['id']}")["items"]
    assert api.facts() == {FOUNDED}
    assert api.read("/documents/text", id="note", start=span["start"], end=span["end"])["text"] == FOUNDING
    assert api.read("/documents/status", id="note")["status"] == "done"
    assert api.workspace in api.read("/workspaces", limit=500)["items"]
    assert api.read("/graph/summary", workspace="elsewhere")["entities"] == 0
    usage = api.read("/usage")
    assert usage["total"]["calls"] == usage["documents"]["items"][0]["usage"]["calls"] == 2


@pytest.mark.parametrize("id", ["a.b *>", "../x", "报告/一", "50%2F?&#+", "x" * 500])
def test_any_id_travels_unchanged(api, id):
    api.add(id, FOUNDING)

    assert api.ok("POST", f"/graph/extract/{quote(id, safe='')}")["document"] == id
    assert api.read("/documents/report", id=id)["outcome"]["document"] == id
    api.ok("POST", "/documents/remove", id=id)
    assert api.facts() == set()
    api.ok("POST", "/documents/restore", id=id)
    assert api.facts() == {FOUNDED}
    api.ok("POST", "/documents/purge", id=id)
    assert api.get("/documents/text", params={"id": id}).status_code == 404


def test_a_file_past_one_mebibyte_is_read(api):
    page = f"<html><body><script>{'x=1;' * 400_000}</script><p>{FOUNDING}</p></body></html>"
    (job,) = api.post("/documents/upload", files={"file": ("page.html", page)}, data={"id": "a/b"}).json()["accepted"]

    assert api.outcome(job["run"])["document"] == "a/b"
    assert api.facts() == {FOUNDED}


def test_json_lines_give_a_job_each_and_name_their_bad_lines(api):
    lines = [json.dumps({"id": "a", "text": FOUNDING}), "{oops", json.dumps({"id": "b", "text": "Jon Berg left Oslo."})]
    receipt = api.post("/documents/upload", files={"file": ("all.jsonl", "\n".join(lines))}).json()

    assert [api.outcome(job["run"])["status"] for job in receipt["accepted"]] == ["done", "done"]
    assert "Line 2" in receipt["skipped"][0]["error"]["message"]
    page = api.read("/documents", offset=1, limit=1)
    assert (page["total"], [document["id"] for document in page["items"]]) == (2, ["b"])


def test_an_unreadable_file_ends_in_an_error_event(api):
    (job,) = api.post("/documents/upload", files={"file": ("cut.pdf", b"%PDF-1.7\n1 0 obj")}).json()["accepted"]

    last = api.events(job["run"])[-1]
    assert (last.event, last.json()["status"]) == ("error", "failed")
    assert "PDF" in last.json()["error"]["message"]


def test_the_event_stream_resumes_after_any_event(api):
    names = [f"Dock{number}" for number in range(210)]
    # Long sentences keep each group under its cap on entities.
    run = api.add("many", " ".join(f"Mira Oss visited {name}, {'far and ' * 12}away." for name in names))["run"]

    whole = api.events(run)
    assert [event.event for event in whole] == ["meta", "entities", "entities", "relations", "relations", "done"]
    assert len({item["id"] for event in whole[1:3] for item in event.json()["items"]}) == len(names) + 1
    for index, event in enumerate(whole[:-1]):
        assert [later.data for later in api.events(run, after=event.id)] == [later.data for later in whole[index + 1 :]]
    assert api.get(f"/jobs/{run}/events", headers={"last-event-id": whole[-1].id}).status_code == 204
    assert api.get("/jobs/unknown/events").status_code == 404


def test_progress_is_streamed_while_the_model_works(api, hold):
    release = hold()
    run = api.submit("note", FOUNDING)

    with api.stream("GET", f"/jobs/{run}/events") as response:
        lines = response.iter_lines()
        assert "event: progress" in lines
        assert api.read(f"/jobs/{run}")["outcome"] is None
        release.set()
        assert "event: done" in lines


def test_concurrent_clicks_queue_one_job(api, hold):
    api.add("note", FOUNDING)
    release = hold()
    batch = {"noteIds": ["note", "note", "missing"], "options": {"domain": "news"}}

    with ThreadPoolExecutor(8) as pool:
        receipts = list(pool.map(lambda _: api.ok("POST", "/graph/extract/batch-queue", batch), range(8)))

    (job,) = (job for receipt in receipts for job in receipt["accepted"])
    assert all(receipt["skipped"][-1]["document"] == "missing" for receipt in receipts)
    assert api.read("/jobs")["total"] == 1
    assert fault(api.post("/documents/retry", params={"id": "note"})) == (409, "already_queued")
    release.set()
    assert api.outcome(job["run"])["domain"] == "news"


def test_a_batch_answers_with_every_outcome_and_pays_nothing_twice(api):
    api.add("a", FOUNDING)
    api.add("b", "Jon Berg left Oslo.")

    results = api.ok("POST", "/graph/extract/batch", {"noteIds": ["a", "b"]})
    assert [(o["document"], o["status"], o["usage"]["calls"]) for o in results["outcomes"]] == [
        ("a", "done", 0),
        ("b", "done", 0),
    ]


def test_a_cancelled_job_can_be_retried(api, hold, scripted):
    release, before = hold(), len(scripted.calls)
    run = api.submit("note", FOUNDING)
    wait_until(lambda: len(scripted.calls) > before)

    api.ok("POST", "/documents/cancel", id="note")
    assert api.outcome(run)["status"] == "cancelled"
    release.set()
    assert api.outcome(api.ok("POST", "/documents/retry", id="note")["run"])["status"] == "done"
    assert api.facts() == {FOUNDED}


def test_a_model_that_is_down_is_a_503_that_names_the_setting(api, scripted):
    scripted.answer = lambda call: Reply(status=401, json={"error": {"message": "Wrong key."}})
    assert api.outcome(api.submit("note", FOUNDING))["status"] == "failed"

    response = api.post("/graph/extract/note")
    assert response.status_code == 503
    assert "KGSTREAM_LLM_API_KEY" in response.json()["error"]["message"]


def test_the_report_says_why_a_fact_is_missing(api, scripted):
    invented = "\nE|Zorblax Industries|Organization||0.9|S1|Made up."
    scripted.answer = lambda call: capitalised_names(call) + ("" if call.entities else invented)
    api.add("note", FOUNDING)

    (note,) = api.read("/documents/report", id="note", q="zorblax")["notes"]["items"]
    assert (note["action"], note["subject"]) == ("dropped", "Zorblax Industries")
    assert api.read("/documents/report", id="note", q="nothing like it")["notes"]["total"] == 0


def test_edits_change_the_graph_and_can_be_undone(api):
    api.add("note", f"{FOUNDING} Tang AS supplies Oslo.")
    original = api.facts()

    (made,) = api.ok("POST", "/graph/entities", {"name": "Fj\0rd \ufffd", "type": "Organization"})["entities"]
    (made,) = api.ok("PUT", f"/graph/entities/{made}", {"name": "Fjord"})["entities"]
    (owns,) = api.ok("POST", "/graph/relations", {"source": "Mira Oss", "target": made, "type": "owns"})["relations"]
    (owns,) = api.ok("PUT", f"/graph/relations/{owns}", {"type": "runs"})["relations"]
    assert api.read(f"/graph/relations/{owns}")["confidence"] == 1.0
    api.ok("POST", "/graph/merge", {"survivor": "Kelp Ltd", "others": ["Tang AS"]})
    assert api.facts() == {FOUNDED, ("Kelp Ltd", "supplies", "Oslo"), ("Mira Oss", "runs", "Fjord")}

    api.ok("DELETE", f"/graph/relations/{owns}")
    api.ok("DELETE", f"/graph/entities/{api.entity('Oslo')['id']}")
    assert api.facts() == {FOUNDED}
    assert [entity["name"] for entity in api.read("/graph/entities", isolated=True)["items"]] == ["Fjord"]

    for edit in api.read("/graph/edits")["items"]:
        api.ok("DELETE", f"/graph/edits/{edit['id']}")
    assert api.facts() == original


def test_a_split_gives_each_document_its_own_entity(api):
    api.add("a", FOUNDING)
    api.add("b", "Jon Berg founded Kelp Ltd.")

    api.ok("POST", "/graph/split", {"entity": "Kelp Ltd", "documents": ["b"], "name": "Other Kelp"})
    assert api.facts() == {FOUNDED, ("Jon Berg", "founded", "Other Kelp")}


def test_search_paths_and_answers(api, scripted):
    api.add("note", f"{FOUNDING} Kelp Ltd supplies Oslo.")
    scripted.answer = lambda call: "Mira Oss did [1]."

    assert api.read("/search", q="kelp")[0]["entity"]["name"] == "Kelp Ltd"
    (path,) = api.read("/graph/paths", source="Mira Oss", target="Oslo")
    assert [relation["type"] for relation in path["relations"]] == ["founded", "supplies"]
    answer = api.ok("POST", "/ask", {"question": "Who founded Kelp Ltd?"})
    assert answer["known"]
    assert FOUNDING in answer["citations"][0]["evidence"][0]["text"]
    assert FOUNDING in api.read("/retrieve", q="Who founded Kelp Ltd?", limit=1)["items"][0]["text"]
    assert "matches the limit" in api.read("/retrieve", q="Who founded Kelp Ltd?", where="team=legal")["message"]


@pytest.mark.parametrize("format", ["json", "jsonld", "graphml", "csv"])
def test_export_is_a_download(api, format):
    api.add("note", FOUNDING)

    response = api.get("/export", params={"format": format})
    assert response.headers["content-disposition"] == f'attachment; filename="graph.{format}"'
    assert "Kelp Ltd" in response.text


@pytest.mark.parametrize(
    ("path", "body", "status", "words"),
    [
        ("/documents", b"{oops", 422, "not valid JSON"),
        ("/documents", b'{"id": "a", "text": " "}', 422, "no words"),
        ("/documents", b'{"id": "a", "text": "Hi", "workspace": "other"}', 422, "different workspaces"),
        ("/documents", b"[" * 100_000, 422, "32 levels"),
        ("/documents", b"x" * (5 << 20), 413, "KGSTREAM_MAX_FILE_MB"),
        ("/documents", b'{"id": "a", "text": "Hi", "domain": "nwes"}', 422, "Known domains"),
        ("/graph/extract/batch", b'{"noteIds": ["a"], "options": {"filtering": "x"}}', 422, "balanced"),
        ("/documents/upload", b"{}", 422, "file"),
        ("/graph/merge", b"{oops", 422, "not valid JSON"),
        ("/graph/merge", b"[" * 100_000, 422, "32 levels"),
        ("/graph/merge", b"x" * (2 << 20), 413, "1 MiB"),
        ("/graph/merge", b'{"survivor": "a", "other": ["b"]}', 422, "others"),
        ("/graph/merge", b'{"survivor": "\\ud800", "others": ["b"]}', 404, "entity"),
        ("/graph/extract/nothing", b"", 404, "nothing"),
        ("/nowhere", b"", 404, "/docs"),
    ],
    ids=lambda value: str(value)[:30],
)
def test_a_bad_request_is_told_why(api, path, body, status, words):
    response = api.post(path, content=body, headers={"content-type": "application/json"})

    assert response.status_code == status
    assert words in response.json()["error"]["message"]


@pytest.mark.parametrize("path", ["/graph/merge", "/documents", "/documents/upload"])
def test_a_chunked_body_is_refused_when_it_passes_the_limit(api, path):
    start = b'--x\r\ncontent-disposition: form-data; name="file"; filename="a.txt"\r\n\r\n'
    kind = "multipart/form-data; boundary=x" if path.endswith("upload") else "application/json"
    response = api.post(path, content=iter([start, b"x" * (4 << 20)]), headers={"content-type": kind})

    assert fault(response) == (413, "too_large")


def test_if_exists_says_what_happens_to_an_id_that_is_taken(api):
    def upload(if_exists):
        lines = b'{"id": "a", "text": "Jon Berg left Oslo."}\n{"id": "b", "text": "Tang AS supplies Bergen."}'
        return api.post("/documents/upload", params={"if_exists": if_exists}, files={"file": ("two.jsonl", lines)})

    api.add("a", FOUNDING, domain="news")
    assert fault(upload("refuse")) == (409, "document_exists")
    assert api.read("/jobs")["total"] == 0

    receipt = upload("skip").json()
    assert [[each["document"] for each in receipt[kind]] for kind in ("accepted", "skipped")] == [["b"], ["a"]]
    assert [api.outcome(job["run"])["status"] for job in upload("update").json()["accepted"]] == ["done", "done"]
    assert api.read("/documents/status", id="a")["domain"] == "news"
    assert ("Jon Berg", "left", "Oslo") in api.facts()


def test_a_wrong_method_is_told_the_right_ones(api):
    assert api.patch("/graph/entities/any").headers["allow"] == "GET, PUT, DELETE"


def test_every_route_keeps_to_its_openapi_description(gateway, api, tmp_path):
    api.add("note", FOUNDING)
    config = tmp_path / "schemathesis.toml"
    config.write_text(f'[parameters]\n"query.workspace" = "{api.workspace}"\n')
    checks = "not_a_server_error,status_code_conformance,content_type_conformance,response_schema_conformance"
    command = [sys.executable, "-m", "schemathesis.cli", "--config-file", config, "run", f"{gateway.url}/openapi.json"]
    options = ["--checks", checks, "--phases", "fuzzing", "--max-examples", "5", "--generation-deterministic"]

    result = subprocess.run([*command, *options], capture_output=True, text=True)
    assert result.returncode == 0, result.stdout + result.stderr
    assert "passed" in result.stdout


def test_the_example_client_prints_facts_with_their_sentences(gateway, api, tmp_path):
    (tmp_path / "note.txt").write_text(FOUNDING)

    command = [sys.executable, ROOT / "examples/http_client.py", "note.txt", gateway.url]
    output = subprocess.run(command, capture_output=True, text=True, check=True).stdout
    assert output.splitlines() == ["Mira Oss founded Kelp Ltd", f"    {FOUNDING!r}"]
