"""The export formats by name."""

from collections.abc import Callable
from typing import BinaryIO, Literal

from kgcore.errors import Rejected
from kgcore.export.contents import Contents
from kgcore.export.csv import write_csv
from kgcore.export.graphml import write_graphml
from kgcore.export.json import write_json
from kgcore.export.jsonld import write_jsonld
from kgcore.record.workspace import Workspace

Format = Literal["json", "graphml", "csv", "jsonld"]

FORMATS: dict[str, Callable[[Contents, BinaryIO], None]] = {
    "json": write_json,
    "graphml": write_graphml,
    "csv": write_csv,
    "jsonld": write_jsonld,
}
MEDIA_TYPES = {
    "json": "application/json",
    "graphml": "application/graphml+xml",
    "csv": "text/csv; charset=utf-8",
    "jsonld": "application/ld+json",
}


def export(workspace: Workspace, format: Format, stream: BinaryIO) -> None:
    if format not in FORMATS:
        raise Rejected("unknown_format", f"There is no export format {format!r}. Choose from {', '.join(FORMATS)}.")
    FORMATS[format](Contents(workspace), stream)
