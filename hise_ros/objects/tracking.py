"""Identities that last from frame to frame."""

from __future__ import annotations

import math
from dataclasses import replace
from numbers import Integral, Real
from typing import NamedTuple

import cv2
import numpy as np
from scipy.optimize import linear_sum_assignment
from scipy.spatial.distance import cdist

from hise_ros.errors import InputError
from hise_ros.objects.checks import finite_copy
from hise_ros.objects.looks import patterns_of, unlikeness
from hise_ros.objects.motion import SIZE, image_motion, thumbnail
from hise_ros.objects.objects import Objects
from hise_ros.vision.boxes import iou_table
from hise_ros.vision.frame import Camera, Frame, resize_nearest
from hise_ros.vision.graph import region_sums

# An object that goes unseen for more seconds than this is forgotten.
MAX_UNSEEN = 5.0
# The seconds that a frame counts for when its stamp is missing or stands still.
UNTIMED_FRAME = MAX_UNSEEN / 30
# Whole-number stamps that step by this much are nanoseconds: as seconds, it would be 11 days.
MIN_NANOSECOND_STEP = 10**6
MAX_WAITING = 100
MIN_AFFINITY = 0.12
# Levels of `unlikeness`. If too few things are clearly alike, the scene has been changed, a
# likeness is probably chance, and only what is unchanged and in its place keeps its id.
MAX_UNLIKE, CLEARLY_ALIKE, UNCHANGED = 0.45, 0.3, 0.15
MIN_CARRIED_OVER = 0.5
# Blur and perspective double a thing's unlikeness when the camera carries it this far across the
# image, in widths, or goes this far round it, in radians.
BLURRING_SWEEP, BLURRING_TURN = 0.08, 0.2
# Differences that cost a match the same: in colour levels, log size and log distance.
COLOR_SPREAD, SIZE_SPREAD, DISTANCE_SPREAD = 70.0, 0.7, 0.25
# An unseen track that overlaps a seen object this much is only another outline of it.
DUPLICATE_IOU = 0.6


class Tracks(NamedTuple):
    """Boxes and velocities are in image widths and heights. Positions are in the camera's frame.

    Since each was last seen: `unseen` frames and `ages` seconds have passed, and the camera's
    motion has made its pattern `blurs` times less telling.
    """

    ids: np.ndarray
    boxes: np.ndarray
    velocities: np.ndarray
    positions: np.ndarray
    colors: np.ndarray
    patterns: np.ndarray
    blurs: np.ndarray
    unseen: np.ndarray
    ages: np.ndarray

    def take(self, rows: np.ndarray | slice) -> Tracks:
        return Tracks(*(column[rows] for column in self))


class Moment(NamedTuple):
    """When and from where a frame was taken, as far as is known."""

    stamp: float | None
    picture: np.ndarray
    world_pose: np.ndarray | None

    def seconds_after(self, other: Moment) -> float:
        if self.stamp is None or other.stamp is None or self.stamp == other.stamp:
            return UNTIMED_FRAME
        if isinstance(self.stamp, Integral) and isinstance(other.stamp, Integral):
            step = int(self.stamp) - int(other.stamp)
            return step / 1e9 if step >= MIN_NANOSECOND_STEP else step
        return self.stamp - other.stamp


class Memory(NamedTuple):
    moment: Moment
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
        """stamp: in seconds, or a source's nanoseconds; one that jumps back resets the tracker.

        pose: the one given to `select_objects`, if any.
        world_pose: 4x4, from the camera to a frame at rest. Without it, the camera's motion is
        estimated from the images.
        """
        pose, world_pose = (
            finite_copy("pose", pose, 4, 4),
            finite_copy("world_pose", world_pose, 4, 4),
        )
        if stamp is not None and not (isinstance(stamp, Real) and math.isfinite(stamp)):
            raise InputError(f"stamp must be a finite number, not {stamp!r}")
        now, last = Moment(stamp, thumbnail(frame.color), world_pose), self._last
        sums = cv2.integral(now.picture)
        seen = _observe(objects, now.picture, sums, pose)
        waiting = seen.take(slice(0))
        if last and 0 < (elapsed := now.seconds_after(last.moment)) <= MAX_UNSEEN:
            tracks = last.tracks._replace(ages=last.tracks.ages + elapsed)
            tracks = _predict(tracks.take(tracks.ages <= MAX_UNSEEN), last.moment, now, frame)
            waiting = _match(tracks, seen, sums)
        fresh = seen.ids == 0
        seen.ids[fresh] = self._next_id + np.arange(fresh.sum())
        self._next_id += int(fresh.sum())
        self._last = Memory(now, Tracks(*map(np.concatenate, zip(seen, waiting, strict=True))))
        return replace(objects, ids=seen.ids.copy())


