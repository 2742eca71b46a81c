"""The command line's arguments. Each module here declares some commands, and imports little."""

from __future__ import annotations

import pkgutil
import re
from argparse import ArgumentParser, Namespace
from collections.abc import Sequence
from importlib import import_module


def parse(arguments: Sequence[str]) -> Namespace:
    # argparse would take a list such as -1,0,2 for an option. With a space before it, it does not.
    spaced = [f" {each}" if re.fullmatch(r"-[\d.]+[, ].*", each) else each for each in arguments]
    return _build_parser().parse_args(spaced)


def _build_parser() -> ArgumentParser:
    parser = ArgumentParser("hise", description="Find objects of any class in RGB-D frames.")
    commands = parser.add_subparsers(required=True, metavar="COMMAND")

    for module in pkgutil.iter_modules(__path__):
        import_module(f"{__name__}.{module.name}").add_commands(commands)
    return parser
