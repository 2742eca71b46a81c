"""Telling bare tables, floors and bins from the things on them, superpixel by superpixel."""

from __future__ import annotations

import numpy as np

from hise_ros.objects.bins import on_bin_walls
from hise_ros.objects.survey import Survey, superpixel_kinds
from hise_ros.vision.graph import LENGTH, STRENGTH, Graph, adjacency, overlap_table, region_sums
from hise_ros.vision.proposals import Proposals
from hise_ros.vision.truth import Kind

# A superpixel is on a plane, and a mask is flat, with this share of its measured pixels there.
ON_PLANE, FLAT = 0.6, 0.6
# A level plane with less of the image than this is only the top of something.
MIN_GROUND_SHARE = 0.004
# A flat mask is bare if its edge against the rest of its plane is weaker than this on average,
# or if higher things make up SUNKEN of its outline and lower ones less than MAX_DROP.
MIN_EDGE, SUNKEN, MAX_DROP = 0.25, 0.35, 0.2
# That is, unless it is surely a thing, and its outline squared is at most this times its area.
COMPACT = 55
# Its edge is judged if this much of its outline is in its plane. With ISLAND it lies on the plane.
MIN_FLUSH, ISLAND = 0.1, 0.6
# In metres: a level slab this wide is a table, and a thing this tall stands clear of the ground.
SLAB_WIDTH, TALL = 0.45, 0.03
# What the network is this sure of stays with its thing.
SURE_THING = 0.9
# In square metres, the most of a tall thing and of a low one that can be flat on the ground.
MAX_FOOT, MAX_FLAT_PART = 0.02, 0.08
# A mask is the bin if this much of it is wall, or MIN_WALL is and the ground makes up the rest.
MOSTLY_WALL, MIN_WALL, MOSTLY_BIN = 0.6, 0.2, 0.7
# With more than this share of the rest below a plane, the plane is the thing's own top.
MAX_BELOW = 0.3
# With less of a mask than this off a plane, that is only the rim of a flat thing.
MIN_BODY = 0.25
EVERY_OTHER = np.s_[::2, ::2]


def _graph_of(proposals: Proposals) -> Graph:
    """The superpixels' borders. Without the network's edges, every border is a strong one."""
    if proposals.evidence is not None:
        return proposals.evidence.superpixels.graph
    labels = np.ascontiguousarray(proposals.grid_labels, np.int32)
    return adjacency(labels, proposals.membership.shape[1], np.ones(labels.shape, np.float32))


