"""Learned box regression and ranking."""

from __future__ import annotations

from concurrent.futures import Executor
from typing import NamedTuple

import numpy as np

from hise_ros.hise.appraisal import appraise, superpixel_totals
from hise_ros.hise.pool import Pool
from hise_ros.hise.scene import Scene
from hise_ros.vision.boxes import soft_suppress
from hise_ros.vision.model_file import open_session

# The pool is always rated in this many parts, so that the thread count cannot change a result.
PARTS = 2
# How a pick lowers the merit of the boxes that overlap it; see `soft_suppress`.
SUPPRESSION_ONSET = 0.2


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
        self._session = open_session(graph, threads=1)

    def __call__(self, scene: Scene, pool: Pool, limit: int, workers: Executor) -> Ranked:
        totals = superpixel_totals(scene)

        def rate(part: int) -> list[np.ndarray]:
            appraisal = appraise(scene, pool, totals, slice(part, None, PARTS))
            inputs = {"features": appraisal.features, "anchors": appraisal.anchors}
            regions = np.arange(part, len(pool.history), PARTS)
            return [regions, *self._session.run(None, inputs), appraisal.kinds]

        parts = zip(*workers.map(rate, range(min(PARTS, len(pool.history)))), strict=True)
        regions, sides, merits, mask_scores, kinds = (np.concatenate(part, -1) for part in parts)
        height, width = scene.superpixels.labels.shape
        boxes = np.clip(sides.T, 0, np.array([width, height] * 2, np.float32))
        picked, merits = soft_suppress(boxes, merits, limit, SUPPRESSION_ONSET)
        return Ranked(regions[picked], boxes[picked], merits, mask_scores[picked], kinds.T[picked])
