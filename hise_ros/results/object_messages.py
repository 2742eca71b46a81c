"""Objects as serialised ROS 2 messages."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from typing import Any, NamedTuple

import numpy as np

from hise_ros.camera.message_types import DETECTIONS, DETECTIONS_3D, POINT_CLOUD
from hise_ros.objects.cleaning import LABEL
from hise_ros.objects.objects import Cloud
from hise_ros.objects.supports import Support
from hise_ros.results.serialising import (
    NO_BYTES,
    NO_TURN,
    Header,
    header_of,
    hypotheses,
    make,
    pose_of,
    serialise,
    with_array,
)
from hise_ros.vision.drawing import steady_color

MARKERS = "visualization_msgs/msg/MarkerArray"
# The values of sensor_msgs/PointField and of visualization_msgs/Marker.
UINT32, FLOAT32 = 6, 7
CUBE, LINE_STRIP, ADD, DELETE_ALL = 1, 4, 0, 3
LINE_WIDTH = 0.006
CLOUD_FIELDS = {"x": FLOAT32, "y": FLOAT32, "z": FLOAT32, "rgb": FLOAT32, "label": UINT32}


class Box(NamedTuple):
    """One 3D detection. classes: each class and its score."""

    name: str
    classes: Sequence[tuple[str, float]]
    centre: Sequence[float] = (0, 0, 0)
    turn: Sequence[float] = NO_TURN
    size: Sequence[float] = (0, 0, 0)


def detection_3d(header: Any, box: Box) -> Any:
    """header: as `header_of` makes it."""
    pose = pose_of(box.centre, box.turn)
    results = [each for name, score in box.classes for each in hypotheses(name, score, pose)]
    bounds = make("vision_msgs/BoundingBox3D", pose, make("geometry_msgs/Vector3", *box.size))
    return make("vision_msgs/Detection3D", header, results, bounds, box.name)


def detections_3d(header: Header, boxes: Iterable[Box], seen: Header | None = None) -> bytes:
    """seen: the detections' own header, if it differs."""
    own = header_of(seen or header)
    return serialise(DETECTIONS_3D, header_of(header), [detection_3d(own, box) for box in boxes])


def detections_2d(
    header: Header, boxes: np.ndarray, rows: Iterable[tuple[str, str, float]]
) -> bytes:
    """rows: each box's id, class and score."""
    own, nowhere, found = header_of(header), pose_of(), []
    for (x0, y0, x1, y1), (name, class_id, score) in zip(boxes.tolist(), rows, strict=True):
        middle = make("vision_msgs/Point2D", (x0 + x1) / 2, (y0 + y1) / 2)
        centre = make("vision_msgs/Pose2D", middle, 0)
        box = make("vision_msgs/BoundingBox2D", centre, x1 - x0, y1 - y0)
        results = hypotheses(class_id, score, nowhere)
        found.append(make("vision_msgs/Detection2D", own, results, box, name))
    return serialise(DETECTIONS, own, found)


def labelled_cloud(header: Header, cloud: Cloud, ids: np.ndarray | None = None) -> bytes:
    """PCL's PointXYZRGBL, with each point's own label, or else the id of its row."""
    fields = [
        make("sensor_msgs/PointField", name, 4 * column, kind, 1)
        for column, (name, kind) in enumerate(CLOUD_FIELDS.items())
    ]
    records, step = cloud.records.view(np.uint32), 4 * len(fields)
    if ids is not None:
        records = records.copy()
        records[:, LABEL] = ids[cloud.rows]
    layout = 1, len(records), fields, False, step, records.nbytes
    empty = serialise(POINT_CLOUD, header_of(header), *layout, NO_BYTES, True)
    return with_array(empty, records, trailing=1)


def box_markers(header: Header, boxes: Iterable[tuple[Box, float]]) -> bytes:
    """A cube of some opacity for each box, whose name is a number that sets its colour."""
    own, cubes = header_of(header), []
    for box, opacity in boxes:
        pose = pose_of(box.centre, box.turn)
        cubes.append(marker(own, box.classes[0][0], int(box.name), CUBE, pose, box.size, opacity))
    return marker_array(own, cubes)


def outline_markers(header: Header, supports: Sequence[Support]) -> bytes:
    own, lines = header_of(header), []
    for number, support in enumerate(supports, start=1):
        line = marker(own, support.class_id, number, LINE_STRIP, pose_of(), (LINE_WIDTH, 0, 0), 1)
        corners = support.outline.tolist()
        line.points = [make("geometry_msgs/Point", *each) for each in (*corners, corners[0])]
        lines.append(line)
    return marker_array(own, lines)


def marker_array(header: Any, markers: list[Any]) -> bytes:
    """Markers never expire, so that the last result stays in view. The next array clears them."""
    clear = marker(header, "", 0, CUBE, pose_of(), (0, 0, 0), 0)
    clear.action = DELETE_ALL
    return serialise(MARKERS, [clear, *markers])


_FOR_EVER = make("builtin_interfaces/Duration", 0, 0)
_NO_TEXTURE = make("sensor_msgs/CompressedImage", header_of(Header(0, "")), "", NO_BYTES)
_NO_MESH = make("visualization_msgs/MeshFile", "", NO_BYTES)


def marker(
    header: Any, group: str, number: int, kind: int, pose: Any, size: Sequence[float], alpha: float
) -> Any:
    color = make("std_msgs/ColorRGBA", *(part / 255 for part in steady_color(number)), alpha)
    look = kind, ADD, pose, make("geometry_msgs/Vector3", *size), color, _FOR_EVER, False
    unused: tuple[Any, ...] = [], [], "", _NO_TEXTURE, [], "", "", _NO_MESH, False
    # A marker's id is a signed 32-bit number.
    return make("visualization_msgs/Marker", header, group, number % 2**31, *look, *unused)
