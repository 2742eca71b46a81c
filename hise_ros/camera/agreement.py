"""What the scene says of two images: whether their edges meet, and whether anything has moved."""

from __future__ import annotations

from functools import reduce
from typing import NamedTuple

import cv2
import numpy as np

from hise_ros.vision.frame import Frame, is_measured, resize_color, resize_nearest
from hise_ros.vision.geometry import clean_depth

WIDTH = 320
# A surface ends where its neighbour is farther by this share.
DEPTH_STEP = 0.04
MIN_POINTS, MAX_POINTS = 40, 1500
# Edges are told apart by their direction, in steps of 45 degrees.
DIRECTIONS = np.arange(4) * np.pi / 4
BLUR, SURROUNDINGS, FAINT = 1.2, (15, 15), 4
# A fit of 1 is chance. Real cameras reach 1.2 to 1.8 on most scenes, and rendered ones more.
GOOD_FIT, NO_FIT = 1.2, 1.08
# How many times better one fit must be than another, to be believed.
CLEARLY = 1.12
# An outline is in its place if no shift, in pixels, and no zoom improves its fit by this factor.
NUDGES = [(x, y, zoom) for x in (-8, -4, 0, 4, 8) for y in (-4, 0, 4) for zoom in (0.9, 1, 1.1)]
NUDGE_GAIN = 1.05

THUMBNAIL = (80, 60)
# This share of a thumbnail must change by this many grey levels to count as movement.
MOVED_SHARE, MOVED_LEVELS = 0.003, 24


class Outline(NamedTuple):
    """Points on the near side of depth's steps.

    places: (N, 2) in shares of the image's sides. directions: indices into DIRECTIONS.
    """

    places: np.ndarray
    directions: np.ndarray
    depths: np.ndarray


def depth_outline(depth: np.ndarray) -> Outline | None:
    """Of float32 depth in any unit. None if there are too few steps to judge by."""
    small = resize_nearest(depth, *_working_size(depth))
    small = np.where(is_measured(small), small, np.float32(0))
    # A stereo camera's shadow lies on the far side of a step.
    filled = np.where(small > 0, small, cv2.dilate(small, np.ones((7, 7), np.uint8)))
    farthest = cv2.dilate(filled, np.ones((3, 3), np.uint8))
    return _outline((small > 0) & (farthest > small * (1 + DEPTH_STEP)), filled)


def label_outline(labels: np.ndarray) -> Outline | None:
    small = resize_nearest(labels, *_working_size(labels))
    return _outline(cv2.dilate(small, np.ones((3, 3), np.uint8)) > small, small.astype(np.float32))


class ColorEdges:
    def __init__(self, color: np.ndarray) -> None:
        small = cv2.GaussianBlur(resize_color(color, *_working_size(color)), (3, 3), 0)
        across, down = cv2.Sobel(small, cv2.CV_32F, 1, 0), cv2.Sobel(small, cv2.CV_32F, 0, 1)
        slopes = [
            reduce(cv2.max, cv2.split(np.abs(cv2.addWeighted(across, x, down, y, 0))))
            for x, y in zip(np.cos(DIRECTIONS), np.sin(DIRECTIONS), strict=True)
        ]
        strengths = []
        for slope, crossing in zip(slopes, np.roll(slopes, 2, axis=0), strict=True):
            # The root keeps a few stark edges from outvoting many faint ones.
            strength = np.sqrt(np.maximum(slope - crossing, 0) + FAINT)
            strength /= cv2.blur(strength, SURROUNDINGS)
            strengths.append(cv2.GaussianBlur(strength, (0, 0), BLUR))
        self._strengths, self._size = np.array(strengths), np.array(small.shape[1::-1])

    def fit(self, outline: Outline) -> float:
        """How much stronger the edges are along the outline than around it. 0 if out of view."""
        with np.errstate(invalid="ignore"):
            inside = ((outline.places >= 0) & (outline.places < 1)).all(axis=1)
        if inside.sum() < MIN_POINTS / 2:
            return 0.0
        x, y = (outline.places[inside] * self._size).astype(np.intp).T
        return float(self._strengths[outline.directions[inside], y, x].mean())

    def is_in_place(self, outline: Outline) -> bool:
        nudged = (
            outline._replace(places=(outline.places - 0.5) * zoom + 0.5 + (x, y) / self._size)
            for x, y, zoom in NUDGES
        )
        return max(map(self.fit, nudged)) < NUDGE_GAIN * self.fit(outline)


def edge_fit(frame: Frame) -> float:
    """The fit of a frame's own depth outline, or 0 if it has none."""
    outline = None if frame.depth is None else depth_outline(frame.depth)
    return ColorEdges(frame.color).fit(outline) if outline else 0.0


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
    smooth = cv2.blur(values, (5, 5))
    down, across = (cv2.Sobel(smooth, cv2.CV_32F, dx, 1 - dx)[y, x] for dx in (0, 1))
    angles = np.nan_to_num(np.arctan2(down, across))
    directions = np.rint(angles / DIRECTIONS[1]).astype(np.intp) % len(DIRECTIONS)
    places = (np.column_stack([x, y]) + 0.5) / marked.shape[::-1]
    return Outline(places, directions, values[y, x])
