"""Runs the gateway, or another ASGI application, as a server process."""

import signal
import socket
import sys
from contextlib import ExitStack

import uvicorn
from starlette.types import ASGIApp

from kgcore.errors import Unavailable
from kgstream.api import AsyncKnowledgeGraph
from kgstream.gateway.app import create_app
from kgstream.gateway.guard import check_binding
from kgstream.settings import Settings

_GRACE_SECONDS = 5


async def serve(graph: AsyncKnowledgeGraph) -> None:
    """Serves every workspace until SIGINT or SIGTERM."""
    with listen(graph.settings) as listener:
        await graph.start_serving()
        await serve_app(create_app(graph), listener, "Explorer and HTTP API: {}")


async def serve_app(app: ASGIApp, listener: socket.socket, announcement: str) -> None:
    config = uvicorn.Config(
        app,
        log_config=None,
        access_log=False,
        server_header=False,
        ws="none",
        timeout_graceful_shutdown=_GRACE_SECONDS,
    )
    server = uvicorn.Server(config)
    with ExitStack() as restoring:
        # Uvicorn raises its signal again once it has stopped, which would end the process before its jobs are saved.
        for number in (signal.SIGINT, signal.SIGTERM):
            restoring.callback(signal.signal, number, signal.signal(number, server.handle_exit))
        print(announcement.format(_url(listener)), file=sys.stderr, flush=True)
        await server.serve([listener])


def listen(settings: Settings) -> socket.socket:
    check_binding(settings)
    host, port = settings.http_host, settings.http_port
    try:
        listener = socket.create_server((host, port), family=socket.AF_INET6 if ":" in host else socket.AF_INET)
    except OSError as error:
        raise Unavailable(
            "cannot_listen", f"Cannot listen: {error.strerror}. Change KGSTREAM_HTTP_PORT or KGSTREAM_HTTP_HOST."
        ) from None
    # Connections inherit this. Without it, each reply waits 40 ms between its headers and its body.
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    return listener


def _url(listener: socket.socket) -> str:
    host, port = listener.getsockname()[:2]
    host = {"0.0.0.0": "127.0.0.1", "::": "::1"}.get(host, host)
    return f"http://[{host}]:{port}" if ":" in host else f"http://{host}:{port}"
