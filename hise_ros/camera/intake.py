"""A camera's messages in their order of arrival, turned into complete captures.

Nodes and bags drive this alike: `add_*` for each message, and then `take`.
"""

from __future__ import annotations

from collections import deque
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field, replace
from typing import Any, NamedTuple

import numpy as np

from hise_ros.camera.assembly import Assembler, Capture
from hise_ros.camera.axes import axes_by_name, axes_by_tree, between_optical_axes
from hise_ros.camera.calibration import Calibration
from hise_ros.camera.pairing import JITTER, Pair, Pairer
from hise_ros.camera.placing import Location, Moment, locate
from hise_ros.camera.shots import COLOR, DEPTH, Shot, Shots, queue_limit
from hise_ros.camera.stamps import nanoseconds, stamp_of
from hise_ros.camera.topic_names import is_rectified, looks_registered
from hise_ros.camera.transforms import NotYetError, TransformError, TransformTree, UnconnectedError
from hise_ros.settings.camera import CameraFacts, Placing

# How long the first frames wait for camera info and the transform between the two cameras, which
# often come late, and how long for TF to show whether it has fixed_frame.
CALIBRATION_GRACE, TREE_GRACE = nanoseconds(1.5), nanoseconds(0.5)


class Note(NamedTuple):
    """A shot's label. tf_time: that of TF's newest sample on arrival. extra: the caller's own."""

    tf_time: int
    extra: Any


@dataclass
class Expected:
    """What may yet come, and is worth a short wait: each stream's camera info, and moving TF."""

    infos: list[bool] = field(default_factory=lambda: [False, False])
    moving_links: bool = False


