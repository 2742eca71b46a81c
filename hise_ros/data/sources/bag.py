"""ROS 1 and ROS 2 bags, read without ROS."""

from __future__ import annotations

import logging
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from functools import partial
from itertools import islice
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from rosbags.highlevel import AnyReader

from hise_ros.data import messages
from hise_ros.data.assembly import (
    NANOSECONDS,
    Calibration,
    Capture,
    assemble,
    stamp_of,
    transform_matrix,
)
from hise_ros.data.encodings import raw_pixels
from hise_ros.data.files import reading, starts_with
from hise_ros.data.sources.bag_pairing import Timed, pair_nearest
from hise_ros.data.sources.bag_topics import choose_images, closest, info_topic
from hise_ros.data.sources.base import OPTICAL_FRAME, Entry, Loaded, Source
from hise_ros.data.topic_names import is_rectified
from hise_ros.data.topics import FRAME_NAME, TRUE_BOXES, TRUE_INSTANCES
from hise_ros.errors import InputError
from hise_ros.settings import Reading
from hise_ros.vision.truth import Truth

SIGNATURES = (b"#ROSBAG V2", b"\x89MCAP", b"SQLite format 3")
BARE_TRANSFORM = "geometry_msgs/msg/Transform"
# A camera's own transforms are static, or repeat within this many /tf messages.
TF_MESSAGES = 2000
LOG = logging.getLogger(__name__)


class Bag(Source):
    options = ("color_topic", "depth_topic", "slop")

    @staticmethod
    def recognises(path: Path) -> bool:
        if path.is_dir():
            return (path / "metadata.yaml").is_file() or len(_storage_files(path)) > 0
        return starts_with(path, *SIGNATURES) or path.suffix == ".bag"

    def __init__(self, path: Path, options: Reading) -> None:
        if path.name == "metadata.yaml":
            path = path.parent
        self._path, self._slop, self._doubts = path, options.slop, set[str]()
        with self._open() as bag:
            images = {
                topic: message
                for topic in bag.topics_of(messages.IMAGE, messages.COMPRESSED_IMAGE)
                if (message := bag.first(topic))
            }
            self._color, self._depth = choose_images(
                images, options.color_topic, options.depth_topic
            )
            self.has_depth = bool(self._depth)
            LOG.info(
                "%s: colour is %s, and depth is %s", path, self._color, self._depth or "absent"
            )
            self._count = bag.count(self._color)
            infos = bag.topics_of(messages.CAMERA_INFO)
            self._info_topics = {t: info_topic(t, infos) for t in (self._color, self._depth) if t}
            if self._depth and not self._info_topics[self._color]:
                nearest = closest(
                    self._color, [t for t in infos if t != self._info_topics[self._depth]]
                )
                if len(nearest) != 1:
                    raise InputError(f"there is no camera_info beside {self._color}")
                self._info_topics[self._color] = nearest[0]
            self._first_infos = {
                info: bag.first(info) for info in self._info_topics.values() if info
            }
            first = self._capture(
                images[self._color], images.get(self._depth), self._first_infos, None
            )
            self._depth_to_color = self._find_transform(bag, first) if self._depth else None

    def __len__(self) -> int:
        return self._count

    def __iter__(self) -> Iterator[Entry]:
        with self._open() as bag:
            pairs = pair_nearest(
                self._images(bag), self._color, self._depth, round(self._slop * NANOSECONDS)
            )
            for number, (color, depth, problem) in enumerate(pairs):
                beside = color.beside
                name = (
                    beside[f"/{FRAME_NAME}"].data if f"/{FRAME_NAME}" in beside else f"{number:06d}"
                )
                capture = self._capture(
                    color.message, depth and depth.message, beside, self._depth_to_color
                )
                stamp = capture.stamp or color.recorded
                load = partial(self._load, capture, beside, problem)
                yield Entry(name, stamp, load, capture.frame_id or OPTICAL_FRAME)

    def _images(self, bag: _OpenBag) -> Iterator[Timed]:
        """Each image, with the newest camera infos and the labels that were recorded with it."""
        infos, labels = dict(self._first_infos), dict[str, Any]()
        own = [f"/{name}" for name in (FRAME_NAME, TRUE_BOXES, TRUE_INSTANCES)]
        own = [
            topic
            for topic in own
            if topic in bag.topics_of(messages.STRING, messages.DETECTIONS, messages.IMAGE)
        ]
        for topic, recorded, message in bag.read([self._color, self._depth, *infos, *own]):
            if topic in infos:
                infos[topic] = message
            elif topic in own:
                labels[topic] = message
            else:
                yield Timed(topic, stamp_of(message), recorded, message, infos | labels)
                if topic == self._color:
                    labels = {}

    def _capture(
        self, color: Any, depth: Any, infos: dict[str, Any], transform: np.ndarray | None
    ) -> Capture:
        def calibration(topic: str) -> Calibration | None:
            info = infos.get(self._info_topics.get(topic, ""))
            return info and Calibration(info, is_rectified(topic))

        return Capture(color, depth, calibration(self._color), calibration(self._depth), transform)

    def _load(self, capture: Capture, beside: dict[str, Any], problem: str) -> Loaded:
        with reading(self._path):
            if problem:
                raise InputError(problem)
            frame, _, doubt = assemble(capture)
            if doubt and doubt not in self._doubts:
                self._doubts.add(doubt)
                LOG.warning("%s: %s", self._path, doubt)
            instances, boxes = beside.get(f"/{TRUE_INSTANCES}"), beside.get(f"/{TRUE_BOXES}")
            if instances is None or boxes is None:
                return frame, None
            names = {int(each.id): each.results[0].hypothesis.class_id for each in boxes.detections}
            return frame, Truth(raw_pixels(instances, "u2", 1), names)

    def _find_transform(self, bag: _OpenBag, first: Capture) -> np.ndarray | None:
        # The RealSense SDK records, for each stream, the transform from a shared reference.
        streams = [
            topic.removesuffix("/image/data") + "/tf/0" for topic in (self._color, self._depth)
        ]
        if set(streams) <= set(bag.topics_of(BARE_TRANSFORM)):
            to_color, to_depth = (transform_matrix(bag.first(topic)) for topic in streams)
            return to_color @ np.linalg.inv(to_depth)
        if not first.frames_differ:
            return None
        parents: dict[str, tuple[str, np.ndarray]] = {}
        for topic in bag.topics_of(messages.TRANSFORMS):
            for _, _, message in islice(bag.read([topic]), TF_MESSAGES):
                for link in message.transforms:
                    parent = link.header.frame_id.lstrip("/"), transform_matrix(link.transform)
                    parents.setdefault(link.child_frame_id.lstrip("/"), parent)
        color_root, color_pose = _pose_in_root(first.color_frame, parents)
        depth_root, depth_pose = _pose_in_root(first.depth_frame, parents)
        return np.linalg.inv(color_pose) @ depth_pose if color_root == depth_root else None

    @contextmanager
    def _open(self) -> Iterator[_OpenBag]:
        paths = [self._path]
        if self._path.is_dir() and not (self._path / "metadata.yaml").exists():
            paths = _storage_files(self._path)
        with reading(self._path):
            try:
                with AnyReader(paths, default_typestore=messages.TYPES) as reader:
                    yield _OpenBag(reader)
            except InputError:
                raise
            except Exception as error:  # Each storage and compression library raises its own.
                raise InputError(f"the bag is truncated or damaged ({error})") from error


