"""Reads when a fact held, whether it is over, and the role or the amount that goes with it."""

import re
from collections.abc import Iterable
from itertools import takewhile

from kgcore.extraction.guided.grammar import english
from kgcore.extraction.guided.grammar.clauses import Clauses
from kgcore.extraction.guided.grammar.dates_numbers import leading_quantity
from kgcore.model.domain import PERSON, TIME
from kgcore.model.statement import Qualifiers
from kgcore.text.dates import find_dates, parse_date
from kgcore.text.lexicon import RELATIVES, word_set

_FIELDS = {"from": "since", "since": "since", "between": "since", "until": "until", "till": "until"}
_FIELDS |= dict.fromkeys(("in", "on", "during", "at", "as"), "at")
_RANGE_JOINERS = word_set("to through - and")
_WITHIN_A_YEAR = word_set("the of early late mid - spring summer autumn fall winter")
_CLAUSE_ENDS = english.SUBORDINATORS | RELATIVES | word_set("; : , and or ) after before following despite")
# These verbs tell of a state's beginning, so their date is its start and their past tense is not its end.
_BEGINNINGS = english.APPOINTING_VERBS | word_set("became become becoming joined joining moved moving settled married")
_STATES = english.LINKING_VERBS | word_set(
    """lived resided led headed chaired ran owned taught employed based headquartered located situated played used
    supplied belonged"""
)
# These end a state ("originally based in"), but not an event ("originally founded by").
_EARLIER = word_set("previously originally once retired")
# A date is written "_" here.
_TIMED = re.compile(
    rf"\b(?:(?:on|in|from|effective|next) (?:_|{'|'.join(english.CALENDAR)})|next (?:week|month|year)|tomorrow)\b"
)


def qualifiers_of(clauses: Clauses, cue: int, ends: tuple[int, int], is_state: bool) -> Qualifiers:
    """`is_state` says that the fact's type is in the present tense, and so may begin and end, as `works_for` does."""
    verb = verb_of(clauses, cue)
    dates = {} if any(clauses.at(end).family == TIME for end in ends) else _dates(clauses, cue, verb, max(ends))
    begins = verb is not None and clauses.word(verb) in _BEGINNINGS
    if is_state and begins and dates.keys() == {"at"}:
        dates = {"since": dates["at"]} | _later_end(clauses, max(ends))
    if verb and verb != cue and clauses.word(verb) in english.RESIGNING_VERBS and dates.keys() == {"at"}:
        dates = {"until": dates["at"]}
    lead = set(map(clauses.word, range(min(clauses.noun_phrase(cue)[0], cue - 2), cue)))
    can_end = (is_state or clauses.word(cue) in _STATES) and not begins and "again" not in lead
    former = bool(lead & english.FORMER or (can_end and lead & _EARLIER))
    ended = "until" not in dates and (former or (is_state and not begins and _is_past(clauses, verb)))
    free = {"role": _role(clauses, cue, ends), "amount": _price(clauses, max(ends))}
    return Qualifiers(
        status="ended" if ended else None, free={key: text for key, text in free.items() if text}, **dates
    )


def verb_of(clauses: Clauses, cue: int) -> int | None:
    return cue if clauses.is_verb(cue) else _linking_verb(clauses, cue)


def is_timed_present(clauses: Clauses, cue: int, last: int) -> bool:
    """Recognizes a present tense with a time, as in "joins Kelp on 1 October". It tells of a plan or of history."""
    if (verb := verb_of(clauses, cue)) is None or (word := clauses.word(verb)) in ("was", "has"):
        return False
    present = word.endswith("s") or clauses.word(verb - 1) in ("is", "are")
    opening = range(clauses.first_subject or 0) if verb <= clauses.first_verb + 1 else ()
    later = takewhile(lambda at: at <= last or not _ends_clause(clauses, at), clauses.after(cue))
    words = ("_" if clauses.at(at).family == TIME else clauses.word(at) or "name" for at in (*opening, *later))
    return present and (word != "is" or clauses.word(cue) in english.OFFICES) and bool(_TIMED.search(" ".join(words)))


def _linking_verb(clauses: Clauses, word: int) -> int | None:
    """Finds the verb that gives a noun or a participle its time: "was" in "was the editor" and "was a firm based"."""
    earlier = takewhile(lambda at: clauses.word(at) not in (",", ";", "(", *RELATIVES), clauses.before(word))
    verb = next((at for at in earlier if clauses.is_verb(at) and clauses.word(at + 1) != "and"), None)
    return verb if verb is not None and clauses.word(verb) in english.LINKING_VERBS else None


def _is_past(clauses: Clauses, verb: int | None) -> bool:
    if verb is None or clauses.word(verb) not in _STATES:
        return False
    lead = next((at for at in clauses.before(verb) if not english.is_adverb(clauses.word(at))), -1)
    if clauses.word(lead) in english.AUXILIARIES:
        return clauses.word(lead) in ("was", "were", "had") or clauses.word(lead - 1) == "had"
    if clauses.word(verb) in english.COPULAS:
        return clauses.word(verb) in ("was", "were", "remained")
    if clauses.is_passive(verb) or clauses.word(verb) in english.LOCATIVE_VERBS:
        return _is_past(clauses, _linking_verb(clauses, verb))
    return english.is_past(clauses.word(verb))


