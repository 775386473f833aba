"""Finds the names in a question and in a passage, with the other names of their entities and how rare they are."""

import math
from collections.abc import Iterable, Iterator, Sequence, Set
from itertools import chain
from typing import NamedTuple

from msgspec.structs import replace

from kgcore.model.domain import PERSON
from kgcore.model.graph import Entity
from kgcore.query.question_terms import MOST_TERMS
from kgcore.record.excerpts import entity_as_entered
from kgcore.record.graph_reader import Graph
from kgcore.record.passages import Kind, Passage, passage_count, token
from kgcore.record.rows import Transaction
from kgcore.text.terms import IDLE_WORDS, link_key, terms
from kgcore.text.words import fold_word, split_words

MOST_NAMES, LONGEST_NAME = 20, 12
# A name links nothing once this many passages mention it. In a small workspace the share counts, within the bounds.
COMMON_NAME, COMMON_SHARE, NEVER_COMMON = 200, 0.04, 20
# Someone who writes names with capitals does not mean the film "Husband" by "her husband".
_IN_LOWER_CASE = 0.3


class Name(NamedTuple):
    """A name as it is written, with the keys of all the names of its entity. `rarity` is from 0 to 1."""

    written: str
    keys: frozenset[str]
    rarity: float
    # These map its tokens to the numbers of passages that mention it, and that are about it.
    mentions: dict[str, int]
    subjects: dict[str, int]


class Names:
    """If `limited`, an entity has only the other names that the user gave it, since any document may give the rest."""

    def __init__(self, graph: Graph, tx: Transaction, *, limited: bool) -> None:
        self._graph, self._tx, self._limited = graph, tx, limited
        self._common = min(COMMON_NAME, max(NEVER_COMMON, passage_count(tx) * COMMON_SHARE))

    def in_question(self, question: str) -> list[Name]:
        """Finds the longest runs of words that some passage is about, under any of its names."""
        runs = word_runs(question)
        entities = self._entities(runs.values())
        subjects = {text: self._tokens("subject", _keys(text, entities)) for text in runs.values()}
        counts = self._tx.passages.counts([*{*chain(*subjects.values())}], 1)
        found = [run for run, text in runs.items() if any(map(counts.__getitem__, subjects[text]))]
        longest = (run for run in found if not any(run != o and o[0] <= run[0] and run[1] <= o[1] for o in found))
        doubt = 1 if question[1:].islower() else _IN_LOWER_CASE
        names = self._looked_up([runs[run] for run in longest][:MOST_NAMES], entities)
        return [name._replace(rarity=name.rarity * doubt) if name.written.islower() else name for name in names]

    def bridges(self, passage: Passage, lines: Sequence[str], asked: Set[str]) -> list[tuple[Name, list[int]]]:
        """Returns the passage's rarest names that the question lacks, each with the numbers of its sentences."""
        whole = dict(passage.names.values())
        parts = {part: sentences for name, sentences in whole.items() for part in _parts(name)}
        places = {name: at for name, at in (parts | whole).items() if {*terms(name)} - asked}
        entities = self._entities(places.keys() & whole.keys())
        # Any word has a capital at the start of a sentence, so it is a name only if an entity or a subject has it too.
        sure = {name for name, at in whole.items() if " " in name or not all(lines[n].startswith(name) for n in at)}
        sure.update(entities)
        names = self._looked_up(places, entities)
        rare = (each for each in names if each.rarity and (each.subjects or each.written in sure))
        return [(name, places[name.written]) for name in sorted(rare, key=lambda name: -name.rarity)[:MOST_NAMES]]

    def _entities(self, names: Iterable[str]) -> dict[str, list[Entity]]:
        found = self._graph.named(names)
        return {name: [*map(self._as_entered, same)] for name, same in found.items()} if self._limited else found

    def _as_entered(self, entity: Entity) -> Entity:
        return entity_as_entered(self._tx, entity) if entity.edited else replace(entity, aliases=())

    def _looked_up(self, written: Iterable[str], entities: dict[str, list[Entity]]) -> list[Name]:
        keys = {name: _keys(name, entities) for name in written}
        tokens = {name: (self._tokens("name", each), self._tokens("subject", each)) for name, each in keys.items()}
        wanted = {each for pair in tokens.values() for each in chain(*pair)}
        counts, names = self._tx.passages.counts([*wanted], COMMON_NAME + 1), []
        for name, pair in tokens.items():
            mentions, subjects = ({each: counts[each] for each in kind if counts[each]} for kind in pair)
            rarity = max(0, 1 - math.log(max(sum(mentions.values()) - 1, 1), self._common))
            names.append(Name(name, keys[name], rarity, mentions, subjects))
        return names

    def _tokens(self, kind: Kind, keys: Iterable[str]) -> list[str]:
        return [token(self._tx.workspace, kind, key) for key in sorted(keys)]


def word_runs(question: str) -> dict[tuple[int, int], str]:
    """Returns each run of the question's words that could be a name, by its first word and the one after its last."""
    words, gaps = (parts[:MOST_TERMS] for parts in split_words(question))
    idle = [fold_word(word) in IDLE_WORDS and not (len(word) > 1 and word.isupper()) for word in words]
    return {
        (start, end): words[start] + "".join(gaps[at] + words[at] for at in range(start + 1, end))
        for start in range(len(words))
        for end in range(start + 1, min(start + LONGEST_NAME, len(words)) + 1)
        if not all(idle[start:end])
    }


def _parts(name: str) -> Iterator[str]:
    """Yields the starts and ends of a name that may be names too, as "Mira Oss" in "Director Mira Oss"."""
    words = name.split()
    for size in range(2, min(len(words), 6)):
        for part in (words[:size], words[-size:]):
            if part[0].istitle() and part[-1].istitle():
                yield " ".join(part)


def _keys(name: str, entities: dict[str, list[Entity]]) -> frozenset[str]:
    """Returns the name's key, with those of its entity's other names if it names only one. That follows merges."""
    own, found = link_key(name), entities.get(name, [])
    keys = {*map(link_key, (found[0].name, *found[0].aliases))} if len(found) == 1 else set()
    if keys and found[0].family == PERSON:
        # A bare surname or given name may be anyone's.
        keys -= {word for key in keys if " " in key for word in key.split()}
    return frozenset(keys if own in keys else [own])
