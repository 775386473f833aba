"""Writes the explorer and a graph as one read-only HTML file, with no source text but the evidence sentences.

A page opened from disk cannot load modules from files, so an import map gives it each one as a `data:` URL.
"""

import base64
import hashlib
import html
import json
import re
from collections.abc import Iterable
from typing import BinaryIO

import msgspec

from kgstream.api import Workspace
from kgstream.gateway.assets import assets

_RELATIVE_IMPORT = re.compile(r'(?<=from ")\./')
_LINKED_FILES = re.compile(r"<!-- files -->.*<!-- /files -->", re.DOTALL)


def export_html(workspace: Workspace, stream: BinaryIO) -> int:
    """Returns the revision of the state that it wrote."""
    before, after = _LINKED_FILES.split(_read("index.html"))
    stream.write(f"{before}{_head()}".encode())
    stream.write(b'<script type="application/json" id="snapshot">{"workspace":' + _json(workspace.name))
    stream.write(b',"as_of":' + _json(workspace.date))
    with workspace.snapshot():
        _write_list(stream, b"documents", _public_documents(workspace))
        _write_list(stream, b"entities", workspace.graph.all_entities())
        _write_list(stream, b"relations", workspace.graph.all_relations())
        revision = workspace.changes.revision()
    stream.write(f"}}</script>{after}".encode())
    return revision


def _head() -> str:
    modules = {name: name for name in assets() if name.endswith(".js")} | {"api.js": "offline.js"}
    imports = {
        f"kgstream/{name}": _data_url("text/javascript", _RELATIVE_IMPORT.sub("kgstream/", _read(file)))
        for name, file in modules.items()
    }
    import_map, start = json.dumps({"imports": imports}), 'import "kgstream/main.js";'
    style = "".join(_read(name) for name in assets() if name.endswith(".css"))
    policy = (
        f"default-src 'none'; script-src data: {_hash(import_map)} {_hash(start)}; style-src {_hash(style)}; "
        "img-src data:; base-uri 'none'; form-action 'none'"
    )
    return (
        f'<meta http-equiv="Content-Security-Policy" content="{policy}">\n'
        f'<link rel="icon" href="{_data_url("image/svg+xml", _read("icon.svg"))}">\n'
        f'<meta name="licences" content="{html.escape(_read("vendor/LICENSES.txt"))}">\n'
        f'<style id="__________cytoscape_stylesheet">{style}</style>\n'
        f'<script type="importmap">{import_map}</script>\n'
        f'<script type="module">{start}</script>\n'
    )


def _public_documents(workspace: Workspace) -> list[object]:
    """Gives the fields that a reader needs. The others, such as metadata and errors, may be private."""
    stored = workspace.documents.page(limit=workspace.documents.page(limit=0).total).items
    return [
        {"id": each.id, "title": each.title, "date": each.date, "strategy": each.last_run and each.last_run.strategy}
        for each in stored
        if each.status in ("done", "partial")
    ]


def _write_list(stream: BinaryIO, key: bytes, values: Iterable[object]) -> None:
    stream.write(b',"%s":[' % key)
    for index, value in enumerate(values):
        stream.write((b"," if index else b"") + _json(value))
    stream.write(b"]")


def _json(value: object) -> bytes:
    """Escapes every `<`, so that no text can end the script element."""
    return msgspec.json.encode(value).replace(b"<", b"\\u003c")


def _read(name: str) -> str:
    return assets()[name].read_text(encoding="utf-8")


def _data_url(media_type: str, text: str) -> str:
    return f"data:{media_type};base64,{base64.b64encode(text.encode()).decode()}"


def _hash(text: str) -> str:
    return f"'sha256-{base64.b64encode(hashlib.sha256(text.encode()).digest()).decode()}'"
