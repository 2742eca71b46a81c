"""Which settings each node has, and those that only nodes have."""

from __future__ import annotations

from dataclasses import dataclass

from hise_ros.settings.camera import Inputs, Placing, Playback, Reading
from hise_ros.settings.declaring import Group, Setting, setting
from hise_ros.settings.mapping import MapFrame, MapKeeping, MapLimit, MapSources
from hise_ros.settings.method import MAX_PROPOSALS, Method, RegionMethod, Selection
from hise_ros.settings.objects import Ignoring, ObjectChoice, ObjectView

# The exit status of a node that cannot start as it is set up. A launch does not respawn it.
BAD_INPUT = 2


@dataclass(frozen=True)
class Startup(Group):
    title = "lifecycle"
    autostart: bool = setting(
        True, "Configure and activate at once; false waits for a lifecycle manager"
    )


@dataclass(frozen=True)
class Pace(Group):
    title = "pace"
    live = True
    max_rate: float = setting(
        0.0, "The most frames a second, unless on demand; 0 for no limit", (0, 1000)
    )
    patience: float = setting(
        3.0, "Seconds without a frame before the log, or a trigger, says why", (0.1, 3600)
    )


@dataclass(frozen=True)
class MaskChoice(Group):
    title = "mask"
    live = True
    mask_index: int = setting(0, "Which region goes on regions/mask", (0, MAX_PROPOSALS - 1))


NODE_SETTINGS: dict[str, tuple[type[Group], ...]] = {
    "proposal_node": (
        Method,
        Inputs,
        Selection,
        Pace,
        ObjectChoice,
        Ignoring,
        Placing,
        ObjectView,
        Startup,
    ),
    "region_node": (RegionMethod, Inputs, Selection, Pace, MaskChoice, Startup),
    "map_node": (MapFrame, MapSources, MapKeeping, MapLimit, Startup),
    "player_node": (Playback, Reading),
}
NODE_DEFAULTS = {"region_node": {"max_proposals": 750}}


def declared_settings(node: str) -> list[tuple[type[Group], Setting]]:
    """Each of a node's settings, with that node's default, and its group."""
    defaults = NODE_DEFAULTS.get(node, {})
    return [
        (group, each._replace(default=defaults.get(each.name, each.default)))
        for group in NODE_SETTINGS[node]
        for each in group.describe()
    ]
