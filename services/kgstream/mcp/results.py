"""How a tool's values and errors reach the client."""

from collections.abc import Awaitable, Callable
from functools import wraps
from typing import Any, ParamSpec

import msgspec
from mcp.server.mcpserver.exceptions import ToolError

from kgcore.errors import KgError

P = ParamSpec("P")

Result = dict[str, Any]


def as_tool(function: Callable[P, Awaitable[Result]]) -> Callable[P, Awaitable[Result]]:
    @wraps(function)
    async def call(*args: P.args, **kwargs: P.kwargs) -> Result:
        try:
            return dict(msgspec.to_builtins(await function(*args, **kwargs)))
        except KgError as error:
            raise ToolError(f"{error} [{error.problem.code}]") from None

    return call
