"""hise propose, hise regions and hise objects"""

from __future__ import annotations

from argparse import Namespace
from collections.abc import Callable, Iterator
from pathlib import Path

from hise_ros.batch.threads import Batch
from hise_ros.camera.pixels import read_mask
from hise_ros.cli.common import batch_from, finish, proposer_from, selecting, source_from
from hise_ros.cli.options import settings_from
from hise_ros.data.sources.base import Sample
from hise_ros.errors import InputError
from hise_ros.objects.objects import Objects
from hise_ros.objects.selection import select_objects
from hise_ros.objects.tracking import Tracker
from hise_ros.regions.proposer import RegionProposer
from hise_ros.results import writers
from hise_ros.runtime.files import creating
from hise_ros.settings.objects import ObjectChoice
from hise_ros.vision.frame import Frame
from hise_ros.vision.proposals import Proposals


def run(options: Namespace) -> int:
    as_json = options.out.suffix.lower() == ".json"
    if as_json and options.format:
        raise InputError(f"--format {options.format} writes a folder, not {options.out}")
    batch = batch_from(source_from(options.source, options), options)
    with creating(options.out, options.overwrite, options.source) as draft:
        proposer = proposer_from(options, regions=options.command == "regions")
        if options.format == "hierarchy" and isinstance(proposer, RegionProposer):
            _write_hierarchies(proposer, batch, draft)
        else:
            kind = writers.FORMATS["json" if as_json else options.format or "overlay"]
            topic = "regions" if options.command == "regions" else "proposals"
            with kind(draft, topic) as writer:
                for prepared in _results(batch, selecting(proposer, options), writer, options):
                    writer.write(prepared)
    return finish(batch, options.out)


def _results(
    batch: Batch, propose: Callable[[Frame], Proposals], writer: writers.Writer, options: Namespace
) -> Iterator[object]:
    if options.command != "objects":
        yield from batch.map(
            lambda sample: writer.prepare(sample, propose(sample.frame)), options.command
        )
        return
    choice, tracker = settings_from(options, ObjectChoice), Tracker()
    ignore = read_mask(Path(options.ignore_mask)) if options.ignore_mask else None

    def find(sample: Sample) -> tuple[Sample, Objects]:
        return sample, select_objects(sample.frame, propose(sample.frame), choice, ignore=ignore)

    # Tracking needs the frames in order, so it stays out of the parallel part.
    for sample, objects in batch.map(find, "objects"):
        yield writer.prepare(sample, tracker(sample.frame, objects, sample.stamp))


def _write_hierarchies(proposer: RegionProposer, batch: Batch, folder: Path) -> None:
    from hise_ros.regions.picture import hierarchy_figure

    for sample, analysis in batch.map(lambda each: (each, proposer.analyse(each.frame)), "regions"):
        hierarchy_figure(sample.frame.color, analysis).savefig(
            writers.picture_path(folder, sample.name)
        )
