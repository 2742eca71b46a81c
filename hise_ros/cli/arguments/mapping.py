"""hise map"""

from __future__ import annotations

from pathlib import Path

from hise_ros.cli.options import Commands, add_command
from hise_ros.settings.batch import Window
from hise_ros.settings.camera import Placing, Reading
from hise_ros.settings.mapping import MapLimit
from hise_ros.settings.method import Method
from hise_ros.settings.objects import Ignoring, ObjectChoice


def add_commands(commands: Commands) -> None:
    about = "Gather the objects of sources with poses into one map, in --fixed-frame"
    groups = Method, ObjectChoice, Ignoring, Placing, MapLimit, Reading, Window
    sub = add_command(commands, "map", "map", about, *groups, fixed_frame="map")
    sub.add_argument("--out", type=Path, required=True, metavar="PATH", help="the map's file")
    sub.add_argument("--extend", type=Path, metavar="MAP", help="start from this saved map")
