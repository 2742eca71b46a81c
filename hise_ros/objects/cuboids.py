"""Oriented 3D boxes around objects' own points."""

from __future__ import annotations

from typing import NamedTuple

import cv2
import numpy as np

from hise_ros.runtime.compiled import kernel
from hise_ros.vision.frame import Frame
from hise_ros.vision.geometry import depth_at, point_planes

# Every object is sampled to this many points, so that all are fitted in one array.
POINTS = 384
MIN_POINTS = 4
# This many points at each end of an axis are put down to noise.
TRIMMED = 2
# A gap in depth of more than this share of the distance parts an object from its background.
DEPTH_GAP = 0.04
# Points in this lowest share of an object's height may be the ground, and set no width.
FOOT_SHARE = 0.15
YAWS = np.radians(np.arange(0, 90, 3))
MIN_SIDE = 0.002


class Cuboids(NamedTuple):
    """As in `Objects`, with NaN for an object that has no points."""

    centres: np.ndarray
    sizes: np.ndarray
    rotations: np.ndarray

    def moved(self, pose: np.ndarray) -> Cuboids:
        turn, shift = pose[:3, :3], pose[:3, 3]
        return Cuboids(self.centres @ turn.T + shift, self.sizes, turn @ self.rotations)


def surface_points(frame: Frame, labels: np.ndarray, count: int) -> np.ndarray:
    """Points of each of the labels 1 to `count`, (count, POINTS, 3), clear of the background."""
    points = np.full((count, POINTS, 3), np.nan, np.float32)
    if frame.depth is None or not count:
        return points
    depth, camera = depth_at(frame, *labels.shape[::-1])
    measured = (labels * (depth > 0)).astype(np.uint16).ravel()
    areas = np.bincount(measured, minlength=count + 1)
    located = np.flatnonzero(areas[1:] >= MIN_POINTS)
    # Golden-ratio steps spread evenly over a mask, where equal steps would fall into columns.
    steps = np.arange(POINTS) * 0.6180339887 % 1
    places = np.cumsum(areas)[located, None] + (steps * areas[located + 1, None]).astype(int)
    pixels = np.argsort(measured, kind="stable")[places]
    sampled = point_planes(depth, camera).reshape(3, -1).T[pixels]

    masks, square = labels.astype(np.uint16), np.ones((5, 5), np.uint8)
    inner = (cv2.erode(masks, square) == cv2.dilate(masks, square)).ravel()[pixels]
    points[located] = _without_background(sampled, inner)
    return points


def _without_background(points: np.ndarray, inner: np.ndarray) -> np.ndarray:
    """Replace strays by a point of the object: those past a gap in depth, and those on the rim
    that lie well outside the depths of the mask's inner part.
    """
    order = np.argsort(points[..., 2], axis=1)
    points = np.take_along_axis(points, order[..., None], 1)
    inner = np.take_along_axis(inner, order, 1)
    inner |= inner.sum(axis=1, keepdims=True) < POINTS // 10
    depth, rows = points[..., 2], np.arange(len(points))
    middle = (inner.cumsum(axis=1) > inner.sum(axis=1, keepdims=True) // 2).argmax(axis=1)
    layer = (np.diff(depth, prepend=0) > DEPTH_GAP * depth).cumsum(axis=1)
    own = layer == layer[rows, middle, None]
    nearest = np.where(own & inner, depth, np.inf).min(axis=1, keepdims=True)
    farthest = np.where(own & inner, depth, 0).max(axis=1, keepdims=True)
    margin = 0.2 * (farthest - nearest) + 0.015 * nearest
    own &= (depth > nearest - margin) & (depth < farthest + margin)
    return np.where(own[..., None], points, points[rows, middle, None])


def fit_cuboids(points: np.ndarray, up: np.ndarray | None) -> Cuboids:
    """Upright boxes with the smallest footprint. Without `up`, each lies on its flattest side."""
    count, located = len(points), np.isfinite(points[:, 0, 0])
    cuboids = Cuboids(*(np.full((count, *shape), np.nan) for shape in ((3,), (3,), (3, 3))))
    if not located.any():
        return cuboids
    origins = points[located].mean(axis=1, keepdims=True, dtype=np.float64)
    points = points[located] - origins
    if up is None:
        axes = np.linalg.eigh(points.transpose(0, 2, 1) @ points)[1][..., ::-1].copy()
        axes[..., 0] *= np.linalg.det(axes)[:, None]
    else:
        up = up / np.linalg.norm(up)
        side = np.cross(up, np.eye(3)[np.abs(up).argmin()])
        side /= np.linalg.norm(side)
        axes = np.tile(np.column_stack([side, np.cross(up, side), up]), (len(points), 1, 1))

    local = points @ axes
    bottom, top = _bounds(local[..., 2])
    # A flat thing is all foot, and keeps its points.
    foot = (local[..., 2] < (bottom + FOOT_SHARE * (top - bottom))[:, None]) & (up is not None)
    foot &= foot.mean(axis=1, keepdims=True) < 0.3
    plan = np.where(foot[..., None], np.median(local[:, ::16], axis=1, keepdims=True), local)
    footprints = _footprints(np.ascontiguousarray(plan.transpose(0, 2, 1), np.float32))
    yaw = YAWS[footprints.argmin(axis=1)]
    turn = np.zeros_like(axes)
    turn[:, 0, 0] = turn[:, 1, 1] = np.cos(yaw)
    turn[:, 1, 0], turn[:, 0, 1], turn[:, 2, 2] = np.sin(yaw), -np.sin(yaw), 1

    low, high = _bounds(plan @ turn)
    low[:, 2], high[:, 2] = bottom, top
    cuboids.rotations[located] = rotations = axes @ turn
    cuboids.centres[located] = origins[:, 0] + np.einsum("nij,nj->ni", rotations, (low + high) / 2)
    cuboids.sizes[located] = np.maximum(high - low, MIN_SIDE)
    return cuboids


def _bounds(values: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    ordered = np.sort(values, axis=1)
    return ordered[:, TRIMMED], ordered[:, -1 - TRIMMED]


@kernel
def _footprints(plans: np.ndarray) -> np.ndarray:
    """The area of the rectangle around each (3, POINTS) plan at each of YAWS."""
    cosines, sines = np.cos(YAWS), np.sin(YAWS)
    areas = np.empty((len(plans), len(YAWS)))
    for index in range(len(plans)):
        back, right = np.full(len(YAWS), np.inf), np.full(len(YAWS), np.inf)
        front, left = -back, -right
        for point in range(plans.shape[2]):
            x, y = plans[index, 0, point], plans[index, 1, point]
            for yaw in range(len(YAWS)):
                along, across = x * cosines[yaw] + y * sines[yaw], y * cosines[yaw] - x * sines[yaw]
                back[yaw], front[yaw] = min(back[yaw], along), max(front[yaw], along)
                right[yaw], left[yaw] = min(right[yaw], across), max(left[yaw], across)
        for yaw in range(len(YAWS)):
            areas[index, yaw] = (front[yaw] - back[yaw]) * (left[yaw] - right[yaw])
    return areas
