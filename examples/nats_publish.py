"""Publish a document to kg.ingest with plain nats-py.

    python examples/nats_publish.py FILE [--workspace W]
    python examples/nats_publish.py ID --text TEXT [--workspace W]

The broker is KGSTREAM_NATS_URL, or nats://127.0.0.1:4222. KGSTREAM_NATS_TOKEN is sent if it is set.
"""

import argparse
import asyncio
import json
import os
import sys
import uuid
from pathlib import Path
from urllib.parse import quote

import nats

# The broker's limit on a message includes its headers.
HEADER_ROOM = 16 * 1024


async def complain(error: Exception) -> None:
    print(f"NATS: {error}", file=sys.stderr)


async def publish(id: str, content: str | bytes, workspace: str) -> None:
    url = os.environ.get("KGSTREAM_NATS_URL") or "nats://127.0.0.1:4222"
    token = os.environ.get("KGSTREAM_NATS_TOKEN")
    async with await nats.connect(url, token=token, error_cb=complain, max_reconnect_attempts=1) as client:
        # Unlike a plain publish, JetStream's returns only once the document is stored.
        js = client.jetstream()
        fields = {"id": id, "workspace": workspace}
        if isinstance(content, str):
            ack = await js.publish("kg.ingest", json.dumps(fields | {"text": content}).encode())
        elif len(content) <= client.max_payload - HEADER_ROOM:
            ack = await js.publish("kg.ingest", content, headers={"Kg-Filename": quote(id), "Kg-Workspace": workspace})
        else:
            name = uuid.uuid4().hex
            await (await js.object_store("kg_bodies")).put(name, content)
            ack = await js.publish("kg.ingest", json.dumps(fields | {"object": name, "filename": id}).encode())
        print(f"{id}: accepted as message {ack.seq}")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("id", metavar="FILE|ID")
    parser.add_argument("--text")
    parser.add_argument("--workspace", default="default")
    arguments = parser.parse_args()
    content = Path(arguments.id).read_bytes() if arguments.text is None else arguments.text
    asyncio.run(publish(arguments.id, content, arguments.workspace))
