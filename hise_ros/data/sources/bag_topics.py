"""Finding the camera among a bag's topics."""

from __future__ import annotations

import posixpath
from collections.abc import Mapping, Sequence
from pathlib import PurePosixPath
from typing import Any

from hise_ros.data.encodings import DEPTH_ENCODINGS, encoding_of, is_compressed
from hise_ros.data.topic_names import (
    could_be_camera,
    info_beside,
    looks_like_depth,
    looks_registered,
    without_transport,
)
from hise_ros.errors import InputError


def choose_images(
    first_images: Mapping[str, Any], color_topic: str, depth_topic: str
) -> tuple[str, str]:
    """The colour topic, and the depth topic or "", given each image topic's first message."""
    cameras = [topic for topic in first_images if could_be_camera(topic)]
    depths = [topic for topic in cameras if _is_depth(topic, first_images[topic])]
    colors = [topic for topic in cameras if topic not in depths]
    colors = [t for t in colors if encoding_of(first_images[t]) not in ("mono8", "8uc1")] or colors
    color = _choose("colour", "color_topic", color_topic, colors, first_images)
    if not depths and not depth_topic:
        return color, ""
    depths = closest(color, depths)
    depths = [topic for topic in depths if looks_registered(topic)] or depths
    return color, _choose("depth", "depth_topic", depth_topic, depths, first_images)


def closest(topic: str, others: Sequence[str]) -> list[str]:
    """Those of `others` that share the longest namespace with `topic`."""
    shared = [len(PurePosixPath(posixpath.commonpath([topic, other])).parts) for other in others]
    return [other for other, length in zip(others, shared, strict=True) if length == max(shared)]


def info_topic(image_topic: str, info_topics: Sequence[str]) -> str:
    """The camera_info that lies beside an image topic, or "" if none clearly does."""
    # The RealSense SDK puts .../image/data beside .../info/camera_info.
    for name in (
        info_beside(image_topic),
        image_topic.removesuffix("/image/data") + "/info/camera_info",
    ):
        if name in info_topics:
            return name
    return ""


def _is_depth(topic: str, message: Any) -> bool:
    encoding = encoding_of(message)
    # 8-bit depth counts too, so that it is refused by name and not passed over.
    if encoding in ("mono8", "8uc1") or (
        is_compressed(message) and encoding in ("", "png", "tiff")
    ):
        return looks_like_depth(topic)
    return encoding in DEPTH_ENCODINGS


def _choose(
    what: str, option: str, asked: str, fitting: list[str], images: Mapping[str, Any]
) -> str:
    flag = "--" + option.replace("_", "-")
    if asked:
        if (topic := "/" + asked.strip("/")) not in images:
            raise InputError(
                f"there are no images on {asked}. Pass {flag} with one of: {', '.join(images)}"
            )
        return topic
    # A compressed copy of a raw topic is no second choice.
    fitting = [
        t for t in fitting if without_transport(t) == t or without_transport(t) not in fitting
    ]
    if len(fitting) == 1:
        return fitting[0]
    if not images:
        raise InputError("it holds no Image or CompressedImage messages")
    problem = f"several topics could be {what}" if fitting else f"no topic looks like {what}"
    raise InputError(f"{problem}. Pass {flag} with one of: {', '.join(fitting or images)}")
