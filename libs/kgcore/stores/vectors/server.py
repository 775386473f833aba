"""Keeps collections on a Qdrant server."""

import re
import warnings
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager

import httpx
import numpy as np
from numpy.typing import NDArray
from qdrant_client import QdrantClient, models
from qdrant_client.common.client_exceptions import QdrantException
from qdrant_client.http.exceptions import ApiException, UnexpectedResponse

from kgcore.errors import Unavailable, check_format
from kgcore.settings import QdrantSettings
from kgcore.stores.vectors.collection import Collection, Match, VectorSchema, pages, point_id
from kgcore.urls import is_loopback

FORMAT = 1
_OLDEST_SERVER = [1, 16]
# A request is at most half the size that a server accepts by default. A number takes up to 25 characters of JSON.
REQUEST_BYTES = 16 << 20
_NUMBER_BYTES, _PAYLOAD_BYTES = 25, 1000

# A failed upload also raises an error, and a key over plain HTTP is usual within one host or one private network.
warnings.filterwarnings("ignore", "Batch upload failed|Api key is used with an insecure")


class ServerHost:
    def __init__(self, settings: QdrantSettings) -> None:
        key = settings.qdrant_api_key.get_secret_value().strip() if settings.qdrant_api_key else None
        try:
            self._client = QdrantClient(
                url=settings.qdrant_url,
                # The client uses this port if the URL names none.
                port=443 if str(settings.qdrant_url).lower().startswith("https:") else 6333,
                api_key=key,
                timeout=60,
                check_compatibility=False,
                trust_env=not is_loopback(settings.qdrant_url or ""),
                verify=httpx.create_ssl_context(),
            )
        except ValueError:
            raise Unavailable(
                "bad_setting", "KGSTREAM_QDRANT_URL must be an http(s) URL, and KGSTREAM_QDRANT_API_KEY ASCII."
            ) from None
        except (OSError, ImportError) as error:
            cause = type(error).__name__
            message = f"Check HTTPS_PROXY, ALL_PROXY and SSL_CERT_FILE, which cannot be used to reach Qdrant ({cause})."
            raise Unavailable("index_unavailable", message) from None

    def collection(self, name: str) -> "ServerCollection":
        return ServerCollection(self, name)

    @contextmanager
    def client(self) -> Iterator[QdrantClient]:
        try:
            yield self._client
        except UnexpectedResponse as error:
            setting = "KGSTREAM_QDRANT_API_KEY" if error.status_code in (401, 403) else "KGSTREAM_QDRANT_URL"
            said = "" if error.status_code in (401, 403) else f" {error.content.decode(errors='replace')[:300]}"
            message = f"Qdrant answered HTTP {error.status_code}{said}. Check {setting}."
            raise Unavailable("index_unavailable", message) from None
        except (ApiException, QdrantException, ValueError) as error:
            cause = type(getattr(error, "source", error)).__name__
            message = f"Qdrant gave no usable answer ({cause}). Check KGSTREAM_QDRANT_URL."
            raise Unavailable("index_unavailable", message) from None

    def ping(self) -> None:
        """Also refuses a server that would drop the metadata which marks a collection as kgstream's."""
        with self.client() as client:
            client.get_collections()
            version = client.info().version
        if [int(part) for part in re.findall(r"[0-9]+", version)[:2]] < _OLDEST_SERVER:
            message = f"The server at KGSTREAM_QDRANT_URL is Qdrant {version}, and kgstream needs 1.16 or later."
            raise Unavailable("index_unavailable", message)

    def close(self) -> None:
        self._client.close()


class ServerCollection(Collection):
    def __init__(self, host: ServerHost, name: str) -> None:
        self._host = host
        self.name = name
        self._client = host.client

    def schema(self) -> VectorSchema | None:
        with self._client() as client:
            if not client.collection_exists(self.name):
                return None
            config = client.get_collection(self.name).config
        recorded, vectors = config.metadata or {}, config.params.vectors
        if "kgstream_format" not in recorded or not isinstance(vectors, models.VectorParams):
            raise Unavailable(
                "index_foreign",
                f"The Qdrant collection {self.name} has no record of being kgstream's: it is another program's, or "
                "was made on a server older than 1.16. Check KGSTREAM_QDRANT_URL.",
            )
        check_format("The vector index", recorded["kgstream_format"], FORMAT)
        return VectorSchema(recorded["embedder"], vectors.size)

    def create(self, schema: VectorSchema) -> None:
        with self._client() as client:
            if client.collection_exists(self.name):
                return
            self._host.ping()
            try:
                client.create_collection(
                    self.name,
                    models.VectorParams(size=schema.width, distance=models.Distance.COSINE),
                    metadata={"kgstream_format": FORMAT, "embedder": schema.embedder},
                )
            except UnexpectedResponse:
                if not client.collection_exists(self.name):
                    raise

    def drop(self) -> None:
        with self._client() as client:
            client.delete_collection(self.name)

    def count(self) -> int:
        with self._client() as client:
            return int(client.count(self.name).count) if client.collection_exists(self.name) else 0

    def write(self, digests: Mapping[str, str], vectors: NDArray[np.float32]) -> None:
        ids = [point_id(id) for id in digests]
        payloads = [{"id": id, "digest": digest} for id, digest in digests.items()]
        usable = vectors.any(axis=1)
        good, bad = np.flatnonzero(usable), np.flatnonzero(~usable)
        with self._client() as client:
            if len(good):
                # Unlike `upsert`, this does not inspect every number for something to embed.
                client.upload_collection(
                    self.name,
                    vectors[good],
                    [payloads[row] for row in good],
                    [ids[row] for row in good],
                    batch_size=max(1, REQUEST_BYTES // (vectors.shape[1] * _NUMBER_BYTES + _PAYLOAD_BYTES)),
                    wait=True,
                )
            if len(bad):
                empty = [models.PointStruct(id=ids[row], vector={}, payload=payloads[row]) for row in bad]
                client.upsert(self.name, empty)

    def delete(self, ids: Sequence[str]) -> None:
        with self._client() as client:
            client.delete(self.name, models.PointIdsList(points=[point_id(id) for id in ids]))

    def records(self, points: list[str], *, with_vectors: bool) -> list[models.Record]:
        with self._client() as client:
            exists = client.collection_exists(self.name)
            return client.retrieve(self.name, points, with_vectors=with_vectors) if exists else []

    def ids(self) -> Iterator[str]:
        with self._client() as client:
            if not client.collection_exists(self.name):
                return
            found = pages(lambda offset: client.scroll(self.name, limit=10_000, offset=offset, with_payload=["id"]))
            yield from (record.payload["id"] for page in found for record in page)

    def nearest(self, vector: NDArray[np.float32], limit: int, among: Sequence[str] | None = None) -> list[Match]:
        only = None if among is None else models.Filter(must=models.HasIdCondition(has_id=[*map(point_id, among)]))
        with self._client() as client:
            points = client.query_points(self.name, vector.tolist(), query_filter=only, limit=limit).points
        return [Match(point.payload["id"], point.payload["digest"], point.score) for point in points if point.payload]

    def scrub(self) -> None:
        """A server reclaims deleted points by itself, when it optimises their segment."""
