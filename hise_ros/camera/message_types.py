"""The ROS 2 message types in use, as rosbags defines them."""

from __future__ import annotations

import struct
from typing import Any

from rosbags.typesys import Stores, get_types_from_msg, get_typestore

from hise_ros.camera.stamps import NANOSECONDS

IMAGE = "sensor_msgs/msg/Image"
COMPRESSED_IMAGE = "sensor_msgs/msg/CompressedImage"
CAMERA_INFO = "sensor_msgs/msg/CameraInfo"
POINT_CLOUD = "sensor_msgs/msg/PointCloud2"
DETECTIONS = "vision_msgs/msg/Detection2DArray"
DETECTIONS_3D = "vision_msgs/msg/Detection3DArray"
TRANSFORMS = "tf2_msgs/msg/TFMessage"
STRING = "std_msgs/msg/String"

# rosbags does not ship vision_msgs. These are the fields of version 4.
_DETECTION = "std_msgs/Header header\nObjectHypothesisWithPose[] results\n{} bbox\nstring id"
_VISION_MSGS = {
    "Point2D": "float64 x\nfloat64 y",
    "Pose2D": "Point2D position\nfloat64 theta",
    "BoundingBox2D": "Pose2D center\nfloat64 size_x\nfloat64 size_y",
    "BoundingBox3D": "geometry_msgs/Pose center\ngeometry_msgs/Vector3 size",
    "ObjectHypothesis": "string class_id\nfloat64 score",
    "ObjectHypothesisWithPose": (
        "ObjectHypothesis hypothesis\ngeometry_msgs/PoseWithCovariance pose"
    ),
    "Detection2D": _DETECTION.format("BoundingBox2D"),
    "Detection3D": _DETECTION.format("BoundingBox3D"),
    "Detection2DArray": "std_msgs/Header header\nDetection2D[] detections",
    "Detection3DArray": "std_msgs/Header header\nDetection3D[] detections",
}
TYPES = get_typestore(Stores.ROS2_HUMBLE)
TYPES.register(
    {
        name: fields
        for short, text in _VISION_MSGS.items()
        for name, fields in get_types_from_msg(text, f"vision_msgs/msg/{short}").items()
    }
)


def parse(data: bytes, kind: str) -> Any:
    """A serialised message, whose arrays are views of `data`."""
    return TYPES.deserialize_cdr(data, kind)


def stamp_in(message: bytes) -> int:
    """The stamp of a serialised message that starts with a header."""
    seconds, nanoseconds = struct.unpack_from("<iI" if message[1] else ">iI", message, 4)
    return seconds * NANOSECONDS + nanoseconds
