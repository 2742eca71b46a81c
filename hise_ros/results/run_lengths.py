"""COCO's compressed run lengths for many masks at once, without building any of them."""

from __future__ import annotations

import cv2
import numpy as np
from numba.cpython.unsafe.numbers import trailing_zeros

from hise_ros.errors import InputError
from hise_ros.runtime.compiled import inlined, kernel

# This many masks are followed together, as the bits of one integer.
BUNDLE = 64
# No run length takes more characters than this.
MAX_CHARACTERS = 6
FIRST_CHARACTER, END_OF_MASK = ord("0"), ord(" ")
# A character holds this many bits of a length, lowest first. The highest of the last is its sign.
BITS, NEGATIVE, MORE = 5, 16, 32


def run_lengths(labels: np.ndarray, membership: np.ndarray) -> list[str]:
    """The `counts` of each mask `membership[i][labels]`."""
    return run_length_text(labels, membership).decode("ascii").split()


def run_length_text(labels: np.ndarray, membership: np.ndarray) -> bytes:
    """The same, with a space after each."""
    by_column = cv2.transpose(labels).ravel()
    starts = np.append(0, np.flatnonzero(by_column[1:] != by_column[:-1]) + 1)
    run_labels, texts = by_column[starts].astype(np.int32), []
    flips = np.empty((BUNDLE, len(starts) + 2), np.int32)
    for first in range(0, len(membership), BUNDLE):
        bundle = membership[first : first + BUNDLE]
        flip_counts = _find_flips(starts, run_labels, bundle, labels.size, flips)
        texts.append(_encode(flips, flip_counts))
    return b"".join(texts)


def decode_lengths(counts: str) -> np.ndarray:
    """The lengths of one mask's runs, down the columns. The first is of pixels outside it."""
    codes = np.frombuffer(counts.encode(), np.uint8).astype(np.int64) - FIRST_CHARACTER
    lasts = np.flatnonzero(codes & MORE == 0)
    if not len(lasts) or lasts[-1] != len(codes) - 1 or (codes >> (BITS + 1)).any():
        raise InputError("a mask's counts are not COCO run lengths")
    firsts = np.append(0, lasts[:-1] + 1)
    shifts = BITS * (np.arange(len(codes)) - firsts.repeat(lasts + 1 - firsts))
    lengths = np.add.reduceat(codes % MORE << shifts, firsts)
    lengths -= (codes[lasts] & NEGATIVE) << (shifts[lasts] + 1)
    for first in (1, 2):
        lengths[first::2] = lengths[first::2].cumsum()
    return lengths


@kernel
def _find_flips(
    starts: np.ndarray, run_labels: np.ndarray, bundle: np.ndarray, pixels: int, flips: np.ndarray
) -> np.ndarray:
    """Fill each mask's row of `flips` with 0, where the mask begins or ends, and `pixels`.

    Returns how many entries each row got.
    """
    masks_of = np.zeros(bundle.shape[1], np.uint64)
    for mask in range(len(bundle)):
        for label in range(bundle.shape[1]):
            masks_of[label] |= np.uint64(bundle[mask, label]) << np.uint64(mask)

    flips[:, 0] = 0
    counts, inside = np.ones(len(bundle), np.int64), np.uint64(0)
    for run in range(len(starts)):
        flipped = inside ^ masks_of[run_labels[run]]
        inside ^= flipped
        while flipped:
            mask = trailing_zeros(flipped)
            flips[mask, counts[mask]] = starts[run]
            counts[mask] += 1
            flipped &= flipped - np.uint64(1)
    for mask in range(len(bundle)):
        flips[mask, counts[mask]] = pixels
    return counts + 1


@kernel
def _encode(flips: np.ndarray, counts: np.ndarray) -> np.ndarray:
    text, written = np.empty(MAX_CHARACTERS * counts.sum(), np.uint8), 0
    for mask in range(len(counts)):
        for run in range(counts[mask] - 1):
            length = flips[mask, run + 1] - flips[mask, run]
            # From the fourth on, a length is stored as its difference from the last but one.
            earlier = flips[mask, run - 1] - flips[mask, run - 2] if run > 2 else 0
            written = _write_number(text, written, length - earlier)
        text[written] = END_OF_MASK
        written += 1
    return text[:written]


@inlined
def _write_number(text: np.ndarray, position: int, number: int) -> int:
    more = True
    while more:
        bits, number = number & (MORE - 1), number >> BITS
        more = number != (-1 if bits & NEGATIVE else 0)
        text[position] = FIRST_CHARACTER + bits + MORE * more
        position += 1
    return position
