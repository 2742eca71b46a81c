"""hise map"""

from __future__ import annotations

import sys
from argparse import Namespace
from functools import partial
from pathlib import Path

import numpy as np

from hise_ros.camera.pixels import read_mask
from hise_ros.camera.stamps import NANOSECONDS
from hise_ros.cli.batches import finish, open_batch
from hise_ros.cli.common import proposer_from
from hise_ros.cli.options import settings_from
from hise_ros.data.sources.base import Sample
from hise_ros.errors import InputError
from hise_ros.objects.finder import ObjectFinder
from hise_ros.objects.mapping.glance import Glance, glance_at
from hise_ros.objects.mapping.object_map import ObjectMap
from hise_ros.runtime.files import creating
from hise_ros.settings.objects import ObjectChoice


def run(options: Namespace) -> int:
    frame_id = options.fixed_frame.lstrip("/")
    if options.out.is_dir():
        raise InputError(f"{options.out} is a folder, and a map is one file")
    known = (
        ObjectMap.load(options.extend, options.max_objects, frame_id)
        if options.extend
        else ObjectMap(options.max_objects, frame_id)
    )
    batch = open_batch(options)
    sources = (each.path for each in batch.recordings)
    with creating(options.out, options.overwrite, *sources) as draft:
        finder = ObjectFinder(
            proposer_from(options, regions=False),
            settings_from(options, ObjectChoice),
            ignore=read_mask(Path(options.ignore_mask)) if options.ignore_mask else None,
        )
        for _, seen in batch.map(partial(_look, finder, frame_id), "map"):
            known.take_in(*seen)
        known.save(draft)
    print(f"The map holds {len(known)} objects", file=sys.stderr)
    return finish(batch, options.out)


def _look(finder: ObjectFinder, frame_id: str, sample: Sample) -> tuple[Glance, np.ndarray, float]:
    if sample.refusal:
        raise InputError(sample.refusal)
    if sample.world_pose is None:
        raise InputError(
            f"the camera has no pose in the frame {frame_id!r}: a map needs TF, a poses folder "
            "or TUM's groundtruth.txt, and --fixed-frame names the frame"
        )
    objects = finder.select(sample.frame, pose=sample.pose, world_pose=sample.world_pose)
    return glance_at(sample.frame, objects), sample.world_pose, sample.stamp / NANOSECONDS
