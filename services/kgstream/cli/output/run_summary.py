"""Prints the results of `extract` and `submit --wait`: each outcome as it comes, some of its facts, and the totals."""

import shlex
from collections import Counter
from collections.abc import Iterator
from typing import NamedTuple

from kgcore.model.findings import Usage
from kgcore.model.graph import Report
from kgcore.model.record import Outcome
from kgcore.model.statement import Statement
from kgcore.model.text import Span
from kgstream.cli.output.results import by_reason, describe_usage, say_fact, say_outcome, say_sentence
from kgstream.cli.output.terminal import brief, counted, say, say_json
from kgstream.cli.output.workspace_hints import workspace_option
from kgstream.cli.parser import Graph

_DOCUMENTS_WITH_FACTS, _FACTS, _NAMES = 3, 15, 12
_BUILT_IN = """\
The built-in model read this text. It finds only plainly stated facts, in English. For a stronger model, set
KGSTREAM_LLM_URL and KGSTREAM_LLM_MODEL; `kgstream doctor` gives the settings for Ollama, vLLM and hosted models."""


class _Fact(NamedTuple):
    subject: str
    type: str
    object: str
    confidence: float
    statement: Statement[Span]

    @property
    def date(self) -> str:
        return self.statement.since or self.statement.at or self.statement.until or ""


def _facts_of(report: Report) -> Iterator[_Fact]:
    for claim in report.claims:
        source, target = report.mentions[claim.source].name, report.mentions[claim.target].name
        yield from (_Fact(source, claim.type, target, claim.confidence, one) for one in claim.all_statements)
    for mention in report.mentions:
        yield from (_Fact(mention.name, one.key, one.value, mention.confidence, one) for one in mention.values)


class RunSummary:
    """Without `with_facts` it never opens the graph store, which a client of the services may not reach."""

    def __init__(self, graph: Graph, *, as_json: bool, with_facts: bool) -> None:
        self._graph, self._as_json, self._with_facts = graph, as_json, with_facts
        self._statuses: Counter[str] = Counter()
        self._dropped: Counter[str] = Counter()
        self._usage = Usage()
        self._built_in = False
        self._example: str | None = None

    async def add(self, outcome: Outcome) -> None:
        self._statuses[outcome.status] += 1
        self._dropped.update(outcome.dropped)
        self._usage += outcome.usage
        if self._as_json:
            say_json(outcome)
            return
        say_outcome(outcome)
        if outcome.status in ("done", "partial"):
            self._built_in |= outcome.strategy == "guided"
            self._example = self._example or outcome.document
            if self._with_facts and self._statuses.total() <= _DOCUMENTS_WITH_FACTS:
                await self._say_facts(outcome.document)

    async def close(self) -> bool:
        """Prints the totals, and returns whether every document is done."""
        if self._example and not self._as_json:
            say()
            if self._statuses.total() > 1:
                say(("Documents: ", "bold"), by_reason(self._statuses))
            say(("Dropped: ", "bold"), by_reason(self._dropped))
            say(("Model: ", "bold"), describe_usage(self._usage))
            if self._built_in:
                say(_BUILT_IN)
            scope = workspace_option(self._graph)
            if self._statuses["partial"]:
                say(f"`kgstream retry ID{scope}` pays only for the groups that are missing.")
            report = f"kgstream report {shlex.quote(self._example)}{scope}"
            say(f"`kgstream retrieve QUESTION{scope}` finds the passages that answer a question.")
            say(f"`{report}` lists all that was kept and dropped.")
            # The services come with a gateway, which already serves the explorer.
            if not await self._graph.has_broker():
                say("`kgstream serve` opens the explorer.")
        return self._statuses.total() == self._statuses["done"]

    async def _say_facts(self, document: str) -> None:
        report = await self._graph.report(document)
        facts = sorted(_facts_of(report), key=lambda fact: (not fact.date, -fact.confidence))
        shown = sorted(facts[:_FACTS], key=lambda fact: (not fact.date, fact.date, fact.statement.evidence))
        for fact, following in zip(shown, [*shown[1:], None], strict=False):
            stated = fact.statement.in_words()
            say_fact(fact.subject, fact.type, fact.object, stated and f"  {brief(stated)}")
            # The last sentence states the fact. One before it only names its subject.
            if following is None or following.statement.evidence[-1:] != fact.statement.evidence[-1:]:
                for span in fact.statement.evidence[-1 if fact.date else -2 :]:
                    say_sentence(report.text[span.start : span.end])
        if len(facts) > len(shown):
            say(f"  and {counted(len(facts) - len(shown), 'more fact')}")
        if not shown and report.mentions:
            names = ", ".join(f"{brief(m.name)} ({brief(m.type)})" for m in report.mentions[:_NAMES])
            say(f"  No relation was found between {names}{', …' if len(report.mentions) > _NAMES else ''}")
