"""Reading the vertical from the floor, or from the top of a table."""

from __future__ import annotations

import numpy as np

from hise_ros.vision.frame import Frame, resize_nearest
from hise_ros.vision.geometry import clean_depth, normal_planes

SIZE = (80, 60)
# Up must lie within this angle of the image's up, so that no wall is taken for the floor.
MIN_UPWARD = np.cos(np.radians(68))
MAX_ROLL = np.sin(np.radians(35))
PARALLEL = np.cos(np.radians(10))
MIN_SHARE = 0.03
GUESSES = 48


def find_vertical(frame: Frame) -> np.ndarray | None:
    """The commonest upward normal in the camera's frame, or None if no level surface is in view."""
    if frame.depth is None or frame.camera is None:
        return None
    camera = frame.camera.scaled(SIZE[0] / frame.width, SIZE[1] / frame.height)
    normals = normal_planes(clean_depth(resize_nearest(frame.depth, *SIZE)), camera).reshape(3, -1)
    upward = normals[:, (-normals[1] > MIN_UPWARD) & (np.abs(normals[0]) < MAX_ROLL)]
    enough = MIN_SHARE * normals.shape[1]
    if upward.shape[1] < enough:
        return None
    agree = np.einsum("cg,cn->gn", upward[:, :: upward.shape[1] // GUESSES], upward) > PARALLEL
    level = agree[agree.sum(axis=1).argmax()]
    if level.sum() < enough:
        return None
    up = np.median(upward[:, level], axis=1).astype(np.float64)
    return up / np.linalg.norm(up)
