"""What the learned RGB-D network says: edges, and what each pixel believes about its object."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property, lru_cache

import cv2
import numpy as np

from hise_ros.vision.frame import resize_nearest

# The channels of the cue map.
EXTENT = slice(0, 4)  # log distance to the left, top, right and bottom of the pixel's object
CONFIDENCE = 4  # logit of the IoU that this box is expected to have
KIND = slice(5, 8)  # logits of each `Kind`
EMBEDDING = slice(8, 16)  # close together for pixels of one object
CUE_CHANNELS = 16
KINDS, EMBEDDING_LENGTH = KIND.stop - KIND.start, EMBEDDING.stop - EMBEDDING.start
# An extent of 0 stands for this many grid pixels.
EXTENT_UNIT = 12.0
EXTENT_RANGE = -4, 5
OUTWARDS = np.array([-1, -1, 1, 1], np.float32)[:, None, None]
# Where looks disagree about a box, the surer one counts more, by this power of its confidence.
SURENESS_POWER = 4


@dataclass(frozen=True, eq=False)
class Cues:
    """edges: float32 (h, w) in [0, 1], on the grid. maps: float32 (16, h/2, w/2)."""

    edges: np.ndarray
    maps: np.ndarray

    @cached_property
    def kinds(self) -> np.ndarray:
        """The probability of each `Kind`, float32 (3, h/2, w/2)."""
        odds = np.exp(np.clip(self.maps[KIND], -30, 30))
        return odds / odds.sum(axis=0)

    @cached_property
    def confidence(self) -> np.ndarray:
        return sigmoid(self.maps[CONFIDENCE])

    @cached_property
    def boxes(self) -> np.ndarray:
        """Each cell's guess at its object's box on the grid, float32 (4, h/2, w/2)."""
        height, width = self.edges.shape
        reach = np.exp(np.clip(self.maps[EXTENT], *EXTENT_RANGE)) * (EXTENT_UNIT * OUTWARDS)
        boxes = reach + _cell_centres(height, width)
        for side, limit in zip(boxes, (width, height) * 2, strict=True):
            np.clip(side, 0, limit, out=side)
        return boxes


def fused(looks: Sequence[Cues], trust: Sequence[float]) -> Cues:
    """Several looks at one frame as one, on the grid of the last, with the first's embedding."""
    height, width = looks[-1].edges.shape
    shares = np.divide(trust, sum(trust), dtype=np.float32)

    def resized(planes: np.ndarray, nearest: bool = False) -> np.ndarray:
        size = width // 2, height // 2
        return np.stack(
            [resize_nearest(p, *size) if nearest else cv2.resize(p, size) for p in planes]
        )

    edges, maps = np.zeros_like(looks[-1].edges), np.zeros_like(looks[-1].maps)
    boxes, weights = np.zeros_like(maps[EXTENT]), np.zeros_like(maps[CONFIDENCE])
    for look, share in zip(looks, shares, strict=True):
        edges += share * cv2.resize(look.edges, (width, height), interpolation=cv2.INTER_CUBIC)
        maps[CONFIDENCE : KIND.stop] += share * resized(look.maps[CONFIDENCE : KIND.stop])
        # A blend of two objects' boxes would be neither's, so boxes are not interpolated.
        [weight] = resized(share * look.confidence[None] ** SURENESS_POWER + 1e-9, nearest=True)
        scale = np.tile(np.divide((width, height), look.edges.shape[::-1], dtype=np.float32), 2)
        boxes += weight * resized(look.boxes * scale[:, None, None], nearest=True)
        weights += weight
    reach = (boxes / weights - _cell_centres(height, width)) * (OUTWARDS / EXTENT_UNIT)
    maps[EXTENT] = np.log(np.maximum(reach, np.float32(1e-2)))
    maps[EMBEDDING] = resized(looks[0].maps[EMBEDDING])
    return Cues(edges.clip(0, 1), maps)


@lru_cache(8)
def _cell_centres(height: int, width: int) -> np.ndarray:
    """x, y, x, y on the grid, float32 (4, h/2, w/2)."""
    return np.stack(np.meshgrid(np.arange(1, width, 2), np.arange(1, height, 2)) * 2).astype(
        np.float32
    )


def sigmoid(logits: np.ndarray) -> np.ndarray:
    return 0.5 + 0.5 * np.tanh(0.5 * logits)
