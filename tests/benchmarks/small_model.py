"""Extracts texts with SmolLM3-3B on a running Ollama, and prints each entity and relation for labelling.

Needs the `bench` extra. The first run downloads 6 GB and converts it to 4 bits. To compare builds, run it again with
another build's command in `--kgstream`. The model is registered twice: `smollm3` reasons unless a request says not to,
and `smollm3-direct`, which is the one measured, never does.
"""

import argparse
import json
import os
import subprocess
import sys
import tempfile
from contextlib import nullcontext
from pathlib import Path

from kgstream.settings import Settings
from tests.benchmarks.gguf_conversion import convert

# Ollama cannot run the model's own Jinja template, so this restates it. REASONS stands for a condition.
TEMPLATE = """<|im_start|>system
## Metadata

Knowledge Cutoff Date: June 2025
Reasoning Mode: {{ if REASONS }}/think{{ else }}/no_think{{ end }}

## Custom Instructions

{{ .System }}

{{ range .Messages }}{{ if eq .Role "user" }}<|im_start|>user
{{ .Content }}<|im_end|>
{{ else if eq .Role "assistant" }}<|im_start|>assistant
{{ if .Thinking }}<think>{{ .Thinking }}</think>{{ else if not REASONS }}<think>

</think>
{{ end }}{{ .Content }}<|im_end|>
{{ end }}{{ end }}<|im_start|>assistant
{{ if not REASONS }}<think>

</think>
{{ end }}"""
MODELS = {"smollm3": "(or $.Think (not $.IsThinkSet))", "smollm3-direct": "false"}


def register(host, threads):
    weights = convert("HuggingFaceTB/SmolLM3-3B", Settings().cache_dir.expanduser() / "gguf", "Q4_0")
    for name, reasons in MODELS.items():
        with tempfile.NamedTemporaryFile("w") as modelfile:
            modelfile.write(f'FROM {weights}\nTEMPLATE """{TEMPLATE.replace("REASONS", reasons)}"""\n')
            modelfile.write(f"PARAMETER num_ctx 8192\nPARAMETER num_thread {threads}\nPARAMETER seed 1\n")
            modelfile.flush()
            command = ["ollama", "create", name, "--file", modelfile.name]
            subprocess.run(command, check=True, env=os.environ | {"OLLAMA_HOST": host})


def extract(kgstream, host, text, keep):
    """Returns the export of a new graph that holds the one text."""
    with nullcontext(str(keep / text.stem)) if keep else tempfile.TemporaryDirectory() as folder:
        environment = os.environ | {
            "KGSTREAM_DATA_DIR": folder,
            "KGSTREAM_LLM_URL": f"http://{host}/v1",
            "KGSTREAM_LLM_MODEL": "smollm3-direct",
            "KGSTREAM_LLM_CONCURRENCY": "1",
            "KGSTREAM_LLM_STALL_TIMEOUT": "7200",
            "KGSTREAM_LLM_CALL_TIMEOUT": "14400",
        }
        # A document that ends partial or failed is a result too.
        subprocess.run([kgstream, "extract", text], env=environment, stdout=sys.stderr)
        return json.loads(subprocess.check_output([kgstream, "export"], env=environment))


def show(text, graph):
    names = {entity["id"]: entity["name"] for entity in graph["entities"]}
    print(f"# {text.name}: {len(names)} entities, {len(graph['relations'])} relations")
    print("; ".join(f"{entity['name']} ({entity['type']})" for entity in graph["entities"]))
    for relation in graph["relations"]:
        print(f"[ ] {names[relation['source']]} -{relation['type']}-> {names[relation['target']]}")
    print(flush=True)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("texts", nargs="*", type=Path)
    parser.add_argument("--register", action="store_true", help="first convert the model and give it to Ollama")
    parser.add_argument("--host", default="127.0.0.1:11434")
    parser.add_argument("--threads", type=int, default=1, help="for --register")
    parser.add_argument("--kgstream", default=Path(sys.executable).with_name("kgstream"))
    parser.add_argument("--keep", type=Path, help="a folder in which to keep each graph, with the model's answers")
    arguments = parser.parse_args()
    if arguments.register:
        register(arguments.host, arguments.threads)
    for text in arguments.texts:
        show(text, extract(arguments.kgstream, arguments.host, text, arguments.keep))


if __name__ == "__main__":
    main()
