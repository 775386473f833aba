"""Purges without a broker. A note in the data folder outlives a failure, so that a later command finishes the purge."""

import asyncio
import logging
import time
from contextlib import suppress
from pathlib import Path

from msgspec import Struct, msgpack

from kgcore.engine import Engine
from kgcore.errors import KgError, Rejected, Unavailable
from kgcore.file_lock import hold_lock, try_lock
from kgcore.llm.answers import forget_until
from kgcore.model.run import Run
from kgcore.runs import document_actions
from kgcore.runs.cancellation import document_key
from kgstream.jobs.spool import write_durably
from kgstream.settings import Settings

log = logging.getLogger(__name__)


class _Note(Struct, array_like=True):
    request: Run
    asked: float
    steps_done: int = 0


async def purge(engine: Engine, settings: Settings, request: Run) -> None:
    note = settings.data_dir / "purges" / f"{document_key(request.workspace, request.document)}.note"
    try:
        async with hold_lock(note.with_suffix(".lock")):
            await asyncio.to_thread(write_durably, note, msgpack.encode(_Note(request, time.time())))
            await _finish(engine, settings, note)
    except OSError as error:
        message = f"The purge cannot be noted in {note.parent} (KGSTREAM_DATA_DIR): {error.strerror}."
        raise Unavailable("graph_unavailable", message) from None


async def finish_purges(engine: Engine, settings: Settings) -> None:
    """Tries again the purges that failed or were interrupted, and warns of those that still fail."""
    for note in list((settings.data_dir / "purges").glob("*.note")):
        try:
            with try_lock(note.with_suffix(".lock")) as abandoned:
                if abandoned and note.exists():
                    await _finish(engine, settings, note)
        except (KgError, OSError) as error:
            log.warning("%s", error)


async def _finish(engine: Engine, settings: Settings, note: Path) -> None:
    noted = msgpack.decode(await asyncio.to_thread(note.read_bytes), type=_Note)
    request = noted.request
    try:
        await asyncio.to_thread(document_actions.record, engine, "purge", request)
        for step in document_actions.erasure_steps(engine, request, noted.asked)[noted.steps_done :]:
            await step()
            noted.steps_done += 1
            # A purge frees room, so a full disk must not stop it.
            with suppress(OSError):
                await asyncio.to_thread(write_durably, note, msgpack.encode(noted))
    except Unavailable as error:
        message = f"The purge of {request.document!r} is not finished, and the next command tries again. {error}"
        raise Unavailable(error.problem.code, message) from None
    except Rejected:
        await asyncio.to_thread(note.unlink)
        raise
    await _forget_in_stopped_broker(settings, request, noted.asked)
    await asyncio.to_thread(note.unlink)


async def _forget_in_stopped_broker(settings: Settings, request: Run, asked: float) -> None:
    """Starts the data folder's own broker for a moment, if `kgstream up` has ever made one.

    It holds the titles in events, and the answers of earlier releases and of replicas that use another data folder.
    """
    from kgstream.host.nats_server import free_port, local_nats, store_dir

    if not await asyncio.to_thread(store_dir(settings).exists):
        return
    from kgstream.bus.address import sole_owner
    from kgstream.bus.bucket_answers import BucketAnswers
    from kgstream.bus.connection import connect
    from kgstream.bus.titles import erase_titles

    with sole_owner(settings):
        async with local_nats(settings, free_port()) as url, connect(settings, url) as bus:
            await bus.provision()
            await forget_until(BucketAnswers(bus), request, asked)
            await erase_titles(bus, request)
