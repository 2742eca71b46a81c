"""PageRank over a weighted, directed graph."""

from __future__ import annotations

import numpy as np

from hise_ros.runtime.compiled import kernel

DAMPING = 0.85
MAX_ITERATIONS = 100


@kernel
def pagerank(links: np.ndarray, weights: np.ndarray, count: int, tolerance: float) -> np.ndarray:
    """Ranks that sum to 1. Link l joins the int32 pair `links[l]` in both directions.

    `weights[l, side]` is its weight on leaving `links[l, side]`. Every node needs a link.
    """
    leaving = np.zeros(count)
    for link in range(len(links)):
        for side in range(2):
            leaving[links[link, side]] += weights[link, side]
    ranks, outflow = np.full(count, 1 / count), np.empty(count)
    for _ in range(MAX_ITERATIONS):
        for node in range(count):
            outflow[node] = DAMPING * ranks[node] / leaving[node]
        updated = np.full(count, (1 - DAMPING) / count)
        for link in range(len(links)):
            first, second = links[link, 0], links[link, 1]
            updated[second] += outflow[first] * weights[link, 0]
            updated[first] += outflow[second] * weights[link, 1]
        change = 0.0
        for node in range(count):
            change += abs(updated[node] - ranks[node])
        ranks = updated
        if change < tolerance:
            break
    return ranks
