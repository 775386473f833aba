"""The six stages as functions. The services, in-process runs and MCP all call them, and differ only in transport.

split -> pass1 -> filter_group -> pass2 -> aggregate -> finalize
         ------- once for each group -------
"""

import asyncio
from collections.abc import Callable, Iterable, Sequence
from contextlib import suppress

import msgspec
from msgspec.structs import replace

from kgcore.engine import Engine
from kgcore.errors import Problem, Unavailable
from kgcore.extraction.strategy import Strategy
from kgcore.filtering.entities import filter_entities
from kgcore.filtering.relations import filter_relations
from kgcore.intake.submissions import with_text
from kgcore.llm.answers import forget_outdated, forget_until, group_digest
from kgcore.model.findings import Findings, Usage
from kgcore.model.record import Facts, Failure, Outcome, Version
from kgcore.model.run import Manifest, Run, Submission
from kgcore.model.text import Group, Sentence, Span
from kgcore.reading.groups import form_groups, select_groups
from kgcore.reading.page_layout import pages_without_text
from kgcore.resolution import aggregation
from kgcore.resolution.resolve import resolve_document
from kgcore.text.token_estimate import estimate_tokens


class SplitDocument(msgspec.Struct, frozen=True):
    """The parts of a split document that only the finalizer needs."""

    submission: Submission
    chunks: tuple[Span, ...]
    size: Usage
    # These name every group, selected or not, among the saved answers.
    digests: tuple[str, ...] = ()


class Plan(msgspec.Struct, frozen=True):
    manifest: Manifest
    source: SplitDocument
    groups: list[Group]

    @property
    def all_sentences(self) -> list[Sentence]:
        """Is empty unless the groups hold every sentence of the text, unchanged."""
        whole = self.manifest.selected == self.manifest.groups and not self.source.submission.options.compress
        return [sentence for group in self.groups for sentence in group.sentences] if whole else []


def plan(
    engine: Engine,
    run: Run,
    submission: Submission,
    *,
    strategy: Strategy | None = None,
    check_embedder: Callable[[str], None] | None = None,
    on_read: Callable[[Submission], None] | None = None,
) -> Plan:
    """Starts a run: reads the file, checks the workspace's embedder before anything is paid for, and splits the text.

    `strategy` and `check_embedder` replace the engine's. `on_read` gets the submission as soon as it has its text, so
    that a run which fails after that can store the text for `retry`.
    """
    submission = read(engine, submission)
    if on_read:
        on_read(submission)
    (check_embedder or engine.check_embedder)(run.workspace)
    return split(engine, run, submission, strategy)


def read(engine: Engine, submission: Submission) -> Submission:
    return with_text(submission, max_bytes=engine.settings.max_file_bytes)


def split(engine: Engine, run: Run, submission: Submission, strategy: Strategy | None = None) -> Plan:
    """Chooses the domain and the strategy of a submission that has been `read`, and divides its text into groups."""
    text, options = submission.text or "", submission.options
    choice = engine.domains.choose(
        options,
        text,
        filename=submission.filename,
        metadata=submission.metadata,
        default_preset=engine.settings.filtering,
    )
    strategy_name = options.strategy or engine.default_strategy
    strategy = strategy or engine.strategy(strategy_name)
    strategy.check(text)
    groups = form_groups(text, compress=options.compress, title=submission.title, date=submission.date)
    selected = select_groups(groups, options.depth)
    manifest = Manifest(
        run=run,
        domain=choice.domain,
        domain_confidence=choice.confidence,
        rules=choice.rules,
        strategy=strategy_name,
        model=strategy.model,
        prompt_version=strategy.prompt_version,
        depth=options.depth,
        token_budget=options.token_budget,
        groups=len(groups),
        selected=len(selected),
        fresh=options.fresh,
    )
    spans, digests = tuple(group.span for group in groups), tuple(map(group_digest, groups))
    return Plan(manifest, SplitDocument(submission, spans, _size(text, selected, options.compress), digests), selected)


