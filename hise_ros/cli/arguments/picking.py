"""The commands for what an arm needs besides the list of objects."""

from __future__ import annotations

from argparse import ArgumentTypeError
from functools import partial
from pathlib import Path

from hise_ros.cli.arguments.frames import BATCH
from hise_ros.cli.options import Commands, add_command
from hise_ros.settings.camera import Placing
from hise_ros.settings.method import Method


def add_commands(commands: Commands) -> None:
    about = "The floor, tables and shelves in every frame, with their planes and outlines"
    supports = add_command(commands, "supports", "picking", about, Method, Placing, *BATCH)
    supports.add_argument("--out", type=Path, required=True, help="a .json file")
    supports.set_defaults(format=None)

    about = "The mask, 3D box and points of the object at a pixel or in a box"
    prompt = add_command(commands, "prompt", "picking", about, Method, Placing, *BATCH)
    for name, metavar in (("point", "X,Y"), ("box", "X0,Y0,X1,Y1")):
        parse, about = partial(_numbers, metavar), "in pixels; may be repeated"
        prompt.add_argument(
            f"--{name}", action="append", default=[], type=parse, metavar=metavar, help=about
        )
    about = "a detector's COCO results: each box is a prompt for its frame, and keeps its fields"
    prompt.add_argument("--results", type=Path, metavar="JSON", help=about)
    about = "a .json file of COCO results, or a folder for what --format says"
    prompt.add_argument("--out", type=Path, required=True, metavar="PATH", help=about)
    formats = ("overlay", "clouds", "crops")
    prompt.add_argument("--format", choices=formats, help="what the folder holds (overlay)")


def _numbers(pattern: str, text: str) -> tuple[float, ...]:
    try:
        numbers = tuple(map(float, text.replace(",", " ").split()))
    except ValueError:
        numbers = ()
    if len(numbers) != len(pattern.split(",")):
        raise ArgumentTypeError(f"expected {pattern}, not {text.strip()!r}")
    return numbers
