"""Lists the graph's themes with no model. The clusters behind them are cached until the graph changes."""

import threading
from contextlib import suppress
from pathlib import Path

import msgspec

from kgcore.errors import Rejected
from kgcore.model.graph import Entity, Evidence, Page
from kgcore.query.clustering import MOST_KEPT, Cluster, find_clusters
from kgcore.record.rows import check_page, under
from kgcore.record.schema import DOCUMENT, document_node_id
from kgcore.record.workspace import Workspace
from kgcore.stores.vectors.collection import collection_name

_NAMES_IN_LABEL = 3


class TopicDocument(msgspec.Struct, frozen=True):
    """`entities` counts those of the topic that the document names."""

    id: str
    title: str | None
    entities: int


class Topic(msgspec.Struct, frozen=True, kw_only=True):
    """`size` counts all its entities and `sources` all its documents. The main ones are listed, best first."""

    number: int
    label: str
    size: int
    sources: int
    entities: tuple[Entity, ...]
    documents: tuple[TopicDocument, ...]
    evidence: tuple[Evidence, ...]


class Topics:
    """The cache in `folder` holds only hashes and numbers, since a purge cannot reach the disks of other hosts."""

    def __init__(self, folder: Path) -> None:
        self._folder = folder
        self._computing = threading.Lock()
        # The last result is also kept in memory, since the folder may be read-only.
        self._last: tuple[Path | None, list[Cluster]] = None, []

    def page(
        self, workspace: Workspace, *, offset: int = 0, limit: int = 20, entities: int = 8, documents: int = 5
    ) -> Page[Topic]:
        check_page(offset, limit)
        if not (0 <= entities <= MOST_KEPT and 0 <= documents <= MOST_KEPT):
            raise Rejected("bad_page", f"A topic lists from 0 to {MOST_KEPT} entities, and as many documents.")
        with workspace.snapshot():
            clusters = self._clusters(workspace)
            ids = _document_ids(workspace)
            shown = enumerate(clusters[offset : offset + limit], offset + 1)
            topics = tuple(_topic(workspace, ids, n, cluster, entities, documents) for n, cluster in shown)
        return Page(topics, len(clusters), offset)

    def forget(self, workspace: str) -> None:
        for file in self._folder.glob(f"{collection_name(workspace)}.*"):
            file.unlink(missing_ok=True)

    def _clusters(self, workspace: Workspace) -> list[Cluster]:
        file = self._folder / f"{collection_name(workspace.name)}.{_version(workspace)}"
        with self._computing:
            if self._last[0] != file:
                self._last = file, _read(file) or self._compute(workspace, file)
            return self._last[1]

    def _compute(self, workspace: Workspace, file: Path) -> list[Cluster]:
        if clusters := find_clusters(workspace):
            with suppress(OSError):
                self.forget(workspace.name)
                self._folder.mkdir(parents=True, exist_ok=True)
                file.write_bytes(msgspec.json.encode(clusters))
        return clusters


def _version(workspace: Workspace) -> str:
    """The random id of the latest change tells apart two graphs that had the same place, counts and revision."""
    latest = workspace.changes.after(max(workspace.changes.revision() - 1, 0))
    return "-".join([workspace.associations.version(), *(change.id for change in latest)])


def _document_ids(workspace: Workspace) -> dict[str, str]:
    """Maps the hash by which a cluster knows each document to that document's id."""
    with workspace.passages.rows.read_transaction() as tx:
        (rows,) = tx.scan([under(DOCUMENT)], values=False)
    return {document_node_id(workspace.name, id): id for id in (key.removeprefix(DOCUMENT) for key, _ in rows)}


def _read(file: Path) -> list[Cluster] | None:
    """A file that another process is still writing is not valid JSON, and so counts as absent."""
    try:
        return msgspec.json.decode(file.read_bytes(), type=list[Cluster])
    except (OSError, msgspec.DecodeError):
        return None


def _topic(
    workspace: Workspace, ids: dict[str, str], number: int, cluster: Cluster, entities: int, documents: int
) -> Topic:
    main = workspace.graph.entities_by_id(cluster.entities[: max(entities, _NAMES_IN_LABEL)])
    listed = ((workspace.documents.get(ids[node]), count) for node, count in cluster.documents[:documents])
    cited = [(ids[node], text, span) for node, text, span in cluster.sentences]
    return Topic(
        number=number,
        label=", ".join(entity.name for entity in main[:_NAMES_IN_LABEL]),
        size=cluster.size,
        sources=cluster.sources,
        entities=tuple(main[:entities]),
        documents=tuple(TopicDocument(each.id, each.title, count) for each, count in listed),
        evidence=tuple(map(workspace.associations.quoted(cited).__getitem__, cited)),
    )
