"""Reads what a sentence says of its subjects in its own words, for facts that no relation type has a cue for.

With no type to check an argument against, these rules are stricter than those for cues: they read one phrase after
another, and stop at the first that they do not understand.
"""

import re
from collections.abc import Iterator
from typing import NamedTuple

from kgcore.extraction.guided.grammar import english
from kgcore.extraction.guided.grammar.clauses import Clauses
from kgcore.extraction.guided.grammar.dates_numbers import leading_quantity
from kgcore.extraction.guided.grammar.qualifiers import end_of_title
from kgcore.extraction.guided.grammar.subjects import sure_subjects_of
from kgcore.model.domain import PERSON, PLACE, TIME
from kgcore.text.lexicon import ARTICLES, word_set

_PARTICLES = word_set("up out off down away back")
_LINKS = word_set("of in at on to for from by with into as against under near between through across")
# A later phrase with one of these belongs to the verb, where "in" or "of" would belong to the noun before it.
_VERB_LINKS = word_set("by to into against for with")
_TIME_LINKS = word_set("in on from to until since between during")
_EMPTY_VERBS = word_set(
    """said says called named known titled entitled referred nicknamed translated styled abbreviated spelled including
    following followed using according featuring"""
)
_NO_OBJECTS = word_set("north south east west available thirds result due")
_HAVING = word_set("has had reports reported posted covers")
_MEASURES = word_set(
    """population area elevation length height capacity enrollment revenue revenues profit sales turnover budget
    valuation price workforce circulation raised raises earned grossed cost costs employs employed invested sold"""
)


class Predicate(NamedTuple):
    """`name` is the relation's type, or the key of `value`. `wording` joins the subject to either, for the judge."""

    cue: int
    complement: int
    name: str
    wording: str
    value: str = ""


def predicates(clauses: Clauses) -> Iterator[tuple[int, Predicate]]:
    """Yields the position of each subject with what is said of it."""
    for position, item in enumerate(clauses.items):
        if clauses.is_verb(position) and (subjects := sure_subjects_of(clauses, position)):
            found = _of_verb(clauses, position, clauses.at(subjects[0]).family == PERSON)
            yield from ((subject, one) for one in found for subject in subjects)
        elif item.word == "," and _opens_apposition(clauses, position):
            yield from ((clauses.previous(position), one) for one in _roles(clauses, position, "is", False))


def _of_verb(clauses: Clauses, verb: int, of_person: bool) -> Iterator[Predicate]:
    word = clauses.word(verb)
    lead = verb + (english.is_adverb(clauses.word(verb + 1)) or clauses.text(verb + 1, verb + 2) == "down as")
    wording = f"was {word}" if clauses.is_passive(verb) or word.endswith("ing") else word
    appointed = word in english.APPOINTING_VERBS and clauses.is_passive(verb) and clauses.in_noun_phrase(lead + 1)
    if word in english.LINKING_VERBS and clauses.word(lead + 1) == "as":
        yield from _roles(clauses, lead + 1, f"{wording} {clauses.text(verb + 1, lead + 1)}", of_person)
    elif word in english.COPULAS or appointed:
        yield from _roles(clauses, lead, wording, of_person)
    elif word in ("held", "holds") and clauses.word(verb + 2) in english.POSTS and clauses.word(verb + 3) == "of":
        yield from _roles(clauses, verb + 3, "was", of_person)
    elif word not in english.AUXILIARIES | _EMPTY_VERBS or clauses.word(verb + 1) in ("after", "for"):
        yield from _complements(clauses, verb, clauses.next(lead), wording)
    yield from _amounts(clauses, verb)


def _opens_apposition(clauses: Clauses, comma: int) -> bool:
    named = clauses.previous(comma)
    family, article = clauses.at(named).family, clauses.word(comma + 1)
    described = family == PERSON or (family not in ("", TIME) and article in ("a", "an"))
    governed = clauses.word(clauses.previous(clauses.noun_phrase(named)[0])) in english.PREPOSITIONS - {"by"}
    return described and not governed and len(clauses.conjuncts(named)) == 1


def _head_from(clauses: Clauses, start: int) -> int | None:
    """Returns the head of the noun phrase that starts here. That of "Troms county" is Troms."""
    head, position = None, start
    while clauses.in_noun_phrase(position) and (head is None or clauses.word(position) not in english.DETERMINERS):
        nominal = clauses.is_noun(position) and not english.is_adverb(clauses.word(position))
        head, position = position if nominal or clauses.at(position).is_mention else head, clauses.next(position)
    if head and clauses.word(head) in english.PLACE_NOUNS and clauses.at(head - 1).family == PLACE:
        return head if clauses.at(head - 1).is_nationality else head - 1
    return head


