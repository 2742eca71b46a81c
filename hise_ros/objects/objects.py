"""What `select_objects` returns."""

from __future__ import annotations

from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np
from scipy.spatial.transform import Rotation

from hise_ros.vision.frame import Frame, resize_nearest
from hise_ros.vision.geometry import depth_at, point_planes

OBJECT, SUPPORT = "object", "support"


class Cloud(NamedTuple):
    """points: float32 (n, 3). colors: uint8 (n, 3), RGB. rows: (n,), each point's object."""

    points: np.ndarray
    colors: np.ndarray
    rows: np.ndarray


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
        return self._cloud.points[self._cloud.rows == index]

    def cloud(self) -> Cloud:
        return self._cloud

    def crop(self, index: int) -> np.ndarray:
        assert self.frame is not None
        x0, y0, x1, y1 = np.rint(self.boxes[index]).astype(int)
        return self.frame.resized(*self.size).color[y0:y1, x0:x1]

    @cached_property
    def _cloud(self) -> Cloud:
        if self.frame is None or not self.located:
            return Cloud(np.empty((0, 3), np.float32), np.empty((0, 3), np.uint8), np.empty(0, int))
        depth, camera = depth_at(self.frame, *self.size)
        own = (self.labels > 0) & (depth > 0)
        points, rows = point_planes(depth, camera)[:, own].T, self.labels[own] - 1
        if self.pose is not None:
            points = points @ self.pose[:3, :3].T + self.pose[:3, 3]
        local = np.einsum("ni,nij->nj", points - self.centres[rows], self.rotations[rows])
        inside = (np.abs(local) < self.sizes[rows] / 2 + 0.005).all(axis=1)
        colors = self.frame.resized(*self.size).color[own]
        return Cloud(points[inside].astype(np.float32), colors[inside], rows[inside])
