"""Settings of the choice of objects and of their outputs."""

from __future__ import annotations

from dataclasses import dataclass

from hise_ros.errors import InputError
from hise_ros.settings.declaring import Group, setting


@dataclass(frozen=True)
class ObjectChoice(Group):
    title = "objects"
    live = True
    object_threshold: float = setting(
        0.35,
        "The mask score that an object needs, after a cut for looking like a wall or a floor: "
        "lower misses fewer and invents more",
        (0, 1),
    )
    min_size: float = setting(0.0, "The least for an object's longest side, in metres", (0, 1000))
    max_size: float = setting(
        0.0, "The most for an object's longest side, in metres; 0 for no limit", (0, 1000)
    )
    workspace: tuple[float, ...] = setting(
        (),
        "Keep objects whose centre is in this box: the least x, y, z and then the greatest, "
        "in metres, in target_frame or else the camera's frame",
    )

    def __post_init__(self) -> None:
        super().__post_init__()
        self._check_order("min_size", "max_size")
        box = self.workspace
        if len(box) and not (len(box) == 6 and all(box[axis] < box[axis + 3] for axis in range(3))):
            raise InputError(
                f"workspace must be x0, y0, z0, x1, y1, z1 with the least first, not {list(box)}"
            )


@dataclass(frozen=True)
class ObjectView(Group):
    title = "3D outputs"
    view_frame: str = setting(
        "", "Publish a TF frame of this name for RViz to use as its fixed frame"
    )
    cloud_width: int = setting(640, "The points topic is shrunk to at most this width", (16, 8192))


@dataclass(frozen=True)
class Ignoring(Group):
    title = "ignored pixels"
    ignore_mask: str = setting(
        "", "An image file that is non-zero where no object may be, such as on the gripper"
    )
