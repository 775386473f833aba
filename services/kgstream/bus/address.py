"""Finds the broker: the one in the settings, or else the one that `kgstream up` recorded in the data folder."""

from collections.abc import Iterator
from contextlib import contextmanager

from filelock import FileLock, Timeout

from kgcore.errors import Conflict, Unavailable
from kgstream.settings import Settings

# `up` holds the lock, records its broker's URL, and makes the third file if it started that broker itself.
_LOCK, _URL, _OWN = "broker.lock", "broker.url", "broker.own"


def _recorded(settings: Settings, name: str) -> bool:
    """A killed `up` leaves its files behind, so only its lock shows that they are current."""
    if not (settings.data_dir / name).exists():
        return False
    try:
        with FileLock(settings.data_dir / _LOCK, timeout=0.1):
            return False
    except Timeout:
        return True


def runs_own_broker(settings: Settings) -> bool:
    """Whether `kgstream up` is running a broker that it started itself, in this data folder."""
    return _recorded(settings, _OWN)


def broker_url(settings: Settings) -> str | None:
    return settings.nats_url or ((settings.data_dir / _URL).read_text() if _recorded(settings, _URL) else None)


def required_broker_url(settings: Settings) -> str:
    if url := broker_url(settings):
        return url
    raise Unavailable("no_broker", "No broker is known. Set KGSTREAM_NATS_URL, or start `kgstream up` in this folder.")


@contextmanager
def sole_owner(settings: Settings) -> Iterator[None]:
    """Takes the lock that lets only one process run a broker on the data folder."""
    try:
        lock = FileLock(settings.data_dir / _LOCK).acquire(timeout=1)
    except Timeout:
        raise Conflict("already_up", f"`kgstream up` is already running on {settings.data_dir}.") from None
    with lock:
        _forget_broker(settings)
        try:
            yield
        finally:
            _forget_broker(settings)


def _forget_broker(settings: Settings) -> None:
    for name in (_URL, _OWN):
        (settings.data_dir / name).unlink(missing_ok=True)


def record_broker(settings: Settings, url: str) -> None:
    if settings.nats_url is None:
        (settings.data_dir / _OWN).touch()
    draft = settings.data_dir / f"{_URL}.new"
    # The URL may hold a password.
    draft.touch(mode=0o600)
    draft.write_text(url)
    draft.replace(settings.data_dir / _URL)
