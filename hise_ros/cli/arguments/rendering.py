"""The command that makes labelled frames."""

from __future__ import annotations

from pathlib import Path

from hise_ros.cli.options import Commands, add_command
from hise_ros.settings.rendering import SCENE_SHARES, Rendering


def add_commands(commands: Commands) -> None:
    about = "Render labelled frames of made-up scenes, or carry on with an interrupted folder"
    render = add_command(commands, "render", "render", about, Rendering)
    render.add_argument("--out", type=Path, required=True, metavar="DIR", help="the frame folder")
    render.add_argument(
        "--scenes",
        nargs="+",
        default=[],
        metavar="KIND",
        help=f"of {', '.join(SCENE_SHARES)} (all)",
    )
    render.add_argument("--meshes", type=Path, metavar="DIR", help="your parts: STL, OBJ, PLY, GLB")
    render.add_argument("--textures", type=Path, metavar="DIR", help="photographs to print")
