"""Boxes that reach down to what they stand on, in the survey's level frame."""

from __future__ import annotations

from collections.abc import Iterable

import numpy as np

from hise_ros.objects.cuboids import Cuboids
from hise_ros.objects.supports import Support
from hise_ros.objects.survey import Survey

# In metres. A gap up to SNAP and the noise is closed at once. A longer one must be out of sight,
# and at most MAX_REACH, or this many times the box's longest side.
# A tilted box grows only if one face is all that was seen, and then by its longest side at most.
SNAP, MAX_REACH, MAX_GROWTH = 0.012, 0.4, 4.0
# A box thicker than the first has shown a side, which ends where another thing is within the second
# under it. That takes this many of the other's points.
FACE_ONLY, JUST_UNDER, MIN_TOUCHING = 0.008, 0.025, 3
# A box may overhang its support's outline by this much, in metres, and its own length.
OVERHANG = 0.1
# Where lines are dropped from a box's underside, in units of its sides.
UNDERSIDE = np.array([(0, 0), (-1, -1), (-1, 1), (1, -1), (1, 1)]) * 0.25
# The stops along a drop at which it must be hidden.
STOPS = np.linspace(0.2, 0.8, 5)


def drops_to_supports(boxes: Cuboids, supports: Iterable[Support], noise: np.ndarray) -> np.ndarray:
    """(N, supports): how far each box can grow down its own z before it touches each, or inf."""
    margins, bottoms = OVERHANG + boxes.sizes[:, 0], boxes.centres[:, 2] - boxes.half_heights
    drops = [np.empty((len(noise), 0))]
    for support in supports:
        gaps = bottoms - support.height_at(boxes.centres)
        below = support.covers(boxes.centres, margins) & (gaps > -SNAP - noise)
        drops.append(np.where(below, gaps / boxes.rotations[:, 2, 2], np.inf))
    return np.column_stack(drops)


def may_grow(boxes: Cuboids, drops: np.ndarray, survey: Survey, noise: np.ndarray) -> np.ndarray:
    """Whether each box could reach this far down without the camera's having seen past it."""
    tilted = boxes.rotations[:, 2, 2] < 1 - 1e-6
    growth = np.where(tilted, boxes.sizes[:, 2] < FACE_ONLY + 2 * noise, MAX_GROWTH)
    limits = np.minimum(growth * boxes.sizes.max(axis=1), MAX_REACH)
    possible = drops < limits
    depths = boxes.sizes[:, 2:] / 2 + np.where(possible, drops, 0)[:, None] * STOPS
    stops = boxes.centres[:, None] - depths[..., None] * boxes.rotations[:, None, :, 2]
    clearance = survey.clearance(stops @ survey.levelling.T)
    return possible & ~(clearance > -noise[:, None] / 2).any(axis=1)


def drops_to_points(boxes: Cuboids, points: np.ndarray, noise: np.ndarray) -> np.ndarray:
    """For a box whose side was seen, how far it is down to (n, 3) points just under it, or inf."""
    local = points @ boxes.rotations - boxes.centres[:, None] @ boxes.rotations
    halves, noise = boxes.sizes[:, None] / 2, noise[:, None]
    under = -local[..., 2] - halves[..., 2]
    within = np.abs(local[..., 0]) < halves[..., 0] + 2 * noise
    within &= np.abs(local[..., 1]) < halves[..., 1] + 2 * noise
    within &= (under > 2 * noise) & (under < JUST_UNDER)
    touching = np.count_nonzero(within, axis=1)
    ends = (touching >= MIN_TOUCHING) & (boxes.sizes[:, 2] > FACE_ONLY + 2 * noise[:, 0])
    return np.where(ends, (within * under).sum(axis=1) / np.maximum(touching, 1), np.inf)


def undersides(boxes: Cuboids, places: np.ndarray = UNDERSIDE) -> np.ndarray:
    """(N, places, 3): points on the bottom of each box."""
    feet = np.column_stack([places, np.full(len(places), -0.5)]) * boxes.sizes[:, None]
    return boxes.centres[:, None] + feet @ boxes.rotations.transpose(0, 2, 1)


def drops_to_boxes(boxes: Cuboids, others: Cuboids, noise: np.ndarray) -> np.ndarray:
    """(N, M): how far each box can grow down its own z before it meets each of the others."""
    local = (undersides(boxes)[:, None] - others.centres[:, None]) @ others.rotations
    steps = -(boxes.rotations[:, None, None, :, 2] @ others.rotations) + 1e-9
    # A thing seen face on has a thin box, so the sides are padded.
    halves = (others.sizes / 2 + (SNAP / 2, SNAP / 2, 0))[:, None]
    ends = (np.stack([-halves, halves])[:, None] - local) / steps
    enter, leave = ends.min(axis=0).max(axis=-1), ends.max(axis=0).min(axis=-1)
    hits = np.where((enter < leave) & (leave > noise[:, None, None]), enter.clip(0), np.inf)
    return hits.min(axis=-1)


def grown(boxes: Cuboids, drops: np.ndarray, least: float) -> Cuboids:
    """A negative drop takes off what noise put under the support."""
    sizes = boxes.sizes.copy()
    sizes[:, 2] = np.maximum(sizes[:, 2] + drops, least)
    lowered = drops - (sizes[:, 2] - boxes.sizes[:, 2]) / 2
    return Cuboids(
        boxes.centres - lowered[:, None] * boxes.rotations[..., 2], sizes, boxes.rotations
    )
