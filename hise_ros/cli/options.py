"""The command line's options. Those that are settings come from their declarations."""

from __future__ import annotations

from argparse import ArgumentParser, ArgumentTypeError, Namespace
from functools import partial
from typing import Any, TypeVar

from hise_ros.errors import InputError
from hise_ros.settings.batch import Window
from hise_ros.settings.camera import Reading
from hise_ros.settings.declaring import Group, Setting, parse_setting

Commands = Any  # argparse keeps the type of `add_subparsers()` private.
Settings = TypeVar("Settings", bound=Group)

SOURCE = "a frame folder, a bag, nyu_depth_v2_labeled.mat, a SUN or TUM RGB-D folder, or an image"
OUT = "a .json file of COCO results, an .mcap file of topics, or a folder for what --format says"


def add_command(
    commands: Commands, name: str, module: str, about: str, *groups: type[Group], **defaults: Any
) -> ArgumentParser:
    """A subcommand that `hise_ros.cli.<module>.run` carries out.

    With `Reading` it takes a source, and with `Window` as well any number of them.
    """
    sub = commands.add_parser(name, help=about, description=about)
    sub.set_defaults(command=name, module=module)
    if Reading in groups:
        several = Window in groups
        kinds = SOURCE + "; or a folder to search for such sources" * several
        sub.add_argument("source", nargs="+" if several else None, metavar="SOURCE", help=kinds)
    if name != "info":
        sub.add_argument("--overwrite", action="store_true", help="replace an earlier output")
    for group in groups:
        _add_settings(sub, group, defaults)
    return sub


def _add_settings(parser: ArgumentParser, group: type[Group], defaults: dict[str, Any]) -> None:
    section = parser.add_argument_group(group.title)
    for setting in group.describe():
        name, default, about, _, choices = setting
        default = defaults.get(name, default)
        how: dict[str, Any] = {"type": type(default), "choices": [c for c in choices if c] or None}
        if isinstance(default, bool):
            how = {"action": "store_true"}
        elif isinstance(default, tuple):
            how = {"type": partial(_parse, setting), "metavar": "N,N,..."}
        shown = f" ({default})" if default else ""
        section.add_argument(
            "--" + name.replace("_", "-"), default=default, help=about + shown, **how
        )


def _parse(setting: Setting, text: str) -> Any:
    try:
        return parse_setting(setting, text)
    except InputError as error:
        raise ArgumentTypeError(error) from error


def settings_from(options: Namespace, group: type[Settings]) -> Settings:
    return group(**{setting.name: getattr(options, setting.name) for setting in group.describe()})