def _complements(clauses: Clauses, verb: int, position: int, wording: str) -> Iterator[Predicate]:
    """Yields the verb's named object, or else those of its prepositions. A date counts only if nothing else does."""
    word = clauses.word(verb)
    words = [english.as_past(word) if clauses.word(verb - 1) in english.BEFORE_GERUND else word]
    if clauses.word(position) in _PARTICLES:
        words, wording, position = [*words, clauses.word(position)], f"{wording} {clauses.word(position)}", position + 1
    nouns, named, date = 0, False, None
    # In "reported that Mira left", Mira is no object.
    while clauses.word(position) != "that":
        link = clauses.word(position) if clauses.word(position) in _LINKS | _TIME_LINKS else ""
        link = "after" if (words, clauses.word(position)) == (["named"], "after") else link
        head = _head_from(clauses, clauses.next(position) if link else position)
        if head is None or (not link and (nouns or named or date or word in ("born", "died"))):
            break
        # Of "on the board" and "to the east", only "of" leads on to what the verb is about.
        if (len(words) > 2 and words[-2] and link != "of") or words[-1] in _NO_OBJECTS:
            break
        said = f"{wording} {clauses.text(position, head - 1)}"
        name = "_".join(filter(None, ["was" * (not link and clauses.is_passive(verb)), *words, link]))
        noun = clauses.at(head).text
        if clauses.at(head).family == TIME:
            date = date or Predicate(verb, head, name, said)
        elif (clauses.at(head).is_nationality and link != "in") or _goes_on(clauses, head):
            return
        elif clauses.at(head).is_mention:
            if link not in ("as", "until", "since", "during") and (not named or link in _VERB_LINKS):
                yield from (Predicate(verb, member, name, said) for member in _with_containers(clauses, head))
            named = True
            if not link or nouns:
                break
        elif named or date or link == "as" or (nouns and words[-1] != "board") or not re.fullmatch("[a-z]+", noun):
            break
        else:
            words, wording, nouns = [*words, link, clauses.word(head)], f"{said} {noun}", nouns + 1
        position = clauses.next(clauses.conjuncts(head)[-1])
    if date and not (named or nouns) and clauses.word(date.complement - 1) in ("in", "on"):
        yield date


def _goes_on(clauses: Clauses, head: int) -> bool:
    """Recognizes a phrase that opens a larger one: "asked for Mira to leave", "sells Lua based tools"."""
    continued = clauses.word(head + 1) in ("based", "to") and clauses.at(head + 2).is_content
    return clauses.at(head).is_mention and (continued or clauses.lists_modifiers(head))


def _with_containers(clauses: Clauses, head: int) -> list[int]:
    """Returns the members of a list, or of an address: what opened in "Bergen, Norway" opened in both."""
    members = clauses.conjuncts(head)
    address = clauses.word(head + 1) == "," and clauses.at(head).family == clauses.at(head + 2).family == PLACE
    closed = clauses.word(head - 1) == "in" and not clauses.in_noun_phrase(head + 3) and not clauses.is_verb(head + 3)
    return [head, head + 2] if address and closed and len(members) == 1 else members


def _roles(clauses: Clauses, lead: int, wording: str, of_person: bool) -> Iterator[Predicate]:
    """Reads the nouns after `lead`. "Editor of Tern" relates its bearer to Tern; "Secretary of State" is a value."""
    start = clauses.next(lead)
    head = _head_from(clauses, start)
    if head is None or not clauses.is_noun(head) or not clauses.word(head).replace("-", "").isalpha():
        return
    link = clauses.next(end_of_title(clauses, head))
    other = _head_from(clauses, clauses.next(link)) if clauses.word(link) in _LINKS - {"as"} else None
    # "Was a baker" and "had been dead" only describe a person, unlike "was President" and "has been a member".
    is_office = clauses.word(head) in english.OFFICES and not clauses.at(head).text.islower()
    is_role = is_office or wording not in english.COPULAS or (wording == "been" and clauses.word(start) in ARTICLES)
    is_noun = clauses.word(start) in ARTICLES or clauses.word(link) in ("of", "at", "to") or head > start
    if other is not None and is_noun and clauses.at(other).family not in ("", TIME):
        rank = [word for word in map(clauses.word, range(start, head)) if word in english.OFFICES]
        name, said = "_".join([*rank, clauses.word(head), clauses.word(link)]), clauses.text(start, other - 1)
        yield from (Predicate(head, one, name, f"{wording} {said}") for one in _with_containers(clauses, other))
    elif of_person and is_role:
        end = head
        while clauses.word(end + 1) in ("of", "to", "for") and (more := _head_from(clauses, end + 2)) is not None:
            if clauses.at(more).family == TIME or (clauses.word(end + 1) != "of" and clauses.at(more).text.islower()):
                break
            end = more
        role = clauses.text(start + (clauses.word(start) in english.DETERMINERS), end)
        yield Predicate(head, end, "role", wording, role)
    if clauses.word(link) == "and":
        yield from _roles(clauses, link, wording, of_person)


def _amounts(clauses: Clauses, verb: int) -> Iterator[Predicate]:
    """Reads "raised $5 million" and "has a population of 4,500"."""
    head = _head_from(clauses, verb + 1) if clauses.word(verb) in _HAVING else None
    key, lead = (head, head + 1) if head and clauses.word(head + 1) == "of" else (verb, verb)
    if clauses.word(key) in _MEASURES and (amount := leading_quantity(clauses.text(lead + 1, lead + 8))):
        yield Predicate(verb, lead + 1, clauses.word(key), clauses.text(verb, lead), amount)
