"""Maps a document's mentions and claims, or an edit, to the graph's entities and relations."""

from bisect import bisect_right
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

import msgspec
from msgspec.structs import replace

from kgcore.identity.candidates import Contribution, Patch, Said, stated_fields
from kgcore.identity.edits import StoredEdit
from kgcore.identity.linking import Name, States, digest, name_of, pair_scope, stated_names
from kgcore.model.combine import all_spans
from kgcore.model.record import Claim, Mention
from kgcore.model.statement import TYPE_PREFIXES, Statement, Value, status_in, stored_type
from kgcore.model.text import Span
from kgcore.text.descriptions import definition_rank
from kgcore.text.folding import fold

# The names that a mention has had, each with the number of the split that gave it. The document's own name has 0.
SplitPath = list[tuple[int, Name]]
# The source's root, the type and the target's root.
Triple = tuple[Name, str, Name]
# This loads the edits that are anchored to any of the given scopes.
RelationEdits = Callable[[Iterable[str]], Iterable[StoredEdit]]


class Extracted(msgspec.Struct, frozen=True, kw_only=True):
    """The part of a version that the graph is derived from. `text` is the key of its text."""

    text: str = ""
    date: str | None = None
    chunks: tuple[Span, ...] = ()
    mentions: tuple[Mention, ...] = ()
    claims: tuple[Claim, ...] = ()


@dataclass
class Placement:
    entities: dict[Name, Contribution] = field(default_factory=dict)
    relations: dict[Triple, Contribution] = field(default_factory=dict)


class Contributor:
    """A document or an edit that the graph is derived from. This base class stands for one that was removed."""

    def __init__(self, edits: Iterable[StoredEdit] = ()) -> None:
        # These are the name of each mention, each pair of a name and its stated alias, and all that `place` reads.
        self.uses: list[Name] = []
        self.statements: list[tuple[Name, Name]] = []
        self.names: set[Name] = set()
        self._revisions: dict[str, list[StoredEdit]] = defaultdict(list)
        for edit in sorted(edits, key=lambda edit: edit.number):
            if edit.statement:
                self._revisions[edit.statement].append(edit)

    def place(self, states: States, rules: RelationEdits) -> Placement:
        return Placement()

    def _revised_values(self, values: Iterable[Said]) -> Iterator[Said]:
        for value in values:
            for edit in self._revisions.get(value.id, ()):
                if edit.revision is None:
                    break
                value = edit.revision.applied_to(value, edit.number)
            else:
                yield value

    def _edited_edge(self, stated: "_Edge", since: int, states: States, rules: RelationEdits) -> "_Edge | None":
        """Applies the edits numbered after `since` to a statement. Returns None if one of them deletes it."""
        sources, targets = ([name for _, name in end if states[name].rules] for end in (stated.source, stated.target))
        edits = list(self._revisions.get(stated.said.id, ())) if stated.said else []
        if pairs := [pair_scope(source, target) for source in sources for target in targets]:
            edits += (rule for rule in rules(pairs) if rule.number > since)
        edge: _Edge | None = stated
        for edit in sorted(edits, key=lambda edit: edit.number):
            edge = edge and (_after_rule if edit.is_rule else _after_revision)(edge, edit)
        return edge


