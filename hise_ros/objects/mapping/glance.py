"""What the map takes from one frame."""

from __future__ import annotations

import math
from functools import lru_cache
from typing import NamedTuple

import cv2
import numpy as np

from hise_ros.errors import InputError
from hise_ros.objects.objects import Objects
from hise_ros.objects.supports import SUPPORT
from hise_ros.runtime.compiled import inlined, kernel
from hise_ros.vision.frame import Camera, Frame, resize_nearest
from hise_ros.vision.geometry import depth_at

# Depth is too coarse beyond this many metres to add an object or to miss one.
MAX_RANGE = 5.0
MAX_PIXELS = 320 * 240
SAMPLES = 128
MIN_SAMPLES = 8
# A pixel whose point lies further outside its object's box, per metre of depth, is a stray.
STRAY_MARGIN = 0.005
# Neighbours that differ by less than this share of their depth lie on one surface.
SAME_SURFACE = 0.02

# Boxes are in the camera's frame.
DETECTION = np.dtype(
    [
        ("id", "<i8"),
        ("score", "<f8"),
        ("is_cut_off", "?"),
        ("centre", "<f8", 3),
        ("size", "<f8", 3),
        ("rotation", "<f8", (3, 3)),
    ],
    align=True,
)

Point = tuple[float, float, float]


class Images(NamedTuple):
    """At working size, with no lens distortion.

    color: uint8 (h, w, 3). depth: float32 (h, w), 0 where missing.
    labels: uint16 (h, w), which count the detections from 1. lens: fx, fy, cx, cy.
    """

    color: np.ndarray
    depth: np.ndarray
    labels: np.ndarray
    lens: np.ndarray


class Glance(NamedTuple):
    """A frame and its objects, cut down to what is worth sending to a map."""

    images: Images
    detections: np.ndarray


class Samples(NamedTuple):
    """Each detection's first `counts` points in the camera's frame, and their colours."""

    positions: np.ndarray
    colors: np.ndarray
    counts: np.ndarray

    def take(self, rows: np.ndarray) -> Samples:
        return Samples(*(column[rows] for column in self))

    @property
    def mean_colors(self) -> np.ndarray:
        return (
            np.einsum("dsc->dc", self.colors.astype(np.float32))
            / np.maximum(self.counts, 1)[:, None]
        )


def glance_at(frame: Frame, objects: Objects) -> Glance:
    if not (isinstance(frame, Frame) and isinstance(objects, Objects)):
        raise InputError("a map takes a Frame and the Objects found in it")
    if frame.depth is None:
        raise InputError("a map needs depth, and this frame has none")
    mapped = np.array([each != SUPPORT for each in objects.class_ids], bool)
    mapped &= np.isfinite(objects.centres[:, 0])
    detections = np.zeros(mapped.sum(), DETECTION)
    pose = np.eye(4) if objects.pose is None else objects.pose
    detections["id"], detections["score"] = objects.ids[mapped], objects.scores[mapped]
    detections["is_cut_off"] = objects.is_cut_off[mapped]
    detections["centre"] = (objects.centres[mapped] - pose[:3, 3]) @ pose[:3, :3]
    detections["size"] = objects.sizes[mapped]
    detections["rotation"] = pose[:3, :3].T @ objects.rotations[mapped]

    height, width = objects.grid_labels.shape
    shrink = min(math.sqrt(MAX_PIXELS / (width * height)), 1)
    size = max(int(width * shrink), 1), max(int(height * shrink), 1)
    depth, camera = depth_at(frame, *size)
    numbers = np.concatenate([[0], np.cumsum(mapped) * mapped]).astype(np.uint16)
    planes = [
        cv2.resize(frame.color, size, interpolation=cv2.INTER_LINEAR),
        depth,
        numbers.take(resize_nearest(objects.grid_labels, *size)),
    ]
    if camera.distortion:
        planes = [
            cv2.remap(each, *_undistortion(camera, size), cv2.INTER_NEAREST) for each in planes
        ]
    lens = np.array([camera.fx, camera.fy, camera.cx, camera.cy])
    return Glance(Images(planes[0], planes[1], planes[2], lens), detections)


@lru_cache(maxsize=8)
def _undistortion(camera: Camera, size: tuple[int, int]) -> tuple[np.ndarray, np.ndarray]:
    distortion = np.array(camera.distortion)
    return cv2.initUndistortRectifyMap(
        camera.matrix, distortion, np.eye(3), camera.matrix, size, cv2.CV_32FC1
    )


