from contextlib import AbstractAsyncContextManager

from kgcore.engine import Engine
from kgstream.broker_address import broker_url
from kgstream.desk.base import Desk
from kgstream.desk.local import local_desk


def open_desk(engine: Engine, *, lasting: bool = True) -> AbstractAsyncContextManager[Desk]:
    """A command's desk is not `lasting`: it neither takes up what a stopped gateway left, nor indexes meanwhile."""
    if url := broker_url(engine.settings):
        from kgstream.desk.broker import broker_desk

        return broker_desk(engine, url)
    return local_desk(engine, lasting=lasting)
