"""Candidate regions: up to three neighbouring selected segments (section 4.3), best first."""

from __future__ import annotations

import itertools
from typing import NamedTuple

import numpy as np

from hise_ros.regions.hierarchy import Hierarchy
from hise_ros.regions.merit import Merit
from hise_ros.regions.runs import END, START, in_run_order
from hise_ros.runtime.compiled import inlined, kernel
from hise_ros.vision.evidence import Beliefs
from hise_ros.vision.graph import LENGTH, Graph
from hise_ros.vision.superpixels import Superpixels

# The paper's limits are 5 of its 35 levels, and 15,000 pixels of a 500x375 image.
LEVEL_GAP_SHARE = 5 / 35
LARGE_SHARE = 15_000 / (500 * 375)
MAX_SIZE_RATIO = 5
DUPLICATE_IOU = 0.82
# Each further segment multiplies a candidate's merit by this.
PART_DISCOUNT = 0.4
# Only the best this many segments are combined, and only the very best pairs are extended.
MAX_COMBINED, MAX_EXTENDED = 300, 40
# The best this many pairs are kept, and as many triples.
MAX_COMBINATIONS = 600


class Segments(NamedTuple):
    """Those that may combine: each one's run, first and last level, and area."""

    runs: np.ndarray
    spans: np.ndarray
    areas: np.ndarray


class Candidates(NamedTuple):
    """boxes: (N, 4) on the grid. merits: (N,), falling. membership: bool (N, superpixels)."""

    boxes: np.ndarray
    merits: np.ndarray
    membership: np.ndarray


def combine(
    hierarchy: Hierarchy,
    selected: np.ndarray,
    superpixels: Superpixels,
    beliefs: Beliefs | None,
    max_parts: int,
    limit: int,
) -> Candidates:
    """At most `limit` candidates, none of which nearly repeats a better one."""
    merit, runs = Merit(hierarchy, superpixels, beliefs), hierarchy.runs
    outlines = borders(superpixels.graph, hierarchy.children, runs, selected, False)[0]
    found, merits = [selected[:, None]], [merit(selected[:, None], outlines)]
    best = selected[np.argsort(-merits[0])[:MAX_COMBINED]]
    segments = Segments(runs[best], hierarchy.spans[best], merit.areas[best])
    outlines, shared = borders(superpixels.graph, hierarchy.children, runs, best, True)
    limits = LEVEL_GAP_SHARE * len(hierarchy.levels), LARGE_SHARE * superpixels.labels.size

    parts = np.arange(len(best))[:, None]
    for added in range(1, max_parts):
        parts = _distinct(_extended(parts, segments, shared, *limits), len(best))
        inner = sum(shared[first, second] for first, second in itertools.combinations(parts.T, 2))
        scores = merit(best[parts], outlines[parts.T].sum(axis=0) - 2 * inner)
        order = np.argsort(-scores)[:MAX_COMBINATIONS]
        found.append(best[parts[order]])
        merits.append(scores[order] * PART_DISCOUNT**added)
        parts = parts[order[:MAX_EXTENDED]]

    # A short row repeats its first part, with an empty run.
    rows = np.vstack([np.hstack([p, *[p[:, :1]] * (max_parts - p.shape[1])]) for p in found])
    scores = np.concatenate(merits)
    order = np.argsort(-scores)
    rows, candidates = rows[order], runs[rows[order]]
    candidates[:, 1:][rows[:, 1:] == rows[:, :1]] = 0
    area_before = np.append(0, np.cumsum(in_run_order(superpixels.areas, runs)))
    kept = drop_near_duplicates(candidates, area_before, limit)
    membership = members(candidates[kept], runs[: len(superpixels), START].copy())
    return Candidates(merit.boxes(rows[kept]), scores[order[kept]], membership)


