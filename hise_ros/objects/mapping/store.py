"""The map's memory: a fixed number of rows, each an entry and its points."""

from __future__ import annotations

import math
from typing import NamedTuple

import numpy as np

# Per-frame ids start below these, and are moved past them if they ever get so far.
MAP_IDS = range(10**6, 10**9)
POINTS = 256
# A point's weight is 0 in a free slot. From SOLID on, it counts as part of the object.
SOLID, MAX_WEIGHT = 5, 24
# Room for unconfirmed entries, on top of the objects.
SPARE_ROWS = 1000
# Cameras' stamps may be this many seconds out of order. Further back, time has started again.
MAX_DISORDER = 2.0

ENTRY = np.dtype(
    [
        ("id", "i8"),  # 0 until it is first confirmed
        ("is_confirmed", "?"),
        ("sightings", "i8"),  # 0 in a free row
        ("score", "f8"),
        ("last_seen", "f8"),  # the caller's stamp
        ("centre", "f8", 3),
        ("size", "f8", 3),
        ("rotation", "f8", (3, 3)),
        ("color", "f4", 3),
        ("surround", "f4", 3),  # the colour around it, when it was last seen
        ("was_whole", "?"),  # it has been seen clear of the image's edges
        ("averaged", "i4"),  # how many sightings its place is the mean of
        ("face_weights", "f4", (2, 3)),  # how well each low and high face has been measured
        ("drift", "f4", 3),  # how far the latest sightings lie from that place
        ("travel", "f4", 3),  # how far its detections have lately moved, in slacks
        ("vacated", "f4"),  # and the share of it that has lately been seen through
        ("evidence", "f4"),  # sightings less misses, until it is confirmed
        ("empty_views", "f4"),
        ("outvoted", "f4"),  # views in which it was a piece of something else
        ("seen_offset", "f4", 3),  # the last detection's centre, in its own frame
        ("seen_size", "f4", 3),  # and that detection's sides, shortest first
        ("seen_cut_off", "?"),
        ("resting_since", "f8"),  # these two on the map's own clock
        ("seen_time", "f8"),
        ("seen_update", "i8"),
        ("shaped_update", "i8"),
    ],
    align=True,
)


class Clouds(NamedTuple):
    """POINTS slots for each row, with positions in the frame of the entry's box."""

    positions: np.ndarray
    colors: np.ndarray
    weights: np.ndarray


class Store:
    """Everything is allocated at the start, and the system backs only the rows that get used.

    `time` is in seconds, and never runs backwards. `updates` counts the frames taken in.
    """

    def __init__(self, max_objects: int) -> None:
        self.time, self.updates, self.next_id = 0.0, 0, MAP_IDS.start
        self._max_objects, self._newest_stamp = max_objects, math.inf
        rows = max_objects + SPARE_ROWS
        self._all, self._used = np.zeros(rows, ENTRY), 0
        self.clouds = Clouds(
            np.zeros((rows, POINTS, 3), np.float32),
            np.zeros((rows, POINTS, 3), np.uint8),
            np.zeros((rows, POINTS), np.uint8),
        )

    @property
    def entries(self) -> np.ndarray:
        """A view of every row that has ever been used."""
        return self._all[: self._used]

    def advance(self, stamp: float) -> None:
        elapsed = stamp - self._newest_stamp
        if elapsed > 0 or elapsed < -MAX_DISORDER:
            self.time, self._newest_stamp = self.time + max(elapsed, 0), stamp
        self.updates += 1

    def claim(self, count: int) -> np.ndarray:
        """Up to `count` free rows, which stay free until they are given a sighting."""
        free = np.flatnonzero(self.entries["sightings"] == 0)[:count]
        first, self._used = self._used, min(self._used + count - len(free), len(self._all))
        return np.concatenate([free, np.arange(first, self._used)])

    def confirm(self, rows: np.ndarray) -> None:
        """Make entries objects. If there are too many, those seen longest ago make way."""
        if not len(rows):
            return
        entries, unnamed = self.entries, rows[self.entries["id"][rows] == 0]
        entries["is_confirmed"][rows] = True
        entries["id"][unnamed] = self.next_id + np.arange(len(unnamed))
        self.next_id += len(unnamed)
        objects = np.flatnonzero(entries["is_confirmed"])
        if (excess := len(objects) - self._max_objects) > 0:
            self.release(objects[np.argpartition(entries["seen_update"][objects], excess)[:excess]])

    def release(self, rows: np.ndarray) -> None:
        if len(rows):
            self._all[rows], self.clouds.weights[rows] = np.zeros((), ENTRY), 0

    def move(self, rows: np.ndarray, motion: np.ndarray) -> None:
        """Move entries by a 4x4 transform."""
        entries, turn = self.entries, motion[:3, :3]
        entries["centre"][rows] = entries["centre"][rows] @ turn.T + motion[:3, 3]
        entries["rotation"][rows] = turn @ entries["rotation"][rows]
        entries["drift"][rows] = 0
