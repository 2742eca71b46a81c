"""A region graph that merges one pair at a time, cheapest first."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from hise_ros.runtime.compiled import inlined, kernel
from hise_ros.vision.graph import LENGTH, STRENGTH, Graph

GONE = -1


class Merger(NamedTuple):
    """Pair p has the ends 2p and 2p + 1, and each region's ends form a linked list."""

    region_at: np.ndarray  # by end; GONE once the pair is
    borders: np.ndarray
    first_end: np.ndarray  # by region
    next_end: np.ndarray  # by end
    absorbed_by: np.ndarray  # by region
    end_towards: np.ndarray  # by region: scratch space for `join`
    around: np.ndarray  # after `join`, the merged region's ends
    changed: np.ndarray  # by pair: whether `join` moved it or lengthened its border
    cost: np.ndarray  # by pair
    cheapest: np.ndarray  # a tournament tree over the pairs, with its winner at 1


@kernel
def start_merging(graph: Graph, count: int, costs: np.ndarray) -> Merger:
    """Prepare to merge `count` regions, given each pair's float32 cost."""
    pair_count = len(graph.pairs)
    region_at = graph.pairs.copy().reshape(2 * pair_count)
    first_end, next_end = np.full(count, GONE, np.int32), np.empty(2 * pair_count, np.int32)
    for end in range(2 * pair_count):
        next_end[end], first_end[region_at[end]] = first_end[region_at[end]], end
    cheapest = np.zeros(2 * pair_count, np.int32)
    for node in range(2 * pair_count - 1, 0, -1):
        if node >= pair_count:
            cheapest[node] = node - pair_count
        else:
            cheapest[node] = _cheaper(costs, cheapest[2 * node], cheapest[2 * node + 1])
    return Merger(
        region_at,
        graph.borders.copy(),
        first_end,
        next_end,
        np.full(count, GONE, np.int32),
        np.full(count, GONE, np.int32),
        np.empty(count, np.int32),
        np.zeros(pair_count, np.bool_),
        costs,
        cheapest,
    )


@inlined
def pair_of(end: int) -> int:
    return end >> 1


@inlined
def neighbour_at(merger: Merger, end: int) -> int:
    """The region at the other end of this end's pair."""
    return merger.region_at[end ^ 1]


@inlined
def _cheaper(cost: np.ndarray, first: int, second: int) -> int:
    return second if cost[second] < cost[first] else first


@inlined
def set_cost(merger: Merger, pair: int, cost: float) -> None:
    merger.cost[pair], merger.changed[pair] = cost, False
    cheapest = merger.cheapest
    node = (len(merger.cost) + pair) >> 1
    while node >= 1:
        winner = _cheaper(merger.cost, cheapest[2 * node], cheapest[2 * node + 1])
        if winner == cheapest[node] and winner != pair:
            break
        cheapest[node] = winner
        node >>= 1


@inlined
def _remove(merger: Merger, pair: int) -> None:
    merger.region_at[2 * pair] = merger.region_at[2 * pair + 1] = GONE
    set_cost(merger, pair, np.inf)


@inlined
def cheapest_pair(merger: Merger, areas: np.ndarray) -> tuple[int, int, int]:
    """The pair to merge next, its larger region and its smaller one."""
    pair = merger.cheapest[1]
    first, second = merger.region_at[2 * pair], merger.region_at[2 * pair + 1]
    return (pair, first, second) if areas[first] >= areas[second] else (pair, second, first)


@inlined
def join(merger: Merger, pair: int, kept: int, absorbed: int) -> int:
    """Give `absorbed`'s neighbours to `kept`. Returns how many ends `merger.around` now lists."""
    _remove(merger, pair)
    merger.absorbed_by[absorbed] = kept
    listed = 0
    for region in (kept, absorbed):
        end = merger.first_end[region]
        while end != GONE:
            neighbour = neighbour_at(merger, end)
            if neighbour != GONE:
                twin = merger.end_towards[neighbour]
                if twin == GONE:
                    merger.region_at[end], merger.end_towards[neighbour] = kept, end
                    merger.changed[pair_of(end)] = region == absorbed
                    merger.around[listed] = end
                    listed += 1
                else:
                    for part in (LENGTH, STRENGTH):
                        merger.borders[pair_of(twin), part] += merger.borders[pair_of(end), part]
                    merger.changed[pair_of(twin)] = True
                    _remove(merger, pair_of(end))
            end = merger.next_end[end]
    merger.first_end[kept] = GONE
    for index in range(listed):
        end = merger.around[index]
        merger.end_towards[neighbour_at(merger, end)] = GONE
        merger.next_end[end], merger.first_end[kept] = merger.first_end[kept], end
    return listed


@inlined
def root_of(parents: np.ndarray, item: int) -> int:
    """Follow links to the item that is its own parent, and halve the way for the next time."""
    while parents[item] != item:
        parents[item] = parents[parents[item]]
        item = parents[item]
    return item


@kernel
def number_groups(leads_to: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Follow int32 links until GONE. Returns each item's group and each group's last item."""
    group = np.full(len(leads_to), GONE, np.int32)
    roots = np.empty(len(leads_to), np.int32)
    count = 0
    for start in range(len(leads_to)):
        item = start
        while group[item] == GONE and leads_to[item] != GONE:
            item = leads_to[item]
        if group[item] == GONE:
            group[item], roots[count] = count, item
            count += 1
        found, item = group[item], start
        while group[item] == GONE:
            group[item], item = found, leads_to[item]
    return group, roots[:count]
