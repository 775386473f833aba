"""Commands that start runs."""

from collections.abc import Iterable, Sequence
from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, TypeAlias

import msgspec

from kgcore.errors import Rejected
from kgcore.model.record import Outcome
from kgcore.model.run import Help, Options, Submission
from kgstream.cli.output.progress_bars import Bars
from kgstream.cli.output.run_summary import RunSummary
from kgstream.cli.output.terminal import say, say_json, warn
from kgstream.cli.parser import Graph, Ids, Json, command

if TYPE_CHECKING:
    from kgcore.intake.submissions import Refused
    from kgstream.api import Accepted


Items: TypeAlias = "Iterable[Submission | Refused]"

Include = Annotated[Sequence[str], Help("also take these from a folder, such as csv,eml or 'data/*.json'", "KINDS")]


class Files(msgspec.Struct, frozen=True):
    """The arguments of every command that reads documents from files."""

    paths: Annotated[Sequence[str], Help("files, folders, or - for standard input", "PATH")]
    id: Annotated[str | None, Help("the document's id; its relative path if not given")] = None
    encoding: Annotated[str | None, Help("of text files; detected if not given")] = None
    date: Annotated[str | None, Help("when the documents were written, such as 2015-06-30")] = None
    include: Include = ()

    def read(self, graph: Graph, options: Options, *, for_broker: bool = False) -> Items:
        given = msgspec.structs.asdict(self)
        return graph.files(*given.pop("paths"), **given, options=options, for_broker=for_broker)


@command()
async def extract(graph: Graph, files: Files, *, options: Options, json: Json = False) -> bool:
    """Extract documents in this process, with no server."""
    return await _in_process(graph, files.read(graph, options), json)


@command()
async def submit(
    graph: Graph,
    files: Files,
    *,
    options: Options,
    wait: Annotated[bool, Help("wait until every document has ended")] = False,
    json: Json = False,
) -> bool:
    """Publish documents to the services."""
    graph.require_broker()
    return await _through_broker(graph, files.read(graph, options, for_broker=True), json, wait=wait)


@command()
async def retry(
    graph: Graph,
    ids: Ids,
    *,
    token_budget: Annotated[int | None, Help("instead of the earlier budget", "N")] = None,
    fresh: Annotated[bool, Help("ask the model again, even where an answer is saved")] = False,
    json: Json = False,
) -> bool:
    """Extract stored documents again, paying only for what is missing."""
    changes = {"token_budget": token_budget, "fresh": fresh}
    # An unknown id stops the command before any document is submitted.
    submissions = [await graph.stored_submission(id, changes) for id in dict.fromkeys(ids)]
    if not await graph.has_broker():
        return await _in_process(graph, submissions, json)
    receipt, summary = await graph.requeue_each(ids, changes), RunSummary(graph, as_json=json, with_facts=False)
    for skipped in receipt.skipped:
        await summary.add(skipped.outcome(graph.name))
    return await _follow(graph, receipt.accepted, summary)


@command()
async def sync(
    graph: Graph,
    folder: str,
    *,
    remove_vanished: Annotated[bool, Help("remove documents whose file is gone")] = False,
    include: Include = (),
    options: Options,
    json: Json = False,
) -> bool:
    """Keep the graph in step with a folder."""
    from kgcore.intake.paths import file_ids

    if not Path(folder).is_dir():  # noqa: ASYNC240
        raise Rejected("not_a_folder", f"{folder} is not a folder, so nothing was changed.")
    # Every file is submitted: an unchanged one costs no call, and a changed model or domain is noticed too.
    has_broker = await graph.has_broker()
    items = graph.files(folder, include=include, options=options, for_broker=has_broker)
    files = (item for item in items if isinstance(item, Submission) or item.problem.code != "no_documents")
    run = _through_broker if has_broker else _in_process
    succeeded = await run(graph, files, json)
    for document in await graph.documents():
        if document.status != "removed" and any(_vanished(graph, document.id, form) for form in file_ids(folder)):
            if remove_vanished:
                await graph.remove(document.id)
                warn(f"removed {document.id}: its file is gone")
            else:
                warn(f"{document.id} stays, though its file is gone; --remove-vanished removes it")
    return succeeded


def _vanished(graph: Graph, id: str, folder: str) -> bool:
    """Only a document that was read from a file there, and named by its path, can have vanished from it."""
    if not Path(id).is_relative_to(folder) or ".." in Path(id).relative_to(folder).parts:
        return False
    try:
        Path(id).lstat()
    except FileNotFoundError:
        with suppress(Rejected):
            return graph.workspace.documents.submission(id).filename == id
    except OSError:
        pass
    return False


async def _in_process(graph: Graph, items: Items, as_json: bool) -> bool:
    summary = RunSummary(graph, as_json=as_json, with_facts=True)
    with Bars() as bars:
        async for outcome in graph.extract_each(items, lambda run, *counts: bars.update(run.id, run.document, *counts)):
            bars.end(outcome.run)
            await summary.add(outcome)
    return await summary.close()


async def _through_broker(graph: Graph, items: Items, as_json: bool, *, wait: bool = True) -> bool:
    from kgstream.api import Skipped

    summary = RunSummary(graph, as_json=as_json, with_facts=False)
    jobs = []
    async for job in graph.enqueue_each(items):
        if isinstance(job, Skipped):
            await summary.add(job.outcome(graph.name))
        elif wait:
            jobs.append(job)
        elif as_json:
            say_json({"document": job.document, "run": job.run, "workspace": job.workspace, "status": "accepted"})
        else:
            say("accepted ", (job.document, "bold"), f" as run {job.run}")
    return await _follow(graph, jobs, summary)


async def _follow(graph: Graph, jobs: Iterable["Accepted"], summary: RunSummary) -> bool:
    told: set[str] = set()
    with Bars() as bars:
        for job in jobs:
            async for event in graph.watch(job.run):
                if isinstance(event, Outcome):
                    bars.end(job.run)
                    await summary.add(event)
                    continue
                bars.update(job.run, job.document, event.finished, event.total)
                if event.waiting and event.waiting.message not in told:
                    told.add(event.waiting.message)
                    warn(f"waiting: {event.waiting.message}")
    return await summary.close()
