"""Decides which names are one entity, across documents.

1. A name is a `marked_key`, a family and a scope. Mentions of one name are one entity. The scope is the whole
   workspace, or one document (for a bare surname), or one split.
2. A name with accents joins its plain form, unless that has another spelling with accents.
3. A stated alias joins the name that states it, unless another name states it too, or the shorter of the two stands
   for several longer names, or the two are near namesakes. Aliases link plain forms, so rival spellings block them too.
4. The user's merges then join whole groups, in the order in which they were made.
5. A group is known by its root, and is an entity while a document uses, or the user created, one of its names.
"""

from collections.abc import Iterable, Iterator, Mapping
from hashlib import blake2b
from itertools import chain

import msgspec

from kgcore.model.domain import ORGANIZATION, PERSON, TIME
from kgcore.model.record import Mention
from kgcore.text.folding import fold
from kgcore.text.frozen_lexicon import ARTICLES, BODIES, BODY_WORDS, PARTIES, RELATIVE_TIME
from kgcore.text.marks import unmarked
from kgcore.text.name_conflicts import conflicting
from kgcore.text.names import marked_key
from kgcore.text.words import folded_words

# The scope, the family and the key, joined by tabs. Folding removes any tab from the family and the key.
Name = str


def digest(*parts: str, size: int = 12) -> str:
    return blake2b("\0".join(parts).encode(errors="surrogatepass"), digest_size=size).hexdigest()


def make_name(spelling: str, family: str, scope: str = "") -> Name:
    return f"{scope}\t{fold(family)}\t{marked_key(spelling, family)}"


def plain_name(name: Name) -> Name:
    return name if name.isascii() else _respelled(name, unmarked(spelling_in(name)))


def _respelled(name: Name, spelling: str) -> Name:
    return name.removesuffix(spelling_in(name)) + spelling


def scope_of(name: Name) -> str:
    return name.partition("\t")[0]


def family_in(name: Name) -> str:
    return name.split("\t")[1]


def spelling_in(name: Name) -> str:
    return name.rpartition("\t")[2]


def document_scope(document: str) -> str:
    return digest(document)


def split_scope(edit: int) -> str:
    return f"split {edit}"


def pair_scope(one: Name, other: Name) -> str:
    return "pair " + digest(*sorted((one, other)))


def name_of(mention: Mention, document: str) -> Name:
    if mention.sense:
        return make_name(f"{mention.name} ({mention.sense})", mention.family, document_scope(document))
    if not is_local(mention.name, mention):
        return make_name(mention.name, mention.family)
    # Every project has its own "Technical Steering Committee (TSC)", so only a longer name tells which it is.
    shortest = len(mention.name) * is_body(mention.name, mention.family)
    if shared := [alias for alias in mention.stated_aliases if len(alias) > shortest and not is_local(alias, mention)]:
        return max((make_name(alias, mention.family) for alias in shared), key=_length)
    return make_name(mention.name, mention.family, document_scope(document))


def stated_names(mention: Mention, name: Name) -> list[Name]:
    """Returns the stated aliases by which other documents may join a mention whose name is `name`."""
    if not mention.stated_aliases or scope_of(name):
        return []
    aliases = (
        make_name(alias, mention.family)
        for alias in mention.stated_aliases
        if fold(alias) and not is_local(alias, mention) and not _near_namesakes(mention.name, alias)
    )
    return [alias for alias in aliases if plain_name(alias) != plain_name(name)]


def is_local(spelling: str, mention: Mention) -> bool:
    return fold(spelling) in map(fold, mention.local_names) or _needs_context(spelling, mention.family)


def _needs_context(name: str, family: str) -> bool:
    """Whether the name is a party's role, a firm's body or a relative time, and so differs in each document."""
    parts = [word for word in folded_words(name) if word not in ARTICLES]
    if family == TIME:
        return bool(parts) and (RELATIVE_TIME.issuperset(parts) or parts[-1] == "ago")
    party = family in (PERSON, ORGANIZATION, "party") and len(parts) == 1 and parts[0] in PARTIES
    return party or is_body(name, family)


def is_body(name: str, family: str) -> bool:
    parts = set(folded_words(name)) - ARTICLES
    return family == ORGANIZATION and parts <= BODY_WORDS and not parts.isdisjoint(BODIES)


def _near_namesakes(name: str, alias: str) -> bool:
    """Whether the names conflict but are otherwise alike. "Germany" for West Germany holds in one text only."""
    mine, theirs = ({word for word in folded_words(each) if not word.isdigit()} for each in (name, alias))
    return len(mine - theirs) <= 1 and len(theirs - mine) <= 1 and conflicting(name, alias, frozen=True)


