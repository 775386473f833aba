"""Reads a denial, an allegation, a plan or a past that a model wrote into a relation's type, as in `was_member_of`."""

import re

from kgcore.filtering.relation_type_matching import content_words, is_past
from kgcore.model.statement import StatementStatus
from kgcore.text.lexicon import word_set

_HELPER = r"(?:(?:is|are|was|were|has|have|had|do|does|did|will|wo)_)?"
_MARKERS: dict[StatementStatus, re.Pattern[str]] = {
    "denied": re.compile(rf"(?:{_HELPER}(?:not|never)|(?:is|was|does|did|has)nt|denie[sd](?=_[a-z]+ing(?:_|$)))_"),
    "alleged": re.compile(rf"{_HELPER}(?:allegedly|reportedly|supposedly|(?:alleged|rumou?red)(?:_to(?:_have)?)?)_"),
    "planned": re.compile(
        rf"(?:will|{_HELPER}(?:(?:plan(?:s|ned|ning)?|intend(?:s|ed)|agree[sd]|going)_to|planned|future))_"
    ),
    "ended": re.compile(
        rf"{_HELPER}(?:a_|the_)?(?:former|formerly|ex|previously|no_longer|used_to(?=_(?:be|own|live|work|lead)))_"
    ),
}
_PAST_HELPER = re.compile(r"(?:was|were|had_been)_(?:an?_|the_)?")
# "Was located in" is over, but "was born in" and "was the father of" still hold.
_STATES = word_set("located based headquartered situated listed allied married employed owned led governed affiliated")
# These look like a past, but `related_to` says what `relates_to` does.
_ADJECTIVES = word_set("related connected linked associated located based stored contained")
_LASTING = word_set(
    """parent father mother child son daughter sibling brother sister twin uncle aunt nephew niece cousin relative
    ancestor descendant descendent grandparent grandfather grandmother grandchild grandson granddaughter native graduate
    alumnus alumna author founder creator inventor discoverer composer winner recipient predecessor successor"""
)


def split_status(name: str) -> tuple[str, StatementStatus | None]:
    """Returns the snake_case type without the words that give a status, and that status."""
    for status, marker in _MARKERS.items():
        if (found := marker.match(name)) and content_words(rest := name[found.end() :]):
            # One status cannot say `previously_planned_for`, so such a type stays whole.
            return (name, None) if split_status(rest)[1] else (rest.removeprefix("be_"), status)
    if (found := _PAST_HELPER.match(name)) and (words := content_words(rest := name[found.end() :])):
        lasts = words[-1] in _LASTING or (is_past(words[0]) and words[0] not in _STATES)
        if not lasts:
            return rest, "ended"
    return name, None


def past_of_present(given: str, matched: str) -> bool:
    """Whether a past form was matched to a present type, as `worked_for` is to `works_for`."""
    if given.startswith("had_") and matched.startswith("has_"):
        return True
    if given.endswith("_by") or given.startswith(("is_", "are_", "has_", "have_")):
        return False
    verbs = set(content_words(given)) - _ADJECTIVES
    return any(map(is_past, verbs)) and not any(map(is_past, content_words(matched)))
