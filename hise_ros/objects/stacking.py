"""What rests on what."""

from __future__ import annotations

import numpy as np

from hise_ros.objects import standing
from hise_ros.objects.solids import Solids

# An underside is hidden, so one thing rests on another if some of its points are over the other's
# box: within this distance in metres, at least this steeply, and clear of it by the noise.
MAX_GAP, MIN_STEEPNESS, MIN_OVER = 0.05, 0.8, 4
# The edges of an underside, in units of its sides, are where a leaning thing touches.
RIM = np.array([(x, y) for x in (-1, -0.7, 0.7, 1) for y in (-1, -0.5, 0.5, 1)]) * 0.45
SAMPLES = np.s_[::3]
# So does a thing whose centre is in a box this many times as large, like an apple in a bowl.
CONTAINER = 2.0


def rests_on(solids: Solids) -> np.ndarray:
    """bool (N, N), true where the row's object rests on the column's."""
    boxes, count = solids.boxes, len(solids.is_support)
    resting = np.zeros((count, count), bool)
    reach = np.linalg.norm(boxes.sizes, axis=1) / 2
    apart = np.linalg.norm(boxes.centres[:, None] - boxes.centres, axis=2)
    near = (apart < reach[:, None] + reach + MAX_GAP) & ~solids.is_support[:, None]
    upper, lower = np.nonzero(near & ~np.eye(count, dtype=bool))
    if solids.survey.up is None or not len(upper):
        return resting

    seen = np.where(solids.has_points[:, None, None], solids.points[:, SAMPLES], np.nan)
    rim = standing.undersides(boxes, RIM)
    points = np.hstack([boxes.centres[:, None], standing.undersides(boxes), rim, seen])
    below = boxes.take(lower)
    local = (points[upper] - below.centres[:, None]) @ below.rotations
    halves = below.sizes[:, None] / 2
    outside = local - np.clip(local, -halves, halves)
    gaps = np.sqrt(np.einsum("npc,npc->np", outside, outside))
    rises = np.einsum("npc,nc->np", outside, below.rotations[:, 2])
    over = (
        (gaps < MAX_GAP) & (rises > MIN_STEEPNESS * gaps) & (rises > 2 * solids.noise[lower, None])
    )
    # An underside that was grown down onto a box touches it.
    feet = np.s_[:, 1 : 1 + len(standing.UNDERSIDE)]
    on_top = (gaps[feet] < standing.SNAP) & (local[feet][..., 2] > halves[..., 2] / 2)
    on_top &= (np.abs(local[feet][..., :2]) < halves[..., :2]).all(axis=2)
    bottoms, volumes = boxes.centres[:, 2] - boxes.half_heights, boxes.sizes.prod(axis=1)
    on_top = on_top.any(axis=1) & (bottoms[upper] > bottoms[lower] + 2 * solids.noise[lower])
    within = (gaps[:, 0] == 0) & (CONTAINER * volumes[upper] < volumes[lower])
    resting[upper, lower] = (np.count_nonzero(over, axis=1) >= MIN_OVER) | on_top | within
    # Of two that each reach over the other, the higher is on top.
    return resting & ~(resting.T & (boxes.centres[:, None, 2] < boxes.centres[:, 2]))


def stands_on(solids: Solids) -> np.ndarray:
    """(N,): the place among the supports of the one that each box touches, or -1."""
    drops = standing.drops_to_supports(solids.boxes, solids.supports.values(), solids.noise)
    enough = (standing.SNAP + solids.noise)[:, None]
    touched = np.hstack([enough, drops]).argmin(axis=1) - 1
    return np.where(solids.is_support, -1, touched)
