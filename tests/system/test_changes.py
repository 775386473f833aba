"""Following the graph: through the gateway, the command, Python and the example mirror."""

import io
import runpy
import sqlite3
import subprocess
import sys
from contextlib import closing
from pathlib import Path

import httpx
import pytest

from kgstream import KgError, KnowledgeGraph
from tests.support.chaos import mirrored
from tests.support.fleet import graph_of, kgstream
from tests.support.gateway import Client, Gateway
from tests.support.scripted_model import ScriptedModel
from tests.support.servers import ROOT, wait_until

NOTE = "Mira Oss founded Kelp Ltd."


@pytest.fixture(scope="module")
def gateway(tmp_path_factory):
    with ScriptedModel() as model, Gateway(tmp_path_factory.mktemp("gateway"), **model.settings) as server:
        yield server


@pytest.fixture
def api(gateway, workspace_name):
    with Client(gateway, workspace_name) as client:
        yield client


@pytest.fixture
def graph(gateway, workspace_name):
    with KnowledgeGraph(workspace_name, data_dir=gateway.folder / "data") as graph:
        yield graph


def mirror_command(gateway, workspace):
    return [sys.executable, ROOT / "examples/mirror.py", "copy.sqlite", "--url", gateway.url, "--workspace", workspace]


def test_the_mirror_equals_the_export_through_merges_removals_and_a_restart(gateway, api):
    command, log = mirror_command(gateway, api.workspace), Path("mirror.log")

    def follow_until_equal(work):
        with log.open("w") as file, subprocess.Popen(command, stdout=file) as mirror:
            try:
                wait_until(log.read_text)
                work()
                wait_until(lambda: f"at revision {api.get('/export').headers['Kg-Revision']}\n" in log.read_text())
            finally:
                mirror.kill()
        assert mirrored("copy.sqlite") == graph_of(api.read("/export"))

    def grow():
        api.add("b", "Jon Tangen joined Tern Ltd. Jon Tangen lives in Bergen.")
        # The firm gets more sentences than its own route shows.
        names = (f"Asta {a}{b}{c}sen" for a in "BDFGH" for b in "aeiou" for c in "bdf")
        api.add("many", "\n\n".join(f"{name} joined Kelp Ltd." for name in names))

    def shrink():
        api.ok("POST", "/documents/restore", id="a")
        api.ok("POST", "/documents/purge", id="many")

    api.add("a", NOTE)
    follow_until_equal(grow)
    tern, kelp = api.entity("Tern Ltd")["id"], api.entity("Kelp Ltd")["id"]
    assert api.read(f"/graph/evidence/{kelp}")["total"] > len(api.read(f"/graph/entities/{kelp}")["evidence"])
    api.ok("POST", "/graph/merge", {"survivor": kelp, "others": [tern]})
    api.ok("POST", "/documents/remove", id="a")
    follow_until_equal(shrink)

    assert f"{tern} is now {kelp}" in log.read_text()
    assert {entity["name"] for entity in mirrored("copy.sqlite")["entities"]} == {
        "Mira Oss",
        "Kelp Ltd",
        "Jon Tangen",
        "Bergen",
    }


def test_a_mirror_of_an_unknown_revision_gets_a_410_and_starts_again(gateway, api):
    api.add("a", NOTE)
    subprocess.run([*mirror_command(gateway, api.workspace), "--once"], check=True)
    api.workspace += "-new"
    gone = api.get("/changes", params={"after": 1})

    subprocess.run([*mirror_command(gateway, api.workspace), "--once"], check=True)

    assert (gone.status_code, gone.json()["error"]["code"]) == (410, "changes_gone")
    assert mirrored("copy.sqlite") == {"entities": [], "relations": []}


@pytest.mark.parametrize("documents", [1, 3])
def test_a_mirror_is_not_fooled_by_another_history_that_has_reached_its_revision(gateway, api, documents):
    api.add("a", NOTE)
    subprocess.run([*mirror_command(gateway, api.workspace), "--once"], check=True)
    api.workspace += "-new"
    for number in range(documents):
        api.add(f"b{number}", f"Jon Tangen joined Firm{number} Ltd.")

    subprocess.run([*mirror_command(gateway, api.workspace), "--once"], check=True)

    assert mirrored("copy.sqlite") == graph_of(api.read("/export"))


def test_a_mirror_that_began_empty_starts_again_once_the_first_changes_are_gone():
    def gateway(request):
        after, empty = int(request.url.params.get("after", 0)), {"entities": [], "relations": []}
        change = {"revision": revision, "id": "latest"}
        bodies = {
            "/state": {"revision": revision},
            "/export": empty | {"entities": [{"id": "e1"}] * bool(revision)},
            "/changes": {"items": [change] * bool(revision)},
        }
        gone = request.url.path == "/changes" and after < revision - 1
        return httpx.Response(410 if gone else 200, json=bodies[request.url.path])

    mirror = runpy.run_path(ROOT / "examples/mirror.py")
    api = httpx.Client(base_url="http://gateway", transport=httpx.MockTransport(gateway))
    with api, closing(sqlite3.connect("copy.sqlite")) as db:
        db.executescript(mirror["SCHEMA"])
        for revision in (0, 200_000):
            mirror["catch_up"](api, db)
            assert len(mirrored("copy.sqlite")["entities"]) == bool(revision)


def test_every_door_states_the_same_revision_and_elements(gateway, api, graph):
    api.add("a", NOTE)
    api.add("b", "Mira Oss lives in Bergen.")
    page, export = api.read("/changes", after=0, limit=1), graph.to_dict()
    ids = [each["id"] for each in export["entities"] + export["relations"]]

    assert ([change["revision"] for change in page["items"]], page["revision"]) == ([1], 2)
    assert [change.id for change in graph.changes(0, limit=1).items] == [page["items"][0]["id"]]
    assert {api.get("/export", params={"format": each}).headers["Kg-Revision"] for each in ("csv", "html")} == {"2"}
    assert graph.export(io.BytesIO()) == 2
    settings = {"data_dir": gateway.folder / "data"}
    assert kgstream("export", "-w", api.workspace, settings=settings).stderr == "Exported revision 2.\n"
    found = api.ok("POST", "/graph/lookup", {"ids": [*ids, "e0", ids[0]]})
    assert found == graph_of(export) | {"missing": ["e0"], "revision": 2}
    assert graph.lookup(ids).entities == export["entities"]
    assert graph.lookup(["\ud800", "", "r\0"]).missing == ["\ud800", "", "r\0"]


def test_bad_requests_are_told_why(api, graph):
    def refusal(response):
        return response.status_code, response.json()["error"]["message"].partition(":")[0]

    for params in ({}, {"after": -1}, {"after": "latest"}):
        assert refusal(api.get("/changes", params=params)) == (422, "after")
    assert api.get("/changes", params={"after": 10**30}).status_code == 410
    assert refusal(api.post("/graph/lookup", json={"ids": "e1"})) == (422, "ids")
    assert api.post("/graph/lookup", json={"ids": list(map(str, range(1001)))}).status_code == 413
    for call, words in [
        (lambda: graph.changes("3"), "whole number"),
        (lambda: graph.changes(0, limit=0), "from 1 to 500"),
        (lambda: graph.lookup("e1"), "list of the ids"),
        (lambda: graph.lookup([None]), "list of the ids"),
    ]:
        with pytest.raises(KgError, match=words):
            call()
