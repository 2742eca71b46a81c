"""Messages by topic, from a ROS 1 or ROS 2 bag in any storage, whole or not."""

from __future__ import annotations

import logging
import re
from collections.abc import Collection, Iterator
from contextlib import contextmanager
from functools import lru_cache
from pathlib import Path
from typing import Any

import numpy as np
from rosbags.serde import SerdeError
from rosbags.typesys import (
    Stores,
    TypesysError,
    get_types_from_idl,
    get_types_from_msg,
    get_typestore,
)
from rosbags.typesys.store import Typestore

from hise_ros.camera import message_types
from hise_ros.data.sources.bag.storage import ros1
from hise_ros.data.sources.bag.storage.base import NONSENSE, Channel, Fetch, Storage
from hise_ros.data.sources.bag.storage.chunked import decompress
from hise_ros.data.sources.bag.storage.parts import (
    FORMATS,
    METADATA,
    ZSTD_MAGIC,
    is_storage,
    open_storage,
    parts_of,
    storage_files,
)
from hise_ros.errors import InputError
from hise_ros.runtime.files import reading, starts_with

BAGS_KEPT, FILES_KEPT_OPEN, TYPES_KEPT = 4, 8, 256
# The columns of a topic's index.
RECORDED, FILE, PLACE, OFFSET, CHANNEL = range(5)
LOG = logging.getLogger(__name__)


class BagReader:
    """Topics go by their absolute names. Any thread may read.

    damage: "" for a whole bag, or else what is wrong and where the bag ends.
    """

    def __init__(self, path: Path, files: Collection[Path], flaw: str) -> None:
        self._path, self._storages, flaws = path, list[Storage](), [flaw]
        for file in files:
            subject = "it" if file == path else file.name
            try:
                self._storages.append(storage := open_storage(file))
            except NONSENSE as error:
                flaws.append(f"{subject} {error}")
            else:
                flaws.append(storage.damage and f"{subject} {storage.damage}")
        self._index = _by_topic(self._storages)
        self._lost_topics: set[str] = set()
        self.damage = "; ".join(filter(None, flaws))
        if self.damage and not self._index:
            raise InputError(f"the bag is truncated or damaged, and nothing is left: {self.damage}")
        if self.damage:
            start, end = self.span
            self.damage += (
                f". It ends at {end / 1e9:.3f}, {(end - start) / 1e9:.3f} s after it starts"
            )

    @property
    def span(self) -> tuple[int, int]:
        """When the first and the last message were recorded."""
        ends = [int(rows[end, RECORDED]) for rows in self._index.values() for end in (0, -1)]
        return min(ends, default=0), max(ends, default=0)

    def topics_of(self, *kinds: str) -> list[str]:
        """Those of these types that hold any message."""
        return [
            topic for topic, rows in self._index.items() if self._channel(rows[0]).kind in kinds
        ]

    def count(self, topic: str) -> int:
        return len(self._index.get(topic, ()))

    def times(self, topic: str) -> np.ndarray:
        """When each of a topic's messages was recorded, in nanoseconds and in order."""
        return self._index[topic][:, RECORDED] if topic in self._index else np.empty(0, np.int64)

    def read(self, topics: Collection[str], start: int = 0) -> Iterator[tuple[str, int, Any]]:
        """From the time `start` on: each message's topic, when it was recorded, and the message."""
        for topic, _, recorded, message in self.read_numbered(topics, start):
            yield topic, recorded, message

    def read_numbered(
        self, topics: Collection[str], start: int = 0
    ) -> Iterator[tuple[str, int, int, Any]]:
        """The same, with each message's number in its topic, which shows where some are lost."""
        for topic, number in self.listed(topics, start):
            if (message := self.message(topic, number)) is not None:
                yield topic, number, int(self._index[topic][number, RECORDED]), message

    def listed(self, topics: Collection[str], start: int = 0) -> Iterator[tuple[str, int]]:
        """Each message's topic and number, in the order of recording. Nothing is read."""
        names = [topic for topic in set(topics) if topic in self._index]
        if not names:
            return
        firsts = [int(self.times(topic).searchsorted(start)) for topic in names]
        rests = [self._index[topic][first:] for topic, first in zip(names, firsts, strict=True)]
        owners = np.repeat(np.arange(len(names)), [len(rows) for rows in rests])
        for owner in owners[_order(np.concatenate(rests))] if len(names) > 1 else owners:
            yield names[owner], firsts[owner]
            firsts[owner] += 1

    def first(self, topic: str) -> Any:
        return next((message for _, _, message in self.read([topic])), None)

    def message(self, topic: str, number: int) -> Any:
        """None if it is damaged."""
        row = self._index[topic][number].tolist()
        channel = self._channel(row)
        types = _types(channel.kind, channel.dialect, channel.definition)
        try:
            data = memoryview(_opened(self._storages[row[FILE]])(row[PLACE], row[OFFSET]))
            if channel.dialect == ros1.DIALECT:
                return types.deserialize_ros1(data, channel.kind)
            if data[: len(ZSTD_MAGIC)] == ZSTD_MAGIC:
                data = memoryview(decompress(data, "zstd"))
            return types.deserialize_cdr(data, channel.kind)
        except (*NONSENSE, SerdeError) as error:
            if topic not in self._lost_topics:
                self._lost_topics.add(topic)
                LOG.warning("%s: message %d on %s is damaged: %s", self._path, number, topic, error)
            return None

    def _channel(self, row: np.ndarray | list[int]) -> Channel:
        return self._storages[row[FILE]].channels[row[CHANNEL]]


