"""Results in the forms that people use: COCO JSON, a folder of files, and a bag of topics.

Each form has a slow half that turns one frame's result into bytes, in any thread or process, and a
half that writes all the frames in order.
"""

from __future__ import annotations

import hashlib
import json
from collections.abc import Iterable
from pathlib import Path

from hise_ros.data.sources.base import Sample
from hise_ros.objects.objects import Objects
from hise_ros.results.bag_writer import FrameMessages, frame_messages
from hise_ros.results.camera_topics import STATIC_TF, sample_header
from hise_ros.results.coco import COMPACT, proposal_json
from hise_ros.results.object_files import cloud_files, crop_files, picture_file
from hise_ros.results.object_pictures import draw_objects
from hise_ros.results.object_records import object_records
from hise_ros.results.object_topics import OBJECT_TOPICS, ObjectResult
from hise_ros.results.result_bags import name_message
from hise_ros.results.topics import Result, Topic, result_topics
from hise_ros.vision.drawing import draw_proposals, draw_regions
from hise_ros.vision.proposals import Proposals

# File names end at 255 bytes, and an id and a suffix have to follow.
LONGEST_STEM = 230

Files = dict[str, bytes]


def prepare_proposals(form: str, topic: str, sample: Sample, found: Proposals) -> object:
    """form: "json", "bag" or "overlay". topic: "proposals" or "regions"."""
    if form == "json":
        return proposal_json(sample.name, found)
    if form == "bag":
        result = Result(sample_header(sample), sample.frame, found)
        return _messages(sample, result_topics(topic), result)
    draw = draw_regions if topic == "regions" else draw_proposals
    return picture_file(file_stem(sample.name), draw(sample.frame.color, found))


def prepare_objects(form: str, sample: Sample, found: Objects) -> object:
    """form: also "clouds" or "crops"."""
    if form == "json":
        records = [
            {**each, "frame_id": sample.space} for each in object_records(sample.name, found)
        ]
        return json.dumps(records, separators=COMPACT)[1:-1].encode()
    if form == "bag":
        return _messages(sample, OBJECT_TOPICS, ObjectResult.of(sample, found))
    if form == "overlay":
        return picture_file(file_stem(sample.name), draw_objects(sample.frame.color, found))
    return {"clouds": cloud_files, "crops": crop_files}[form](file_stem(sample.name), found)


def write_json(path: Path, frames: Iterable[bytes]) -> None:
    with path.open("wb") as file:
        file.write(b"[")
        for number, records in enumerate(filter(None, frames)):
            file.writelines([b",\n" * bool(number), records])
        file.write(b"]\n")


def write_files(folder: Path, frames: Iterable[Files]) -> None:
    folder.mkdir()
    for files in frames:
        for name, content in files.items():
            (folder / name).write_bytes(content)


def file_stem(name: str) -> str:
    """A frame's name can hold slashes, and must not lead out of the folder."""
    stem = name.replace("%", "%25").replace("/", "%2F").replace("\0", "%00")
    encoded = stem.encode(errors="surrogateescape")
    if len(encoded) <= LONGEST_STEM:
        return stem
    mark = hashlib.blake2b(encoded, digest_size=8).hexdigest() + "-"
    return mark + encoded[len(mark) - LONGEST_STEM :].decode(errors="ignore")


def _messages(sample: Sample, topics: list[Topic], result: object) -> FrameMessages:
    stamp, static = frame_messages(sample.stamp, [STATIC_TF], sample)
    return stamp, [*static, name_message(sample.name), *frame_messages(stamp, topics, result)[1]]
