"""The `kgstream` command. Nothing heavy is imported until the arguments have been understood."""

import sys

from kgstream.cli.arguments import build_parser


def main() -> None:
    parser = build_parser()
    arguments = parser.parse_args()
    if "handler" not in arguments:
        parser.print_help()
        sys.exit(2)
    try:
        from kgstream.cli.dispatch import dispatch

        sys.exit(dispatch(arguments))
    except KeyboardInterrupt:
        sys.exit(130)
