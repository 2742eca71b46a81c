"""RViz, with a display for each topic of the nodes that run."""

from __future__ import annotations

from typing import Any

import yaml

from hise_ros.nodes.launching.arguments import Given
from hise_ros.nodes.launching.processes import (
    clock_parameters,
    config_file,
    temporary_file,
    view_frame,
)
from hise_ros.settings.mapping import MapFrame


def viewer_options(given: Given, with_player: bool) -> dict[str, Any]:
    """`Node`'s options. Idle displays are left out, since RViz enables every image pane."""
    # By the first part of a topic's name. The rest are proposal_node's.
    runs = {"regions": given.is_true("regions"), "object_map": given.has_map, "truth": with_player}

    def is_published(topic: str) -> bool:
        return runs.get(topic.partition("/")[0], given.is_true("proposals"))

    # Seen from the camera, a map would swim.
    map_frame = MapFrame(given["map_frame"] or MapFrame.map_frame).frame_id
    config = yaml.safe_load(config_file("hise.rviz").read_text())
    manager = config["Visualization Manager"]
    manager["Displays"] = [
        display for display in manager["Displays"] if is_published(display["Topic"]["Value"])
    ]
    path = temporary_file(".rviz", yaml.safe_dump(config))
    return {
        "package": "rviz2",
        "executable": "rviz2",
        "namespace": given["namespace"],
        "arguments": ["-d", str(path), "-f", map_frame if given.has_map else view_frame(given)],
        "parameters": [clock] if (clock := clock_parameters(given)) else [],
    }