class DocumentSource(Contributor):
    def __init__(self, document: str, extracted: Extracted, edits: Sequence[StoredEdit]) -> None:
        super().__init__(edits)
        self._extracted = extracted
        self._tie_break = digest(document, size=6)
        splits: dict[Name, SplitPath] = defaultdict(list)
        for edit in sorted(edits, key=lambda edit: edit.number):
            for moved_in, name in edit.moved:
                if moved_in == document:
                    splits[name].append((edit.number, edit.names[0]))
        self.split_paths: list[SplitPath] = []
        for mention in extracted.mentions:
            own = name_of(mention, document)
            path = [(0, own), *splits.get(own, ())]
            self.split_paths.append(path)
            self.uses.append(path[-1][1])
            self.names.update(name for _, name in path)
            if len(path) == 1:
                self.statements += [(own, alias) for alias in stated_names(mention, own)]

    def place(self, states: States, rules: RelationEdits) -> Placement:
        mentions: dict[Name, list[Mention]] = defaultdict(list)
        for name, mention in zip(self.uses, self._extracted.mentions, strict=True):
            if root := states[name].root:
                mentions[root].append(mention)
        claims: dict[Triple, list[tuple[Claim, _Edge]]] = defaultdict(list)
        for claim in self._extracted.claims:
            source, target = (self._extracted.mentions[end] for end in (claim.source, claim.target))
            for statement in claim.all_statements:
                said = self._said(statement, fold(source.name), claim.type, fold(target.name))
                stated = _Edge(
                    self.split_paths[claim.source], claim.type, self.split_paths[claim.target], claim.symmetric, said
                )
                if (edge := self._edited_edge(stated, 0, states, rules)) and (triple := _triple(edge, states)):
                    claims[triple].append((claim, edge))
        starts = [chunk.start for chunk in self._extracted.chunks]
        return Placement(
            {root: self._of_entity(found, starts) for root, found in mentions.items()},
            {triple: self._of_relation(found) for triple, found in claims.items()},
        )

    def _said(self, statement: Statement[Span], *subject: str) -> Said:
        """The id leaves out the spans, so that an edit outlives a new version of the text that says the same."""
        id = digest(self._tie_break, *subject, statement.content, size=6)
        key, value = (statement.key, statement.value) if isinstance(statement, Value) else ("", "")
        return Said(id=id, key=key, value=value, evidence=statement.evidence, **stated_fields(statement))

    def _of_entity(self, mentions: list[Mention], starts: list[int]) -> Contribution:
        mentions.sort(key=lambda mention: -mention.confidence)
        spans = mentions[0].spans if len(mentions) == 1 else all_spans(mentions)
        chunks = {max(bisect_right(starts, span.start) - 1, 0) for span in spans} if starts else ()
        described = ((definition_rank(each.name, each.description), each) for each in mentions if each.description)
        rank, best = min(described, key=lambda pair: pair[0], default=(0, mentions[0]))
        values = (self._said(value, fold(each.name), each.family) for each in mentions for value in each.values)
        statements = tuple(self._revised_values(values))
        return Contribution(
            text=self._extracted.text,
            tie_break=self._tie_break,
            date=self._extracted.date if statements else None,
            spans=spans,
            chunks=tuple(sorted(chunks)),
            confidence=mentions[0].confidence,
            description=best.description,
            definition_rank=rank,
            names=tuple(sorted({mention.name for mention in mentions})),
            types=tuple(sorted({mention.type for mention in mentions})),
            aliases=tuple(sorted({alias for each in mentions for alias in each.aliases + each.stated_aliases})),
            statements=statements,
        )

    def _of_relation(self, found: list[tuple[Claim, "_Edge"]]) -> Contribution:
        claims = sorted((claim for claim, _ in found), key=lambda claim: -claim.confidence)
        statements = tuple(edge.said for _, edge in found if edge.said)
        return Contribution(
            text=self._extracted.text,
            tie_break=self._tie_break,
            date=self._extracted.date,
            spans=tuple(sorted({span for said in statements for span in said.evidence})),
            statements=statements,
            confidence=claims[0].confidence,
            description=next((claim.description for claim in claims if claim.description), ""),
            symmetric=any(edge.symmetric for _, edge in found),
            patches=tuple({patch.edit: patch for _, edge in found for patch in edge.patches}.values()),
        )


