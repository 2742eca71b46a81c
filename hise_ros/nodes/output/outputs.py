"""Publishing a table of topics, each only while someone listens."""

from __future__ import annotations

from collections.abc import Iterable
from typing import Any

from rclpy.duration import Duration
from rclpy.node import Node
from rclpy.publisher import Publisher
from rclpy.qos import DurabilityPolicy, QoSProfile
from rosidl_runtime_py.utilities import get_message
from tf2_msgs.msg import TFMessage

from hise_ros.nodes.qos_events import NO_PUBLISHER_EVENTS
from hise_ros.results.topics import Topic

QUEUE_DEPTH = 5
LATCHED = QoSProfile(depth=1, durability=DurabilityPolicy.TRANSIENT_LOCAL)


def latched_transforms(node: Node) -> Publisher:
    return node.create_publisher(TFMessage, "/tf_static", LATCHED)


class Outputs:
    """`latched` topics keep their last message for late subscribers, so they are always built."""

    def __init__(self, node: Node, topics: Iterable[Topic], latched: bool = False) -> None:
        self._latched = latched
        self._publishers = [
            (
                topic,
                node.create_publisher(
                    get_message(topic.kind),
                    topic.name,
                    LATCHED if latched else QUEUE_DEPTH,
                    event_callbacks=NO_PUBLISHER_EVENTS,
                ),
            )
            for topic in topics
        ]

    def listeners(self) -> dict[str, int]:
        return {topic.name: each.get_subscription_count() for topic, each in self._publishers}

    @property
    def wanted(self) -> bool:
        return self._latched or any(self.listeners().values())

    def publish(self, subject: Any) -> None:
        for topic, publisher in self._publishers:
            wanted = self._latched or publisher.get_subscription_count()
            if wanted and (message := topic.build(subject)) is not None:
                publisher.publish(message)

    def delivered(self) -> bool:
        """Whether every reliable subscriber has acknowledged everything."""
        return all(each.wait_for_all_acked(Duration(seconds=0.01)) for _, each in self._publishers)
