"""Candidate regions from frame to ranked masks."""

from __future__ import annotations

from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path

import numpy as np

from hise_ros.errors import InputError
from hise_ros.regions.appearance import (
    PLACE_LENGTH,
    appearance_vectors,
    color_channels,
    flat_moments,
    mean_colors,
    moments,
)
from hise_ros.regions.combinations import combine
from hise_ros.regions.entropy import entropy_gains
from hise_ros.regions.hierarchy import PAPERS_PACE, Hierarchy, Pace, build_hierarchy
from hise_ros.runtime.stopwatch import Stopwatch
from hise_ros.settings.method import RegionMethod, Selection
from hise_ros.vision.boxes import scale_boxes
from hise_ros.vision.dendrogram import memberships
from hise_ros.vision.detector import load_detector
from hise_ros.vision.evidence import Beliefs, Carving, Evidence, gather_evidence
from hise_ros.vision.frame import Frame
from hise_ros.vision.grid import Grid, make_grid
from hise_ros.vision.proposals import Proposals, check_request
from hise_ros.vision.refinement import Guide
from hise_ros.vision.superpixels import Superpixels, color_gradient, describe

SLIC_COMPACTNESS = 5
# Brings a clear Sobel edge near 1, the top of the edge term.
SOBEL_GAIN = 3


@dataclass(frozen=True)
class RegionRecipe:
    learned: bool  # the network's edges and embedding, or else Sobel edges and SLIC
    pixels: int
    # The paper gives no units. These weigh the appearance vector against the edge term.
    color_scale: float
    embedding_scale: float
    place_scale: float
    resolution: float  # appearance differences below this count as none
    superpixels: int = 600
    selected: int = 600
    pace: Pace = PAPERS_PACE
    # The ingredients, which can be switched off to see what each adds.
    use_pagerank: bool = True
    use_entropy: bool = True
    max_parts: int = 3


RECIPES = {
    "default": RegionRecipe(
        learned=True,
        pixels=512 * 384,
        color_scale=0.5,
        embedding_scale=0.5,
        place_scale=0.15,
        resolution=0.3,
        superpixels=1000,
        selected=1200,
        pace=Pace(0.35, 200),
    ),
    "paper": RegionRecipe(
        learned=False,
        pixels=640 * 480,
        color_scale=0.8,
        embedding_scale=0,
        place_scale=1.0,
        resolution=0.12,
    ),
}


@dataclass(frozen=True, eq=False)
class Analysis:
    """selected: segment numbers, by falling gain."""

    superpixels: Superpixels
    hierarchy: Hierarchy
    selected: np.ndarray
    beliefs: Beliefs | None

    @cached_property
    def members(self) -> np.ndarray:
        """bool (segments, superpixels)."""
        children = self.hierarchy.children
        return memberships(np.arange(2 * len(children) + 1), len(self.superpixels), children)


