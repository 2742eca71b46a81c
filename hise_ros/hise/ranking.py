"""Learned box regression and ranking."""

from __future__ import annotations

from concurrent.futures import Executor
from typing import NamedTuple

import numpy as np

from hise_ros.hise.appraisal import appraise
from hise_ros.hise.pool import PATH_SHARE, Pool
from hise_ros.hise.scene import Scene
from hise_ros.hise.suppression import soft_suppress
from hise_ros.runtime.sessions import GraphError, open_session
from hise_ros.vision.detector import checked

# How a pick lowers the merit of the boxes that overlap it; see `soft_suppress`.
SUPPRESSION_ONSET = 0.1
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

    def __init__(self, graph: bytes, agreement_power: float) -> None:
        self._agreement_power = agreement_power
        self._session = checked(open_session(graph, threads=1), ["features", "anchors"])

    def __call__(self, scene: Scene, pool: Pool, limit: int, workers: Executor) -> Ranked:
        features, anchors, kinds = appraise(scene, pool, workers)
        known = self._session.inputs["features"][0]
        sides, merits, mask_scores = self._session.run(
            None, {"features": features[:known], "anchors": anchors}
        )
        # The kernels check no bounds, so nothing of another shape may reach them.
        if (sides.shape[1:], merits.shape) != (
            (4, len(pool.history)),
            sides.shape[::2],
        ) or not np.isfinite(sides.sum() + merits.sum()):
            raise GraphError("the model's ranker does not give a box and a merit for each region")
        merits *= pool.history[:, PATH_SHARE] ** self._agreement_power
        guesses, rows = _offered(merits)
        height, width = scene.evidence.superpixels.labels.shape
        boxes = np.clip(sides[guesses, :, rows], 0, np.array([width, height] * 2, np.float32))
        picked, merits = soft_suppress(boxes, merits[guesses, rows], rows, limit, SUPPRESSION_ONSET)
        rows = rows[picked]
        return Ranked(rows, boxes[picked], merits, mask_scores[rows], kinds.T[rows])


def _offered(merits: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Of (guesses, regions) merits: every region's first guess, and the best of the others."""
    offered, others = np.ones(merits.shape, bool), merits[1:].ravel()
    if others.size > OTHER_GUESSES:
        offered[1:] = merits[1:] > np.partition(others, -OTHER_GUESSES)[-OTHER_GUESSES]
    return np.nonzero(offered)
