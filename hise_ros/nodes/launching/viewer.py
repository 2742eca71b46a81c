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

# The argument that starts a topic's publisher, by the first part of its name. Else `proposals`.
STARTED_BY = {"regions": "regions"}


def viewer_options(given: Given, with_player: bool) -> dict[str, Any]:
    """`Node`'s options. Idle displays are left out, since RViz enables every image pane."""

    def is_published(topic: str) -> bool:
        family = topic.partition("/")[0]
        if family == "truth":
            return with_player
        return given.is_true(STARTED_BY.get(family, "proposals"))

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
        "arguments": ["-d", str(path), "-f", view_frame(given)],
        "parameters": [clock] if (clock := clock_parameters(given)) else [],
    }
