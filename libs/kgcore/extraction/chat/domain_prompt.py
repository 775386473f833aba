"""Renders what the `lines` and `json` prompts have in common: the rules, and a domain's types and exclusions."""

from kgcore.domains.families import family_of
from kgcore.extraction.chat.example import FIXED_TYPES
from kgcore.model.domain import TIME, Domain, EdgeType, NodeType
from kgcore.text.lexicon import PREPOSITIONS
from kgcore.text.sanitize import one_line
from kgcore.text.type_names import snake_case

NAMES = """\
Copy the fullest name as written, untranslated. Aliases are its other names, never pronouns. Describe what it is, not \
what it does here. Unnumbered lines are context; list their names that a sentence refers to."""
RELATIONS = """\
Keep time and negation out of the type. Give no inverses. Link to a country, not its adjective. Cite the sentences \
with the names and dates, and quote a few words exactly. Skip what is asked, supposed or known from elsewhere."""
QUALIFIERS = """\
Optional keys, if stated: from, until (when it began, ended); at (when it happened or was measured; several split by \
";"); status (ended if no until, ending, planned, alleged, denied); according_to. Dates are 2015, 2015-06 or \
2015-06-30, as cited or as "last May" follows from Date; of a range, the widest."""


def paragraph(*lines: str) -> str:
    return "\n".join(line for line in lines if line)


def entity_types(domain: Domain, *, strict: bool) -> str:
    # Structural types exist to be filtered out, so the model is not invited to find them.
    kinds = [kind for kind in domain.node_types if not kind.structural]
    if not kinds:
        return ""
    keys = " [attributes]" if any(kind.properties for kind in kinds) else ""
    return f"{'Use only these types' if strict else 'Types'}{keys}: {'; '.join(map(_entity_type, kinds))}."


def dates(domain: Domain) -> str:
    """Says which dates are entities. Pass 1 does not see the relation types, some of which have a date as an end."""
    ends = {end for edge in domain.edge_types for end in (*edge.source_types, *edge.target_types)}
    times = {end for end in ends if family_of(domain, end) == TIME}
    if dated := [edge.name for edge in domain.edge_types if times & {*edge.source_types, *edge.target_types}]:
        return f"List a date only for {', '.join(dated)}."
    return "" if any(kind.family == TIME for kind in domain.node_types) else "List no dates."


def foreign_example(domain: Domain) -> str:
    """Warns against the types of the fixed example, unless the domain has them too."""
    declared = {kind.name for kind in domain.node_types} | {kind.name for kind in domain.edge_types}
    fits = domain.worked_example or not declared or declared >= FIXED_TYPES
    return "" if fits else "The example shows the format. Take your types from these instructions."


def relation_types(domain: Domain, *, strict: bool) -> str:
    if not domain.edge_types:
        return ""
    listed = "; ".join(_relation_type(kind, strict) for kind in domain.edge_types)
    return f"{'Use only these relation types' if strict else 'Preferred relation types'}: {listed}."


def exclusions(domain: Domain) -> str:
    listed = "; ".join(
        _brief(rule.description) + (f" ({', '.join(rule.examples[:2])})" if rule.examples else "")
        for rule in domain.exclusions
    )
    return f"Skip: {listed}." if listed else ""


def _entity_type(kind: NodeType) -> str:
    description = f" ({_brief(kind.description)})" if kind.description else ""
    keys = f" [{', '.join(slot.name for slot in kind.properties)}]" if kind.properties else ""
    return kind.name + description + keys


def _relation_type(kind: EdgeType, strict: bool) -> str:
    # The ends are worth their tokens where a mismatch drops the relation, or where nothing else shows its direction.
    ends, obvious = (kind.source_types, kind.target_types), _reads_forwards(kind)
    wanted = any(ends) and (strict or not (obvious or kind.phrase))
    signature = " to ".join("/".join(types) or "any" for types in ends) if wanted else ""
    phrase = kind.phrase.format(source="source", target="target") if kind.phrase and not obvious else ""
    notes = ": ".join(filter(None, (signature, _brief(phrase), _brief(kind.description))))
    return f"{kind.name} ({notes})" if notes else kind.name


def _reads_forwards(kind: EdgeType) -> bool:
    """Whether "source type target" is plain, as it is with `founded` or `part_of` and is not with `father`."""
    words, phrase = snake_case(kind.name).split("_"), (kind.phrase or "").lower()
    is_verb = words[-1] in PREPOSITIONS or words[0].endswith("ed") or phrase.startswith(f"{{source}} {words[0]} ")
    return kind.symmetric or (is_verb and not phrase.startswith("{target}"))


def _brief(description: str) -> str:
    return one_line(description).rstrip(".")
