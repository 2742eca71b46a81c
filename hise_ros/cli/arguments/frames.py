"""The commands that run over a source's frames."""

from __future__ import annotations

from pathlib import Path

from hise_ros.cli.options import OUT, Commands, add_command
from hise_ros.settings.camera import Reading
from hise_ros.settings.method import Method, RegionMethod, Selection
from hise_ros.settings.objects import Ignoring, ObjectChoice


def add_commands(commands: Commands) -> None:
    demo = add_command(
        commands, "demo", "demo", "Run on a built-in real frame and write a picture", Method
    )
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
        sub = add_command(commands, name, "propose", about, *groups, Reading, max_proposals=count)
        sub.add_argument("--out", type=Path, required=True, metavar="PATH", help=OUT)
        formats = ("overlay", "bag", *("hierarchy",) * (name == "regions"))
        sub.add_argument("--format", choices=formats, help="what the folder holds (overlay)")

    about = "Recall tables and plots, on the test split if there is one"
    evaluate = add_command(
        commands, "evaluate", "evaluate", about, Method, Selection, Reading, max_proposals=1000
    )
    scored = evaluate.add_mutually_exclusive_group()
    scored.add_argument(
        "--method", choices=("hise", "regions"), default="hise", help="what to score"
    )
    scored.add_argument("--results", type=Path, metavar="JSON", help="score this COCO file instead")
    evaluate.add_argument("--out", type=Path, help="a folder for the table, JSON and plots")

    convert = add_command(commands, "convert", "convert", "Write a source as a rosbag2", Reading)
    convert.add_argument("bag", type=Path, metavar="BAG", help="the folder to write")
    add_command(
        commands,
        "info",
        "info",
        "Say how many frames a source has, and whether with depth",
        Reading,
    )
