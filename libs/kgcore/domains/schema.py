"""The shape of a `.jsonld` domain file. Only `name` is required; nulls and unknown keys are ignored, but not typos."""

from functools import cache
from typing import Annotated, Any

import pydantic
import regex
from pydantic import AfterValidator, AliasChoices, BeforeValidator, ConfigDict, Field

from kgcore.domains.patterns import MAX_ELEMENTS, compile_pattern, compiled_size
from kgcore.domains.presets import rules_for
from kgcore.errors import Rejected
from kgcore.model.domain import EvidenceMode
from kgcore.text.sanitize import one_line, storable

_MOST_PATTERNS = 100
_LONGEST_NAME = 100
_FAULTS_SHOWN = 5


def _without_nul(text: str) -> str:
    if "\0" in text:
        raise ValueError("must not hold a NUL character")
    return text


def _one_field(name: str) -> str:
    if "|" in name or len(name.splitlines()) > 1:
        raise ValueError("must be one line without '|'")
    return name


def as_name(text: str) -> str:
    """Makes any text fit to be the name of a type."""
    return one_line(storable(text).replace("|", " "), _LONGEST_NAME)


def stated(**fields: object) -> dict[str, Any]:
    """Builds a part of a file without the keys that would say nothing."""
    return {key: value for key, value in fields.items() if value}


def _preset(name: str) -> str:
    try:
        return rules_for(name).preset
    except Rejected as error:
        raise ValueError(str(error)) from None


def _phrase(phrase: str) -> str:
    if set(regex.findall(r"\{(?:source|target)\}|[{}]", phrase)) != {"{source}", "{target}"}:
        raise ValueError("must hold {source} and {target}, and no other braces")
    return phrase


def _expression(pattern: str) -> str:
    if compiled_size(pattern) > MAX_ELEMENTS:
        raise ValueError(f"its nested or counted repeats expand to more than {MAX_ELEMENTS:,} elements")
    compile_pattern(pattern)
    return pattern


def _small_together(patterns: list["Pattern"]) -> list["Pattern"]:
    if sum(compiled_size(pattern.regex) for pattern in patterns) > MAX_ELEMENTS:
        raise ValueError(f"together, their repeats expand to more than {MAX_ELEMENTS:,} elements")
    return patterns


def _with_an_entity(lines: list[str]) -> list[str]:
    if not any(line.startswith("E|") for line in lines):
        raise ValueError("must hold a line that starts with 'E|'")
    return lines


def _stem(key: str) -> str:
    """Removes the differences that are no more than spelling: case, separators, plurals and a short "relation"."""
    joined = regex.sub(r"(?<=.)[\s_-]", "", key.strip().lower()).replace("relationship", "relation")
    return regex.sub(r"(?:ies|y|e?s|e)$", "", joined)


def _one_typo_apart(key: str, known: str) -> bool:
    """A new first letter makes another word, as in "height", "asymmetric" and "@type", and so is no typo."""
    same = next((at for at, letter in enumerate(known) if key[at : at + 1] != letter), len(known))
    rest, wanted = key[same:], known[same:]
    swapped = rest[:2] == wanted[1::-1] and rest[2:] == wanted[2:]
    return swapped or rest == wanted[1:] or (same > 0 and rest[1:] in (wanted, wanted[1:]))


@cache
def _keys_of(part: type[pydantic.BaseModel]) -> dict[str, str]:
    """Maps each key of this part of the file to its stem."""
    aliases = (field.validation_alias or name for name, field in part.model_fields.items())
    keys = (key for alias in aliases for key in (alias.choices if isinstance(alias, AliasChoices) else [alias]))
    return {str(key): _stem(str(key)) for key in keys}


def _refuse_near_miss(key: str, known: dict[str, str]) -> None:
    stem = _stem(key)
    for name, wanted in known.items():
        # The stem of a short key, such as "cu" of "cues", is one letter from too many words.
        if stem == wanted or _one_typo_apart(key.lower(), name) or (len(wanted) > 5 and _one_typo_apart(stem, wanted)):
            raise ValueError(f"unknown key {key[:60]!r}; did you mean {name!r}?")


