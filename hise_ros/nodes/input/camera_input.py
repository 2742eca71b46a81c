"""A camera's topics, turned into complete captures."""

from __future__ import annotations

import time
from collections.abc import Callable
from dataclasses import replace
from functools import partial
from typing import Any, NamedTuple

from rclpy.node import Node

from hise_ros.camera.assembly import NANOSECONDS, Capture
from hise_ros.nodes.input.camera_stream import CameraStream
from hise_ros.nodes.input.pairing import COLOR, DEPTH, Arrival, Pairer
from hise_ros.nodes.input.subscription import MatchedSubscription
from hise_ros.nodes.input.transforms import Transforms
from hise_ros.settings.camera import Inputs

# How long unregistered depth waits for its camera info and transform, which often come late.
CALIBRATION_GRACE = 1.5


class Job(NamedTuple):
    """A capture, and when the first and the last of its images came, in monotonic seconds."""

    capture: Capture
    began: float
    received: float


class CameraInput:
    """Everything here runs in the executor's thread."""

    def __init__(
        self, node: Node, settings: Inputs, transforms: Transforms, deliver: Callable[[Job], None]
    ) -> None:
        self._node, self._slop = node, settings.slop
        self._transforms, self._deliver = transforms, deliver
        names = ("color", "depth") if settings.use_depth else ("color",)
        self._streams = [CameraStream(node, name, settings, self._release) for name in names]
        self._begin_pairing()

    def start(self) -> None:
        """Subscribe to the images."""
        if len(self._streams) == 1:
            self._streams[COLOR].start(self._on_lone_color)
        else:
            for index, stream in enumerate(self._streams):
                stream.start(partial(self._on_image, index))

    def refresh(self) -> None:
        for stream in self._streams:
            if stream.refresh():
                # What is queued came from another topic, and belongs to other camera info.
                self._begin_pairing()
        self._release()

    def missing(self, patience: float) -> dict[str, MatchedSubscription]:
        """The inputs that hold frames up: silent images, or camera info that never came."""
        recent, color = time.monotonic() - patience, self._streams[COLOR]
        silent = (stream for stream in self._streams if stream.last_heard < recent)
        missing = {f"{stream.name}/image": stream.images for stream in silent}
        if len(self._streams) > 1 and not color.calibration:
            missing["color/camera_info"] = color.infos
        return missing

    def _begin_pairing(self) -> None:
        self.pairer = Pairer(self._slop, self._on_pair)
        self._waiting: Job | None = None
        self._first_pair: float | None = None

    def _on_lone_color(self, message: Any) -> None:
        now = time.monotonic()
        self._deliver(Job(Capture(message), now, now))

    def _on_image(self, stream: int, message: Any) -> None:
        self.pairer.add(stream, message)

    def _on_pair(self, color: Arrival, depth: Arrival) -> None:
        times = sorted(each.received / NANOSECONDS for each in (color, depth))
        self._waiting = Job(Capture(color.message, depth.message), *times)
        self._release()

    def _release(self) -> None:
        """Deliver the newest pair, once its calibration is there."""
        if self._waiting is None or not self._streams[COLOR].calibration:
            return
        capture = replace(
            self._waiting.capture,
            color_calibration=self._streams[COLOR].calibration,
            depth_calibration=self._streams[DEPTH].calibration,
        )
        if capture.frames_differ:
            self._transforms.listen()
            transform = self._transforms.find(capture.color_frame, capture.depth_frame)
            capture = replace(capture, depth_to_color=transform)
        self._first_pair = self._first_pair or time.monotonic()
        if time.monotonic() < self._first_pair + CALIBRATION_GRACE and self._expects_more(capture):
            return
        job, self._waiting = self._waiting._replace(capture=capture), None
        self._deliver(job)

    def _expects_more(self, capture: Capture) -> bool:
        if capture.frames_differ:
            return capture.depth_to_color is None or capture.depth_calibration is None
        offered = self._node.count_publishers(self._streams[DEPTH].infos.topic)
        return capture.depth_calibration is None and offered > 0