def _predict(tracks: Tracks, before: Moment, now: Moment, frame: Frame) -> Tracks:
    """Where the tracks should be now, after the camera's motion and their own."""
    centres, sides, positions = _centres(tracks.boxes), _sides(tracks.boxes), tracks.positions
    blurs = tracks.blurs
    if now.world_pose is not None and before.world_pose is not None and frame.camera:
        step = np.linalg.inv(now.world_pose) @ before.world_pose
        unit_camera = frame.camera.scaled(1 / frame.width, 1 / frame.height)
        centres, zoom = _reproject(centres, positions[:, 2], step, unit_camera)
        sides = sides * zoom[:, None]
        positions = positions @ step[:3, :3].T + step[:3, 3]
        # Things with no depth are taken to be far away.
        turns = np.fmax(np.linalg.norm(step[:3, 3]) / np.linalg.norm(positions, axis=1), 0)
        blurs = blurs + turns / BLURRING_TURN
    else:
        motion = image_motion(before.picture, now.picture)
        centres = centres @ motion[:, :2].T + motion[:, 2]
        sides = sides * np.sqrt(abs(np.linalg.det(motion[:, :2])))
    blurs = blurs + np.hypot(*(centres - _centres(tracks.boxes)).T) / BLURRING_SWEEP
    centres = centres + tracks.velocities
    return tracks._replace(
        boxes=np.hstack([centres - sides / 2, centres + sides / 2]),
        positions=positions,
        blurs=blurs,
        velocities=0.9 * tracks.velocities,
        unseen=tracks.unseen + 1,
    )


def _match(tracks: Tracks, seen: Tracks, sums: np.ndarray) -> Tracks:
    """Give what is `seen` its track's id and velocity. Returns the tracks that go on waiting."""
    overlaps = iou_table(tracks.boxes.clip(0, 1), seen.boxes)
    affinity = _affinity(tracks, seen, overlaps)
    unlike = _unlike_table(tracks, seen, sums, affinity > MIN_AFFINITY, overlaps)
    rows, columns = _assign(affinity * (unlike < MAX_UNLIKE))
    last_seen = np.count_nonzero(tracks.unseen == 1)
    carried_over = np.count_nonzero(unlike[rows, columns] < CLEARLY_ALIKE)
    if carried_over < MIN_CARRIED_OVER * min(len(seen.ids), last_seen):
        rows, columns = _assign(affinity * (unlike < UNCHANGED) * (overlaps > DUPLICATE_IOU))
    seen.ids[columns] = tracks.ids[rows]
    seen.velocities[columns] = _velocities(tracks, rows, seen.boxes[columns])

    waiting = overlaps.max(axis=1, initial=0) < DUPLICATE_IOU
    waiting[rows] = False
    # The most recently seen come first.
    return tracks.take(np.flatnonzero(waiting)[:MAX_WAITING])


def _assign(affinity: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    rows, columns = linear_sum_assignment(affinity, maximize=True)
    matched = affinity[rows, columns] > 0
    return rows[matched], columns[matched]


def _unlike_table(
    tracks: Tracks, seen: Tracks, sums: np.ndarray, near: np.ndarray, overlaps: np.ndarray
) -> np.ndarray:
    """How unlike each track each object looks, where they are `near`; and elsewhere infinite."""
    rows, columns = np.nonzero(near)
    unlike = unlikeness(tracks.patterns[rows], seen.patterns[columns])
    # An outline may flicker around a thing that is just where it was, and looks the same.
    in_place = unlikeness(tracks.patterns, patterns_of(sums, tracks.boxes))[rows]
    unlike = np.where(overlaps[rows, columns] > MIN_AFFINITY, np.minimum(unlike, in_place), unlike)
    table = np.full(near.shape, np.inf)
    table[rows, columns] = unlike / tracks.blurs[rows]
    return table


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


def _observe(
    objects: Objects, picture: np.ndarray, sums: np.ndarray, pose: np.ndarray | None
) -> Tracks:
    count = len(objects)
    labels = resize_nearest(objects.grid_labels, *SIZE).astype(np.int32)
    totals = region_sums(labels, count + 1, picture.astype(np.float32))[1:]
    areas = np.bincount(labels.ravel(), minlength=count + 1)[1:, None]
    colors = np.where(areas > 0, totals / np.maximum(areas, 1), np.nan)
    positions = objects.centres if pose is None else (objects.centres - pose[:3, 3]) @ pose[:3, :3]
    boxes = objects.rough_boxes / np.tile(objects.size, 2)
    return Tracks(
        ids=np.zeros(count, int),
        boxes=boxes,
        velocities=np.zeros((count, 2)),
        positions=positions,
        colors=colors,
        patterns=patterns_of(sums, boxes),
        blurs=np.ones(count),
        unseen=np.zeros(count, int),
        ages=np.zeros(count),
    )


def _affinity(tracks: Tracks, seen: Tracks, overlaps: np.ndarray) -> np.ndarray:
    """From 0 to 1, for each track and object: they overlap or are near, and they look alike."""
    sides = _sides(tracks.boxes)
    offsets = (_centres(tracks.boxes)[:, None] - _centres(seen.boxes)) / (sides[:, None] + 0.02)
    far = np.einsum("ijk,ijk->ij", offsets, offsets)
    far += _squared_apart(np.log(sides), np.log(_sides(seen.boxes)), SIZE_SPREAD)
    other = _squared_apart(tracks.colors, seen.colors, COLOR_SPREAD)
    other += _squared_apart(_log_distances(tracks), _log_distances(seen), DISTANCE_SPREAD)
    freshness = 0.8 + 0.2 / tracks.unseen[:, None]
    return np.maximum(overlaps, 0.5 * np.exp(-far)) * np.exp(-other) * freshness


def _squared_apart(first: np.ndarray, second: np.ndarray, spread: float) -> np.ndarray:
    """In spreads. What is not known does not differ."""
    return np.fmax(cdist(first, second, "sqeuclidean") / spread**2, 0)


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
