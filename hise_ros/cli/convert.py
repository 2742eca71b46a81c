"""hise convert"""

from __future__ import annotations

from argparse import Namespace

from hise_ros.batch.jobs import Job
from hise_ros.cli.batches import finish, open_batch, running
from hise_ros.cli.common import storage_of
from hise_ros.data.sources.base import Sample
from hise_ros.results.bag_writer import FrameMessages, frame_messages, write_bag
from hise_ros.results.camera_topics import CAMERA_TOPICS


def run(options: Namespace) -> int:
    batch, storage = open_batch(options), storage_of(options)
    with running(batch, Converting, options) as (frames, draft):
        write_bag(draft, frames, storage)
    return finish(batch, options.out)


class Converting(Job):
    def work(self, sample: Sample) -> FrameMessages:
        return frame_messages(sample.stamp, CAMERA_TOPICS, sample)
