"""The paper's last two steps: MTSE refinement (Chen et al. 2015) and EdgeBoxes ranking."""

from __future__ import annotations

from concurrent.futures import Executor

import numpy as np

from hise_ros.hise.edge_boxes import edge_box_scores, find_contours
from hise_ros.hise.features import AREA, KIND_COLUMNS, VOTE_COLUMNS, VOTE_WEIGHT
from hise_ros.hise.pool import Pool
from hise_ros.hise.ranking import Ranked
from hise_ros.hise.scene import Scene
from hise_ros.hise.suppression import soft_suppress
from hise_ros.runtime.compiled import kernel
from hise_ros.vision.boxes import area, column_box, intersection, paired_ious, put_box, row_box
from hise_ros.vision.dendrogram import merged_boxes, merged_sums

# The pool is always scored in this many parts, so that the thread count cannot change a result.
PARTS = 2
STRADDLING_THRESHOLDS = (0.1, 0.2, 0.3, 0.4, 0.5)
# An expansion may have this many times the area, so that it is still its mask's box.
MAX_GROWTH = 1.15
SUPPRESSION_ONSET = 0.6


def rank_as_in_paper(scene: Scene, pool: Pool, limit: int, workers: Executor) -> Ranked:
    """Each region keeps the best-scoring of its own box and that box's expansions."""
    contours = find_contours(scene.evidence.cues.edges)
    superpixel_sides = np.ascontiguousarray(scene.evidence.superpixels.boxes.T)
    # A box is already aligned to superpixels, which is MTSE's first step.
    own_boxes = merged_boxes(scene.evidence.superpixels.boxes, pool.children)
    regions = np.unique(_keys(own_boxes), return_index=True)[1]

    def refine(own: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        expanded = (expand(own, superpixel_sides, share) for share in STRADDLING_THRESHOLDS)
        options = np.concatenate([own, *expanded])
        _, distinct, original = np.unique(_keys(options), return_index=True, return_inverse=True)
        scores = edge_box_scores(options[distinct], contours)[original]
        areas = (options[:, 2:] - options[:, :2]).prod(axis=1).reshape(-1, len(own))
        scores[(areas > MAX_GROWTH * areas[0]).ravel()] = -1
        best = scores.reshape(-1, len(own)).argmax(axis=0) * len(own) + np.arange(len(own))
        return options[best], scores[best]

    parts = workers.map(refine, np.array_split(own_boxes[regions], min(PARTS, len(regions))))
    boxes, scores = (np.concatenate(part) for part in zip(*parts, strict=True))
    picked, merits = soft_suppress(boxes, scores, regions, limit, SUPPRESSION_ONSET)
    regions = regions[picked]
    return Ranked(regions, boxes[picked], merits, *_beliefs(scene, pool, regions, own_boxes))


def _beliefs(
    scene: Scene, pool: Pool, regions: np.ndarray, own_boxes: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """Mask scores and kinds, which choosing objects needs and the ranking never sees.

    A mask scores the network's confidence in its mean vote, times that vote's IoU with its bounds.
    """
    sums = scene.root.sums
    areas, weights, votes, kinds = (
        merged_sums(np.ascontiguousarray(columns), pool.children)[regions]
        for columns in (
            sums[:, AREA, None],
            sums[:, VOTE_WEIGHT, None],
            sums[:, VOTE_COLUMNS],
            sums[:, KIND_COLUMNS],
        )
    )
    agreement = paired_ious(own_boxes[regions], votes / weights)
    return agreement * (weights / areas)[:, 0], kinds / areas


def _keys(boxes: np.ndarray) -> np.ndarray:
    """One number for each box of whole pixels, since numbers sort far faster than rows."""
    return boxes.astype(np.uint16).view(np.uint64).ravel()


@kernel
def expand(boxes: np.ndarray, superpixel_sides: np.ndarray, share: float) -> np.ndarray:
    """Grow each box around every superpixel whose own box has at least `share` inside it."""
    expanded = np.empty_like(boxes)
    # Whole pixels as integers, whose minimum and maximum vectorise.
    whole_sides = superpixel_sides.astype(np.int32)
    for index in range(len(boxes)):
        box = row_box(boxes, index)
        own = np.int32(box[0]), np.int32(box[1]), np.int32(box[2]), np.int32(box[3])
        x0, y0, x1, y1 = own
        for superpixel in range(superpixel_sides.shape[1]):
            extent = column_box(superpixel_sides, superpixel)
            straddles = intersection(extent, box) >= np.float32(share) * area(extent)
            left, top, right, bottom = column_box(whole_sides, superpixel)
            x0, y0 = min(x0, left if straddles else own[0]), min(y0, top if straddles else own[1])
            x1, y1 = (
                max(x1, right if straddles else own[2]),
                max(y1, bottom if straddles else own[3]),
            )
        put_box(expanded, index, (x0, y0, x1, y1))
    return expanded
