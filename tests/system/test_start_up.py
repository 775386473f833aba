"""Most of a short command's time goes on imports, so each must load only what it uses."""

import subprocess
import sys

import pytest

from kgstream import KnowledgeGraph
from tests.support.fleet import environment

SERVERS = {"qdrant_client", "neo4j", "nats", "faststream", "fastapi", "mcp"}
OCCASIONAL = {"rdflib", "lxml", "pypdfium2", "networkx", "huggingface_hub", "ctranslate2"}
EXTRACTION = {"kgcore.pipeline", "kgcore.domains.registry", "kgcore.reading.markdown", "chardet", "rich.console"}
EMBEDDING = {"numpy", "httpx", "qdrant_edge", "onnxruntime"}

SCRIPT = """
import atexit, sys
from kgstream.cli import main
atexit.register(lambda: print(*sys.modules))
main()
"""


@pytest.mark.parametrize(
    ("arguments", "unwanted"),
    [
        (["--help"], EXTRACTION | EMBEDDING | {"pydantic", "asyncio"}),
        (["list"], EXTRACTION | EMBEDDING),
        (["show", "Mira Oss"], EXTRACTION | EMBEDDING),
        (["search", "Mira"], EXTRACTION),
        (["extract", "-", "--id", "new"], {"rich.console"}),
    ],
)
def test_a_command_loads_only_what_it_uses(tmp_path, model, arguments, unwanted):
    settings = {"data_dir": tmp_path, **model.settings}
    with KnowledgeGraph(**settings) as graph:
        graph.extract("Mira Oss founded Kelp Ltd.", id="note")
    command, text = [sys.executable, "-c", SCRIPT, *arguments], "Jon Berg lives in Oslo."
    result = subprocess.run(command, env=environment(settings), input=text, capture_output=True, text=True, check=True)
    loaded = set(result.stdout.splitlines()[-1].split())
    assert "kgstream.cli" in loaded
    assert not loaded & (unwanted | SERVERS | OCCASIONAL)