class Background:
    """A mask is a row of a membership, bool (S,).

    ground: (S,), the label of the level plane that each superpixel lies on, or 0.
    """

    def __init__(self, survey: Survey, proposals: Proposals) -> None:
        self._survey, self._graph = survey, _graph_of(proposals)
        self._kinds, count = superpixel_kinds(proposals), proposals.membership.shape[1]
        if proposals.evidence is None:
            self.areas = np.bincount(proposals.grid_labels.ravel(), minlength=count)
        else:
            self.areas = proposals.evidence.superpixels.areas
        labels = np.ascontiguousarray(survey.superpixels[EVERY_OTHER], np.int32)
        points = survey.grid.points(EVERY_OTHER)
        measured = points[..., 2] > 0
        self._counts = np.bincount(labels[measured], minlength=count).astype(np.float32)
        self._centres = region_sums(labels, count, points) / np.maximum(self._counts, 1)[:, None]
        is_ground = survey.is_level & (np.append(0, survey.planes.shares) > MIN_GROUND_SHARE)
        shared = overlap_table(labels, count, survey.planes.labels[EVERY_OTHER])
        shared[:, 0] = 0
        on_plane = shared.argmax(axis=1) * (shared.max(axis=1) > ON_PLANE * self._counts)
        self.ground = on_plane * is_ground[on_plane]
        self._pixels = labels.size
        self._on_bin = on_bin_walls(
            survey.planes, survey.levelling[:, 2], self._centres, on_plane, self._counts
        )
        if proposals.evidence is not None:
            self._on_bin &= self._kinds[:, Kind.THING] < SURE_THING

    def judge(self, mask: np.ndarray) -> tuple[bool, bool]:
        """Whether a mask is a bare piece of a surface, and whether it is a table or a bin."""
        members = np.flatnonzero(mask)
        counts = self._counts[members]
        total = max(counts.sum(), 1)
        on_grounds = np.bincount(self.ground[members], counts, 2)
        wall, label = counts @ self._on_bin[members] / total, int(on_grounds[1:].argmax()) + 1
        with_ground = wall + 1 - on_grounds[0] / total
        if wall > MOSTLY_WALL or (wall > MIN_WALL and with_ground > MOSTLY_BIN):
            return False, True
        if on_grounds[label] <= FLAT * total:
            return False, False
        piece, table = self._judge_flat(mask, label)
        whole_table = table and 2 * on_grounds[label] > self._counts @ (self.ground == label)
        return (piece or table) and not whole_table, whole_table

    def _judge_flat(self, mask: np.ndarray, label: int) -> tuple[bool, bool]:
        """Whether it is part of a bare surface, and whether it is like a table."""
        outside, lengths, strengths = self._outline(mask)
        centres, flush = self._centres[outside], self.ground[outside] == label
        steps = self._survey.heights(centres, label) * (~flush & (centres[:, 2] > 0))
        tolerance = self._survey.planes.tolerance(label - 1, centres[:, 2])
        whole, in_plane = max(lengths.sum(), 1), lengths @ flush
        faint = in_plane > MIN_FLUSH * whole and strengths @ flush < MIN_EDGE * in_plane
        weights = mask * self._counts
        thing = weights @ self._kinds[:, Kind.THING] / weights.sum()
        wide = self._area(mask, label) > SLAB_WIDTH**2
        if in_plane > ISLAND * whole:
            return faint and thing < SURE_THING, wide
        higher, lower = lengths @ (steps > tolerance), lengths @ (steps < -tolerance)
        sunken = higher > SUNKEN * whole and lower < MAX_DROP * whole
        ragged = whole**2 > COMPACT * (mask @ self.areas)
        piece = (faint or sunken) and (ragged or thing < SURE_THING)
        return piece, thing < 0.5 or wide

    def joined_share(self, mask: np.ndarray, around: np.ndarray) -> float:
        """How much of a mask's outline meets these superpixels, other than by standing on them."""
        outside, lengths, _ = self._outline(mask)
        weights, grounds = mask * self._counts, self.ground[outside]
        joined = around[outside]
        if grounds.any() and weights.any():
            middle = weights @ self._centres / weights.sum()
            tolerance = self._survey.planes.tolerance(grounds - 1, middle[2])
            joined &= (grounds == 0) | (self._survey.heights(middle, grounds) < tolerance)
        return float(lengths @ joined / max(lengths.sum(), 1))

    def _outline(self, mask: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """For each border around a mask: the superpixel outside, its length and its strength."""
        inside = mask.take(self._graph.pairs)
        outline = np.flatnonzero(inside[:, 0] != inside[:, 1])
        borders = self._graph.borders[outline]
        outside = self._graph.pairs[outline, inside[outline, 0].view(np.uint8)]
        return outside, borders[:, LENGTH], borders[:, STRENGTH]

    def taken_in(self, owners: np.ndarray) -> np.ndarray:
        """The superpixels that are the ground beside or under the objects that own them."""
        taken, on_ground = np.zeros(len(owners), bool), (owners > 0) & (self.ground > 0)
        thing = self._kinds[:, Kind.THING]
        for owner, label in set(zip(owners[on_ground], self.ground[on_ground], strict=True)):
            mask = owners == owner
            part = mask & (self.ground == label)
            body = mask & ~part & (self._counts > 0)
            weights = self._counts[body]
            if weights.sum() <= MIN_BODY * (self._counts @ mask):
                continue
            heights = self._survey.heights(self._centres[body], label)
            if weights @ (heights < 0) > MAX_BELOW * weights.sum():
                continue
            tall = weights @ heights > TALL * weights.sum()
            large = self._area(part, label) > (MAX_FOOT if tall else MAX_FLAT_PART)
            taken |= part & ((thing < (SURE_THING if tall else 0.5)) | large)
        return taken

    def _area(self, mask: np.ndarray, label: int) -> float:
        """In square metres, of the part of a mask that is on a plane."""
        on_plane, survey = np.flatnonzero(mask & (self.ground == label)), self._survey
        pixel = survey.depth.size / self._pixels / (survey.camera.fx * survey.camera.fy)
        cubes = self._counts[on_plane] @ self._centres[on_plane, 2] ** 3
        return float(pixel * cubes / survey.planes.distances[label - 1])
