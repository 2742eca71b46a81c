"""What `select_objects` returns."""

from __future__ import annotations

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy.spatial.transform import Rotation

from hise_ros.vision.frame import resize_nearest

OBJECT, SUPPORT = "object", "support"


@dataclass(frozen=True, eq=False)
class Objects:
    """Disjoint objects, best first. Those with no valid depth come last, with NaN for a 3D box.

    grid_labels: uint16 at working size, which `labels` enlarges to `size`, the image's (W, H).
    boxes: (N, 4) around each mask, in pixels. scores: (N,), each mask's expected IoU.
    class_ids: "object", or "support" for a table or the like.
    centres, sizes: (N, 3) in metres. rotations: (N, 3, 3), whose columns are the box's axes;
    the third is up, where that is known.
    ids: (N,), counted from 1, until a `Tracker` makes them last from frame to frame.
    """

    grid_labels: np.ndarray
    size: tuple[int, int]
    boxes: np.ndarray
    scores: np.ndarray
    class_ids: tuple[str, ...]
    centres: np.ndarray
    sizes: np.ndarray
    rotations: np.ndarray
    ids: np.ndarray

    def __len__(self) -> int:
        return len(self.scores)

    @cached_property
    def labels(self) -> np.ndarray:
        """int (H, W): 0 is no object, and k is the k-th."""
        return resize_nearest(self.grid_labels, *self.size)

    @cached_property
    def located(self) -> int:
        """How many objects have a 3D box."""
        return int(np.isfinite(self.centres[:, 0]).sum())

    @cached_property
    def quaternions(self) -> np.ndarray:
        """x, y, z, w for each located object."""
        if not self.located:
            return np.empty((0, 4))
        return Rotation.from_matrix(self.rotations[: self.located]).as_quat()
