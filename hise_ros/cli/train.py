"""hise train"""

from __future__ import annotations

from argparse import Namespace
from dataclasses import replace
from functools import partial
from importlib.util import find_spec
from pathlib import Path
from zlib import crc32

import numpy as np

from hise_ros.batch.batch import Batch
from hise_ros.cli.batches import finish, open_batch
from hise_ros.cli.common import truth_of
from hise_ros.cli.options import settings_from
from hise_ros.data.sources.base import Entry, Sample
from hise_ros.errors import InputError
from hise_ros.hise.model import Model
from hise_ros.hise.recipe import RECIPES
from hise_ros.runtime.files import creating, kept_for
from hise_ros.runtime.model_file import write_model_file
from hise_ros.settings.training import Training
from hise_ros.training.augment import Example
from hise_ros.training.labels import merged_instances
from hise_ros.training.progress import Progress
from hise_ros.training.views import Loader, Views


def run(options: Namespace) -> int:
    needed = ["torch", "onnx", *["huggingface_hub", "safetensors"] * options.from_scratch]
    if missing := [name for name in needed if not find_spec(name)]:
        raise InputError(
            f"training needs {', '.join(missing)}: run pip install '.[train]' in the repository"
        )
    settings = settings_from(options, Training)
    start = None if options.from_scratch else Model.load(options.model)
    known = dict(RECIPES)
    for name, preset in (start.presets if start else {}).items():
        # A tree of the user's choosing stays, unless it is from before today's features.
        if name in RECIPES and preset.recipe.features == RECIPES[name].features:
            known[name] = preset.recipe
    if options.degrees:
        known["default"] = replace(known["default"], degrees=tuple(options.degrees))

    batch = open_batch(options, usual_split="train")
    for shares in (settings.shares, settings.ranking_shares):
        if len(shares) not in (0, len(batch.recordings)):
            raise InputError(f"there are {len(batch.recordings)} sources, but {len(shares)} shares")

    with creating(options.out, options.overwrite) as draft:
        from hise_ros.training.pipeline import train

        sources, checksums = _labelled_frames(batch)
        progress = Progress(options.progress or kept_for(draft)).given(checksums)
        recipes = {name: known[name] for name in options.presets}
        model = train(Views(sources, settings.shares), recipes, settings, start, progress)
        with draft.open("wb") as file:
            write_model_file(file, model.to_parts())
    return finish(batch, options.out)


def _labelled_frames(batch: Batch) -> tuple[list[list[Loader]], list[list[tuple[int, list[int]]]]]:
    """Each source's frames, and what tells them from any others.

    Every frame is read once now, so that a bad one cannot end an hour's training.
    """

    def check(sample: Sample) -> tuple[str, int]:
        instances = truth_of(sample).instances
        if not instances.any():
            raise InputError("none of its pixels is labelled")
        return sample.name, crc32(instances.astype(np.uint16), crc32(sample.frame.color))

    usable = {(place, name): checksum for place, (name, checksum) in batch.map(check, "check")}
    sources: list[list[Loader]] = []
    checksums = []
    for place, recording in enumerate(batch.recordings):
        merged = merged_instances(Path(recording.path))
        frames = [
            (entry, merged[entry.name.removeprefix(recording.prefix)])
            for entry in recording.open()
            if (place, entry.name) in usable
        ]
        if not frames:
            raise InputError(f"{recording.path} has no labelled frame to train on")
        sources.append([partial(_example, entry, ids) for entry, ids in frames])
        checksums.append([(usable[place, entry.name], sorted(ids)) for entry, ids in frames])
    return sources, checksums


def _example(entry: Entry, merged: set[int]) -> Example:
    sample = entry.sample()
    return sample.frame, replace(truth_of(sample), merged=frozenset(merged))
