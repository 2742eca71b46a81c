"""Choosing a varied list of boxes, best first."""

from __future__ import annotations

import numpy as np

from hise_ros.runtime.compiled import inlined, kernel
from hise_ros.vision.boxes import ONE, Box, column_box, intersection, iou

# Boxes of like size and place are kept in blocks, and a pick visits only the blocks it touches.
BLOCK = 64
CELLS = 8  # along each side of the image
INDEX_BITS = 30


def soft_suppress(
    boxes: np.ndarray, merits: np.ndarray, owners: np.ndarray, limit: int, onset: float
) -> tuple[np.ndarray, np.ndarray]:
    """Pick at most one box for each owner, whose boxes must overlap each other.

    A pick lowers the merit of the boxes near it: not at all up to an IoU of `onset`, and to
    nothing at an IoU of 1. Returns the indices picked and their merits then, which never increase.
    """
    sides = np.array(boxes.T, np.float32, order="C")
    order = _by_size_and_place(sides)
    padding = np.full(-len(order) % BLOCK, order[-1])
    order = np.concatenate([order, padding])
    blocks = sides[:, order].reshape(4, -1, BLOCK)
    picked, picked_merits = _soft_suppress(
        np.ascontiguousarray(blocks.swapaxes(0, 1)),
        np.vstack([blocks[:2].min(axis=2), blocks[2:].max(axis=2)]),
        merits[order].astype(np.float32).reshape(-1, BLOCK),
        owners[order].astype(np.int32).reshape(-1, BLOCK),
        min(limit, len(boxes)),
        onset,
    )
    return order[picked], picked_merits


def _by_size_and_place(sides: np.ndarray) -> np.ndarray:
    """An order for (4, N) boxes: by the octave of their size, then by the cell of their centre."""
    octave = np.log2(np.maximum(sides[2] - sides[0], sides[3] - sides[1]) + 1).astype(np.int16)
    centres = (sides[:2] + sides[2:]) / 2
    column, row = (centres * ((CELLS - 0.02) / sides.max())).astype(np.int16)
    return np.argsort((octave * CELLS + column) * CELLS + row, kind="stable")


@kernel
def _soft_suppress(
    sides: np.ndarray,
    bounds: np.ndarray,
    merits: np.ndarray,
    owners: np.ndarray,
    limit: int,
    onset: float,
) -> tuple[np.ndarray, np.ndarray]:
    picked, picked_merits = np.empty(limit, np.int64), np.empty(limit, np.float32)
    slope, current = np.float32(1 / (1 - onset)), merits.copy()
    bits = current.view(np.int32)
    leaders = np.empty(len(sides), np.int64)
    for block in range(len(sides)):
        leaders[block] = _leader(bits, block)

    for rank in range(limit):
        leader = -1
        for block in range(len(sides)):  # An array's own max() is slow to compile.
            leader = max(leader, leaders[block])
        if leader < 0:
            return picked[:rank], picked_merits[:rank]
        picked[rank] = leader % (1 << INDEX_BITS)
        home, place = divmod(picked[rank], BLOCK)
        picked_merits[rank] = current[home, place]
        box, owner = column_box(sides[home], place), owners[home, place]
        for block in range(len(sides)):
            if block == home or intersection(box, column_box(bounds, block)) > 0:
                _lower(
                    box, owner, slope, sides[block], merits[block], owners[block], current[block]
                )
                leaders[block] = _leader(bits, block)
    return picked, picked_merits


@inlined
def _lower(
    box: Box,
    owner: int,
    slope: float,
    sides: np.ndarray,
    merits: np.ndarray,
    owners: np.ndarray,
    current: np.ndarray,
) -> None:
    for index in range(BLOCK):
        left = min(slope * (ONE - iou(box, column_box(sides, index))), ONE)
        lowered = -ONE if owners[index] == owner else merits[index] * left * left
        current[index] = min(current[index], lowered)


@inlined
def _leader(bits: np.ndarray, block: int) -> int:
    """A block's highest merit, with its index packed below it.

    Floats that are not negative sort as their bits do, and an integer maximum vectorises.
    """
    best = np.int64(-1)
    for index in range(BLOCK):
        best = max(best, (np.int64(bits[block, index]) << INDEX_BITS) + BLOCK * block + index)
    return best
