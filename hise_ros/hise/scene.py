"""One frame, made ready for the merge tree."""

from __future__ import annotations

from concurrent.futures import Executor
from dataclasses import dataclass

import numpy as np

from hise_ros.hise import features
from hise_ros.hise.histograms import add_histograms, bin_maps
from hise_ros.hise.recipe import Recipe
from hise_ros.hise.texture import Codebooks
from hise_ros.hise.votes import Votes, superpixel_votes
from hise_ros.runtime.stopwatch import Stopwatch
from hise_ros.vision import cues
from hise_ros.vision.evidence import Beliefs, Evidence
from hise_ros.vision.frame import Frame
from hise_ros.vision.graph import region_sums
from hise_ros.vision.grid import Grid, make_grid
from hise_ros.vision.superpixels import Superpixels, describe, watershed_superpixels


@dataclass(frozen=True, eq=False)
class Scene:
    grid: Grid
    cues: cues.Cues
    superpixels: Superpixels
    votes: Votes
    root: features.Regions

    @property
    def evidence(self) -> Evidence:
        sums, areas = self.root.sums, self.superpixels.areas
        beliefs = Beliefs(
            self.votes.boxes,
            self.votes.weights / areas,
            sums[:, features.KIND_COLUMNS] / areas[:, None],
            sums[:, features.EMBEDDING_COLUMNS] / areas[:, None],
        )
        return Evidence(self.grid, self.cues, self.superpixels, beliefs)


def analyse(
    frame: Frame,
    recipe: Recipe,
    detector: cues.CueDetector,
    codebooks: Codebooks,
    workers: Executor,
    watch: Stopwatch,
) -> Scene:
    """Everything that reads pixels. The tree and the ranking only add up what this leaves."""
    grid = make_grid(frame, recipe.pixels)
    watch.lap("geometry")
    found = detector(grid)
    watch.lap("network")
    bins = workers.submit(bin_maps, grid, codebooks)
    labels = watershed_superpixels(found.edges, grid.color, recipe.superpixels, recipe.size_power)
    superpixels = describe(labels, found.edges, (frame.width, frame.height))
    watch.lap("superpixels")

    count = len(superpixels)
    sums = np.zeros((count, features.SUM_COLUMNS), np.float32)
    counting = workers.submit(add_histograms, superpixels.labels, bins.result(), sums)
    votes = superpixel_votes(superpixels, found)
    beliefs = np.dstack([*found.kinds(), *found.maps[cues.EMBEDDING]])
    belief_sums = region_sums(superpixels.labels, count, beliefs)
    counting.result()
    sums[:, features.AREA] = superpixels.areas
    sums[:, features.VOTE_WEIGHT] = votes.weights
    sums[:, features.VOTE_COLUMNS] = votes.boxes * votes.weights[:, None]
    sums[:, features.KIND_COLUMNS] = belief_sums[:, : cues.KINDS]
    sums[:, features.EMBEDDING_COLUMNS] = belief_sums[:, cues.KINDS :]
    ids = np.arange(count, dtype=np.int32)
    root = features.Regions(
        sums, superpixels.boxes, ids, superpixels.graph, count, float(labels.size)
    )
    watch.lap("features")
    return Scene(grid, found, superpixels, votes, root)
