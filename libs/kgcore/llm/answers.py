"""Saved model answers, so that a usable one is never paid for again."""

import hashlib
from typing import Protocol

import msgspec


def request_key(request: object) -> str:
    """A digest of the whole request: anything that could change the answer belongs in it."""
    return hashlib.sha256(msgspec.json.encode(request, order="deterministic")).hexdigest()


class SavedAnswers(Protocol):
    """Values are opaque bytes. A store that cannot be reached raises `Unavailable`."""

    async def get(self, workspace: str, document: str, key: str) -> bytes | None: ...

    async def put(self, workspace: str, document: str, key: str, answer: bytes) -> None:
        """The answer is durable when this returns."""

    async def forget(self, workspace: str, document: str) -> None:
        """Erase all of a document's answers."""
