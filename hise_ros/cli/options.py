"""The command line's options. Those that are settings come from their declarations."""

from __future__ import annotations

import re
from argparse import ArgumentParser, ArgumentTypeError, Namespace
from collections.abc import Sequence
from functools import partial
from pathlib import Path
from typing import Any, TypeVar

from hise_ros.errors import InputError
from hise_ros.settings import (
    PRESETS,
    Group,
    Ignoring,
    Method,
    ObjectChoice,
    Reading,
    RegionMethod,
    Selection,
    Setting,
    Training,
    parse_setting,
)

Settings = TypeVar("Settings", bound=Group)

SOURCE = "a frame folder, a bag, nyu_depth_v2_labeled.mat, a SUN RGB-D folder or a colour image"
OUT = "a .json file for COCO results, or else a folder for what --format says"


def parse(arguments: Sequence[str]) -> Namespace:
    # argparse would take a list such as -1,0,2 for an option. With a space before it, it does not.
    spaced = [f" {each}" if re.fullmatch(r"-[\d.]+[, ].*", each) else each for each in arguments]
    return _build_parser().parse_args(spaced)


def _build_parser() -> ArgumentParser:
    parser = ArgumentParser("hise", description="Find objects of any class in RGB-D frames.")
    commands = parser.add_subparsers(required=True, metavar="COMMAND")

    def command(
        name: str, module: str, about: str, *groups: type[Group], **defaults: Any
    ) -> ArgumentParser:
        sub = commands.add_parser(name, help=about, description=about)
        sub.set_defaults(command=name, module=module)
        if Reading in groups:
            sub.add_argument(
                "source", nargs="+" if name == "train" else None, metavar="SOURCE", help=SOURCE
            )
        if name != "info":
            sub.add_argument("--overwrite", action="store_true", help="replace an earlier output")
        for group in groups:
            _add_settings(sub, group, defaults)
        return sub

    demo = command("demo", "demo", "Run on a built-in real frame and write a picture", Method)
    demo.add_argument("--out", type=Path, help="the picture (hise_demo.png, or the next free name)")

    for name, about, groups, count in (
        ("propose", "Ranked boxes and masks for every frame", (Method, Selection), 1000),
        ("regions", "Candidate regions for every frame", (RegionMethod, Selection), 750),
        (
            "objects",
            "Disjoint objects with 3D boxes and ids",
            (Method, Selection, ObjectChoice, Ignoring),
            100,
        ),
    ):
        sub = command(name, "propose", about, *groups, Reading, max_proposals=count)
        sub.add_argument("--out", type=Path, required=True, metavar="PATH", help=OUT)
        formats = ("overlay", "bag", *("hierarchy",) * (name == "regions"))
        sub.add_argument("--format", choices=formats, help="what the folder holds (overlay)")

    about = "Recall tables and plots, on the test split if there is one"
    evaluate = command(
        "evaluate", "evaluate", about, Method, Selection, Reading, max_proposals=1000
    )
    scored = evaluate.add_mutually_exclusive_group()
    scored.add_argument(
        "--method", choices=("hise", "regions"), default="hise", help="what to score"
    )
    scored.add_argument("--results", type=Path, metavar="JSON", help="score this COCO file instead")
    evaluate.add_argument("--out", type=Path, help="a folder for the table, JSON and plots")

    about = "Fine-tune or train every learned part, on the train split if there is one"
    train = command("train", "train", about, Training, Reading)
    train.add_argument("--out", type=Path, required=True, metavar="MODEL", help="the model file")
    start = train.add_mutually_exclusive_group()
    start.add_argument("--model", help="fine-tune this model, and not the shipped one")
    start.add_argument("--from-scratch", action="store_true", help="begin from an ImageNet encoder")
    train.add_argument(
        "--presets", nargs="+", choices=PRESETS, default=PRESETS, help="those to fit (all)"
    )
    train.add_argument(
        "--degrees", nargs="+", type=int, metavar="K", help="the default preset's tree"
    )

    convert = command("convert", "convert", "Write a source as a rosbag2", Reading)
    convert.add_argument("bag", type=Path, metavar="BAG", help="the folder to write")
    command("info", "info", "Say how many frames a source has, and whether with depth", Reading)
    return parser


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
