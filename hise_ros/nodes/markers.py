"""Objects as RViz markers."""

from __future__ import annotations

from builtin_interfaces.msg import Time
from std_msgs.msg import Header
from visualization_msgs.msg import Marker, MarkerArray

from hise_ros.data.assembly import NANOSECONDS
from hise_ros.data.topics import ObjectResult, Topic
from hise_ros.objects.objects import SUPPORT
from hise_ros.vision.drawing import steady_color

# So that boxes do not outlive a camera or a node that has stopped.
LIFETIME = 5


def markers(found: ObjectResult) -> MarkerArray:
    """One translucent box for each located object, after clearing the last frame's."""
    seconds, nanoseconds = divmod(found.space.stamp, NANOSECONDS)
    header = Header(stamp=Time(sec=seconds, nanosec=nanoseconds), frame_id=found.space.frame_id)
    objects, boxes = found.objects, [Marker(header=header, action=Marker.DELETEALL)]
    for index in range(objects.located):
        number, class_id = int(objects.ids[index]), objects.class_ids[index]
        box = Marker(header=header, ns=class_id, id=number, type=Marker.CUBE)
        # On Jazzy, anything but a Python float in a float field aborts the process.
        position, turn, scale, color = box.pose.position, box.pose.orientation, box.scale, box.color
        position.x, position.y, position.z = objects.centres[index].tolist()
        turn.x, turn.y, turn.z, turn.w = objects.quaternions[index].tolist()
        scale.x, scale.y, scale.z = objects.sizes[index].tolist()
        color.r, color.g, color.b = (part / 255 for part in steady_color(number))
        color.a = 0.15 if class_id == SUPPORT else 0.4
        box.lifetime.sec = LIFETIME
        boxes.append(box)
    return MarkerArray(markers=boxes)


MARKER_TOPIC = Topic("objects/markers", "visualization_msgs/msg/MarkerArray", markers)
