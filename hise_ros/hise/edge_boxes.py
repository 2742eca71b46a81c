"""The EdgeBoxes score (Zitnick and Dollar 2014): how much contour lies wholly inside a box."""

from __future__ import annotations

from typing import NamedTuple

import cv2
import numpy as np

from hise_ros.runtime.compiled import kernel
from hise_ros.vision.boxes import ZERO, area, column_box, intersection, row_box
from hise_ros.vision.graph import adjacency, region_boxes
from hise_ros.vision.merging import GONE

MIN_MAGNITUDE = 0.1
MIN_AFFINITY = 0.05
# A region's outline lies on its box, and must count as inside it.
MARGIN = np.float32(1.5)


class Contours(NamedTuple):
    """Groups of thin edge pixels. The links of group g are `links[starts[g] : starts[g + 1]]`."""

    sides: np.ndarray  # float32 (4, G)
    magnitudes: np.ndarray
    starts: np.ndarray
    links: np.ndarray
    affinities: np.ndarray


def thin_edges(edges: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Where the edges peak, and the angle across them."""
    smooth = cv2.GaussianBlur(edges, (0, 0), 1.5)
    xx, yy, xy = (cv2.Sobel(smooth, -1, *order) for order in ((2, 0), (0, 2), (1, 1)))
    across = 0.5 * np.arctan2(-2 * xy, yy - xx)
    y, x = np.indices(edges.shape, np.float32)
    thin = edges > MIN_MAGNITUDE
    for side in (-1, 1):
        beside = cv2.remap(
            edges, x + side * np.cos(across), y + side * np.sin(across), cv2.INTER_LINEAR
        )
        thin &= 1.01 * edges >= beside
    return thin, across


def find_contours(edges: np.ndarray) -> Contours:
    """Thin the edges, group them by orientation, and link the groups that continue each other."""
    thin, across = thin_edges(edges)
    y, x = np.indices(edges.shape)
    labels = _group(thin, across)
    count = int(labels.max()) + 1

    def total(values: np.ndarray) -> np.ndarray:
        return np.bincount(labels[thin], (values * edges)[thin], count)

    magnitudes = total(thin)
    centre_x, centre_y = (total(axis) / (magnitudes + 1e-6) for axis in (x, y))
    along = 0.5 * np.arctan2(total(np.sin(2 * across)), total(np.cos(2 * across))) + np.pi / 2
    # Widening each group by a pixel lets groups meet across a small gap.
    widened = cv2.dilate(labels.astype(np.float32), np.ones((3, 3), np.uint8)).astype(np.int32)
    pairs = adjacency(widened, count, edges).pairs
    pairs = pairs[pairs[:, 0] > 0]
    first, second = np.vstack([pairs, pairs[:, ::-1]]).T
    bearing = np.arctan2(centre_y[first] - centre_y[second], centre_x[first] - centre_x[second])
    affinities = np.square(np.cos(along[first] - bearing) * np.cos(along[second] - bearing))
    order = np.argsort(first, kind="stable")
    return Contours(
        np.ascontiguousarray(region_boxes(labels, count).T),
        magnitudes.astype(np.float32),
        np.searchsorted(first[order], np.arange(count + 1)),
        second[order],
        affinities[order].astype(np.float32),
    )


@kernel
def _group(thin: np.ndarray, angles: np.ndarray) -> np.ndarray:
    """Label runs of touching edge pixels, from 1, until each has turned by a right angle in all."""
    height, width = thin.shape
    labels = np.zeros((height, width), np.int32)
    queue = np.empty(thin.size, np.int32)
    count = 0
    for seed in range(thin.size):
        if not thin[seed // width, seed % width] or labels[seed // width, seed % width]:
            continue
        count += 1
        labels[seed // width, seed % width], queue[0] = count, seed
        read, written, turned = 0, 1, 0.0
        while read < written and turned < np.pi / 2:
            y, x = divmod(queue[read], width)
            read += 1
            for row in range(max(y - 1, 0), min(y + 2, height)):
                for column in range(max(x - 1, 0), min(x + 2, width)):
                    if thin[row, column] and not labels[row, column]:
                        turn = abs(angles[row, column] - angles[y, x])
                        turned += min(turn, np.pi - turn)
                        labels[row, column], queue[written] = count, row * width + column
                        written += 1
    return labels


@kernel
def edge_box_scores(boxes: np.ndarray, contours: Contours) -> np.ndarray:
    """Score float32 (N, 4) boxes: enclosed magnitude over perimeter^1.5.

    A group counts less the more strongly it is linked to one that crosses the box's border,
    and not at all in the box's centre.
    """
    sides, magnitudes, starts, links, affinities = contours
    count = len(magnitudes)
    scores = np.empty(len(boxes), np.float32)
    enclosed, crossing = np.empty(count, np.float32), np.empty(count, np.float32)
    below = np.empty(count, np.int32)
    waiting = np.zeros(count, np.bool_)
    for index in range(len(boxes)):
        x0, y0, x1, y1 = row_box(boxes, index)
        outer = x0 - MARGIN, y0 - MARGIN, x1 + MARGIN, y1 + MARGIN
        inset_x, inset_y = np.float32(0.25) * (x1 - x0), np.float32(0.25) * (y1 - y0)
        centre = x0 + inset_x, y0 + inset_y, x1 - inset_x, y1 - inset_y
        for group in range(count):
            extent = column_box(sides, group)
            inside, whole = intersection(extent, outer), area(extent)
            central = intersection(extent, centre) >= whole
            enclosed[group] = magnitudes[group] if (inside >= whole) & ~central else ZERO
            crossing[group] = (inside > 0) & (inside < whole)

        top = GONE
        for group in range(1, count):
            if crossing[group]:
                below[group], top, waiting[group] = top, group, True
        while top != GONE:
            group, top = top, below[top]
            waiting[group] = False
            for link in range(starts[group], starts[group + 1]):
                other, reached = links[link], crossing[group] * affinities[link]
                if enclosed[other] > 0 and reached > max(crossing[other], MIN_AFFINITY):
                    crossing[other] = reached
                    if not waiting[other]:
                        below[other], top, waiting[other] = top, other, True

        total = ZERO
        for group in range(count):
            total += enclosed[group] * (np.float32(1) - crossing[group])
        scores[index] = total / (2 * (outer[2] - outer[0] + outer[3] - outer[1])) ** 1.5
    return scores
