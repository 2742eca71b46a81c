"""Superpixels: a watershed of the edges, thinned to a set count along its weakest borders."""

from __future__ import annotations

from dataclasses import dataclass

import cv2
import numpy as np

from hise_ros.runtime.compiled import inlined, kernel
from hise_ros.vision.frame import resize_nearest
from hise_ros.vision.graph import LENGTH, STRENGTH, Graph, adjacency, plane_sums, region_boxes
from hise_ros.vision.merging import (
    GONE,
    cheapest_pair,
    join,
    neighbour_at,
    number_groups,
    pair_of,
    set_cost,
    start_merging,
)

# A little colour gradient gives a border to the small things that the network overlooks.
GRADIENT_SHARE = 0.3


@dataclass(frozen=True, eq=False)
class Superpixels:
    """labels: int32 (h, w) on the grid, from 0. areas: float32 (S,). boxes: float32 (S, 4)."""

    labels: np.ndarray
    graph: Graph
    areas: np.ndarray
    boxes: np.ndarray

    def __len__(self) -> int:
        return len(self.areas)


def describe(labels: np.ndarray, edges: np.ndarray, frame_size: tuple[int, int]) -> Superpixels:
    """Superpixels from any labelling, less those that would vanish at the frame's (W, H)."""
    height, width = labels.shape
    if frame_size[0] < width or frame_size[1] < height:
        visible = resize_nearest(labels, min(frame_size[0], width), min(frame_size[1], height))
        labels = resize_nearest(visible, width, height)
    areas = np.bincount(labels.ravel()).astype(np.float32)
    if not areas.all():
        labels, areas = (np.cumsum(areas > 0, dtype=np.int32) - 1).take(labels), areas[areas > 0]
    return Superpixels(
        labels, adjacency(labels, len(areas), edges), areas, region_boxes(labels, len(areas))
    )


def color_gradient(color: np.ndarray) -> np.ndarray:
    """The Sobel magnitude of the strongest channel, float32 (h, w) in [0, 1]."""
    across, down = (
        cv2.convertScaleAbs(cv2.Sobel(color, cv2.CV_16S, *order), alpha=0.25)
        for order in ((1, 0), (0, 1))
    )
    red, green, blue = cv2.split(cv2.add(across, down))
    return cv2.max(cv2.max(red, green), blue) * np.float32(1 / 255)


def watershed_superpixels(
    edges: np.ndarray,
    color: np.ndarray,
    count: int,
    size_power: float,
    weights: np.ndarray | None = None,
) -> np.ndarray:
    """Labels of at most `count` superpixels.

    With `size_power` 0 this thresholds the ultrametric contour map. Above 0, small basins go first.
    `weights`, float32 (h, w) or (h/2, w/2), say how much each pixel adds to its basin's size.
    """
    relief = edges + np.float32(GRADIENT_SHARE) * color_gradient(color)
    basins, bottoms = number_groups(steepest_descent(relief))
    basins, weights = (
        basins.reshape(relief.shape),
        np.ones_like(relief) if weights is None else weights,
    )
    areas = plane_sums(basins, len(bottoms), weights[None]).ravel()
    graph = adjacency(basins, len(bottoms), relief)
    return _merge_weak_borders(graph, areas, count, float(size_power)).take(basins)


@kernel
def steepest_descent(relief: np.ndarray) -> np.ndarray:
    """The flat index of each pixel's lowest lower neighbour, or GONE. Plateaus drain backwards."""
    height, width = relief.shape
    target = np.empty(relief.size, np.int32)
    for y in range(height):
        above, below = max(y - 1, 0), min(y + 1, height - 1)
        for x in range(width):
            left, right = max(x - 1, 0), min(x + 1, width - 1)
            lowest, index = relief[above, x], above * width + x
            for row, column in ((y, left), (y, x), (y, right), (below, x)):
                lower = relief[row, column] < lowest
                index = row * width + column if lower else index
                lowest = relief[row, column] if lower else lowest
            target[y * width + x] = GONE if index == y * width + x else index
    return target


@inlined
def _border_cost(borders: np.ndarray, pair: int, smaller_size: float) -> float:
    return borders[pair, STRENGTH] / borders[pair, LENGTH] * smaller_size


@kernel
def _merge_weak_borders(
    graph: Graph, areas: np.ndarray, count: int, size_power: float
) -> np.ndarray:
    sizes, costs = np.empty_like(areas), np.empty(len(graph.pairs), np.float32)
    for basin in range(len(areas)):
        sizes[basin] = areas[basin] ** np.float32(size_power)
    for pair in range(len(costs)):
        smaller = min(sizes[graph.pairs[pair, 0]], sizes[graph.pairs[pair, 1]])
        costs[pair] = _border_cost(graph.borders, pair, smaller)
    merger = start_merging(graph, len(areas), costs)
    for _ in range(len(areas) - count):
        pair, kept, absorbed = cheapest_pair(merger, areas)
        former_size = sizes[kept]
        areas[kept] += areas[absorbed]
        sizes[kept] = areas[kept] ** np.float32(size_power)
        for index in range(join(merger, pair, kept, absorbed)):
            end = merger.around[index]
            border, smaller = pair_of(end), min(sizes[kept], sizes[neighbour_at(merger, end)])
            if merger.changed[border] or smaller > former_size:
                set_cost(merger, border, _border_cost(merger.borders, border, smaller))
    return number_groups(merger.absorbed_by)[0]
