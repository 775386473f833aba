"""Settings, from keyword arguments, `KGSTREAM_*` variables or a `.env` file, in that order."""

from pathlib import Path
from typing import Any

from pydantic import Field, SecretStr, ValidationError, field_validator
from pydantic_settings import BaseSettings, SettingsConfigDict

from kgcore.errors import Rejected


class Settings(BaseSettings):
    model_config = SettingsConfigDict(
        env_prefix="KGSTREAM_", env_file=".env", env_ignore_empty=True, extra="ignore", frozen=True
    )

    data_dir: Path = Field(Path(".kgstream"), description="Folder of the embedded stores.")
    domains_dir: Path | None = Field(None, description="Drop-in `.jsonld` domains; `DATA_DIR/domains` if unset.")
    filtering: str = Field("balanced", description="Preset for domains that name none.")

    llm_url: str | None = Field(None, description="OpenAI-compatible base URL, ending in `/v1`.")
    llm_model: str | None = Field(None, description="Model name at that endpoint.")
    llm_api_key: SecretStr | None = Field(None, description="Bearer key for that endpoint.")
    llm_concurrency: int = Field(4, ge=1, le=1024, description="Calls in flight per process.")
    llm_max_tokens: int = Field(4096, ge=16, description="Cap on one answer.")
    llm_stall_timeout: float = Field(120, gt=0, description="Seconds that an answer may make no progress.")
    llm_call_timeout: float = Field(900, gt=0, description="Seconds that a whole call may take.")
    llm_attempts: int = Field(10, ge=1, description="Failed attempts at one call before its group is unread.")

    models_dir: Path | None = Field(None, description="Folder that holds the local models, instead of the hub.")
    cache_dir: Path = Field(Path("~/.cache/kgstream"), description="Where converted local models are kept.")

    embed_url: str | None = Field(None, description="OpenAI-compatible base URL for embeddings; local if unset.")
    embed_model: str | None = Field(None, description="Embedding model name at that endpoint.")
    embed_api_key: SecretStr | None = Field(None, description="Bearer key for that endpoint.")

    neo4j_url: str | None = Field(None, description="`bolt://` or `neo4j://`, with `+s` for TLS; SQLite if unset.")
    neo4j_user: str = Field("neo4j", description="Neo4j user.")
    neo4j_password: SecretStr | None = Field(None, description="Neo4j password.")
    neo4j_database: str | None = Field(None, description="Database name; the user's home database if unset.")
    neo4j_tls_ca: Path | None = Field(None, description="CA file; turns TLS on for a URL without `+s`.")

    qdrant_url: str | None = Field(None, description="Qdrant server; embedded in the data folder if unset.")
    qdrant_api_key: SecretStr | None = Field(None, description="Qdrant API key.")

    nats_url: str | None = Field(None, description="NATS server, or several separated by commas.")
    nats_user: str | None = Field(None, description="NATS user.")
    nats_password: SecretStr | None = Field(None, description="NATS password.")
    nats_token: SecretStr | None = Field(None, description="NATS token.")
    nats_creds: Path | None = Field(None, description="NATS credentials file (JWT and seed).")
    nats_tls_ca: Path | None = Field(None, description="CA file; turns TLS on.")
    nats_tls_cert: Path | None = Field(None, description="Client certificate, for mutual TLS.")
    nats_tls_key: Path | None = Field(None, description="Key of the client certificate.")
    nats_replicas: int = Field(1, ge=1, le=5, description="Copies of each stream in a NATS cluster.")
    nats_queue_mb: int = Field(1024, ge=1, description="MiB each for waiting documents, large bodies and events.")
    nats_state_mb: int = Field(20480, ge=1, description="MiB of runs and saved answers at which no new run starts.")
    ack_wait: float = Field(15, ge=1, description="Seconds until a silent worker's job goes to another.")

    health_host: str = Field("127.0.0.1", description="Address of a service's probes and metrics.")
    health_port: int = Field(0, ge=0, le=65535, description="Their port; any free one if 0.")
    otlp_url: str | None = Field(None, description="OTLP/HTTP endpoint for traces; needs the `tracing` extra.")

    http_host: str = Field("127.0.0.1", description="Address of the gateway and of MCP over HTTP.")
    http_port: int = Field(8420, ge=0, le=65535, description="Port of the gateway.")
    http_token: SecretStr | None = Field(None, description="Bearer token; required off loopback.")
    http_allowed_hosts: str = Field("", description="Further host names to answer to, separated by commas.")

    max_file_mb: int = Field(100, ge=1, description="Largest file, and largest unpacked size, in MiB.")

    @property
    def max_file_bytes(self) -> int:
        return self.max_file_mb << 20

    @field_validator("data_dir")
    @classmethod
    def _anchored(cls, folder: Path) -> Path:
        # A program that changes its working directory keeps its graph.
        return folder.expanduser().absolute()


def load_settings(**overrides: Any) -> Settings:
    """Overrides that are None count as not given."""
    try:
        return Settings(**{name: value for name, value in overrides.items() if value is not None})
    except ValidationError as error:
        faults = (f"KGSTREAM_{str(fault['loc'][0]).upper()}: {fault['msg']}" for fault in error.errors())
        raise Rejected("bad_setting", "; ".join(faults)) from None
