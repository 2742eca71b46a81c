"""ROS 1 and ROS 2 bags as a source of frames, read without ROS."""

from __future__ import annotations

import logging
from collections import deque
from collections.abc import Iterator, Sequence
from dataclasses import fields, replace
from functools import partial
from itertools import islice
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from hise_ros.camera import message_types
from hise_ros.camera.alignment import MAX_TRIES
from hise_ros.camera.assembly import Assembler, Capture
from hise_ros.camera.encodings import raw_pixels
from hise_ros.camera.intake import Intake
from hise_ros.camera.shots import COLOR, DEPTH
from hise_ros.camera.stamps import nanoseconds
from hise_ros.camera.topic_choice import choose_topics
from hise_ros.camera.transforms import Link, TransformTree, links_in
from hise_ros.data.sources.bag.reader import METADATA, absolute, is_bag, open_bag
from hise_ros.data.sources.bag.realsense import recorded_depth_scale, stream_transform
from hise_ros.data.sources.bag.recorded import FRAME_NAME, TRUE_BOXES, TRUE_INSTANCES
from hise_ros.data.sources.base import CAMERA_LINK, OPTICAL_FRAME, Entry, Sample, Source
from hise_ros.errors import InputError
from hise_ros.runtime.files import reading
from hise_ros.settings.camera import CameraFacts, Placing, Reading
from hise_ros.vision.truth import Truth

# What `hise convert` records beside each colour image.
NAME, BOXES, INSTANCES = (f"/{topic}" for topic in (FRAME_NAME, TRUE_BOXES, TRUE_INSTANCES))
# Reading that begins midway takes a run-up, so that pairs and poses are those of a whole pass.
RUN_UP, RUN_UP_FRAMES = nanoseconds(2), 3
# No robot is kept waiting here, so TF may be this many seconds late.
TF_TIMEOUT = 5.0
# TF may run for hours before the camera does.
MAX_LINKS_A_FRAME = 20_000
LOG = logging.getLogger(__name__)


class Beside(NamedTuple):
    """A colour image's number, and the labels that were recorded with it, by topic."""

    number: int
    labels: dict[str, Any]


