"""Everything that a user can do with one workspace."""

import asyncio
import copy
import io
import json
import logging
import os
import sys
import time
from collections.abc import AsyncIterator, Callable, Iterable, Mapping, Sequence
from functools import partial
from typing import TYPE_CHECKING, Any, BinaryIO, Self

from msgspec.structs import asdict, replace

from kgcore.errors import Conflict, NotFound, Problem, Rejected, Unavailable
from kgcore.evaluation.questions import RetrievalScores, read_questions, score_retrieval
from kgcore.export.formats import Format, export
from kgcore.intake.options import parse_options
from kgcore.intake.submissions import Refused, accepted, check_id, check_workspace, parse_fields
from kgcore.model.findings import Usage
from kgcore.model.graph import Document, Entity, Page, Report, Subgraph
from kgcore.model.record import Outcome
from kgcore.model.run import DEFAULT_WORKSPACE, Action, Options, Submission
from kgcore.query.ask import Answer, ask
from kgcore.query.conflicts import ValueConflict, find_conflicts
from kgcore.query.limits import NO_LIMIT, Documents, Limit, Where
from kgcore.query.notes import notes_about
from kgcore.query.paths import find_paths
from kgcore.query.retrieval import Retrieval, retrieve
from kgcore.query.search import Hit, search
from kgcore.query.suggestions import Suggestion, suggest_merges
from kgcore.query.topics import Topic
from kgcore.query.vector_index import SyncResult
from kgcore.record.workspace import Workspace
from kgcore.stores.vectors.collection import collection_name
from kgstream.api.backend import Backend
from kgstream.api.changes import ChangePage, Elements, changes_after, look_up
from kgstream.api.results import Accepted, Neighbourhood, Receipt, Skipped, VectorCollection
from kgstream.bus.address import required_broker_url
from kgstream.events import Progress
from kgstream.settings import load_settings

if TYPE_CHECKING:
    from kgcore.domains.detection import Detection
    from kgcore.domains.registry import DomainChoice, DomainRegistry
    from kgcore.runs.client_driven import ClientDrivenRun
    from kgcore.runs.in_process import OnProgress
    from kgstream.api.evaluation import Evaluation
    from kgstream.bus.status import DeploymentStatus

log = logging.getLogger(__name__)

MAX_RESULTS = 10_000

_DEFAULTS = Options()
_ALL = slice(None)
_PASSAGE_SECONDS = 0.25


