"""Which two mentions a word of the sentence ties together."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Literal

from kgcore.domains.model import PERSON, PLACE, TIME
from kgcore.extraction.guided import english
from kgcore.extraction.guided.clauses import Clauses
from kgcore.extraction.guided.nations import country_of, is_country

_STOPS = english.SUBORDINATORS | english.RELATIVES | english.SUBJECT_PRONOUNS | english.words("; | . ) after before")
_WHERE = english.words("in on at within")
_PLACING = english.words("located situated based headquartered lies lying found")
_MAX_REACH = 18

# A mention, its preposition and the mentions passed before it.
Complement = tuple[int, str, tuple[int, ...]]


@dataclass(frozen=True, slots=True)
class Link:
    """`holder` is what the word is said of, and `other` its complement. Both are positions of mentions."""

    holder: int
    other: int
    # The preposition before `other`, and the mentions passed on the way to it.
    preposition: str = ""
    passed: tuple[int, ...] = ()
    # Where the verb has a direct object: whether `holder` is the one who acts, or that object.
    role: Literal["", "agent", "patient"] = ""


def links_through(clauses: Clauses, start: int, end: int) -> Iterator[Link]:
    """For the cue from `start` to `end`, both included."""
    if clauses.at(start).word.endswith("ing") and not clauses.is_verb(start):
        return
    if clauses.subject_at(start) == clauses.next(end):
        # `"Come," said Mira to Jon`
        complements, holders = list(_complements(clauses, clauses.next(end))), [clauses.next(end)]
    else:
        complements, holders = list(_complements(clauses, end)), _holders(clauses, start)
    if clauses.is_verb(start):
        yield from _verb_links(clauses, end, holders, complements)
        return
    yield from (Link(holder, *complement) for holder in holders for complement in complements)
    phrase_start, modifiers = _noun_phrase(clauses, start)
    # "Mira is Kelp's founder", "Tern is a 1999 film".
    for holder in _holders(clauses, phrase_start):
        yield from (Link(holder, modifier) for modifier in modifiers)
    if len(holders) == 2 and not complements and clauses.listed_with(holders[0]) == holders:
        yield Link(holders[0], holders[1])
    # "The founder of Kelp, Mira Oss", "the capital of Norway is Oslo".
    if complements and complements[0][1] == "of":
        joint = clauses.next(complements[0][0])
        named = clauses.next(joint)
        if clauses.at(joint).word in english.COPULAS | {","} and clauses.at(named).is_mention and not holders:
            yield from (Link(holder, complements[0][0], "of") for holder in clauses.listed_with(named))


def _verb_links(clauses: Clauses, verb: int, holders: list[int], complements: list[Complement]) -> Iterator[Link]:
    objects = [other for other, preposition, passed in complements if not (preposition or passed)]
    objects = [other for other in objects if clauses.at(other).family != TIME]
    # "Kelp, which Mira founded"
    relative = clauses.previous(holders[0]) if holders else -1
    if clauses.at(relative).word in ("which", "that", "whom") and not objects:
        named = clauses.previous(relative) - (clauses.at(relative - 1).word == ",")
        objects = [named] if clauses.at(named).is_mention else []
        yield from (Link(holder, other) for holder in holders for other in objects)
    following = clauses.at(clauses.next(verb))
    transitive = bool(objects) or following.word in english.DETERMINERS | {"it", "them"}
    for other, preposition, passed in complements:
        yield from (Link(holder, other, preposition, passed, "agent" if transitive else "") for holder in holders)
        if other not in objects:
            rest = tuple(position for position in passed if position not in objects)
            yield from (Link(patient, other, preposition, rest, "patient") for patient in objects)
    # "Mira and Jon married in 1999."
    if len(holders) == 2 and not transitive and all(clauses.at(at).family in (TIME, PLACE) for at, *_ in complements):
        yield Link(holders[0], holders[1])


def attachments(clauses: Clauses) -> Iterator[Link]:
    """Ties that need no verb: "Bergen in Norway", "Bergen, Norway", "Norway's Bergen", "the Danish firm Kelp".

    Each has the preposition that the sentence uses or implies.
    """
    direct = [link for position in clauses.mentions for link in _attached_to(clauses, position)]
    yield from direct
    # What lies in one place lies in the places that hold that one.
    reached = list(direct)
    for link in reached:
        for onward in direct:
            placed = clauses.at(onward.holder).family == clauses.at(onward.other).family == PLACE
            further = Link(link.holder, onward.other, link.preposition)
            if (
                onward.holder == link.other
                and onward.preposition in ("in", "of", "from")
                and placed
                and further not in reached
            ):
                reached.append(further)
                yield further


def _attached_to(clauses: Clauses, position: int) -> Iterator[Link]:
    item = clauses.items[position]
    if clauses.is_modifier(position):
        yield from _modified_by(clauses, position)
        return
    # "In French" names a language, not a place.
    if clauses.listed_with(position)[0] != position or country_of(item.text):
        return
    before = clauses.previous(position)
    if clauses.at(before).word == "(" and clauses.at(position + 1).word == ")" and item.family in (PLACE, TIME):
        named = clauses.at(clauses.previous(before))
        if named.is_mention and (item.family == TIME or is_country(item.text)):
            yield Link(clauses.previous(before), position, "in")
        return
    inner = clauses.previous(before)
    inner = clauses.previous(inner) if clauses.at(inner).word in english.PLACE_NOUNS else inner
    if clauses.at(before).word == "," and item.family == clauses.at(inner).family == PLACE:
        if len(clauses.listed_with(position)) == len(
            clauses.listed_with(inner)
        ) == 1 and position != clauses.subject_at(position):
            yield Link(inner, position, "in")
        return
    if (found := _governing_preposition(clauses, position)) is not None:
        at, preposition = found
        for holder in _placed(clauses, at):
            yield from (Link(holder, other, preposition) for other in clauses.listed_with(position))


def _modified_by(clauses: Clauses, position: int) -> Iterator[Link]:
    item, owning = clauses.items[position], clauses.at(clauses.next(position)).word == "'s"
    preposition = "from" if item.is_nationality and not owning else "in" if item.family == TIME else "of"
    preposition = "by" if owning and item.family == PERSON else preposition
    preposition = "in" if clauses.at(position + 2).word == "based" else preposition
    head = clauses.next(position)
    while not (clauses.at(head).is_mention and not clauses.is_modifier(head)):
        names_place = clauses.at(head).word == "of" and clauses.at(head - 1).word in english.PLACE_NOUNS
        if not (names_place or clauses.in_noun_phrase(head)):
            break
        head = clauses.next(head)
    if clauses.at(head).is_mention:
        yield from (Link(holder, position, preposition) for holder in clauses.listed_with(head))
    if preposition in ("from", "in") and (not clauses.at(head).is_mention or item.family == TIME):
        start, _ = _noun_phrase(clauses, position)
        yield from (Link(holder, position, preposition) for holder in _holders(clauses, start, described=True))


def _governing_preposition(clauses: Clauses, position: int) -> tuple[int, str] | None:
    """In "in the old province of Troms" it is "in"."""
    at = clauses.previous(_noun_phrase(clauses, position)[0])
    if clauses.at(at).word == "of" and not clauses.at(clauses.previous(at)).is_mention:
        outer = clauses.previous(_noun_phrase(clauses, at)[0])
        if clauses.at(outer).word in _WHERE:
            at = outer
    word = clauses.at(at).word
    return (at, "in" if word == "within" else word) if word in english.PREPOSITIONS else None


def _placed(clauses: Clauses, preposition: int) -> list[int]:
    """What the prepositional phrase is said of."""
    start = preposition
    while clauses.at(clauses.previous(start)).word in _PLACING | {","}:
        start = clauses.previous(start)
    before = clauses.previous(start)
    if clauses.at(before).is_mention:
        return [] if clauses.at(before).family == TIME else [at for at in clauses.listed_with(before) if at <= before]
    start, modifiers = _noun_phrase(clauses, start)
    # "the Troms district of Norway"
    places = [at for at in modifiers if clauses.at(at).family == PLACE and not clauses.is_modifier(at)]
    return places[-1:] or _holders(clauses, start, described=True)


def _noun_phrase(clauses: Clauses, head: int) -> tuple[int, list[int]]:
    """Where the phrase that ends here starts, and the mentions in it."""
    start, mentions = head, []
    while clauses.at(start).word not in english.ARTICLES and clauses.in_noun_phrase(before := clauses.previous(start)):
        start = before
        if clauses.at(start).is_mention:
            mentions.append(start)
    return start, mentions


def _holders(clauses: Clauses, start: int, described: bool = False) -> list[int]:
    """What the word at `start` is said of. `described` asks only what it is stated to be, not what it does."""
    verb = clauses.is_verb(start)
    position = start
    if not verb:
        position, modifiers = _noun_phrase(clauses, start)
        owners = [at for at in modifiers if not clauses.at(at).is_nationality and clauses.at(at).family != TIME]
        if owners and not described:
            return owners[:1]
    skipped = set()
    for at in clauses.before(position):
        word = clauses.at(at).word
        if not (word in english.AUXILIARIES | english.RELATIVES | {",", "(", '"'} or english.is_adverb(word)):
            break
        skipped.add(word)
    else:
        # "Founded in 1988, Kelp ..."
        return (
            _with_list(clauses, clauses.first_subject)
            if skipped <= {"(", '"', ","} | set(filter(english.is_adverb, skipped))
            else []
        )
    subject = _with_list(clauses, clauses.subject_at(start))
    if clauses.at(at).is_mention and clauses.at(at).family != TIME:
        if skipped & (english.RELATIVES | {"("}) or (not verb and "," in skipped and not skipped & english.COPULAS):
            return [at]
        if skipped & english.AUXILIARIES or at in subject:
            return subject
        return [at, *subject] if verb else []
    if skipped & english.AUXILIARIES:
        return subject if skipped & english.COPULAS or (verb and not described) else []
    if verb and not described and (clauses.at(at).word in ("and", "but", "to") or "," in skipped):
        return subject or _before_bracket(clauses, start)
    return _before_bracket(clauses, start) or (subject if _describes_subject(clauses, position, described) else [])


def _before_bracket(clauses: Clauses, position: int) -> list[int]:
    """Within brackets, everything is about the name before them."""
    opening = next((at for at in clauses.before(position) if clauses.at(at).word == "("), None)
    named = None if opening is None else clauses.previous(opening)
    return [named] if named is not None and clauses.at(named).is_mention else []


def _describes_subject(clauses: Clauses, position: int, closely: bool) -> bool:
    """Whether this is part of what the subject is said to be: "is a singer and a member", "served as the head"."""
    lead = clauses.previous(position)
    if not closely and not clauses.is_verb(position) and clauses.at(lead).word in english.PREPOSITIONS:
        if clauses.at(lead - 1).word != "one":
            return clauses.at(lead).word == "as"
    for at in clauses.before(position):
        word = clauses.at(at).word
        if word in english.COPULAS:
            return True
        if at == clauses.subject_at(position):
            return clauses.at(clauses.next(at)).word == ","
        if closely and (
            word in english.PREPOSITIONS - _WHERE - {"of"} or (clauses.is_verb(at) and word not in _PLACING)
        ):
            return False
    return False


def _with_list(clauses: Clauses, position: int | None) -> list[int]:
    return [] if position is None else clauses.listed_with(position)


def _complements(clauses: Clauses, end: int) -> Iterator[Complement]:
    """The mentions after the cue, within its clause."""
    preposition = clauses.at(end).word if clauses.at(end).word in english.PREPOSITIONS else ""
    passed: list[int] = []
    given: set[int] = set()
    for steps, position in enumerate(clauses.after(end)):
        item, before = clauses.items[position], clauses.at(clauses.previous(position))
        if position in given:
            continue
        if item.word in _STOPS or steps > _MAX_REACH + len(given) * 2:
            return
        if clauses.is_verb(position):
            joined = (
                before.word in ("and", ",") and not passed and not preposition and clauses.is_verb(end) and steps < 4
            )
            if not (joined or (steps == 0 and item.word in english.COPULAS)):
                return
        elif item.word == "including" or (before.word, item.word) == ("such", "as"):
            continue
        elif item.word in english.PREPOSITIONS:
            # "in the town of Bergen" keeps its "in".
            if item.word != "of" or not preposition or before.is_mention:
                preposition = item.word
        elif item.is_mention and not clauses.is_modifier(position):
            if position == clauses.subject_at(position) and steps:
                return
            in_address = passed and item.family == clauses.at(passed[-1]).family == PLACE and before.word == ","
            members = [member for member in clauses.listed_with(position) if member >= position]
            if before.word not in (",", "and") or in_address or not passed:
                yield from ((member, preposition, tuple(passed)) for member in members)
            given.update(members)
            passed.append(position)
