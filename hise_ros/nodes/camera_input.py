"""A camera's topics, turned into complete captures."""

from __future__ import annotations

import math
import time
from collections.abc import Callable
from dataclasses import replace
from functools import partial
from typing import Any, NamedTuple

from rclpy.node import Node
from sensor_msgs.msg import CameraInfo, CompressedImage, Image

from hise_ros.data.assembly import NANOSECONDS, Calibration, Capture
from hise_ros.data.topic_names import info_beside, is_rectified, without_transport
from hise_ros.nodes.pairing import COLOR, DEPTH, Arrival, Pairer
from hise_ros.nodes.subscription import MatchedSubscription
from hise_ros.nodes.transforms import Transforms
from hise_ros.settings import Inputs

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
        self._node, self._settings = node, settings
        self._transforms, self._deliver = transforms, deliver
        self.pairer = Pairer(settings.slop, self._on_pair)
        self.subscriptions: dict[str, MatchedSubscription] = {}
        self.last_heard: dict[str, float] = {}
        self._infos: dict[str, CameraInfo] = {}
        self._waiting: Job | None = None
        self._first_pair: float | None = None
        # Camera info may come only once, so it cannot wait for the kernels as the images do.
        for name in ("color/camera_info", "depth/camera_info") if settings.use_depth else ():
            on_info, topic = partial(self._on_info, name), self._info_topic(name)
            self.subscriptions[name] = MatchedSubscription(
                node, CameraInfo, topic, on_info, settings.reliability, latched=True
            )

    def _info_topic(self, name: str) -> str:
        """Unless it is remapped itself, camera info lies beside its image, wherever that went."""
        resolve = self._node.resolve_topic_name
        if resolve(name) != resolve(name, only_expand=True):
            return resolve(name)
        image = resolve(name.replace("camera_info", "image"))
        return info_beside(image)

    def start(self) -> None:
        """Subscribe to the images."""
        settings = self._settings
        streams = [
            ("color/image", COLOR, settings.color_transport),
            ("depth/image", DEPTH, settings.depth_transport),
        ]
        for name, stream, transport in streams[: 1 + settings.use_depth]:
            topic = self._node.resolve_topic_name(name)
            if transport != "raw" and not topic.endswith(f"/{transport}"):
                topic += f"/{transport}"
            kind = Image if without_transport(topic) == topic else CompressedImage
            on_image = partial(self._on_image, name, stream)
            self.subscriptions[name] = MatchedSubscription(
                self._node, kind, topic, on_image, settings.reliability
            )

    def refresh(self) -> None:
        for subscription in self.subscriptions.values():
            subscription.refresh()
        self._release()

    def missing(self, patience: float) -> list[str]:
        """The inputs that hold frames up: silent images, or camera info that never came."""
        recent = time.monotonic() - patience
        images = [name for name in self.subscriptions if name.endswith("image")]
        silent = [name for name in images if self.last_heard.get(name, -math.inf) < recent]
        needs_info = self._settings.use_depth and "color/camera_info" not in self._infos
        return silent + ["color/camera_info"] * needs_info

    def _on_info(self, name: str, message: CameraInfo) -> None:
        self._infos[name] = message
        self._release()

    def _on_image(self, name: str, stream: int, message: Any) -> None:
        now = self.last_heard[name] = time.monotonic()
        if self._settings.use_depth:
            self.pairer.add(stream, message)
        else:
            self._deliver(Job(Capture(message), now, now))

    def _on_pair(self, color: Arrival, depth: Arrival) -> None:
        times = sorted(each.received / NANOSECONDS for each in (color, depth))
        self._waiting = Job(Capture(color.message, depth.message), *times)
        self._release()

    def _release(self) -> None:
        """Deliver the newest pair, once its calibration is there."""
        if self._waiting is None or "color/camera_info" not in self._infos:
            return
        capture = replace(
            self._waiting.capture,
            color_calibration=self._calibration("color"),
            depth_calibration=self._calibration("depth"),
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
        offered = self._node.count_publishers(self.subscriptions["depth/camera_info"].topic)
        return capture.depth_calibration is None and offered > 0

    def _calibration(self, stream: str) -> Calibration | None:
        info = self._infos.get(f"{stream}/camera_info")
        return info and Calibration(info, is_rectified(self.subscriptions[f"{stream}/image"].topic))
