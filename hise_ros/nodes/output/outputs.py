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


def latched_transforms(node: Node) -> Publisher:
    latched = QoSProfile(depth=1, durability=DurabilityPolicy.TRANSIENT_LOCAL)
    return node.create_publisher(TFMessage, "/tf_static", latched)


class Outputs:
    def __init__(self, node: Node, topics: Iterable[Topic]) -> None:
        self._publishers = [
            (
                topic,
                node.create_publisher(
                    get_message(topic.kind),
                    topic.name,
                    QUEUE_DEPTH,
                    event_callbacks=NO_PUBLISHER_EVENTS,
                ),
            )
            for topic in topics
        ]

    def listeners(self) -> dict[str, int]:
        return {topic.name: each.get_subscription_count() for topic, each in self._publishers}

    @property
    def wanted(self) -> bool:
        return any(self.listeners().values())

    def publish(self, subject: Any) -> None:
        for topic, publisher in self._publishers:
            if publisher.get_subscription_count() and (message := topic.build(subject)) is not None:
                publisher.publish(message)

    def delivered(self) -> bool:
        """Whether every reliable subscriber has acknowledged everything."""
        return all(each.wait_for_all_acked(Duration(seconds=0.01)) for _, each in self._publishers)
