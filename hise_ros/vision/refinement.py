"""Moving the borders of labels onto the colour image's edges, at any size."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from hise_ros.runtime.compiled import inlined, kernel
from hise_ros.vision.boxes import ONE, ZERO
from hise_ros.vision.frame import resize_color, resize_nearest

# A neighbour whose channels differ by this many levels in all has a quarter of the say.
COLOR_TOLERANCE = np.float32(40)
# The say of the pixel before, the pixel itself and the one after, along each axis.
SMOOTHING = 0.8, 1.0, 0.8
LABEL = 3  # The plane that follows red, green and blue


class Guide(NamedTuple):
    """One image, uint8 RGB, on the grid and at its own size."""

    coarse: np.ndarray
    fine: np.ndarray


class Taps(NamedTuple):
    """Along one axis, the grid pixels that vote on each new pixel, and their say: (taps, n)."""

    sources: np.ndarray
    weights: np.ndarray


def smoothed(labels: np.ndarray, color: np.ndarray) -> np.ndarray:
    """Labels less the spikes that no colour accounts for. A label may vanish."""

    def around(length: int) -> Taps:
        sources = np.clip(np.arange(length) + np.arange(-1, 2)[:, None], 0, length - 1)
        return Taps(sources, np.outer(SMOOTHING, np.ones(length)).astype(np.float32))

    return _vote(
        labels, labels.max() + 1, color, color, *around(labels.shape[0]), *around(labels.shape[1])
    )[0]


def enlarged(labels: np.ndarray, guide: Guide | None, size: tuple[int, int]) -> np.ndarray:
    """int32 (h, w) labels at a (W, H), with none lost that plain resizing would keep."""
    if guide is None or size[0] <= labels.shape[1] or size[1] <= labels.shape[0]:
        return resize_nearest(labels, *size)

    def between(length: int, new_length: int) -> Taps:
        place = np.clip((np.arange(new_length) + 0.5) * length / new_length - 0.5, 0, length - 1)
        before, past = np.divmod(place, 1)
        sources = np.minimum([before, before + 1], length - 1).astype(np.int64)
        return Taps(sources, np.array([1 - past, past], np.float32))

    fine = guide.fine if guide.fine.shape[1::-1] == size else resize_color(guide.fine, *size)
    rows, columns = between(labels.shape[0], size[1]), between(labels.shape[1], size[0])
    voted, present = _vote(labels, labels.max() + 1, guide.coarse, fine, *rows, *columns)
    while (lost := ~present.take(labels)).any():
        restored = resize_nearest(lost.view(np.uint8), *size).view(bool)
        voted[restored] = resize_nearest(labels, *size)[restored]
        present = np.bincount(voted.ravel(), minlength=len(present)) > 0
    return voted


@kernel
def _vote(
    labels: np.ndarray,
    count: int,
    coarse: np.ndarray,
    fine: np.ndarray,
    rows: np.ndarray,
    row_weights: np.ndarray,
    columns: np.ndarray,
    column_weights: np.ndarray,
) -> tuple[np.ndarray, np.ndarray]:
    """Each fine pixel takes the label with the most say. Also returns which labels were taken.

    Whole rows are laid out side by side first, so that every loop along a row vectorises.
    """
    height, width, taps = fine.shape[0], fine.shape[1], len(rows)
    voted, present = np.empty((height, width), np.int32), np.zeros(count, np.bool_)
    # A grid row stays in slot `row % taps` for as long as it votes.
    voters, held = np.empty((taps * taps, LABEL + 1, width), np.float32), np.full(taps, -1)
    own, says = np.empty((LABEL, width), np.float32), np.empty((taps * taps, width), np.float32)
    scratch = np.empty((3, width), np.float32)
    for y in range(height):
        _split_channels(fine[y], own)
        says[:] = 0
        for tap in range(taps):
            row = rows[tap, y]
            for column in range(taps):
                slot = row % taps * taps + column
                if held[row % taps] != row:
                    _lay_out(coarse[row], labels[row], columns[column], voters[slot])
                _add_say(own, voters[slot], row_weights[tap, y], column_weights[column], says[slot])
            held[row % taps] = row
        _elect(voters, says, scratch[0], scratch[1], scratch[2])
        for x in range(width):
            voted[y, x] = scratch[2, x]
        for x in range(width):
            present[np.uint32(voted[y, x])] = True
    return voted, present


@inlined
def _split_channels(pixels: np.ndarray, planes: np.ndarray) -> None:
    for x in range(len(pixels)):
        planes[0, x], planes[1, x], planes[2, x] = pixels[x, 0], pixels[x, 1], pixels[x, 2]


@inlined
def _lay_out(
    colors: np.ndarray, labels: np.ndarray, columns: np.ndarray, voter: np.ndarray
) -> None:
    for x in range(len(columns)):
        column = np.uint64(columns[x])
        voter[0, x], voter[1, x] = colors[column, 0], colors[column, 1]
        voter[2, x], voter[LABEL, x] = colors[column, 2], labels[column]


@inlined
def _add_say(
    own: np.ndarray, voter: np.ndarray, weight: float, weights: np.ndarray, say: np.ndarray
) -> None:
    for x in range(len(say)):
        unlike = COLOR_TOLERANCE + abs(own[0, x] - voter[0, x])
        unlike += abs(own[1, x] - voter[1, x]) + abs(own[2, x] - voter[2, x])
        say[x] += weight * weights[x] / (unlike * unlike)


@inlined
def _elect(
    voters: np.ndarray, says: np.ndarray, total: np.ndarray, most: np.ndarray, winner: np.ndarray
) -> None:
    for x in range(len(most)):
        most[x] = ZERO
    for first in range(len(voters)):
        for x in range(len(total)):
            total[x] = says[first, x]
        # A label's first voter collects all its votes, so the later ones need not look back.
        for other in range(first + 1, len(voters)):
            for x in range(len(total)):
                same = voters[first, LABEL, x] == voters[other, LABEL, x]
                total[x] += says[other, x] * (ONE if same else ZERO)
        for x in range(len(total)):
            label, former = voters[first, LABEL, x], winner[x]
            winner[x] = label if total[x] > most[x] else former
            most[x] = max(most[x], total[x])
