"""Noticing that Fast DDS's default settings hold frames back."""

from __future__ import annotations

import os
from collections import deque

from rclpy.node import Node
from rclpy.utilities import get_rmw_implementation_identifier

PROFILE_VARIABLES = ("FASTRTPS_DEFAULT_PROFILES_FILE", "FASTDDS_DEFAULT_PROFILES_FILE")
WINDOW = 60
# No camera sends two frames within this many seconds.
BURST_GAP = 0.004
BURST_SHARE = 0.25


class BurstWatch:
    """Names the cure in the log, once."""

    def __init__(self, node: Node) -> None:
        self._node, self._last = node, 0.0
        self._hasty: deque[bool] = deque(maxlen=WINDOW)
        has_profile = any(map(os.environ.get, PROFILE_VARIABLES))
        self._watching = "fastrtps" in get_rmw_implementation_identifier() and not has_profile

    def note(self, received: float) -> None:
        self._hasty.append(received - self._last < BURST_GAP)
        self._last = received
        if self._watching and sum(self._hasty) > BURST_SHARE * WINDOW:
            self._watching = False
            self._node.get_logger().warning(
                "Frames arrive in bursts, of which only the newest is used. Fast DDS does that "
                f"with large images. For the full rate, set {PROFILE_VARIABLES[0]} to hise_ros's "
                "config/fastdds_large_images.xml, for both the driver and this node."
            )
