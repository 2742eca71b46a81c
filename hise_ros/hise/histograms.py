"""The paper's twelve histograms (section III-C)."""

from __future__ import annotations

import cv2
import numpy as np

from hise_ros.hise.texture import WORDS, Codebooks, descriptors, nearest_words
from hise_ros.runtime.compiled import kernel
from hise_ros.vision.boxes import ONE
from hise_ros.vision.frame import resize_nearest
from hise_ros.vision.grid import Grid

COLOR_HISTOGRAMS = {"L": 32, "a": 32, "b": 32, "texton": WORDS, "sift": WORDS}
DEPTH_HISTOGRAMS = {"depth": 32} | dict.fromkeys(("x", "y", "z", "nx", "ny", "nz"), 16)
HISTOGRAMS = COLOR_HISTOGRAMS | DEPTH_HISTOGRAMS
BIN_COUNT = sum(HISTOGRAMS.values())
FIRST_BINS = np.cumsum([0, *HISTOGRAMS.values()])[:-1]
# The 8-bit Lab values that the bins span. Indoor colours leave the rest of a and b empty.
LAB_RANGES = ((0, 256), (80, 176), (80, 176))


def bin_maps(grid: Grid, codebooks: Codebooks) -> np.ndarray:
    """Each pixel's bin in each histogram, uint8 (12, h, w)."""
    height, width = grid.measured.shape
    lab = cv2.split(cv2.cvtColor(grid.color, cv2.COLOR_RGB2Lab))
    bins = np.zeros((len(HISTOGRAMS), height, width), np.uint8)
    maps = dict(zip(HISTOGRAMS, bins, strict=True))

    def spread(name: str, plane: np.ndarray, low: float, high: float) -> None:
        scale = HISTOGRAMS[name] / max(high - low, 1e-6)
        levels = cv2.addWeighted(plane, scale, plane, 0, -low * scale - 0.499, dtype=cv2.CV_8U)
        np.minimum(levels, HISTOGRAMS[name] - 1, out=maps[name])

    for name, plane, (low, high) in zip("Lab", lab, LAB_RANGES, strict=True):
        spread(name, plane, low, high)
    for name, planes, codebook in zip(
        ("texton", "sift"), descriptors(lab[0]), codebooks, strict=True
    ):
        maps[name][:] = resize_nearest(nearest_words(planes, codebook), width, height)
    if grid.has_depth:
        for name, plane in zip(("depth", *"xyz"), (grid.points[2], *grid.points), strict=True):
            spread(name, plane, float(plane.min()), float(plane.max()))
        for name, plane in zip(("nx", "ny", "nz"), grid.normals, strict=True):
            spread(name, plane, -1, 1)
    return bins


@kernel
def add_histograms(labels: np.ndarray, bins: np.ndarray, table: np.ndarray) -> None:
    """Count each region's pixels into its row of `table`, float32 (S, BIN_COUNT)."""
    for y in range(labels.shape[0]):
        for x in range(labels.shape[1]):
            region = labels[y, x]
            for histogram in range(len(FIRST_BINS)):
                table[region, FIRST_BINS[histogram] + bins[histogram, y, x]] += ONE
