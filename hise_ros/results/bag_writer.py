"""Writing a rosbag2 that both Humble and Jazzy can play."""

from __future__ import annotations

import errno
import shutil
import sqlite3
from collections.abc import Iterable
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
from rosbags.rosbag2 import StoragePlugin, Writer

from hise_ros.camera import message_types
from hise_ros.results.camera_topics import STATIC_TF
from hise_ros.results.topics import Topic

# Humble's player rejects version 9, and has no MCAP reader unless one is added.
METADATA_VERSION: Final = 8
MCAP = ".mcap"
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

# A topic, its type and the serialised message.
Message = tuple[str, str, bytes]
# A frame's stamp and its messages.
FrameMessages = tuple[int, list[Message]]


def frame_messages(stamp: int, topics: Iterable[Topic], subject: Any) -> FrameMessages:
    built = ((topic.name, topic.kind, topic.build(subject)) for topic in topics)
    return stamp, [message for message in built if message[2] is not None]


def write_bag(path: Path, frames: Iterable[FrameMessages], storage: str) -> None:
    """A folder with the messages in this storage or, for an .mcap path, that one file."""
    is_bare = path.suffix.lower() == MCAP
    folder = path.with_name("bag" if is_bare else path.name)
    plugin = StoragePlugin[storage.upper()]
    try:
        with Writer(folder, version=METADATA_VERSION, storage_plugin=plugin) as writer:
            _write_frames(writer, frames)
    except sqlite3.OperationalError as error:
        raise OSError(errno.EIO, str(error)) from error
    if is_bare:
        (folder / f"{folder.name}{MCAP}").replace(path)
        shutil.rmtree(folder)


def _write_frames(writer: Writer, frames: Iterable[FrameMessages]) -> None:
    """Messages keep their order even if the stamps jump back."""
    connections: dict[str, Connection] = {}
    time, latched = 0, b""
    for stamp, messages in frames:
        time = max(time, stamp)
        for name, kind, data in messages:
            if is_static := name == STATIC_TF.name:
                if data == latched:
                    continue
                latched = data
            if name not in connections:
                qos = [LATCHED] * is_static
                connections[name] = writer.add_connection(
                    f"/{name}", kind, typestore=message_types.TYPES, offered_qos_profiles=qos
                )
            writer.write(connections[name], time, data)
            time += 1
