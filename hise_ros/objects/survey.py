"""What a frame's depth says before any object is chosen."""

from __future__ import annotations

from functools import cached_property

import numpy as np

from hise_ros.objects.checks import Placement
from hise_ros.objects.depth_grid import depth_grid
from hise_ros.objects.planes import WARP, find_planes
from hise_ros.objects.vertical import LEVEL, SAMPLES, find_vertical
from hise_ros.vision.frame import Frame, is_measured, resize_nearest
from hise_ros.vision.geometry import NEAREST
from hise_ros.vision.proposals import Proposals
from hise_ros.vision.truth import Kind


class Survey:
    """The planes and the vertical of a frame with depth, in the camera's frame.

    superpixels: int32, on the depth grid. up: None if nothing tells.
    levelling: 3x3, whose columns are a level frame's axes. Its x follows the x of the results.
    """

    def __init__(self, frame: Frame, proposals: Proposals, placement: Placement) -> None:
        assert frame.depth is not None and frame.camera is not None
        # A copy, since points are made on demand, and the caller may use its buffer again.
        self.depth, self.camera = frame.depth.copy(), frame.camera
        self.grid = depth_grid(frame)
        self.planes = find_planes(self.grid)
        self.superpixels = resize_nearest(proposals.grid_labels, *self.grid.size)
        self.pose, self.up = placement.pose, placement.up
        self._kinds = superpixel_kinds(proposals)[self.superpixels[SAMPLES]]
        if self.up is None:
            poses = placement.pose, placement.world_pose
            self.up = find_vertical(self.grid, self.planes, self._kinds, *poses)

    @cached_property
    def levelling(self) -> np.ndarray:
        up = np.array([0.0, 0, -1]) if self.up is None else self.up
        x, y = np.eye(3)[:2] if self.pose is None else self.pose[:2, :3]
        ahead = x if abs(x @ up) < np.cos(np.radians(30)) else y
        ahead = ahead - (ahead @ up) * up
        ahead /= np.linalg.norm(ahead)
        return np.column_stack([ahead, np.cross(up, ahead), up])

    @cached_property
    def to_results(self) -> np.ndarray:
        """4x4, from the level frame."""
        turn = np.eye(4)
        turn[:3, :3] = self.levelling
        return turn if self.pose is None else self.pose @ turn

    @cached_property
    def is_level(self) -> np.ndarray:
        """For each label of `planes.labels`, 0 included, whether it faces up."""
        return np.append(False, self.planes.normals @ self.levelling[:, 2] > LEVEL)

    def heights(self, points: np.ndarray, label: np.ndarray | int) -> np.ndarray:
        """How far (..., 3) points lie in front of the planes with these labels."""
        planes = self.planes
        return (points * planes.normals[label - 1]).sum(axis=-1) + planes.distances[label - 1]

    def noise_at(self, depth: np.ndarray) -> np.ndarray:
        """How far, in metres, a smoothed point at this depth may be off."""
        return WARP / 3 + self.planes.noise / 3 * depth**2

    def clearance(self, points: np.ndarray) -> np.ndarray:
        """How far the camera saw past (..., 3) points: negative if hidden, and NaN if unknown."""
        seen = points @ self.camera.matrix.T
        ahead = np.maximum(seen[..., 2], NEAREST)
        columns, rows = (np.rint(seen[..., axis] / ahead).astype(np.int64) for axis in (0, 1))
        height, width = self.depth.shape
        in_view = (rows >= 0) & (rows < height) & (columns >= 0) & (columns < width)
        depth = self.depth[rows * in_view, columns * in_view]
        return np.where(in_view & is_measured(depth), depth - ahead, np.nan)

    def kinds_of_plane(self, label: int) -> np.ndarray:
        """The share of each `Kind`."""
        kinds = self._kinds[self.planes.labels[SAMPLES] == label]
        return kinds.sum(axis=0) / max(len(kinds), 1)


def superpixel_kinds(proposals: Proposals) -> np.ndarray:
    """(S, 3), the probability of each `Kind`. Without the network's word, all are things."""
    if proposals.evidence is not None:
        return proposals.evidence.beliefs.kinds
    return np.tile(np.eye(len(Kind))[Kind.THING], (proposals.membership.shape[1], 1))
