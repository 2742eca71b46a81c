"""One frame, made ready for the merge tree."""

from __future__ import annotations

from concurrent.futures import Executor
from dataclasses import dataclass

import numpy as np

from hise_ros.hise import features
from hise_ros.hise.bridges import with_bridges
from hise_ros.hise.histograms import BIN_COUNT, add_histograms, bin_maps
from hise_ros.hise.recipe import Recipe
from hise_ros.hise.texture import Codebooks
from hise_ros.runtime.stopwatch import Stopwatch
from hise_ros.vision import cues
from hise_ros.vision.evidence import Evidence, gather_evidence
from hise_ros.vision.graph import plane_sums, region_sums
from hise_ros.vision.grid import MEASURED, NORMALS, Grid
from hise_ros.vision.votes import Votes

COLOR_UNIT = 64


@dataclass(frozen=True, eq=False)
class Scene:
    """geometry: float32 (S, 6), each superpixel's sums of the first planes of `geometry_input`."""

    evidence: Evidence
    votes: Votes
    geometry: np.ndarray
    root: features.Regions


def analyse(
    grid: Grid,
    found: cues.Cues,
    recipe: Recipe,
    codebooks: Codebooks,
    workers: Executor,
    watch: Stopwatch,
) -> Scene:
    """Everything that reads pixels. The tree and the ranking only add up what this leaves."""
    bins = workers.submit(bin_maps, grid, codebooks) if recipe.has_histograms else None
    evidence = gather_evidence(grid, found, recipe.carving)
    watch.lap("superpixels")

    superpixels, beliefs = evidence.superpixels, evidence.beliefs
    labels, count, areas = superpixels.labels, len(superpixels), superpixels.areas
    votes = Votes(beliefs.boxes, beliefs.confidence * areas)
    geometry = plane_sums(labels, count, grid.geometry_input[: MEASURED + 1])
    sums = np.empty((count, features.BINS), np.float32)
    sums[:, features.AREA] = areas
    sums[:, features.VOTE_WEIGHT] = votes.weights
    sums[:, features.VOTE_COLUMNS] = votes.boxes * votes.weights[:, None]
    sums[:, features.COLOR_COLUMNS] = region_sums(labels, count, grid.color) / COLOR_UNIT
    sums[:, features.NORMAL_COLUMNS] = geometry[:, NORMALS]
    sums[:, features.KIND_COLUMNS] = beliefs.kinds * areas[:, None]
    sums[:, features.EMBEDDING_COLUMNS] = beliefs.embedding * areas[:, None]
    if bins:
        histograms = np.zeros((count, BIN_COUNT), np.float32)
        add_histograms(labels, bins.result(), histograms)
        sums = np.hstack([sums, histograms])

    graph = with_bridges(superpixels.graph, beliefs, areas) if recipe.bridges else superpixels.graph
    ids, bin_count = np.arange(count, dtype=np.int32), sums.shape[1] - features.BINS
    root = features.Regions(
        sums, superpixels.boxes, ids, graph, count, float(labels.size), bin_count
    )
    watch.lap("features")
    return Scene(evidence, votes, geometry, root)