class NameState(msgspec.Struct, omit_defaults=True):
    """Everything that decides which entity a name belongs to. Counts are of mentions, and lists hold edit numbers."""

    uses: int = 0
    # The aliases that this name states, and the names that state it as an alias.
    states: dict[Name, int] = {}
    stated_by: dict[Name, int] = {}
    # The spellings with accents of this plain name, counted in mentions, stated aliases and edits.
    spellings: dict[Name, int] = {}
    # Each is (edit, survivor, other).
    merges: list[tuple[int, Name, Name]] = []
    created: list[int] = []
    deleted: list[int] = []
    # How many edits are anchored to it, and how many of those change or delete a relation.
    edits: int = 0
    rules: int = 0
    # The root of its entity, or None if it belongs to none.
    root: Name | None = None

    @property
    def needed(self) -> bool:
        return bool(self.uses or self.states or self.stated_by or self.spellings or self.edits)

    def partners(self) -> Iterator[Name]:
        """Yields the names that this one may be joined to. An alias that several names state is joined to none."""
        yield from self.states
        if len(self.spellings) == 1:
            yield from self.spellings
        if len(self.stated_by) == 1:
            yield from self.stated_by
        for _, survivor, other in self.merges:
            yield from (survivor, other)


States = Mapping[Name, NameState]


def count_spellings(names: Iterable[Name], states: States, step: int) -> None:
    for name in names:
        if (plain := plain_name(name)) != name:
            spellings = states[plain].spellings
            spellings[name] = spellings.get(name, 0) + step
            if not spellings[name]:
                del spellings[name]


def joined(name: Name, states: States) -> Iterator[Name]:
    """Yields the names that are directly joined to this one. `states` must hold its plain form and partners."""
    state, plain = states[name], plain_name(name)
    if len(spellings := states[plain].spellings) == 1 and name in (plain, *spellings, _as_root(plain, states)):
        yield from (plain, *spellings)
    yield from (alias for alias in state.states if _owner(alias, states))
    if owner := _owner(name, states):
        yield owner
    for _, survivor, other in state.merges:
        yield from (survivor, other)


def find_roots(names: set[Name], states: States) -> dict[Name, Name | None]:
    """Returns the root of each name. `names` must hold every name that is `joined` to one of them."""
    stated: dict[Name, Name] = {}
    for name in names:
        plain = plain_name(name)
        spelling = plain if states[plain].spellings.keys() == {name} else name
        _follow_owners(spelling, states, stated)
        stated[name] = stated[spelling]

    merged: dict[Name, Name] = {}

    def root_of(name: Name) -> Name:
        root, passed = stated[name], []
        while root in merged:
            passed.append(root)
            root = merged[root]
        merged.update(dict.fromkeys(passed, root))
        return root

    for _, survivor, other in sorted({merge for name in names for merge in states[name].merges}):
        if (loser := root_of(other)) != (winner := root_of(survivor)):
            merged[loser] = winner

    shown = {name: root for name in names if not _deleted(states[name], states[root := root_of(name)])}
    alive = {root for name, root in shown.items() if states[name].uses or states[name].created}
    return {name: _as_root(shown[name], states) if shown.get(name) in alive else None for name in names}


def _as_root(name: Name, states: States) -> Name:
    """A root keeps the strokes of its only spelling, so that Tromsø has the id that format 1 gave it."""
    spellings = states[name].spellings
    return _respelled(name, fold(spelling_in(*spellings))) if len(spellings) == 1 else name


def _follow_owners(name: Name, states: States, roots: dict[Name, Name]) -> None:
    path: dict[Name, Name] = {}
    while name not in roots:
        if name in path:
            # Among names that state each other in a ring, the longest is the root.
            ring = list(path)[list(path).index(name) :]
            leader = max(ring, key=_length)
            roots[leader] = leader
            name, path = next(iter(path)), {}
        elif owner := _owner(name, states):
            path[name] = owner
            name = owner
        else:
            roots[name] = name
    for alias, owner in reversed(path.items()):
        root = roots[owner]
        # Roman numerals are known by their capitals, which folding took away.
        vetoed = root != owner and conflicting(spelling_in(alias).upper(), spelling_in(root).upper(), frozen=True)
        roots[alias] = alias if vetoed else root


def _owner(alias: Name, states: States) -> Name | None:
    stated_by = states[alias].stated_by
    if len(stated_by) != 1:
        return None
    (owner,) = stated_by
    if len(states[alias].spellings) > 1 or len(states[owner].spellings) > 1:
        return None
    short, long = sorted((alias, owner), key=_length)
    paired = chain(states[short].states, states[short].stated_by)
    return None if any(name != long and _length(name) > _length(short) for name in paired) else owner


def _deleted(state: NameState, root: NameState) -> bool:
    if not (state.deleted or root.deleted):
        return False
    return max(state.deleted + root.deleted) > max(state.created, default=0)


def _length(name: str) -> tuple[int, str]:
    return len(name), name
