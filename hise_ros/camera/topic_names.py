"""What the drivers' naming habits say about an image topic."""

from __future__ import annotations

OUR_OUTPUTS = ("/truth/", "/proposals/", "/regions/", "/objects/")
OTHER_STREAMS = {
    "ir",
    "infra",
    "infra1",
    "infra2",
    "infrared",
    "confidence",
    "disparity",
    "thermal",
}
REGISTERED = ("aligned_depth_to_color", "depth_registered", "depth_to_rgb")


def _words(topic: str) -> set[str]:
    return set(topic.lower().replace("_", "/").split("/"))


def could_be_camera(topic: str) -> bool:
    """Whether it could be a camera's colour or depth."""
    return not any(part in topic for part in OUR_OUTPUTS) and not OTHER_STREAMS & _words(topic)


def looks_like_depth(topic: str) -> bool:
    # An OAK calls its depth stereo/image_raw.
    return "depth" in _words(topic) or "/stereo/image" in topic


def looks_registered(topic: str) -> bool:
    return any(name in topic for name in REGISTERED)


def is_rectified(topic: str) -> bool:
    """As in image_rect, image_color_rect and rect/image."""
    return "rect" in _words(topic)


def without_transport(topic: str) -> str:
    return topic.removesuffix("/compressed").removesuffix("/compressedDepth")


def info_beside(image_topic: str) -> str:
    return without_transport(image_topic).rpartition("/")[0] + "/camera_info"
