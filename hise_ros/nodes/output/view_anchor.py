"""A frame for RViz to stand on, so that the user needs no TF tree."""

from __future__ import annotations

from rclpy.node import Node

from hise_ros.nodes.output.outputs import latched_transforms
from hise_ros.results import camera_messages, serialising


class ViewAnchor:
    """Hangs a frame with z up under the frame of the 3D outputs.

    As a child it cannot disturb a robot's own tree, where each frame has only one parent.
    """

    def __init__(self, node: Node, name: str) -> None:
        self._publisher = latched_transforms(node)
        self._name, self._parent = name, ""

    def attach(self, parent: str, optical: bool) -> None:
        if parent != self._parent:
            self._parent = parent
            turn = camera_messages.OPTICAL_TO_BODY if optical else serialising.NO_TURN
            self._publisher.publish(camera_messages.static_transform(parent, self._name, turn))
