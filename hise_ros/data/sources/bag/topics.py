"""Finding the camera among a bag's topics."""

from __future__ import annotations

import posixpath
from collections.abc import Mapping, Sequence
from pathlib import PurePosixPath
from typing import Any, NamedTuple

from hise_ros.camera import message_types
from hise_ros.camera.encodings import DEPTH_ENCODINGS, encoding_of, is_compressed
from hise_ros.camera.topic_names import (
    could_be_camera,
    info_beside,
    looks_like_depth,
    looks_registered,
    without_transport,
)
from hise_ros.data.sources.bag.reader import BagReader, absolute
from hise_ros.data.sources.bag.realsense import stream_info_topic
from hise_ros.errors import InputError


class CameraTopics(NamedTuple):
    """`depth` is "" if there is none. infos: each image topic's camera_info, where it has one."""

    color: str
    depth: str
    infos: dict[str, str]


def choose_topics(bag: BagReader, color_topic: str, depth_topic: str) -> CameraTopics:
    """The topics asked for, or else the only ones that make sense."""
    first_images = {
        topic: message
        for topic in bag.topics_of(message_types.IMAGE, message_types.COMPRESSED_IMAGE)
        if (message := bag.first(topic))
    }
    color, depth = _choose_images(first_images, color_topic, depth_topic)
    infos = _choose_infos(color, depth, bag.topics_of(message_types.CAMERA_INFO))
    return CameraTopics(color, depth, infos)


def _choose_images(
    first_images: Mapping[str, Any], color_topic: str, depth_topic: str
) -> tuple[str, str]:
    cameras = [topic for topic in first_images if could_be_camera(topic)]
    depths = [topic for topic in cameras if _is_depth(topic, first_images[topic])]
    colors = [topic for topic in cameras if topic not in depths]
    colors = [t for t in colors if encoding_of(first_images[t]) not in ("mono8", "8uc1")] or colors
    color = _choose("colour", "color_topic", color_topic, colors, first_images)
    if not depths and not depth_topic:
        return color, ""
    depths = _closest(color, depths)
    depths = [topic for topic in depths if looks_registered(topic)] or depths
    return color, _choose("depth", "depth_topic", depth_topic, depths, first_images)


def _choose_infos(color: str, depth: str, offered: Sequence[str]) -> dict[str, str]:
    infos = {
        image: info
        for image in filter(None, (color, depth))
        for info in (stream_info_topic(image), info_beside(image))
        if info in offered
    }
    if depth and color not in infos:
        nearest = _closest(color, [info for info in offered if info != infos.get(depth)])
        if len(nearest) != 1:
            raise InputError(f"there is no camera_info beside {color}")
        infos[color] = nearest[0]
    return infos


def _closest(topic: str, others: Sequence[str]) -> list[str]:
    """Those of `others` that share the longest namespace with `topic`."""
    shared = [len(PurePosixPath(posixpath.commonpath([topic, other])).parts) for other in others]
    return [other for other, length in zip(others, shared, strict=True) if length == max(shared)]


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
        if (topic := absolute(asked)) not in images:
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
