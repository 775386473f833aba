"""Finds the arguments of a cue word: the two mentions that a verb or a relational noun relates."""

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import product
from typing import Literal, NamedTuple

from kgcore.extraction.guided.grammar import english
from kgcore.extraction.guided.grammar.clauses import Clauses
from kgcore.extraction.guided.grammar.subjects import modifies_another, subjects_of
from kgcore.model.domain import PLACE, TIME
from kgcore.text.lexicon import POSSESSIVES, RELATIVES, word_set

_STOPS = english.SUBORDINATORS | RELATIVES | english.SUBJECT_PRONOUNS | word_set("; | . ) after before yet")
_ABSTRACT_ENDINGS = ("ion", "ment", "ship", "age", "nce", "al", "over", "love", "visit", "birth", "death", "stake")
_MAX_DISTANCE = 18


@dataclass(frozen=True, slots=True)
class ArgumentPair:
    """Holds the positions of two mentions. In "Mira founded Kelp", Mira is the subject and Kelp the complement."""

    subject: int
    complement: int
    # These are the preposition before the complement, and the mentions between it and the cue.
    preposition: str = ""
    intervening: tuple[int, ...] = ()
    # If the verb has a direct object, this says whether `subject` is the agent or that object.
    role: Literal["", "agent", "patient"] = ""
    # This is the argument that a noun cue refers to: Mira in "Mira, daughter of Jon" and in "Jon's daughter Mira".
    referent: int | None = None


class _Complement(NamedTuple):
    mention: int
    preposition: str
    intervening: tuple[int, ...]


def arguments_of(clauses: Clauses, start: int, end: int) -> Iterator[ArgumentPair]:
    """Yields the argument pairs of the cue that runs from `start` to `end`, both included."""
    # "Supported formats include ..." opens with an adjective.
    if start == 0 and english.is_past(clauses.word(0)) and clauses.in_noun_phrase(1) and clauses.at(1).family != TIME:
        return iter(())
    # In "a language called Tern" the verb only introduces a name.
    before = clauses.at(start - 1)
    after_noun = clauses.is_noun(start - 1) or (before.is_mention and clauses.subject_at(start) != start - 1)
    if clauses.word(start) in ("called", "named") and after_noun and clauses.word(start + 1) != "by":
        return iter(())
    if clauses.is_verb(start):
        return _verb_arguments(clauses, start, end)
    # A participle used as an adjective has no arguments, nor has a modifier: "risk management", "mother's hat".
    determined = clauses.word(start - 1) in english.DETERMINERS | {"'s"}
    participle = (clauses.word(start).endswith("ing") and not determined) or english.is_past(clauses.word(start))
    if participle or clauses.word(end + 1) == "'s" or (clauses.is_noun(end) and clauses.is_noun(end + 1)):
        return iter(())
    return _noun_arguments(clauses, start, end)


def _verb_arguments(clauses: Clauses, start: int, end: int) -> Iterator[ArgumentPair]:
    # The subject follows the verb in `"Come," said Mira to Jon`.
    inverted = clauses.subject_at(start) == clauses.next(end)
    subjects = [clauses.next(end)] if inverted else subjects_of(clauses, start)
    complements = list(_complements(clauses, subjects[0] if inverted else end))
    objects = [at for at, *route in complements if not any(route) and clauses.at(at).family != TIME]
    may_front = subjects and not objects and not clauses.is_passive(start)
    if may_front and (objects := _fronted_object(clauses, subjects[0])):
        yield from (ArgumentPair(subject, objects[0]) for subject in subjects)
    transitive = bool(objects) or clauses.word(clauses.next(end)) in english.DETERMINERS | {"it", "them"}
    for complement, preposition, intervening in complements:
        yield from (
            ArgumentPair(subject, complement, preposition, intervening, "agent" if transitive else "")
            for subject in subjects
        )
        if complement not in objects:
            rest = tuple(position for position in intervening if position not in objects)
            yield from (ArgumentPair(patient, complement, preposition, rest, "patient") for patient in objects)
    # In "Mira and Jon married in 1999" the two subjects are the arguments.
    if not transitive and all(clauses.at(one.mention).family in (TIME, PLACE) for one in complements):
        yield from _reciprocal_pair(clauses, subjects)


def _fronted_object(clauses: Clauses, subject: int) -> list[int]:
    """Finds an object that comes before its relative clause, such as Kelp in "Kelp, which Mira founded"."""
    relative = clauses.previous(subject)
    named = clauses.previous(relative - 1 if clauses.word(relative - 1) == "," else relative)
    return [named] if clauses.word(relative) in ("which", "that", "whom") and clauses.at(named).is_mention else []


