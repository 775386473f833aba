"""Saved model answers, so that a usable one is never paid for again.

Each is labelled with its group and its run, so that the answers about outdated text can be erased.
"""

import hashlib
import time
from collections.abc import Awaitable, Callable, Iterable
from typing import Protocol

import msgspec
from msgspec import msgpack

from kgcore.model.run import Manifest, Order, Run
from kgcore.model.text import Group

Test = Callable[[bytes], bool]
Make = Callable[[bytes | None], Awaitable[bytes]]

# No unlabelled value starts with this byte, since neither JSON nor MessagePack uses it.
_LABELLED = b"\xc1"
_TEXTS = "texts"
# The text before the latest keeps its answers too, so that undoing an edit or a mistaken upload costs nothing.
_TEXTS_KEPT = 2

_Texts = dict[frozenset[str], Order]


def request_key(request: object) -> str:
    """Returns a digest of the request, which must include everything that could change the answer."""
    return hashlib.sha256(msgspec.json.encode(request, order="deterministic")).hexdigest()


class SavedAnswers(Protocol):
    """Values are opaque bytes. A store that cannot be reached raises `Unavailable`."""

    async def get(self, workspace: str, document: str, key: str) -> bytes | None: ...

    async def put(self, workspace: str, document: str, key: str, answer: bytes, *, replace: bool = True) -> bool:
        """Saves a value durably. Without `replace`, it leaves an existing value alone and returns false."""

    async def obtain(self, workspace: str, document: str, key: str, usable: Test, make: Make) -> bytes:
        """Returns the saved value if it is `usable`, or else saves and returns what `make` makes of it.

        Among all the processes that share the store, one caller at a time makes a key's value, so a second caller
        waits and then finds it. A caller that dies loses its place.
        """

    async def forget(self, workspace: str, document: str, unwanted: Test) -> None:
        """Erases a document's `unwanted` values, also from the files."""


class _Entry(msgspec.Struct, frozen=True, array_like=True):
    answer: bytes
    group: str | None = None
    # This is the run that paid for the answer.
    run: str | None = None
    order: Order = Order()
    saved: float = msgspec.field(default_factory=time.time)

    def encode(self) -> bytes:
        return _LABELLED + msgpack.encode(self)


def _decode(value: bytes | None) -> _Entry:
    return msgpack.decode(value[1:], type=_Entry) if value and value[:1] == _LABELLED else _Entry(value or b"")


def group_digest(group: Group) -> str:
    return request_key([[part.line for part in parts] for parts in (group.context, group.sentences)])[:12]


class GroupAnswers:
    """The saved answers about one group, as one run may use them. A `fresh` run uses only those that it paid for."""

    def __init__(self, store: SavedAnswers, manifest: Manifest, group: Group) -> None:
        self._store, self._run, self._fresh = store, manifest.run, manifest.fresh
        self._document, self._group = (manifest.run.workspace, manifest.run.document), group_digest(group)

    async def get(self, key: str) -> bytes | None:
        entry = _decode(await self._store.get(*self._document, key))
        return entry.answer if self._may_use(entry) else None

    async def obtain(self, key: str, ask: Callable[[], Awaitable[bytes]], *, reuse: bool = True) -> tuple[bytes, bool]:
        """Returns the saved answer, or else asks for one and saves it. The flag says whether it asked."""
        paid = False

        def usable(value: bytes) -> bool:
            return reuse and self._may_use(entry := _decode(value)) and entry.group == self._group

        async def make(value: bytes | None) -> bytes:
            nonlocal paid
            # An answer that fits this group too gets its label, or it would be erased with the group that it came from.
            if reuse and self._may_use(entry := _decode(value)):
                return _Entry(entry.answer, self._group, entry.run, self._run.order).encode()
            paid = True
            return _Entry(await ask(), self._group, self._run.id, self._run.order).encode()

        return _decode(await self._store.obtain(*self._document, key, usable, make)).answer, paid

    async def withdraw(self, key: str) -> None:
        await self._store.put(*self._document, key, _Entry(b"", self._group, self._run.id, self._run.order).encode())

    def _may_use(self, entry: _Entry) -> bool:
        return bool(entry.answer) and (not self._fresh or entry.run == self._run.id)


async def forget_until(store: SavedAnswers, run: Run, asked: float = 0) -> None:
    """Erases all that a document has saved, except the answers of runs that are ordered after `run`.

    What was saved before the time `asked` goes too, since its order may come from a graph that has been replaced.
    """

    def unwanted(value: bytes) -> bool:
        return (entry := _decode(value)).order <= run.order or entry.saved < asked

    await store.forget(run.workspace, run.document, unwanted)


async def forget_outdated(store: SavedAnswers, run: Run, digests: Iterable[str]) -> None:
    """Records the groups of a committed text, and erases the answers about groups that no recent text has."""
    document, text = (run.workspace, run.document), frozenset(digests)
    if not text or await store.put(*document, _TEXTS, msgpack.encode({text: run.order}), replace=False):
        return

    def texts(value: bytes | None) -> _Texts:
        return msgpack.decode(value, type=_Texts) if value else {}

    def merged(value: bytes | None) -> _Texts:
        known = texts(value)
        known[text] = max(run.order, known.get(text, run.order))
        return dict(sorted(known.items(), key=lambda item: item[1])[-_TEXTS_KEPT:])

    async def make(value: bytes | None) -> bytes:
        return msgpack.encode(merged(value))

    kept = texts(await store.obtain(*document, _TEXTS, lambda value: texts(value) == merged(value), make))
    wanted = frozenset[str]().union(*kept)

    def outdated(value: bytes) -> bool:
        # A later run may still be under way.
        return (entry := _decode(value)).group is not None and entry.group not in wanted and entry.order <= run.order

    if len(kept) == _TEXTS_KEPT:
        await store.forget(*document, outdated)
