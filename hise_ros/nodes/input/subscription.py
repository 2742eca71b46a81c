"""A subscription whose QoS follows its publishers'."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

from rclpy import subscription
from rclpy.node import Node
from rclpy.qos import DurabilityPolicy, QoSProfile, ReliabilityPolicy
from rosidl_runtime_py.utilities import get_message

from hise_ros.camera import message_types
from hise_ros.nodes.qos_events import NO_SUBSCRIPTION_EVENTS

QUEUE_DEPTH = 10
# Humble's callbacks are not told how the publisher numbered a message.
HAS_MESSAGE_INFO = hasattr(subscription.Subscription, "CallbackType")

Policies = tuple[ReliabilityPolicy, DurabilityPolicy]


class MatchedSubscription:
    """Best-effort loses large images, and reliable gets nothing from a best-effort publisher.

    reliability: "auto", "reliable" or "best_effort".
    callback: takes a message, whose arrays are views of the bytes received, and its number if
    there is one publisher and the middleware tells.
    latched: also take a message that was published before this subscribed, where it is kept.
    """

    def __init__(
        self,
        node: Node,
        reliability: str,
        callback: Callable[[Any, int | None], None],
        latched: bool = False,
    ) -> None:
        self._node, self._reliability, self._latched = node, reliability, latched
        self._callback = callback
        self._subscription: subscription.Subscription | None = None
        self._policies = ReliabilityPolicy.RELIABLE, DurabilityPolicy.VOLATILE
        self.kind = self.topic = ""
        self.publishers = 0

    def aim(self, kind: str, topic: str) -> None:
        """At this topic from the next `refresh` on."""
        self._disconnect()
        self.kind, self.topic = kind, topic

    def refresh(self, wanted: bool) -> bool:
        """Subscribe or stop, and follow what publishers offer. Returns whether it changed."""
        if not wanted:
            return self._disconnect()
        policies = self._wanted_policies()
        if self._subscription and policies == self._policies:
            return False
        self._disconnect()
        reliability, durability = self._policies = policies
        self._subscription = self._node.create_subscription(
            get_message(self.kind),
            self.topic,
            self._hear if HAS_MESSAGE_INFO else lambda data: self._hear(data, {}),
            QoSProfile(depth=QUEUE_DEPTH, reliability=reliability, durability=durability),
            event_callbacks=NO_SUBSCRIPTION_EVENTS,
            raw=True,
        )
        return True

    def _hear(self, data: bytes, info: dict[str, Any]) -> None:
        if self._subscription:  # One that was already taken may follow the end.
            number = info.get("publication_sequence_number") if self.publishers == 1 else None
            self._callback(message_types.parse(data, self.kind), number)

    def _disconnect(self) -> bool:
        ended, self._subscription = self._subscription, None
        return ended is not None and self._node.destroy_subscription(ended)

    def _wanted_policies(self) -> Policies:
        offers = [each.qos_profile for each in self._node.get_publishers_info_by_topic(self.topic)]
        self.publishers = len(offers)
        reliability, durability = self._policies
        if offers:
            lossy = any(offer.reliability == ReliabilityPolicy.BEST_EFFORT for offer in offers)
            kept = all(offer.durability == DurabilityPolicy.TRANSIENT_LOCAL for offer in offers)
            reliability = ReliabilityPolicy.BEST_EFFORT if lossy else ReliabilityPolicy.RELIABLE
            durability = (
                DurabilityPolicy.TRANSIENT_LOCAL
                if kept and self._latched
                else DurabilityPolicy.VOLATILE
            )
        if self._reliability != "auto":
            reliability = ReliabilityPolicy[self._reliability.upper()]
        return reliability, durability
