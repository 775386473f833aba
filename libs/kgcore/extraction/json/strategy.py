"""Runs the single call of the `json` strategy, and estimates its cost."""

from kgcore.extraction.chat.driver import ChatStrategy
from kgcore.extraction.json.prompts import VERSION
from kgcore.extraction.json.single_pass import SinglePass
from kgcore.model.findings import Findings, Usage
from kgcore.model.run import Manifest
from kgcore.model.text import Group

# This is a guess at the tokens of answer for each token of text.
_ANSWER = 0.7


class JsonStrategy(ChatStrategy):
    prompt_version = VERSION

    async def find_entities(self, manifest: Manifest, group: Group) -> Findings:
        return await self._run(SinglePass(manifest, Findings(group=group)))

    async def find_relations(self, manifest: Manifest, findings: Findings) -> Findings:
        return findings

    async def _estimate(self, manifest: Manifest, group: Group, tokens: int) -> Usage:
        return await self._cost(SinglePass(manifest, Findings(group=group)), tokens * _ANSWER)
