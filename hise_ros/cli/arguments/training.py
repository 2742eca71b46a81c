"""The commands that make models."""

from __future__ import annotations

from pathlib import Path

from hise_ros.cli.options import Commands, add_command
from hise_ros.settings.batch import Window
from hise_ros.settings.camera import Reading
from hise_ros.settings.method import PRESETS
from hise_ros.settings.training import Training


def add_commands(commands: Commands) -> None:
    about = "Fine-tune or train every learned part, on the train split if there is one"
    train = add_command(commands, "train", "train", about, Training, Reading, Window)
    train.add_argument("--out", type=Path, required=True, metavar="MODEL", help="the model file")
    train.add_argument(
        "--progress",
        type=Path,
        metavar="FOLDER",
        help="keep finished stages here for good, and not only until the model is done",
    )
    start = train.add_mutually_exclusive_group()
    start.add_argument("--model", help="fine-tune this model, and not the shipped one")
    start.add_argument("--from-scratch", action="store_true", help="begin from an ImageNet encoder")
    train.add_argument(
        "--presets", nargs="+", choices=PRESETS, default=PRESETS, help="those to fit (all)"
    )
    train.add_argument(
        "--degrees", nargs="+", type=int, metavar="K", help="the default preset's tree"
    )
