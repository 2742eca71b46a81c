"""What a proposer saw on the way to its list, for later steps that need more than the list."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from hise_ros.vision.cues import Cues
from hise_ros.vision.grid import Grid
from hise_ros.vision.superpixels import Superpixels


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
