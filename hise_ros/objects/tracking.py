"""Identities that last from frame to frame."""

from __future__ import annotations

from dataclasses import replace
from typing import NamedTuple

import numpy as np
from scipy.optimize import linear_sum_assignment

from hise_ros.objects.checks import finite_copy
from hise_ros.objects.motion import SIZE, image_motion, thumbnail
from hise_ros.objects.objects import Objects
from hise_ros.vision.boxes import iou_table
from hise_ros.vision.frame import Camera, Frame, resize_nearest
from hise_ros.vision.graph import region_sums

# An object that goes unseen for more frames than this is forgotten.
MAX_UNSEEN = 30
MIN_AFFINITY = 0.12
# Differences that cost a match the same: in colour levels, log size and log distance.
COLOR_SPREAD, SIZE_SPREAD, DISTANCE_SPREAD = 70.0, 0.7, 0.25
# An unseen track that overlaps a seen object this much is only another outline of it.
DUPLICATE_IOU = 0.6


class Tracks(NamedTuple):
    """Boxes and velocities are in image widths and heights. Positions are in the camera's frame."""

    ids: np.ndarray
    boxes: np.ndarray
    velocities: np.ndarray
    positions: np.ndarray
    colors: np.ndarray
    unseen: np.ndarray

    def take(self, rows: np.ndarray | slice) -> Tracks:
        return Tracks(*(column[rows] for column in self))


class View(NamedTuple):
    """When and from where a frame was taken, as far as is known."""

    stamp: float | None
    picture: np.ndarray
    world_pose: np.ndarray | None

    def comes_before(self, other: View) -> bool:
        return self.stamp is not None and other.stamp is not None and self.stamp < other.stamp


class Memory(NamedTuple):
    view: View
    tracks: Tracks


class Tracker:
    """Call it with each frame's objects, in order. It returns them with lasting `ids`."""

    def __init__(self) -> None:
        self._next_id = 1
        self.reset()

    def reset(self) -> None:
        """Forget every object. No id is ever given out twice."""
        self._last: Memory | None = None

    def __call__(
        self,
        frame: Frame,
        objects: Objects,
        stamp: float | None = None,
        *,
        pose: np.ndarray | None = None,
        world_pose: np.ndarray | None = None,
    ) -> Objects:
        """stamp: in any unit; one that jumps back resets the tracker.

        pose: the one given to `select_objects`, if any.
        world_pose: 4x4, from the camera to a frame at rest. Without it, the camera's motion is
        estimated from the images.
        """
        pose, world_pose = (
            finite_copy("pose", pose, 4, 4),
            finite_copy("world_pose", world_pose, 4, 4),
        )
        now, last = View(stamp, thumbnail(frame.color), world_pose), self._last
        seen = _observe(objects, now.picture, pose)
        waiting = seen.take(slice(0))
        if last and not now.comes_before(last.view):
            waiting = _match(_predict(last.tracks, last.view, now, frame), seen)
        fresh = seen.ids == 0
        seen.ids[fresh] = self._next_id + np.arange(fresh.sum())
        self._next_id += int(fresh.sum())
        self._last = Memory(now, Tracks(*map(np.concatenate, zip(seen, waiting, strict=True))))
        return replace(objects, ids=seen.ids.copy())


def _predict(tracks: Tracks, before: View, now: View, frame: Frame) -> Tracks:
    """Where the tracks should be now, after the camera's motion and their own."""
    centres, sides, positions = _centres(tracks.boxes), _sides(tracks.boxes), tracks.positions
    if now.world_pose is not None and before.world_pose is not None and frame.camera:
        step = np.linalg.inv(now.world_pose) @ before.world_pose
        unit_camera = frame.camera.scaled(1 / frame.width, 1 / frame.height)
        centres, zoom = _reproject(centres, positions[:, 2], step, unit_camera)
        sides = sides * zoom[:, None]
        positions = positions @ step[:3, :3].T + step[:3, 3]
    else:
        motion = image_motion(before.picture, now.picture)
        centres = centres @ motion[:, :2].T + motion[:, 2]
        sides = sides * np.sqrt(abs(np.linalg.det(motion[:, :2])))
    centres = centres + tracks.velocities
    return tracks._replace(
        boxes=np.hstack([centres - sides / 2, centres + sides / 2]),
        positions=positions,
        velocities=0.9 * tracks.velocities,
        unseen=tracks.unseen + 1,
    )


