"""The filter after pass 2. It checks each relation's type, evidence, ends and qualifiers, then the caps."""

from collections.abc import Iterable

import msgspec
from msgspec.structs import replace

from kgcore.domains.families import family_of
from kgcore.filtering.entity_evidence import references
from kgcore.filtering.name_search import index_group
from kgcore.filtering.relation_caps import over_the_caps
from kgcore.filtering.relation_ends import Fit, are_bodies, fit_of_ends
from kgcore.filtering.relation_evidence import RelationEvidence
from kgcore.filtering.relation_status import past_of_present, split_status
from kgcore.filtering.relation_type_matching import match_converse, match_type
from kgcore.filtering.statements import StatementCheck
from kgcore.model.combine import merge_relations
from kgcore.model.findings import Findings, FoundRelation
from kgcore.model.notes import NoteLog, Reason, relation_subject
from kgcore.model.run import Manifest
from kgcore.model.statement import StatementStatus
from kgcore.text.type_names import snake_case

# Where the type and the qualifiers give a status each, the one that claims less is kept.
_CAUTION: tuple[StatementStatus | None, ...] = ("denied", "alleged", "planned", "ending", "ended", None)


def filter_relations(manifest: Manifest, findings: Findings) -> Findings:
    """Every relation that remains joins two different entities, has a snake_case type and cites a sentence."""
    return _RelationFilter(manifest, findings).run() if findings.relations else findings


class _RelationFilter:
    def __init__(self, manifest: Manifest, findings: Findings) -> None:
        self.domain, self.rules, self.findings = manifest.domain, manifest.rules, findings
        self.names = [entity.name for entity in findings.entities]
        self.families = [family_of(self.domain, entity.type) for entity in findings.entities]
        self.group, self.log = index_group(findings.group), NoteLog("pass2")
        self.evidence = RelationEvidence(manifest, findings.entities, self.group)
        self.check = StatementCheck(self.rules, self.group, self.log)

    def run(self) -> Findings:
        relations = list(self.findings.relations)
        for step in (self._joining_two, self._typed, self._directed, self._supported, self._with_fitting_ends):
            relations = [result for relation in relations if (result := step(relation))]
        relations = self._distinct(relations)
        capped = over_the_caps(relations, len(self.names), self.rules, self.evidence)
        for at, cap in capped.items():
            self._drop(relations[at], cap)
        kept = tuple(relation for at, relation in enumerate(relations) if at not in capped)
        return replace(self.findings, relations=kept, notes=(*self.findings.notes, *self.log.notes))

    def _joining_two(self, relation: FoundRelation) -> FoundRelation | None:
        if relation.source != relation.target:
            return relation
        self._drop(relation, "self_loop")
        return None

    def _typed(self, relation: FoundRelation) -> FoundRelation | None:
        given = snake_case(relation.type)
        name, status = (given, None) if match_type(self.domain, given, loosely=False) else split_status(given)
        matched = match_type(self.domain, name, loosely=self.rules.evidence != "off")
        if matched and not status and past_of_present(name, matched):
            status = "ended"
        if status:
            status = min(status, relation.qualifiers.status, key=_CAUTION.index)
            self._repair(relation, "status_in_type", f"Now has the status {status}.")
            relation = replace(relation, qualifiers=replace(relation.qualifiers, status=status))
        if chosen := matched or snake_case(self.domain.default_relation_type or ""):
            if chosen != name:
                self._repair(relation, "type_matched" if matched else "type_defaulted", f"Now {chosen}.")
            return replace(relation, type=chosen)
        strict = self.rules.edge_constraints == "strict" and self.domain.edge_types
        if strict and (converse := match_converse(self.domain, name)):
            self._repair(relation, "inverse_relation", f"Stored the other way as {converse}.")
            return replace(relation, source=relation.target, target=relation.source, type=converse)
        if name and not strict:
            return replace(relation, type=name)
        self._drop(relation, "unknown_relation_type")
        return None

    def _directed(self, relation: FoundRelation) -> FoundRelation:
        if self._fit(relation) == "allowed":
            return relation
        in_doubt = are_bodies(self.families[relation.source], self.families[relation.target])
        if in_doubt and not self.evidence.names_target_first(relation):
            return relation
        turned = replace(relation, source=relation.target, target=relation.source)
        if self._fit(turned) == "allowed" and not self.evidence.confirms_direction(relation):
            self._repair(relation, "direction_corrected", "Source and target are swapped.")
            return turned
        return relation

    def _supported(self, relation: FoundRelation) -> FoundRelation | None:
        found = self.evidence.support(relation)
        if not self.group.citable(found):
            self._drop(relation, "no_evidence")
            return None
        if relation.sentences and found.isdisjoint(relation.sentences):
            self._repair(relation, "reference_moved", f"Now cites {references(found)}.")
        qualifiers, found = self.check.qualifiers(relation.qualifiers, found, self._subject(relation), relation.line)
        return replace(relation, sentences=self.group.citable(found), qualifiers=qualifiers)

    def _with_fitting_ends(self, relation: FoundRelation) -> FoundRelation | None:
        """A domain's lists of ends are never complete, so the model's true quote outranks them."""
        fit = self._fit(relation)
        if fit == "allowed" or self.evidence.holds_quote(relation):
            return relation
        if self.rules.edge_constraints != "strict" and (fit == "unlisted" or self.evidence.states_in_order(relation)):
            return relation
        source, target = self.families[relation.source], self.families[relation.target]
        self._drop(relation, "endpoint_types", f"The domain has no {relation.type} from {source} to {target}.")
        return None

    def _fit(self, relation: FoundRelation) -> Fit:
        if self.rules.edge_constraints == "off":
            return "allowed"
        return fit_of_ends(self.domain, self.families[relation.source], relation.type, self.families[relation.target])

    def _distinct(self, relations: Iterable[FoundRelation]) -> list[FoundRelation]:
        """Two periods or roles of one relation are two statements."""
        distinct: dict[tuple[int, int, str, bytes], FoundRelation] = {}
        for relation in relations:
            qualifiers = msgspec.json.encode(relation.qualifiers, order="deterministic")
            key = (relation.source, relation.target, relation.type, qualifiers)
            if first := distinct.get(key):
                self.log.merged("relation", "duplicate_relation", self._subject(relation), relation.line)
                quote = first.quote if self.evidence.holds_quote(first) else relation.quote
                relation = replace(merge_relations(first, relation), quote=quote)
            distinct[key] = relation
        return list(distinct.values())

    def _drop(self, relation: FoundRelation, reason: Reason, detail: str = "") -> None:
        self.log.dropped("relation", reason, self._subject(relation), relation.line, detail)

    def _repair(self, relation: FoundRelation, reason: Reason, detail: str) -> None:
        self.log.repaired("relation", reason, self._subject(relation), relation.line, detail)

    def _subject(self, relation: FoundRelation) -> str:
        return relation_subject(self.names[relation.source], relation.type, self.names[relation.target])
