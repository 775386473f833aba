"""The limits and validators that the fields of a submission share, and the errors that they give."""

import math
from collections.abc import Mapping
from typing import Annotated, TypeVar

import msgspec
from pydantic import AfterValidator, BaseModel, BeforeValidator, Field, ValidationError

from kgcore.errors import Rejected, TooLarge
from kgcore.text.sanitize import storable

MAX_ID = 1000
MAX_JSON_DEPTH = 32
TOO_DEEP = f"The JSON is nested deeper than the limit of {MAX_JSON_DEPTH} levels."

Model = TypeVar("Model", bound=BaseModel)


def _clean(value: object, depth: int = 1) -> object:
    """Returns the JSON value in a form that every store and encoder can carry."""
    if isinstance(value, str):
        return storable(value)
    if isinstance(value, Mapping | list | tuple):
        if depth >= MAX_JSON_DEPTH:
            raise Rejected("too_deep", TOO_DEEP)
        if isinstance(value, Mapping):
            return {storable(str(key)): _clean(item, depth + 1) for key, item in value.items()}
        return [_clean(item, depth + 1) for item in value]
    if value is None or (isinstance(value, int) and abs(value) < 2**63):
        return value
    if isinstance(value, float) and math.isfinite(value):
        return value
    raise ValueError("it may hold only JSON values, with finite numbers that fit in 64 bits")


def at_most(limit: int, field: str) -> AfterValidator:
    def check(value: object) -> object:
        if len(msgspec.json.encode(value)) > limit:
            raise TooLarge("too_large", f'"{field}" is over the limit of {limit // 1024} KiB.')
        return value

    return AfterValidator(check)


Clean = BeforeValidator(_clean)
Name = Annotated[str, Field(max_length=MAX_ID), Clean]


def validate(model: type[Model], fields: Mapping[str, object]) -> Model:
    """Raises Rejected for the first fault. Our own checks raise that themselves, and pydantic lets it through."""
    try:
        return model.model_validate(fields)
    except ValidationError as error:
        fault = error.errors()[0]
    field = fault["loc"][0]
    if fault["type"] == "missing":
        raise Rejected(f"no_{field}", f'The document has no "{field}".')
    if field == "domain" and fault["type"] == "string_type":
        raise Rejected("bad_field", '"domain" must be a name, or the contents of a domain file as an object.')
    reason = fault["msg"].removeprefix("Value error, ")
    raise Rejected("bad_field", f'"{field}" is not valid: {reason[0].lower()}{reason[1:]}.')
