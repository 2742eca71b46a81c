"""Boxes as x0, y0, x1, y1 on pixel edges: areas and overlaps."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np

from hise_ros.runtime.compiled import inlined, kernel

Box = tuple[float, float, float, float]

ZERO = np.float32(0)
ONE = np.float32(1)
TINY = np.float32(1e-6)


@inlined
def row_box(table: np.ndarray, row: int) -> Box:
    """A box from an (N, 4) array."""
    return table[row, 0], table[row, 1], table[row, 2], table[row, 3]


@inlined
def column_box(table: np.ndarray, column: int) -> Box:
    """A box from a (4, N) array, the layout that lets a loop over boxes vectorise."""
    return table[0, column], table[1, column], table[2, column], table[3, column]


@inlined
def put_box(table: np.ndarray, row: int, box: Box) -> None:
    table[row, 0], table[row, 1], table[row, 2], table[row, 3] = box


@inlined
def area(box: Box) -> float:
    return (box[2] - box[0]) * (box[3] - box[1])


@inlined
def enclosing(a: Box, b: Box) -> Box:
    return min(a[0], b[0]), min(a[1], b[1]), max(a[2], b[2]), max(a[3], b[3])


@inlined
def intersection(a: Box, b: Box) -> float:
    width = max(min(a[2], b[2]) - max(a[0], b[0]), ZERO)
    return width * max(min(a[3], b[3]) - max(a[1], b[1]), ZERO)


@inlined
def iou(a: Box, b: Box) -> float:
    shared = intersection(a, b)
    return shared / (area(a) + area(b) - shared + TINY)


def scale_boxes(boxes: np.ndarray, size: Sequence[int], new_size: Sequence[int]) -> np.ndarray:
    """Boxes (N, 4) in an image of one (W, H), for that image at another, as float64."""
    return np.clip(boxes * np.tile(np.divide(new_size, size), 2), 0, np.tile(new_size, 2))


def iou_table(first: np.ndarray, second: np.ndarray) -> np.ndarray:
    """The IoU of each box in `first` (N, 4) with each in `second` (M, 4), as (N, M)."""
    return _iou_table(*(np.ascontiguousarray(boxes, np.float64) for boxes in (first, second)))


@kernel
def _iou_table(first: np.ndarray, second: np.ndarray) -> np.ndarray:
    table = np.zeros((len(first), len(second)))
    for row in range(len(first)):
        for column in range(len(second)):
            a, b = row_box(first, row), row_box(second, column)
            # Without the guard term of `iou`, so that an IoU of exactly 0.5 counts at 0.5.
            shared = intersection(a, b)
            if shared > 0:
                table[row, column] = shared / (area(a) + area(b) - shared)
    return table


@kernel
def paired_ious(first: np.ndarray, second: np.ndarray) -> np.ndarray:
    """The IoU of each box in `first` (N, 4) with the same row of `second`."""
    return np.array([iou(row_box(first, row), row_box(second, row)) for row in range(len(first))])
