"""The transform tree, fed from /tf and /tf_static or from a file."""

from __future__ import annotations

import math
from bisect import bisect_left
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import numpy as np
from scipy.spatial.transform import Rotation

from hise_ros.camera.stamps import NANOSECONDS, nanoseconds, stamp_of
from hise_ros.errors import InputError

MAX_SAMPLES = 10_000
# A sample this much older than its link's newest means that time has jumped back.
JUMP = nanoseconds(0.2)
# A link may be read this far past either end of its samples, if it is at rest there.
OVERHANG = nanoseconds(0.1)
# Nothing is known of a link that moved during a longer gap between two samples.
MAX_GAP = nanoseconds(1.05)
# Less movement than this, in metres and in radians, is rest.
REST = 0.002
UNIT_TOLERANCE = 0.1

Pose = tuple[float, ...]  # x, y, z, and a quaternion's x, y, z, w
NO_MOVE: Pose = (0.0, 0.0, 0.0, 0.0, 0.0, 0.0, 1.0)


class Link(NamedTuple):
    """A child frame's pose in its parent's. A static link has the stamp 0."""

    parent: str
    child: str
    stamp: int
    pose: Pose


class TransformError(InputError):
    """TF cannot give a transform."""


class UnconnectedError(TransformError):
    """No links join the two frames."""


class TooEarlyError(TransformError):
    """A link's samples begin after the time asked for."""


class NotYetError(TransformError):
    """A link's samples end before the time asked for, at `newest`."""

    def __init__(self, message: str, newest: int) -> None:
        super().__init__(message)
        self.newest = newest


def links_in(message: Any, static: bool) -> list[Link]:
    """Those of a TFMessage."""
    return [
        Link(
            each.header.frame_id.lstrip("/"),
            each.child_frame_id.lstrip("/"),
            0 if static else stamp_of(each),
            pose_in(each.transform),
        )
        for each in message.transforms
    ]


def pose_in(transform: Any) -> Pose:
    """That of a geometry_msgs Transform."""
    shift, turn = transform.translation, transform.rotation
    return shift.x, shift.y, shift.z, turn.x, turn.y, turn.z, turn.w


def pose_from(matrix: np.ndarray) -> Pose:
    return (*matrix[:3, 3].tolist(), *Rotation.from_matrix(matrix[:3, :3]).as_quat().tolist())


def is_valid(pose: Pose) -> bool:
    return math.isfinite(sum(pose)) and abs(math.hypot(*pose[3:]) - 1) < UNIT_TOLERANCE


def matrix_of(*poses: Pose) -> np.ndarray:
    """4x4 for valid poses, each in the frame of the next."""
    matrix, step = np.eye(4), np.eye(4)
    if poses:
        turns = Rotation.from_quat([pose[3:] for pose in poses]).as_matrix()
        for pose, turn in zip(poses, turns, strict=True):
            step[:3, :3], step[:3, 3] = turn, pose[:3]
            matrix = step @ matrix
    return matrix


