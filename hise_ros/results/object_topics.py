"""What goes on each topic about objects."""

from __future__ import annotations

from typing import NamedTuple

from hise_ros.camera import message_types
from hise_ros.camera.view import View
from hise_ros.objects.objects import Objects
from hise_ros.results import messages, object_messages
from hise_ros.results.serialising import Header
from hise_ros.results.topics import Topic


class ObjectResult(NamedTuple):
    """`space` is the header for 3D outputs, or None if there are to be none."""

    header: Header
    space: Header | None
    objects: Objects

    @classmethod
    def of(cls, view: View, objects: Objects) -> ObjectResult:
        space = None if view.refusal else Header(view.stamp, view.space)
        return cls(Header(view.stamp, view.frame_id), space, objects)


OBJECT_TOPICS = [
    Topic(
        "objects/labels",
        message_types.IMAGE,
        lambda found: messages.image(found.header, found.objects.labels),
    ),
    Topic(
        "objects",
        message_types.DETECTIONS_3D,
        lambda found: found.space and object_messages.detections_3d(found.space, found.objects),
    ),
]
