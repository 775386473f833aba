"""Runs the two passes of the `lines` strategy, and estimates their cost."""

from kgcore.extraction.chat.driver import ChatStrategy, call_cost
from kgcore.extraction.chat.task import PromptScope
from kgcore.extraction.lines.passes import LinesPass
from kgcore.extraction.lines.prompts import VERSION, relation_prompt
from kgcore.filtering.entities import filter_entities
from kgcore.model.findings import Findings, Usage
from kgcore.model.run import Manifest
from kgcore.model.text import Group

# These are guesses, in tokens for each token of text, at each pass's answer and at the entity list in pass 2's prompt.
_ENTITY_ANSWER, _RELATION_ANSWER, _ENTITY_LIST = 0.35, 0.25, 0.1


class LinesStrategy(ChatStrategy):
    prompt_version = VERSION

    async def find_entities(self, manifest: Manifest, group: Group) -> Findings:
        return await self._run(LinesPass(manifest, Findings(group=group)))

    async def find_relations(self, manifest: Manifest, findings: Findings) -> Findings:
        return await self._run(LinesPass(manifest, findings)) if len(findings.entities) > 1 else findings

    async def _estimate(self, manifest: Manifest, group: Group, tokens: int) -> Usage:
        first = LinesPass(manifest, Findings(group=group))
        usage = await self._cost(first, tokens * _ENTITY_ANSWER)
        if usage.calls:
            prompt = relation_prompt(manifest, first.given, PromptScope(range(len(group.sentences))), [])
            usage += call_cost(prompt, tokens * _RELATION_ANSWER) + Usage(prompt_tokens=round(tokens * _ENTITY_LIST))
        elif len((findings := filter_entities(manifest, first.findings())).entities) > 1:
            usage += await self._cost(LinesPass(manifest, findings), tokens * _RELATION_ANSWER)
        return usage
