"""The map's end of the exchange with the cameras' nodes."""

from __future__ import annotations

import time
from collections.abc import Callable
from functools import partial
from typing import NamedTuple

import numpy as np
from rclpy.exceptions import InvalidTopicNameException
from rclpy.publisher import Publisher
from rclpy.subscription import Subscription
from sensor_msgs.msg import Image
from std_msgs.msg import UInt8MultiArray

from hise_ros.camera.transforms import Link, TransformError, TransformTree, UnconnectedError
from hise_ros.errors import InputError
from hise_ros.nodes.input.transforms import TransformTopics
from hise_ros.nodes.managed import ManagedNode
from hise_ros.objects.mapping.glance import Glance
from hise_ros.results.map_messages import (
    GLANCES,
    MAP_IDS,
    PlacedGlance,
    glance_in,
    map_ids_message,
)
from hise_ros.settings.declaring import split_names
from hise_ros.settings.mapping import MapFrame, MapSources

QUEUE_DEPTH = 30
# In seconds: how long a frame waits for its transform, how often new cameras are looked for, and
# how long it takes before having none is worth a warning.
TRANSFORM_WAIT, SEARCH_PERIOD, PATIENCE = 1.0, 0.5, 10.0

# Takes a glance, its camera's pose in the map and its stamp. Returns map ids by per-frame id.
TakeIn = Callable[[Glance, np.ndarray, int], dict[int, int]]


class Waiting(NamedTuple):
    placed: PlacedGlance
    answers: Publisher
    received: float


class MapCameras:
    """Holds each frame until TF can place it, then hands it on and answers with the map's ids."""

    def __init__(self, node: ManagedNode, take_in: TakeIn) -> None:
        self._node, self._take_in = node, take_in
        namespaces = split_names(node.settings[MapSources].map_cameras)
        self._named = [self._resolved(each) for each in namespaces]
        self._tree, self._transforms = TransformTree(), TransformTopics(node, self._on_links)
        self._cameras: dict[str, tuple[Subscription, Publisher]] = {}
        self._waiting: list[Waiting] = []
        self._opened = self._searched = 0.0

    def open(self) -> None:
        self._transforms.follow()
        self._opened = time.monotonic()

    def close(self) -> None:
        self._transforms.stop()
        for subscription, publisher in self._cameras.values():
            self._node.destroy_subscription(subscription)
            self._node.destroy_publisher(publisher)
        self._cameras, self._waiting = {}, []

    def tick(self) -> None:
        self._place()
        if time.monotonic() - self._searched > SEARCH_PERIOD:
            self._searched = time.monotonic()
            self._search()

    def _resolved(self, namespace: str) -> str:
        try:
            return self._node.resolve_topic_name(f"{namespace.rstrip('/')}/{GLANCES}")
        except (InvalidTopicNameException, RuntimeError) as error:
            raise InputError(f"map_cameras: {namespace!r} is not a namespace") from error

    def _search(self) -> None:
        home = self._node.get_namespace().rstrip("/") + "/"
        topics = self._named or [
            name
            for name, _ in self._node.get_topic_names_and_types()
            if name.startswith(home) and name.endswith(f"/{GLANCES}")
        ]
        for topic in set(topics) - set(self._cameras):
            answers = self._node.create_publisher(
                Image, topic.removesuffix(GLANCES) + MAP_IDS, QUEUE_DEPTH
            )
            on_glance = partial(self._on_glance, topic, answers)
            glances = self._node.create_subscription(UInt8MultiArray, topic, on_glance, QUEUE_DEPTH)
            self._cameras[topic] = glances, answers
            self._node.get_logger().info(f"Mapping what comes on {topic}")
        silent = [topic for topic in topics if not self._node.count_publishers(topic)]
        if (silent or not topics) and self._searched - self._opened > PATIENCE:
            self._node.health.warn(
                f"Nobody publishes {', '.join(silent) or f'{GLANCES} in or under {home}'}: "
                "start a proposal_node there, or name its namespace in map_cameras"
            )

    def _on_glance(self, topic: str, answers: Publisher, message: UInt8MultiArray) -> None:
        self._node.health.note_input()
        try:
            self._waiting.append(Waiting(glance_in(message.data), answers, time.monotonic()))
        except InputError as error:
            self._node.health.note_rejected(f"Skipped a message on {topic}: {error}")
        self._place()

    def _on_links(self, links: list[Link]) -> None:
        self._tree.add(links)
        self._place()

    def _place(self) -> None:
        self._waiting = [each for each in self._waiting if not self._settle(each)]

    def _settle(self, waiting: Waiting) -> bool:
        """Whether the frame is done with: mapped, or given up."""
        (header, pose, glance), now = waiting.placed, time.monotonic()
        frame, overdue = (
            self._node.settings[MapFrame].frame_id,
            now - waiting.received > TRANSFORM_WAIT,
        )
        map_ids: dict[int, int] = {}
        try:
            to_map = self._tree.find(frame, header.frame_id, header.stamp, final=overdue)
            map_ids = self._take_in(glance, to_map @ pose, header.stamp)
        except TransformError as error:
            hopeless = isinstance(error, UnconnectedError) and now - self._opened > PATIENCE
            if not (overdue or hopeless):
                return False
            self._node.health.note_rejected(
                f"Not mapped: TF has no transform from {header.frame_id!r} to map_frame "
                f"{frame!r}: {error}"
            )
        except InputError as error:
            self._node.health.note_rejected(f"Not mapped: {error}")
        else:
            done = time.monotonic()
            valid_depth = np.count_nonzero(glance.images.depth) / glance.images.depth.size
            self._node.health.note_output(
                done - waiting.received, {"mapping": done - now}, valid_depth
            )
        waiting.answers.publish(map_ids_message(header, map_ids))
        return True
