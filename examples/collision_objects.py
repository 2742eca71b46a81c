"""A consumer node: it keeps MoveIt's planning scene in step with the objects and supports.

Set the node's `target_frame` to the planning frame. This needs moveit_msgs.
"""

from contextlib import suppress

import rclpy
from geometry_msgs.msg import Pose
from message_filters import Subscriber, TimeSynchronizer
from moveit_msgs.msg import CollisionObject
from rclpy.executors import ExternalShutdownException
from rclpy.node import Node
from shape_msgs.msg import SolidPrimitive
from vision_msgs.msg import Detection3D, Detection3DArray


def collision_object(name: str, found: Detection3D) -> CollisionObject:
    """ADD replaces an object of the same id. A primitive's pose is relative to the object's."""
    message = CollisionObject(header=found.header, id=name, operation=CollisionObject.ADD)
    size = found.bbox.size
    message.pose, message.primitive_poses = found.bbox.center, [Pose()]
    box = SolidPrimitive(type=SolidPrimitive.BOX, dimensions=[size.x, size.y, size.z])
    message.primitives = [box]
    return message


class CollisionObjects(Node):
    def __init__(self) -> None:
        super().__init__("collision_objects")
        self.publisher = self.create_publisher(CollisionObject, "collision_object", 1000)
        inputs = [Subscriber(self, Detection3DArray, topic) for topic in ("objects", "supports")]
        self.synchroniser = TimeSynchronizer(inputs, queue_size=5)
        self.synchroniser.registerCallback(self.on_frame)
        self.in_scene: set[str] = set()

    def on_frame(self, objects: Detection3DArray, supports: Detection3DArray) -> None:
        seen = {f"hise_support_{each.id}": each for each in supports.detections}
        for each in objects.detections:
            # The box of a table or a bin would enclose what is to be picked from it.
            if each.results[0].hypothesis.class_id == "object":
                seen[f"hise_object_{each.id}"] = each
        for name in self.in_scene - seen.keys():
            gone = CollisionObject(header=objects.header, id=name, operation=CollisionObject.REMOVE)
            self.publisher.publish(gone)
        for name, found in seen.items():
            self.publisher.publish(collision_object(name, found))
        self.in_scene = set(seen)


if __name__ == "__main__":
    rclpy.init()
    with suppress(KeyboardInterrupt, ExternalShutdownException):
        rclpy.spin(CollisionObjects())
