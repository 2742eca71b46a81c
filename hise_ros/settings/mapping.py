"""Settings of the object map."""

from __future__ import annotations

from dataclasses import dataclass

from hise_ros.errors import InputError
from hise_ros.settings.declaring import Group, setting

MAX_OBJECTS = 100_000


@dataclass(frozen=True)
class MapLimit(Group):
    title = "map size"
    max_objects: int = setting(
        10_000,
        "Past this many objects, those seen longest ago make way. Each takes 4.4 kB",
        (1, MAX_OBJECTS),
    )


@dataclass(frozen=True)
class MapFrame(Group):
    title = "map frame"
    map_frame: str = setting("map", "The TF frame at rest that the map is kept in")

    def __post_init__(self) -> None:
        super().__post_init__()
        if not self.frame_id:
            raise InputError("map_frame must name a TF frame")

    @property
    def frame_id(self) -> str:
        return self.map_frame.lstrip("/")


@dataclass(frozen=True)
class MapSources(Group):
    title = "cameras"
    map_cameras: str = setting(
        "",
        "The namespaces of the proposal nodes that feed the map, separated by commas; "
        "empty for all that are in or under the node's own",
    )


@dataclass(frozen=True)
class MapKeeping(Group):
    title = "map file"
    live = True
    object_map_file: str = setting(
        "", "The file to load at the start if it exists, and to save to; empty for none"
    )
    save_period: float = setting(
        60.0,
        "Seconds between saves, besides the one at the end; 0 saves only on request",
        (0, 86400),
    )
