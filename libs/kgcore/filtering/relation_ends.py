"""Compares a relation's ends with those that its type allows. A Company may stand wherever an Organization may."""

from functools import lru_cache
from typing import Literal

from kgcore.domains.families import family_of
from kgcore.domains.relation_types import edge_types
from kgcore.model.domain import ORGANIZATION, PERSON, PLACE, TIME, Domain

Fit = Literal["allowed", "unlisted", "impossible"]

# A model does not mistake one of these kinds for another. It does waver between the rest, and over a school or a state.
_KINDS = {PERSON: "person", TIME: "time", ORGANIZATION: "body", PLACE: "body"}


def are_bodies(*families: str) -> bool:
    """Whether each is a place or an organization. A model types a town, a state or a school as either."""
    return all(_KINDS.get(family) == "body" for family in families)


@lru_cache(maxsize=4096)
def fit_of_ends(domain: Domain, source: str, type_name: str, target: str) -> Fit:
    """`source` and `target` are families. A list that has Other or Misc in it rules nothing out."""
    edge = edge_types(domain).get(type_name)
    fit: Fit = "allowed"
    for family, names in ((source, edge.source_types), (target, edge.target_types)) if edge else ():
        allowed = {family_of(domain, name) for name in names}
        if allowed and family not in allowed:
            if family in _KINDS and "other" not in allowed and _KINDS[family] not in map(_KINDS.get, allowed):
                return "impossible"
            fit = "unlisted"
    return fit
