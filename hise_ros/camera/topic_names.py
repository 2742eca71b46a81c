"""What the drivers' naming habits say about an image topic."""

from __future__ import annotations

import re

OUR_OUTPUTS = ("/truth/", "/proposals/", "/regions/", "/objects/", "/prompted/")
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
# The words that tell one camera's topics apart, and so do not name the camera.
STREAM_WORDS = {
    *("color", "colour", "rgb", "mono", "depth", "range", "stereo", "image", "images", "img"),
    *("raw", "rect", "rectified", "aligned", "to", "registered", "camera", "info", "data"),
    *("compressed", "compresseddepth", "sd", "hd", "qhd"),
}
# How the RealSense SDK's own recordings name a stream.
SDK_STREAM = re.compile(r"/sensor_\d+/\w+_\d+/(image/data|info/camera_info)$")


def _words(topic: str) -> set[str]:
    return set(re.split("[/_]", topic.lower()))


def device_words(topic: str) -> set[str]:
    """The words that say which camera it belongs to."""
    return _words(SDK_STREAM.sub("", topic)) - STREAM_WORDS - {""}


def could_be_camera(topic: str) -> bool:
    """Whether it could be a camera's colour or depth."""
    return not any(part in topic for part in OUR_OUTPUTS) and not OTHER_STREAMS & _words(topic)


def looks_like_depth(topic: str) -> bool:
    # An OAK calls its depth stereo/image_raw.
    return "depth" in _words(topic) or "/stereo/image" in topic


def looks_registered(topic: str) -> bool:
    return any(name in topic for name in REGISTERED)


def is_rectified(topic: str, is_depth: bool) -> bool:
    """As in image_rect and rect/image. A D405's color/image_rect_raw is not, despite its name."""
    return "rect" in _words(topic) and (is_depth or "image_rect_raw" not in topic)


def is_undistorted_depth(topic: str) -> bool:
    """An OAK aligns depth to its rectified colour image, and not to the raw one."""
    return "/stereo/image" in topic


def without_transport(topic: str) -> str:
    return topic.removesuffix("/compressed").removesuffix("/compressedDepth")


def info_beside(image_topic: str) -> str:
    if SDK_STREAM.search(image_topic):
        return image_topic.removesuffix("/image/data") + "/info/camera_info"
    return without_transport(image_topic).rpartition("/")[0] + "/camera_info"
