"""Builds the stores, models and strategies that the settings choose. Each is imported and opened on first use."""

import asyncio
import threading
from collections.abc import Callable
from contextlib import AsyncExitStack
from functools import cached_property
from typing import TYPE_CHECKING, Self

from kgcore.errors import Rejected
from kgcore.extraction.strategy import Strategy
from kgcore.intake.submissions import check_workspace
from kgcore.llm.answers import SavedAnswers
from kgcore.model.run import DEFAULT_WORKSPACE, StrategyName
from kgcore.query.topics import Topics
from kgcore.query.vector_index import VectorIndex
from kgcore.record.workspace import Workspace
from kgcore.settings import EngineSettings
from kgcore.stores.interface import GraphStore

if TYPE_CHECKING:
    from kgcore.domains.registry import DomainRegistry
    from kgcore.embedding.embedder import Embedder
    from kgcore.llm.client import ChatClient


class Engine:
    """Threads may share an engine. The services pass their own `answers`, since they may share no disk."""

    def __init__(self, settings: EngineSettings, answers: SavedAnswers | None = None) -> None:
        self.settings = settings
        self.topics = Topics(settings.data_dir / "topics")
        self._answers = answers
        self._store: GraphStore | None = None
        self._index: VectorIndex | None = None
        self._strategies: dict[StrategyName, Strategy] = {}
        self._opening = threading.RLock()
        self._opening_store, self._opening_index = threading.Lock(), threading.Lock()
        self._closing = AsyncExitStack()

    async def __aenter__(self) -> Self:
        return self

    async def __aexit__(self, *_: object) -> None:
        try:
            # The index reads the store in the background, so it closes first.
            if self._index:
                await asyncio.to_thread(self._index.close)
        finally:
            await self._closing.aclose()

    @property
    def index(self) -> VectorIndex:
        with self._opening_index:
            if self._index is None:
                from kgcore.embedding.embedder import open_embedder

                self._index = VectorIndex(self.settings, open_embedder(self.settings))
                self._close_later(self._index.embedder.close)
            return self._index

    @property
    def embedder(self) -> "Embedder":
        return self.index.embedder

    @property
    def store(self) -> GraphStore:
        with self._opening_store:
            if self._store is None:
                self._store = open_graph_store(self.settings)
                self._close_later(self._store.close)
            return self._store

    @property
    def answers(self) -> SavedAnswers:
        with self._opening:
            if self._answers is None:
                from kgcore.llm.sqlite_answers import SqliteAnswers

                self._answers = answers = SqliteAnswers(self.settings.data_dir)
                self._close_later(answers.close)
            return self._answers

    @cached_property
    def domains(self) -> "DomainRegistry":
        from kgcore.domains.registry import DomainRegistry

        return DomainRegistry(self.settings.domains_dir or self.settings.data_dir / "domains")

    @cached_property
    def client(self) -> "ChatClient | None":
        """The client of the chat endpoint, or None if the built-in model is used."""
        if self.settings.llm_url is None:
            return None
        from kgcore.llm.client import ChatClient

        client = ChatClient(self.settings)
        self._closing.push_async_callback(client.aclose)
        return client

    @property
    def default_strategy(self) -> StrategyName:
        return "guided" if self.settings.llm_url is None else "lines"

    def workspace(self, name: str = DEFAULT_WORKSPACE) -> Workspace:
        return Workspace(self.store, check_workspace(name), lambda: self.domains)

    def check_embedder(self, workspace: str) -> None:
        """Raises `EmbedderChanged` if the workspace was indexed with another embedder."""
        self.index.check(self.workspace(workspace))

    def strategy(self, name: StrategyName) -> Strategy:
        with self._opening:
            if name not in self._strategies:
                self._strategies[name] = self._build_strategy(name)
            return self._strategies[name]

    def _build_strategy(self, name: StrategyName) -> Strategy:
        if name == "guided":
            from kgcore.extraction.guided.strategy import GuidedStrategy

            return GuidedStrategy(self.settings, self.answers)
        if self.client is None:
            message = f"The {name} strategy needs a model endpoint. Set KGSTREAM_LLM_URL and KGSTREAM_LLM_MODEL."
            raise Rejected("no_endpoint", message)
        from kgcore.extraction.json.strategy import JsonStrategy
        from kgcore.extraction.lines.strategy import LinesStrategy

        return (LinesStrategy if name == "lines" else JsonStrategy)(self.client, self.answers)

    def _close_later(self, close: Callable[[], None]) -> None:
        self._closing.push_async_callback(asyncio.to_thread, close)


def open_graph_store(settings: EngineSettings) -> GraphStore:
    if settings.neo4j_url:
        from kgcore.stores.neo4j.store import Neo4jGraph

        return Neo4jGraph(settings)
    from kgcore.stores.sqlite import SqliteGraph

    return SqliteGraph(settings.data_dir)
