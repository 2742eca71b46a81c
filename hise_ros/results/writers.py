"""Results in the forms that people use: COCO JSON, pictures, and a bag of the output topics."""

from __future__ import annotations

import json
from abc import ABC, abstractmethod
from contextlib import ExitStack
from pathlib import Path
from typing import Any

import numpy as np

from hise_ros.camera.pixels import write_color
from hise_ros.data.sources.base import Sample
from hise_ros.objects.objects import Objects
from hise_ros.results.bag_writer import Built, build, writing_bag
from hise_ros.results.camera_topics import sample_header
from hise_ros.results.coco import coco_records, proposal_records
from hise_ros.results.object_topics import OBJECT_TOPICS, ObjectResult
from hise_ros.results.run_lengths import run_lengths
from hise_ros.results.topics import Result, result_topics
from hise_ros.vision.drawing import draw_boxes, draw_labels, draw_proposals, draw_regions
from hise_ros.vision.proposals import Proposals


class Writer(ExitStack, ABC):
    """`prepare` does the slow part, in any thread. `write` takes what it returns, in order."""

    def __init__(self, path: Path, topic: str) -> None:
        super().__init__()
        self.path, self.topic = path, topic

    @abstractmethod
    def prepare(self, sample: Sample, found: Proposals | Objects) -> Any: ...

    @abstractmethod
    def write(self, prepared: Any) -> None: ...


class JsonWriter(Writer):
    def __init__(self, path: Path, topic: str) -> None:
        super().__init__(path, topic)
        self._file, self._separator = self.enter_context(path.open("w", encoding="utf-8")), ""
        self._file.write("[")
        self.callback(self._file.write, "]\n")

    def prepare(self, sample: Sample, found: Proposals | Objects) -> str:
        if isinstance(found, Proposals):
            records = proposal_records(sample.name, found)
        else:
            records = _object_records(sample.name, found)
        return json.dumps(records, separators=(",", ":"))[1:-1]

    def write(self, prepared: str) -> None:
        if prepared:
            self._file.writelines([self._separator, prepared])
            self._separator = ",\n"


def _object_records(name: str, objects: Objects) -> list[dict[str, Any]]:
    masks = run_lengths(objects.labels, np.eye(len(objects) + 1, dtype=bool)[1:])
    records = coco_records(name, objects.boxes, objects.scores, masks, objects.size)
    for index, record in enumerate(records):
        record.update(
            track_id=int(objects.ids[index]), class_id=objects.class_ids[index], box3d=None
        )
        if index < objects.located:
            parts = {
                "centre": objects.centres,
                "size": objects.sizes,
                "quaternion": objects.quaternions,
            }
            record["box3d"] = {key: rows[index].round(5).tolist() for key, rows in parts.items()}
    return records


class OverlayWriter(Writer):
    def prepare(self, sample: Sample, found: Proposals | Objects) -> None:
        color = sample.frame.color
        if isinstance(found, Objects):
            captions = [
                f"{name} {number}" for name, number in zip(found.class_ids, found.ids, strict=True)
            ]
            picture = draw_boxes(
                draw_labels(color, found.grid_labels, found.ids), found.boxes, found.ids, captions
            )
        else:
            picture = (draw_regions if self.topic == "regions" else draw_proposals)(color, found)
        write_color(picture_path(self.path, sample.name), picture)

    def write(self, prepared: None) -> None:
        """Pictures are separate files, so `prepare` has already written this one."""


def picture_path(folder: Path, name: str) -> Path:
    """A frame's name can hold slashes, and must not lead out of the folder."""
    folder.mkdir(exist_ok=True)
    return folder / (name.replace("%", "%25").replace("/", "%2F").replace("\0", "%00") + ".png")


class TopicWriter(Writer):
    def __init__(self, path: Path, topic: str) -> None:
        super().__init__(path, topic)
        self._bag = self.enter_context(writing_bag(path))

    def prepare(self, sample: Sample, found: Proposals | Objects) -> tuple[int, Built]:
        header = sample_header(sample)
        if isinstance(found, Objects):
            return sample.stamp, build(OBJECT_TOPICS, ObjectResult(header, header, found))
        return sample.stamp, build(result_topics(self.topic), Result(header, sample.frame, found))

    def write(self, prepared: tuple[int, Built]) -> None:
        self._bag.write(*prepared)


FORMATS: dict[str, type[Writer]] = {
    "json": JsonWriter,
    "overlay": OverlayWriter,
    "bag": TopicWriter,
}
