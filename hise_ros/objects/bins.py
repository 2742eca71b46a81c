"""The walls of a bin: long steep planes that face inward, with nothing but air behind them."""

from __future__ import annotations

import numpy as np

from hise_ros.objects.planes import Planes

# Sines: of a wall's slope, and of how far the camera must look down for a corner or for two
# walls that only face each other to be a bin.
SLOPES, CORNER_PITCH, FACING_PITCH = (-0.25, 0.6), 0.5, 0.7
# Cosines between normals.
ALIKE, SQUARE, FACING = 0.85, 0.3, -0.85
# In metres. INSIDE and OUTSIDE take in a wall's ribs and rim. A box would fill the space behind.
MIN_LENGTH, MAX_SPAN, CORNER_GAP = 0.12, 0.75, 0.08
INSIDE, OUTSIDE, SPACE_BEHIND = 0.015, 0.04, 0.15
MAX_BEHIND = 0.15


def on_bin_walls(
    planes: Planes, up: np.ndarray, centres: np.ndarray, labels: np.ndarray, areas: np.ndarray
) -> np.ndarray:
    """Which superpixels are wall, from their centres, planes' labels and measured areas."""
    slopes, pitch = planes.normals @ up, -up[2]
    steep = np.flatnonzero((SLOPES[0] < slopes) & (slopes < SLOPES[1]))
    if len(steep) < 2 or pitch < CORNER_PITCH:
        return np.zeros(len(centres), bool)
    normals = planes.normals[steep]
    inward = normals - np.outer(slopes[steep], up)
    inward /= np.linalg.norm(inward, axis=1, keepdims=True)
    inside = normals @ centres.T + planes.distances[steep, None]
    along, heights = np.cross(up, inward) @ centres.T, centres @ up
    alike = (normals @ np.vstack([np.zeros(3), planes.normals]).T > ALIKE)[:, labels]
    in_wall = (inside > -OUTSIDE) & (inside < INSIDE) & (areas > 0)

    face = in_wall & alike
    start, end = _range(along, face)
    bottom, top = _range(heights, face)
    beside = (along > start - CORNER_GAP) & (along < end + CORNER_GAP)
    behind = (inside < -OUTSIDE) & (inside > -SPACE_BEHIND) & (along > start) & (along < end)
    behind &= heights > (bottom + top) / 2
    is_wall = ((end - start)[:, 0] > MIN_LENGTH) & (behind @ areas < MAX_BEHIND * (face @ areas))

    gaps = np.einsum("ic,ijc->ij", inward, planes.centres[steep] - planes.centres[steep, None])
    cosines = inward @ inward.T
    near = (np.abs(inside) < CORNER_GAP) & beside
    corner = (np.abs(cosines) < SQUARE) & (near.astype(np.float32) @ face.T > 0)
    pairs = corner | (cosines < FACING) & (pitch > FACING_PITCH)
    pairs &= (gaps > MIN_LENGTH / 4) & (gaps < MAX_SPAN) & is_wall
    walls = (pairs & pairs.T).any(axis=1)
    rim = (heights > top - INSIDE) & (heights < top + OUTSIDE)
    # Of the wall that is nearest to the camera, only the rim shows, between the ends of the others.
    past_ends = np.maximum(start - along, along - end)
    across = (past_ends > 0) & (past_ends < OUTSIDE) & (inside > 0) & (inside < MAX_SPAN)
    across &= rim | (labels == 0) & (heights > bottom) & (heights < top)
    return (in_wall & beside & (alike | rim | (labels == 0)) | across)[walls].any(axis=0)


def _range(values: np.ndarray, chosen: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The least and the greatest of each row, as columns, crossed if none is chosen."""
    beyond = np.abs(values).max() + 1
    low, high = np.where(chosen, values, beyond), np.where(chosen, values, -beyond)
    return low.min(axis=1, keepdims=True), high.max(axis=1, keepdims=True)
