"""HISE from frame to ranked proposals."""

from __future__ import annotations

from contextlib import nullcontext
from pathlib import Path

import numpy as np

from hise_ros.errors import InputError
from hise_ros.hise.model import Model
from hise_ros.hise.paper_ranking import rank_as_in_paper
from hise_ros.hise.pool import gather
from hise_ros.hise.ranking import LearnedRanker
from hise_ros.hise.scene import analyse
from hise_ros.runtime.model_file import blaming_graphs
from hise_ros.runtime.stopwatch import Stopwatch
from hise_ros.runtime.workers import start_workers
from hise_ros.settings.method import Method
from hise_ros.vision.boxes import scale_boxes
from hise_ros.vision.dendrogram import memberships
from hise_ros.vision.detector import CueDetector
from hise_ros.vision.frame import Frame
from hise_ros.vision.grid import make_grid
from hise_ros.vision.proposals import Proposals, check_request
from hise_ros.vision.refinement import Guide


class Proposer:
    """Finds objects of any class, with the HISE method of Wang et al. (2019).

    preset: "default", "fast", "accurate" or "paper".
    model: a file from `hise train`, or the shipped model.
    threads: 0 takes one for each core, up to four. The result does not depend on it.
    device: "cpu", or another onnxruntime provider that is installed, such as "cuda".
    """

    def __init__(
        self,
        preset: str = "default",
        model: str | Path | Model | None = None,
        threads: int = 0,
        device: str = "cpu",
    ) -> None:
        threads = Method(preset=preset, threads=threads, device=device).thread_count
        loaded = model if isinstance(model, Model) else Model.load(model, preset)
        if preset not in loaded.presets:
            raise InputError(
                f"the model has no preset {preset!r}, only {', '.join(loaded.presets)}"
            )
        self._preset, self._codebooks = loaded.presets[preset], loaded.codebooks
        recipe = self._preset.recipe
        with nullcontext() if isinstance(model, Model) else blaming_graphs(model):
            self._detector = CueDetector(loaded.networks, threads, device, recipe.context_pixels)
            learned = recipe.learned_ranking
            self._rank = (
                LearnedRanker(self._preset.ranker, recipe.agreement_power)
                if learned
                else rank_as_in_paper
            )
        self._workers = start_workers(threads)

    def __call__(self, frame: Frame, max_proposals: int = 1000) -> Proposals:
        """At most `max_proposals` regions, best first. A shorter list is a prefix of a longer."""
        check_request(frame, max_proposals)
        preset, workers, watch = self._preset, self._workers, Stopwatch()

        grid = make_grid(frame, preset.recipe.pixels)
        watch.lap("geometry")
        cues = self._detector(grid)
        watch.lap("network")
        scene = analyse(grid, cues, preset.recipe, self._codebooks, workers, watch)
        superpixels = scene.evidence.superpixels
        pool = gather(preset.tree.merge(scene.root, workers.map), superpixels.areas)
        watch.lap("merge tree")
        ranked = self._rank(scene, pool, int(max_proposals), workers)
        membership = memberships(ranked.regions, len(superpixels), pool.children)
        watch.lap("ranking")

        labels, size = superpixels.labels, (frame.width, frame.height)
        return Proposals(
            boxes=scale_boxes(ranked.boxes, labels.shape[::-1], size),
            scores=np.interp(ranked.merits, *preset.calibration),
            membership=membership,
            grid_labels=labels,
            size=size,
            mask_scores=ranked.mask_scores,
            kinds=ranked.kinds,
            timings=watch.laps,
            evidence=scene.evidence,
            # A copy, since the caller may draw on the frame before it reads a mask.
            guide=Guide(grid.color, frame.color.copy()),
        )