class Bag(Source):
    options = ("color_topic", "depth_topic", *(each.name for each in fields(CameraFacts)))

    @staticmethod
    def recognises(path: Path) -> bool:
        return is_bag(path)

    def __init__(self, path: Path, options: Reading, placing: Placing) -> None:
        patient = replace(placing, tf_timeout=max(placing.tf_timeout, TF_TIMEOUT))
        super().__init__(path.parent if path.name == METADATA else path, patient)
        with open_bag(self._path) as bag:
            self._bag, self.damage = bag, bag.damage
            images = bag.topics_of(message_types.IMAGE, message_types.COMPRESSED_IMAGE)
            topics = self._topics = choose_topics(
                {topic: message for topic in images if (message := bag.first(topic))},
                bag.topics_of(message_types.CAMERA_INFO),
                *(each and absolute(each) for each in (options.color_topic, options.depth_topic)),
            )
            LOG.info(
                "%s: colour is %s, and depth is %s", path, topics.color, topics.depth or "absent"
            )
            self.has_depth = bool(topics.depth)
            self._infos = (COLOR, topics.color_info), (DEPTH, topics.depth_info)
            self._tf_topics = bag.topics_of(message_types.TRANSFORMS)
            scale = options.depth_scale or recorded_depth_scale(bag, topics.depth)
            self._facts = replace(options, depth_scale=scale)
            self._assemble = Assembler(self._facts)
            self._depth_to_color = stream_transform(bag, topics.color, topics.depth)
            self._clocks_differ = False
            self._learn_from_first_frames()

    def times(self) -> Sequence[int]:
        return self._bag.times(self._topics.color).tolist()

    def __len__(self) -> int:
        return self._bag.count(self._topics.color)

    def entries(self, first: int) -> Iterator[Entry]:
        times, start = self._bag.times(self._topics.color), 0
        if RUN_UP_FRAMES < first < len(times):
            start = int(min(times[first] - RUN_UP, times[first - RUN_UP_FRAMES]))
        with reading(self._path):
            for capture, links in self._captures(self._intake(start), start):
                color = capture.pair.color
                number, labels = color.label.extra
                name = labels[NAME].data if NAME in labels else f"{number:06d}"
                stamp = capture.stamp or color.arrived
                if number >= first:
                    yield Entry(
                        number, name, stamp, partial(self._sample, capture, name, stamp, links)
                    )

    def _learn_from_first_frames(self) -> None:
        """What only the scene can settle is settled here, whichever frames are read later."""
        intake = self._intake(0)
        for capture, _ in islice(self._captures(intake, 0), MAX_TRIES * self.has_depth):
            self._clocks_differ = intake.pairer.clocks.differ
            if self._depth_to_color is None:  # It may have been sent only once.
                self._depth_to_color = capture.depth_to_color
            try:
                self._assemble(capture)
            except InputError:
                continue  # The frame's own turn will name the cause.

    def _intake(self, start: int) -> Intake:
        """Ready for the messages from this time of recording on."""
        bag, topics = self._bag, self._topics
        images, tree = (topics.color, topics.depth), self._static_tree(start)
        intake = Intake(images, self._facts, self._placing, tree, self._assemble)
        intake.depth_to_color = self._depth_to_color
        intake.expected.moving_links = not all(map(_is_static, self._tf_topics))
        if start:
            intake.pairer.clocks.presume(self._clocks_differ)
        for stream, topic in self._infos:
            # Camera info that was recorded after the first images serves those too.
            newest = max(int(bag.times(topic).searchsorted(start)) - 1, 0)
            if topic and (info := bag.message(topic, newest) or bag.first(topic)):
                intake.add_info(stream, info)
        return intake

    def _captures(self, intake: Intake, start: int) -> Iterator[tuple[Capture, tuple[Link, ...]]]:
        """Each colour image from this time of recording on, with the links for its `Sample`."""
        bag, topics, tree = self._bag, self._topics, intake.tree
        infos, tf_topics = self._infos, self._tf_topics
        labelling = {NAME, BOXES, INSTANCES}.intersection(
            bag.topics_of(message_types.STRING, message_types.DETECTIONS, message_types.IMAGE)
        )
        labels: dict[str, Any] = {}
        moving: deque[Link] = deque(maxlen=MAX_LINKS_A_FRAME)

        def taken(now: int | None) -> Iterator[tuple[Capture, tuple[Link, ...]]]:
            for capture in intake.take(now):
                yield capture, (*tree.static_links(), *moving)
                moving.clear()

        wanted = {topics.color, topics.depth, *dict(infos).values(), *labelling, *tf_topics}
        for topic, number, recorded, message in bag.read_numbered(wanted, start):
            if topic == topics.color:
                intake.hold(intake.add_image(COLOR, message, recorded, Beside(number, labels)))
                labels = {}
            elif topic == topics.depth:
                intake.hold(intake.add_image(DEPTH, message, recorded))
            elif topic in labelling:
                labels[topic] = message
            elif topic in tf_topics:
                tree.add(links := links_in(message, _is_static(topic)))
                moving.extend(link for link in links if link.stamp)
                continue  # The next image is soon enough, and there may be thousands before it.
            for stream in (stream for stream, info in infos if info == topic):
                intake.add_info(stream, message)
            yield from taken(recorded)
        intake.hold(intake.pairer.finish())
        yield from taken(None)

    def _static_tree(self, start: int) -> TransformTree:
        """Each link as it stood at `start`, or else as it was first recorded."""
        topics = list(filter(_is_static, self._tf_topics))
        recorded = [(time, links_in(message, True)) for _, time, message in self._bag.read(topics)]
        later = [link for time, links in reversed(recorded) if time >= start for link in links]
        earlier = [link for time, links in recorded if time < start for link in links]
        return TransformTree([CAMERA_LINK, *later, *earlier])

    def _sample(self, capture: Capture, name: str, stamp: int, links: tuple[Link, ...]) -> Sample:
        labels = capture.pair.color.label.extra.labels
        with reading(self._path):
            view = self._assemble(capture)
            truth = (
                _truth(labels[INSTANCES], labels[BOXES])
                if {INSTANCES, BOXES} <= set(labels)
                else None
            )
        refusal = view.refusal
        if foreign := self._topics.foreign_depth:
            refusal = f"this camera has no depth, and {foreign} is another's: see --depth-topic"
        view = replace(
            view,
            stamp=stamp,
            frame_id=view.frame_id or OPTICAL_FRAME,
            space=view.space or OPTICAL_FRAME,
            refusal=refusal,
        )
        return self._reported(Sample(**vars(view), name=name, truth=truth, links=links))


def _is_static(topic: str) -> bool:
    return topic.endswith("tf_static")


def _truth(instances: Any, boxes: Any) -> Truth:
    names = {int(each.id): each.results[0].hypothesis.class_id for each in boxes.detections}
    return Truth(np.array(raw_pixels(instances, "u2", 1)), names)
