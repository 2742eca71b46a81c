"""The segment hierarchy: at each level, PageRank says which segments may merge (section 3.1)."""

from __future__ import annotations

import math
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np

from hise_ros.regions.appearance import appearance_vectors, write_vector
from hise_ros.regions.pagerank import pagerank
from hise_ros.regions.runs import segment_runs
from hise_ros.runtime.compiled import kernel
from hise_ros.vision.boxes import ZERO, enclosing, row_box
from hise_ros.vision.dendrogram import merged_boxes, merged_sums
from hise_ros.vision.graph import LENGTH, STRENGTH, Graph, contract
from hise_ros.vision.superpixels import Superpixels

ASYMMETRY_LIMIT = 0.9
SECOND_NEIGHBOUR_PENALTY = 1.0
# Only the order of the ranks matters, and it settles long before their values do.
RANK_TOLERANCE = 0.01
# Keeps the similarity of identical segments finite.
MIN_DISSIMILARITY = 1e-3


class Pace(NamedTuple):
    """share: of a level's segments may merge. Second neighbours count once this few are left."""

    share: float
    second_neighbours: float


PAPERS_PACE = Pace(0.3, math.inf)


class Level(NamedTuple):
    """The segments of one level, and the priority that each had for merging."""

    segments: np.ndarray
    ranks: np.ndarray


@dataclass(frozen=True, eq=False)
class Hierarchy:
    """children: int32 (S - 1, 2), as `vision.dendrogram` reads them.

    born: (2S - 1,), the first level of each segment. The last segment is the whole image.
    """

    children: np.ndarray
    born: np.ndarray
    levels: list[Level]

    @cached_property
    def runs(self) -> np.ndarray:
        return segment_runs(self.children)

    @property
    def spans(self) -> np.ndarray:
        """Each segment's first and last level, (2S - 1, 2)."""
        ended = np.full(len(self.born), len(self.levels))
        parents_born = self.born[len(self.born) - len(self.children) :]
        ended[self.children] = parents_born[:, None] - 1
        return np.column_stack([self.born, ended])


def build_hierarchy(
    superpixels: Superpixels,
    sums: np.ndarray,
    place_scale: float,
    use_pagerank: bool = True,
    pace: Pace = PAPERS_PACE,
) -> Hierarchy:
    """Merge level by level. Without PageRank, the segments with the closest partner go first."""
    graph, boxes, total = superpixels.graph, superpixels.boxes, len(superpixels)
    segments = np.arange(total, dtype=np.int32)
    children, born, levels = [np.empty((0, 2), np.int32)], [np.zeros(total, int)], []
    while (count := len(segments)) > 1:
        links, edge_terms = neighbours(graph, count, count <= pace.second_neighbours)
        deltas = dissimilarities(links, edge_terms, sums, boxes, place_scale)
        partners, costs = preferred_partners(links, deltas, count)
        ranks = pagerank(links, 1 / deltas, count, RANK_TOLERANCE) if use_pagerank else 1 / costs
        if partners.max() < 0:  # The rule refuses all, and the hierarchy has to go on.
            link, side = divmod(int(deltas.argmin()), 2)
            partners[links[link, side]] = links[link, 1 - side]
        quota = math.ceil(pace.share * count)
        pairs, group, survivors = _pair_up(np.argsort(-ranks, kind="stable"), partners, quota)

        levels.append(Level(segments, ranks))
        children.append(segments[pairs])
        born.append(np.full(len(pairs), len(levels)))
        parents = np.arange(total, total + len(pairs), dtype=np.int32)
        segments = np.append(segments, parents)[survivors]
        sums, boxes = merged_sums(sums, pairs)[survivors], merged_boxes(boxes, pairs)[survivors]
        graph, total = contract(graph, group, len(survivors)), total + len(pairs)
    return Hierarchy(np.concatenate(children), np.concatenate(born), levels)


