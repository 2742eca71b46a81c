"""A frame at working size, with the geometry that every later step reads."""

from __future__ import annotations

import math
from dataclasses import dataclass
from functools import cached_property

import cv2
import numpy as np

from hise_ros.vision.frame import Frame, resize_color
from hise_ros.vision.geometry import depth_at, fill_from_nearest, normal_planes, point_planes

NETWORK_STRIDE = 32
# The channels of `Grid.geometry_input`. A relief is negative where a pixel stands out in front.
NORMALS, LOG_DEPTH, RELIEF, MEASURED, WIDE_RELIEF, WIDEST_RELIEF = slice(0, 3), 3, 4, 5, 6, 7
GEOMETRY_CHANNELS = 8
# For each relief: the side of its window, and the share of the depth that gives half its range.
RELIEF_SCALES = {RELIEF: (5, 0.015), WIDE_RELIEF: (13, 0.01), WIDEST_RELIEF: (41, 0.03)}


@dataclass(frozen=True, eq=False)
class Grid:
    """Every array is (h, w) but `detail`, the colour image at (2h, 2w) that the network sees.

    Holes are filled in `points` and `normals`, both (3, h, w); `measured` says where there were
    none. Without any depth, all three are zero.
    """

    frame: Frame
    detail: np.ndarray
    color: np.ndarray
    points: np.ndarray
    normals: np.ndarray
    measured: np.ndarray

    @cached_property
    def has_depth(self) -> bool:
        return bool(self.measured.any())

    @cached_property
    def geometry_input(self) -> np.ndarray:
        """The network's view of depth, float32 (8, h, w). It does not depend on the unit."""
        planes = np.zeros((GEOMETRY_CHANNELS, *self.measured.shape), np.float32)
        if self.has_depth:
            log_depth = np.log(self.points[2])
            planes[NORMALS] = self.normals
            planes[LOG_DEPTH] = np.clip(log_depth - log_depth.mean(), -2, 2)
            for channel, (side, half) in RELIEF_SCALES.items():
                relief = log_depth - cv2.blur(log_depth, (side, side))
                planes[channel] = 2 * relief / (np.abs(relief) + np.float32(half))
            planes[MEASURED] = self.measured
        return planes


def working_size(width: int, height: int, pixels: int) -> tuple[int, int]:
    """The network's input size: about `pixels` in all, in the frame's shape where it can be."""
    cells = pixels / NETWORK_STRIDE**2
    rows = min(max(round(math.sqrt(cells * height / width)), 2), int(cells / 2))
    return round(cells / rows) * NETWORK_STRIDE, rows * NETWORK_STRIDE


def make_grid(frame: Frame, pixels: int) -> Grid:
    """Resize a frame to about `pixels`, fill its holes, and compute points and normals."""
    width, height = working_size(frame.width, frame.height, pixels)
    detail = resize_color(frame.color, width, height)
    width, height = width // 2, height // 2
    color = resize_color(detail, width, height)
    if frame.depth is not None:
        depth, camera = depth_at(frame, width, height)
        measured = depth > 0
        depth = fill_from_nearest(depth, measured)
        points, normals = point_planes(depth, camera), normal_planes(depth, camera)
        return Grid(frame, detail, color, points, normals, measured)
    nothing = np.zeros((3, height, width), np.float32)
    return Grid(frame, detail, color, nothing, nothing, np.zeros((height, width), bool))
