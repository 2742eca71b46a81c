"""Noticing that images are lost, or held back, between the driver and this node."""

from __future__ import annotations

import math
import time
from collections import Counter, deque
from statistics import median

from rclpy.node import Node
from rclpy.utilities import get_rmw_implementation_identifier

from hise_ros.camera.stamps import nanoseconds

GAP_SAMPLES, ENOUGH_GAPS = 15, 5
# Jitter stretches a gap between stamps to less than this many periods.
LOST_AFTER = 1.75
# After a longer break, the camera was paused or restarted.
MAX_LOST_IN_A_ROW = 60
# A subscription that has only just been matched may miss images through no fault.
SETTLING_IMAGES = 2
# No camera sends two images this soon after each other. Above this share, they come in bursts.
BURST_GAP, BURST_SHARE, BURST_WINDOW = nanoseconds(0.004), 0.25, 60
# The least seconds between two lines in the log, which then give the sum.
REPORT_LOSSES_EVERY, REPORT_BURSTS_EVERY = 2.0, 30.0
FAST_DDS_CURE = (
    " Fast DDS's buffers may be too small for these images: run `sudo sysctl -w "
    "net.core.rmem_max=33554432` and restart this node, or set FASTRTPS_DEFAULT_PROFILES_FILE to "
    "hise_ros's config/fastdds_large_images.xml, for both the driver and this node."
)


class Sequence:
    """One subscription's images. They are counted by the middleware's numbers, or else by stamp."""

    def __init__(self) -> None:
        self._gaps: deque[int] = deque(maxlen=GAP_SAMPLES)
        self._hasty: deque[bool] = deque(maxlen=BURST_WINDOW)
        self._stamp = self._arrived = self._count = 0
        self._number: int | None = None

    @property
    def is_bursty(self) -> bool:
        return sum(self._hasty) > BURST_SHARE * BURST_WINDOW

    def lost_before(self, stamp: int, arrived: int, number: int | None) -> int:
        gap, lost = stamp - self._stamp, 0
        if number and self._number:
            lost = number - self._number - 1
        elif len(self._gaps) >= ENOUGH_GAPS and (periods := gap / median(self._gaps)) > LOST_AFTER:
            lost = round(periods) - 1
        if self._count and gap > 0:
            self._gaps.append(gap)
        self._hasty.append(arrived - self._arrived < BURST_GAP)
        self._stamp, self._arrived, self._number = stamp, arrived, number
        self._count += 1
        return lost if self._count > SETTLING_IMAGES and 0 < lost <= MAX_LOST_IN_A_ROW else 0


class LossLog:
    """Every lost image is counted in some line of the log."""

    def __init__(self, node: Node) -> None:
        self._log = node.get_logger()
        self._cure = FAST_DDS_CURE if "fastrtps" in get_rmw_implementation_identifier() else ""
        self._lost, self._reported = Counter[str](), Counter[str]()
        self._last_losses = self._last_bursts = -math.inf

    @property
    def frames(self) -> int:
        """At least this many frames lacked an image."""
        return max(self._lost.values(), default=0)

    def note(self, topic: str, lost: int) -> None:
        self._lost[topic] += lost

    def report(self, is_bursty: bool) -> None:
        now = time.monotonic()
        if (news := self._lost - self._reported) and now > self._last_losses + REPORT_LOSSES_EVERY:
            self._reported, self._last_losses = self._lost.copy(), now
            counts = ", ".join(f"{count} on {topic}" for topic, count in news.items())
            self._log.warning(f"Frames were lost on the way to this node: {counts}.{self._cure}")
        if is_bursty and now > self._last_bursts + REPORT_BURSTS_EVERY:
            self._last_bursts = now
            self._log.warning(f"Frames arrive in bursts, so some are dropped.{self._cure}")
