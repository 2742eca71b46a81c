"""A frame's depth at the size where all geometry about objects is worked out."""

from __future__ import annotations

import math
from typing import NamedTuple

import numpy as np

from hise_ros.vision.frame import Frame
from hise_ros.vision.geometry import depth_at, pixel_rays

PIXELS = 320 * 240


class DepthGrid(NamedTuple):
    """All float32 (h, w). `depth` is 0 in holes, and a pixel's point is (ray_x, ray_y, 1) depth."""

    depth: np.ndarray
    ray_x: np.ndarray
    ray_y: np.ndarray

    @property
    def size(self) -> tuple[int, int]:
        return self.depth.shape[1], self.depth.shape[0]

    def rays(self, where: np.ndarray | tuple[np.ndarray | slice, ...]) -> np.ndarray:
        """(..., 3) for the pixels that an index picks."""
        x = self.ray_x[where]
        return np.stack([x, self.ray_y[where], np.ones_like(x)], axis=-1)

    def points(self, where: np.ndarray | tuple[np.ndarray | slice, ...]) -> np.ndarray:
        return self.rays(where) * self.depth[where][..., None]


def depth_grid(frame: Frame) -> DepthGrid:
    shrink = min(math.sqrt(PIXELS / (frame.width * frame.height)), 1)
    size = max(round(frame.width * shrink), 1), max(round(frame.height * shrink), 1)
    depth, camera = depth_at(frame, *size)
    return DepthGrid(depth, *pixel_rays(camera, *size))
