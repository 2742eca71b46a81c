"""What a box of a picture looks like, coarsely enough to survive a small shift or turn."""

from __future__ import annotations

import numpy as np

from hise_ros.runtime.compiled import inlined, kernel

CELLS = 5
# A box is widened by this share, so that its pattern shows the outline against the background.
MARGIN = 0.1
# Exposure may change brightness by this factor from one sighting to the next.
MAX_GAIN = 1.3
# In colour levels: the contrast below which differences are put down to noise.
NOISE = 12.0


@kernel
def patterns_of(sums: np.ndarray, boxes: np.ndarray) -> np.ndarray:
    """The mean colour of each cell of each box, (N, CELLS * CELLS, 3); -1 outside the picture.

    sums: the picture's integral image. boxes: in its widths and heights.
    """
    height, width = sums.shape[0] - 1, sums.shape[1] - 1
    patterns = np.full((len(boxes), CELLS * CELLS, 3), -1.0)
    for index in range(len(boxes)):
        for cell in range(CELLS * CELLS):
            left, right = _span(boxes[index, 0], boxes[index, 2], cell % CELLS, width)
            top, bottom = _span(boxes[index, 1], boxes[index, 3], cell // CELLS, height)
            if left < right and top < bottom:
                for channel in range(3):
                    total = sums[bottom, right, channel] - sums[top, right, channel]
                    total += sums[top, left, channel] - sums[bottom, left, channel]
                    patterns[index, cell, channel] = total / ((right - left) * (bottom - top))
    return patterns


@inlined
def _span(low: float, high: float, cell: int, pixels: int) -> tuple[int, int]:
    """The pixels of one cell along an axis, which overlap its neighbours' a little."""
    side = (1 + 2 * MARGIN) * (high - low) * pixels / CELLS
    start = (low - MARGIN * (high - low)) * pixels + cell * side
    return max(int(start), 0), min(int(start + side + 1), pixels)


@kernel
def unlikeness(first: np.ndarray, second: np.ndarray) -> np.ndarray:
    """For each row of two lists of patterns, their difference as a share of their contrast."""
    unlike = np.full(len(first), np.inf)
    for row in range(len(first)):
        shared, means = 0, np.zeros((2, 3))
        for cell in range(CELLS * CELLS):
            if min(first[row, cell, 0], second[row, cell, 0]) >= 0:
                shared += 1
                for channel in range(3):
                    means[0, channel] += first[row, cell, channel]
                    means[1, channel] += second[row, cell, channel]
        if shared < CELLS:
            continue
        gain = min(max((means[1].sum() + 1) / (means[0].sum() + 1), 1 / MAX_GAIN), MAX_GAIN)
        difference = contrast = 0.0
        for cell in range(CELLS * CELLS):
            if min(first[row, cell, 0], second[row, cell, 0]) >= 0:
                for channel in range(3):
                    before, after = first[row, cell, channel], second[row, cell, channel]
                    difference += abs(gain * before - after)
                    contrast += abs(before - means[0, channel] / shared) / 2
                    contrast += abs(after - means[1, channel] / shared) / 2
        unlike[row] = difference / (contrast + 3 * shared * NOISE)
    return unlike
