"""Attaching to a running driver."""

from __future__ import annotations

import posixpath
from typing import Any

import yaml
from launch import Action, LaunchDescription

from hise_ros.errors import InputError
from hise_ros.nodes.launching.arguments import Argument, Given, describe
from hise_ros.nodes.launching.processes import NODES, add_nodes, config_file
from hise_ros.nodes.launching.supervisor import Supervisor
from hise_ros.nodes.launching.viewer import viewer_options

TOPIC_ARGUMENTS = {
    "color_topic": "color/image",
    "depth_topic": "depth/image",
    "color_info_topic": "color/camera_info",
    "depth_info_topic": "depth/camera_info",
}


def camera_launch() -> LaunchDescription:
    own = {
        "camera": Argument(f"The driver: {', '.join(_profiles())}"),
        "camera_namespace": Argument("Where the driver's topics are, if not in its usual place"),
        **{key: Argument(f"The topic for {name}") for key, name in TOPIC_ARGUMENTS.items()},
    }
    return describe(own, NODES, _start)


def _start(given: Given) -> list[Action]:
    if given["camera"]:
        given.update(_from_profile(given))
    remappings = {name: given[key] for key, name in TOPIC_ARGUMENTS.items() if given[key]}
    supervisor = Supervisor()
    add_nodes(supervisor, given, remappings)
    if given.is_true("rviz"):
        supervisor.add(**viewer_options(given, with_player=False))
    return [*supervisor.processes]


def _from_profile(given: Given) -> dict[str, str]:
    """The driver's topics, as arguments, for each stream whose topic was not given."""
    profiles, arguments = _profiles(), {}
    if (profile := profiles.get(given["camera"].lower())) is None:
        raise InputError(f"camera must be one of {', '.join(profiles)}, not {given['camera']!r}")
    namespace = posixpath.join(given.root, given["camera_namespace"] or profile["namespace"])
    for stream in ("color", "depth"):
        if not given[f"{stream}_topic"]:
            usual, *others = (posixpath.join(namespace, topic) for topic in profile[stream])
            arguments[f"{stream}_topic"] = usual
            arguments[f"{stream}_fallbacks"] = given[f"{stream}_fallbacks"] or ",".join(others)
    return arguments


def _profiles() -> dict[str, Any]:
    return yaml.safe_load(config_file("cameras.yaml").read_text())
