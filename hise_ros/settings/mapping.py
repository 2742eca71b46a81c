"""Settings of the object map."""

from __future__ import annotations

from dataclasses import dataclass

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