def _dates(clauses: Clauses, cue: int, verb: int | None, last: int) -> dict[str, str]:
    """Takes the dates after the cue within its clause, or else those that open the clause."""
    last = clauses.conjuncts(last)[-1]
    ranged = clauses.word(last + 1) == "(" and clauses.at(last).family != PERSON and clauses.word(last + 3) == "-"
    if ranged and len(found := _read(clauses, range(last + 2, last + 5), "since")) == 2:
        return found
    found = _read(clauses, takewhile(lambda at: at <= last or not _ends_clause(clauses, at), clauses.after(cue)))
    if verb is None:
        return {} if "at" in found else found
    subject = clauses.subject_at(verb)
    if (
        found
        or subject is None
        or any(clauses.is_verb(at) and clauses.at(at).is_content for at in range(subject, verb))
    ):
        return found
    opening = [*takewhile(lambda at: clauses.word(at) not in (";", "but"), clauses.before(subject))][::-1]
    plain = all(clauses.at(at).family == TIME or not clauses.in_noun_phrase(at) for at in opening[:2])
    return _read(clauses, opening) if plain and not any(map(clauses.is_verb, opening)) else {}


def _ends_clause(clauses: Clauses, position: int) -> bool:
    before, after = clauses.at(position - 1), clauses.at(position + 1)
    if clauses.word(position) == "and" and before.family == after.family == TIME:
        return False
    # The commas of an address end nothing: "in Paris, France, on 28 March 1895".
    continues = after.family == before.family or (after.word in _FIELDS and clauses.at(position + 2).family == TIME)
    if clauses.word(position) == "," and before.is_mention and before.family != TIME and continues:
        return False
    return clauses.is_verb(position) or (clauses.word(position) in _CLAUSE_ENDS and after.word not in english.POSTS)


def _read(clauses: Clauses, positions: Iterable[int], pending: str = "") -> dict[str, str]:
    """Gives each date the field that the word before it calls for. "Until" waits for its date: "until his death in"."""
    found: dict[str, str] = {}
    waiting = False
    for position in positions:
        item = clauses.items[position]
        if item.family == TIME:
            if pending and (not clauses.is_modifier(position) or clauses.word(position + 1) == "census"):
                found = _values(item.text, pending) | found
            pending, waiting = "", False
        elif item.word in _RANGE_JOINERS and clauses.at(position - 1).family == TIME and found:
            # "In 1990 and 1994" are two times, which one statement cannot hold.
            if "at" in found and item.word != "-":
                return {} if clauses.at(position + 1).family == TIME else found
            found, pending, waiting = {"since": next(iter(found.values()))}, "until", True
        elif not waiting and item.word not in _WITHIN_A_YEAR:
            pending, waiting = _FIELDS.get(item.word, ""), item.word in ("until", "till", "since")
    return {field: value for field, value in found.items() if field != "at" or len(found) == 1}


def _values(text: str, field: str) -> dict[str, str]:
    """Reads one date, or a range such as "1918-19". A decade, a century and a day without its year give nothing."""
    if value := parse_date(text):
        return {field: value}
    years = [date.value for date in find_dates(text) if date.value and not date.month]
    return {"since": years[0], "until": years[1]} if len(years) == 2 and not text.endswith("s") else {}


def _later_end(clauses: Clauses, last: int) -> dict[str, str]:
    """Finds the end in "became mayor in 1953, a post he held until 1957"."""
    verb = next((at for at in clauses.after(last) if clauses.is_verb(at)), len(clauses.items))
    if clauses.word(verb) not in ("held", "remained", "served", "serving", "stayed"):
        return {}
    found = _read(clauses, takewhile(lambda at: not _ends_clause(clauses, at), clauses.after(verb)))
    return found if found.keys() == {"until"} else {}


def _role(clauses: Clauses, cue: int, ends: tuple[int, int]) -> str:
    """Returns the title that ties a person to something else: "vice president" in "a former vice president of Kelp"."""
    if clauses.word(cue) not in english.OFFICES or [clauses.at(end).family for end in ends].count(PERSON) != 1:
        return ""
    if "," in map(clauses.word, range(cue, max(ends))):
        return ""
    past = english.FORMER | _EARLIER
    words = takewhile(lambda at: clauses.is_noun(at) and clauses.word(at) not in past, range(cue, -1, -1))
    return clauses.text(min(words, default=cue), end_of_title(clauses, cue))


def end_of_title(clauses: Clauses, noun: int) -> int:
    """Returns the position of a job title's last word, which is "sales" in "head of sales at Kelp"."""
    field = takewhile(lambda at: clauses.is_noun(at) or clauses.word(at) in ("of", "for", "and"), clauses.after(noun))
    last = max(field, default=noun)
    return last if clauses.word(noun) in english.OFFICES and clauses.word(last + 1) == "at" else noun


def _price(clauses: Clauses, last: int) -> str:
    later = takewhile(lambda at: not _ends_clause(clauses, at), clauses.after(last))
    amounts = (leading_quantity(clauses.text(at + 1, at + 8)) for at in later if clauses.word(at) == "for")
    return next((amount for amount in amounts if not set(amount).isdisjoint("$€£")), "")