class Intake:
    """Not for several threads at once. Times are nanoseconds on the clock of arrival.

    topics: colour's and depth's, which is "" for a camera without depth.
    placing: None while no poses are wanted.
    depth_to_color: stands in where TF has no transform between the cameras.
    """

    def __init__(
        self,
        topics: tuple[str, str],
        facts: CameraFacts,
        placing: Placing | None,
        tree: TransformTree,
        assemble: Assembler,
    ) -> None:
        self.placing, self.expected = placing, Expected()
        self.depth_to_color: np.ndarray | None = None
        self.lacks_depth_link = self._borrows_info = False
        self._topics, self._facts, self.tree, self._assemble = topics, facts, tree, assemble
        self._calibrations: list[Calibration | None] = [None, None]
        self._first_ever: int | None = None
        self.restart()

    def restart(self) -> None:
        """Let go of all images. Camera info stays, since it may be sent only once."""
        self.pairer = Pairer(self._facts.slop, self._judge)
        self._held: deque[Pair] = deque()
        self._first: int | None = None
        self._last_stamp = 0
        self._given_up_at: int | None = None

    @property
    def is_calibrated(self) -> bool:
        return bool(self._calibrations[COLOR] or self._facts.intrinsics or self._borrows_info)

    def add_info(self, stream: int, message: Any) -> None:
        stated = self._facts.color_lens if stream == COLOR else "auto"
        named = is_rectified(self._topics[stream], is_depth=stream == DEPTH)
        rectified = named if stated == "auto" else stated == "rectified"
        self._calibrations[stream] = Calibration.from_message(message, rectified)

    def add_image(self, stream: int, message: Any, arrived: int, extra: Any = None) -> list[Pair]:
        """The pairs that this image settles, for `hold`."""
        content, note = np.frombuffer(message.data, np.uint8), Note(self.tree.newest, extra)
        shot = Shot(message, stamp_of(message), arrived, content, note)
        if stream == COLOR and shot.stamp:
            if shot.stamp < self._last_stamp - JITTER:
                self.tree.forget_links_past((shot.stamp + self._last_stamp) // 2)
            self._last_stamp = shot.stamp
        if self._topics[DEPTH]:
            return self.pairer.add(stream, shot)
        shot.is_timed = shot.stamp > 0
        return [Pair(shot)]

    def hold(self, pairs: Iterable[Pair]) -> None:
        self._held.extend(pairs)

    def take(self, now: int | None) -> Iterator[Capture]:
        """The held pairs that have all they need, or have waited enough. With None, all of them."""
        while self._held:
            pair = self._held[0]
            if self._first is None:
                self._first = pair.color.arrived if now is None else now
                self._first_ever = self._first if self._first_ever is None else self._first_ever
            size = sum(shot.size for shot in (pair.color, pair.depth) if shot)
            if now is not None and len(self._held) <= queue_limit(size):
                capture = self._capture(pair, final=False)
                if self._awaits_calibration(capture, now) or self._awaits_pose(capture, now):
                    return
                if not isinstance(capture.location.error, NotYetError):
                    self._held.popleft()
                    yield capture
                    continue
            self._held.popleft()
            yield self._capture(pair, final=True)

    def _awaits_calibration(self, capture: Capture, now: int) -> bool:
        if not capture.pair.depth or now > (self._first_ever or 0) + CALIBRATION_GRACE:
            return False
        missing = [each is None for each in self._calibrations]
        if missing[COLOR] and not self._facts.intrinsics:
            return self.expected.infos[COLOR] or capture.color_calibration is None
        if capture.frames_differ and (missing[DEPTH] or capture.depth_to_color is None):
            return True
        return missing[DEPTH] and self.expected.infos[DEPTH]

    def _awaits_pose(self, capture: Capture, now: int) -> bool:
        error, placing = capture.location.error, self.placing
        if placing is None or not isinstance(error, NotYetError | UnconnectedError):
            self._given_up_at = None
            return False
        if isinstance(error, UnconnectedError) and not capture.location.refusal:
            return self.expected.moving_links and now < (self._first or 0) + TREE_GRACE
        newest = error.newest if isinstance(error, NotYetError) else 0
        timeout = nanoseconds(placing.tf_timeout)
        if now > capture.pair.color.arrived + timeout:
            self._given_up_at = newest
        # Once TF has kept a frame waiting in vain, no other waits until it moves and is near.
        is_hopeless = newest == self._given_up_at or capture.stamp - newest > timeout
        return self._given_up_at is None or not is_hopeless

    def _capture(self, pair: Pair, final: bool) -> Capture:
        capture = self._calibrated(pair)
        if self.placing is None:
            return capture
        location = locate(self.tree, capture.frame_id, self._moment(pair), self.placing, final)
        return replace(capture, location=location)

    def _calibrated(self, pair: Pair) -> Capture:
        color_info, depth_info = self._calibrations
        depth_info = depth_info if depth_info and depth_info.is_set else None
        named = pair.color.message.header.frame_id
        color_frame = named or (color_info.frame_id if color_info else "")
        depth_frame = pair.depth.message.header.frame_id if pair.depth else ""
        frame_id = color_frame or depth_frame
        color_frame, depth_frame = color_frame.lstrip("/"), depth_frame.lstrip("/")
        frames_differ = bool(color_frame and depth_frame) and color_frame != depth_frame
        info_frame = depth_info.frame_id if depth_info else ""
        if frames_differ and info_frame == color_frame:
            depth_info = None  # It is the colour camera's, whatever it lies beside.
        is_aligned = (named and not frames_differ) or looks_registered(self._topics[DEPTH])
        shows_color = depth_info and is_aligned and info_frame in ("", color_frame)
        if shows_color and not (color_info and color_info.is_set):
            color_info, self._borrows_info = depth_info, True
        # Drivers give aligned depth the colour camera's frame, but may leave its info as it was.
        source = depth_frame if frames_differ else info_frame
        return Capture(
            pair,
            pair.color.stamp or (pair.depth.stamp if pair.depth else 0),
            frame_id,
            Location(frame_id),
            color_info,
            depth_info,
            self._between(color_frame, source),
            frames_differ,
            self._topics[DEPTH],
        )

    def _between(self, color_frame: str, depth_frame: str) -> np.ndarray | None:
        if depth_frame in ("", color_frame):
            return self.depth_to_color
        try:
            matrix = self.tree.find(color_frame, depth_frame, None)
        except TransformError:
            self.lacks_depth_link = True
            return self.depth_to_color
        color_axes = axes_by_tree(color_frame, self.tree) or axes_by_name(color_frame)
        self.depth_to_color = between_optical_axes(matrix, color_axes)
        self.lacks_depth_link = False
        return self.depth_to_color

    def _moment(self, pair: Pair) -> Moment:
        """Of two clocks, TF's is the one that was nearer to it on arrival."""
        tf_time = pair.color.label.tf_time
        stamps = [shot.stamp for shot in (pair.color, pair.depth) if shot and shot.is_timed]
        if not stamps:
            return Moment(tf_time, exact=False)
        if self.pairer.clocks.differ:
            return Moment(min(stamps, key=lambda stamp: abs(stamp - tf_time)))
        return Moment(stamps[0])

    def _judge(self, first: Shots, second: Shots) -> int | None:
        return self._assemble.better_pair(self._calibrated(Pair(*first)), first, second)
