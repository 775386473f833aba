"""Runs the merge rules on a document's mentions, surest first, and holds those for names and aliases."""

from collections.abc import Set
from itertools import product

from kgcore.domains.families import titles_of
from kgcore.model.domain import ORGANIZATION, PERSON
from kgcore.model.record import Mention
from kgcore.model.run import Manifest
from kgcore.resolution.clusters import Clusters
from kgcore.resolution.short_names_and_nicknames import MOST_CANDIDATES, PersonMatcher
from kgcore.resolution.similar_names import Embed, join_similar
from kgcore.resolution.stated_aliases import Phrase, StatedAliases, phrase_of
from kgcore.text import person_names
from kgcore.text.lexicon import HEAD_NOUNS, PREPOSITIONS, without_legal_form
from kgcore.text.marks import without_strokes
from kgcore.text.names import agreeing, descriptive, differ_in_article_or_dots, marked_key, same_name_key
from kgcore.text.words import folded_words, holds


def deduplicate(manifest: Manifest, clusters: Clusters, stated: StatedAliases, embed: Embed) -> None:
    """No rule merges in doubt."""
    mentions, titles = clusters.mentions, titles_of(manifest.domain)
    named = _join_same_names(clusters)
    _join_stated(clusters, stated)
    ambiguous = _join_legal_forms(clusters)
    short = {
        index
        for index, mention in enumerate(mentions)
        if mention.family == PERSON and person_names.bare(person_names.parse(mention.name, titles))
    }
    _join_aliases(clusters, named, ambiguous | short, titles)
    if manifest.rules.semantic_threshold is not None:
        join_similar(clusters, ambiguous, manifest.rules.semantic_threshold, embed)
    ambiguous |= PersonMatcher(clusters, titles).join()
    _join_aliases(clusters, named, ambiguous, titles)


def _join_same_names(clusters: Clusters) -> dict[tuple[str, str], int]:
    """Joins mentions of the same name and family, and returns the first mention of each."""
    mentions = clusters.mentions
    named: dict[tuple[str, str], int] = {}
    namesakes: dict[tuple[str, str], list[int]] = {}
    for index, mention in enumerate(mentions):
        named.setdefault((marked_key(mention.name, mention.family), mention.family), index)
        known = namesakes.setdefault((without_strokes(same_name_key(mention.name, mention.family)), mention.family), [])
        # Where an album and a single share a name, a later mention joins the one of its type.
        ranked = sorted(known, key=lambda other: mentions[other].type != mention.type)
        if (other := next((other for other in ranked if not clusters.vetoed(index, other)), None)) is None:
            known.append(index)
        else:
            clusters.join(index, other, "same_name")
    return named


def _join_stated(clusters: Clusters, stated: StatedAliases) -> None:
    mentions = clusters.mentions
    named: dict[Phrase, list[int]] = {}
    for index, mention in enumerate(mentions):
        named.setdefault(phrase_of(mention.name), []).append(index)
    # A phrase has no article, dots or accents, so it cannot say whether the text meant Batman or The Batman.
    doubtful = {
        index
        for indices in named.values()
        for index in indices
        if len(clusters.roots(at for at in indices if mentions[at].family == mentions[index].family)) > 1
    }
    pairs = ((one, other) for one in stated for other in stated[one] if (_size(one), one) < (_size(other), other))
    for short, long in sorted(pairs):
        # One abbreviation may be given to two things in turn.
        if sum(_size(other) >= _size(short) for other in stated[short]) > 1:
            continue
        for first, second in product(named.get(short, ()), named.get(long, ())):
            if mentions[first].family == mentions[second].family and doubtful.isdisjoint((first, second)):
                clusters.join(first, second, "stated_alias", despite_veto=True)


def _size(phrase: Phrase) -> int:
    return sum(map(len, phrase))


def _join_legal_forms(clusters: Clusters) -> set[int]:
    """Joins Kelp to Kelp Ltd. Returns the names left alone because there is a Kelp AS or a Kelp Foundation too."""
    by_stem: dict[tuple[str, ...], list[int]] = {}
    for index, mention in enumerate(clusters.mentions):
        if mention.family == ORGANIZATION and not descriptive(mention.name):
            by_stem.setdefault(without_legal_form(mention.name), []).append(index)
    with_siblings = {stem[:-1] for stem in by_stem if stem and stem[-1] in HEAD_NOUNS}
    ambiguous = set()
    for stem, indices in by_stem.items():
        short = [index for index in indices if folded_words(clusters.mentions[index].name) == stem]
        full = [index for index in indices if index not in short][:MOST_CANDIDATES]
        for at, index in enumerate(full):
            for other in full[:at]:
                clusters.join(index, other, "legal_suffix")
        if len(clusters.roots(full)) > 1 or (full and stem in with_siblings):
            ambiguous.update(short)
        elif full:
            for index in short:
                clusters.join(index, full[0], "legal_suffix")
    return ambiguous


def _join_aliases(
    clusters: Clusters, named: dict[tuple[str, str], int], skipped: Set[int], titles: frozenset[str]
) -> None:
    """Joins an entity to the only other one that has its name as an alias. A shared alias alone joins nothing."""
    mentions = clusters.mentions
    owners: dict[int, list[int]] = {}
    targets: dict[int, list[int]] = {}
    for owner, mention in enumerate(mentions):
        for alias in mention.aliases:
            index = named.get((marked_key(alias, mention.family), mention.family))
            if index is not None and clusters.root(index) != clusters.root(owner) and not descriptive(alias, titles):
                owners.setdefault(index, []).append(owner)
                targets.setdefault(owner, []).append(index)
    # A short name is ambiguous if it has two long names as aliases, just as when it is an alias of both.
    doubtful = set(skipped) | {
        owner
        for owner, indices in targets.items()
        if len(clusters.roots(at for at in indices if _abbreviates(mentions[owner].name, mentions[at].name))) > 1
    }
    for index, claimants in sorted(owners.items(), key=lambda item: -len(mentions[item[0]].name)):
        owner = claimants[0]
        if (
            len(clusters.roots(claimants) - {clusters.root(index)}) == 1
            and doubtful.isdisjoint((index, owner))
            and not _named_after(mentions[index], mentions[owner])
            and not differ_in_article_or_dots(mentions[index].name, mentions[owner].name, mentions[owner].family)
        ):
            clusters.join(index, owner, "alias")


def _abbreviates(short: str, long: str) -> bool:
    return len(short) < len(long) and (holds(folded_words(long), folded_words(short)) or agreeing(short, long))


def _named_after(first: Mention, second: Mention) -> bool:
    """Whether one is named after the other, as the Battle of Moscow is after Moscow, and so is another entity."""
    short, long = sorted((phrase_of(first.name), phrase_of(second.name)), key=len)
    return any(holds(long, (preposition, *short)) for preposition in PREPOSITIONS.intersection(long))
