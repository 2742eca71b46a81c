"""Messages by topic, from a ROS 1 or ROS 2 bag in any storage."""

from __future__ import annotations

from collections.abc import Collection, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from rosbags.highlevel import AnyReader

from hise_ros.camera import message_types
from hise_ros.errors import InputError
from hise_ros.runtime.files import reading, starts_with

METADATA = "metadata.yaml"
SIGNATURES = (b"#ROSBAG V2", b"\x89MCAP", b"SQLite format 3")


class BagReader:
    """Topics go by their absolute names."""

    def __init__(self, reader: AnyReader) -> None:
        self._reader = reader

    def topics_of(self, *kinds: str) -> list[str]:
        """Those of these types that hold any message."""
        found = (each for each in self._reader.connections if each.msgtype in kinds)
        return sorted({absolute(each.topic) for each in found if each.msgcount})

    def count(self, topic: str) -> int:
        return sum(each.msgcount for each in self._connections([topic]))

    def read(self, topics: Collection[str]) -> Iterator[tuple[str, int, Any]]:
        """Each message's topic, the time at which it was recorded, and the message."""
        for connection, recorded, data in self._reader.messages(self._connections(topics)):
            message = self._reader.deserialize(data, connection.msgtype)
            yield absolute(connection.topic), recorded, message

    def first(self, topic: str) -> Any:
        return next((message for _, _, message in self.read([topic])), None)

    def _connections(self, topics: Collection[str]) -> list[Any]:
        return [each for each in self._reader.connections if absolute(each.topic) in topics]


def is_bag(path: Path) -> bool:
    if path.is_dir():
        return (path / METADATA).is_file() or len(_storage_files(path)) > 0
    return starts_with(path, *SIGNATURES) or path.suffix == ".bag"


@contextmanager
def open_bag(path: Path) -> Iterator[BagReader]:
    """Whatever goes wrong in the block is reported with the bag's name."""
    loose_files = path.is_dir() and not (path / METADATA).exists()
    paths = _storage_files(path) if loose_files else [path]
    with reading(path):
        try:
            with AnyReader(paths, default_typestore=message_types.TYPES) as reader:
                yield BagReader(reader)
        except InputError:
            raise
        except Exception as error:  # Each storage and compression library raises its own.
            raise InputError(f"the bag is truncated or damaged ({error})") from error


def absolute(topic: str) -> str:
    return "/" + topic.strip("/")


def _storage_files(folder: Path) -> list[Path]:
    return sorted(path for path in folder.iterdir() if path.suffix in (".bag", ".db3", ".mcap"))