def _size(text: str, groups: list[Group], compressed: bool) -> Usage:
    sentences = [sentence for group in groups for sentence in group.sentences]
    after = estimate_tokens(" ".join(sentence.line for sentence in sentences))
    if not compressed:
        return Usage(text_tokens=after, compressed_tokens=after)
    spans = (span for sentence in sentences for span in (sentence.span, *sentence.repeats))
    before = estimate_tokens(" ".join(text[span.start : span.end] for span in spans))
    return Usage(text_tokens=before, compressed_tokens=after)


async def pass1(strategy: Strategy, manifest: Manifest, group: Group) -> Findings:
    return await strategy.find_entities(manifest, group)


def filter_group(manifest: Manifest, findings: Findings) -> Findings:
    return filter_entities(manifest, findings)


async def pass2(strategy: Strategy, manifest: Manifest, findings: Findings) -> Findings:
    return await asyncio.to_thread(filter_relations, manifest, await strategy.find_relations(manifest, findings))


def aggregate(manifest: Manifest, groups: Iterable[Findings]) -> Facts:
    return aggregation.aggregate(manifest, groups)


def resolve(engine: Engine, manifest: Manifest, source: SplitDocument, facts: Facts) -> Version:
    """Resolves a document's entities. This calls the embedder, so it runs before the commit locks the workspace."""
    text = source.submission.text or ""
    notes = source.submission.unread_parts + pages_without_text(source.submission.page_starts, len(text)) + facts.notes
    facts = replace(facts, usage=facts.usage + source.size, notes=notes)
    facts, assessment = resolve_document(manifest, text, facts, engine.embedder.embed)
    return Version(
        manifest=manifest, submission=source.submission, chunks=source.chunks, facts=facts, assessment=assessment
    )


def failure_in(manifest: Manifest, facts: Facts) -> Problem | None:
    """Returns the reason why the run has nothing to commit, or None if it has something."""
    problems = [unread.problem for unread in facts.unread]
    if stops := [problem for problem in problems if problem.stopped]:
        return stops[0]
    if problems and len(problems) == manifest.selected and not facts.mentions:
        return problems[0]
    return None


async def finalize(
    engine: Engine, manifest: Manifest, source: SplitDocument, facts: Facts, sentences: Sequence[Sentence] = ()
) -> Outcome:
    """With the plan's `all_sentences`, the commit need not split the text again to cut its passages."""
    if problem := failure_in(manifest, facts):
        return await fail(engine, manifest.run, problem, source.submission, facts)

    def commit() -> Outcome:
        version = resolve(engine, manifest, source, facts)
        return engine.workspace(manifest.run.workspace).documents.commit(version, sentences)

    outcome = await asyncio.to_thread(commit)
    if outcome.status != "cancelled":
        # The document is committed whatever happens here, and its next commit erases what this one could not.
        with suppress(Unavailable):
            await forget_outdated(engine.answers, manifest.run, source.digests)
    return await _forget_if_purged(engine, manifest.run, outcome)


async def fail(
    engine: Engine, run: Run, problem: Problem, submission: Submission | None = None, facts: Facts | None = None
) -> Outcome:
    """Ends a run that has nothing to commit. The document's earlier version stays."""
    facts = facts or Facts()

    def record() -> Outcome:
        documents = engine.workspace(run.workspace).documents
        error = documents.stopped(run) or problem
        return documents.fail(
            Failure(
                run=run,
                status="cancelled" if error.stopped else "failed",
                error=error,
                submission=submission if submission and submission.text else None,
                usage=facts.usage,
                notes=facts.notes,
                unread=facts.unread,
            )
        )

    return await _forget_if_purged(engine, run, await asyncio.to_thread(record))


async def _forget_if_purged(engine: Engine, run: Run, outcome: Outcome) -> Outcome:
    # A model call that was in flight during a purge saves its answer after the purge has erased the others.
    if outcome.error and outcome.error.purged:
        await forget_until(engine.answers, run)
    return outcome
