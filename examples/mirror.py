"""Keep a copy of a workspace's entities and relations in a SQLite file, through the gateway.

    python examples/mirror.py FILE [--url URL] [--workspace W] [--once]

It may be stopped at any moment, and goes on from where it was. If the workspace has been replaced or restored
meanwhile, it starts again from an export. KGSTREAM_HTTP_TOKEN is sent if it is set.
"""

import argparse
import json
import os
import sqlite3
import sys
import time
from contextlib import closing, suppress
from typing import Any

import httpx

KINDS = ("entities", "relations")
IDS_PER_REQUEST = 1000
SCHEMA = """
CREATE TABLE IF NOT EXISTS entities (id TEXT PRIMARY KEY, json TEXT NOT NULL);
CREATE TABLE IF NOT EXISTS relations (id TEXT PRIMARY KEY, json TEXT NOT NULL);
CREATE TABLE IF NOT EXISTS position (revision INTEGER NOT NULL, change TEXT);
"""

Change = dict[str, Any]


def catch_up(api: httpx.Client, db: sqlite3.Connection) -> None:
    while True:
        # The elements and the position are saved in one transaction, so a crash cannot part them.
        with db:
            position = db.execute("SELECT revision, change FROM position").fetchone()
            changes = changes_from(api, position[0]) if position else None
            # Another history can reach the same revision, but its change there has another id.
            if changes is None or position != position_of(changes[:1]):
                changes = load_export(api, db)
            elif len(changes) > 1:
                apply(api, db, changes[1:])
            else:
                return
            db.execute("DELETE FROM position")
            db.execute("INSERT INTO position VALUES (?, ?)", position := position_of(changes))
        print(f"at revision {position[0]}", flush=True)


def changes_from(api: httpx.Client, revision: int) -> list[Change] | None:
    """Returns a page of changes that starts with the one at `revision`, or None if that is not kept."""
    response = api.get("/changes", params={"after": max(revision - 1, 0)})
    return None if response.status_code == 410 else list(response.raise_for_status().json()["items"])


def position_of(changes: list[Change]) -> tuple[int, str | None]:
    return (changes[-1]["revision"], changes[-1]["id"]) if changes else (0, None)


def load_export(api: httpx.Client, db: sqlite3.Connection) -> list[Change]:
    """Returns a change that the export includes. It is read first, so that it cannot be of a later history."""
    included = changes_from(api, api.get("/state").raise_for_status().json()["revision"]) or []
    export = api.get("/export", timeout=None).raise_for_status().json()
    for kind in KINDS:
        db.execute(f"DELETE FROM {kind}")
    save(db, export)
    return included[:1]


def apply(api: httpx.Client, db: sqlite3.Connection, changes: list[Change]) -> None:
    upserted: set[str] = set()
    for change in changes:
        for kind in KINDS:
            upserted.update(change[kind]["upserted"])
            for removed in change[kind]["removed"]:
                upserted.discard(removed["id"])
                db.execute(f"DELETE FROM {kind} WHERE id = ?", (removed["id"],))
                # This is the place to move whatever of your own refers to the old id.
                if removed["successor"]:
                    print(f"{removed['id']} is now {removed['successor']}")
    # The lookup gives the present state. An id that it misses has since been removed, as a later change will say.
    ids = sorted(upserted)
    for start in range(0, len(ids), IDS_PER_REQUEST):
        save(
            db, api.post("/graph/lookup", json={"ids": ids[start : start + IDS_PER_REQUEST]}).raise_for_status().json()
        )


def save(db: sqlite3.Connection, graph: dict[str, Any]) -> None:
    for kind in KINDS:
        db.executemany(f"REPLACE INTO {kind} VALUES (?, ?)", ((each["id"], json.dumps(each)) for each in graph[kind]))


def main(file: str, url: str, workspace: str, once: bool) -> None:
    token = os.environ.get("KGSTREAM_HTTP_TOKEN")
    api = httpx.Client(
        base_url=f"{url.rstrip('/')}/api",
        headers={"Authorization": f"Bearer {token}"} if token else {},
        timeout=60,
        # A gateway on this computer is reached directly, so that HTTP_PROXY never receives the graph.
        trust_env=httpx.URL(url).host not in ("127.0.0.1", "::1", "localhost"),
        params={"workspace": workspace},
    )
    with api, closing(sqlite3.connect(file)) as db:
        db.executescript(SCHEMA)
        while True:
            try:
                catch_up(api, db)
            except httpx.HTTPError as error:
                refusal = error.response if isinstance(error, httpx.HTTPStatusError) else None
                print(refusal.text if refusal else f"Cannot reach {url}: {error}", file=sys.stderr)
                if once or (refusal and refusal.is_client_error):
                    sys.exit(1)
            if once:
                return
            time.sleep(1)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("file")
    parser.add_argument("--url", default="http://127.0.0.1:8420")
    parser.add_argument("--workspace", default="default")
    parser.add_argument("--once", action="store_true", help="stop when the copy is up to date")
    with suppress(KeyboardInterrupt):
        main(**vars(parser.parse_args()))
