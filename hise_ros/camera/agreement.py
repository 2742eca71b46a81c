"""What the scene says of two images: whether their edges meet, and whether anything has moved."""

from __future__ import annotations

from typing import NamedTuple

import cv2
import numpy as np

from hise_ros.vision.frame import Frame, is_measured, resize_color, resize_nearest
from hise_ros.vision.geometry import clean_depth

WIDTH = 320
# A surface ends where its neighbour is farther by this share.
DEPTH_STEP = 0.04
MIN_POINTS, MAX_POINTS = 40, 1500
BLUR = 1.2
# An outline that belongs to an image fits it better than when nudged this many pixels any way.
NUDGE = 5
_NUDGES = NUDGE * np.array([(x, y) for x in (-1, 0, 1) for y in (-1, 0, 1) if x or y])
# How many times better one fit must be than another, to be believed.
CLEARLY = 1.12

THUMBNAIL = (80, 60)
# This share of a thumbnail must change by this many grey levels to count as movement.
MOVED_SHARE, MOVED_LEVELS = 0.003, 24


class Outline(NamedTuple):
    """Points on the near side of depth's steps. places: (N, 2) in shares of the image's sides."""

    places: np.ndarray
    depths: np.ndarray


def depth_outline(depth: np.ndarray) -> Outline | None:
    """Of float32 depth in any unit. None if there are too few steps to judge by."""
    small = resize_nearest(depth, *_working_size(depth))
    small = np.where(is_measured(small), small, np.float32(0))
    # A stereo camera's shadow lies on the far side of a step.
    filled = np.where(small > 0, small, cv2.dilate(small, np.ones((7, 7), np.uint8)))
    farthest = cv2.dilate(filled, np.ones((3, 3), np.uint8))
    return _outline((small > 0) & (farthest > small * (1 + DEPTH_STEP)), small)


def label_outline(labels: np.ndarray) -> Outline | None:
    small = resize_nearest(labels, *_working_size(labels))
    return _outline(cv2.dilate(small, np.ones((3, 3), np.uint8)) > small, small)


class ColorEdges:
    def __init__(self, color: np.ndarray) -> None:
        small = resize_color(color, *_working_size(color))
        spread = cv2.morphologyEx(small, cv2.MORPH_GRADIENT, np.ones((3, 3), np.uint8))
        red, green, blue = cv2.split(spread)
        # The root keeps a few stark edges from outvoting many faint ones.
        strength = cv2.sqrt(cv2.max(cv2.max(red, green), blue).astype(np.float32) + 1)
        self._strength = cv2.GaussianBlur(strength, (0, 0), BLUR)
        self._size = np.array(small.shape[1::-1])

    def fit(self, places: np.ndarray) -> float:
        """The edges' mean strength at those of an outline's places that are in view."""
        with np.errstate(invalid="ignore"):
            inside = places[((places >= 0) & (places < 1)).all(axis=1)]
        if len(inside) < MIN_POINTS / 2:
            return 0.0
        x, y = (inside * self._size).astype(np.intp).T
        return float(self._strength[y, x].mean())

    def prominence(self, places: np.ndarray) -> float:
        """The fit, as a multiple of the best fit after a nudge."""
        nudged = max(self.fit(places + nudge / self._size) for nudge in _NUDGES)
        return self.fit(places) / nudged if nudged else 0.0


def edge_fit(frame: Frame) -> tuple[float, float]:
    """The fit and the prominence of a frame's own depth outline, or zeros if it has none."""
    outline = None if frame.depth is None else depth_outline(frame.depth)
    if outline is None:
        return 0.0, 0.0
    edges = ColorEdges(frame.color)
    return edges.fit(outline.places), edges.prominence(outline.places)


def color_moved(first: np.ndarray, second: np.ndarray) -> bool:
    """Whether two colour images differ by more than noise and exposure."""
    one, other = (
        cv2.blur(resize_color(each, *THUMBNAIL), (2, 2)).astype(np.float32)
        for each in (first, second)
    )
    gain = (np.array(cv2.mean(one)[:3]) + 1) / (np.array(cv2.mean(other)[:3]) + 1)
    changed = np.abs(one - other * gain.astype(np.float32)) > MOVED_LEVELS
    return changed.any(axis=2).mean() > MOVED_SHARE


def depth_moved(first: np.ndarray, second: np.ndarray) -> bool:
    one, other = (clean_depth(resize_nearest(each, *THUMBNAIL)) for each in (first, second))
    changed = (np.abs(one - other) > DEPTH_STEP * one) & (one > 0) & (other > 0)
    return changed.mean() > MOVED_SHARE


def _working_size(image: np.ndarray) -> tuple[int, int]:
    height, width = image.shape[:2]
    shrink = min(WIDTH / max(width, height), 1)
    return max(round(width * shrink), 1), max(round(height * shrink), 1)


def _outline(marked: np.ndarray, values: np.ndarray) -> Outline | None:
    found = np.flatnonzero(marked)
    if len(found) < MIN_POINTS:
        return None
    y, x = np.divmod(found[:: len(found) // MAX_POINTS + 1], marked.shape[1])
    return Outline((np.column_stack([x, y]) + 0.5) / marked.shape[::-1], values[y, x])
