"""The boxes that superpixels vote for, from the network's guess at each pixel's object."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from hise_ros.runtime.compiled import kernel
from hise_ros.vision import cues
from hise_ros.vision.boxes import ONE, TINY, column_box, iou
from hise_ros.vision.superpixels import Superpixels


class Votes(NamedTuple):
    """boxes: float32 (S, 4) on the grid. weights: float32 (S,), confidence summed over pixels."""

    boxes: np.ndarray
    weights: np.ndarray


def superpixel_votes(superpixels: Superpixels, found: cues.Cues) -> Votes:
    """For each superpixel, the mean of the guesses that agree with its most confident one."""
    guesses, confidence = found.boxes.reshape(4, -1), found.confidence.ravel()
    return _pool(superpixels.labels, len(superpixels), found.edges, guesses, confidence)


@kernel
def _pool(
    labels: np.ndarray, count: int, edges: np.ndarray, guesses: np.ndarray, confidence: np.ndarray
) -> Votes:
    height, width = labels.shape
    seeds, seed_merits = np.zeros(count, np.int64), np.full(count, -1, np.float32)
    for y in range(height):
        for x in range(width):
            region, cell = labels[y, x], (y >> 1) * (width >> 1) + (x >> 1)
            merit = confidence[cell] * (ONE - edges[y, x])
            if merit > seed_merits[region]:
                seeds[region], seed_merits[region] = cell, merit

    boxes, weights = np.zeros((count, 4), np.float32), np.zeros(count, np.float32)
    for y in range(height):
        for x in range(width):
            region, cell = labels[y, x], (y >> 1) * (width >> 1) + (x >> 1)
            guess = column_box(guesses, cell)
            weight = confidence[cell] * iou(guess, column_box(guesses, seeds[region])) + TINY
            weights[region] += weight
            for side in range(4):
                boxes[region, side] += weight * guess[side]
    for region in range(count):
        for side in range(4):
            boxes[region, side] /= weights[region]
    return Votes(boxes, weights)