@kernel
def neighbours(graph: Graph, count: int, second: bool) -> tuple[np.ndarray, np.ndarray]:
    """Each pair of first or second neighbours once, and its edge term (equation 3)."""
    starts = np.zeros(count + 2, np.int32)
    for pair in range(len(graph.pairs)):
        for side in range(2):
            starts[graph.pairs[pair, side] + 2] += 1
    room = len(graph.pairs)
    for segment in range(count):
        room += starts[segment + 2] ** 2 // 2
        starts[segment + 2] += starts[segment + 1]
    beside = np.empty(2 * len(graph.pairs), np.int32)
    links, terms = np.empty((room, 2), np.int32), np.empty(room, np.float32)
    for pair in range(len(graph.pairs)):
        for side in range(2):
            segment = links[pair, side] = graph.pairs[pair, side]
            beside[starts[segment + 1]] = graph.pairs[pair, 1 - side]
            starts[segment + 1] += 1
        terms[pair] = min(graph.borders[pair, STRENGTH] / graph.borders[pair, LENGTH], 1)

    found = len(graph.pairs)
    seen_from = np.full(count, -1, np.int32)
    for segment in range(count if second else 0):
        for slot in range(starts[segment], starts[segment + 1]):
            seen_from[beside[slot]] = segment
        for slot in range(starts[segment], starts[segment + 1]):
            for onward in range(starts[beside[slot]], starts[beside[slot] + 1]):
                other = beside[onward]
                if other > segment and seen_from[other] != segment:
                    seen_from[other] = segment
                    links[found, 0], links[found, 1] = segment, other
                    terms[found] = SECOND_NEIGHBOUR_PENALTY
                    found += 1
    return links[:found], terms[:found]


@kernel
def dissimilarities(
    links: np.ndarray,
    edge_terms: np.ndarray,
    sums: np.ndarray,
    boxes: np.ndarray,
    place_scale: float,
) -> np.ndarray:
    """How much merging would change each side of a link, plus the edge term: float32 (L, 2)."""
    vectors = appearance_vectors(sums, boxes, place_scale)
    union = np.empty(vectors.shape[1], np.float32)
    deltas = np.empty((len(links), 2), np.float32)
    for link in range(len(links)):
        a, b = links[link, 0], links[link, 1]
        write_vector(
            sums, a, b, enclosing(row_box(boxes, a), row_box(boxes, b)), place_scale, union
        )
        for side in range(2):
            segment, change = links[link, side], ZERO
            for column in range(len(union)):
                change += (vectors[segment, column] - union[column]) ** 2
            deltas[link, side] = max(edge_terms[link] + np.sqrt(change), MIN_DISSIMILARITY)
    return deltas


@kernel
def preferred_partners(
    links: np.ndarray, deltas: np.ndarray, count: int
) -> tuple[np.ndarray, np.ndarray]:
    """Each segment's least dissimilar neighbour, or -1 where the asymmetry rule forbids the merge.

    Also returns that least dissimilarity.
    """
    partners, costs = np.full(count, -1, np.int32), np.full(count, np.inf, np.float32)
    for link in range(len(links)):
        for side in range(2):
            segment, own = links[link, side], deltas[link, side]
            if own < costs[segment]:
                balanced = own > ASYMMETRY_LIMIT * deltas[link, 1 - side]
                partners[segment], costs[segment] = links[link, 1 - side] if balanced else -1, own
    return partners, costs


@kernel
def _pair_up(
    by_rank: np.ndarray, partners: np.ndarray, quota: int
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Merge up to `quota` segments, in order, each with its partner if that is still free.

    Returns the pairs, each segment's place in the next level, and for each place the segment
    that fills it, where the new segments are numbered after the present ones.
    """
    count = len(partners)
    pairs, survivors = np.empty((count // 2, 2), np.int32), np.empty(count, np.int32)
    group = np.full(count, -1, np.int32)
    merged = 0
    for segment in by_rank:
        partner = partners[segment]
        if partner < 0:
            continue
        if group[segment] < 0 and group[partner] < 0:
            pairs[merged, 0], pairs[merged, 1], survivors[merged] = segment, partner, count + merged
            group[segment] = group[partner] = merged
            merged += 1
        quota -= 1
        if quota == 0:
            break
    places = merged
    for segment in range(count):
        if group[segment] < 0:
            group[segment], survivors[places] = places, segment
            places += 1
    return pairs[:merged], group, survivors[:places]
