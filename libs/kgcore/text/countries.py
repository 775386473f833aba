"""Looks up countries' names and adjectives, so that "a Danish firm" can be read as "a firm from Denmark"."""

from collections.abc import Iterator
from importlib.resources import files

from kgcore.text.folding import fold


def _key(name: str) -> str:
    return fold(name).removeprefix("the ").rstrip(".")


def _rows() -> Iterator[tuple[list[str], list[str]]]:
    """Yields each country's names, the main one first, and its adjectives."""
    for line in files(__package__).joinpath("countries.txt").read_text(encoding="utf-8").splitlines():
        if not line.startswith("#"):
            name, others, adjectives = map(str.strip, line.split("|"))
            yield [name, *filter(None, others.split(", "))], list(filter(None, adjectives.split(", ")))


_ROWS = list(_rows())
_BY_ADJECTIVE = {adjective: names[0].rstrip("?") for names, adjectives in _ROWS for adjective in adjectives}
_BY_NAME = {_key(name.rstrip("?")): names[0].rstrip("?") for names, _ in _ROWS for name in names}
_AMBIGUOUS = {_key(name[:-1]) for names, _ in _ROWS for name in names if name.endswith("?")}


def country_of(adjective: str) -> str | None:
    return _BY_ADJECTIVE.get(adjective)


def country_named(name: str) -> str | None:
    """Returns the main name of the country that `name` may refer to, even if it is ambiguous ("Georgia")."""
    return _BY_NAME.get(_key(name))


def is_country(name: str) -> bool:
    """Tells whether `name` is a country's adjective or one of its unambiguous names."""
    return name in _BY_ADJECTIVE or (_key(name) in _BY_NAME and _key(name) not in _AMBIGUOUS)
