"""The distinct regions that the tree's branches made."""

from __future__ import annotations

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from hise_ros.hise.tree import COST, FIRST_CHILD, PARENT, SECOND_CHILD, SHARE, Merges
from hise_ros.runtime.compiled import inlined, kernel
from hise_ros.vision.graph import LENGTH, STRENGTH

# The columns of `Pool.history`. Means are over the paths that hold the region.
HISTORY = (
    *("path_share", "birth_cost", "birth_edge"),
    *("death_cost", "death_edge", "death_growth"),
)
PATH_SHARE, BIRTH_COST, BIRTH_EDGE, DEATH_COST, DEATH_EDGE, DEATH_GROWTH = range(len(HISTORY))


class Pool(NamedTuple):
    """The S superpixels and then M unions, as `vision.dendrogram` reads them.

    children: int32 (M, 2). inner_borders: float32 (S + M, 2), all the borders inside a region.
    history: float32 (S + M, 6), how each region came about and how it ended.
    """

    children: np.ndarray
    inner_borders: np.ndarray
    history: np.ndarray


def gather(nodes: Sequence[Merges], areas: np.ndarray) -> Pool:
    """Pool the merges of a depth-first list of nodes. `areas` are the superpixels'."""
    ids, notes = (np.concatenate(column) for column in zip(*nodes, strict=True))
    pool = _gather(ids, notes, areas)
    pool.history[:, PATH_SHARE + 1 :] /= pool.history[:, PATH_SHARE, None]
    return pool


@inlined
def _scramble(number: int) -> np.uint64:
    """A well-mixed 64-bit key (the SplitMix64 finaliser)."""
    key = np.uint64(number + 1) * np.uint64(0x9E3779B97F4A7C15)
    key = (key ^ (key >> np.uint64(30))) * np.uint64(0xBF58476D1CE4E5B9)
    key = (key ^ (key >> np.uint64(27))) * np.uint64(0x94D049BB133111EB)
    return key ^ (key >> np.uint64(31))


@kernel
def _gather(ids: np.ndarray, notes: np.ndarray, superpixel_areas: np.ndarray) -> Pool:
    count = len(superpixel_areas)
    capacity = count + len(ids)
    children = np.empty((len(ids), 2), np.int32)
    inner = np.zeros((capacity, 2), np.float32)
    history = np.zeros((capacity, len(HISTORY)), np.float32)
    # A region's key is the sum of its superpixels' keys, so equal sets meet whatever their route.
    keys, areas = np.empty(capacity, np.uint64), np.empty(capacity, np.float32)
    slots = np.full(2 * capacity + 1, -1, np.int32)
    # Ids are unique along one path only. Depth-first order keeps this map true for the current one.
    in_pool = np.empty(2 * count, np.int32)
    for region in range(count):
        keys[region], areas[region] = _scramble(region), superpixel_areas[region]
        in_pool[region], history[region, PATH_SHARE] = region, 1

    found = count
    for merge in range(len(ids)):
        first, second = in_pool[ids[merge, FIRST_CHILD]], in_pool[ids[merge, SECOND_CHILD]]
        key = keys[first] + keys[second]
        slot = np.int64(key % np.uint64(len(slots)))
        while slots[slot] >= 0 and keys[slots[slot]] != key:
            slot = (slot + 1) % len(slots)
        if slots[slot] < 0:
            slots[slot], keys[found], areas[found] = found, key, areas[first] + areas[second]
            children[found - count, 0], children[found - count, 1] = first, second
            for column in (LENGTH, STRENGTH):
                inner[found, column] = (
                    inner[first, column] + inner[second, column] + notes[merge, column]
                )
            found += 1
        region = in_pool[ids[merge, PARENT]] = slots[slot]

        share, cost = notes[merge, SHARE], notes[merge, COST]
        edge = notes[merge, STRENGTH] / notes[merge, LENGTH]
        history[region, PATH_SHARE] += share
        history[region, BIRTH_COST] += share * cost
        history[region, BIRTH_EDGE] += share * edge
        for child in (first, second):
            history[child, DEATH_COST] += share * cost
            history[child, DEATH_EDGE] += share * edge
            history[child, DEATH_GROWTH] += share * (1 - areas[child] / areas[region])
    return Pool(children[: found - count], inner[:found], history[:found])