class RegionProposer:
    """Finds candidate regions for objects and background alike (Bonev and Yuille 2014).

    preset: "default", or "paper", which uses colour alone and no model; or a `RegionRecipe`.
    model, threads and device are as for `Proposer`.
    """

    def __init__(
        self,
        preset: str | RegionRecipe = "default",
        model: str | Path | None = None,
        threads: int = 0,
        device: str = "cpu",
    ) -> None:
        if not isinstance(preset, RegionRecipe):
            preset = RECIPES[RegionMethod(preset=preset).preset]
        self._recipe = preset
        threads = RegionMethod(threads=threads, device=device).thread_count
        if preset.learned:
            self._detector = load_detector(model, threads, device)

    def __call__(self, frame: Frame, max_proposals: int = 750) -> Proposals:
        """At most `max_proposals` regions, best first."""
        check_request(frame, max_proposals)
        watch = Stopwatch()
        grid, size = self._grid(frame), (frame.width, frame.height)
        analysis = self._analyse(grid, watch)
        found = _candidates(analysis, self._recipe, size, max_proposals, watch)
        guide = Guide(grid.color, frame.color.copy())
        return Proposals(*found, analysis.superpixels.labels, size, timings=watch.laps, guide=guide)

    def analyse(self, frame: Frame) -> Analysis:
        """The hierarchy and the selected segments, before they are combined."""
        return self._analyse(self._grid(frame), Stopwatch())

    def _grid(self, frame: Frame) -> Grid:
        return make_grid(frame if self._recipe.learned else Frame(frame.color), self._recipe.pixels)

    def _analyse(self, grid: Grid, watch: Stopwatch) -> Analysis:
        recipe = self._recipe
        if recipe.learned:
            cues = self._detector(grid)
            watch.lap("network")
            evidence = gather_evidence(grid, cues, Carving(recipe.superpixels))
            return _analyse_evidence(evidence, recipe, watch)
        from skimage.segmentation import slic  # Slow to load, and only `paper` needs it.

        edges = np.tanh(SOBEL_GAIN * color_gradient(grid.color))
        labels = slic(
            grid.color, recipe.superpixels, SLIC_COMPACTNESS, start_label=0, min_size_factor=0.25
        )
        superpixels = describe(
            labels.astype(np.int32), edges, (grid.frame.width, grid.frame.height)
        )
        sums = moments(superpixels, color_channels(grid.color) * np.float32(recipe.color_scale))
        return _select_segments(superpixels, None, sums, recipe, watch)


def regions_from(proposals: Proposals, max_proposals: int = 750) -> Proposals:
    """The `default` preset's regions, from the network pass and superpixels of a `Proposer`."""
    Selection(max_proposals=max_proposals)
    if not isinstance(proposals, Proposals) or proposals.evidence is None:
        raise InputError("regions_from needs the result of a Proposer")
    recipe, watch = RECIPES["default"], Stopwatch()
    analysis = _analyse_evidence(proposals.evidence, recipe, watch)
    boxes, scores, membership = _candidates(analysis, recipe, proposals.size, max_proposals, watch)
    found = replace(proposals, boxes=boxes, scores=scores, membership=membership)
    return replace(found, mask_scores=None, kinds=None, timings=watch.laps)


def _analyse_evidence(evidence: Evidence, recipe: RegionRecipe, watch: Stopwatch) -> Analysis:
    superpixels, beliefs = evidence.superpixels, evidence.beliefs
    colors = mean_colors(superpixels, evidence.grid.color) * np.float32(recipe.color_scale)
    means = np.hstack([colors, beliefs.embedding * np.float32(recipe.embedding_scale)])
    return _select_segments(superpixels, beliefs, flat_moments(superpixels, means), recipe, watch)


def _select_segments(
    superpixels: Superpixels,
    beliefs: Beliefs | None,
    sums: np.ndarray,
    recipe: RegionRecipe,
    watch: Stopwatch,
) -> Analysis:
    watch.lap("superpixels")
    place_scale = recipe.place_scale / np.sqrt(superpixels.labels.size)
    hierarchy = build_hierarchy(superpixels, sums, place_scale, recipe.use_pagerank, recipe.pace)
    watch.lap("hierarchy")
    runs, children = hierarchy.runs, hierarchy.children
    if recipe.use_entropy:
        vectors = appearance_vectors(sums, superpixels.boxes, place_scale)[:, :-PLACE_LENGTH]
        gains = entropy_gains(vectors.copy(), runs, children, recipe.resolution)
    else:
        gains = np.zeros(len(runs))
        gains[children] = np.arange(1, len(superpixels))[:, None]  # The last merges' children
    selected = np.argsort(-gains, kind="stable")[: recipe.selected]
    watch.lap("selection")
    return Analysis(superpixels, hierarchy, selected, beliefs)


def _candidates(
    analysis: Analysis, recipe: RegionRecipe, size: tuple[int, int], limit: int, watch: Stopwatch
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Boxes, scores and memberships."""
    boxes, merits, membership = combine(
        analysis.hierarchy,
        analysis.selected,
        analysis.superpixels,
        analysis.beliefs,
        recipe.max_parts,
        int(limit),
    )
    boxes = scale_boxes(boxes, analysis.superpixels.labels.shape[::-1], size)
    watch.lap("combinations")
    return boxes, merits, membership
