"""Tells whether a sentence asserts a fact, or only negates, supposes, asks or denies it.

The judge accepts many facts that are not asserted, so those are never sent to it.
"""

import re
from collections.abc import Sequence
from itertools import pairwise

from kgcore.extraction.guided.grammar import english
from kgcore.extraction.guided.grammar.clauses import Clauses
from kgcore.extraction.guided.grammar.qualifiers import verb_of
from kgcore.model.domain import ORGANIZATION, PERSON
from kgcore.model.notes import DoubtReason
from kgcore.model.statement import StatementStatus
from kgcore.text.lexicon import word_set

_NEGATING = word_set("not never no neither nor none nobody nothing cannot without hardly scarcely unlike instead")
_CONDITIONAL = re.compile(
    r"(?<!\S)(?:^(?:had|were|should)|if|unless|whether|suppos(?:e|ing)|assum(?:e|ing)|imagine|lest)(?!\S)"
    r"|provided that|in case|as long as|in the event"
)
_HEDGES = word_set(
    """would could might may will 'll perhaps maybe possibly probably likely unlikely allegedly reportedly supposedly
    purportedly apparently rumour rumours rumor rumors rumoured rumored alleged alleges allege speculated speculation
    suspected suspects wondered wonders doubts doubted doubtful unclear hoped hopes hope wished wishes wish dreamed
    dreamt pretended pretends almost nearly should believed believes thought thinks claimed claims assumed assumes
    imagined imagines predict predicts predicted expects feared fears posed poses posing"""
)
_INTENDING = word_set(
    """plan plans planned planning intend intends intended want wants wanted try tries tried trying attempt attempts
    attempted aim aims aimed seek seeks sought offer offers offered propose proposes proposed expect expects expected
    agree agrees agreed promise promises promised threatened threatens consider considers considered considering about
    going set scheduled bid talks asked urged invited hoping supposed said decides decided voted agreement intention
    intent proposal option approval permission poised prepares preparing looking is was"""
)
# After these, "to" leads to a fact and not to a purpose: "went on to found", "the first firm to buy".
_ACHIEVED = re.compile(
    r"\b(?:(?:went|gone|goes) on(?: in _)?|(?:was|is|became) the (?:first|second|third|last|only)(?: \S+){0,3}"
    r"|managed|continue[ds]?|began|came|elected|appointed|required|obliged) to$"
)
_REFUSING = word_set("failed fails fail refused refuses refuse declined declines unable stopped ceased avoided")
_DENYING = re.compile(
    r"den(?:y|ies|ied|ying|ial)|refut(?:e|es|ed)|disput(?:es|ed)|dismiss(?:es|ed)|reject(?:s|ed)|false(?:ly)?|untrue"
    r"|wrong(?:ly)?|mistaken(?:ly)?|incorrect(?:ly)?|erroneous(?:ly)?|myth|hoax|debunked|retracted|unfounded|baseless"
    r"|fabricat(?:ed|ion)|disprove[dn]|fake|bogus|lied|discredited"
)
_REPORTS = word_set(
    """claim report reports story stories idea notion belief theory suggestion suggestions allegation allegations
    possibility assumption impression fear chance risk"""
)
# Each word makes a supposition of the words before it: "plans to", "is due", "the idea that", "some say".
_SUPPOSING_BEFORE = {"to": _INTENDING, "due": english.COPULAS, "that": _REPORTS, "say": {"some", "others"}}
_RETRACTION = re.compile(
    r"(?:not|n't) (?:true|correct|so|the case)|never (?:happened|did)"
    r"|\b(?:s?he|it|they) (?:did|does|was|is|has|had) ?(?:not|n't) [.!]|\ba lie\b"
)
_STATUS_MARKERS: dict[StatementStatus, re.Pattern[str]] = {
    "denied": re.compile(r"\b(?:never|(?:do|does|did|is|are|was|were|has|have)(?: not|n't))(?: been)?$"),
    # A headline gives a plan with "to" right after its opening name, which is written "_" here: "Kelp to buy Fjord".
    "planned": re.compile(
        r"\b(?:will|(?:(?:plans?|intends?|agreed|is set|is going) |(?<=^_ )|(?<=^_ and _ ))to)(?: be| become)?$"
    ),
}
# What "is buying" has not yet bought, whereas what "is using" does use.
_UNDER_WAY = word_set("buying acquiring purchasing merging joining leaving moving relocating opening launching")
_CLAUSE_STARTS = word_set("; but whereas although though while because")


