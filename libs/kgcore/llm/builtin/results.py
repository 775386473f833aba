"""What the two models return."""

from typing import Generic, TypeVar

import msgspec

Value = TypeVar("Value")


class Tag(msgspec.Struct, frozen=True, array_like=True):
    """One word of a name. `label` is PER, ORG, LOC or MISC; `certainty` is that of its being in a name at all."""

    start: int
    end: int
    label: str
    begins: bool
    certainty: float


class Choice(msgspec.Struct, frozen=True, array_like=True):
    text: str
    probability: float


class Reply(msgspec.Struct, Generic[Value], frozen=True):
    """One value for each input, and the tokens read for them all."""

    values: list[Value]
    tokens: int