def is_bag(path: Path) -> bool:
    if path.is_dir():
        return (path / METADATA).is_file() or len(storage_files(path)) > 0
    return starts_with(path, *FORMATS) or is_storage(path)


@contextmanager
def open_bag(path: Path) -> Iterator[BagReader]:
    """Bad input in the block is reported with the bag's name."""
    with reading(path):
        files, flaw = parts_of(path)
        states = tuple(
            (each.stat().st_size, each.stat().st_ctime_ns) for each in files if each.exists()
        )
        yield _indexed(path, tuple(files), flaw, (path.resolve(), states))


def absolute(topic: str) -> str:
    return "/" + topic.strip("/")


@lru_cache(BAGS_KEPT)
def _indexed(path: Path, files: tuple[Path, ...], flaw: str, _version: object) -> BagReader:
    return BagReader(path, files, flaw)


@lru_cache(FILES_KEPT_OPEN)
def _opened(storage: Storage) -> Fetch:
    return storage.open()


def _by_topic(storages: list[Storage]) -> dict[str, np.ndarray]:
    found: dict[str, list[np.ndarray]] = {}
    for file, storage in enumerate(storages):
        recorded, channels, places, offsets = np.array(storage.rows, np.int64).reshape(-1, 4).T
        del storage.rows[:]
        rows = np.column_stack([recorded, np.full(len(recorded), file), places, offsets, channels])
        for number, channel in storage.channels.items():
            if len(own := rows[channels == number]):
                found.setdefault(absolute(channel.topic), []).append(own)
    joined = {topic: np.concatenate(found[topic]) for topic in sorted(found)}
    return {topic: np.asfortranarray(rows[_order(rows)]) for topic, rows in joined.items()}


def _order(rows: np.ndarray) -> np.ndarray:
    """By time, and then as they lie in the files."""
    return np.lexsort(rows.T[OFFSET::-1])


@lru_cache(TYPES_KEPT)
def _types(kind: str, dialect: str, definition: str) -> Typestore:
    """Only types that are read get parsed, so a strange one on another topic does no harm."""
    if not definition or dialect not in (ros1.DIALECT, "ros2msg", "ros2idl"):
        if kind not in message_types.TYPES.types:
            raise InputError(f"it does not define the type {kind}")
        return message_types.TYPES
    types = get_typestore(Stores.EMPTY)
    try:
        if dialect == "ros2idl":
            for part in filter(None, re.split(r"={80}\nIDL: .*\n", definition)):
                types.register(get_types_from_idl(part))
        else:
            types.register(get_types_from_msg(definition, kind))
        types.get_msgdef(kind)
    except (TypesysError, KeyError) as error:
        raise InputError(f"its definition of {kind} is damaged ({error})") from error
    return types