def stated_status(clauses: Clauses, cue: int) -> tuple[StatementStatus | None, range]:
    """Reads a denial or a plan from the words right before the cue, and returns their positions too."""
    lead = cue if clauses.is_verb(cue) else clauses.noun_phrase(cue)[0]
    words = [clauses.word(at) or "_" for at in range(max(lead - 5, 0), lead)]
    for status, marker in _STATUS_MARKERS.items():
        # "Did not join until 1990" says that he joined.
        if (found := marker.search(" ".join(words))) and not any(item.word == "until" for item in clauses.items[cue:]):
            return status, range(lead - len(found[0].split()), lead)
    under_way = clauses.is_verb(cue) and clauses.word(cue) in _UNDER_WAY and not {"is", "are"}.isdisjoint(words[-2:])
    incoming = clauses.word(cue) in english.OFFICES and "incoming" in map(clauses.word, range(lead, cue))
    return "planned" if under_way or incoming else None, range(0)


def why_not_asserted(
    clauses: Clauses, cue: int, ends: tuple[int, int], own_words: frozenset[str], marker: range
) -> DoubtReason | None:
    """Returns the reason why the fact with its cue and arguments at these positions is not asserted, or None.

    `own_words`, the words of the relation's template, are ignored: "denied" does not deny a relation named `denied`.
    So are the words at `marker`, which give the fact its status.
    """
    items = clauses.items
    words = ["" if item.word in own_words - english.FUNCTION_WORDS else item.word for item in items]
    words[marker.start : marker.stop] = [""] * len(marker)
    if own_words & _NEGATING:
        words = ["" if word in _NEGATING else word for word in words]
    first, last = min(cue, *ends), max(cue, *ends)
    presupposed = _is_presupposed(clauses, first, cue, last)
    if _is_asked(words, last) and not presupposed:
        return "asked"
    retracted = _RETRACTION.search(" ".join(item.anaphor or item.word for item in items[last:]))
    if retracted or any(_DENYING.fullmatch(word) for word in (words[first:last] if presupposed else words)):
        return "denied"
    start = first if presupposed else max((at for at in range(cue) if words[at] in _CLAUSE_STARTS), default=0)
    closed = _closed_insertion(words, cue, ends)
    scope = [at for at in range(start, last + 1) if at not in closed]
    if any(_negates(*words[at : at + 2]) for at in scope):
        return "negated"
    pending = words[0] in ("once", "until", "when") and english.is_present(items[cue].word) and "," not in words[:cue]
    # "Kelp buying Fjord is ..." names an event without saying that it happened.
    pending |= cue == clauses.first_verb and items[cue].word.endswith("ing") and cue - 1 == clauses.first_subject
    conditional = not presupposed and (pending or _CONDITIONAL.search(" ".join(words)))
    supposed = any(_supposes(*words[at : at + 2]) for at in scope if items[at].text != "May")
    return "hypothetical" if conditional or supposed or _is_purpose(clauses, words, cue, first) else None


def _is_purpose(clauses: Clauses, words: Sequence[str], cue: int, first: int) -> bool:
    """Recognizes the aim in "Kelp raised money to buy Fjord". What a thing is used to do, it does."""
    verb = verb_of(clauses, cue)
    if not verb or words[verb - 1] != "to" or clauses.at(first).family not in (PERSON, ORGANIZATION):
        return False
    return not _ACHIEVED.search(" ".join(word or "_" for word in words[:verb]))


def _is_presupposed(clauses: Clauses, first: int, cue: int, last: int) -> bool:
    """Recognizes a fact that holds whatever the main clause says: "Mira, Kelp's founder,", "the Danish singer Mira"."""
    span = range(first, last + 1)
    set_off = any(clauses.word(at) in (",", "(") for at in span)
    one_phrase = (cue + 1 == last and cue > first) or (clauses.noun_phrase(last)[0] <= first and cue == first)
    return (set_off or one_phrase) and not any(clauses.is_verb(at) for at in span)


def _closed_insertion(words: Sequence[str], cue: int, ends: tuple[int, int]) -> range:
    """Finds a parenthetical whose negation ends with it: "Jon, who never married, lives", "Jon, not Ann, lives"."""
    commas = [at for at in range(cue) if words[at] == ","]
    inserted = (
        range(start, end) for start, end in pairwise(commas) if words[start + 1] in ("who", "which", "not", "unlike")
    )
    return next((span for span in inserted if set(ends).isdisjoint(span)), range(0))


def _is_asked(words: Sequence[str], last: int) -> bool:
    ending = next((word for word in words[last:] if word in ("?", ".", "!")), "")
    return ending == "?" or words[0] in ("did", "does", "is", "was", "has")


def _negates(word: str, following: str = "") -> bool:
    if word in _NEGATING or word.endswith("n't"):
        return following not in ("only", "just", ".")
    unfinished = following == "to" or following.endswith("ing")
    refused = (word in _REFUSING or word == "yet") and unfinished
    return refused or (word, following) == ("rather", "than")


def _supposes(word: str, following: str = "") -> bool:
    if word in _HEDGES or word.endswith(("'ll", "'d")):
        return True
    return word in _SUPPOSING_BEFORE.get(following, ()) or (word.startswith("consider") and following.endswith("ing"))
