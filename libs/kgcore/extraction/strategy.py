"""What a way of extracting must offer. All strategies go through the same filters and finalizer."""

from collections.abc import Sequence
from typing import Protocol

from kgcore.model.findings import Findings, Usage
from kgcore.model.run import Manifest
from kgcore.model.text import Group


class Strategy(Protocol):
    """Constructing one is cheap: no model is loaded and no connection made.

    The two passes save every usable answer before they return, and look for a saved one before they pay. They retry
    failed attempts themselves. A group that cannot be read comes back with `unread` set and its whole lines kept;
    only `Unavailable` is raised. CPU work of more than a few milliseconds stays off the event loop.
    """

    @property
    def model(self) -> str: ...

    @property
    def prompt_version(self) -> str: ...

    def check(self, text: str) -> None:
        """Raise `Rejected` if this strategy cannot read the text."""

    async def prepare(self) -> None:
        """Fetch whatever the passes need, showing progress on a terminal. The passes also work without this call."""

    async def find_entities(self, manifest: Manifest, group: Group) -> Findings:
        """Pass 1. A strategy that makes one call returns its relations here too, and the filter remaps them."""

    async def find_relations(self, manifest: Manifest, findings: Findings) -> Findings:
        """Pass 2, over the filtered entities. It makes no call for fewer than two."""

    async def estimate(self, manifest: Manifest, groups: Sequence[Group]) -> Usage:
        """What both passes would cost, given the saved answers. It calls no model."""
