"""The commands that run over a source's frames."""

from __future__ import annotations

from argparse import ArgumentParser
from pathlib import Path

from hise_ros.cli.options import OUT, Commands, add_command
from hise_ros.settings.batch import STORAGES, Cluster, Window
from hise_ros.settings.camera import Placing, Reading
from hise_ros.settings.method import Method, RegionMethod, Selection
from hise_ros.settings.objects import Ignoring, ObjectChoice

BATCH = (Reading, Window, Cluster)
OWN_FORMATS = {"regions": ("hierarchy",), "objects": ("clouds", "crops")}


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
            (Method, Selection, ObjectChoice, Ignoring, Placing),
            100,
        ),
    ):
        sub = add_command(commands, name, "propose", about, *groups, *BATCH, max_proposals=count)
        sub.add_argument("--out", type=Path, required=True, metavar="PATH", help=OUT)
        formats = ("overlay", "bag", *OWN_FORMATS.get(name, ()))
        sub.add_argument("--format", choices=formats, help="what the folder holds (overlay)")
        _add_storage(sub)

    about = "Recall tables and plots, on the test split if there is one"
    evaluate = add_command(
        commands, "evaluate", "evaluate", about, Method, Selection, *BATCH, max_proposals=1000
    )
    scored = evaluate.add_mutually_exclusive_group()
    scored.add_argument(
        "--method", choices=("hise", "regions"), default="hise", help="what to score"
    )
    scored.add_argument(
        "--results",
        type=Path,
        metavar="PATH",
        help="score this COCO file or bag of results instead",
    )
    evaluate.add_argument("--out", type=Path, help="a folder for the table, JSON and plots")

    convert = add_command(commands, "convert", "convert", "Write sources as one rosbag2", *BATCH)
    convert.add_argument("out", type=Path, metavar="BAG", help="a folder, or an .mcap file")
    _add_storage(convert)
    add_command(
        commands,
        "info",
        "info",
        "Say how many frames a source has, and whether with depth",
        Reading,
    )


def _add_storage(command: ArgumentParser) -> None:
    about = "how a bag's folder holds its messages (sqlite3, which Humble plays too)"
    command.add_argument("--storage", choices=STORAGES, help=about)
