"""Images with their times, and the recent ones of one stream."""

from __future__ import annotations

from collections import deque
from dataclasses import dataclass
from itertools import pairwise
from statistics import median
from typing import Any

import numpy as np

from hise_ros.camera.stamps import NANOSECONDS

COLOR, DEPTH = 0, 1
# One stream may lag this many images behind the other, as long as they fit in this many bytes.
QUEUE_SIZE, QUEUE_BYTES = 60, 120_000_000
FIRST_PERIOD, PERIOD_SAMPLES = NANOSECONDS // 30, 9
# Comparing one byte in this many tells nearly all images apart.
SPARSE = 97


@dataclass(eq=False)
class Shot:
    """content: the image's bytes, if at hand. label: the caller's own.

    is_timed: whether the stamp says when it was taken, and is not zero or stuck.
    """

    message: Any
    stamp: int
    arrived: int
    content: np.ndarray | None = None
    label: Any = None
    is_timed: bool = True
    is_used: bool = False

    @property
    def size(self) -> int:
        return 0 if self.content is None else self.content.nbytes

    def time(self, by_arrival: bool) -> int:
        return self.arrived if by_arrival else self.stamp

    def gap(self, other: Shot, by_arrival: bool) -> int:
        return abs(self.time(by_arrival) - other.time(by_arrival))

    def repeats(self, other: Shot) -> bool:
        """Whether the two images are the same, byte for byte."""
        ours, theirs = self.content, other.content
        if ours is None or theirs is None:
            return False
        return np.array_equal(ours[::SPARSE], theirs[::SPARSE]) and np.array_equal(ours, theirs)


Shots = tuple[Shot, Shot]  # colour and depth


def queue_limit(frame_bytes: int) -> int:
    return min(max(QUEUE_BYTES // (frame_bytes + 1), 3), QUEUE_SIZE)


class Stream:
    """began: when its first image arrived. has_advanced: whether its stamps have ever done so."""

    def __init__(self) -> None:
        self.shots: deque[Shot] = deque()
        self._times: deque[tuple[int, int]] = deque(maxlen=PERIOD_SAMPLES + 1)
        self.began, self.has_advanced = 0, False

    @property
    def newest(self) -> Shot | None:
        return self.shots[-1] if self.shots else None

    def append(self, shot: Shot) -> None:
        if not self._times:
            self.began = shot.arrived
        self.has_advanced |= bool(self._times) and shot.stamp > self._times[-1][0]
        self.shots.append(shot)
        self._times.append((shot.stamp, shot.arrived))

    def keep_newest(self, count: int) -> None:
        while len(self.shots) > count:
            self.shots.popleft()

    def keep_from(self, shot: Shot) -> None:
        """Let go of all before this one's predecessor."""
        if shot in self.shots:
            self.keep_newest(len(self.shots) - self.shots.index(shot) + 1)

    def period(self, by_arrival: bool) -> float:
        gaps = (later[by_arrival] - earlier[by_arrival] for earlier, later in pairwise(self._times))
        return median([gap for gap in gaps if gap > 0] or [FIRST_PERIOD])

    def nearest(self, to: Shot, by_arrival: bool) -> Shot | None:
        return min(
            self.shots,
            key=lambda each: (each.gap(to, by_arrival), each.gap(to, True)),
            default=None,
        )