class _OpenBag(NamedTuple):
    """Topics by their absolute names."""

    reader: AnyReader

    def _connections(self, topics: Iterable[str]) -> list[Any]:
        return [each for each in self.reader.connections if _absolute(each.topic) in topics]

    def topics_of(self, *kinds: str) -> list[str]:
        found = (
            each for each in self.reader.connections if each.msgtype in kinds and each.msgcount
        )
        return sorted({_absolute(each.topic) for each in found})

    def count(self, topic: str) -> int:  # type: ignore[override]
        return sum(each.msgcount for each in self._connections([topic]))

    def read(self, topics: list[str]) -> Iterator[tuple[str, int, Any]]:
        for connection, recorded, data in self.reader.messages(self._connections(topics)):
            yield (
                _absolute(connection.topic),
                recorded,
                self.reader.deserialize(data, connection.msgtype),
            )

    def first(self, topic: str) -> Any:
        return next((message for _, _, message in self.read([topic])), None)


def _absolute(topic: str) -> str:
    return "/" + topic.lstrip("/")


def _storage_files(folder: Path) -> list[Path]:
    return sorted(path for path in folder.iterdir() if path.suffix in (".bag", ".db3", ".mcap"))


def _pose_in_root(frame: str, parents: dict[str, tuple[str, np.ndarray]]) -> tuple[str, np.ndarray]:
    frame, pose = frame.lstrip("/"), np.eye(4)
    for _ in parents:  # Bounded, in case the links form a loop.
        if frame in parents:
            frame, step = parents[frame]
            pose = step @ pose
    return frame, pose
