"""What the RealSense SDK's own recordings keep in place of ROS's conventions."""

from __future__ import annotations

import numpy as np

from hise_ros.camera.assembly import transform_matrix
from hise_ros.camera.pixels import MILLIMETRES_PER_METRE
from hise_ros.data.sources.bag.reader import BagReader
from hise_ros.errors import InputError


def stream_info_topic(image_topic: str) -> str:
    return _stream(image_topic) + "/info/camera_info"


def stream_transform(bag: BagReader, color_topic: str, depth_topic: str) -> np.ndarray | None:
    """4x4 from depth to colour. Each stream records its transform from a shared reference."""
    topics = [_stream(topic) + "/tf/0" for topic in (color_topic, depth_topic)]
    if not set(topics) <= set(bag.topics_of("geometry_msgs/msg/Transform")):
        return None
    to_color, to_depth = (transform_matrix(bag.first(topic)) for topic in topics)
    return to_color @ np.linalg.inv(to_depth)


def depth_units_per_metre(bag: BagReader, depth_topic: str) -> float:
    """A D400 counts millimetres unless told otherwise, but an L515 counts quarters of one."""
    sensor = _stream(depth_topic).rpartition("/")[0]
    for topic in bag.topics_of("std_msgs/msg/Float32"):
        if topic in (f"{sensor}/option/Depth Units/value", f"{sensor}/option/Depth_Units/value"):
            unit = bag.first(topic).data
            if not 0 < unit <= 1:
                raise InputError(f"{topic} is {unit:g} m, which is no unit of depth")
            return round(1 / unit, 2)  # The unit was stored in single precision.
    return MILLIMETRES_PER_METRE


def _stream(image_topic: str) -> str:
    return image_topic.removesuffix("/image/data")
