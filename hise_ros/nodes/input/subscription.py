"""A subscription whose QoS follows its publishers'."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

from rclpy.node import Node
from rclpy.qos import DurabilityPolicy, QoSProfile, ReliabilityPolicy

from hise_ros.nodes.qos_events import NO_SUBSCRIPTION_EVENTS

QUEUE_DEPTH = 5

Policies = tuple[ReliabilityPolicy, DurabilityPolicy]


class MatchedSubscription:
    """Best-effort loses large images, and reliable gets nothing from a best-effort publisher.

    reliability: "auto", "reliable" or "best_effort". latched: also take a message that was
    published before this subscribed, where the publisher keeps it.
    """

    def __init__(self, node: Node, reliability: str, latched: bool = False) -> None:
        self._node, self._reliability, self._latched = node, reliability, latched
        self._subscription: Any = None
        self._policies = ReliabilityPolicy.RELIABLE, DurabilityPolicy.VOLATILE
        self.topic = ""

    def subscribe(self, kind: type, topic: str, callback: Callable[[Any], None]) -> None:
        """In place of any earlier topic."""
        self.kind, self.topic, self._callback = kind, topic, callback
        self._connect(self._wanted_policies())

    def refresh(self) -> None:
        """Subscribe anew if the publishers now offer something else."""
        if self.topic and (policies := self._wanted_policies()) != self._policies:
            self._connect(policies)

    def _wanted_policies(self) -> Policies:
        offers = [each.qos_profile for each in self._node.get_publishers_info_by_topic(self.topic)]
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

    def _connect(self, policies: Policies) -> None:
        if self._subscription is not None:
            self._node.destroy_subscription(self._subscription)
        reliability, durability = self._policies = policies
        qos = QoSProfile(depth=QUEUE_DEPTH, reliability=reliability, durability=durability)
        self._subscription = self._node.create_subscription(
            self.kind, self.topic, self._callback, qos, event_callbacks=NO_SUBSCRIPTION_EVENTS
        )
