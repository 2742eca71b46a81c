"""What `select_objects` returns."""

from __future__ import annotations

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy.spatial.transform import Rotation

from hise_ros.vision.frame import Frame, resize_nearest
from hise_ros.vision.geometry import depth_at, point_planes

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
    pose: 4x4, from the camera to the frame of the 3D results, or None if that is the camera's.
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
    frame: Frame | None = None
    pose: np.ndarray | None = None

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

    def points(self, index: int) -> np.ndarray:
        """One object's points, float32 (n, 3), in the frame of its 3D box."""
        if self.frame is None or index >= self.located:
            return np.empty((0, 3), np.float32)
        depth, camera = depth_at(self.frame, *self.size)
        points = point_planes(depth, camera)[:, (self.labels == index + 1) & (depth > 0)].T
        if self.pose is not None:
            points = points @ self.pose[:3, :3].T + self.pose[:3, 3]
        local = (points - self.centres[index]) @ self.rotations[index]
        return points[(np.abs(local) < self.sizes[index] / 2 + 0.005).all(axis=1)].astype("f4")
