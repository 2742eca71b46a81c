"""Candidate regions: up to three neighbouring selected segments (section 4.3), best first."""

from __future__ import annotations

import itertools
from typing import NamedTuple

import numpy as np
from scipy import sparse

from hise_ros.runtime.compiled import kernel
from hise_ros.vision.graph import LENGTH, STRENGTH, outlines
from hise_ros.vision.superpixels import Superpixels

# The paper's limits are 5 of its 35 levels, and 15,000 pixels of a 500x375 image.
LEVEL_GAP_SHARE = 5 / 35
LARGE_SHARE = 15_000 / (500 * 375)
MAX_SIZE_RATIO = 5
DUPLICATE_IOU = 0.82
# Each further segment multiplies a candidate's merit by this.
PART_DISCOUNT = 0.3
SIZE_POWER = 0.1
# The best this many pairs are kept and extended, and as many triples.
MAX_COMBINATIONS = 1000


class Segments(NamedTuple):
    """members: bool (n, superpixels). spans: (n, 2), each one's first and last level."""

    members: np.ndarray
    spans: np.ndarray
    level_count: int


def combine(
    segments: Segments, superpixels: Superpixels, max_parts: int, limit: int
) -> tuple[np.ndarray, np.ndarray]:
    """The memberships and merits of at most `limit` candidates.

    Merit is the mean edge strength around a candidate, with a mild preference for size.
    """
    members = sparse.csr_matrix(segments.members, dtype=np.float32)
    areas, image_area = members @ superpixels.areas, superpixels.labels.size
    shared = np.stack([_between(members, superpixels, part) for part in (LENGTH, STRENGTH)])
    outline = (members @ outlines(superpixels.graph, len(superpixels))).T - shared.diagonal(0, 1, 2)
    disjoint = (members @ members.T).toarray() == 0
    level_gap, large_area = LEVEL_GAP_SHARE * segments.level_count, LARGE_SHARE * image_area
    compatible = disjoint & _within_limits(segments.spans, areas, level_gap, large_area)
    touching = compatible & (shared[LENGTH] > 0)

    def merits(parts: np.ndarray) -> np.ndarray:
        outer: np.ndarray = sum(outline[:, part] for part in parts.T)
        for first, second in itertools.combinations(parts.T, 2):
            outer -= 2 * shared[:, first, second]
        strength = np.clip(outer[STRENGTH] / np.maximum(outer[LENGTH], 1), 0, 1)
        size = (sum(areas[part] for part in parts.T) / image_area) ** SIZE_POWER
        return strength * size * PART_DISCOUNT ** (parts.shape[1] - 1)

    parts = np.arange(len(areas))[:, None]
    memberships, scores = [segments.members], [merits(parts)]
    for _ in range(max_parts - 1):
        parts = _extended(parts, touching, compatible)
        merit = merits(parts)
        best = np.argsort(-merit, kind="stable")[:MAX_COMBINATIONS]
        parts = parts[best]
        memberships.append(segments.members[parts.T].any(axis=0))
        scores.append(merit[best])

    membership, score = np.concatenate(memberships), np.concatenate(scores)
    order = np.argsort(-score, kind="stable")
    kept = order[drop_near_duplicates(membership[order], superpixels.areas, limit)]
    return membership[kept], score[kept]


def _between(members: sparse.csr_matrix, superpixels: Superpixels, column: int) -> np.ndarray:
    """A border total for each two segments. The diagonal holds twice each one's inner borders."""
    pairs, borders = superpixels.graph
    one_way = sparse.csr_matrix((borders[:, column], pairs.T), shape=(len(superpixels),) * 2)
    table = (members @ one_way @ members.T).toarray()
    return table + table.T


@kernel
def _within_limits(
    spans: np.ndarray, areas: np.ndarray, level_gap: float, large_area: float
) -> np.ndarray:
    """For each two segments, whether their levels are near and their sizes not lopsided."""
    born, ended = spans[:, 0].copy(), spans[:, 1].copy()
    within = np.empty((len(areas), len(areas)), np.bool_)
    for a in range(len(areas)):
        for b in range(len(areas)):
            near = max(born[a] - ended[b], born[b] - ended[a]) <= level_gap
            larger, smaller = max(areas[a], areas[b]), min(areas[a], areas[b])
            within[a, b] = near & ((larger <= large_area) | (larger <= MAX_SIZE_RATIO * smaller))
    return within


def _extended(parts: np.ndarray, touching: np.ndarray, compatible: np.ndarray) -> np.ndarray:
    """Each distinct way to add a segment that touches one of a row's parts and suits them all."""
    count = len(touching)
    possible = touching[parts.T].any(axis=0) & compatible[parts.T].all(axis=0)
    rows, added = np.divmod(np.flatnonzero(possible), count)
    longer = np.sort(np.column_stack([parts[rows], added]), axis=1)
    keys = longer @ count ** np.arange(longer.shape[1])
    return longer[np.unique(keys, return_index=True)[1]]


@kernel
def drop_near_duplicates(membership: np.ndarray, areas: np.ndarray, limit: int) -> np.ndarray:
    """The first `limit` rows whose masks do not nearly repeat an earlier kept one."""
    kept, sizes = np.empty(len(membership), np.int64), np.empty(len(membership), np.float32)
    inside = np.empty(len(areas), np.int32)
    count = 0
    for row in range(len(membership)):
        listed, size = 0, np.float32(0)
        for superpixel in range(len(areas)):
            if membership[row, superpixel]:
                inside[listed], listed, size = superpixel, listed + 1, size + areas[superpixel]
        for earlier in range(count):
            # The IoU passes the limit only if less than this is missing from the other mask.
            slack = size - DUPLICATE_IOU * (size + sizes[earlier]) / (1 + DUPLICATE_IOU)
            if slack <= max(size - sizes[earlier], 0):
                continue
            for index in range(listed):
                slack -= 0 if membership[kept[earlier], inside[index]] else areas[inside[index]]
                if slack <= 0:
                    break
            if slack > 0:
                break
        else:
            kept[count], sizes[count], count = row, size, count + 1
            if count == limit:
                break
    return kept[:count]
