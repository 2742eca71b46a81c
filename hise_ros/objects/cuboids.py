"""Oriented 3D boxes around objects' own points, in a frame whose z is up."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from hise_ros.runtime.compiled import inlined, kernel

MIN_SIDE = 0.002
# Yaws are tried in coarse steps over a right angle, and then in fine ones around the best.
YAWS, COARSE_STEP, FINE_STEP = 16, np.pi / 32, np.pi / 256
# Two sides seen from their corner fit a diagonal box of the same area. So a yaw also pays this
# much for its points' mean distance from the nearest side, as a share of the footprint's size.
HUGGING = 2.0
# A tilted box must lean by more than this.
MIN_LEAN = np.cos(np.radians(5))
# It replaces the upright one if its volume is less by a gain that depends on the thing's shape:
# with ONE_FACE of its points on a plane, with FACETED of them on the box's faces, or with SLENDER
# times the length of its thickness.
ONE_FACE, FACETED, SLENDER = 0.55, 0.8, 2.0
ONE_FACE_GAIN, FACETED_GAIN, SLENDER_GAIN = 1.0, 0.9, 0.65
# Points are on a box's face within this many times the noise.
FACE_DEPTH = 3.0
FACE_GUESSES = np.random.default_rng(0).integers(0, 96, (3, 24))
# x is the longer level side. Its yaw runs up from here, so that things at 0, 45 or 90 degrees
# do not flip. If the sides differ by less than SQUARE, x is whichever is nearer to this yaw.
FIRST_YAW, SQUARE, SQUARE_YAW = np.radians(-56), 1.12, np.radians(11)
# A square footprint is round, and has no yaw, if no yaw fits it worse by this factor.
ROUND = 1.25


class Cuboids(NamedTuple):
    """As in `Objects`, with NaN for an object that has no points."""

    centres: np.ndarray
    sizes: np.ndarray
    rotations: np.ndarray

    @classmethod
    def unknown(cls, count: int) -> Cuboids:
        return cls(*(np.full((count, *shape), np.nan) for shape in ((3,), (3,), (3, 3))))

    def take(self, rows: np.ndarray) -> Cuboids:
        return Cuboids(*(column[rows] for column in self))

    def put(self, rows: np.ndarray | int, others: Cuboids) -> None:
        for column, values in zip(self, others, strict=True):
            column[rows] = values

    def moved(self, pose: np.ndarray) -> Cuboids:
        turn, shift = pose[:3, :3], pose[:3, 3]
        return Cuboids(self.centres @ turn.T + shift, self.sizes, turn @ self.rotations)

    @property
    def half_heights(self) -> np.ndarray:
        return (np.abs(self.rotations[:, 2]) * self.sizes).sum(axis=1) / 2


def fit_cuboids(points: np.ndarray, noise: np.ndarray) -> Cuboids:
    """Upright boxes, and tilted ones for things that lean.

    points: float32 (N, K, 3), all finite. noise: (N,), in metres.
    """
    count, origins = len(points), points.mean(axis=1)
    points = points - origins[:, None]
    variances, principal = np.linalg.eigh(points.transpose(0, 2, 1) @ points)
    upright = np.broadcast_to(np.eye(3), (count, 3, 3))
    face_frames, face_shares = _largest_faces(points, noise)
    frames = np.ascontiguousarray(np.stack([upright, face_frames, principal], axis=1))
    slender = variances[:, 2] > SLENDER**2 * variances[:, 1]
    tried = np.column_stack([np.ones((count, 2), bool), slender])
    rotations, lows, highs, on_faces = _enclose(points, frames, tried, noise)

    volumes = (highs - lows + noise[:, None, None]).prod(axis=2)
    leans = np.abs(rotations[:, :, 2]).max(axis=2) < MIN_LEAN
    faceted = (on_faces[:, 1] > FACETED) * FACETED_GAIN
    gains = np.column_stack(
        [np.where(face_shares > ONE_FACE, ONE_FACE_GAIN, faceted), slender * SLENDER_GAIN]
    )
    better = leans[:, 1:] & (volumes[:, 1:] < gains * volumes[:, :1])
    best = np.arange(count), np.where(better[:, 0], 1, 2 * better[:, 1])
    centres = origins + np.einsum("nij,nj->ni", rotations[best], (lows + highs)[best] / 2)
    sizes = np.maximum((highs - lows)[best], MIN_SIDE)
    return conventional(Cuboids(centres, sizes, rotations[best]))


def conventional(cuboids: Cuboids) -> Cuboids:
    """The same boxes, with z the axis nearest to up, and x the longer of the other two."""
    centres, sizes, rotations = cuboids
    rows, axes = np.arange(len(sizes)), rotations.transpose(0, 2, 1)
    z = np.abs(axes[..., 2]).argmax(axis=1)
    x, y = (z + 1) % 3, (z + 2) % 3
    ratios = sizes[rows, y] / sizes[rows, x]
    square = (ratios < SQUARE) & (ratios > 1 / SQUARE)
    nearness = np.abs(axes @ (np.cos(SQUARE_YAW), np.sin(SQUARE_YAW), 0))
    swap = np.where(square, nearness[rows, y] > nearness[rows, x], ratios > 1)
    x, y = np.where(swap, y, x), np.where(swap, x, y)
    ahead, up = axes[rows, x], axes[rows, z] * np.sign(axes[rows, z, 2:])
    ahead[ahead @ (-np.sin(FIRST_YAW), np.cos(FIRST_YAW), 0) < 0] *= -1
    order = np.column_stack([x, y, z])
    return Cuboids(
        centres, sizes[rows[:, None], order], np.dstack([ahead, np.cross(up, ahead), up])
    )


def _largest_faces(points: np.ndarray, noise: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Frames whose z is the normal of each largest flat face, and its share of the points."""
    first, second, third = (points[:, guesses] for guesses in FACE_GUESSES)
    normals = np.cross(second - first, third - first)
    limits = noise[:, None] * np.sqrt(np.einsum("ngc,ngc->ng", normals, normals))
    few, offsets = points[:, : FACE_GUESSES.max() + 1], np.einsum("ngc,ngc->ng", normals, first)
    near = np.abs(normals @ few.transpose(0, 2, 1) - offsets[..., None]) < limits[..., None]
    best = np.arange(len(points)), np.count_nonzero(near, axis=2).argmax(axis=1)
    away = points @ normals[best][..., None] - offsets[best][:, None, None]
    face = (np.abs(away) <= limits[best][:, None, None]).astype(np.float32)
    middles = face.transpose(0, 2, 1) @ points / np.maximum(face.sum(axis=1, keepdims=True), 1)
    spread = (points - middles) * face
    return np.linalg.eigh(spread.transpose(0, 2, 1) @ spread)[1][..., ::-1], face.mean(axis=(1, 2))


