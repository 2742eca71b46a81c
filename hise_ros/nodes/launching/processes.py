"""The nodes that a launch starts."""

from __future__ import annotations

import atexit
import json
import tempfile
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from ament_index_python.packages import get_package_share_directory

from hise_ros.errors import InputError
from hise_ros.nodes.launching.arguments import Given
from hise_ros.nodes.launching.supervisor import Supervisor
from hise_ros.settings.method import PRESETS, RegionMethod

PACKAGE = "hise_ros"
VIEW_FRAME = "hise_view"
VIEW_CLOUD_WIDTH = 320
# Each node, by the argument that starts it and the topic that it answers on.
PROPOSERS = {"proposals": "proposal_node", "regions": "region_node"}
NODES = (*PROPOSERS.values(), "map_node")
BOTH_PROPOSERS = "proposal_and_region_node"
REGION_PRESETS = next(each.choices for each in RegionMethod.describe() if each.name == "preset")

NodeParameters = dict[str, dict[str, Any]]


def add_nodes(supervisor: Supervisor, given: Given, remappings: Mapping[str, str]) -> None:
    nodes = {node: given.parameters(node) for key, node in PROPOSERS.items() if given.is_true(key)}
    if not (nodes or given.has_map):
        raise InputError("proposals and regions are both false, so there is nothing to start")
    if nodes:
        _add_proposers(supervisor, given, nodes, remappings)
    if given.has_map:
        parameters = {"map_node": given.parameters("map_node")}
        supervisor.add_respawning(**process_options("map_node", given, parameters))


def _add_proposers(
    supervisor: Supervisor, given: Given, nodes: NodeParameters, remappings: Mapping[str, str]
) -> None:
    """They share one process, and so one pass of the network."""
    if given.is_true("rviz") and "proposal_node" in nodes:
        for_viewer = {"view_frame": view_frame(given), "cloud_width": VIEW_CLOUD_WIDTH}
        nodes["proposal_node"] = for_viewer | nodes["proposal_node"]
    if given["preset"] in set(PRESETS) - set(REGION_PRESETS):
        nodes.get("region_node", {}).pop("preset", None)
    executable = BOTH_PROPOSERS if len(nodes) > 1 else next(iter(nodes))
    supervisor.add_respawning(
        **process_options(executable, given, nodes), remappings=list(remappings.items())
    )


def process_options(executable: str, given: Given, nodes: NodeParameters) -> dict[str, Any]:
    """`Node`'s options for one of this package's executables."""
    files = [Path(given["params_file"]).expanduser()] if given["params_file"] else []
    if files and not files[0].is_file():
        raise InputError(f"params_file {files[0]} does not exist")
    # Under the keys of config/hise.yaml: ROS ranks files by where their key first appears, and
    # `/**` comes first if a parent launch sets any parameter for all nodes.
    sections = {
        f"/**/{node}": {"ros__parameters": values}
        for node, own in nodes.items()
        if (values := {**clock_parameters(given), **own})
    }
    if sections:
        files.append(temporary_file(".yaml", json.dumps(sections, ensure_ascii=False)))
    return {
        "package": PACKAGE,
        "executable": executable,
        "namespace": given["namespace"],
        "parameters": files,
        "output": "screen",
    }


def clock_parameters(given: Given) -> dict[str, bool]:
    return {"use_sim_time": given.is_true("use_sim_time")} if given["use_sim_time"] else {}


def view_frame(given: Given) -> str:
    parts = (given.root.strip("/"), given["namespace"].strip("/"), VIEW_FRAME)
    return given["view_frame"] or "/".join(filter(None, parts))


def config_file(name: str) -> Path:
    return Path(get_package_share_directory(PACKAGE)) / "config" / name


def temporary_file(suffix: str, text: str) -> Path:
    """It goes when the launch ends."""
    with tempfile.NamedTemporaryFile(
        "w", encoding="utf-8", prefix="hise_", suffix=suffix, delete=False
    ) as file:
        file.write(text)
    path = Path(file.name)
    atexit.register(path.unlink, missing_ok=True)
    return path
