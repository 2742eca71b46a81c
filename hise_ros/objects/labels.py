"""Small jobs on images of labels, where 0 is no object."""

from __future__ import annotations

import cv2
import numpy as np

from hise_ros.runtime.compiled import kernel
from hise_ros.vision.frame import resize_nearest

# A mask can stop short of the image's edge by this share of its longer side, and still run out.
EDGE_MARGIN = 0.005


@kernel
def looked_up(table: np.ndarray, labels: np.ndarray) -> np.ndarray:
    """`table[labels]` for (h, w) labels, without numpy's copy of them as 64-bit indices."""
    result = np.empty(labels.shape, table.dtype)
    for y in range(labels.shape[0]):
        for x in range(labels.shape[1]):
            result[y, x] = table[np.uint32(labels[y, x])]
    return result


def without(ignore: np.ndarray | None, labels: np.ndarray) -> np.ndarray:
    """The labels, with 0 where a mask of any size says so."""
    if ignore is None:
        return labels
    return labels * (resize_nearest(ignore.view(np.uint8), *labels.shape[::-1]) == 0)


@kernel
def bounds(labels: np.ndarray, count: int) -> np.ndarray:
    """The box of each label from 1, (count, 4), and zeros for one that has no pixel."""
    boxes = np.zeros((count + 1, 4))
    for y in range(labels.shape[0]):
        row, start = labels[y], 0
        for x in range(1, len(row) + 1):
            if x == len(row) or row[x] != row[start]:
                box = boxes[row[start]]
                if not box[3]:
                    box[0], box[1] = start, y
                box[0], box[2], box[3], start = min(box[0], start), max(box[2], x), y + 1, x
    return boxes[1:]


def at_the_edge(boxes: np.ndarray, size: tuple[int, int]) -> np.ndarray:
    margin = EDGE_MARGIN * max(size)
    reaching = (boxes[:, :2] < margin) | (boxes[:, 2:] > np.subtract(size, margin))
    return reaching.any(axis=1) & boxes.any(axis=1)


def crop(color: np.ndarray, mask: np.ndarray, masked: bool) -> np.ndarray:
    mask = resize_nearest(mask.view(np.uint8), *color.shape[1::-1])
    x, y, width, height = cv2.boundingRect(mask)
    box = np.s_[y : y + height, x : x + width]
    return color[box] * (mask[box][..., None] if masked else np.uint8(1))
