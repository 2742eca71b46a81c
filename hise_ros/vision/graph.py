"""The region adjacency graph, and sums over each region's pixels."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from hise_ros.runtime.compiled import kernel

# The columns of `Graph.borders`.
LENGTH, STRENGTH = 0, 1


class Graph(NamedTuple):
    """pairs: int32 (E, 2), each adjacent pair once.

    borders: float32 (E, 2), the length of the pair's border and the edge strength summed along it.
    """

    pairs: np.ndarray
    borders: np.ndarray


def adjacency(labels: np.ndarray, count: int, edges: np.ndarray) -> Graph:
    """The graph of `count` regions, from int32 (h, w) labels and float32 (h, w) edge strength."""
    return contract(_label_changes(labels, edges), np.arange(count, dtype=np.int32), count)


@kernel
def _label_changes(labels: np.ndarray, edges: np.ndarray) -> Graph:
    height, width = labels.shape
    pairs = np.empty((2 * labels.size, 2), np.int32)
    borders = np.empty((2 * labels.size, 2), np.float32)
    found = 0
    for y in range(height):
        for x in range(width):
            for row, column in ((y, min(x + 1, width - 1)), (min(y + 1, height - 1), x)):
                # Always writing and only sometimes advancing avoids a branch that is hard to guess.
                pairs[found, 0], pairs[found, 1] = labels[y, x], labels[row, column]
                borders[found, LENGTH] = 1
                borders[found, STRENGTH] = max(edges[y, x], edges[row, column])
                found += labels[y, x] != labels[row, column]
    return Graph(pairs[:found], borders[:found])


@kernel
def contract(graph: Graph, group: np.ndarray, count: int) -> Graph:
    """The graph between `count` groups, where region i belongs to `group[i]`."""
    pairs, borders = np.empty_like(graph.pairs), np.zeros_like(graph.borders)
    latest = np.full(count, -1, np.int32)
    earlier = np.empty(len(pairs), np.int32)
    found = 0
    for old in range(len(pairs)):
        first, second = group[graph.pairs[old, 0]], group[graph.pairs[old, 1]]
        if first == second:
            continue
        low, high = min(first, second), max(first, second)
        new = latest[low]
        while new >= 0 and pairs[new, 1] != high:
            new = earlier[new]
        if new < 0:
            new, found = found, found + 1
            pairs[new, 0], pairs[new, 1] = low, high
            earlier[new], latest[low] = latest[low], new
        borders[new, LENGTH] += graph.borders[old, LENGTH]
        borders[new, STRENGTH] += graph.borders[old, STRENGTH]
    return Graph(pairs[:found], borders[:found])


@kernel
def outlines(graph: Graph, count: int) -> np.ndarray:
    """Each region's borders added up, float64 (count, 2)."""
    totals = np.zeros((count, 2))
    for pair in range(len(graph.pairs)):
        for side in range(2):
            for column in range(2):
                totals[graph.pairs[pair, side], column] += graph.borders[pair, column]
    return totals


@kernel
def region_boxes(labels: np.ndarray, count: int) -> np.ndarray:
    """Each region's x0, y0, x1, y1 on pixel edges, float32 (count, 4)."""
    height, width = labels.shape
    boxes = np.zeros((count, 4), np.float32)
    for region in range(count):
        boxes[region, 0], boxes[region, 1] = width, height
    for y in range(height):
        for x in range(width):
            region = labels[y, x]
            boxes[region, 0] = min(boxes[region, 0], np.float32(x))
            boxes[region, 1] = min(boxes[region, 1], np.float32(y))
            boxes[region, 2] = max(boxes[region, 2], np.float32(x + 1))
            boxes[region, 3] = y + 1
    return boxes


@kernel
def region_sums(labels: np.ndarray, count: int, values: np.ndarray) -> np.ndarray:
    """Add float32 `values` over each region, giving float32 (count, C).

    `values` is (h, w, C) like the labels, or (h/2, w/2, C) with one cell for four pixels.
    """
    shift = 0 if len(values) == len(labels) else 1
    sums = np.zeros((count, values.shape[2]), np.float32)
    for y in range(labels.shape[0]):
        for x in range(labels.shape[1]):
            region = labels[y, x]
            for channel in range(values.shape[2]):
                sums[region, channel] += values[y >> shift, x >> shift, channel]
    return sums


@kernel
def plane_sums(labels: np.ndarray, count: int, planes: np.ndarray) -> np.ndarray:
    """`region_sums` for values that come as (C, h, w) or (C, h/2, w/2)."""
    shift = 0 if planes.shape[1] == len(labels) else 1
    sums = np.zeros((count, len(planes)), np.float32)
    for y in range(labels.shape[0]):
        for x in range(labels.shape[1]):
            region = np.uint32(labels[y, x])
            for channel in range(len(planes)):
                sums[region, channel] += planes[channel, y >> shift, x >> shift]
    return sums


def overlap_table(labels: np.ndarray, count: int, instances: np.ndarray) -> np.ndarray:
    """How many pixels each region shares with each instance id, int (count, ids + 1)."""
    columns = int(instances.max()) + 1
    cells = labels.astype(np.int64).ravel() * columns + instances.ravel()
    return np.bincount(cells, minlength=count * columns).reshape(count, columns)


def overlap_ious(shared: np.ndarray, instance_areas: np.ndarray) -> np.ndarray:
    """Mask IoUs, from the rows of an `overlap_table` or from sums of its rows."""
    unions = shared.sum(axis=1, keepdims=True) + instance_areas - shared
    return shared / np.maximum(unions, 1)
