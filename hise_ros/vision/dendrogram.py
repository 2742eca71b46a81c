"""Regions given as merges: region i is superpixel i, or else the union of two earlier regions."""

from __future__ import annotations

import numpy as np

from hise_ros.runtime.compiled import kernel
from hise_ros.vision.boxes import enclosing, put_box, row_box


@kernel
def merged_sums(values: np.ndarray, children: np.ndarray) -> np.ndarray:
    """Extend (S, C) values that add to all S + M regions. `children` is int32 (M, 2)."""
    count, columns = values.shape
    sums = np.empty((count + len(children), columns), np.float32)
    for region in range(count):
        for column in range(columns):
            sums[region, column] = values[region, column]
    for merge in range(len(children)):
        first, second = children[merge, 0], children[merge, 1]
        for column in range(columns):
            sums[count + merge, column] = sums[first, column] + sums[second, column]
    return sums


@kernel
def merged_boxes(boxes: np.ndarray, children: np.ndarray) -> np.ndarray:
    """Extend float32 (S, 4) boxes to all S + M regions."""
    merged = np.empty((len(boxes) + len(children), 4), np.float32)
    for region in range(len(boxes)):
        put_box(merged, region, row_box(boxes, region))
    for merge in range(len(children)):
        first, second = row_box(merged, children[merge, 0]), row_box(merged, children[merge, 1])
        put_box(merged, len(boxes) + merge, enclosing(first, second))
    return merged


@kernel
def memberships(regions: np.ndarray, count: int, children: np.ndarray) -> np.ndarray:
    """Which of the `count` superpixels lie in each of `regions`, bool (N, count)."""
    inside = np.zeros((len(regions), count), np.bool_)
    pending = np.empty(count + 1, np.int32)
    for row in range(len(regions)):
        pending[0], waiting = regions[row], 1
        while waiting:
            waiting -= 1
            region = pending[waiting]
            if region < count:
                inside[row, region] = True
            else:
                pending[waiting] = children[region - count, 0]
                pending[waiting + 1] = children[region - count, 1]
                waiting += 2
    return inside
