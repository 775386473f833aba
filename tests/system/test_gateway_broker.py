"""The gateway in front of a real broker and the six services."""

import threading
from concurrent.futures import ThreadPoolExecutor

from tests.support.files import make_html
from tests.support.fleet import Fleet
from tests.support.gateway import Client, Gateway
from tests.support.scripted_model import Reply, capitalised_names


def test_a_large_upload_is_extracted_queued_once_and_removed_through_the_services(tmp_path, nats, model):
    page = make_html(f"<script>{'x=1;' * 400_000}</script><p>Mira Oss founded Kelp Ltd.</p>")
    with (
        Fleet(tmp_path, {"nats_url": nats.url, **model.settings}) as fleet,
        Gateway(tmp_path / "gateway", **fleet.settings) as gateway,
        Client(gateway, "default") as api,
    ):
        (job,) = api.post("/documents/upload", files={"file": ("page.html", page)}).json()["accepted"]
        events = api.events(job["run"])
        assert events[0].json() == job
        assert [event.event for event in events[-3:]] == ["entities", "relations", "done"]
        assert [event.event for event in api.events(job["run"], after=events[-3].id)] == ["relations", "done"]
        assert api.facts() == {("Mira Oss", "founded", "Kelp Ltd")}

        release = threading.Event()
        model.answer = lambda call: Reply([capitalised_names(call)], hold=release)
        batch = {"noteIds": ["page.html"], "options": {"domain": "news"}}
        with ThreadPoolExecutor(4) as pool:
            receipts = list(pool.map(lambda _: api.ok("POST", "/graph/extract/batch-queue", batch), range(20)))
        (again,) = (job for receipt in receipts for job in receipt["accepted"])
        release.set()
        assert api.outcome(again["run"])["status"] == "done"

        api.ok("POST", "/documents/remove", id="page.html")
        assert api.facts() == set()
