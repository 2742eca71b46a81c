"""What goes on each topic about objects."""

from __future__ import annotations

import json
from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from hise_ros.camera import message_types
from hise_ros.camera.stamps import NANOSECONDS
from hise_ros.camera.view import View
from hise_ros.objects.objects import Objects, quaternions_of
from hise_ros.objects.supports import SUPPORT
from hise_ros.results import messages, object_messages
from hise_ros.results.object_messages import Box
from hise_ros.results.object_pictures import draw_objects
from hise_ros.results.object_records import relations
from hise_ros.results.serialising import Header, serialise
from hise_ros.results.topics import Topic
from hise_ros.vision.frame import resize_color

OBJECT_OPACITY, SUPPORT_OPACITY = 0.4, 0.15


@dataclass(frozen=True, eq=False)
class ObjectResult:
    """`space` is the header for 3D outputs, or None if there are to be none."""

    header: Header
    space: Header | None
    objects: Objects

    @classmethod
    def of(cls, view: View, objects: Objects) -> ObjectResult:
        space = None if view.refusal else Header(view.stamp, view.space)
        return cls(Header(view.stamp, view.frame_id), space, objects)

    @cached_property
    def rows(self) -> list[tuple[str, str, float]]:
        """Each object's id, class and score."""
        objects = self.objects
        names = map(str, objects.ids.tolist())
        return list(zip(names, objects.class_ids, objects.scores.tolist(), strict=True))

    @cached_property
    def boxes(self) -> list[Box]:
        """The objects that have a position, which come first."""
        objects = self.objects
        parts = objects.centres.tolist(), objects.quaternions.tolist(), objects.sizes.tolist()
        return [
            Box(name, [(class_id, score)], *box)
            for (name, class_id, score), *box in zip(self.rows, *parts, strict=False)
        ]


def _overlay(found: ObjectResult) -> bytes:
    color = found.objects.color
    if color.shape[1::-1] != found.objects.size:
        color = resize_color(color, *found.objects.size)
    return messages.image(found.header, draw_objects(color, found.objects))


def _free(found: ObjectResult, space: Header) -> bytes:
    return object_messages.detections_3d(space, (found.boxes[i] for i in found.objects.free_rows))


def _markers(found: ObjectResult, space: Header) -> bytes:
    opacities = [
        SUPPORT_OPACITY if name == SUPPORT else OBJECT_OPACITY for name in found.objects.class_ids
    ]
    return object_messages.box_markers(space, zip(found.boxes, opacities, strict=False))


def _supports(found: ObjectResult, space: Header) -> bytes:
    supports = found.objects.supports
    slabs = [support.slab() for support in supports]
    turns = quaternions_of(np.array([rotation for _, _, rotation in slabs])).tolist()
    boxes = [
        Box(str(row + 1), [(supports[row].class_id, 1)], centre.tolist(), turns[row], size.tolist())
        for row, (centre, size, _) in enumerate(slabs)
    ]
    return object_messages.detections_3d(space, boxes)


def _relations(found: ObjectResult, space: Header) -> bytes:
    stamp = dict(zip(("sec", "nanosec"), divmod(space.stamp, NANOSECONDS), strict=True))
    ids = found.objects.ids.tolist()
    rows = [{"id": n, **each} for n, each in zip(ids, relations(found.objects), strict=True)]
    return serialise(message_types.STRING, json.dumps({"stamp": stamp, "objects": rows}))


def _in_3d(name: str, kind: str, build: Callable[[ObjectResult, Header], bytes]) -> Topic:
    return Topic(name, kind, lambda found: found.space and build(found, found.space))


MARKER_TOPICS = [
    _in_3d("objects/markers", object_messages.MARKERS, _markers),
    _in_3d(
        "supports/markers",
        object_messages.MARKERS,
        lambda found, space: object_messages.outline_markers(space, found.objects.supports),
    ),
]
# Detections come after their masks and points, so that those are at hand.
OBJECT_TOPICS = [
    Topic(
        "objects/labels",
        message_types.IMAGE,
        lambda found: messages.image(found.header, found.objects.labels),
    ),
    _in_3d(
        "objects/points",
        message_types.POINT_CLOUD,
        lambda found, space: object_messages.labelled_cloud(space, found.objects.cloud_with_ids()),
    ),
    _in_3d(
        "objects",
        message_types.DETECTIONS_3D,
        lambda found, space: object_messages.detections_3d(space, found.boxes),
    ),
    _in_3d("objects/free", message_types.DETECTIONS_3D, _free),
    _in_3d("supports", message_types.DETECTIONS_3D, _supports),
    _in_3d("objects/relations", message_types.STRING, _relations),
    Topic(
        "objects/boxes",
        message_types.DETECTIONS,
        lambda found: object_messages.detections_2d(found.header, found.objects.boxes, found.rows),
    ),
    *MARKER_TOPICS,
    Topic("objects/overlay", message_types.IMAGE, _overlay),
]
