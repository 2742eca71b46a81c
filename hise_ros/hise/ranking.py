"""Learned box regression and ranking."""

from __future__ import annotations

from concurrent.futures import Executor
from typing import NamedTuple

import numpy as np

from hise_ros.hise.appraisal import appraise, superpixel_totals
from hise_ros.hise.pool import PATH_SHARE, Pool
from hise_ros.hise.scene import Scene
from hise_ros.hise.suppression import soft_suppress
from hise_ros.runtime.sessions import open_session
from hise_ros.vision.detector import checked

# The pool is always rated in this many parts, so that the thread count cannot change a result.
PARTS = 2
# How a pick lowers the merit of the boxes that overlap it; see `soft_suppress`.
SUPPRESSION_ONSET = 0.1
# Among the many regions that only one branch made, some are bound to be overrated. So merit is
# multiplied by the share of the tree's paths that hold the region, to this power.
AGREEMENT_POWER = 0.4
# The ranker guesses several boxes for each region. Where its likeliest box is taken by a region
# much like it, a region can enter the list with another. This many of those compete.
OTHER_GUESSES = 2000


class Ranked(NamedTuple):
    """The chosen regions of a pool, best first, with their boxes on the grid."""

    regions: np.ndarray
    boxes: np.ndarray
    merits: np.ndarray
    mask_scores: np.ndarray | None = None
    kinds: np.ndarray | None = None


class LearnedRanker:
    """Runs the small ONNX network that refines each region's box and says what it is worth."""

    def __init__(self, graph: bytes) -> None:
        self._session = checked(open_session(graph, threads=1), ["features", "anchors"])

    def __call__(self, scene: Scene, pool: Pool, limit: int, workers: Executor) -> Ranked:
        totals = superpixel_totals(scene)

        def rate(part: int) -> list[np.ndarray]:
            appraisal = appraise(scene, pool, totals, slice(part, None, PARTS))
            known = self._session.inputs["features"][0]
            inputs = {"features": appraisal.features[:known], "anchors": appraisal.anchors}
            regions = np.arange(part, len(pool.history), PARTS)
            sides, merits, mask_scores = self._session.run(None, inputs)
            merits *= pool.history[part::PARTS, PATH_SHARE] ** AGREEMENT_POWER
            return [regions, sides, merits, mask_scores, appraisal.kinds]

        parts = zip(*workers.map(rate, range(min(PARTS, len(pool.history)))), strict=True)
        regions, sides, merits, mask_scores, kinds = (np.concatenate(part, -1) for part in parts)
        guesses, rows = _offered(merits)
        height, width = scene.evidence.superpixels.labels.shape
        boxes = np.clip(sides[guesses, :, rows], 0, np.array([width, height] * 2, np.float32))
        picked, merits = soft_suppress(boxes, merits[guesses, rows], rows, limit, SUPPRESSION_ONSET)
        rows = rows[picked]
        return Ranked(regions[rows], boxes[picked], merits, mask_scores[rows], kinds.T[rows])


def _offered(merits: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Of (guesses, regions) merits: every region's first guess, and the best of the others."""
    offered, others = np.ones(merits.shape, bool), merits[1:].ravel()
    if others.size > OTHER_GUESSES:
        offered[1:] = merits[1:] > np.partition(others, -OTHER_GUESSES)[-OTHER_GUESSES]
    return np.nonzero(offered)
