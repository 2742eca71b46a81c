"""One of a camera's image topics, with the camera info that belongs to it."""

from __future__ import annotations

import math
import time
from collections.abc import Callable
from typing import Any

from rclpy.node import Node
from sensor_msgs.msg import CameraInfo, CompressedImage, Image

from hise_ros.camera.assembly import Calibration
from hise_ros.camera.topic_names import info_beside, is_rectified, without_transport
from hise_ros.nodes.input.subscription import MatchedSubscription
from hise_ros.settings.camera import Inputs
from hise_ros.settings.declaring import split_names


class CameraStream:
    """`name` is "color" or "depth". Of its topic and the fallbacks, the first live one is read."""

    def __init__(
        self, node: Node, name: str, settings: Inputs, on_info: Callable[[], None]
    ) -> None:
        self._node, self.name, self._on_info = node, name, on_info
        transport = getattr(settings, f"{name}_transport")
        fallbacks = split_names(getattr(settings, f"{name}_fallbacks"))
        self._topics = [
            _with_transport(node.resolve_topic_name(topic), transport)
            for topic in (f"{name}/image", *fallbacks)
        ]
        self.images = MatchedSubscription(node, settings.reliability)
        self.infos = MatchedSubscription(node, settings.reliability, latched=True)
        self._needs_info = settings.use_depth
        self._on_image: Callable[[Any], None] | None = None
        self.last_heard = -math.inf
        self._move_to(self._topics[0])

    @property
    def calibration(self) -> Calibration | None:
        return self._info and Calibration(self._info, is_rectified(self.topic))

    def start(self, on_image: Callable[[Any], None]) -> None:
        """Subscribe to the images. Camera info may come only once, so it is read all along."""

        def heard(message: Any) -> None:
            self.last_heard = time.monotonic()
            on_image(message)

        self._on_image = heard
        self._subscribe_to_images()

    def refresh(self) -> bool:
        """Follow the publishers. Returns whether that led to another topic."""
        live = next(filter(self._node.count_publishers, self._topics), self.topic)
        moved = live != self.topic
        if moved:
            self._node.get_logger().info(f"Reading {live} in place of {self.topic}")
            self._move_to(live)
        self.images.refresh()
        self.infos.refresh()
        return moved

    def _move_to(self, topic: str) -> None:
        self.topic = topic
        if self._info_topic() != self.infos.topic:
            self._info: CameraInfo | None = None
            if self._needs_info:
                self.infos.subscribe(CameraInfo, self._info_topic(), self._keep_info)
        self._subscribe_to_images()

    def _subscribe_to_images(self) -> None:
        if self._on_image:
            kind = Image if without_transport(self.topic) == self.topic else CompressedImage
            self.images.subscribe(kind, self.topic, self._on_image)

    def _info_topic(self) -> str:
        """Unless it is remapped itself, camera info lies beside its image, wherever that went."""
        name, resolve = f"{self.name}/camera_info", self._node.resolve_topic_name
        remapped = resolve(name) != resolve(name, only_expand=True)
        return resolve(name) if remapped else info_beside(self.topic)

    def _keep_info(self, message: CameraInfo) -> None:
        self._info = message
        self._on_info()


def _with_transport(topic: str, transport: str) -> str:
    bare = transport != "raw" and not topic.endswith(f"/{transport}")
    return f"{topic}/{transport}" if bare else topic
