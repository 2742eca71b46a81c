"""Playing a source through the nodes."""

from __future__ import annotations

import json
import subprocess
from pathlib import Path
from typing import Any

from ament_index_python.packages import get_package_prefix
from launch import Action, LaunchContext, LaunchDescription
from launch.actions import Shutdown

from hise_ros.errors import InputError
from hise_ros.nodes.launching.arguments import Argument, Given, describe
from hise_ros.nodes.launching.processes import NODES, PACKAGE, PROPOSERS, add_nodes, process_options
from hise_ros.nodes.launching.supervisor import Supervisor
from hise_ros.nodes.launching.viewer import viewer_options
from hise_ros.settings.camera import CameraFacts

SOME_FRAMES_FAILED = 1


def replay_launch(about_source: str, needs_source: bool = True) -> LaunchDescription:
    """Without RViz, the launch ends when the player does."""

    def start(given: Given) -> list[Action]:
        given["source"] = given["source"] or given["bag"]
        if needs_source and not given["source"]:
            raise InputError(f"pass source:=PATH, with {about_source}")
        if given["source"] and not _has_depth(given):
            given["use_depth"] = "false"
        supervisor = Supervisor()
        _add_player(supervisor, given)
        # The player has applied these to the frames that it publishes.
        given.update({setting.name: "" for setting in CameraFacts.describe()})
        add_nodes(supervisor, given, {})
        if given.is_true("rviz"):
            supervisor.add(
                **viewer_options(given, with_player=True),
                on_exit=lambda *_: [] if supervisor.has_given_up else [Shutdown()],
            )
        return [*supervisor.processes]

    own = {
        "source": Argument(f"The frames: {about_source}"),
        "bag": Argument("Another name for source"),
    }
    return describe(own, ["player_node", *NODES], start)


def _add_player(supervisor: Supervisor, given: Given) -> None:
    rviz = given.is_true("rviz")
    awaited = list(filter(given.is_true, PROPOSERS))
    if given.has_map and "proposals" in awaited:
        awaited.append("objects/map_ids")
    parameters = given.parameters("player_node") | {
        "wait_for": ",".join(awaited),
        "wait_for_viewer": rviz,
    }

    def after_player(event: Any, context: LaunchContext) -> list[Action]:
        if context.is_shutdown or supervisor.has_given_up:
            return []
        if event.returncode == SOME_FRAMES_FAILED:
            raise RuntimeError("the player reported a failure: see its messages above")
        if event.returncode:
            return supervisor.give_up(event.process_name)
        # RViz stays open on the last frame.
        return [] if rviz else [Shutdown(reason="the source has been played")]

    options = process_options("player_node", given, {"player_node": parameters})
    supervisor.add(**options, on_exit=after_player)


def _has_depth(given: Given) -> bool:
    """Ask the installed command, which runs under the Python that has the libraries."""
    choosing = ("color_topic", "depth_topic", "depth", "intrinsics")
    options = [f"--{name.replace('_', '-')}={given[name]}" for name in choosing if given[name]]
    hise = Path(get_package_prefix(PACKAGE), "lib", PACKAGE, "hise")
    answer = subprocess.run(
        [hise, "info", *options, "--", given["source"]], capture_output=True, text=True
    )
    if not answer.stdout:  # A damaged bag also has a failure status, but plays.
        raise InputError(answer.stderr.strip())
    return json.loads(answer.stdout)["depth"]