def placements(boxes: np.ndarray, pose: np.ndarray | None = None) -> np.ndarray:
    """(N, 3, 4), from each box's own frame to the frame that it is in, and on through `pose`."""
    placed = np.concatenate([boxes["rotation"], boxes["centre"][:, :, None]], axis=2)
    if pose is not None:
        placed = pose[:3, :3] @ placed
        placed[:, :, 3] += pose[:3, 3]
    return placed


def sample_points(glance: Glance, phase: float) -> Samples:
    """`phase` picks other pixels each time, so that a still camera fills in an object too."""
    count, labels = len(glance.detections), glance.images.labels
    samples = Samples(
        np.zeros((count, SAMPLES, 3), np.float32),
        np.zeros((count, SAMPLES, 3), np.uint8),
        np.zeros(count, np.int64),
    )
    areas = np.bincount(labels[glance.images.depth > 0], minlength=count + 1)[1:]
    boxes = placements(glance.detections), glance.detections["size"] / 2
    _sample(glance.images, *boxes, SAMPLES / np.maximum(areas, 1), phase, samples)
    return samples


@kernel
def _sample(
    images: Images,
    placed: np.ndarray,
    halves: np.ndarray,
    shares: np.ndarray,
    phase: float,
    samples: Samples,
) -> None:
    fx, fy, cx, cy = images.lens[0], images.lens[1], images.lens[2], images.lens[3]
    # Golden-ratio steps spread evenly over a mask, where equal steps would fall into columns.
    draws = np.full(len(shares), phase % 1)
    for row in range(images.labels.shape[0]):
        for column in range(images.labels.shape[1]):
            index, z = (
                np.int64(images.labels[row, column]) - 1,
                np.float64(images.depth[row, column]),
            )
            if index < 0 or z <= 0:
                continue
            draws[index] += 0.6180339887
            draws[index] -= draws[index] >= 1
            slot = samples.counts[index]
            if draws[index] >= shares[index] or slot == SAMPLES or z > MAX_RANGE:
                continue
            z = _smoothed_depth(images, row, column)
            point = (column - cx) / fx * z, (row - cy) / fy * z, z
            if is_inside(into_box(placed, index, point), halves, index, STRAY_MARGIN * z):
                for axis in range(3):
                    samples.positions[index, slot, axis] = point[axis]
                    samples.colors[index, slot, axis] = images.color[row, column, axis]
                samples.counts[index] += 1


@inlined
def _smoothed_depth(images: Images, row: int, column: int) -> float:
    """The mean of a pixel's depth and of those pairs of opposite neighbours on the same surface."""
    height, width = images.depth.shape
    depth = np.float64(images.depth[row, column])
    if not (0 < row < height - 1 and 0 < column < width - 1):
        return depth
    total, count = depth, 1
    for down, right in ((0, 1), (1, 0), (1, 1), (1, -1)):
        one, other = (
            images.depth[row + down, column + right],
            images.depth[row - down, column - right],
        )
        if max(abs(one - depth), abs(other - depth)) < SAME_SURFACE * depth:
            total, count = total + one + other, count + 2
    return total / count


@inlined
def point_at(positions: np.ndarray, row: int, slot: int) -> Point:
    return (
        np.float64(positions[row, slot, 0]),
        np.float64(positions[row, slot, 1]),
        np.float64(positions[row, slot, 2]),
    )


@inlined
def out_of_box(placed: np.ndarray, box: int, point: Point) -> Point:
    x, y, z = point
    return (
        placed[box, 0, 0] * x + placed[box, 0, 1] * y + placed[box, 0, 2] * z + placed[box, 0, 3],
        placed[box, 1, 0] * x + placed[box, 1, 1] * y + placed[box, 1, 2] * z + placed[box, 1, 3],
        placed[box, 2, 0] * x + placed[box, 2, 1] * y + placed[box, 2, 2] * z + placed[box, 2, 3],
    )


@inlined
def into_box(placed: np.ndarray, box: int, point: Point) -> Point:
    x = point[0] - placed[box, 0, 3]
    y = point[1] - placed[box, 1, 3]
    z = point[2] - placed[box, 2, 3]
    return (
        placed[box, 0, 0] * x + placed[box, 1, 0] * y + placed[box, 2, 0] * z,
        placed[box, 0, 1] * x + placed[box, 1, 1] * y + placed[box, 2, 1] * z,
        placed[box, 0, 2] * x + placed[box, 1, 2] * y + placed[box, 2, 2] * z,
    )


@inlined
def is_inside(local: Point, halves: np.ndarray, box: int, margin: float) -> bool:
    return (
        abs(local[0]) <= halves[box, 0] + margin
        and abs(local[1]) <= halves[box, 1] + margin
        and abs(local[2]) <= halves[box, 2] + margin
    )
