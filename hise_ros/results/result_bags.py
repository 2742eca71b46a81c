"""Reading results back from a bag, whether a command wrote it or someone recorded a node."""

from __future__ import annotations

from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from hise_ros.camera import message_types
from hise_ros.camera.encodings import raw_pixels
from hise_ros.camera.stamps import stamp_of
from hise_ros.data.sources.bag.reader import open_bag
from hise_ros.errors import InputError
from hise_ros.results import camera_messages
from hise_ros.results.bag_writer import Message

# A command writes each frame's name here, before the frame's results.
SOURCE_FRAME = "source_frame"
LISTS, LABELS, MEMBERSHIP = ("proposals", "regions"), "/labels", "/membership"
OBJECT_LABELS, OBJECT_BOXES = "objects/labels", "objects/boxes"


class Stored(NamedTuple):
    """One frame's results, best first. Whatever the bag lacks is None.

    boxes, scores, labels, membership: as in `Proposals`.
    object_labels, object_scores: as `labels` and `scores` in `Objects`.
    """

    boxes: np.ndarray | None
    scores: np.ndarray | None
    labels: np.ndarray | None
    membership: np.ndarray | None
    object_labels: np.ndarray | None
    object_scores: np.ndarray | None


def name_message(name: str) -> Message:
    return SOURCE_FRAME, message_types.STRING, camera_messages.string(name)


class BagResults:
    """Frames are found by name or, in a recording of a node, by stamp."""

    def __init__(self, path: Path) -> None:
        self._frames: dict[str | int, dict[str, int]] = {}
        with open_bag(path) as self._bag:
            if self._bag.damage:
                raise InputError(f"results must be whole to be scored, but {self._bag.damage}")
            self._list = next(filter(None, map(self._topic, LISTS)), "")
            self._objects = self._topic(OBJECT_LABELS)
            if not (self._list or self._objects):
                raise InputError(f"it has no results on {', '.join(LISTS)} or {OBJECT_LABELS}")
            self._topics = [
                *(self._list and self._list + part for part in ("", LABELS, MEMBERSHIP)),
                self._objects,
                self._topic(OBJECT_BOXES),
            ]
            self._index()
        self.has_objects = bool(self._objects)

    def of(self, name: str, stamp: int) -> Stored | None:
        numbers = self._frames.get(name) or self._frames.get(stamp)
        if not numbers:
            return None
        listed, labels, membership, object_labels, objects = (
            self._message(topic, numbers[topic]) if topic in numbers else None
            for topic in self._topics
        )
        return Stored(
            listed and _boxes(listed),
            listed and _scores(listed),
            labels and raw_pixels(labels, "u2", 1),
            membership and raw_pixels(membership, "u1", 1) > 0,
            object_labels and raw_pixels(object_labels, "u2", 1),
            objects and _scores(objects),
        )

    def _topic(self, ending: str) -> str:
        """The topic with this ending, in whatever namespace."""
        offered = self._bag.topics_of(message_types.DETECTIONS, message_types.IMAGE)
        fitting = [topic for topic in offered if topic.endswith(f"/{ending}")]
        if len(fitting) > 1:
            raise InputError(f"it holds the results of several nodes: {', '.join(fitting)}")
        return "".join(fitting)

    def _index(self) -> None:
        names, name = f"/{SOURCE_FRAME}", None
        for topic, number in self._bag.listed([names, *self._topics]):
            if topic == names:
                name = self._message(topic, number).data
            else:
                key = stamp_of(self._message(topic, number)) if name is None else name
                self._frames.setdefault(key, {})[topic] = number

    def _message(self, topic: str, number: int) -> Any:
        if (message := self._bag.message(topic, number)) is None:
            raise InputError(f"the results on {topic} are damaged")
        return message


def _boxes(message: Any) -> np.ndarray:
    boxes = (each.bbox for each in message.detections)
    rows = [(box.center.position.x, box.center.position.y, box.size_x, box.size_y) for box in boxes]
    centres, sides = np.hsplit(np.reshape(rows, (-1, 4)), 2)
    return np.hstack([centres - sides / 2, centres + sides / 2])


def _scores(message: Any) -> np.ndarray:
    return np.array(
        [each.results[0].hypothesis.score if each.results else 1.0 for each in message.detections]
    )
