"""One of a camera's image topics, with the camera info that belongs to it."""

from __future__ import annotations

import math
import time
from collections.abc import Callable
from typing import Any

from rclpy.node import Node

from hise_ros.camera import message_types
from hise_ros.camera.stamps import stamp_of
from hise_ros.camera.topic_names import info_beside, without_transport
from hise_ros.nodes.input.losses import LossLog, Sequence
from hise_ros.nodes.input.subscription import MatchedSubscription
from hise_ros.settings.camera import Inputs
from hise_ros.settings.declaring import split_names

# Camera info that has come this often will come again, so an idle node need not read it.
REPEATED = 5


class CameraStream:
    """`name` is "color" or "depth". Of its topic and the fallbacks, the first live one is read.

    on_image also takes the time of arrival, in monotonic nanoseconds.
    """

    def __init__(
        self,
        node: Node,
        name: str,
        settings: Inputs,
        losses: LossLog,
        on_image: Callable[[Any, int], None],
        on_info: Callable[[Any], None],
    ) -> None:
        self._node, self.name, self._losses = node, name, losses
        self._on_image, self._on_info = on_image, on_info
        transport = getattr(settings, f"{name}_transport")
        fallbacks = split_names(getattr(settings, f"{name}_fallbacks"))
        self._topics = [
            _with_transport(node.resolve_topic_name(topic), transport)
            for topic in (f"{name}/image", *fallbacks)
        ]
        self.images = MatchedSubscription(node, settings.reliability, self._hear_image)
        self.infos = MatchedSubscription(node, settings.reliability, self._hear_info, latched=True)
        self._needs_info, self.sequence = settings.use_depth, Sequence()
        self.info: Any = None
        self.last_heard, self._infos_heard = -math.inf, 0
        self._move_to(self._topics[0])

    def refresh(self, is_open: bool) -> bool:
        """Follow the publishers. Returns whether that led to another topic."""
        current = self.images.topic
        live = next(filter(self._node.count_publishers, self._topics), current)
        if live != current:
            self._node.get_logger().info(f"Reading {live} in place of {current}")
            self._move_to(live)
        if self.images.refresh(is_open):
            self.sequence = Sequence()
        self.infos.refresh(self._needs_info and (is_open or self._infos_heard < REPEATED))
        return live != current

    def _move_to(self, topic: str) -> None:
        is_raw = without_transport(topic) == topic
        self.images.aim(message_types.IMAGE if is_raw else message_types.COMPRESSED_IMAGE, topic)
        if (info_topic := self._info_topic(topic)) != self.infos.topic:
            self.info, self._infos_heard = None, 0
            self.infos.aim(message_types.CAMERA_INFO, info_topic)

    def _info_topic(self, image_topic: str) -> str:
        """Unless it is remapped itself, camera info lies beside its image, wherever that went."""
        name, resolve = f"{self.name}/camera_info", self._node.resolve_topic_name
        remapped = resolve(name) != resolve(name, only_expand=True)
        return resolve(name) if remapped else info_beside(image_topic)

    def _hear_image(self, message: Any, number: int | None) -> None:
        self.last_heard, arrived = time.monotonic(), time.monotonic_ns()
        lost = self.sequence.lost_before(stamp_of(message), arrived, number)
        self._losses.note(self.images.topic, lost)
        self._on_image(message, arrived)

    def _hear_info(self, message: Any, _: int | None) -> None:
        self.info, self._infos_heard = message, self._infos_heard + 1
        self._on_info(message)


def _with_transport(topic: str, transport: str) -> str:
    bare = transport != "raw" and not topic.endswith(f"/{transport}")
    return f"{topic}/{transport}" if bare else topic