def _shorthand_for(key: str) -> BeforeValidator:
    return BeforeValidator(lambda value: {key: value} if isinstance(value, str) else value)


Text = Annotated[str, AfterValidator(_without_nul)]
Word = Annotated[str, Field(min_length=1), AfterValidator(_without_nul)]
Name = Annotated[
    str, Field(min_length=1, max_length=_LONGEST_NAME), AfterValidator(_without_nul), AfterValidator(_one_field)
]
Share = Annotated[float, Field(ge=0, le=1)]
Weight = Annotated[float, Field(ge=0)]
Count = Annotated[int, Field(ge=1, le=1_000_000)]


class _Part(pydantic.BaseModel):
    model_config = ConfigDict(frozen=True, str_strip_whitespace=True, coerce_numbers_to_str=True, allow_inf_nan=False)

    @pydantic.model_validator(mode="before")
    @classmethod
    def _given_fields(cls, fields: Any) -> Any:
        if not isinstance(fields, dict):
            raise ValueError("must be a JSON object")
        given, known = {key: value for key, value in fields.items() if value is not None}, _keys_of(cls)
        for key in given:
            if key not in known:
                _refuse_near_miss(key, known)
        return given


class ExclusionRule(_Part):
    description: Text = ""
    examples: list[Word] = []


class Limits(_Part):
    """Each field is named as in `Rules`; its alias is the file's key."""

    max_degree: Count | None = Field(None, alias="max_entity_degree")
    max_same_source_type: Count | None = None
    max_relation_ratio: float | None = Field(None, gt=0, alias="max_relationship_ratio")
    max_entities: Count | None = Field(None, alias="loop_max_entity_count")
    max_out_of_bounds: Count | None = Field(None, alias="loop_max_out_of_bounds")
    max_source_type_repeats: Count | None = Field(None, alias="loop_max_source_type_repeat")
    max_property_repeats: Count | None = Field(None, alias="loop_max_property_repeat")
    plausibility_named: Share | None = Field(None, alias="plausibility_threshold")
    plausibility_other: Share | None = Field(None, alias="plausibility_threshold_non_named")
    semantic_threshold: Share | None = Field(None, alias="semantic_dedup_threshold")
    shortest_alias: int | None = Field(None, ge=0, le=100, alias="minimum_alias_length")
    filter_structural: bool | None = Field(None, alias="filter_structural_entities")
    judge_confidence: Share | None = None
    strict_edge_type_constraints: bool | None = None


class QualityScoring(_Part):
    default_entity_score: Weight = 0.5
    default_relationship_score: Weight = 0.5
    target_density: float = Field(1.0, gt=0)


class KeywordGroup(_Part):
    terms: list[Word] = []
    weight: float = 1.0


class Pattern(_Part):
    regex: Annotated[str, Field(min_length=1, max_length=1000), AfterValidator(_expression)]
    weight: float = 1.0

    model_config = ConfigDict(str_strip_whitespace=False)


class Confidence(_Part):
    base_score: Share = 0.2
    per_keyword_boost: Share = 0.1
    extension_boost: Share = 0.15
    doc_type_boost: Share = 0.3
    pattern_boost: Share = 0.15
    min_threshold: Share = 0.4


class DetectionRules(_Part):
    keywords: dict[Text, KeywordGroup] = {}
    patterns: Annotated[
        list[Annotated[Pattern, _shorthand_for("regex")]],
        Field(max_length=_MOST_PATTERNS),
        AfterValidator(_small_together),
    ] = []
    file_extensions: list[Word] = []
    doc_types: list[Word] = []
    confidence: Confidence = Confidence()


class PropertyTemplate(_Part):
    name: Name
    absorbs_types: list[Word] = []


