"""What goes on each topic about the map."""

from __future__ import annotations

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from hise_ros.camera.message_types import DETECTIONS_3D, POINT_CLOUD
from hise_ros.camera.stamps import nanoseconds
from hise_ros.objects.mapping.object_map import ObjectMap
from hise_ros.objects.objects import OBJECT, Cloud, quaternions_of
from hise_ros.results.object_messages import (
    CUBE,
    MARKERS,
    Box,
    detection_3d,
    labelled_cloud,
    marker,
    marker_array,
)
from hise_ros.results.serialising import Header, header_of, pose_of, serialise
from hise_ros.results.topics import Topic

TEXT = 9  # visualization_msgs/Marker's TEXT_VIEW_FACING
TEXT_HEIGHT, BOX_OPACITY = 0.04, 0.4
# RViz draws text slowly, so only the objects seen last are named.
MAX_NAMED = 200


@dataclass(frozen=True)
class MapResult:
    header: Header
    known: ObjectMap

    @cached_property
    def boxes(self) -> list[Box]:
        """A second class names each one's sightings, with a score that never wins."""
        known, turns = self.known, quaternions_of(self.known.rotations)
        columns = known.ids, known.scores, known.sightings, known.centres, turns, known.sizes
        return [
            Box(str(number), [(OBJECT, score), (f"sightings={sightings}", 0)], *place)
            for number, score, sightings, *place in zip(*(c.tolist() for c in columns), strict=True)
        ]


def _detections(result: MapResult) -> bytes:
    """Each is stamped with when it was last seen."""
    found = [
        detection_3d(header_of(Header(nanoseconds(seen), result.header.frame_id)), box)
        for box, seen in zip(result.boxes, result.known.last_seen.tolist(), strict=True)
    ]
    return serialise(DETECTIONS_3D, header_of(result.header), found)


def _points(result: MapResult) -> bytes:
    return labelled_cloud(result.header, Cloud.of(*result.known.cloud()), result.known.ids)


def _markers(result: MapResult) -> bytes:
    # With no stamp, RViz can place them however long ago they were published.
    header, known = header_of(Header(0, result.header.frame_id)), result.known
    markers = [
        marker(header, "boxes", int(name), CUBE, pose_of(centre, turn), size, BOX_OPACITY)
        for name, _, centre, turn, size in result.boxes
    ]
    ids, tops, sightings = known.ids.tolist(), known.centres, known.sightings
    tops[:, 2] += known.sizes[:, 2] / 2 + TEXT_HEIGHT
    for row in np.argsort(-known.last_seen)[:MAX_NAMED]:
        text = marker(header, "ids", ids[row], TEXT, pose_of(tops[row]), (0, 0, TEXT_HEIGHT), 1)
        text.text = f"{ids[row]}:{sightings[row]}"
        markers.append(text)
    return marker_array(header, markers)


MAP_TOPICS = [
    Topic("object_map/points", POINT_CLOUD, _points),
    Topic("object_map/markers", MARKERS, _markers),
    Topic("object_map", DETECTIONS_3D, _detections),
]
