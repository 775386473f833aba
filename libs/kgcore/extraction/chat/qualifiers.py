"""Turns the `key=value` pairs of one record into its statements' qualifiers, which the filters then check."""

import re
from collections.abc import Hashable, Iterable

from kgcore.model.notes import Reason
from kgcore.model.statement import Qualifiers, StatementStatus
from kgcore.text.dates import parse_date
from kgcore.text.sanitize import one_line
from kgcore.text.type_names import snake_case

RESERVED_KEYS = ("from", "until", "at", "status")
# This qualifier keeps the model's own word for a status, such as "rumoured".
STATED_AS = "stated_as"
BLANKS = frozenset({"", "-", "—", "none", "n/a", "null", "[]", "..."})

_MOST_FREE_QUALIFIERS = 8
_MOST_TIMES = 50
_LONGEST_QUALIFIER = 300
# These keys give a time only if a date follows, since a race may have `start=Bergen`.
_TIME_KEYS = {
    **dict.fromkeys(("from", "since", "start", "started", "began"), "from"),
    **dict.fromkeys(("until", "to", "end", "ended"), "until"),
    **dict.fromkeys(("date", "year", "as_of"), "at"),
}
_KEY_PADDING = re.compile(r"^valid_|_(?:date|year)$")
_OPEN_END = re.compile(r"(?i)(?:the )?(?:present|now|today|date|current|ongoing)")
_YEARS = re.compile(r"(\d{4}) ?(?:[-–/]|to) ?(\d{4})")
# Of several statuses the first here holds, so that a denial is never outvoted. A word may have lost its end.
_STATUSES: dict[StatementStatus, re.Pattern[str]] = {
    "denied": re.compile(
        r"\b(?:den(?:i|y|\b)|negat|refut|false\b|not\b(?! yet| ended)|never\b|reject|called off|cancel|abandon|withdr)"
    ),
    "alleged": re.compile(r"\b(?:alleg|rumou?r|suspect)"),
    "planned": re.compile(
        r"\b(?:plan|pla\b|propos|future|expect|intend|schedul|pending|upcoming|not yet|announc|agreed|in progress)"
    ),
    "ending": re.compile(r"\b(?:ending|outgoing)"),
    "ended": re.compile(
        r"\b(?:(?<!not )ended|former|past\b|previous|no longer|resigned|retired|terminated|expired|inactive|divorced)"
    ),
}
# Only these words assert a fact. Any other unknown status counts as alleged, which no query takes for a fact.
_HOLDS = re.compile(
    r"active|acting|interim|permanent|(?:full|part) time|official|effective|valid|continuing|not ended|completed?|done"
    r"|confirmed|true|yes|actual|asserted|stated|fact|elected|appointed|employed|married|signed|approved|closed"
    r"|acquired|founded|published|released|won"
)

Pair = tuple[str, str]
# The reason why a part of a record was left out, and that part.
Fault = tuple[Reason, str]


def read_qualifiers(pairs: Iterable[Pair]) -> tuple[list[Qualifiers], list[Fault]]:
    """Returns the qualifiers of each statement, of which there is at least one, and what had to be left out."""
    given: dict[str, list[str]] = {}
    for key, value in pairs:
        key, value = _as_meant(snake_case(key), one_line(value, _LONGEST_QUALIFIER))
        if key and value.lower() not in BLANKS:
            given.setdefault(key, []).append(value)
    if given.keys().isdisjoint(("from", "until")) and (years := _YEARS.fullmatch(";".join(given.get("at", ())))):
        given |= {"from": [years[1]], "until": [years[2]], "at": []}
    since, until, at, said = (_parts(given.pop(key, [])) for key in RESERVED_KEYS)
    status, words = _read_status([re.sub(r"[\W_]+", " ", word.lower()).strip() for word in said])
    given = {STATED_AS: words} | given if words else given
    free = [(key, "; ".join(dict.fromkeys(values))) for key, values in given.items()]
    periods = list(zip(since, until, strict=True)) if len(since) == len(until) > 1 else []
    times = [(*period, day) for period in periods or [(";".join(since), ";".join(until))] for day in at or [""]]
    faults: list[Fault] = []
    surplus = [f"{key}={value}" for key, value in free[_MOST_FREE_QUALIFIERS:]]
    if surplus := surplus + ["/".join(filter(None, time)) for time in times[_MOST_TIMES:]]:
        faults.append(("too_many_qualifiers", "|".join(surplus)))
    kept = dict(free[:_MOST_FREE_QUALIFIERS])
    return [
        Qualifiers(since=first or None, until=last or None, at=day or None, status=status, free=kept)
        for first, last, day in times[:_MOST_TIMES]
    ], faults


def as_pairs(qualifiers: Qualifiers) -> list[Pair]:
    reserved = zip(RESERVED_KEYS, (qualifiers.since, qualifiers.until, qualifiers.at, qualifiers.status), strict=True)
    return [(key, value) for key, value in (*reserved, *qualifiers.free.items()) if value]


def qualifiers_key(qualifiers: Qualifiers) -> Hashable:
    return frozenset(as_pairs(qualifiers))


def _as_meant(key: str, value: str) -> Pair:
    """Reads `end_year=2019`, `until=present` and `negated=true`, which as they stand would misstate what holds."""
    time = _TIME_KEYS.get(_KEY_PADDING.sub("", key))
    if (time == "until" or key == "status") and _OPEN_END.fullmatch(value):
        return key, ""
    if time and (value[:4].isdigit() or parse_date(value)):
        return time, value
    if value.lower() in ("true", "yes") and key.endswith(("ed", "former")) and "_" not in key and _status_in(key):
        return "status", key
    return key, value


def _read_status(said: list[str]) -> tuple[StatementStatus | None, list[str]]:
    """Returns the status, and the words that say more than it does."""
    unknown = any(not (_status_in(word) or _HOLDS.fullmatch(word)) for word in said)
    status = _status_in(" ".join(said) + " alleged" * unknown)
    plain = (status or "", "negated")
    return status, [w for w in said if _status_in(w) != "ended" and not any(one.startswith(w) for one in plain)]


def _status_in(text: str) -> StatementStatus | None:
    return next((name for name, words in _STATUSES.items() if words.search(text.lower().replace("_", " "))), None)


def _parts(values: list[str]) -> list[str]:
    parts = (part.strip(' "') for value in values for part in re.split(r";|(?<=\d{4}),(?= ?\d{4})", value))
    return list(dict.fromkeys(filter(None, parts)))
