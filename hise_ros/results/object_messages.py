"""Objects as serialised ROS 2 messages."""

from __future__ import annotations

from hise_ros.camera.message_types import DETECTIONS_3D
from hise_ros.objects.objects import Objects
from hise_ros.results.serialising import Header, header_of, hypotheses, make, pose_of, serialise


def detections_3d(header: Header, objects: Objects) -> bytes:
    """The objects that have a position, which come first."""
    found = []
    for index in range(objects.located):
        pose = pose_of(objects.centres[index], objects.quaternions[index])
        size = make("geometry_msgs/Vector3", *objects.sizes[index])
        results = hypotheses(objects.class_ids[index], objects.scores[index], pose)
        box = make("vision_msgs/BoundingBox3D", pose, size)
        found.append(
            make(
                "vision_msgs/Detection3D", header_of(header), results, box, str(objects.ids[index])
            )
        )
    return serialise(DETECTIONS_3D, header_of(header), found)
