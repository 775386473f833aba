"""How entities are laid out in Qdrant. Nothing here needs Qdrant's client, which is slow to import."""

import hashlib
import re
import uuid

import msgspec

FORMAT = 1


class Layout(msgspec.Struct, frozen=True):
    embedder: str
    width: int


class Match(msgspec.Struct, frozen=True):
    id: str
    # Of the text that was embedded. The text itself is not in the index.
    digest: str
    score: float


def collection_name(workspace: str) -> str:
    """It also names a folder, so two workspaces that differ only in case must differ by more."""
    if re.fullmatch(r"[a-z0-9_-]{1,100}", workspace):
        return f"kgstream_{workspace}"
    return f"kgstream-{hashlib.sha256(workspace.encode()).hexdigest()[:24]}"


def point_id(entity_id: str) -> str:
    """Qdrant takes only numbers and UUIDs. The entity's own id is in the payload."""
    return str(uuid.uuid5(uuid.NAMESPACE_OID, entity_id))