@dataclass
class _History:
    """One link's samples, in order of time."""

    parent: str
    child: str
    stamps: list[int] = field(default_factory=list)
    poses: list[Pose] = field(default_factory=list)

    @property
    def is_static(self) -> bool:
        return self.stamps == [0]

    def add(self, stamp: int, pose: Pose) -> None:
        stamps = self.stamps
        if stamps and (stamp <= stamps[0] or stamp < stamps[-1] - JUMP or self.is_static):
            self.drop(len(stamps))
        place = bisect_left(stamps, stamp)
        if stamps[place : place + 1] != [stamp]:
            stamps.insert(place, stamp)
            self.poses.insert(place, pose)
        if len(stamps) > MAX_SAMPLES:
            self.drop(MAX_SAMPLES // 4)

    def drop(self, count: int) -> None:
        del self.stamps[:count], self.poses[:count]

    def at(self, stamp: int | None, final: bool) -> Pose:
        stamps = self.stamps
        if stamp is None or self.is_static:
            return self._pose(-1)
        place = bisect_left(stamps, stamp)
        if place == len(stamps):
            if final and self._rests_at_end(-1, -2, stamp):
                return self._pose(-1)
            raise NotYetError(f"{self._name} ends {_span(stamp, stamps[-1])} before", stamps[-1])
        if stamps[place] == stamp or (place == 0 and self._rests_at_end(0, 1, stamp)):
            return self._pose(place)
        if place == 0:
            raise TooEarlyError(f"{self._name} begins {_span(stamp, stamps[0])} later")
        start, end = stamps[place - 1 : place + 1]
        before, after = self._pose(place - 1), self._pose(place)
        if end - start > MAX_GAP and movement(before, after) > REST:
            raise TransformError(f"{self._name} has a gap of {_span(start, end)} there")
        return _between(before, after, (stamp - start) / (end - start))

    def _rests_at_end(self, end: int, inner: int, stamp: int) -> bool:
        overhang = abs(stamp - self.stamps[end])
        if overhang > OVERHANG or len(self.stamps) < 2:
            return False
        step = abs(self.stamps[end] - self.stamps[inner])
        return movement(self._pose(end), self._pose(inner)) * overhang / step < REST

    def _pose(self, index: int) -> Pose:
        if not is_valid(pose := self.poses[index]):
            raise TransformError(f"{self._name} is not finite, or its quaternion is no rotation")
        return pose

    @property
    def _name(self) -> str:
        return f"the link from {self.parent!r} to {self.child!r}"


class TransformTree:
    """A broken link harms only the transforms that pass through it."""

    def __init__(self, links: Iterable[Link] = ()) -> None:
        self._links: dict[str, _History] = {}
        self.newest = 0
        self.add(links)

    def add(self, links: Iterable[Link]) -> None:
        for parent, child, stamp, pose in links:
            history = self._links.get(child)
            if history is None or history.parent != parent:
                history = _History(parent, child)
            history.add(stamp, pose)
            self._links[child] = history
            self.newest = stamp or self.newest

    def forget_links_past(self, stamp: int) -> None:
        """Drop the moving links that reach past this time. Static ones are sent only once."""
        self._links = {
            child: link
            for child, link in self._links.items()
            if link.is_static or link.stamps[-1] <= stamp
        }

    def static_links(self) -> tuple[Link, ...]:
        return tuple(
            Link(link.parent, child, 0, link.poses[0])
            for child, link in self._links.items()
            if link.is_static
        )

    def root_of(self, frame: str) -> str:
        return self._ancestors(frame)[-1]

    def find(self, target: str, source: str, stamp: int | None, final: bool = True) -> np.ndarray:
        """4x4 from `source` to `target` at a stamp, or else from each link's newest sample.

        final: no later samples will be waited for.
        """
        upward, downward = self._ancestors(source), self._ancestors(target)
        shared = next((frame for frame in upward if frame in downward), None)
        if shared is None:
            raise UnconnectedError("no links join them")
        rising, falling = (
            [self._links[frame].at(stamp, final) for frame in chain[: chain.index(shared)]]
            for chain in (upward, downward)
        )
        matrix = matrix_of(*rising)
        return np.linalg.inv(matrix_of(*falling)) @ matrix if falling else matrix

    def _ancestors(self, frame: str) -> list[str]:
        chain = [frame.lstrip("/")]
        while (link := self._links.get(chain[-1])) and link.parent not in chain:
            chain.append(link.parent)
        return chain


def movement(first: Pose, second: Pose) -> float:
    """The greater of the distance in metres and the angle in radians."""
    return max(math.dist(first[:3], second[:3]), 2 * _arc(first[3:], second[3:])[0])


def _arc(first: Sequence[float], second: Sequence[float]) -> tuple[float, float]:
    """The angle between two quaternions, and the sign that makes it the short way round."""
    product = sum(a * b for a, b in zip(first, second, strict=True))
    cosine = abs(product) / (math.hypot(*first) * math.hypot(*second))
    return math.acos(min(cosine, 1)), math.copysign(1, product)


def _between(first: Pose, second: Pose, share: float) -> Pose:
    angle, sign = _arc(first[3:], second[3:])
    weights = 1 - share, share
    turns = [math.sin(each * angle) / math.sin(angle) for each in weights] if angle else weights
    return (
        *(weights[0] * a + weights[1] * b for a, b in zip(first[:3], second[:3], strict=True)),
        *(turns[0] * a + sign * turns[1] * b for a, b in zip(first[3:], second[3:], strict=True)),
    )


def _span(first: int, second: int) -> str:
    return f"{abs(first - second) / NANOSECONDS:.3f} s"
