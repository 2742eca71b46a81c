"""Playing a source through the nodes."""

from __future__ import annotations

import json
import subprocess
from functools import partial
from pathlib import Path
from typing import Any

from ament_index_python.packages import get_package_prefix
from launch import LaunchContext, LaunchDescription
from launch.actions import Shutdown
from launch_ros.actions import Node

from hise_ros.errors import InputError
from hise_ros.nodes.launching.arguments import Argument, Given, describe
from hise_ros.nodes.launching.processes import PACKAGE, PROPOSERS, own_node, proposers_and_viewer


def replay_launch(about_source: str, needs_source: bool = True) -> LaunchDescription:
    """Without RViz, the launch ends when the player does."""

    def start(given: Given) -> list[Node]:
        given["source"] = given["source"] or given["bag"]
        if needs_source and not given["source"]:
            raise InputError(f"pass source:=PATH, with {about_source}")
        if given["source"] and not _has_depth(given):
            given["use_depth"] = "false"
        return [_player(given), *proposers_and_viewer(given, {})]

    own = {
        "source": Argument(f"The frames: {about_source}"),
        "bag": Argument("Another name for source"),
    }
    return describe(own, ["player_node", *PROPOSERS.values()], start)


def _player(given: Given) -> Node:
    rviz = given.is_true("rviz")
    parameters = given.parameters("player_node") | {
        "wait_for": ",".join(filter(given.is_true, PROPOSERS)),
        "wait_for_viewer": rviz,
    }
    return own_node("player_node", given, parameters, on_exit=partial(_after_player, rviz))


def _after_player(rviz: bool, event: Any, context: LaunchContext) -> list[Shutdown]:
    """RViz stays open on the last frame."""
    if event.returncode and not context.is_shutdown:
        raise RuntimeError("the player reported a failure: see its messages above")
    return [] if rviz else [Shutdown(reason="the source has been played")]


def _has_depth(given: Given) -> bool:
    """Ask the installed command, which runs under the Python that has the libraries."""
    choosing = ("color_topic", "depth_topic", "depth", "intrinsics")
    options = [f"--{name.replace('_', '-')}={given[name]}" for name in choosing if given[name]]
    hise = Path(get_package_prefix(PACKAGE), "lib", PACKAGE, "hise")
    answer = subprocess.run(
        [hise, "info", *options, "--", given["source"]], capture_output=True, text=True
    )
    if answer.returncode:
        raise InputError(answer.stderr.strip())
    return json.loads(answer.stdout)["depth"]
