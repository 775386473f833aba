"""Reads an embedded collection of format 1, which qdrant-client wrote, so that no vector is paid for again."""

import logging
import pickle
import sqlite3
import warnings
from collections.abc import Iterator
from contextlib import closing, contextmanager
from pathlib import Path

from qdrant_client import QdrantClient, models

from kgcore.errors import Unavailable, check_format
from kgcore.stores.vectors.collection import VectorSchema, pages

log = logging.getLogger(__name__)

warnings.filterwarnings("ignore", "Local mode is not recommended")


@contextmanager
def read_format1(folder: Path) -> Iterator[tuple[VectorSchema | None, Iterator[list[models.Record]]]]:
    """Gives the schema and the points, in pages. The schema is None if there is nothing to carry over."""
    if (client := _open(folder)) is None:
        yield None, iter(())
        return
    with closing(client):
        schema = None
        if client.collection_exists(folder.name):
            config = client.get_collection(folder.name).config
            if config.metadata and isinstance(config.params.vectors, models.VectorParams):
                check_format("The vector index", config.metadata["kgstream_format"], 2)
                schema = VectorSchema(config.metadata["embedder"], config.params.vectors.size)
        yield schema, pages(lambda offset: client.scroll(folder.name, limit=10_000, offset=offset, with_vectors=True))


def _open(folder: Path) -> QdrantClient | None:
    try:
        return QdrantClient(path=str(folder))
    except RuntimeError:
        raise Unavailable("index_busy", f"Another program has {folder} open. Close it.") from None
    except sqlite3.OperationalError:
        raise
    except (ValueError, KeyError, EOFError, pickle.UnpicklingError, sqlite3.DatabaseError):
        log.warning("The vector index in %s is damaged, and is rebuilt from the graph.", folder)
        return None