class EditSource(Contributor):
    """An edit as a contributor. It has no effect while the names that it is anchored to are not in the graph."""

    def __init__(self, edit: StoredEdit, edits: Iterable[StoredEdit]) -> None:
        super().__init__(edits)
        self._edit = edit
        self._tie_break = f"edit {edit.number}"
        if (edit.patch or edit.revision) and not (edit.is_rule or edit.statement):
            self.names = edit.anchors

    def place(self, states: States, rules: RelationEdits) -> Placement:
        edit = self._edit
        if not self.names:
            return Placement()
        ends = (edit.names[0], edit.others[0]) if edit.new_type else edit.names
        # An entity that is deleted and then created again starts without the edits that it had.
        if any(max(states[name].deleted, default=0) > edit.number for name in ends):
            return Placement()
        patches, said = (edit.patch,) if edit.patch else (), list(self._entered())
        if not edit.new_type:
            own = Contribution(tie_break=self._tie_break, patches=patches, statements=(*self._revised_values(said),))
            root = states[ends[0]].root
            return Placement({root: own} if root and own.edited else {})
        stated = _Edge(
            [(0, ends[0])], edit.new_type, [(0, ends[1])], edit.new_symmetric, next(iter(said), None), patches
        )
        if (edge := self._edited_edge(stated, edit.number, states, rules)) and (triple := _triple(edge, states)):
            own = Contribution(tie_break=self._tie_break, symmetric=edge.symmetric, patches=edge.patches)
            return Placement(relations={triple: replace(own, statements=(edge.said,) if edge.said else ())})
        return Placement()

    def _entered(self) -> Iterator[Said]:
        edit = self._edit
        if edit.revision:
            yield edit.revision.applied_to(Said(id=digest(self._tie_break, size=6)), edit.number)
        for key, value in edit.patch.properties.items() if edit.patch else ():
            id = digest(self._tie_break, key, size=6)
            yield Said(id=id, key=key, value=value or "", edit=edit.number, effect="drops" if value is None else "sets")


class _Edge(NamedTuple):
    """One statement of a relation. A relation that the user created has none."""

    source: SplitPath
    type: str
    target: SplitPath
    symmetric: bool
    said: Said | None
    patches: tuple[Patch, ...] = ()


def _after_rule(edge: _Edge, rule: StoredEdit) -> _Edge | None:
    if rule.type != edge.type or (edge.symmetric and not rule.symmetric):
        return edge
    for source, target in [(edge.source, edge.target), (edge.target, edge.source)][: 1 + edge.symmetric]:
        if _name_at(source, rule.number) in rule.names and _name_at(target, rule.number) in rule.others:
            if rule.patch is None:
                return None
            said, status = edge.said, status_in(rule.new_type)
            # The new type says whether the relation is denied or planned, and its statements must agree.
            if said and rule.new_type != rule.type and (status or said.status in TYPE_PREFIXES):
                said = replace(said, status=status)
            edge = _Edge(source, rule.new_type, target, rule.new_symmetric, said, (*edge.patches, rule.patch))
            return edge._replace(source=target, type=rule.inverse_type, target=source) if rule.inverse_type else edge
    return edge


def _after_revision(edge: _Edge, edit: StoredEdit) -> _Edge | None:
    if edit.revision is None or edge.said is None:
        return None
    said = edit.revision.applied_to(edge.said, edit.number)
    return edge._replace(type=type_after(edge.type, edge.said, said), said=said)


def type_after(type: str, before: Said, now: Said) -> str:
    """Returns the type of the edge that a statement belongs on once its status has changed."""
    return stored_type(type.removeprefix(TYPE_PREFIXES.get(before.status, "")), now.status)


def _name_at(path: SplitPath, edit: int) -> Name:
    return next(name for split, name in reversed(path) if split < edit)


def _triple(edge: _Edge, states: States) -> Triple | None:
    source, target = states[edge.source[-1][1]].root, states[edge.target[-1][1]].root
    if source is None or target is None or source == target:
        return None
    return (target, edge.type, source) if edge.symmetric and target < source else (source, edge.type, target)
