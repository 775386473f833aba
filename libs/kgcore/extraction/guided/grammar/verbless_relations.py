"""Finds mentions related without a verb: "Bergen in Norway", "Bergen, Norway", "the Danish firm Kelp"."""

from collections.abc import Iterator
from dataclasses import replace

from kgcore.extraction.guided.grammar import english
from kgcore.extraction.guided.grammar.arguments import ArgumentPair
from kgcore.extraction.guided.grammar.clauses import MAX_ADDRESS, Clauses
from kgcore.extraction.guided.grammar.subjects import subjects_of
from kgcore.model.domain import PERSON, PLACE, TIME
from kgcore.text.countries import country_of, is_country


def verbless_pairs(clauses: Clauses) -> list[ArgumentPair]:
    """Returns the related pairs, each with the preposition that is used or implied ("of" for "Norway's Bergen")."""
    pairs = list(dict.fromkeys(pair for position in clauses.mentions for pair in _attached_to(clauses, position)))
    containers: dict[int, list[int]] = {}
    for pair in pairs:
        places = clauses.at(pair.subject).family == clauses.at(pair.complement).family == PLACE
        if places and pair.preposition in ("in", "of", "from"):
            containers.setdefault(pair.subject, []).append(pair.complement)
    # Containment is transitive: what lies in a place also lies in the places that contain it.
    reached = pairs
    for _ in range(MAX_ADDRESS - 1):
        reached = list(
            {replace(pair, complement=outer): None for pair in reached for outer in containers.get(pair.complement, ())}
        )
        pairs = pairs + reached
    return pairs


def _attached_to(clauses: Clauses, position: int) -> Iterator[ArgumentPair]:
    item, members = clauses.items[position], clauses.conjuncts(position)
    if clauses.is_modifier(position):
        yield from _modified_by(clauses, position)
    # "In French" names a language, not a place.
    elif members[0] == position and not country_of(item.text):
        if (inner := _inner_part(clauses, position)) is not None:
            yield ArgumentPair(inner, position, "in")
        elif (preposition := _governing_preposition(clauses, position)) is not None:
            word = "in" if clauses.word(preposition) == "within" else clauses.word(preposition)
            sites = _attachment_sites(clauses, preposition)
            subjects = (at for at in sites if not _is_parallel(clauses, at, preposition, position))
            yield from (ArgumentPair(subject, complement, word) for subject in subjects for complement in members)


def _is_parallel(clauses: Clauses, subject: int, preposition: int, complement: int) -> bool:
    """Distinguishes the list "in Italy, in Spain" from the address "in Bergen, in Norway"."""
    repeated = clauses.word(preposition - 1) == "," and clauses.word(subject - 1) == clauses.word(preposition)
    countries = [is_country(clauses.at(position).text) for position in (subject, complement)]
    return repeated and (countries != [False, True] or clauses.word(subject - 2) == ",")


def _inner_part(clauses: Clauses, position: int) -> int | None:
    """Given the second mention of "Bergen, Norway", "Bergen (Norway)" or "Tern (1999)", returns the first."""
    item, mark = clauses.items[position], clauses.previous(position)
    inner = clauses.previous(mark)
    if (clauses.word(mark), clauses.word(position + 1)) == ("(", ")"):
        return inner if clauses.at(inner).is_mention and (item.text.isdigit() or is_country(item.text)) else None
    inner = clauses.previous(inner) if clauses.word(inner) in english.PLACE_NOUNS else inner
    address = clauses.word(mark) == "," and item.family == clauses.at(inner).family == PLACE
    listed = len(clauses.conjuncts(position)) > 1 or len(clauses.conjuncts(inner)) > 1
    return inner if address and not listed and position != clauses.subject_at(position) else None


def _modified_by(clauses: Clauses, position: int) -> Iterator[ArgumentPair]:
    preposition, head = _implied_preposition(clauses, position), clauses.next(position)
    while not clauses.at(head).is_mention or clauses.is_modifier(head):
        names_place = clauses.word(head) == "of" and clauses.word(head - 1) in english.PLACE_NOUNS
        if not (names_place or clauses.in_noun_phrase(head)):
            break
        head = clauses.next(head)
    if clauses.at(head).is_mention:
        yield from (ArgumentPair(subject, position, preposition) for subject in clauses.conjuncts(head))
    # In "Kelp is a Danish firm" the modifier describes the subject.
    if preposition in ("from", "in") and (not clauses.at(head).is_mention or clauses.at(position).family == TIME):
        described = subjects_of(clauses, clauses.noun_phrase(position)[0], described=True)
        yield from (ArgumentPair(subject, position, preposition) for subject in described)


def _implied_preposition(clauses: Clauses, modifier: int) -> str:
    item = clauses.items[modifier]
    if clauses.word(clauses.next(modifier)) == "'s":
        return "by" if item.family == PERSON else "of"
    if item.family == TIME or clauses.word(modifier + 2) == "based":
        return "in"
    return "from" if item.is_nationality else "of"


def _governing_preposition(clauses: Clauses, position: int) -> int | None:
    """Finds the preposition that governs a mention. For Troms in "in the old province of Troms" it is "in"."""
    found = clauses.previous(clauses.noun_phrase(position)[0])
    if clauses.word(found) == "of" and not clauses.at(clauses.previous(found)).is_mention:
        outer = clauses.previous(clauses.noun_phrase(found)[0])
        found = outer if clauses.word(outer) in english.LOCATIVE_PREPOSITIONS else found
    return found if clauses.word(found) in english.PREPOSITIONS else None


def _attachment_sites(clauses: Clauses, preposition: int) -> list[int]:
    """Returns the mentions that the prepositional phrase modifies."""
    start = preposition
    while clauses.word(clauses.previous(start)) in english.LOCATIVE_VERBS | {","}:
        start = clauses.previous(start)
    before = clauses.previous(start)
    if clauses.at(before).is_mention:
        return [] if clauses.at(before).family == TIME else [at for at in clauses.conjuncts(before) if at <= before]
    start, modifiers = clauses.noun_phrase(start)
    # In "the Troms district of Norway" the phrase modifies Troms.
    places = [at for at in modifiers if clauses.at(at).family == PLACE and not clauses.is_modifier(at)]
    return places[-1:] or subjects_of(clauses, start, described=True)
