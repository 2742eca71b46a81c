"""Finding one camera's topics among many, in a bag or on a live graph."""

from __future__ import annotations

import posixpath
from collections.abc import Collection, Mapping
from typing import Any, NamedTuple

from hise_ros.camera.encodings import DEPTH_ENCODINGS, encoding_of, is_compressed
from hise_ros.camera.topic_names import (
    could_be_camera,
    device_words,
    info_beside,
    looks_like_depth,
    looks_registered,
    without_transport,
)
from hise_ros.errors import InputError

GREY = ("mono8", "8uc1")


class CameraTopics(NamedTuple):
    """Each is "" if the camera has none. foreign_depth: another camera's, if this one has none."""

    color: str
    depth: str
    color_info: str
    depth_info: str
    foreign_depth: str


def choose_topics(
    images: Mapping[str, Any], infos: Collection[str], color_topic: str, depth_topic: str
) -> CameraTopics:
    """The topics asked for, or else the only ones that make sense.

    images: a message from each image topic. infos: the CameraInfo topics.
    """
    cameras = [topic for topic in images if could_be_camera(topic)]
    depths = [topic for topic in cameras if _is_depth(topic, images[topic])]
    if len(depths) == len(cameras) > 1:  # A 16-bit grey camera looks like depth too.
        depths = list(filter(looks_like_depth, depths)) or depths
    colors = [topic for topic in cameras if topic not in depths]
    colors = [topic for topic in colors if encoding_of(images[topic]) not in GREY] or colors
    color = _choose("colour", "--color-topic", color_topic, colors, images)
    frames = {topic: message.header.frame_id for topic, message in images.items()}
    depths = [topic for topic in depths if topic != color]
    own = _own(color, colors, depths, frames)
    depth = ""
    if own or depth_topic:
        fitting = list(filter(looks_registered, own)) or own
        depth = _choose("depth", "--depth-topic", depth_topic, fitting, images)
    color_info, depth_info = (_info_of(image, infos) for image in (color, depth))
    if not color_info:
        taken = {_info_of(image, infos) for image in images}
        spare = [
            info
            for info in infos
            if info not in taken and could_be_camera(info) and not looks_like_depth(info)
        ]
        nearest = _own(color, colors, spare, frames)
        color_info = nearest[0] if len(nearest) == 1 else ""
    return CameraTopics(color, depth, color_info, depth_info, "" if depth else ", ".join(depths))


def likely_topics(topics: Collection[str], is_depth: bool) -> list[str]:
    """Judged by name alone, best first: raw before compressed, and registered depth first."""
    cameras = list(filter(could_be_camera, topics))
    fitting = [topic for topic in cameras if looks_like_depth(topic) == is_depth]
    return sorted(
        fitting or cameras,
        key=lambda each: (without_transport(each) != each, not looks_registered(each), each),
    )


def _info_of(image: str, infos: Collection[str]) -> str:
    return info_beside(image) if image and info_beside(image) in infos else ""


def _own(color: str, colors: list[str], topics: list[str], frames: Mapping[str, str]) -> list[str]:
    """Those of `topics` that are nearest to `color`, leaving out other cameras'."""

    ours = device_words(color)
    rivals = [other for other in colors if device_words(other) != ours]

    def distance(camera: str, topic: str) -> tuple[int, bool]:
        unshared = device_words(camera) ^ device_words(topic)
        return len(unshared), frames[camera] != frames.get(topic)

    def is_foreign(topic: str) -> bool:
        theirs = device_words(topic)
        if ours - theirs and theirs - ours and frames[color] != frames.get(topic):
            return True
        return any(distance(other, topic) < distance(color, topic) for other in rivals)

    def remoteness(topic: str) -> tuple[int, int]:
        return distance(color, topic)[0], -posixpath.commonpath([color, topic]).rstrip("/").count(
            "/"
        )

    own = [topic for topic in topics if not is_foreign(topic)]
    return [topic for topic in own if remoteness(topic) == min(map(remoteness, own))]


def _is_depth(topic: str, message: Any) -> bool:
    encoding = encoding_of(message)
    # 8-bit depth counts too, so that it is refused by name and not passed over.
    if encoding in GREY or (is_compressed(message) and encoding in ("", "png", "tiff")):
        return looks_like_depth(topic)
    return encoding in DEPTH_ENCODINGS


def _choose(what: str, flag: str, asked: str, fitting: list[str], images: Collection[str]) -> str:
    if asked:
        if asked not in images:
            raise InputError(
                f"there are no images on {asked}. Pass {flag} with one of: {', '.join(images)}"
            )
        return asked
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