def _noun_arguments(clauses: Clauses, start: int, end: int) -> Iterator[ArgumentPair]:
    # In "an sh-compatible shell" what follows is no complement.
    suffix = clauses.word(start - 1) == "-" and not clauses.at(start).space_before
    subjects, complements = subjects_of(clauses, start), [] if suffix else list(_complements(clauses, end))
    phrase_start, modifiers = clauses.noun_phrase(start)
    for subject, (complement, preposition, intervening) in product(subjects, complements):
        owns = subject in modifiers
        # "Jon's marriage to Ann" relates the two, but "united Jon's son to Ann" does not.
        if owns and preposition and not clauses.word(end).endswith(_ABSTRACT_ENDINGS):
            continue
        referent = None if owns and preposition else complement if owns else subject
        yield ArgumentPair(subject, complement, preposition, intervening, referent=referent)
    # A modifier of the noun is a complement too: "Mira is Kelp's founder", "Tern is a 1999 film".
    for subject, modifier in product(subjects_of(clauses, phrase_start), modifiers):
        if not modifies_another(clauses, modifier, start):
            yield ArgumentPair(subject, modifier, referent=subject)
    if not complements:
        yield from _reciprocal_pair(clauses, subjects)
    # The subject may come last: "The founder of Kelp, Mira Oss", "the capital of Norway is Oslo".
    elif complements[0].preposition == "of" and not subjects:
        complement = complements[0].mention
        joint = clauses.next(complement)
        if (
            clauses.word(joint) in english.COPULAS | {",", "include"}
            and clauses.at(named := clauses.next(joint)).is_mention
        ):
            yield from (
                ArgumentPair(subject, complement, "of", referent=subject) for subject in clauses.conjuncts(named)
            )


def _reciprocal_pair(clauses: Clauses, subjects: list[int]) -> Iterator[ArgumentPair]:
    if len(subjects) == 2 and clauses.conjuncts(subjects[0]) == subjects:
        yield ArgumentPair(subjects[0], subjects[1])


def _complements(clauses: Clauses, cue: int) -> Iterator[_Complement]:
    """Yields the mentions that follow the cue within its clause."""
    preposition = clauses.word(cue) if clauses.word(cue) in english.PREPOSITIONS else ""
    intervening: list[int] = []
    given: set[int] = set()
    for steps, position in enumerate(clauses.after(cue)):
        item, before = clauses.items[position], clauses.at(clauses.previous(position))
        if position in given or item.word == "including" or (before.word, item.word) == ("such", "as"):
            continue
        too_far = steps > _MAX_DISTANCE + 2 * len(given)
        if too_far or _ends_search(clauses, cue, position, bool(intervening), bool(preposition)):
            return
        if item.word in english.PREPOSITIONS:
            # "In the town of Bergen" keeps its "in".
            preposition = item.word if item.word != "of" or not preposition or before.is_mention else preposition
        elif item.is_mention and not (clauses.is_modifier(position) or clauses.lists_modifiers(position)):
            in_address = (
                intervening and item.family == clauses.at(intervening[-1]).family == PLACE and before.word == ","
            )
            members = [member for member in clauses.conjuncts(position) if member >= position]
            if before.word not in (",", "and") or in_address or not intervening or item.family == TIME:
                yield from (_Complement(member, preposition, tuple(intervening)) for member in members)
            given.update(members)
            intervening.append(position)


def _ends_search(clauses: Clauses, cue: int, position: int, intervening: bool, governed: bool) -> bool:
    word, adjacent = clauses.word(position), position == clauses.next(cue)
    under_way = intervening or governed
    if clauses.is_verb(position):
        # The search continues past the verb in "written and directed by Mira" and "its founder is Mira".
        joined = clauses.is_verb(cue) and clauses.word(position - 1) in ("and", ",") and position - cue < 5
        equates = word in english.COPULAS and clauses.word(position + 1) not in english.PREPOSITIONS
        joined = joined and not under_way and not word.endswith("ing") and word not in english.AUXILIARIES
        return not (joined or (adjacent and equates))
    # "her mother, her brother, Ann" and "with a letter, and Ann" have moved on to someone else.
    if clauses.word(position - 1) == "," and word in POSSESSIVES | {"and", "or"} and not intervening:
        return True
    # So has "a board member, the chief of staff at Kelp".
    another_role = clauses.is_noun(position) and not clauses.is_verb(cue) and not intervening
    if clauses.word(position - 1) == "," and (clauses.at(position).anaphor or another_role):
        return True
    if word == "and":
        return not (under_way or clauses.is_verb(cue) or clauses.in_noun_phrase(position))
    return word in _STOPS or (position == clauses.subject_at(position) and not adjacent)
