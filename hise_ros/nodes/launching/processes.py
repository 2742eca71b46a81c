"""The processes that a launch starts."""

from __future__ import annotations

from collections.abc import Mapping
from pathlib import Path
from typing import Any

from ament_index_python.packages import get_package_share_directory
from launch.actions import Shutdown
from launch_ros.actions import Node
from launch_ros.parameter_descriptions import ParameterValue

from hise_ros.errors import InputError
from hise_ros.nodes.launching.arguments import Given

PACKAGE = "hise_ros"
VIEW_FRAME = "hise_view"
VIEW_CLOUD_WIDTH = 320
# Each node, by the argument that starts it and the topic that it answers on.
PROPOSERS = {"proposals": "proposal_node", "regions": "region_node"}


def proposers_and_viewer(given: Given, remappings: Mapping[str, str]) -> list[Node]:
    """The launch ends when any of them does."""
    options = {"remappings": list(remappings.items()), "on_exit": Shutdown()}
    started = []
    if given.is_true("proposals"):
        parameters = given.parameters("proposal_node")
        if given.is_true("rviz"):
            parameters.setdefault("view_frame", _view_frame(given))
            parameters.setdefault("cloud_width", VIEW_CLOUD_WIDTH)
        started.append(own_node("proposal_node", given, parameters, **options))
    if given.is_true("regions"):
        parameters = given.parameters("region_node")
        if parameters.get("preset") == "fast":  # Only the proposal node has that one.
            del parameters["preset"]
        started.append(own_node("region_node", given, parameters, **options))
    if not started:
        raise InputError("proposals and regions are both false, so there is nothing to start")
    return [*started, _rviz(given)] if given.is_true("rviz") else started


def own_node(executable: str, given: Given, parameters: dict[str, Any], **options: Any) -> Node:
    values = {name: _launch_value(value) for name, value in parameters.items()}
    if given["use_sim_time"]:
        values["use_sim_time"] = given.is_true("use_sim_time")
    files = [Path(given["params_file"]).expanduser()] if given["params_file"] else []
    if files and not files[0].is_file():
        raise InputError(f"params_file {files[0]} does not exist")
    return Node(
        package=PACKAGE,
        executable=executable,
        namespace=given["namespace"],
        parameters=[*files, values] if values else files,
        output="screen",
        **options,
    )


def config_file(name: str) -> Path:
    return Path(get_package_share_directory(PACKAGE)) / "config" / name


def _launch_value(value: Any) -> Any:
    # Unwrapped, a string would be read as YAML, and a folder named 2024 would become a number.
    if isinstance(value, str):
        return ParameterValue(value, value_type=str)
    return list(value) if isinstance(value, tuple) else value


def _rviz(given: Given) -> Node:
    return Node(
        package="rviz2",
        executable="rviz2",
        namespace=given["namespace"],
        arguments=["-d", str(config_file("hise.rviz")), "-f", _view_frame(given)],
        on_exit=Shutdown(),
    )


def _view_frame(given: Given) -> str:
    return given["view_frame"] or f"{given['namespace'].strip('/')}/{VIEW_FRAME}".lstrip("/")
