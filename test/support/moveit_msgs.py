"""Stands in for moveit_msgs, which the tests' ROS lacks, and then runs a script.

A CollisionObject has only the fields of the ROS 2 definition, and checks their types. Publishing
one prints it as JSON.
"""

import json
import runpy
import sys
from types import ModuleType, SimpleNamespace

from geometry_msgs.msg import Pose
from rclpy.node import Node
from rosidl_runtime_py import message_to_ordereddict
from shape_msgs.msg import SolidPrimitive
from std_msgs.msg import Header

FIELDS = {
    "header": Header,
    "pose": Pose,
    "id": str,
    "primitives": [SolidPrimitive],
    "primitive_poses": [Pose],
    "operation": bytes,
}


class CollisionObject:
    ADD, REMOVE = b"\0", b"\1"

    def __init__(self, **fields):
        for name, value in fields.items():
            setattr(self, name, value)

    def __setattr__(self, name, value):
        kind = FIELDS[name]
        values, kind = (value, kind[0]) if isinstance(kind, list) else ([value], kind)
        assert all(isinstance(each, kind) for each in values), name
        super().__setattr__(name, value)


def publish(message):
    def plain(value):
        return value[0] if isinstance(value, bytes) else message_to_ordereddict(value)

    print(json.dumps(vars(message), default=plain))


if __name__ == "__main__":
    sys.modules["moveit_msgs"] = ModuleType("moveit_msgs")
    sys.modules["moveit_msgs.msg"] = SimpleNamespace(CollisionObject=CollisionObject)
    create_publisher = Node.create_publisher
    Node.create_publisher = lambda node, kind, *more, **options: (
        SimpleNamespace(publish=publish)
        if kind is CollisionObject
        else create_publisher(node, kind, *more, **options)
    )
    runpy.run_path(sys.argv[1], run_name="__main__")
