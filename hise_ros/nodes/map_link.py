"""A camera's end of the exchange with map_node."""

from __future__ import annotations

import threading
import time

import numpy as np
from rclpy.node import Node
from sensor_msgs.msg import Image

from hise_ros.camera.stamps import stamp_of
from hise_ros.camera.view import View
from hise_ros.nodes.output.outputs import QUEUE_DEPTH, Outputs
from hise_ros.objects.mapping.glance import glance_at
from hise_ros.objects.mapping.object_map import with_map_ids
from hise_ros.objects.objects import Objects
from hise_ros.results import map_messages
from hise_ros.results.serialising import Header
from hise_ros.results.topics import Topic

# At a camera's full rate the map's answer serves from the next frame on. A frame that comes so
# many seconds after the last, as on a trigger, waits for its own answer, but only so long.
SLOW_FRAME, MAX_WAIT = 0.15, 0.25
MAX_REMEMBERED = 1000


class MapLink:
    def __init__(self, node: Node) -> None:
        topic = Topic(map_messages.GLANCES, map_messages.BYTES, map_messages.glance_message)
        self._glances = Outputs(node, [topic])
        node.create_subscription(Image, map_messages.MAP_IDS, self._on_answer, QUEUE_DEPTH)
        self._answered = threading.Condition()
        self._map_ids: dict[int, int] = {}
        self._last_frame, self._last_answered = 0.0, -1

    @property
    def wanted(self) -> bool:
        return self._glances.wanted

    def exchange(self, view: View, objects: Objects) -> Objects:
        """Show the objects to the map, if one listens, and return them with its ids."""
        if not self.wanted or view.refusal or view.frame.depth is None:
            return objects
        pose = np.eye(4) if view.pose is None else view.pose
        glance = glance_at(view.frame, objects)
        self._glances.publish(
            map_messages.PlacedGlance(Header(view.stamp, view.space), pose, glance)
        )
        with self._answered:
            if time.monotonic() - self._last_frame >= SLOW_FRAME:
                self._answered.wait_for(lambda: self._last_answered == view.stamp, MAX_WAIT)
            self._last_frame = time.monotonic()
            return with_map_ids(objects, self._map_ids)

    def _on_answer(self, message: Image) -> None:
        answer = map_messages.map_ids_in(message.data)
        taken = set(answer.values())
        with self._answered:
            # What has only flickered out keeps its map id, unless another outline now has it.
            kept = [pair for pair in self._map_ids.items() if pair[1] not in taken]
            self._map_ids = dict(kept[-MAX_REMEMBERED:]) | answer
            self._last_answered = stamp_of(message)
            self._answered.notify()
