"""Settings of the scene generator."""

from __future__ import annotations

from dataclasses import dataclass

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


@dataclass(frozen=True)
class Rendering(Group):
    title = "Rendering"
    frames: int = setting(300, "How many frames to make", (1, 10**6))
    seed: int = setting(0, "The random seed", (0, 2**31 - 1))