class NodeTemplate(_Part):
    name: Name
    description: Text = ""
    requires_named_referent: bool = False
    normalization_keywords: list[Word] = []
    identifier_patterns: list[Annotated[Pattern, _shorthand_for("regex")]] = []
    parents: list[Name] = []
    compatibility_group: Text = ""
    is_structural: bool = False
    is_generic: bool = False
    quality_score: Weight | None = None
    properties: list[Annotated[PropertyTemplate, _shorthand_for("name")]] = []


class EdgeTemplate(_Part):
    name: Name
    description: Text = ""
    source_types: list[Word] = []
    target_types: list[Word] = []
    symmetric: bool = False
    inverse: Text = ""
    quality_score: Weight | None = None
    phrase: Annotated[Text, AfterValidator(_phrase)] | None = None
    cues: list[Word] = []


class Templates(_Part):
    node_templates: list[NodeTemplate] = []
    edge_templates: list[EdgeTemplate] = []

    @pydantic.field_validator("node_templates")
    @classmethod
    def _few_patterns(cls, nodes: list[NodeTemplate]) -> list[NodeTemplate]:
        if len(_small_together([pattern for node in nodes for pattern in node.identifier_patterns])) > _MOST_PATTERNS:
            raise ValueError(f"may have at most {_MOST_PATTERNS} identifier patterns together")
        return nodes


class EntitySample(_Part):
    """One entity, or several names of one type."""

    type: Name
    name: Text = Field("", validation_alias=AliasChoices("name", "entity"))
    text: Text = ""
    aliases: list[Word] = []
    examples: list[Word] = []


class RelationSample(_Part):
    source: Word
    target: Word
    type: Name
    text: Text = ""


class AliasSample(_Part):
    canonical: Word
    aliases: list[Word] = []


class WorkedExample(_Part):
    sentences: list[Word] = Field(min_length=1, max_length=20)
    lines: Annotated[list[Word], Field(min_length=1, max_length=100), AfterValidator(_with_an_entity)]
    date: Text = ""


class Examples(_Part):
    worked_example: WorkedExample | None = None
    entity_examples: list[EntitySample] = []
    relationship_examples: list[RelationSample] = []
    alias_examples: list[AliasSample] = []


class DomainFile(_Part):
    name: Name
    version: Text = ""
    description: Text = ""
    extraction_filtering_mode: Annotated[str, AfterValidator(_preset)] | None = None
    evidence_validation_mode: EvidenceMode | None = None
    strict_entity_types: bool | None = None
    guidance: Text = ""
    entity_guidance: Text = ""
    relationship_guidance: Text = ""
    title_words: list[Word] = []
    type_aliases: dict[Word, Name] = {}
    default_entity_type: Name | None = None
    default_relationship_type: Name | None = None
    normalization_rules: dict[Name, list[Word]] = {}
    entity_exclusions: list[Annotated[ExclusionRule, _shorthand_for("description")]] = []
    extraction_limits: Limits = Limits.model_validate({})
    quality_scoring: QualityScoring = QualityScoring.model_validate({})
    detection: DetectionRules = DetectionRules.model_validate({})
    templates: Templates = Templates()
    examples: Examples = Examples()
    # The catalog converts this ontology to the other fields.
    turtle: str = Field("", exclude=True)


def bad_domain(origin: str, fault: str) -> Rejected:
    return Rejected("bad_domain", f"{origin}: {fault}")


def validate(contents: object, origin: str) -> DomainFile:
    try:
        return DomainFile.model_validate(contents)
    except pydantic.ValidationError as error:
        faults = [f"{_field(fault['loc'])}: {fault['msg'].removeprefix('Value error, ')}" for fault in error.errors()]
        unshown = [f"and {len(faults) - _FAULTS_SHOWN} more"] if len(faults) > _FAULTS_SHOWN else []
        raise bad_domain(origin, "; ".join(faults[:_FAULTS_SHOWN] + unshown)) from None


def _field(location: tuple[int | str, ...]) -> str:
    path = "".join(f"[{step}]" if isinstance(step, int) else f".{step[:60]}" for step in location)
    return path.removeprefix(".") or "the top level"
