"""The gateway as a real process, and a client for one of its workspaces."""

import os
import sys
from urllib.parse import quote

import httpx
from httpx_sse import connect_sse

from tests.support.servers import Server, free_port


class Gateway(Server):
    def __init__(self, folder, **settings):
        port = free_port()
        settings = {"data_dir": folder / "data", "http_port": port} | settings
        # An empty variable counts as unset, which keeps the developer's settings out.
        env = {name: "" for name in os.environ if name.startswith("KGSTREAM_")}
        env |= {f"KGSTREAM_{name.upper()}": str(value) for name, value in settings.items()}
        # In its own folder, where there is no `.env` file.
        command = ["sh", "-c", 'cd "$0" && exec "$@"', folder, sys.executable, "-m", "kgstream", "serve"]
        super().__init__(command, folder, port, env)
        self.url = f"http://127.0.0.1:{port}"

    @property
    def log(self):
        return (self.folder / "server.log").read_text()


class Client(httpx.Client):
    def __init__(self, gateway, workspace, **options):
        super().__init__(base_url=f"{gateway.url}/api", timeout=60, trust_env=False, **options)
        self.workspace = workspace

    def build_request(self, method, url, *, params=None, **options):
        return super().build_request(method, url, params={"workspace": self.workspace} | (params or {}), **options)

    def ok(self, method, path, json=None, **params):
        response = self.request(method, path, json=json, params=params)
        assert response.is_success, response.text
        return response.json() if response.content else None

    def read(self, path, **params):
        return self.ok("GET", path, **params)

    def events(self, run, after=None):
        headers = {"last-event-id": after} if after else {}
        with connect_sse(self, "GET", f"/jobs/{quote(run)}/events", headers=headers) as source:
            return list(source.iter_sse())

    def outcome(self, run):
        return self.events(run)[-1].json()

    def submit(self, id, text, **fields):
        return self.ok("POST", "/documents", {"id": id, "text": text, **fields})["run"]

    def add(self, id, text, **fields):
        outcome = self.outcome(self.submit(id, text, **fields))
        assert outcome["status"] == "done", outcome
        return outcome

    def entity(self, name):
        (entity,) = (entity for entity in self.read("/search/names", q=name) if entity["name"] == name)
        return entity

    def facts(self):
        page = self.read("/graph/relations", limit=500)
        names = {entity["id"]: entity["name"] for entity in page["entities"]}
        return {(names[item["source"]], item["type"], names[item["target"]]) for item in page["items"]}
