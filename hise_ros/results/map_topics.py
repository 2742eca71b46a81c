"""What goes on each topic about the map."""

from __future__ import annotations

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
from scipy.spatial.transform import Rotation

from hise_ros.camera.message_types import DETECTIONS_3D, POINT_CLOUD
from hise_ros.camera.stamps import nanoseconds
from hise_ros.objects.mapping.object_map import ObjectMap
from hise_ros.objects.objects import OBJECT
from hise_ros.results.clouds import labelled_cloud
from hise_ros.results.serialising import (
    NO_BYTES,
    Header,
    header_of,
    hypotheses,
    make,
    pose_of,
    serialise,
)
from hise_ros.results.topics import Topic
from hise_ros.vision.drawing import steady_color

MARKERS = "visualization_msgs/msg/MarkerArray"
CUBE, TEXT = 1, 9
ADD, DELETE_ALL = 0, 3
# RViz draws text slowly, so only the objects seen last are named.
MAX_NAMED = 200
TEXT_HEIGHT = 0.04


@dataclass(frozen=True)
class MapResult:
    header: Header
    known: ObjectMap

    @cached_property
    def boxes(self) -> list[tuple[int, Any, Any]]:
        """Each object's id, and its pose and size as messages."""
        known = self.known
        turns = Rotation.from_matrix(known.rotations).as_quat() if len(known) else np.empty(0)
        columns = (each.tolist() for each in (known.ids, known.centres, turns, known.sizes))
        return [
            (number, pose_of(centre, turn), make("geometry_msgs/Vector3", *size))
            for number, centre, turn, size in zip(*columns, strict=True)
        ]


def _detections(result: MapResult) -> bytes:
    """Each is stamped with when it was last seen. A second hypothesis names its sightings."""
    known, found = result.known, []
    rows = zip(result.boxes, known.scores, known.sightings, known.last_seen.tolist(), strict=True)
    for (number, pose, size), score, sightings, last_seen in rows:
        header = header_of(Header(nanoseconds(last_seen), result.header.frame_id))
        results = hypotheses(OBJECT, score, pose) + hypotheses(f"sightings={sightings}", 0, pose)
        box = make("vision_msgs/BoundingBox3D", pose, size)
        found.append(make("vision_msgs/Detection3D", header, results, box, str(number)))
    return serialise(DETECTIONS_3D, header_of(result.header), found)


def _points(result: MapResult) -> bytes:
    points, colors, owners = result.known.cloud()
    return labelled_cloud(result.header, points, colors, result.known.ids[owners])


def _markers(result: MapResult) -> bytes:
    # With no stamp, RViz can place them however long ago they were published.
    header, known = header_of(Header(0, result.header.frame_id)), result.known
    forever = make("builtin_interfaces/Duration", 0, 0)
    nothing: list[Any] = []
    texture = "", make("sensor_msgs/CompressedImage", header, "", NO_BYTES), nothing
    mesh = "", make("visualization_msgs/MeshFile", "", NO_BYTES), False

    def marker(name: str, number: int, kind: int, action: int, *look: Any, text: str = "") -> Any:
        fields = header, name, number, kind, action, *look, forever, True, nothing, nothing
        return make("visualization_msgs/Marker", *fields, *texture, text, *mesh)

    white = make("std_msgs/ColorRGBA", 1, 1, 1, 1)
    letters = make("geometry_msgs/Vector3", 0, 0, TEXT_HEIGHT)
    markers = [marker("", 0, CUBE, DELETE_ALL, pose_of(), letters, white)]
    for number, pose, size in result.boxes:
        color = make("std_msgs/ColorRGBA", *(part / 255 for part in steady_color(number)), 0.4)
        markers.append(marker("boxes", number, CUBE, ADD, pose, size, color))
    tops, sightings = known.centres, known.sightings
    tops[:, 2] += known.sizes[:, 2] / 2 + TEXT_HEIGHT
    for index in np.argsort(-known.last_seen)[:MAX_NAMED]:
        number, look = result.boxes[index][0], (pose_of(tops[index]), letters, white)
        markers.append(marker("ids", number, TEXT, ADD, *look, text=f"{number}:{sightings[index]}"))
    return serialise(MARKERS, markers)


MAP_TOPICS = [
    Topic("object_map/points", POINT_CLOUD, _points),
    Topic("object_map/markers", MARKERS, _markers),
    Topic("object_map", DETECTIONS_3D, _detections),
]
