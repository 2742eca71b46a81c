"""Saying why no frame gets through."""

from __future__ import annotations

from collections.abc import Mapping

from rclpy.node import Node

from hise_ros.camera import message_types
from hise_ros.camera.topic_choice import likely_topics
from hise_ros.nodes.input.subscription import MatchedSubscription

SUGGESTIONS = 6
ROLES = {"color/image": "colour", "depth/image": "depth", "color/camera_info": "camera_info"}


def explain_missing(node: Node, missing: Mapping[str, MatchedSubscription]) -> str:
    reasons = [_explain(node, name, subscription) for name, subscription in missing.items()]
    if "depth/image" in missing and "color/image" not in missing:
        reasons.append("For a camera without depth, set use_depth to false.")
    return " ".join(reasons)


def _explain(node: Node, name: str, subscription: MatchedSubscription) -> str:
    topic, wanted = subscription.topic, subscription.kind
    publishers = node.get_publishers_info_by_topic(topic)
    if not publishers:
        cause = "nothing publishes it"
    elif all(each.topic_type != wanted for each in publishers):
        cause = f"it is a {publishers[0].topic_type}, not a {wanted}"
    else:
        offered = ", ".join({each.qos_profile.reliability.name.lower() for each in publishers})
        cause = f"it has a publisher ({offered} QoS), but nothing arrives"
    text = f"Missing {ROLES[name]} on {topic}: {cause}."
    if likely := [each for each in _likely_topics(node, name) if each != topic][:SUGGESTIONS]:
        text += f" Live topics that look right: {', '.join(likely)} (remap {name})."
    return text


def _likely_topics(node: Node, name: str) -> list[str]:
    kinds = {message_types.IMAGE, message_types.COMPRESSED_IMAGE}
    if name.endswith("camera_info"):
        kinds = {message_types.CAMERA_INFO}
    live = [
        topic
        for topic, types in node.get_topic_names_and_types()
        if kinds & set(types) and node.count_publishers(topic)
    ]
    return likely_topics(live, is_depth=name.startswith("depth"))
