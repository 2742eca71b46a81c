"""Fitting one preset: its merge tree, its ranker and its scores."""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import replace

import numpy as np
from tqdm import tqdm

from hise_ros.hise.model import Model, Preset
from hise_ros.hise.pool import gather
from hise_ros.hise.proposer import Proposer
from hise_ros.hise.recipe import Recipe
from hise_ros.hise.scene import Scene, analyse
from hise_ros.runtime.stopwatch import Stopwatch
from hise_ros.runtime.workers import start_workers
from hise_ros.settings.method import Method
from hise_ros.settings.training import Training
from hise_ros.training.augment import Example
from hise_ros.training.calibration import UNCALIBRATED, fit_calibration
from hise_ros.training.classifiers import fit_tree, labelled_root
from hise_ros.training.export import ranker_from_onnx, ranker_to_onnx
from hise_ros.training.ranker import Lessons, fit_ranker, lessons
from hise_ros.training.views import Views
from hise_ros.vision.detector import CueDetector
from hise_ros.vision.frame import Frame
from hise_ros.vision.grid import make_grid

TREE_VIEWS = 100
# A preset with context takes ten times as long for a view, so it has this many times fewer.
CONTEXT_COST = 3
RANKER_STEPS_PER_VIEW = 2


def fit_preset(
    base: Model,
    name: str,
    recipe: Recipe,
    views: Views,
    settings: Training,
    earlier: Preset | None = None,
) -> Preset:
    """`base` holds the network and codebooks. The ranker starts from an `earlier` one."""
    views = views.with_shares(settings.ranking_shares)
    count = max(settings.views // (CONTEXT_COST if recipe.context_pixels else 1), 2)
    rng, threads = np.random.default_rng(settings.seed), Method().thread_count
    detector = CueDetector(base.networks, threads, context_pixels=recipe.context_pixels)
    workers = start_workers(threads)

    def scene(frame: Frame) -> Scene:
        grid = make_grid(frame, recipe.pixels)
        return analyse(grid, detector(grid), recipe, base.codebooks, workers, Stopwatch())

    def draw(count: int, purpose: str) -> Iterable[Example]:
        return tqdm(views.draw(count, rng), f"{name}: views for the {purpose}", count)

    examples = draw(min(TREE_VIEWS, count), "tree")
    tree = fit_tree([labelled_root(scene(frame), truth) for frame, truth in examples], recipe, rng)

    def study(example: Example) -> Lessons:
        seen = scene(example[0])
        pool = gather(tree.merge(seen.root, workers.map), seen.evidence.superpixels.areas)
        return lessons(seen, pool, example[1], rng)

    ranker = b""
    if recipe.learned_ranking:
        start = ranker_from_onnx(earlier.ranker) if earlier and earlier.ranker else None
        studied = map(study, draw(count, "ranker"))
        ranker = ranker_to_onnx(fit_ranker(studied, RANKER_STEPS_PER_VIEW * count, rng, start))

    preset = Preset(recipe, tree, ranker, UNCALIBRATED)
    proposer = Proposer("default", replace(base, presets={"default": preset}))
    held = tqdm(views.for_calibration(count), f"{name}: scores")
    return replace(
        preset, calibration=fit_calibration((proposer(frame), truth) for frame, truth in held)
    )