@kernel
def _enclose(
    points: np.ndarray, frames: np.ndarray, tried: np.ndarray, noise: np.ndarray
) -> tuple[np.ndarray, np.ndarray, np.ndarray, np.ndarray]:
    """For each object and each of its frames, the best box turned about that frame's z.

    Returns its axes, its bounds along them, and the share of the points that are on its faces.
    """
    count, tries = tried.shape
    rotations, on_faces = frames.copy(), np.zeros((count, tries))
    lows, highs = np.zeros((count, tries, 3)), np.zeros((count, tries, 3))
    local, work = np.empty((3, points.shape[1]), np.float32), np.empty((7, YAWS), np.float32)
    for row in range(count):
        for way in range(tries):
            if not tried[row, way]:
                continue
            axes, low, high = rotations[row, way], lows[row, way], highs[row, way]
            _project(points[row], axes, local)
            yaw, worst = _best_yaw(local, 0.0, COARSE_STEP, work)
            if way or worst > ROUND:
                yaw = _best_yaw(local, yaw - FINE_STEP * YAWS / 2, FINE_STEP, work)[0]
                for axis in range(3):
                    x, y = axes[axis, 0], axes[axis, 1]
                    axes[axis, 0] = x * np.cos(yaw) + y * np.sin(yaw)
                    axes[axis, 1] = y * np.cos(yaw) - x * np.sin(yaw)
                _project(points[row], axes, local)
            for axis in range(3):
                low[axis], high[axis] = (
                    -_third_largest(local[axis], -1),
                    _third_largest(local[axis], 1),
                )
            for point in range(local.shape[1]):
                nearest = np.inf
                for axis in range(3):
                    value = local[axis, point]
                    nearest = min(nearest, value - low[axis], high[axis] - value)
                on_faces[row, way] += (nearest < FACE_DEPTH * noise[row]) / local.shape[1]
    return rotations, lows, highs, on_faces


@inlined
def _project(points: np.ndarray, axes: np.ndarray, local: np.ndarray) -> None:
    for axis in range(3):
        x, y, z = axes[0, axis], axes[1, axis], axes[2, axis]
        for point in range(len(points)):
            local[axis, point] = points[point, 0] * x + points[point, 1] * y + points[point, 2] * z


@inlined
def _third_largest(values: np.ndarray, sign: int) -> float:
    """The two beyond it are put down to noise."""
    first = second = third = -np.inf
    for index in range(len(values)):
        value = sign * values[index]
        if value > third:
            first, second, third = (
                max(first, value),
                min(first, max(second, value)),
                min(second, value),
            )
    return third


@inlined
def _best_yaw(
    local: np.ndarray, start: float, step: float, work: np.ndarray
) -> tuple[float, float]:
    """The best of YAWS, and the largest footprint among them as a multiple of the smallest."""
    cosines, sines, back, front = work[0], work[1], work[2], work[3]
    right, left, slack = work[4], work[5], work[6]
    for yaw in range(YAWS):
        cosines[yaw], sines[yaw], slack[yaw] = (
            np.cos(start + yaw * step),
            np.sin(start + yaw * step),
            0,
        )
        back[yaw], front[yaw], right[yaw], left[yaw] = np.inf, -np.inf, np.inf, -np.inf
    for point in range(local.shape[1]):
        x, y = local[0, point], local[1, point]
        for yaw in range(len(cosines)):
            along, across = x * cosines[yaw] + y * sines[yaw], y * cosines[yaw] - x * sines[yaw]
            back[yaw], front[yaw] = min(back[yaw], along), max(front[yaw], along)
            right[yaw], left[yaw] = min(right[yaw], across), max(left[yaw], across)
    for point in range(local.shape[1]):
        x, y = local[0, point], local[1, point]
        for yaw in range(len(cosines)):
            along, across = x * cosines[yaw] + y * sines[yaw], y * cosines[yaw] - x * sines[yaw]
            slack[yaw] += min(
                along - back[yaw], front[yaw] - along, across - right[yaw], left[yaw] - across
            )
    best, least, smallest, largest = 0, np.inf, np.inf, 0.0
    for yaw in range(YAWS):
        area = (front[yaw] - back[yaw] + MIN_SIDE) * (left[yaw] - right[yaw] + MIN_SIDE)
        cost = area + HUGGING * np.sqrt(area) * slack[yaw] / local.shape[1]
        best, least = (yaw, cost) if cost < least else (best, least)
        smallest, largest = min(smallest, area), max(largest, area)
    return start + best * step, largest / smallest
