"""Everything on one host: a broker, one replica of each service, and the gateway."""

import asyncio
import os
import sys
from collections.abc import Callable
from contextlib import AsyncExitStack

from pydantic import SecretStr

from kgcore.engine import Engine
from kgcore.errors import Problem, Unavailable
from kgcore.urls import redact_url
from kgstream.bus.address import record_broker, sole_owner
from kgstream.bus.connection import connect
from kgstream.bus.replicas import ReplicaRegistry
from kgstream.bus.subjects import SERVICES
from kgstream.host.nats_server import USUAL_PORT, free_port, local_nats
from kgstream.host.supervisor import Supervised
from kgstream.settings import Settings


async def up(settings: Settings, nats_port: int | None, stopping: asyncio.Event, tell: Callable[[str], None]) -> None:
    """Runs until `stopping` is set. It waits for Neo4j, but raises if another store or the model cannot be used."""
    async with AsyncExitStack() as stack:
        stack.enter_context(sole_owner(settings))
        tell("Starting the services.")
        url = settings.nats_url
        if url is None:
            url = await stack.enter_async_context(local_nats(settings, nats_port or free_port(USUAL_PORT)))
        bus = await stack.enter_async_context(connect(settings, url))
        await bus.provision(update=True)
        record_broker(settings, url)
        await _check_parts(settings)

        env = _environment(settings) | {"KGSTREAM_NATS_URL": url, "KGSTREAM_HEALTH_PORT": "0"}
        if "http_port" not in settings.model_fields_set:
            env["KGSTREAM_HTTP_PORT"] = str(free_port(settings.http_port))
        commands = {"gateway": ["serve"]} | {service: ["run", service] for service in SERVICES}
        children = {
            name: Supervised(name, [sys.executable, "-m", "kgstream", *command], env)
            for name, command in commands.items()
        }
        for child in children.values():
            await stack.enter_async_context(child)
        stack.push_async_callback(lambda: asyncio.gather(*(child.stop() for child in children.values())))

        registry, told = ReplicaRegistry(bus), None
        while not stopping.is_set() and (problem := await _blocking_problem(registry)):
            if not told and (failed := [name for name, child in children.items() if child.exits]):
                raise Unavailable("service_failed", f"The {failed[0]} did not start; its message is above.")
            if problem.code not in ("no_replica", told):
                told = problem.code
                tell(f"kgstream has started, and waits. {problem.message}")
            await asyncio.sleep(0.2)
        if not stopping.is_set():
            tell(f"kgstream is up. Publish to kg.ingest at {redact_url(url)}, or run `kgstream submit FILE`.")
        await stopping.wait()


async def _blocking_problem(registry: ReplicaRegistry) -> Problem | None:
    try:
        return (await registry.load()).blocking_problem()
    except Unavailable as error:
        return error.problem


async def _check_parts(settings: Settings) -> None:
    async with Engine(settings) as engine:
        try:
            await asyncio.to_thread(lambda: engine.store.ping())
        except Unavailable as error:
            # Neo4j takes a while to start, and the services wait for it.
            if not (settings.neo4j_url and _may_be_starting(error.__cause__)):
                raise
        if engine.client:
            await engine.client.probe()
        await engine.strategy(engine.default_strategy).prepare()


def _may_be_starting(cause: BaseException | None) -> bool:
    """A wrong password or a malformed URL is not worth waiting for."""
    from neo4j.exceptions import ServiceUnavailable, SessionExpired, TransientError

    return isinstance(cause, (ServiceUnavailable, SessionExpired, TransientError))


def _environment(settings: Settings) -> dict[str, str]:
    """Settings reach the children as variables, since other users can read a command line."""
    given = {name: getattr(settings, name) for name in settings.model_fields_set}
    return os.environ | {
        f"KGSTREAM_{name.upper()}": value.get_secret_value() if isinstance(value, SecretStr) else str(value)
        for name, value in given.items()
        if value is not None
    }
