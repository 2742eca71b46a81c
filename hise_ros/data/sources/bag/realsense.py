"""What the RealSense SDK's own recordings keep in place of ROS's conventions."""

from __future__ import annotations

import numpy as np

from hise_ros.camera.transforms import is_valid, matrix_of, pose_in
from hise_ros.data.sources.bag.reader import BagReader
from hise_ros.errors import InputError


def stream_transform(bag: BagReader, color_topic: str, depth_topic: str) -> np.ndarray | None:
    """4x4 from depth to colour. Each stream records its transform from a shared reference."""
    topics = [_stream(topic) + "/tf/0" for topic in (color_topic, depth_topic)]
    if not set(topics) <= set(bag.topics_of("geometry_msgs/msg/Transform")):
        return None
    poses = [pose_in(message) for topic in topics if (message := bag.first(topic))]
    if len(poses) < len(topics) or not all(map(is_valid, poses)):
        return None
    return matrix_of(poses[0]) @ np.linalg.inv(matrix_of(poses[1]))


def recorded_depth_scale(bag: BagReader, depth_topic: str) -> float:
    """Counts to the metre, or 0. A D400 counts millimetres, but an L515 quarters of one."""
    sensor = _stream(depth_topic).rpartition("/")[0]
    for topic in bag.topics_of("std_msgs/msg/Float32"):
        if topic in (f"{sensor}/option/Depth Units/value", f"{sensor}/option/Depth_Units/value"):
            unit = bag.first(topic).data
            if not 0 < unit <= 1:
                raise InputError(f"{topic} is {unit:g} m, which is no unit of depth")
            return round(1 / unit, 2)  # The unit was stored in single precision.
    return 0.0


def _stream(image_topic: str) -> str:
    return image_topic.removesuffix("/image/data")
