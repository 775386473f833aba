"""Drafts a domain file from the types that a workspace's graph holds."""

import sys
from collections import Counter, defaultdict
from contextlib import suppress
from typing import Any

from kgcore.domains.catalog import inline_entry
from kgcore.domains.families import family_of, node_types
from kgcore.domains.registry import DomainRegistry
from kgcore.domains.relation_types import edge_types, stored_form
from kgcore.domains.schema import as_name, stated
from kgcore.errors import NotFound, Rejected
from kgcore.model.domain import Domain, NodeType
from kgcore.model.statement import status_in
from kgcore.record.workspace import Workspace
from kgcore.text.lexicon import FUNCTION_WORDS
from kgcore.text.type_names import snake_case, type_key

# Every call pays for each type and property that a domain lists.
MOST_TYPES, MOST_PROPERTIES = 100, 10
# A type is a usual end of a relation type if it has this share of its uses.
_USUAL = 0.1


def draft_domain(workspace: Workspace, registry: DomainRegistry) -> dict[str, Any]:
    """Lists the commonest types first. Each keeps what the domain that found it says of it."""
    spellings: dict[str, str] = {}
    type_of: dict[str, str] = {}
    families, keys, sources, targets = (defaultdict[str, Counter[str]](Counter) for _ in range(4))
    for entity in workspace.graph.all_entities():
        name = type_of[entity.id] = spellings.setdefault(type_key(entity.type), as_name(entity.type))
        families[name][entity.family] += 1
        keys[name].update(filter(None, map(as_name, dict.fromkeys(value.key for value in entity.values))))
    if not type_of:
        raise NotFound("empty_workspace", f"The workspace {workspace.name!r} has no entities to draft a domain from.")
    for relation in workspace.graph.all_relations():
        # A commit between the two scans may have added the ends.
        if relation.source in type_of and relation.target in type_of:
            sources[_base(relation.type)][type_of[relation.source]] += 1
            targets[_base(relation.type)][type_of[relation.target]] += 1
    domains = _domains_used(workspace, registry)[::-1]
    nodes = {key: node for domain in domains for key, node in node_types(domain).items()}
    declaring = {name: domain for domain in domains for name in edge_types(domain)}
    entity_names, relation_names = _commonest(families), _commonest(sources)

    def usual(ends: Counter[str]) -> list[str]:
        return [name for name, count in ends.most_common() if count >= _USUAL * ends.total() and name in entity_names]

    return {
        "name": as_name(f"{workspace.name}-draft"),
        "description": f"Drafted from the workspace {workspace.name}, with {len(entity_names)} of its {len(families)} "
        f"entity types and {len(relation_names)} of its {len(sources)} relation types.",
        "templates": {
            "node_templates": [
                _node(name, families[name], keys[name], nodes.get(type_key(name))) for name in entity_names
            ],
            "edge_templates": [
                _edge(name, usual(sources[name]), usual(targets[name]), declaring.get(name)) for name in relation_names
            ],
        },
    }


def _base(type_name: str) -> str:
    """A denial, a plan or an allegation counts for its relation type. "planned_by" is none of them."""
    status, rest = status_in(type_name), type_name.partition("_")[2]
    return type_name if status is None or (status != "denied" and rest in FUNCTION_WORDS) else rest


def _commonest(uses: dict[str, Counter[str]]) -> list[str]:
    return sorted(filter(None, uses), key=lambda name: (-uses[name].total(), name))[:MOST_TYPES]


def _domains_used(workspace: Workspace, registry: DomainRegistry) -> list[Domain]:
    """Lists the domains of the workspace's documents, the commonest first."""
    users, documents = defaultdict[str, list[str]](list), workspace.documents
    for document in documents.page(limit=sys.maxsize).items:
        if document.domain and document.entities:
            users[document.domain].append(document.id)
    domains = []
    for name in sorted(users, key=lambda name: -len(users[name])):
        # The document or the domain's file may have been removed since.
        with suppress(Rejected):
            given = documents.submission(users[name][0]).options.domain
            domains.append(inline_entry(given).domain if isinstance(given, dict) else registry.get(name))
    return domains


def _node(name: str, families: Counter[str], keys: Counter[str], known: NodeType | None) -> dict[str, Any]:
    family = families.most_common(1)[0][0]
    return stated(
        name=name,
        description=known and known.description,
        # The type must stay in its family, or new documents would not join the entities that are there.
        compatibility_group=family != family_of(None, name) and family,
        requires_named_referent=known and known.named,
        is_generic=known and known.generic,
        normalization_keywords=known and list(known.keywords),
        properties=[key for key, _ in keys.most_common(MOST_PROPERTIES)],
    )


def _edge(name: str, sources: list[str], targets: list[str], domain: Domain | None) -> dict[str, Any]:
    if domain is None:
        return stated(name=name, source_types=sources, target_types=targets)
    known = edge_types(domain)[name]
    if known.symmetric:
        sources = targets = list(dict.fromkeys(sources + targets))
    return stated(
        name=name,
        description=known.description,
        source_types=sources,
        target_types=targets,
        symmetric=known.symmetric,
        # "child" is the inverse of "mother" only in a domain without "father".
        inverse=stored_form(domain, snake_case(known.inverse or "")).type == name and known.inverse,
        phrase=known.phrase,
        cues=list(known.cues),
    )
