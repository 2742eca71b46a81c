"""A hierarchy's superpixels put in an order in which every segment is one unbroken run."""

from __future__ import annotations

import numpy as np

from hise_ros.runtime.compiled import kernel

START, END = 0, 1


@kernel
def segment_runs(children: np.ndarray) -> np.ndarray:
    """Each segment's first place and the place after its last, int32 (2S - 1, 2).

    Segment i is superpixel i for i below S, so those rows also give the order.
    """
    count = len(children) + 1
    sizes = np.ones(2 * count - 1, np.int32)
    for merge in range(count - 1):
        sizes[count + merge] = sizes[children[merge, 0]] + sizes[children[merge, 1]]
    runs = np.zeros((len(sizes), 2), np.int32)
    runs[-1, END] = count
    for merge in range(count - 2, -1, -1):
        place = runs[count + merge, START]
        for side in range(2):
            child = children[merge, side]
            runs[child, START] = place
            place += sizes[child]
            runs[child, END] = place
    return runs


def in_run_order(values: np.ndarray, runs: np.ndarray) -> np.ndarray:
    """One row for each superpixel, rearranged by place."""
    ordered = np.empty_like(values)
    ordered[runs[: len(values), START]] = values
    return ordered
