"""How much a union of segments looks like one whole thing."""

from __future__ import annotations

import numpy as np

from hise_ros.regions.hierarchy import Hierarchy
from hise_ros.vision.boxes import paired_ious
from hise_ros.vision.dendrogram import merged_boxes, merged_sums
from hise_ros.vision.evidence import Beliefs
from hise_ros.vision.graph import LENGTH, STRENGTH
from hise_ros.vision.superpixels import Superpixels

SIZE_POWER = 0.1
# With the network's beliefs, chosen on NYU's training frames.
VOTED_SIZE_POWER, AGREEMENT_POWER, AGREEMENT_FLOOR = 0.15, 1.3, 0.1
_AREA, _VOTE_WEIGHT, _VOTES = 0, 1, slice(2, 6)


class Merit:
    """The mean edge strength around a region, with a mild preference for size.

    With beliefs, also how well its box agrees with the box that its superpixels vote for.
    """

    def __init__(
        self, hierarchy: Hierarchy, superpixels: Superpixels, beliefs: Beliefs | None = None
    ) -> None:
        columns = [superpixels.areas]
        if beliefs:
            weights = superpixels.areas * beliefs.confidence
            columns += [weights, beliefs.boxes * weights[:, None]]
        self._voted, self._image_area = bool(beliefs), superpixels.labels.size
        self._sums = merged_sums(np.column_stack(columns), hierarchy.children)
        self._boxes = merged_boxes(superpixels.boxes, hierarchy.children)

    @property
    def areas(self) -> np.ndarray:
        return self._sums[:, _AREA]

    def boxes(self, parts: np.ndarray) -> np.ndarray:
        """The box around each row of segment numbers."""
        boxes = self._boxes[parts.T]
        return np.hstack([boxes.min(axis=0)[:, :2], boxes.max(axis=0)[:, 2:]])

    def __call__(self, parts: np.ndarray, outlines: np.ndarray) -> np.ndarray:
        """From 0 to 1, for each row of segment numbers and the border totals around it."""
        sums = self._sums[parts.T].sum(axis=0)
        strength = np.clip(outlines[:, STRENGTH] / np.maximum(outlines[:, LENGTH], 1), 0, 1)
        size = np.minimum(sums[:, _AREA] / self._image_area, 1)
        if not self._voted:
            return strength * size**SIZE_POWER
        voted = sums[:, _VOTES] / np.maximum(sums[:, _VOTE_WEIGHT, None], 1e-9)
        agreement = paired_ious(self.boxes(parts), voted)
        agreement = (agreement + AGREEMENT_FLOOR) / (1 + AGREEMENT_FLOOR)
        return strength * size**VOTED_SIZE_POWER * agreement**AGREEMENT_POWER
