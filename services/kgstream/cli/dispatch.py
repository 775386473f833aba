"""Runs a command's handler, and turns what goes wrong into one plain line."""

import asyncio
import logging
import os
import signal
import sys
import threading
from argparse import Namespace
from collections.abc import Awaitable, Callable
from importlib import import_module
from types import FrameType

from kgcore.errors import KgError, Rejected
from kgcore.model.run import DEFAULT_WORKSPACE, Options
from kgstream.api import AsyncKnowledgeGraph
from kgstream.cli.arguments import SETTINGS
from kgstream.cli.terminal import TerminalLog, warn

# A handler returns whether everything succeeded, or None if it can only succeed or raise.
Handler = Callable[[AsyncKnowledgeGraph, Namespace], Awaitable[bool | None]]

_WINDING_UP_SECONDS = 3


def dispatch(arguments: Namespace) -> int:
    logging.basicConfig(handlers=[TerminalLog()], level=logging.WARNING, format="%(message)s")
    module, function = arguments.handler.split(".")
    handler: Handler = getattr(import_module(f"kgstream.cli.{module}"), function)
    try:
        _require_text(arguments)
        return 1 if asyncio.run(_run(handler, arguments)) is False else 0
    except KgError as error:
        warn(f"error: {error}")
    except BrokenPipeError:
        # The reader, such as `head`, has had enough. Python would complain again when it flushes at exit.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
    except OSError as error:
        warn(f"error: {error.strerror}: {error.filename}" if error.filename else f"error: {error}")
    return 1


async def _run(handler: Handler, arguments: Namespace) -> bool | None:
    if not arguments.handler.startswith("serving."):
        _bound_interruption()
    settings = {name: getattr(arguments, name) for name in SETTINGS if name in arguments}
    async with AsyncKnowledgeGraph(getattr(arguments, "workspace", DEFAULT_WORKSPACE), **settings) as graph:
        return await handler(graph, arguments)


def _bound_interruption() -> None:
    """Ctrl-C cancels the command, but not work in a thread, such as a reindex. The stores outlive an abrupt end."""
    cancel = signal.getsignal(signal.SIGINT)
    if not callable(cancel):
        return

    def interrupted(number: int, frame: FrameType | None) -> None:
        deadline = threading.Timer(_WINDING_UP_SECONDS, os._exit, [130])
        deadline.daemon = True
        deadline.start()
        cancel(number, frame)

    signal.signal(signal.SIGINT, interrupted)


def _require_text(arguments: Namespace) -> None:
    """Paths may hold bytes that are no text; nothing else may."""
    for name, value in vars(arguments).items():
        if name not in ("paths", "folder", "file", "output", "gold"):
            try:
                "".join(map(str, value if isinstance(value, list) else [value])).encode()
            except UnicodeEncodeError:
                raise Rejected("bad_argument", f"The argument {name!r} is not valid text.") from None


def options_of(arguments: Namespace) -> Options:
    return Options(**{name: getattr(arguments, name) for name in Options.__struct_fields__})
