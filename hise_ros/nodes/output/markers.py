"""Objects as RViz markers."""

from __future__ import annotations

from builtin_interfaces.msg import Duration, Time
from std_msgs.msg import Header
from visualization_msgs.msg import Marker, MarkerArray

from hise_ros.camera.assembly import NANOSECONDS
from hise_ros.objects.objects import SUPPORT
from hise_ros.results.object_topics import ObjectResult
from hise_ros.results.topics import Topic
from hise_ros.vision.drawing import steady_color

# So that boxes do not outlive a camera or a node that has stopped.
LIFETIME = 5


class Markers:
    """One translucent box for each located object, after clearing the last frame's."""

    def __init__(self) -> None:
        # Making a Marker costs several times more than filling one in, so they are used again.
        self._clear, self._boxes = Marker(action=Marker.DELETEALL), list[Marker]()
        self.topic = Topic("objects/markers", "visualization_msgs/msg/MarkerArray", self._build)

    def _build(self, found: ObjectResult) -> MarkerArray | None:
        if found.space is None:
            return None
        seconds, nanoseconds = divmod(found.space.stamp, NANOSECONDS)
        header = Header(stamp=Time(sec=seconds, nanosec=nanoseconds), frame_id=found.space.frame_id)
        objects, self._clear.header = found.objects, header
        while len(self._boxes) < objects.located:
            self._boxes.append(Marker(type=Marker.CUBE, lifetime=Duration(sec=LIFETIME)))
        boxes = self._boxes[: objects.located]
        for index, box in enumerate(boxes):
            box.header, box.ns, box.id = header, objects.class_ids[index], int(objects.ids[index])
            # On Jazzy, anything but a Python float in a float field aborts the process.
            position, turn, scale, color = (
                box.pose.position,
                box.pose.orientation,
                box.scale,
                box.color,
            )
            position.x, position.y, position.z = objects.centres[index].tolist()
            turn.x, turn.y, turn.z, turn.w = objects.quaternions[index].tolist()
            scale.x, scale.y, scale.z = objects.sizes[index].tolist()
            color.r, color.g, color.b = (part / 255 for part in steady_color(box.id))
            color.a = 0.15 if box.ns == SUPPORT else 0.4
        return MarkerArray(markers=[self._clear, *boxes])
