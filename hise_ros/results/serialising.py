"""Building serialised ROS 2 messages from their fields."""

from __future__ import annotations

import struct
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from hise_ros.camera.message_types import TYPES
from hise_ros.camera.stamps import NANOSECONDS

NO_TURN = (0, 0, 0, 1)
NO_BYTES = np.empty(0, np.uint8)


class Header(NamedTuple):
    stamp: int  # nanoseconds
    frame_id: str


def make(name: str, *fields: Any) -> Any:
    return TYPES.types[name.replace("/", "/msg/")](*fields)


def serialise(kind: str, *fields: Any) -> bytes:
    return bytes(TYPES.serialize_cdr(TYPES.types[kind](*fields), kind, little_endian=True))


def with_array(empty: bytes, array: np.ndarray, trailing: int = 0) -> bytes:
    """Fill a message's empty byte array, which only `trailing` single bytes follow.

    This copies the array once, where serialising it would take three passes.
    """
    end = len(empty) - trailing
    length = struct.pack("<I", array.nbytes)
    content = np.ascontiguousarray(array).reshape(-1).data
    return b"".join([empty[: end - len(length)], length, content, empty[end:]])


def header_of(header: Header) -> Any:
    stamp = make("builtin_interfaces/Time", *divmod(header.stamp, NANOSECONDS))
    return make("std_msgs/Header", stamp, header.frame_id)


def pose_of(position: Sequence[float] = (0, 0, 0), turn: Sequence[float] = NO_TURN) -> Any:
    point = make("geometry_msgs/Point", *position)
    return make("geometry_msgs/Pose", point, make("geometry_msgs/Quaternion", *turn))


def hypotheses(class_id: str, score: float, pose: Any) -> list[Any]:
    hypothesis = make("vision_msgs/ObjectHypothesis", class_id, score)
    uncertain_pose = make("geometry_msgs/PoseWithCovariance", pose, np.zeros(36))
    return [make("vision_msgs/ObjectHypothesisWithPose", hypothesis, uncertain_pose)]
