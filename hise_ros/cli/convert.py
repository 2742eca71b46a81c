"""hise convert"""

from __future__ import annotations

from argparse import Namespace

from hise_ros.cli.common import batch_from, finish, source_from
from hise_ros.results.bag_writer import build, writing_bag
from hise_ros.results.camera_topics import CAMERA_TOPICS
from hise_ros.runtime.files import creating


def run(options: Namespace) -> int:
    batch = batch_from(source_from(options.source, options), options)
    with (
        creating(options.bag, options.overwrite, options.source) as draft,
        writing_bag(draft) as bag,
    ):
        for stamp, built in batch.map(
            lambda sample: (sample.stamp, build(CAMERA_TOPICS, sample)), "convert"
        ):
            bag.write(stamp, built)
    return finish(batch, options.bag)
