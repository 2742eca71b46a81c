"""Borders between the pieces of an object that another cuts in two, for the tree to merge."""

from __future__ import annotations

import numpy as np

from hise_ros.runtime.compiled import inlined, kernel
from hise_ros.vision.boxes import ONE, ZERO, iou, row_box
from hise_ros.vision.evidence import Beliefs
from hise_ros.vision.graph import LENGTH, STRENGTH, Graph
from hise_ros.vision.merging import root_of
from hise_ros.vision.truth import Kind

# Two superpixels agree if their votes overlap this much, and their embeddings are this near.
MIN_OVERLAP, MAX_DISTANCE = 0.6, 0.8
MIN_CONFIDENCE, MAX_STRUCTURE = 0.35, 0.5


def with_bridges(graph: Graph, beliefs: Beliefs, areas: np.ndarray) -> Graph:
    """The graph with a border of length 1 between pieces that agree and do not touch."""
    sure = (beliefs.confidence > MIN_CONFIDENCE) & (
        beliefs.kinds[:, Kind.STRUCTURE] < MAX_STRUCTURE
    )
    order = np.flatnonzero(sure)[np.argsort(-(beliefs.confidence * areas)[sure], kind="stable")]
    pairs, overlaps = _bridges(graph.pairs, beliefs.boxes, beliefs.embedding, order)
    borders = np.empty((len(pairs), 2), np.float32)
    borders[:, LENGTH], borders[:, STRENGTH] = ONE, ONE - overlaps
    return Graph(np.vstack([graph.pairs, pairs]), np.vstack([graph.borders, borders]))


@kernel
def _bridges(
    neighbours: np.ndarray, votes: np.ndarray, embedding: np.ndarray, order: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """A piece is a run of neighbours that agree. The first of them in `order` speaks for it."""
    leader = np.arange(len(votes))
    for pair in range(len(neighbours)):
        a, b = neighbours[pair, 0], neighbours[pair, 1]
        if _agreement(votes, embedding, a, b) > 0:
            leader[root_of(leader, a)] = root_of(leader, b)
    pairs, overlaps = np.empty((len(order), 2), np.int32), np.empty(len(order), np.float32)
    seen, speakers = np.zeros(len(votes), np.bool_), np.empty(len(order), np.int32)
    pieces = found = 0
    for superpixel in order:
        if seen[root_of(leader, superpixel)]:
            continue
        seen[root_of(leader, superpixel)], overlaps[found] = True, ZERO
        for other in speakers[:pieces]:
            overlap = _agreement(votes, embedding, superpixel, other)
            if overlap > overlaps[found]:
                pairs[found, 0], pairs[found, 1], overlaps[found] = other, superpixel, overlap
        found += overlaps[found] > 0
        speakers[pieces] = superpixel
        pieces += 1
    return pairs[:found], overlaps[:found]


@inlined
def _agreement(votes: np.ndarray, embedding: np.ndarray, a: int, b: int) -> float:
    """The overlap of two superpixels' votes, or 0 if they do not agree."""
    overlap = iou(row_box(votes, a), row_box(votes, b))
    if overlap < MIN_OVERLAP:
        return ZERO
    squared = ZERO
    for channel in range(embedding.shape[1]):
        squared += (embedding[a, channel] - embedding[b, channel]) ** 2
    return overlap if squared < MAX_DISTANCE**2 else ZERO
