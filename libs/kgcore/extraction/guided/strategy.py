"""Runs both extraction passes on the built-in model.

The models' raw output is saved under a key made from their input, so a change of preset costs no inference.
"""

import asyncio
import time
from collections.abc import Callable, Sequence
from typing import Any

import msgspec
from msgspec.structs import replace

from kgcore.errors import Rejected
from kgcore.extraction.guided.entities import EntityExtraction, titles_referred_to
from kgcore.extraction.guided.hypotheses import propose
from kgcore.extraction.guided.language import NOT_ENGLISH, is_foreign
from kgcore.extraction.guided.markup import strip_markup
from kgcore.extraction.guided.relations import with_facts
from kgcore.llm.answers import GroupAnswers, SavedAnswers, request_key
from kgcore.llm.builtin.installing import FORMAT
from kgcore.llm.builtin.models import NAME, BuiltinModels
from kgcore.llm.builtin.results import ChosenOption, ModelOutput, Tag
from kgcore.model.findings import Findings, Usage
from kgcore.model.notes import Note, NoteLog
from kgcore.model.run import Manifest
from kgcore.model.text import Group
from kgcore.settings import LocalModelSettings
from kgcore.text.token_estimate import estimate_tokens

# The judge reads this many tokens for each token of text: under one in fiction, about four in technical text.
_JUDGED_PER_TOKEN = 2
# A shorter sentence gives too little to tell its language by.
_OWN_LANGUAGE_WORDS = 8


class GuidedStrategy:
    model = NAME
    prompt_version = "guided-4"

    def __init__(self, settings: LocalModelSettings, answers: SavedAnswers) -> None:
        self._models, self._answers = BuiltinModels(settings), answers

    def check(self, text: str) -> None:
        if is_foreign(text):
            raise Rejected.of(NOT_ENGLISH)

    async def prepare(self) -> None:
        await self._models.install()

    async def find_entities(self, manifest: Manifest, group: Group) -> Findings:
        lines, skipped = await asyncio.to_thread(_english_lines, group)
        if not lines:
            return Findings(group=group, unread=NOT_ENGLISH)
        answers = GroupAnswers(self._answers, manifest, group)
        tags, tagging = await _ask(answers, self._models.tag, lines, list[list[Tag]])
        titles = titles_referred_to(group, lines)
        title_tags, titling = await _ask(answers, self._models.tag, titles, list[list[Tag]])
        lines, tags, tagging = [*lines, *titles], [*tags, *title_tags], tagging + titling
        extraction = await asyncio.to_thread(EntityExtraction, manifest.domain, group, lines, tags)
        choices, choosing = await _ask(answers, self._models.choose, extraction.questions, list[ChosenOption])
        entities, notes = extraction.entities(choices)
        return Findings(group=group, entities=tuple(entities), notes=skipped + notes, usage=tagging + choosing)

    async def find_relations(self, manifest: Manifest, findings: Findings) -> Findings:
        if not findings.entities:
            return findings
        lines, _ = await asyncio.to_thread(_english_lines, findings.group)
        hypotheses = await asyncio.to_thread(propose, manifest.domain, lines, findings.entities, findings.group.context)
        if manifest.rules.edge_constraints == "strict" or manifest.domain.default_relation_type:
            hypotheses = [one for one in hypotheses if one.template or isinstance(one.target, str)]
        prompts = [one.prompt for one in hypotheses if not one.skip_reason]
        answers = GroupAnswers(self._answers, manifest, findings.group)
        scores, usage = await _ask(answers, self._models.weigh, prompts, list[float])
        return with_facts(replace(findings, usage=findings.usage + usage), hypotheses, scores, manifest.rules)

    async def estimate(self, manifest: Manifest, groups: Sequence[Group]) -> Usage:
        """Estimates the cost. If a group's tags are saved, the judge's answers are assumed to be saved too."""
        total = Usage()
        for group in groups:
            lines, _ = await asyncio.to_thread(_english_lines, group)
            key = _key(self._models.tag, lines)
            if await GroupAnswers(self._answers, manifest, group).get(key) is not None:
                total += Usage(saved_calls=2)
            elif lines:
                total += Usage(calls=2, prompt_tokens=estimate_tokens(" ".join(lines)) * (1 + _JUDGED_PER_TOKEN))
        return total


async def _ask(
    answers: GroupAnswers, run: Callable[[Sequence[str]], ModelOutput[Any]], inputs: Sequence[str], shape: Any
) -> tuple[Any, Usage]:
    """Returns the saved output for these inputs, or else runs the model on them all as one call and saves it."""
    if not inputs:
        return [], Usage()
    usage = Usage(saved_calls=1)

    async def call() -> bytes:
        nonlocal usage
        started = time.monotonic()
        output = await asyncio.to_thread(run, inputs)
        usage = Usage(calls=1, prompt_tokens=output.tokens, latency_seconds=time.monotonic() - started)
        return msgspec.json.encode(output.values)

    saved, _ = await answers.obtain(_key(run, inputs), call)
    return msgspec.json.decode(saved, type=shape), usage


def _key(run: Callable[..., object], inputs: Sequence[str]) -> str:
    return request_key([NAME, FORMAT, run.__name__, inputs])


def _english_lines(group: Group) -> tuple[list[str], tuple[Note, ...]]:
    """Returns the group's plain text. A foreign sentence is emptied and noted; a foreign group gives no lines."""
    lines = [strip_markup(sentence.line) for sentence in group.sentences]
    if is_foreign("\n".join(lines)):
        return [], ()
    log = NoteLog("pass1")
    for index, line in enumerate(lines):
        if len(line.split()) >= _OWN_LANGUAGE_WORDS and is_foreign(line):
            log.dropped("line", "not_english", line[:80])
            lines[index] = ""
    return lines, log.notes
