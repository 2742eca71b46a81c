"""Serialised ROS 2 messages, which a bag stores and a publisher sends as they are."""

from __future__ import annotations

import struct
from collections.abc import Sequence
from typing import Any

import cv2
import numpy as np

from hise_ros.camera.message_types import DETECTIONS, IMAGE, POINT_CLOUD
from hise_ros.results.serialising import (
    NO_BYTES,
    Header,
    header_of,
    hypotheses,
    make,
    pose_of,
    serialise,
    with_array,
)

_ENCODINGS = {
    ("uint8", 3): "rgb8",
    ("uint8", 2): "mono8",
    ("uint16", 2): "16UC1",
    ("float32", 2): "32FC1",
}
CLOUD_FIELDS = ("x", "y", "z", "rgb", "normal_x", "normal_y", "normal_z")
# How a serialised Detection2D with one hypothesis ends. Its id is a length and a closing zero.
_DETECTION_TAIL = np.dtype(
    [
        ("score", "<f8"),
        ("pose", "<f8", 7),
        ("covariance", "<f8", 36),
        ("centre", "<f8", 2),
        ("theta", "<f8"),
        ("size", "<f8", 2),
        ("empty_id", "u1", 5),
    ]
)


def image(header: Header, pixels: np.ndarray) -> bytes:
    """rgb8, mono8, 16UC1 or 32FC1, by the array's type and shape."""
    height, width = pixels.shape[:2]
    step = int(np.prod(pixels.shape[1:])) * pixels.itemsize
    encoding = _ENCODINGS[pixels.dtype.name, pixels.ndim]
    empty = serialise(IMAGE, header_of(header), height, width, encoding, 0, step, NO_BYTES)
    return with_array(empty, pixels)


def point_cloud(
    header: Header, points: np.ndarray, normals: np.ndarray, color: np.ndarray
) -> bytes:
    """An organised cloud under PCL's field names, from (3, H, W) planes that are NaN in holes."""
    height, width = color.shape[:2]
    # PCL packs 0x00RRGGBB into the bytes of a float.
    packed = cv2.cvtColor(color, cv2.COLOR_RGB2BGRA).view(np.uint32)[..., 0] & 0xFFFFFF
    cloud = cv2.merge([*points, packed.view(np.float32), *normals])
    float32 = 7
    fields = [
        make("sensor_msgs/PointField", name, 4 * i, float32, 1)
        for i, name in enumerate(CLOUD_FIELDS)
    ]
    steps = cloud.strides[1], cloud.strides[0]
    empty = serialise(
        POINT_CLOUD, header_of(header), height, width, fields, False, *steps, NO_BYTES, False
    )
    return with_array(empty, cloud, trailing=1)


def _detection(header: Header, row: Sequence[float], class_id: str, name: str = "") -> Any:
    score, x, y, width, height = row
    centre = make("vision_msgs/Pose2D", make("vision_msgs/Point2D", x, y), 0)
    box = make("vision_msgs/BoundingBox2D", centre, width, height)
    return make(
        "vision_msgs/Detection2D",
        header_of(header),
        hypotheses(class_id, score, pose_of()),
        box,
        name,
    )


def _rows(boxes: np.ndarray, scores: np.ndarray) -> np.ndarray:
    return np.column_stack([scores, (boxes[:, :2] + boxes[:, 2:]) / 2, boxes[:, 2:] - boxes[:, :2]])


def named_detections(
    header: Header, boxes: np.ndarray, class_ids: Sequence[str], names: Sequence[str]
) -> bytes:
    rows = zip(_rows(boxes, np.ones(len(boxes))), class_ids, names, strict=True)
    return serialise(DETECTIONS, header_of(header), [_detection(header, *row) for row in rows])


def detections(header: Header, boxes: np.ndarray, scores: np.ndarray, class_id: str) -> bytes:
    """Detections of one class, which differ only in five numbers.

    So one is serialised and copied, which for a thousand is a hundred times faster.
    """
    template = _detection(header, [0] * 5, class_id)
    none, one, two = (serialise(DETECTIONS, header_of(header), [template] * n) for n in range(3))
    if not len(boxes):
        return none
    record = two[len(one) :]
    message = bytearray(one + record * (len(boxes) - 1))
    struct.pack_into("<I", message, len(none) - 4, len(boxes))
    first_tail = len(one) - _DETECTION_TAIL.itemsize
    tails = np.ndarray(len(boxes), _DETECTION_TAIL, message, first_tail, (len(record),))
    rows = _rows(boxes, scores)
    tails["score"], tails["centre"], tails["size"] = rows[:, 0], rows[:, 1:3], rows[:, 3:]
    return bytes(message)
