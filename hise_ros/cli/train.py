"""hise train"""

from __future__ import annotations

from argparse import Namespace
from dataclasses import replace
from functools import partial
from importlib.util import find_spec

from hise_ros.cli.common import batch_from, source_from, truth_of
from hise_ros.cli.options import settings_from
from hise_ros.data.sources.base import Entry, Sample
from hise_ros.errors import InputError
from hise_ros.hise.model import Model
from hise_ros.hise.recipe import RECIPES
from hise_ros.runtime.files import creating
from hise_ros.runtime.model_file import write_model_file
from hise_ros.settings.training import Training
from hise_ros.training.augment import Example
from hise_ros.training.views import Loader, Views


def run(options: Namespace) -> int:
    needed = ["torch", "onnx", *["huggingface_hub", "safetensors"] * options.from_scratch]
    if missing := [name for name in needed if not find_spec(name)]:
        raise InputError(
            f"training needs {', '.join(missing)}: run pip install '.[train]' in the repository"
        )
    settings = settings_from(options, Training)
    start = None if options.from_scratch else Model.load(options.model)
    known = RECIPES | {
        name: preset.recipe for name, preset in (start.presets if start else {}).items()
    }
    if options.degrees:
        known["default"] = replace(known["default"], degrees=tuple(options.degrees))

    with creating(options.out, options.overwrite) as draft:
        from hise_ros.training.pipeline import train

        sources, failures = zip(
            *(_labelled_frames(path, options) for path in options.source), strict=True
        )
        model = train(
            Views(sources), {name: known[name] for name in options.presets}, settings, start
        )
        with draft.open("wb") as file:
            write_model_file(file, model.to_parts())
    print(
        f"Trained on {sum(map(len, sources))} frames, {sum(failures)} failed; wrote {options.out}"
    )
    return sum(failures)


def _labelled_frames(path: str, options: Namespace) -> tuple[list[Loader], int]:
    """Read every frame once now, so that a bad one cannot end an hour's training."""
    source = source_from(path, options, "train")
    batch = batch_from(source, options)

    def check(sample: Sample) -> str:
        if not truth_of(sample).instances.any():
            raise InputError("none of its pixels is labelled")
        return sample.name

    usable = set(batch.map(check, "check"))
    return [partial(_example, entry) for entry in source if entry.name in usable], batch.failed


def _example(entry: Entry) -> Example:
    sample = entry.sample()
    return sample.frame, truth_of(sample)