def _match(tracks: Tracks, seen: Tracks) -> Tracks:
    """Give what is `seen` its track's id and velocity. Returns the tracks that go on waiting."""
    affinity = _affinity(tracks, seen)
    possible = affinity > MIN_AFFINITY
    rows, columns = linear_sum_assignment(np.where(possible, affinity, 0), maximize=True)
    matched = possible[rows, columns]
    rows, columns = rows[matched], columns[matched]
    seen.ids[columns] = tracks.ids[rows]
    seen.velocities[columns] = _velocities(tracks, rows, seen.boxes[columns])

    overlap = iou_table(tracks.boxes, seen.boxes).max(axis=1, initial=0)
    waiting = (tracks.unseen <= MAX_UNSEEN) & (overlap < DUPLICATE_IOU)
    waiting[rows] = False
    return tracks.take(waiting)


def _reproject(
    centres: np.ndarray, depths: np.ndarray, step: np.ndarray, camera: Camera
) -> tuple[np.ndarray, np.ndarray]:
    """Image points after the camera's step, and how much larger things there look."""
    # Without a depth, only the camera's turn can be allowed for.
    depths = np.nan_to_num(depths, nan=1e3)
    rays = np.column_stack([centres - 0.5, np.ones(len(centres))]) @ np.linalg.inv(camera.matrix).T
    seen = ((rays * depths[:, None]) @ step[:3, :3].T + step[:3, 3]) @ camera.matrix.T
    ahead = np.maximum(seen[:, 2], 1e-3)
    return np.clip(seen[:, :2] / ahead[:, None] + 0.5, -9, 9), np.clip(depths / ahead, 0.5, 2)


def _observe(objects: Objects, picture: np.ndarray, pose: np.ndarray | None) -> Tracks:
    count = len(objects)
    labels = resize_nearest(objects.grid_labels, *SIZE).astype(np.int32)
    sums = region_sums(labels, count + 1, picture.astype(np.float32))[1:]
    areas = np.bincount(labels.ravel(), minlength=count + 1)[1:, None]
    colors = np.where(areas > 0, sums / np.maximum(areas, 1), np.nan)
    positions = objects.centres if pose is None else (objects.centres - pose[:3, 3]) @ pose[:3, :3]
    boxes = objects.boxes / np.tile(objects.size, 2)
    return Tracks(
        np.zeros(count, int), boxes, np.zeros((count, 2)), positions, colors, np.zeros(count, int)
    )


def _affinity(tracks: Tracks, seen: Tracks) -> np.ndarray:
    """From 0 to 1, for each track and object: they overlap or are near, and they look alike."""

    def likeness(first: np.ndarray, second: np.ndarray, spread: np.ndarray | float) -> np.ndarray:
        distance = np.linalg.norm((first[:, None] - second) / spread, axis=2)
        return np.exp(-np.square(np.nan_to_num(distance)))

    sides = _sides(tracks.boxes)
    near = likeness(_centres(tracks.boxes), _centres(seen.boxes), sides[:, None] + 0.02)
    same_size = likeness(np.log(sides), np.log(_sides(seen.boxes)), SIZE_SPREAD)
    return (
        np.maximum(iou_table(tracks.boxes.clip(0, 1), seen.boxes), 0.5 * near * same_size)
        * likeness(tracks.colors, seen.colors, COLOR_SPREAD)
        * likeness(_log_distances(tracks), _log_distances(seen), DISTANCE_SPREAD)
        * (0.8 + 0.2 / tracks.unseen[:, None])
    )


def _velocities(tracks: Tracks, rows: np.ndarray, boxes: np.ndarray) -> np.ndarray:
    """An outline that grows on one side has not moved, so only what both sides share counts."""
    start, end = np.hsplit(boxes - tracks.boxes[rows], 2)
    shared = np.where(start * end > 0, np.where(np.abs(start) < np.abs(end), start, end), 0)
    return tracks.velocities[rows] + 0.6 * shared / tracks.unseen[rows, None]


def _log_distances(tracks: Tracks) -> np.ndarray:
    return np.log(np.linalg.norm(tracks.positions, axis=1, keepdims=True))


def _centres(boxes: np.ndarray) -> np.ndarray:
    return (boxes[:, :2] + boxes[:, 2:]) / 2


def _sides(boxes: np.ndarray) -> np.ndarray:
    return boxes[:, 2:] - boxes[:, :2]
