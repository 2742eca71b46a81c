"""The nearest-neighbour entropy estimator (equation 1) and the entropy gain of each merge."""

from __future__ import annotations

import math

import numpy as np

from hise_ros.regions.runs import END, START, in_run_order
from hise_ros.runtime.compiled import kernel

# A larger segment is judged by this many of its superpixels, spread evenly over it.
MAX_SAMPLES = 24


@kernel
def mean_log_radius(samples: np.ndarray, k: int, resolution: float) -> float:
    """The mean log distance from each sample to its k-th nearest, which is itself for k = 0.

    `resolution` is added to each distance in quadrature, so that equal samples stay finite.
    """
    nearest = np.empty(k + 1, np.float32)
    total = 0.0
    for sample in range(len(samples)):
        nearest[:] = np.inf
        for other in range(len(samples)):
            squared = np.float32(0)
            for column in range(samples.shape[1]):
                squared += (samples[sample, column] - samples[other, column]) ** 2
            for place in range(k + 1):
                nearest[place], squared = min(nearest[place], squared), max(nearest[place], squared)
        total += 0.5 * math.log(nearest[k] + resolution**2)
    return total / len(samples)


def entropy_gains(
    vectors: np.ndarray, runs: np.ndarray, children: np.ndarray, resolution: float
) -> np.ndarray:
    """For each segment, the entropy that its superpixels gain when it merges into its parent.

    vectors: each superpixel's means and deviations.
    The gain of a merge is n H(parent) - n_i H(i) - n_j H(j), and both children receive it.
    """
    radii = _log_radii(in_run_order(vectors, runs), runs, resolution)
    totals, gains = (runs[:, END] - runs[:, START]) * radii, np.zeros(len(runs))
    gains[children] = (totals[len(vectors) :] - totals[children].sum(axis=1))[:, None]
    return gains


@kernel
def _log_radii(ordered: np.ndarray, runs: np.ndarray, resolution: float) -> np.ndarray:
    """The part of each segment's entropy that depends on distances, with k at half its size."""
    radii = np.empty(len(runs))
    samples = np.empty((MAX_SAMPLES, ordered.shape[1]), np.float32)
    for segment in range(len(runs)):
        start, size = runs[segment, START], runs[segment, END] - runs[segment, START]
        taken = min(size, MAX_SAMPLES)
        for sample in range(taken):
            for column in range(ordered.shape[1]):
                samples[sample, column] = ordered[start + sample * size // taken, column]
        radii[segment] = mean_log_radius(samples[:taken], taken // 2, resolution)
    return radii
