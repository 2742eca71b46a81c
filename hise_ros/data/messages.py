"""Serialised ROS 2 messages, which a bag stores and a publisher sends as they are."""

from __future__ import annotations

import struct
from collections.abc import Sequence
from typing import Any, NamedTuple

import cv2
import numpy as np
from rosbags.typesys import Stores, get_types_from_msg, get_typestore

from hise_ros.data.assembly import NANOSECONDS
from hise_ros.objects.objects import Objects
from hise_ros.vision.frame import Camera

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
_ENCODINGS = {
    ("uint8", 3): "rgb8",
    ("uint8", 2): "mono8",
    ("uint16", 2): "16UC1",
    ("float32", 2): "32FC1",
}
# Between a frame with x ahead and z up, and its optical frame (REP 103).
BODY_TO_OPTICAL, OPTICAL_TO_BODY = (-0.5, 0.5, -0.5, 0.5), (0.5, -0.5, 0.5, 0.5)
NO_TURN = (0, 0, 0, 1)
CLOUD_FIELDS = ("x", "y", "z", "rgb", "normal_x", "normal_y", "normal_z")
_NO_BYTES = np.empty(0, np.uint8)


class Header(NamedTuple):
    stamp: int  # nanoseconds
    frame_id: str


def _make(name: str, *fields: Any) -> Any:
    return TYPES.types[name.replace("/", "/msg/")](*fields)


def _serialise(kind: str, *fields: Any) -> bytes:
    return bytes(TYPES.serialize_cdr(TYPES.types[kind](*fields), kind, little_endian=True))


def _with_array(empty: bytes, array: np.ndarray, trailing: int = 0) -> bytes:
    """Fill a message's empty byte array, which only `trailing` single bytes follow.

    This copies the array once, where serialising it would take three passes.
    """
    end = len(empty) - trailing
    length = struct.pack("<I", array.nbytes)
    content = np.ascontiguousarray(array).reshape(-1).data
    return b"".join([empty[: end - len(length)], length, content, empty[end:]])


def _header(header: Header) -> Any:
    stamp = _make("builtin_interfaces/Time", *divmod(header.stamp, NANOSECONDS))
    return _make("std_msgs/Header", stamp, header.frame_id)


def stamp_in(message: bytes) -> int:
    """The stamp of a serialised message that starts with a header."""
    seconds, nanoseconds = struct.unpack_from("<iI" if message[1] else ">iI", message, 4)
    return seconds * NANOSECONDS + nanoseconds


def string(text: str) -> bytes:
    return _serialise(STRING, text)


def image(header: Header, pixels: np.ndarray) -> bytes:
    """rgb8, mono8, 16UC1 or 32FC1, by the array's type and shape."""
    height, width = pixels.shape[:2]
    step = int(np.prod(pixels.shape[1:])) * pixels.itemsize
    encoding = _ENCODINGS[pixels.dtype.name, pixels.ndim]
    empty = _serialise(IMAGE, _header(header), height, width, encoding, 0, step, _NO_BYTES)
    return _with_array(empty, pixels)


def camera_info(header: Header, camera: Camera, width: int, height: int) -> bytes:
    distortion = np.pad(np.array(camera.distortion), (0, max(5 - len(camera.distortion), 0)))
    model = "plumb_bob" if len(distortion) == 5 else "rational_polynomial"
    matrices = camera.matrix, np.eye(3), np.pad(camera.matrix, ((0, 0), (0, 1)))
    roi = _make("sensor_msgs/RegionOfInterest", 0, 0, 0, 0, False)
    flat = (matrix.ravel() for matrix in matrices)
    return _serialise(
        CAMERA_INFO, _header(header), height, width, model, distortion, *flat, 0, 0, roi
    )