class AsyncKnowledgeGraph:
    """One workspace. `settings` are those of the configuration page, in lower case.

    A document that fails gives an outcome. A bad request, or a part that is down, raises `KgError`.
    """

    def __init__(self, workspace: str = DEFAULT_WORKSPACE, **settings: Any) -> None:
        self.name = check_workspace(workspace)
        self.settings = load_settings(**settings)
        self.backend = Backend(self.settings)
        self._engine = self.backend.engine

    async def __aenter__(self) -> Self:
        return self

    async def __aexit__(self, *_: object) -> None:
        await self.close()

    async def close(self) -> None:
        await self.backend.close()

    def in_workspace(self, name: str) -> Self:
        """Returns another workspace over the same stores and job queue. Closing either one closes both."""
        other = copy.copy(self)
        other.name = check_workspace(name)
        return other

    @property
    def workspace(self) -> Workspace:
        """The stored record, with `.edits`, `.graph`, `.documents` and `.backup`. Its calls block."""
        return self._engine.workspace(self.name)

    # Submissions and their options

    def submission(self, **fields: object) -> Submission:
        """Validates the fields of `kg.ingest`. Its `domain` is never read as a path, so it is safe for remote input."""
        return accepted(parse_fields({**fields, "workspace": self.name}))

    def files(
        self,
        *paths: str | os.PathLike[str],
        id: str | None = None,
        encoding: str | None = None,
        date: str | None = None,
        include: Sequence[str] = (),
        options: Options = _DEFAULTS,
        for_broker: bool = False,
    ) -> Iterable[Submission | Refused]:
        """Checks the arguments at once, and reads each file when the iteration reaches it.

        With `for_broker`, the domain's name is left to the services, which may have drop-ins that this host lacks.
        """
        from kgcore.intake.paths import gather

        options = parse_options(asdict(_with_domain_file(options)))
        return gather(
            [os.fspath(path) for path in paths],
            document_id=id,
            workspace=self.name,
            options=options if for_broker else self._check_names(options),
            encoding=encoding,
            date=date,
            include=include,
            max_bytes=self.settings.max_file_bytes,
            is_stored=self._is_stored,
        )

    async def stored_submission(self, id: str, changes: Mapping[str, object] | None = None) -> Submission:
        """Returns what was last submitted under this id, with the options in `changes` replaced."""
        stored = await asyncio.to_thread(lambda: self.workspace.documents.submission(check_id(id), for_retry=True))
        options = replace(stored.options, **{"fresh": False} | _parse_changes(changes))
        return replace(stored, options=options, correlation=None)

    @property
    def domains(self) -> "DomainRegistry":
        return self._engine.domains

    def choose_domain(self, options: Options) -> "DomainChoice":
        """Returns the domain and the rules that these options name."""
        return self.domains.choose(options, "", default_preset=self.settings.filtering)

    def detect_domain(self, item: Submission | Refused) -> list["Detection"]:
        """Returns the domain that the document would get, and then the others by score."""
        from kgcore import pipeline

        document = pipeline.read(self._engine, accepted(item))
        return self.domains.explain(document.text or "", filename=document.filename, metadata=document.metadata)

    # Runs in this process

    async def extract(
        self,
        text: str,
        *,
        id: str,
        title: str | None = None,
        date: str | None = None,
        metadata: dict[str, Any] | None = None,
        correlation: str | None = None,
        options: Options = _DEFAULTS,
    ) -> Outcome:
        """Extracts a text in this process. Check the outcome's `status`, since a document that fails raises nothing."""
        item = self._text(options, text=text, id=id, title=title, date=date, metadata=metadata, correlation=correlation)
        if isinstance(item, Submission) and (problem := self._problem_with(item.options)):
            item = Refused(item.id, self.name, problem)
        [outcome] = [outcome async for outcome in self.extract_each([item])]
        return outcome

    async def extract_files(
        self,
        *paths: str | os.PathLike[str],
        date: str | None = None,
        include: Sequence[str] = (),
        options: Options = _DEFAULTS,
    ) -> list[Outcome]:
        options = _with_domain_file(options)
        if problem := self._problem_with(options):
            return [Skipped(item.id, problem).outcome(self.name) for item in self.files(*paths, include=include)]
        items = self.files(*paths, date=date, include=include, options=options)
        return [outcome async for outcome in self.extract_each(items)]

    async def extract_each(
        self, items: Iterable[Submission | Refused], on_progress: "OnProgress | None" = None
    ) -> AsyncIterator[Outcome]:
        from kgcore.runs import in_process

        committed, started = False, time.monotonic()
        async for outcome in in_process.extract_all(self._engine, items, on_progress):
            committed |= outcome.status in ("done", "partial")
            yield outcome
        if committed:
            await self.update_index(_PASSAGE_SECONDS + (time.monotonic() - started) / 10)

    async def estimate(
        self, text: str, *, id: str, title: str | None = None, date: str | None = None, options: Options = _DEFAULTS
    ) -> Usage:
        from kgcore.runs import in_process

        submission = accepted(self._text(options, text=text, id=id, title=title, date=date))
        async with self.backend.engine_for_estimates() as engine:
            return await in_process.estimate(engine, submission)

    async def estimate_each(self, items: Iterable[Submission | Refused]) -> tuple[dict[str, Usage], list[Skipped]]:
        """Returns the estimates by document id, and the documents that have none."""
        from kgcore.runs import in_process

        usages, skipped = {}, []
        async with self.backend.engine_for_estimates() as engine:
            for item in items:
                try:
                    usages[accepted(item).id] = await in_process.estimate(engine, accepted(item))
                except Rejected as error:
                    skipped.append(Skipped(item.id, error.problem))
        return usages, skipped

    async def evaluate(
        self, gold: str, selection: slice, options: Options, on_progress: Callable[[int, int], None]
    ) -> "Evaluation":
        """Scores the selected documents of a gold file. `on_progress` gets how many are finished, and the total."""
        from kgcore.evaluation.gold import read_gold
        from kgstream.api.evaluation import evaluate

        documents = read_gold(gold)[selection]
        options = self._check_names(parse_options(asdict(_with_domain_file(options))))
        return await evaluate(self._engine, self.name, documents, options, lambda n: on_progress(n, len(documents)))

    async def evaluate_retrieval(self, questions: str, selection: slice = _ALL) -> RetrievalScores:
        """Scores `retrieve` on the selected questions of a file, once every passage has its vector."""

        def run() -> RetrievalScores:
            if not (asked := read_questions(questions)[selection]):
                raise Rejected("bad_gold", "No question is left to score.")
            workspace, index = self.workspace, self._engine.index
            index.sync_passages(workspace)
            found = (retrieve(workspace, index, each.question, 5, NO_LIMIT).items for each in asked)
            gold = sorted({id for each in asked for id in each.gold})
            absent = [id for id in gold if not workspace.passages.of_document(id)]
            return score_retrieval(asked, [[item.document for item in items] for items in found], absent)

        return await asyncio.to_thread(run)

    async def start_client_run(self, submission: Submission, model: str) -> "ClientDrivenRun":
        """Starts a run in which the caller's own model answers the prompts."""
        self._check_names(submission.options)
        from kgcore.runs.client_driven import ClientDrivenRun

        return await ClientDrivenRun.start(self._engine, submission, model)

    async def resume_client_run(self, id: str, known: "ClientDrivenRun | None") -> "ClientDrivenRun":
        from kgcore.runs.client_driven import ClientDrivenRun

        return await ClientDrivenRun.resume(self._engine, self.name, id, known)

    # Runs in the job queue, which is the broker if there is one, and else the background of this process

    async def submit(
        self,
        text: str,
        *,
        id: str,
        title: str | None = None,
        date: str | None = None,
        metadata: dict[str, Any] | None = None,
        correlation: str | None = None,
        options: Options = _DEFAULTS,
    ) -> str:
        """Queues a text, and returns the id of its run for `wait`."""
        item = self._text(options, text=text, id=id, title=title, date=date, metadata=metadata, correlation=correlation)
        return (await self.enqueue(item)).run

    async def check_for_queue(self, options: Options) -> None:
        """Refuses an unknown domain or preset, unless the services will run the job, since they may know others."""
        if (await self.backend.job_queue()).runs_here:
            await asyncio.to_thread(self._check_names, options)

    async def enqueue(self, item: Submission | Refused) -> Accepted:
        await self.check_for_queue(accepted(item).options)
        return await self._enqueue(accepted(item))

    async def enqueue_each(self, items: Iterable[Submission | Refused]) -> AsyncIterator[Accepted | Skipped]:
        remaining = iter(items)
        while (item := await asyncio.to_thread(next, remaining, None)) is not None:
            try:
                yield await self.enqueue(item)
            except Rejected as error:
                yield Skipped(item.id, error.problem)

    async def retry(self, id: str) -> Outcome:
        """Extracts a stored document again, and waits for it. Only the requests with no saved answer are paid for."""
        return await self.wait((await self.requeue(id)).run)

    async def requeue(self, id: str, *, even_if_queued: bool = False) -> Accepted:
        """Queues a stored document again. One that has a queued or running job is a `Conflict`."""
        async with self.backend.requeueing:
            return await self._requeue(id, None, [] if even_if_queued else await self.jobs())

    async def requeue_each(
        self, ids: Iterable[str], changes: Mapping[str, object] | None = None, *, even_if_queued: bool = False
    ) -> Receipt:
        """Does `requeue` for each id, with the options in `changes` replaced, and skips those that it refuses."""
        await self.check_for_queue(parse_options(changes or {}))
        receipt = Receipt()
        async with self.backend.requeueing:
            jobs = [] if even_if_queued else await self.jobs()
            for id in dict.fromkeys(ids):
                try:
                    receipt.accepted.append(await self._requeue(id, changes, jobs))
                except Rejected as error:
                    receipt.skipped.append(Skipped(id, error.problem))
        return receipt

    async def jobs(self) -> list[Progress]:
        """Lists the runs that are queued or under way, oldest first."""
        return await (await self.backend.job_queue()).jobs(self.name)

    async def job(self, run: str) -> Progress | Outcome:
        """Returns a run's present state at once, whichever client submitted it."""
        return await (await self.backend.job_queue()).state(self.name, run)

    async def watch(self, run: str) -> AsyncIterator[Progress | Outcome]:
        """Yields a run's progress, and then its outcome."""
        async for event in (await self.backend.job_queue()).watch(self.name, run):
            yield event

    async def wait(self, run: str, *, through_outages: bool = True) -> Outcome:
        """Waits for a run's outcome. Without `through_outages`, a part that is down raises `Unavailable`."""
        events = self.watch(run)
        while isinstance(event := await anext(events), Progress):
            if event.waiting and not through_outages:
                raise Unavailable(event.waiting.code, f"{event.waiting.message} Run {run} stays queued.")
        await self._update_index_unless_served()
        return event

    # Documents

    async def cancel(self, id: str, *, correlation: str | None = None) -> None:
        await self._apply("cancel", id, correlation)

    async def remove(self, id: str, *, correlation: str | None = None) -> None:
        await self._apply("remove", id, correlation)

    async def restore(self, id: str, *, correlation: str | None = None) -> None:
        await self._apply("restore", id, correlation)

    async def purge(self, id: str, *, correlation: str | None = None) -> None:
        await self._apply("purge", id, correlation)

    async def documents(self, *, status: str | None = None) -> list[Document]:
        page = await asyncio.to_thread(lambda: self.workspace.documents.page(status=status, limit=sys.maxsize))
        return [*page.items]

    async def report(self, id: str, *, about: str = "") -> Report:
        """Returns what the last run kept and dropped. With `about`, only the notes that mention it are included."""
        report = await asyncio.to_thread(lambda: self.workspace.documents.report(id))
        return notes_about(report, about)

    # Queries

    async def search(self, text: str, *, limit: int = 10, document: Documents = None, where: Where = None) -> list[Hit]:
        """With `document` or `where`, it finds the entities of those documents, as they alone tell of them."""
        _check_limit(limit)
        index, within = self._engine.index, Limit.of(document, where)
        return await asyncio.to_thread(lambda: search(self.workspace, index, text, limit=limit, within=within))

    async def search_names(self, text: str, *, limit: int = 20) -> list[Entity]:
        """Finds entities by the start of a name or an alias, without the embedder."""
        _check_limit(limit)
        return await asyncio.to_thread(lambda: self.workspace.graph.find(text, limit=limit))

    async def show(self, entity: str, *, limit: int = 50, as_of: str | None = None) -> Neighbourhood:
        """Returns an entity, given by id or name, with up to `limit` values and relations, and their sentences."""

        def read() -> Neighbourhood:
            workspace = self.workspace.as_of(as_of)
            with workspace.snapshot():
                found = workspace.graph.with_values(entity, limit)
                return Neighbourhood(found, workspace.graph.neighbours([found.id], limit=limit))

        return await asyncio.to_thread(read)

    async def paths(
        self, source: str, target: str, *, max_hops: int = 4, limit: int = 5, as_of: str | None = None
    ) -> list[Subgraph]:
        _check_limit(limit)
        return await asyncio.to_thread(
            lambda: find_paths(self.workspace.as_of(as_of), source, target, max_hops=max_hops, limit=limit)
        )

    async def conflicts(self, entity: str | None = None) -> list[ValueConflict]:
        """Lists the keys, of one entity or of all, for which documents give different values at the same time."""
        return await asyncio.to_thread(lambda: find_conflicts(self.workspace, entity))

    async def retrieve(
        self,
        question: str,
        *,
        limit: int = 5,
        document: Documents = None,
        where: Where = None,
        as_of: str | None = None,
    ) -> Retrieval:
        """Returns the passages that together answer a question, best first. It calls no language model."""
        index, within = self._engine.index, Limit.of(document, where)
        return await asyncio.to_thread(lambda: retrieve(self.workspace.as_of(as_of), index, question, limit, within))

    async def ask(
        self, question: str, *, document: Documents = None, where: Where = None, as_of: str | None = None
    ) -> Answer:
        workspace = await asyncio.to_thread(lambda: self.workspace.as_of(as_of))
        engine = self._engine
        return await ask(workspace, engine.index, engine.topics, engine.client, question, Limit.of(document, where))

    async def topics(self, *, offset: int = 0, limit: int = 20, entities: int = 8, documents: int = 5) -> Page[Topic]:
        """Lists the graph's clusters, largest first, each with so many of its main `entities` and `documents`."""
        _check_limit(limit)
        page = partial(self._engine.topics.page, offset=offset, limit=limit, entities=entities, documents=documents)
        return await asyncio.to_thread(lambda: page(self.workspace))

    async def suggestions(self, entity: str | None = None, *, limit: int = 20) -> list[Suggestion]:
        _check_limit(limit)
        return await asyncio.to_thread(
            lambda: suggest_merges(self.workspace, self._engine.index, entity=entity, limit=limit)
        )

    async def draft_domain(self) -> dict[str, Any]:
        """Returns the contents of a domain file with the types that this workspace has met."""
        from kgcore.query.schema_draft import draft_domain

        return await asyncio.to_thread(lambda: draft_domain(self.workspace, self.domains))

    async def export(self, stream: BinaryIO, format: Format = "json", *, as_of: str | None = None) -> int:
        """Returns the revision that the export shows, from which `changes` can go on."""
        return await asyncio.to_thread(lambda: export(self.workspace.as_of(as_of), format, stream))

    async def changes(self, after: int, *, limit: int = 100) -> ChangePage:
        """Returns the changes that follow a revision. One that is too old or unknown raises `changes_gone`."""
        return await asyncio.to_thread(lambda: changes_after(self.workspace, after, limit))

    async def lookup(self, ids: Sequence[str]) -> Elements:
        """Returns up to 1,000 entities and relations by id, as the export has them."""
        return await asyncio.to_thread(lambda: look_up(self.workspace, ids))

    async def to_dict(self, *, as_of: str | None = None) -> dict[str, Any]:
        """Returns the JSON export, decoded."""
        await self.export(buffer := io.BytesIO(), as_of=as_of)
        return dict(json.loads(buffer.getvalue()))

    # The vector index

    async def reindex(self, *, missing: bool = False) -> SyncResult:
        return await asyncio.to_thread(lambda: self._engine.index.reindex(self.workspace, missing=missing))

    async def update_index(self, seconds: float = _PASSAGE_SECONDS) -> None:
        """Applies the queued vector changes; after `seconds`, those of passages go on in the background.

        If that fails, they stay queued and the graph is unaffected.
        """
        try:
            await asyncio.to_thread(lambda: self._engine.index.update(self.workspace, seconds))
        except Unavailable as error:
            log.warning("The graph is stored, but its vectors stay queued until the next search. %s", error)

    async def embed(self, texts: Sequence[str]) -> list[list[float]]:
        """Embeds texts with the embedder of the index, for programs that query Qdrant themselves."""
        return [vector.tolist() for vector in await asyncio.to_thread(self._engine.embedder.embed, texts)]

    async def vector_collection(self) -> VectorCollection:
        """Brings the index up to date, and says where a Qdrant client finds it."""
        await asyncio.to_thread(lambda: self._engine.index.sync(self.workspace))
        name = collection_name(self.name)
        return VectorCollection(name, None if self.settings.qdrant_url else self.settings.data_dir / "vectors" / name)

    # The deployment as a whole

    async def workspaces(self) -> list[str]:
        return await asyncio.to_thread(lambda: self._engine.store.workspaces())

    async def ping_store(self) -> None:
        await asyncio.to_thread(lambda: self._engine.store.ping())

    async def has_broker(self) -> bool:
        return await self.backend.has_broker()

    def require_broker(self) -> None:
        required_broker_url(self.settings)

    async def status(self) -> "DeploymentStatus":
        """Returns the backlog and the replicas of each stage, and the runs that are stuck."""
        from kgstream.bus.status import deployment_status

        async with self.backend.bus() as bus:
            return await deployment_status(bus)

    async def start_serving(self) -> None:
        """Opens the job queue for a server. Without a broker, it resumes the jobs that a stopped server left."""
        self.backend.serving = True
        await self.backend.job_queue()

    def _text(self, options: Options, **fields: object) -> Submission | Refused:
        return parse_fields({**fields, **asdict(_with_domain_file(options)), "workspace": self.name})

    def _is_stored(self, id: str) -> bool:
        try:
            self.workspace.documents.get(id)
        except NotFound:
            return False
        return True

    def _problem_with(self, options: Options) -> Problem | None:
        try:
            self._check_names(parse_options(asdict(options)))
        except Rejected as error:
            return error.problem
        return None

    def _check_names(self, options: Options) -> Options:
        """Refuses a misspelt domain or preset, which is a bad request and should not become a failed run."""
        if options.domain is not None or options.filtering is not None:
            self.choose_domain(options)
        return options

    async def _enqueue(self, submission: Submission) -> Accepted:
        run = await (await self.backend.job_queue()).submit(submission)
        return Accepted(submission.id, submission.workspace, run)

    async def _requeue(self, id: str, changes: Mapping[str, object] | None, jobs: list[Progress]) -> Accepted:
        for job in jobs:
            # The broker can list a run for a moment after its outcome, which must not block a retry.
            if job.document == id and isinstance(await self.job(job.run), Progress):
                raise Conflict("already_queued", "The document already has a queued or running job.")
        return await self._enqueue(await self.stored_submission(id, changes))

    async def _apply(self, action: Action, id: str, correlation: str | None) -> None:
        await (await self.backend.job_queue()).apply(action, self.name, check_id(id), correlation)
        if action in ("remove", "restore"):
            await self._update_index_unless_served()

    async def _update_index_unless_served(self) -> None:
        """A server and the finalizer update the index in the background, and any other process must do so itself."""
        if not self.backend.serving and not await self.has_broker():
            await self.update_index()


def _with_domain_file(options: Options) -> Options:
    """Reads the domain if it is given as the path of a file, which only a local caller may do."""
    from kgcore.domains.registry import domain_argument

    return replace(options, domain=domain_argument(options.domain)) if isinstance(options.domain, str) else options


def _parse_changes(changes: Mapping[str, object] | None) -> dict[str, object]:
    options = asdict(parse_options(changes or {}))
    return {name: options[name] for name, value in (changes or {}).items() if value is not None and name in options}


def _check_limit(limit: int) -> None:
    if not 1 <= limit <= MAX_RESULTS:
        raise Rejected("bad_limit", f"The limit on results is from 1 to {MAX_RESULTS:,}.")
