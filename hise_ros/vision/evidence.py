"""What a proposer saw on the way to its list, for later steps that need more than the list."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from hise_ros.vision.cues import EMBEDDING, Cues
from hise_ros.vision.graph import plane_sums
from hise_ros.vision.grid import Grid
from hise_ros.vision.refinement import smoothed
from hise_ros.vision.superpixels import Superpixels, describe, watershed_superpixels
from hise_ros.vision.truth import Kind
from hise_ros.vision.votes import superpixel_votes

# With focus, a pixel of a wall, floor or ceiling counts this much of its usual area.
STRUCTURE_WEIGHT = 0.1


class Carving(NamedTuple):
    """How a frame is cut into superpixels."""

    superpixels: int
    size_power: float = 0.5  # see `watershed_superpixels`
    focus: float = 0.5  # how much smaller they are where the network sees small objects
    smoothing: bool = True


class Beliefs(NamedTuple):
    """What the network makes of each superpixel, all float32.

    boxes: (S, 4) on the grid, the box of the object that it lies on. confidence: (S,) in that box.
    kinds: (S, 3), the probability of each `Kind`. embedding: (S, 8), alike within one object.
    """

    boxes: np.ndarray
    confidence: np.ndarray
    kinds: np.ndarray
    embedding: np.ndarray


class Evidence(NamedTuple):
    """`grid` and `cues` take megabytes, so whatever outlives its frame keeps only the rest."""

    grid: Grid
    cues: Cues
    superpixels: Superpixels
    beliefs: Beliefs


def gather_evidence(grid: Grid, cues: Cues, carving: Carving) -> Evidence:
    superpixels = _carve(grid, cues, carving)
    votes, areas = superpixel_votes(superpixels, cues), superpixels.areas
    kinds, embedding = (
        plane_sums(superpixels.labels, len(areas), planes) / areas[:, None]
        for planes in (cues.kinds, cues.maps[EMBEDDING])
    )
    beliefs = Beliefs(votes.boxes, votes.weights / areas, kinds, embedding)
    return Evidence(grid, cues, superpixels, beliefs)


def _carve(grid: Grid, cues: Cues, carving: Carving) -> Superpixels:
    weights = None
    if carving.focus:
        left, top, right, bottom = cues.boxes
        weights = ((right - left) * (bottom - top) + 1) ** np.float32(-carving.focus)
        weights *= 1 - (1 - STRUCTURE_WEIGHT) * cues.kinds[Kind.STRUCTURE]
    labels = watershed_superpixels(
        cues.edges, grid.color, carving.superpixels, carving.size_power, weights
    )
    if carving.smoothing:
        labels = smoothed(labels, grid.color)
    return describe(labels, cues.edges, (grid.frame.width, grid.frame.height))
