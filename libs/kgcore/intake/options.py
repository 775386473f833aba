"""Validates the options of an extraction, for every interface, with a model that is generated from `Options`."""

from collections.abc import Mapping
from typing import TYPE_CHECKING, Annotated, Any, get_args

import msgspec
from pydantic import BaseModel, Field, SkipValidation, create_model, model_validator

from kgcore.intake.validation import MAX_ID, Clean, at_most, validate
from kgcore.model.run import Options

MAX_DOMAIN_BYTES = 256 * 1024

# These options accept less than their type does. The limits apply to input only, so that stored options always load.
_LIMITS: dict[str, tuple[Any, ...]] = {
    "domain": (Clean, at_most(MAX_DOMAIN_BYTES, "domain")),
    "filtering": (Field(max_length=MAX_ID), Clean),
    "token_budget": (Field(gt=0, lt=2**53),),
}


def option_fields(*, validated: bool) -> dict[str, Any]:
    """Returns each option's pydantic annotation and default.

    An interface whose framework has error messages of its own asks for fields that are not `validated`. They describe
    the options in its schema, and leave the refusal to `parse_options`, so that it is the same everywhere.
    """
    fields = {}
    for field in msgspec.structs.fields(Options):
        kind, help = get_args(field.type)
        checks = _LIMITS.get(field.name, ()) if validated else (SkipValidation,)
        fields[field.name] = (Annotated[kind, *checks, Field(description=help.description)], field.default)
    return fields


if TYPE_CHECKING:
    _OptionFields = BaseModel
else:
    _OptionFields = create_model("_OptionFields", __config__={"defer_build": True}, **option_fields(validated=True))


class OptionsBody(_OptionFields):
    """How a document is to be extracted. Unknown keys are ignored, and null counts as not given."""

    @model_validator(mode="before")
    @classmethod
    def _without_nulls(cls, fields: Any) -> Any:
        if isinstance(fields, Mapping):
            return {name: value for name, value in fields.items() if value is not None}
        return fields

    def to_options(self) -> Options:
        return Options(**{name: getattr(self, name) for name in OptionsBody.model_fields})


def parse_options(fields: Mapping[str, object]) -> Options:
    return validate(OptionsBody, fields).to_options()
