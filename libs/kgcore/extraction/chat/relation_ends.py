"""Finds the entities that a relation means by the names of its ends, even where two entities have one name."""

from collections.abc import Sequence

from kgcore.model.findings import FoundEntity
from kgcore.text.folding import fold, fold_case
from kgcore.text.lexicon import FUNCTION_WORDS
from kgcore.text.names import agreeing
from kgcore.text.words import folded_words


def named_ends(
    source: str, target: str, entities: Sequence[FoundEntity], quote: str, cited: str
) -> tuple[int | None, int | None]:
    """Returns the position of each end, or None if it is not listed or is in doubt. `cited` is the cited text."""

    def told(bearers: list[int], *cues: str) -> int | None:
        """Returns the bearer whose kind the first telling cue names, as "the album" does."""
        for words in (set(folded_words(cue)) for cue in cues if bearers[1:]):
            if len(fitting := [at for at in bearers if _kind(entities[at]) & words]) == 1:
                return fitting[0]
        return None

    def chosen(bearers: list[int], *cues: str) -> int | None:
        """Without a cue, bearers of one type are taken for one entity, since resolution will join them."""
        if (at := told(bearers, *cues)) is None and len({fold(entities[one].type) for one in bearers}) == 1:
            return bearers[0]
        return at

    sources, targets = _bearers(source, entities), _bearers(target, entities)
    if sources != targets or len(sources) != 2:
        return chosen(sources, source, cited), chosen(targets, target, cited)
    # One end settles the other. A quote such as "from the album" speaks of the target.
    if (first := told(sources, source)) is not None:
        return first, sum(sources) - first
    second = told(targets, target, quote)
    return (sources[0], sources[0]) if second is None else (sum(targets) - second, second)


def is_listed(end: str, entities: Sequence[FoundEntity]) -> bool:
    return bool(_bearers(end, entities))


def _bearers(end: str, entities: Sequence[FoundEntity]) -> list[int]:
    """Finds a name, which may be written as "Blue (single)". Failing that, an alias or a short form must be unique."""
    for name in (end, end.rpartition(" (")[0]):
        for form in (fold_case, fold):
            if found := [at for at, entity in enumerate(entities) if form(entity.name) == form(name)]:
                return found if len({fold_case(entities[at].name) for at in found}) == 1 else []
    # A small model runs the name together with the type that the list gives after it.
    found = [at for at, one in enumerate(entities) if fold(end) in map(fold, (*one.aliases, f"{one.name} {one.type}"))]
    found = found or [at for at, entity in enumerate(entities) if agreeing(end, entity.name)]
    return found if len({fold_case(entities[at].name) for at in found}) == 1 else []


def _kind(entity: FoundEntity) -> set[str]:
    """Returns the type and the noun that the description starts with: "single" for "A 1999 single from the album"."""
    words = folded_words(entity.description)
    stop = next((at for at, word in enumerate(words) if at and word in FUNCTION_WORDS), len(words))
    return {*folded_words(entity.type), *words[:stop][-1:]} - set(folded_words(entity.name))
