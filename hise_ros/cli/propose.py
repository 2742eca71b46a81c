"""hise propose, hise regions and hise objects"""

from __future__ import annotations

import io
import math
import threading
from argparse import Namespace
from copy import copy
from dataclasses import replace
from pathlib import Path

from hise_ros.batch.jobs import Job
from hise_ros.camera.pixels import read_mask
from hise_ros.camera.stamps import NANOSECONDS
from hise_ros.cli.batches import finish, open_batch, running
from hise_ros.cli.common import proposer_from, storage_of
from hise_ros.cli.options import settings_from
from hise_ros.data.sources.base import Sample
from hise_ros.errors import InputError
from hise_ros.objects.finder import ObjectFinder, sound_frame
from hise_ros.objects.objects import Objects
from hise_ros.objects.tracking import Tracker
from hise_ros.regions.proposer import RegionProposer
from hise_ros.results import writers
from hise_ros.results.bag_writer import MCAP, write_bag
from hise_ros.settings.method import Selection
from hise_ros.settings.objects import ObjectChoice
from hise_ros.vision.filtering import propose_selected

FORMAT_OF_SUFFIX = {".json": "json", MCAP: "bag"}
# Ids have to fit the 32-bit labels of a point cloud. Each source gets a round block of them.
MAX_ID, LARGEST_BLOCK = 2**31 - 1, 10**7


def run(options: Namespace) -> int:
    options.format = _format(options)
    storage = storage_of(options) if options.format == "bag" else ""
    batch = open_batch(options)
    options.sources = len(batch.recordings)
    kind: type[Job] = Finding if options.command == "objects" else Proposing
    if options.format == "hierarchy":
        kind = Drawing
    with running(batch, kind, options) as (frames, draft):
        if options.format == "bag":
            write_bag(draft, frames, storage)
        elif options.format == "json":
            writers.write_json(draft, frames)
        else:
            writers.write_files(draft, frames)
    return finish(batch, options.out)


def _format(options: Namespace) -> str:
    implied = FORMAT_OF_SUFFIX.get(options.out.suffix.lower())
    if implied and options.format not in (None, implied):
        raise InputError(f"--format {options.format} writes a folder, not {options.out}")
    if implied and options.out.is_dir():
        raise InputError(f"{options.out} is a folder: choose another path")
    chosen = implied or options.format or ("bag" if options.storage else "overlay")
    if options.storage and chosen != "bag":
        raise InputError(f"--storage is for bags, and {options.out} gets {chosen}")
    return chosen


class Proposing(Job):
    def __init__(self, options: Namespace) -> None:
        self._format, self._selection = options.format, settings_from(options, Selection)
        self._topic = "regions" if options.command == "regions" else "proposals"
        self._proposer = proposer_from(options, regions=options.command == "regions")

    def work(self, sample: Sample) -> object:
        found = propose_selected(self._proposer, sample.frame, self._selection)
        return writers.prepare_proposals(self._format, self._topic, sample, found)


class Drawing(Job):
    """How regions came about."""

    def __init__(self, options: Namespace) -> None:
        self._proposer = proposer_from(options, regions=True)
        self._one_at_a_time = threading.Lock()  # matplotlib is not made for threads.

    def work(self, sample: Sample) -> writers.Files:
        from hise_ros.regions.picture import hierarchy_figure

        assert isinstance(self._proposer, RegionProposer)
        analysis, picture = self._proposer.analyse(sample.frame), io.BytesIO()
        with self._one_at_a_time:
            hierarchy_figure(sample.frame.color, analysis).savefig(picture, format="png")
        return {f"{writers.file_stem(sample.name)}.png": picture.getvalue()}


class Finding(Job):
    """The node's `ObjectFinder`, with a tracker for each source."""

    in_order = True

    def __init__(self, options: Namespace) -> None:
        self._format, self._block = options.format, _id_block(options.sources)
        self._finder = ObjectFinder(
            proposer_from(options, regions=False),
            settings_from(options, ObjectChoice),
            ignore=read_mask(Path(options.ignore_mask)) if options.ignore_mask else None,
            selection=settings_from(options, Selection),
        )

    def work(self, sample: Sample) -> tuple[Sample, Objects]:
        sample = replace(sample, frame=sound_frame(sample))
        objects = self._finder.select(sample.frame, pose=sample.pose, world_pose=sample.world_pose)
        return sample, objects

    def follow(
        self, worked: tuple[Sample, Objects], memory: Tracker | None, place: int
    ) -> tuple[object, Tracker]:
        (sample, objects), finder = worked, copy(self._finder)
        finder.tracker = memory or Tracker()
        seconds = sample.stamp / NANOSECONDS
        objects = finder.track(sample.frame, objects, seconds, world_pose=sample.world_pose)
        if objects.ids.max(initial=0) >= self._block:
            raise InputError(f"its source has used up its {self._block} ids: name fewer sources")
        objects = replace(objects, ids=objects.ids + place * self._block)
        return writers.prepare_objects(self._format, sample, objects), finder.tracker


def _id_block(sources: int) -> int:
    if sources == 1:
        return MAX_ID
    return min(10 ** int(math.log10(MAX_ID // sources)), LARGEST_BLOCK)
