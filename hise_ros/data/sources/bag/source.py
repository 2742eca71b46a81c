"""ROS 1 and ROS 2 bags as a source of frames, read without ROS."""

from __future__ import annotations

import logging
from collections.abc import Iterator
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

from hise_ros.camera import message_types
from hise_ros.camera.assembly import NANOSECONDS, Calibration, Capture, assemble, stamp_of
from hise_ros.camera.encodings import raw_pixels
from hise_ros.camera.topic_names import is_rectified
from hise_ros.data.sources.bag.pairing import Timed, pair_nearest
from hise_ros.data.sources.bag.reader import METADATA, BagReader, is_bag, open_bag
from hise_ros.data.sources.bag.realsense import depth_units_per_metre, stream_transform
from hise_ros.data.sources.bag.recorded import FRAME_NAME, TRUE_BOXES, TRUE_INSTANCES
from hise_ros.data.sources.bag.topics import choose_topics
from hise_ros.data.sources.bag.transforms import find_transform
from hise_ros.data.sources.base import OPTICAL_FRAME, Entry, Loaded, Source
from hise_ros.errors import InputError
from hise_ros.runtime.files import reading
from hise_ros.settings.camera import Reading
from hise_ros.vision.truth import Truth

# What `hise convert` records beside each colour image.
NAME, BOXES, INSTANCES = (f"/{topic}" for topic in (FRAME_NAME, TRUE_BOXES, TRUE_INSTANCES))
LOG = logging.getLogger(__name__)


class Bag(Source):
    options = ("color_topic", "depth_topic", "slop")

    @staticmethod
    def recognises(path: Path) -> bool:
        return is_bag(path)

    def __init__(self, path: Path, options: Reading) -> None:
        self._path = path.parent if path.name == METADATA else path
        self._slop = round(options.slop * NANOSECONDS)
        self._doubts: set[str] = set()
        with open_bag(self._path) as bag:
            topics = self._topics = choose_topics(bag, options.color_topic, options.depth_topic)
            LOG.info(
                "%s: colour is %s, and depth is %s", path, topics.color, topics.depth or "absent"
            )
            self.has_depth = bool(topics.depth)
            self._count = bag.count(topics.color)
            # Camera info that was recorded after the first images serves those too.
            self._first_infos = {info: bag.first(info) for info in topics.infos.values()}
            self._depth_to_color = self._find_depth_to_color(bag) if self.has_depth else None
            self._units_per_metre = depth_units_per_metre(bag, topics.depth)

    def __len__(self) -> int:
        return self._count

    def __iter__(self) -> Iterator[Entry]:
        topics = self._topics
        with open_bag(self._path) as bag:
            pairs = pair_nearest(self._images(bag), topics.color, topics.depth, self._slop)
            for number, (color, depth, problem) in enumerate(pairs):
                beside = color.beside
                capture = Capture(
                    color.message,
                    depth and depth.message,
                    self._calibration(topics.color, beside),
                    self._calibration(topics.depth, beside),
                    self._depth_to_color,
                    self._units_per_metre,
                )
                yield Entry(
                    name=beside[NAME].data if NAME in beside else f"{number:06d}",
                    stamp=capture.stamp or color.recorded,
                    load=partial(self._load, capture, beside, problem),
                    frame_id=capture.frame_id or OPTICAL_FRAME,
                )

    def _images(self, bag: BagReader) -> Iterator[Timed]:
        """Each image, with the newest camera infos and the labels that were recorded with it."""
        color, depth = self._topics.color, self._topics.depth
        infos, labels = dict(self._first_infos), dict[str, Any]()
        recorded_labels = {NAME, BOXES, INSTANCES}.intersection(
            bag.topics_of(message_types.STRING, message_types.DETECTIONS, message_types.IMAGE)
        )
        for topic, recorded, message in bag.read({color, depth, *infos, *recorded_labels}):
            if topic in infos:
                infos[topic] = message
            elif topic in recorded_labels:
                labels[topic] = message
            else:
                yield Timed(topic, stamp_of(message), recorded, message, infos | labels)
                if topic == color:
                    labels = {}

    def _load(self, capture: Capture, beside: dict[str, Any], problem: str) -> Loaded:
        with reading(self._path):
            if problem:
                raise InputError(problem)
            frame, _, doubt = assemble(capture)
            if doubt and doubt not in self._doubts:
                self._doubts.add(doubt)
                LOG.warning("%s: %s", self._path, doubt)
            labelled = INSTANCES in beside and BOXES in beside
            return frame, _truth(beside[INSTANCES], beside[BOXES]) if labelled else None

    def _calibration(self, image_topic: str, infos: dict[str, Any]) -> Calibration | None:
        info_topic = self._topics.infos.get(image_topic)
        return Calibration(infos[info_topic], is_rectified(image_topic)) if info_topic else None

    def _find_depth_to_color(self, bag: BagReader) -> np.ndarray | None:
        color, depth = self._topics.color, self._topics.depth
        if (recorded := stream_transform(bag, color, depth)) is not None:
            return recorded
        first = Capture(
            bag.first(color), bag.first(depth), self._calibration(color, self._first_infos)
        )
        if not first.frames_differ:
            return None
        return find_transform(bag, first.color_frame, first.depth_frame)


def _truth(instances: Any, boxes: Any) -> Truth:
    names = {int(each.id): each.results[0].hypothesis.class_id for each in boxes.detections}
    return Truth(raw_pixels(instances, "u2", 1), names)
