"""Reading the vertical from the floor, or from the top of a table."""

from __future__ import annotations

import numpy as np

from hise_ros.vision.frame import Frame
from hise_ros.vision.geometry import depth_at, normal_planes

SIZE = (80, 60)
# Up must lie within this angle of the image's up, so that no wall is taken for the floor.
MIN_UPWARD = np.cos(np.radians(68))
MAX_ROLL = np.sin(np.radians(35))
PARALLEL = np.cos(np.radians(10))
MIN_SHARE = 0.03
MIN_FACING, OVERHEAD_SHARE = np.cos(np.radians(25)), 0.3
GUESSES = 48


def find_vertical(frame: Frame) -> np.ndarray | None:
    """The commonest upward normal in the camera's frame, or None if no level surface is in view."""
    if frame.depth is None:
        return None
    normals = normal_planes(*depth_at(frame, *SIZE)).reshape(3, -1)
    upward = normals[:, (-normals[1] > MIN_UPWARD) & (np.abs(normals[0]) < MAX_ROLL)]
    up = _commonest(upward, MIN_SHARE * normals.shape[1])
    if up is None:  # An overhead camera sees the table face on.
        up = _commonest(normals[:, -normals[2] > MIN_FACING], OVERHEAD_SHARE * normals.shape[1])
    return up


def _commonest(normals: np.ndarray, enough: float) -> np.ndarray | None:
    if normals.shape[1] < enough:
        return None
    agree = np.einsum("cg,cn->gn", normals[:, :: normals.shape[1] // GUESSES], normals) > PARALLEL
    parallel = agree[agree.sum(axis=1).argmax()]
    if parallel.sum() < enough:
        return None
    normal = np.median(normals[:, parallel], axis=1).astype(np.float64)
    return normal / np.linalg.norm(normal)
