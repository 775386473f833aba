"""The `kgstream` command. Nothing heavy is imported until the arguments have been parsed."""

import gc
import os
import sys

from kgstream.cli.commands import COMMANDS
from kgstream.cli.parser import build_parser, take_settings


def main() -> None:
    # Otherwise pydantic reads the metadata of every installed package, to look for plugins.
    os.environ.setdefault("PYDANTIC_DISABLE_PLUGINS", "1")
    # Otherwise NumPy starts a thread for each core, and they spin although no matrix here is large.
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    # httpx imports its own command, with rich, click and pygments, unless that import fails.
    sys.modules.setdefault("httpx._main", None)  # type: ignore[arg-type]
    try:
        settings, rest = take_settings(sys.argv[1:])
        parser = build_parser([each for each in COMMANDS if each.name.split()[:1] == rest[:1]] or COMMANDS)
        arguments = vars(parser.parse_args(rest))
        if arguments.pop("version"):
            from importlib.metadata import version

            print(f"kgstream {version('kgstream')}")
        elif command := arguments.pop("command", None):
            # Imports make many objects and no garbage, so collecting during them, or at exit, only takes time.
            gc.disable()
            from kgstream.cli.dispatch import dispatch

            gc.freeze()
            gc.enable()
            status = dispatch(command, arguments, settings)
            gc.freeze()
            sys.exit(status)
        else:
            parser.print_help()
            sys.exit(2)
    except KeyboardInterrupt:
        sys.exit(130)
