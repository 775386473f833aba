"""The main job with nothing scripted: documents on kg.ingest, the six services, the built-in model and Neo4j."""

import argparse
import json
import tempfile
import time
from itertools import islice
from pathlib import Path

import neo4j

from tests.support.fleet import Client, Fleet
from tests.support.servers import Nats, Neo4j

QUERY = """
MATCH (a:__Entity__)-[r]->(b:__Entity__)
RETURN a.name AS source, type(r) AS relation, b.name AS target ORDER BY r.confidence DESC LIMIT 12
"""


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("documents", type=Path, help='JSON Lines with "id" and "text"')
    parser.add_argument("--count", type=int, default=3)
    arguments = parser.parse_args()
    with arguments.documents.open() as lines:
        documents = [json.loads(line) for line in islice(lines, arguments.count)]
    with (
        tempfile.TemporaryDirectory() as folder,
        Nats(Path(folder, "nats")) as nats,
        Neo4j(Path(folder, "neo4j")) as database,
        Fleet(folder, {"nats_url": nats.url, **database.settings}) as fleet,
        Client(nats.url) as client,
    ):
        started = time.monotonic()
        for sequence in [client.publish(one["id"], one["text"], title=one.get("title")) for one in documents]:
            print(json.dumps(client.outcome(sequence, timeout=900), ensure_ascii=False))
        print(
            f"{time.monotonic() - started:.1f} s from the first publish to the last event, loading the models included"
        )
        auth = ("neo4j", database.settings["neo4j_password"])
        with neo4j.GraphDatabase.driver(database.settings["neo4j_url"], auth=auth) as driver:
            print(QUERY, *(" | ".join(row.values()) for row in driver.execute_query(QUERY).records), sep="\n")
        print(fleet.command("search", "--limit", "3", documents[0].get("title") or documents[0]["text"][:50]).stdout)


if __name__ == "__main__":
    main()
