"""The boxes that superpixels vote for, from the network's guess at each pixel's object."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from hise_ros.runtime.compiled import kernel
from hise_ros.vision import cues
from hise_ros.vision.boxes import ONE, TINY, ZERO, area, column_box, iou, put_box, row_box
from hise_ros.vision.superpixels import Superpixels

# A vote supports a box in proportion to how far their IoU is above this.
AGREEMENT = np.float32(0.4)


class Votes(NamedTuple):
    """boxes: float32 (S, 4) on the grid. weights: float32 (S,), confidence summed over pixels."""

    boxes: np.ndarray
    weights: np.ndarray


def superpixel_votes(superpixels: Superpixels, found: cues.Cues) -> Votes:
    """For each superpixel, the mean of the guesses that agree with its most confident one."""
    height, width = found.edges.shape
    left, top, right, bottom = np.exp(np.clip(found.maps[cues.EXTENT], -4, 5)) * cues.EXTENT_UNIT
    x, y = np.arange(1, width, 2, np.float32), np.arange(1, height, 2, np.float32)[:, None]
    sides = [
        np.maximum(x - left, 0),
        np.maximum(y - top, 0),
        np.minimum(x + right, width),
        np.minimum(y + bottom, height),
    ]
    confidence = cues.sigmoid(found.maps[cues.CONFIDENCE])
    guesses = np.stack(sides).reshape(4, -1)
    return _pool(superpixels.labels, len(superpixels), found.edges, guesses, confidence.ravel())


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


@kernel
def consensus(boxes: np.ndarray, votes: Votes) -> tuple[np.ndarray, np.ndarray]:
    """For each float32 (N, 4) box, the mean of the votes that resemble it, and their support.

    Votes count as a share of the box that they name, so support does not grow with size.
    """
    sides = np.empty((4, len(votes.weights)), np.float32)
    shares = np.empty(len(votes.weights), np.float32)
    for vote in range(len(shares)):
        for side in range(4):
            sides[side, vote] = votes.boxes[vote, side]
        shares[vote] = votes.weights[vote] / (area(row_box(votes.boxes, vote)) + ONE)

    means, support = np.empty_like(boxes), np.empty(len(boxes), np.float32)
    for index in range(len(boxes)):
        box = row_box(boxes, index)
        # The box starts as its own faint vote, and stays put when nothing agrees with it.
        total = np.float32(1e-4)
        x0, y0, x1, y1 = total * box[0], total * box[1], total * box[2], total * box[3]
        for vote in range(len(shares)):
            named = column_box(sides, vote)
            weight = shares[vote] * max(iou(box, named) - AGREEMENT, ZERO) ** 2
            total += weight
            x0, y0 = x0 + weight * named[0], y0 + weight * named[1]
            x1, y1 = x1 + weight * named[2], y1 + weight * named[3]
        put_box(means, index, (x0 / total, y0 / total, x1 / total, y1 / total))
        support[index] = total
    return means, support