def static_transform(parent: str, child: str, turn: Sequence[float]) -> bytes:
    """Two frames at one place, turned by a quaternion."""
    rotation = _make("geometry_msgs/Quaternion", *turn)
    transform = _make("geometry_msgs/Transform", _make("geometry_msgs/Vector3", 0, 0, 0), rotation)
    header = _header(Header(0, parent))
    return _serialise(
        TRANSFORMS, [_make("geometry_msgs/TransformStamped", header, child, transform)]
    )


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
        _make("sensor_msgs/PointField", name, 4 * i, float32, 1)
        for i, name in enumerate(CLOUD_FIELDS)
    ]
    steps = cloud.strides[1], cloud.strides[0]
    empty = _serialise(
        POINT_CLOUD, _header(header), height, width, fields, False, *steps, _NO_BYTES, False
    )
    return _with_array(empty, cloud, trailing=1)


def _pose(position: Sequence[float] = (0, 0, 0), turn: Sequence[float] = NO_TURN) -> Any:
    point = _make("geometry_msgs/Point", *position)
    return _make("geometry_msgs/Pose", point, _make("geometry_msgs/Quaternion", *turn))


def _results(class_id: str, score: float, pose: Any) -> list[Any]:
    hypothesis = _make("vision_msgs/ObjectHypothesis", class_id, score)
    uncertain_pose = _make("geometry_msgs/PoseWithCovariance", pose, np.zeros(36))
    return [_make("vision_msgs/ObjectHypothesisWithPose", hypothesis, uncertain_pose)]


def _detection(header: Header, row: Sequence[float], class_id: str, name: str = "") -> Any:
    score, x, y, width, height = row
    centre = _make("vision_msgs/Pose2D", _make("vision_msgs/Point2D", x, y), 0)
    box = _make("vision_msgs/BoundingBox2D", centre, width, height)
    return _make(
        "vision_msgs/Detection2D", _header(header), _results(class_id, score, _pose()), box, name
    )


def _rows(boxes: np.ndarray, scores: np.ndarray) -> np.ndarray:
    return np.column_stack([scores, (boxes[:, :2] + boxes[:, 2:]) / 2, boxes[:, 2:] - boxes[:, :2]])


def named_detections(
    header: Header, boxes: np.ndarray, class_ids: Sequence[str], names: Sequence[str]
) -> bytes:
    rows = zip(_rows(boxes, np.ones(len(boxes))), class_ids, names, strict=True)
    return _serialise(DETECTIONS, _header(header), [_detection(header, *row) for row in rows])


def detections(header: Header, boxes: np.ndarray, scores: np.ndarray, class_id: str) -> bytes:
    """Detections of one class, which differ only in five numbers.

    So one is serialised and copied, which for a thousand is a hundred times faster.
    """
    markers = -np.pi * np.arange(1, 6)
    template = _detection(header, list(markers), class_id)
    none, one, two = (_serialise(DETECTIONS, _header(header), [template] * n) for n in range(3))
    if not len(boxes):
        return none
    record = two[len(one) :]
    message = bytearray(one + record * (len(boxes) - 1))
    struct.pack_into("<I", message, len(none) - 4, len(boxes))
    for marker, column in zip(markers, _rows(boxes, scores).T, strict=True):
        offset = one.rindex(struct.pack("<d", marker))
        np.ndarray(len(boxes), "<f8", message, offset, (len(record),))[:] = column
    return bytes(message)


def detections_3d(header: Header, objects: Objects) -> bytes:
    """The objects that have a position, which come first."""
    found = []
    for index in range(objects.located):
        pose = _pose(objects.centres[index], objects.quaternions[index])
        size = _make("geometry_msgs/Vector3", *objects.sizes[index])
        results = _results(objects.class_ids[index], objects.scores[index], pose)
        box = _make("vision_msgs/BoundingBox3D", pose, size)
        found.append(
            _make("vision_msgs/Detection3D", _header(header), results, box, str(objects.ids[index]))
        )
    return _serialise(DETECTIONS_3D, _header(header), found)
