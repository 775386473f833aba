"""A file's bytes to its text, in whichever format they are."""

from kgcore.errors import Rejected
from kgcore.model.text import Content
from kgcore.reading.decoding import check_size, decode


def is_json_lines(filename: str) -> bool:
    return filename.lower().endswith((".jsonl", ".ndjson"))


def read_file(data: bytes, filename: str, *, encoding: str | None = None, max_bytes: int) -> Content:
    check_size(len(data), max_bytes)
    if not data:
        raise Rejected("empty_file", "The file is empty.")
    return Content(decode(data, encoding))
