"""Settings of the scene generator."""

from __future__ import annotations

import re
from dataclasses import dataclass

from hise_ros.errors import InputError
from hise_ros.settings.declaring import Group, setting

# The kinds of scene, and how many of every hundred are of each.
SCENE_SHARES = {
    "packed": 27,
    "dumped": 10,
    "piles": 13,
    "tables": 21,
    "stacks": 10,
    "shelves": 11,
    "rooms": 8,
}
# The depth sensors, and how often each is drawn.
SENSOR_SHARES = {"structured_light": 35, "active_stereo": 45, "time_of_flight": 20}
SENSOR_NAMES = (*SENSOR_SHARES, "perfect")
METRES_IN = {"m": 1.0, "cm": 0.01, "mm": 0.001, "in": 0.0254}
SMALLEST_SIDE, LARGEST_SIDE = 64, 2048


@dataclass(frozen=True)
class Rendering(Group):
    title = "rendering"
    frames: int = setting(300, "How many frames to make", (1, 10**6))
    seed: int = setting(0, "The random seed", (0, 2**31 - 1))
    size: str = setting("512x384", "Width and height in pixels")
    path: int = setting(
        0, "Film each scene along a loop of this many frames, with poses and boxes", (0, 10**5)
    )
    sensor: str = setting(
        "", "Whose depth faults to add; a mix if not given", None, "", *SENSOR_NAMES
    )
    mesh_unit: str = setting("m", "The unit of length in --meshes", None, *METRES_IN)
    first: int = setting(0, "The first frame's number, to share a run among machines", (0, 10**9))
    jobs: int = setting(0, "Processes; 0 takes one per core", (0, 256))

    def __post_init__(self) -> None:
        super().__post_init__()
        check_sides(self.shape)

    @property
    def shape(self) -> tuple[int, int]:
        """Width and height."""
        if not (match := re.fullmatch(r"\s*(\d{1,9})\s*[xX,]\s*(\d{1,9})\s*", self.size)):
            raise InputError(f"size must be like 640x480, not {self.size!r}")
        return int(match[1]), int(match[2])


def check_sides(size: tuple[int, int]) -> None:
    if not SMALLEST_SIDE <= min(size) <= max(size) <= LARGEST_SIDE:
        raise InputError(
            f"each side must be from {SMALLEST_SIDE} to {LARGEST_SIDE} pixels, "
            f"not {size[0]}x{size[1]}"
        )
