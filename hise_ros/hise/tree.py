"""The tree of complementary merge classifiers (the paper's algorithm 1)."""

from __future__ import annotations

import math
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np

from hise_ros.hise.features import (
    AREA,
    TERM_COUNT,
    Regions,
    merge_cost,
    pair_costs,
    term_weights,
    write_terms,
)
from hise_ros.runtime.compiled import inlined, kernel
from hise_ros.vision.boxes import enclosing, put_box, row_box
from hise_ros.vision.graph import LENGTH, STRENGTH, contract
from hise_ros.vision.merging import (
    cheapest_pair,
    join,
    neighbour_at,
    number_groups,
    pair_of,
    set_cost,
    start_merging,
)

# A merge always rescores the borders that it changed. The region's other borders wait until it
# has grown by this factor, because a wall that swallows a speck is still the same wall.
RESCORE_GROWTH = 1.15

# The columns of `Merges.ids`, and those of `Merges.notes` after the border's LENGTH and STRENGTH.
PARENT, FIRST_CHILD, SECOND_CHILD = 0, 1, 2
COST, SHARE = 2, 3

Mapper = Callable[..., Iterable]


class Merges(NamedTuple):
    """Merges in the order made. ids: int32 (M, 3), as in `Regions.ids`.

    notes: float32 (M, 4): the border that vanished, the cost, and the share of the tree's paths
    that pass through the merge.
    """

    ids: np.ndarray
    notes: np.ndarray

    @classmethod
    def blank(cls, count: int) -> Merges:
        return cls(np.empty((count, 3), np.int32), np.empty((count, 4), np.float32))


@dataclass(frozen=True, eq=False)
class MergeTree:
    """degrees: children per node at each stage. pace: the share of regions that a stage keeps.

    weights: (classifiers, features + 1), stage by stage, with siblings together and the bias last.
    """

    degrees: tuple[int, ...]
    pace: float
    weights: np.ndarray

    @cached_property
    def _term_weights(self) -> np.ndarray:
        return term_weights(self.weights)

    def merge(self, superpixels: Regions, mapper: Mapper = map) -> list[Merges]:
        """Each main branch's merges, depth first. `mapper` may run the branches at once."""
        weights, degrees, counts = (
            self._term_weights,
            np.array(self.degrees),
            [len(superpixels.ids)],
        )
        for stage in range(len(degrees)):
            counts.append(regions_to_keep(counts[-1], self.pace, stage, self.degrees))
        costs = pair_costs(superpixels, weights[: degrees[0]])

        def branch(node: int) -> Merges:
            return _merge_branch(superpixels, costs[node], node, weights, degrees, np.array(counts))

        return list(mapper(branch, range(degrees[0])))


def regions_to_keep(count: int, pace: float, stage: int, degrees: tuple[int, ...]) -> int:
    """The last stage merges all the way, so that every path ends at the whole image."""
    return 1 if stage == len(degrees) - 1 else math.ceil(count * pace)


@kernel
def _merge_branch(
    root: Regions,
    root_costs: np.ndarray,
    branch: int,
    weights: np.ndarray,
    degrees: np.ndarray,
    counts: np.ndarray,
) -> Merges:
    """`counts` are the regions before each stage, and after the last."""
    widths, first_rows = np.empty_like(degrees), np.empty_like(degrees)
    width, rows, total = 1, 0, 0
    for stage in range(len(degrees)):
        width *= degrees[stage]
        widths[stage], first_rows[stage] = width, rows
        rows += width
        total += width // degrees[0] * (counts[stage] - counts[stage + 1])
    ids, notes = np.empty((total, 3), np.int32), np.empty((total, 4), np.float32)

    pending, made = [(root, root_costs, np.int64(0), branch)], 0
    while pending:
        regions, costs, stage, node = pending.pop()
        own = slice(made, made + counts[stage] - counts[stage + 1])
        merged = merge_greedily(
            regions,
            weights[first_rows[stage] + node],
            costs,
            Merges(ids[own], notes[own]),
            1 / widths[stage],
        )
        made = own.stop
        if counts[stage + 1] > 1:
            degree = degrees[stage + 1]
            first = first_rows[stage + 1] + node * degree
            sibling_costs = pair_costs(merged, weights[first : first + degree])
            for child in range(degree - 1, -1, -1):
                pending.append((merged, sibling_costs[child], stage + 1, node * degree + child))
    return Merges(ids, notes)


@kernel
def merge_greedily(
    start: Regions, weights: np.ndarray, costs: np.ndarray, merges: Merges, share: float
) -> Regions:
    """Merge the cheapest pair once for each row of `merges`, and fill it in. `costs` is used up."""
    count = len(start.ids)
    sums, boxes, ids = start.sums.copy(), start.boxes.copy(), start.ids.copy()
    regions = Regions(
        sums, boxes, ids, start.graph, start.superpixel_count, start.image_area, start.bin_count
    )
    areas = sums[:, AREA]
    scored_areas = areas.copy()
    merger = start_merging(start.graph, count, costs)
    record, notes = merges
    terms = np.empty(TERM_COUNT, np.float32)
    earlier_merges = start.superpixel_count - count
    first_new_id = start.superpixel_count + earlier_merges

    for step in range(len(record)):
        pair, kept, absorbed = cheapest_pair(merger, areas)
        record[step, FIRST_CHILD], record[step, SECOND_CHILD] = ids[kept], ids[absorbed]
        record[step, PARENT] = ids[kept] = first_new_id + step
        notes[step, LENGTH] = merger.borders[pair, LENGTH]
        notes[step, STRENGTH] = merger.borders[pair, STRENGTH]
        notes[step, COST], notes[step, SHARE] = costs[pair], share

        _add_row(sums[kept], sums[absorbed])
        put_box(boxes, kept, enclosing(row_box(boxes, kept), row_box(boxes, absorbed)))
        outgrown = areas[kept] > RESCORE_GROWTH * scored_areas[kept]
        if outgrown:
            scored_areas[kept] = areas[kept]
        for index in range(join(merger, pair, kept, absorbed)):
            end = merger.around[index]
            border, neighbour = pair_of(end), neighbour_at(merger, end)
            if outgrown or merger.changed[border]:
                length, strength = merger.borders[border, LENGTH], merger.borders[border, STRENGTH]
                write_terms(regions, kept, neighbour, length, strength, terms)
                set_cost(merger, border, merge_cost(regions, terms, weights))

    return _survivors(regions, merger.absorbed_by)


@inlined
def _add_row(total: np.ndarray, row: np.ndarray) -> None:
    for column in range(len(total)):
        total[column] += row[column]


@kernel
def _survivors(regions: Regions, absorbed_by: np.ndarray) -> Regions:
    group, roots = number_groups(absorbed_by)
    sums = np.zeros((len(roots), regions.sums.shape[1]), np.float32)
    boxes, ids = np.empty((len(roots), 4), np.float32), np.empty(len(roots), np.int32)
    for index, root in enumerate(roots):
        _add_row(sums[index], regions.sums[root])
        put_box(boxes, index, row_box(regions.boxes, root))
        ids[index] = regions.ids[root]
    graph = contract(regions.graph, group, len(roots))
    return Regions(
        sums, boxes, ids, graph, regions.superpixel_count, regions.image_area, regions.bin_count
    )
