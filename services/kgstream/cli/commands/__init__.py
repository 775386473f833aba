"""The commands. Importing a module registers its commands, in the order that `kgstream --help` lists them.

The help imports every module here, so each must import anything slow inside the function that needs it.
"""

from importlib import import_module

from kgstream.cli.parser import COMMANDS as COMMANDS

_MODULES = "extract evaluate documents report query edits export_import servers domains doctor installation"

for _name in _MODULES.split():
    import_module(f"{__name__}.{_name}")
