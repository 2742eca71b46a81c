"""hise supports and hise prompt"""

from __future__ import annotations

import json
import logging
from argparse import Namespace
from pathlib import Path

from hise_ros.batch.jobs import Job
from hise_ros.cli.batches import finish, open_batch, running
from hise_ros.cli.common import proposer_from
from hise_ros.data.sources.base import Sample
from hise_ros.errors import InputError
from hise_ros.objects.finder import ObjectFinder, sound_frame
from hise_ros.objects.prompts import NO_DEPTH, objects_at
from hise_ros.results import writers
from hise_ros.results.coco import COMPACT, CocoResults
from hise_ros.results.object_files import cloud_files, crop_files, picture_file
from hise_ros.results.object_pictures import draw_answers
from hise_ros.results.object_records import Record, answer_records, support_records
from hise_ros.vision.filtering import CANDIDATES

# A detector's own outline gives way to the answer's.
REPLACED = ("image_id", "bbox", "segmentation", "area", "box3d", "problem", "is_cut_off")
LOG = logging.getLogger(__name__)


def run(options: Namespace) -> int:
    as_json, prompting = options.out.suffix.lower() == ".json", options.command == "prompt"
    if as_json and options.format:
        raise InputError(f"--format {options.format} writes a folder, not {options.out}")
    if not (as_json or prompting):
        raise InputError(f"hise supports writes a .json file, not {options.out}")
    if prompting and not (options.point or options.box or options.results):
        raise InputError("name a prompt with --point, --box or --results")
    options.format = "json" if as_json else options.format or "overlay"
    batch = open_batch(options)
    with running(batch, Prompting if prompting else Supporting, options) as (frames, draft):
        (writers.write_json if as_json else writers.write_files)(draft, frames)
    return finish(batch, options.out)


class Supporting(Job):
    def __init__(self, options: Namespace) -> None:
        self._finder = ObjectFinder(proposer_from(options, regions=False))

    def work(self, sample: Sample) -> bytes:
        frame = sound_frame(sample)
        objects = self._finder.select(frame, pose=sample.pose, world_pose=sample.world_pose)
        return _json(sample, support_records(sample.name, objects))


class Prompting(Job):
    def __init__(self, options: Namespace) -> None:
        self._proposer, self._format = proposer_from(options, regions=False), options.format
        self._points, self._boxes = options.point, options.box
        self._detected = CocoResults(Path(options.results)) if options.results else None

    def work(self, sample: Sample) -> bytes | writers.Files:
        frame = sound_frame(sample)
        detections = self._detected.of(sample.name) if self._detected else []
        boxes = [(x, y, x + w, y + h) for x, y, w, h in (each["bbox"] for each in detections)]
        answers = objects_at(
            frame,
            self._proposer(frame, CANDIDATES),
            points=self._points,
            boxes=[*self._boxes, *boxes],
            pose=sample.pose,
            world_pose=sample.world_pose,
        )
        if self._format == "json":
            records = answer_records(sample.name, answers)
            for record, given in zip(reversed(records), reversed(detections), strict=False):
                record.update({key: value for key, value in given.items() if key not in REPLACED})
            return _json(sample, records)
        for number, problem in enumerate(answers.problems, start=1):
            if problem and (problem != NO_DEPTH or self._format == "clouds"):
                LOG.warning("Frame %s, prompt %d: %s", sample.name, number, problem)
        stem = writers.file_stem(sample.name)
        if self._format == "overlay":
            return picture_file(stem, draw_answers(frame.color, answers))
        return {"clouds": cloud_files, "crops": crop_files}[self._format](stem, answers)


def _json(sample: Sample, records: list[Record]) -> bytes:
    placed = [{**each, "frame_id": sample.space} for each in records]
    return json.dumps(placed, separators=COMPACT)[1:-1].encode()
