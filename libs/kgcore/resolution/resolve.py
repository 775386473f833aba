"""Turns a document's aggregated facts into its final mentions and claims."""

from collections.abc import Iterable, Iterator, Mapping, Sequence

from msgspec.structs import replace

from kgcore.domains.families import titles_of
from kgcore.domains.relation_types import stored_form
from kgcore.model.combine import claim_subject, edge_type, merge_claims
from kgcore.model.domain import Domain
from kgcore.model.notes import NoteLog
from kgcore.model.record import Assessment, Claim, Facts, Mention
from kgcore.model.run import Manifest
from kgcore.resolution.canonical_name import CanonicalNamer, with_senses
from kgcore.resolution.clusters import Clusters
from kgcore.resolution.deduplication import deduplicate
from kgcore.resolution.quality import assess
from kgcore.resolution.references import self_references, with_owners
from kgcore.resolution.similar_names import Embed
from kgcore.resolution.stated_aliases import find_stated_aliases
from kgcore.resolution.structure_and_types import leading_type, normalised_type, structural
from kgcore.text.names import same_name_key


def resolve_document(manifest: Manifest, text: str, facts: Facts, embed: Embed) -> tuple[Facts, Assessment]:
    """`embed` returns a unit row for each text, or a zero row where it failed. It is called at most once."""
    log = NoteLog("finalizer")
    kept = dict(_retyped_content(manifest, facts, log))
    mentions = list(_with_unified_types(manifest, list(kept.values()), log))
    positions = {index: at for at, index in enumerate(kept)}
    clusters, entities = _merged(manifest, text, mentions, _among(positions, facts.claims), embed, log)
    indices = list(kept)
    places = {indices[at]: place for place, members in enumerate(clusters) for at in members}
    claims = merge_claims(_canonical_claims(manifest.domain, facts, places, log), entities, log)
    final = replace(
        facts,
        mentions=tuple(replace(entity, line="") for entity in entities),
        # The prefix of a denial or a plan comes last, as no domain declares `not_child_of`.
        claims=tuple(replace(claim, type=edge_type(claim), line="") for claim in claims),
        notes=(*facts.notes, *log.notes),
    )
    # A domain that declares `member_of` does not lack `not_member_of`, so the plain types are assessed.
    return final, assess(manifest, text, replace(final, claims=claims))


def _merged(
    manifest: Manifest, text: str, mentions: list[Mention], claims: Iterable[Claim], embed: Embed, log: NoteLog
) -> tuple[list[list[int]], list[Mention]]:
    """Returns the indices of each entity's mentions, in order of first appearance, and the entities."""
    references = dict(self_references(text, mentions))
    for index, title in references.items():
        model = mentions[index if title is None else title]
        mention = mentions[index]
        mentions[index] = replace(mention, type=model.type, family=model.family, local_names=(mention.name,))
    # The built-in model lists a name twice when it wavers, and not because there are two things.
    telling = (
        each for each in claims if not manifest.types_vary or mentions[each.source].name != mentions[each.target].name
    )
    clusters = Clusters(text, mentions, telling, log)
    stated = find_stated_aliases(text, mentions)
    deduplicate(manifest, clusters, stated, embed)
    for index, title in references.items():
        if title is not None and references.keys() >= set(clusters.members(index)):
            clusters.join(index, title, "self_reference", despite_veto=True)
    namer = CanonicalNamer(mentions, titles_of(manifest.domain), stated, log)
    entities = [namer.entity([mentions[at] for at in members]) for members in clusters.all()]
    return clusters.all(), list(with_owners(text, with_senses(entities)))


def _retyped_content(manifest: Manifest, facts: Facts, log: NoteLog) -> Iterator[tuple[int, Mention]]:
    """Drops structure and makes vague types specific. This comes before merging, which needs equal families."""
    retyping = manifest.descriptions_define and any(node.keywords for node in manifest.domain.node_types)
    for index, mention in enumerate(facts.mentions):
        if manifest.rules.filter_structural and structural(mention, manifest.domain):
            log.dropped("entity", "structural", mention.name, mention.line)
        elif retyping and (node := normalised_type(mention, manifest.domain)):
            detail = f"{mention.type} is now {node.name}."
            log.repaired("entity", "type_normalised", mention.name, mention.line, detail)
            yield index, replace(mention, type=node.name, family=node.family)
        else:
            yield index, mention


def _with_unified_types(manifest: Manifest, mentions: Sequence[Mention], log: NoteLog) -> Iterator[Mention]:
    """Gives a name the type that it has elsewhere in the document. Groups are typed one by one, and may differ."""
    named: dict[str, list[Mention]] = {}
    for mention in mentions:
        named.setdefault(same_name_key(mention.name), []).append(mention)
    for mention in mentions:
        if lead := leading_type(mention, named[same_name_key(mention.name)], types_vary=manifest.types_vary):
            detail = f"{mention.type} is now {lead.type}, as elsewhere in the document."
            log.repaired("entity", "type_unified", mention.name, mention.line, detail)
            mention = replace(mention, type=lead.type, family=lead.family)
        yield mention


def _among(positions: Mapping[int, int], claims: Iterable[Claim]) -> Iterator[Claim]:
    for claim in claims:
        if claim.source in positions and claim.target in positions:
            yield replace(claim, source=positions[claim.source], target=positions[claim.target])


def _canonical_claims(domain: Domain, facts: Facts, places: Mapping[int, int], log: NoteLog) -> Iterator[Claim]:
    for claim in facts.claims:
        source, target = places.get(claim.source), places.get(claim.target)
        if source is None or target is None:
            log.dropped("relation", "endpoint_dropped", claim_subject(claim, facts.mentions), claim.line)
        elif source == target:
            log.dropped("relation", "self_loop", claim_subject(claim, facts.mentions), claim.line)
        elif (form := stored_form(domain, claim.type)).swapped:
            subject = claim_subject(claim, facts.mentions)
            log.repaired("relation", "inverse_relation", subject, claim.line, f"Stored the other way as {form.type}.")
            yield replace(claim, source=target, target=source, type=form.type)
        else:
            yield replace(claim, source=source, target=target, symmetric=form.symmetric)
