"""Writing a rosbag2 that both Humble and Jazzy can play."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any, Final

from rosbags.interfaces import (
    Connection,
    Qos,
    QosDurability,
    QosHistory,
    QosLiveliness,
    QosReliability,
    QosTime,
)
from rosbags.rosbag2 import Writer

from hise_ros.camera import message_types
from hise_ros.data.sources.base import BASE_FRAME, OPTICAL_FRAME
from hise_ros.results import camera_messages
from hise_ros.results.topics import Topic

# Humble's player rejects version 9, and has no MCAP reader unless one is added.
METADATA_VERSION: Final = 8
_UNSET = QosTime(0, 0)
LATCHED = Qos(
    QosHistory.KEEP_LAST,
    1,
    QosReliability.RELIABLE,
    QosDurability.TRANSIENT_LOCAL,
    _UNSET,
    _UNSET,
    QosLiveliness.AUTOMATIC,
    _UNSET,
    False,
)

Built = list[tuple[Topic, bytes]]


def build(topics: Iterable[Topic], subject: Any) -> Built:
    return [(topic, data) for topic in topics if (data := topic.build(subject)) is not None]


class BagWriter:
    def __init__(self, writer: Writer) -> None:
        self._writer, self._time = writer, 0
        self._connections: dict[str, Connection] = {}

    def write(self, stamp: int, built: Built) -> None:
        """One frame's messages. They keep their order even if the stamps jump back."""
        self._time = max(self._time, stamp)
        if not self._connections:
            transform = camera_messages.static_transform(
                BASE_FRAME, OPTICAL_FRAME, camera_messages.BODY_TO_OPTICAL
            )
            self._put("tf_static", message_types.TRANSFORMS, transform, LATCHED)
        for topic, data in built:
            self._put(topic.name, topic.kind, data)

    def _put(self, name: str, kind: str, data: bytes, *qos: Qos) -> None:
        if name not in self._connections:
            self._connections[name] = self._writer.add_connection(
                f"/{name}", kind, typestore=message_types.TYPES, offered_qos_profiles=qos
            )
        self._writer.write(self._connections[name], self._time, data)
        self._time += 1


@contextmanager
def writing_bag(path: Path) -> Iterator[BagWriter]:
    with Writer(path, version=METADATA_VERSION) as writer:
        yield BagWriter(writer)