@kernel
def borders(
    graph: Graph, children: np.ndarray, runs: np.ndarray, selected: np.ndarray, between: bool
) -> tuple[np.ndarray, np.ndarray]:
    """Border totals around each selected segment, (n, 2), and `between` two apart, (n, n, 2)."""
    count, root = len(children) + 1, len(runs) - 1
    # The smallest selected segment that holds each segment, and the next around each selected one.
    smallest, outer = np.full(len(runs), -1, np.int32), np.full(len(selected), -1, np.int32)
    for row in range(len(selected)):
        smallest[selected[row]] = row
    for parent in range(root, count - 1, -1):
        for side in range(2):
            child = children[parent - count, side]
            if smallest[child] < 0:
                smallest[child] = smallest[parent]
            else:
                outer[smallest[child]] = smallest[parent]

    outline = np.zeros((len(selected), 2), np.float32)
    shared = np.zeros((len(selected) * between, len(selected), 2), np.float32)
    for pair in range(len(graph.pairs)):
        for side in range(2):
            near, far = graph.pairs[pair, side], graph.pairs[pair, 1 - side]
            a = smallest[near]
            while a >= 0 and not _holds(runs, selected[a], far):
                for column in range(2):
                    outline[a, column] += graph.borders[pair, column]
                b = smallest[far] if between else -1
                while b >= 0 and not _holds(runs, selected[b], near):
                    for column in range(2):
                        shared[a, b, column] += graph.borders[pair, column]
                    b = outer[b]
                a = outer[a]
    return outline, shared


@inlined
def _holds(runs: np.ndarray, segment: int, superpixel: int) -> bool:
    return runs[segment, START] <= runs[superpixel, START] < runs[segment, END]


@kernel
def _extended(
    parts: np.ndarray, segments: Segments, shared: np.ndarray, level_gap: float, large_area: float
) -> np.ndarray:
    """Each way to add a segment that touches one of a row's parts and suits them all."""
    runs, spans, areas = segments
    longer, found = np.empty((len(parts) * len(areas), parts.shape[1] + 1), np.int64), 0
    for row in range(len(parts)):
        for b in range(len(areas)):
            suits = False
            for column in range(parts.shape[1]):
                suits |= shared[parts[row, column], b, LENGTH] > 0
            if not suits:
                continue
            for column in range(parts.shape[1]):
                a = longer[found, column] = parts[row, column]
                larger, smaller = max(areas[a], areas[b]), min(areas[a], areas[b])
                suits &= runs[a, END] <= runs[b, START] or runs[b, END] <= runs[a, START]
                suits &= max(spans[a, 0] - spans[b, 1], spans[b, 0] - spans[a, 1]) <= level_gap
                suits &= larger <= large_area or larger <= MAX_SIZE_RATIO * smaller
            longer[found, -1] = b
            found += suits
    return longer[:found]


def _distinct(parts: np.ndarray, count: int) -> np.ndarray:
    parts = np.sort(parts, axis=1)
    return parts[np.unique(parts @ count ** np.arange(parts.shape[1]), return_index=True)[1]]


@kernel
def drop_near_duplicates(candidates: np.ndarray, area_before: np.ndarray, limit: int) -> np.ndarray:
    """The first `limit` rows of runs, (N, parts, 2), that do not nearly repeat a kept one.

    `area_before` is the area of the superpixels before each place.
    """
    parts = candidates.shape[1]
    kept, sizes = np.empty(len(candidates), np.int64), np.empty(len(candidates), np.float32)
    # Where the runs start and end along the summed area, laid out so that comparing vectorises.
    bounds = np.empty((parts, 2, len(candidates)), np.float32)
    common, count = np.empty(len(candidates), np.float32), 0
    for row in range(len(candidates)):
        size = np.float32(0)
        for earlier in range(count):
            common[earlier] = 0
        for part in range(parts):
            start = bounds[part, START, count] = np.float32(
                area_before[candidates[row, part, START]]
            )
            end = bounds[part, END, count] = np.float32(area_before[candidates[row, part, END]])
            size += end - start
            for other in range(parts if end > start else 0):
                starts, ends = bounds[other, START], bounds[other, END]
                for earlier in range(count):
                    overlap = min(end, ends[earlier]) - max(start, starts[earlier])
                    common[earlier] += max(overlap, np.float32(0))
        repeats = False
        for earlier in range(count):
            union = size + sizes[earlier] - common[earlier]
            repeats |= common[earlier] > np.float32(DUPLICATE_IOU) * union
        if not repeats:
            kept[count], sizes[count], count = row, size, count + 1
            if count == limit:
                break
    return kept[:count]


@kernel
def members(candidates: np.ndarray, places: np.ndarray) -> np.ndarray:
    """Which superpixels lie in each row of runs, bool (N, S). `places` is where each one stands."""
    inside = np.zeros((len(candidates), len(places)), np.bool_)
    for row in range(len(candidates)):
        for part in range(candidates.shape[1]):
            start, end = candidates[row, part, START], candidates[row, part, END]
            for superpixel in range(len(places) if end > start else 0):
                inside[row, superpixel] |= (start <= places[superpixel]) & (
                    places[superpixel] < end
                )
    return inside
