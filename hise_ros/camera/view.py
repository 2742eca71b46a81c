"""What comes off the road from a camera, whether it began at a topic or a file."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from hise_ros.vision.frame import Frame


@dataclass(frozen=True, eq=False, kw_only=True)
class View:
    """A frame, and where the camera was. Transforms are 4x4, and start from optical axes.

    stamp: in nanoseconds.
    frame_id: the frame that the image names, for the headers of 2D results.
    size: the colour image's own (W, H), which `frame` may have been shrunk from.
    space: the frame for the headers of 3D results: `target_frame`, or else `frame_id`.
    pose: into `space`, or None if that has the optical axes already.
    world_pose: into `fixed_frame`, where TF has it.
    refusal: why no 3D result may be given, or "". Unsound depth is also left out of `frame`.
    remarks: what was worked out or put right on the way, for the log.
    """

    frame: Frame
    stamp: int
    frame_id: str
    size: tuple[int, int]
    space: str
    pose: np.ndarray | None = None
    world_pose: np.ndarray | None = None
    refusal: str = ""
    remarks: tuple[str, ...] = ()
