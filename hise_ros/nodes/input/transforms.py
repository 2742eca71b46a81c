"""/tf_static all along, and /tf only while it is needed."""

from __future__ import annotations

from collections.abc import Callable
from functools import partial

from rclpy.node import Node
from rclpy.qos import DurabilityPolicy, QoSProfile
from rclpy.subscription import Subscription
from tf2_msgs.msg import TFMessage

from hise_ros.camera import message_types
from hise_ros.camera.transforms import Link, links_in
from hise_ros.nodes.qos_events import NO_SUBSCRIPTION_EVENTS

MOVING_TOPIC, STATIC_TOPIC = "/tf", "/tf_static"
# As in tf2_ros.
MOVING_QOS = QoSProfile(depth=100)
STATIC_QOS = QoSProfile(depth=100, durability=DurabilityPolicy.TRANSIENT_LOCAL)


class TransformTopics:
    def __init__(self, node: Node, on_links: Callable[[list[Link]], None]) -> None:
        self._node, self._on_links = node, on_links
        self._moving: Subscription | None = None
        self._subscribe(STATIC_TOPIC, STATIC_QOS)

    @property
    def is_following(self) -> bool:
        return self._moving is not None

    @property
    def is_offered(self) -> bool:
        return self._node.count_publishers(self._node.resolve_topic_name(MOVING_TOPIC)) > 0

    def follow(self) -> None:
        self._moving = self._moving or self._subscribe(MOVING_TOPIC, MOVING_QOS)

    def stop(self) -> None:
        if self._moving:
            self._node.destroy_subscription(self._moving)
            self._moving = None

    def _subscribe(self, topic: str, qos: QoSProfile) -> Subscription:
        callback = partial(self._on_message, topic == STATIC_TOPIC)
        return self._node.create_subscription(
            TFMessage, topic, callback, qos, event_callbacks=NO_SUBSCRIPTION_EVENTS, raw=True
        )

    def _on_message(self, static: bool, data: bytes) -> None:
        self._on_links(links_in(message_types.parse(data, message_types.TRANSFORMS), static))
