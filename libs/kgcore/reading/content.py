"""What a reader returns: a file's text, and a note for each part of the file that the text lacks."""

from typing import Literal

import msgspec

from kgcore.model.notes import Note
from kgcore.text.sanitize import one_line, storable

Part = Literal["attachment", "date", "formula", "object", "picture"]

FORMULA = "[formula]"
_LONGEST_NAME = 200


class Content(msgspec.Struct, frozen=True):
    """`page_starts` holds each page's first offset, for formats that have pages."""

    text: str
    title: str | None = None
    page_starts: tuple[int, ...] = ()
    date: str | None = None
    unread_parts: tuple[Note, ...] = ()


def unread(part: Part, name: str, count: int = 1) -> tuple[Note, ...]:
    """Returns one note for `count` parts of a kind, or no note if there are none."""
    name = one_line(storable(name), _LONGEST_NAME)
    return (Note("splitter", "dropped", "part", f"{part}_not_read", name, count=count),) if count else ()
