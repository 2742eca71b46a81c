"""The box that the votes near a region agree on."""

from __future__ import annotations

import numpy as np

from hise_ros.runtime.compiled import kernel
from hise_ros.vision.boxes import ONE, ZERO, area, column_box, iou, put_box, row_box
from hise_ros.vision.votes import Votes

# A vote supports a box in proportion to how far their IoU is above this.
AGREEMENT = np.float32(0.4)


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
