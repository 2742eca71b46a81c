"""From disjoint masks to what they hold in 3D."""

from __future__ import annotations

from collections.abc import Callable
from functools import cached_property

import cv2
import numpy as np

from hise_ros.objects import standing
from hise_ros.objects.cleaning import RIM, own_cloud, own_pixels, sample_points
from hise_ros.objects.clear_things import from_outline
from hise_ros.objects.cuboids import MIN_SIDE, Cuboids, fit_cuboids
from hise_ros.objects.depth_grid import DepthGrid
from hise_ros.objects.labels import looked_up
from hise_ros.objects.planes import MAX_PLANES
from hise_ros.objects.supports import Support, find_supports
from hise_ros.objects.survey import Survey
from hise_ros.vision.frame import resize_nearest
from hise_ros.vision.geometry import pixel_rays
from hise_ros.vision.graph import overlap_table

# With this share of its measured pixels on a support, an object is flat, and they are its own.
FLAT = 0.6
# A support is the top of an object that holds this share of it.
OWN_TOP = 0.5
# Depth may have missed an object if less than this share of its mask is above the support. It
# surely has with this share of holes, and with this share there is no box but from the outline.
MAX_RAISED, HOLED, MOSTLY_HOLES = 0.15, 0.25, 0.7
MIN_OUTLINED_PIXELS = 60
# A point may lie this far outside its box, in metres, besides the noise.
BOX_MARGIN = 0.003


class Solids:
    """labels: uint16 from 0 to N on the depth grid. is_support: (N,), for tables and the like.

    `supports` and `boxes` are in the survey's level frame.
    supports, surroundings: the frame's supports and objects, if `labels` holds a prompted mask.
    """

    def __init__(
        self,
        survey: Survey,
        labels: np.ndarray,
        is_support: np.ndarray,
        supports: dict[int, Support] | None = None,
        surroundings: Callable[[], Solids] | None = None,
    ) -> None:
        self.survey, self.labels, self.is_support = survey, labels, is_support
        count, grid, noise = len(is_support), survey.grid, survey.planes.noise
        numbers = np.arange(count + 1, dtype=np.uint16) * np.append(False, ~is_support)
        things = looked_up(numbers, labels)
        self.supports = find_supports(survey, things, count) if supports is None else supports
        self._on_ground = self._ground_pixels(things)
        self._window = _around(labels > 0)
        self.own = np.zeros_like(labels)
        depth, masks = np.ascontiguousarray(grid.depth[self._window]), self._off_the_ground(things)
        self.own[self._window] = own_pixels(depth, masks, count, noise)
        points = sample_points(grid, self.own, count, noise)
        self.noise = survey.noise_at(points[..., 2].mean(axis=1))
        self.points = points @ survey.levelling.astype(np.float32)
        self.boxes, measured = Cuboids.unknown(count), np.flatnonzero(np.isfinite(self.noise))
        if len(measured):
            self.boxes.put(measured, fit_cuboids(self.points[measured], self.noise[measured]))
        self.has_points = np.isfinite(self.noise)
        self._place_clear_things()
        if survey.up is not None:
            self._stand(np.flatnonzero(self.has_points & ~is_support), surroundings)

    def _ground_pixels(self, things: np.ndarray) -> np.ndarray:
        """uint8, 1 on the supports. A support that is mostly one thing's top is not its ground."""
        planes, is_ground = self.survey.planes.labels, np.zeros(256, np.uint8)
        is_ground[list(self.supports)] = 1
        on_ground = cv2.LUT(planes, is_ground)
        shared = overlap_table(planes[::4, ::4], MAX_PLANES + 1, things[::4, ::4])
        for label in self.supports:
            areas = shared[label]
            if areas[1:].max(initial=0) > OWN_TOP * areas.sum():
                on_ground &= (planes != label) | (things != areas[1:].argmax() + 1)
        return on_ground

    @cached_property
    def _areas(self) -> np.ndarray:
        """(N, 3): each mask's holes, other pixels off the ground, and pixels on it."""
        window = tuple(slice(each.start, each.stop, 2) for each in self._window)
        classes = (self.survey.grid.depth[window] > 0) + self._on_ground[window]
        table = np.zeros((len(self.is_support) + 1, 3))
        shared = overlap_table(self.labels[window], len(table), classes)
        table[:, : shared.shape[1]] = shared
        return table[1:]

    def _off_the_ground(self, things: np.ndarray) -> np.ndarray:
        """The labels, less the ground that runs into the masks of things that rise from it."""
        _, raised, on_ground = self._areas.T
        rises = (on_ground < FLAT * (raised + on_ground)) & (on_ground > 0) & ~self.is_support
        labels = np.ascontiguousarray(self.labels[self._window])
        if not rises.any():
            return labels
        # The middle of a plate is as low as the table, but is not joined to it.
        count, pieces = cv2.connectedComponents(self._on_ground[self._window], connectivity=4)
        is_open = np.zeros(count, np.uint16)
        is_open[pieces[::2, ::2][things[self._window][::2, ::2] == 0]] = True
        is_open[0] = False
        rising = looked_up(np.append(0, rises).astype(np.uint16), labels)
        return labels * (1 - looked_up(is_open, pieces) * rising)

    def _place_clear_things(self) -> None:
        areas, survey = self._areas.sum(axis=1), self.survey
        doubtful = (4 * areas > MIN_OUTLINED_PIXELS) & ~self.is_support & bool(self.supports)
        low = self._areas[:, 1] < MAX_RAISED * areas
        for row in np.flatnonzero(doubtful & low):
            window = _around(self.labels == row + 1)
            mask, near = self.labels[window] == row + 1, np.ones((5, 5), np.uint8)
            around = cv2.dilate(mask.view(np.uint8), near) & self._on_ground[window]
            grounds = np.bincount(survey.planes.labels[window][around > 0])
            if not grounds.any():
                continue
            rays = survey.grid.rays(window)[mask] @ survey.levelling
            support = max(
                (self.supports[label] for label in np.flatnonzero(grounds >= grounds.max() / 4)),
                key=lambda each: each.outline[:, 2].mean(),
            )
            holes = self._areas[row, 0] / areas[row]
            foot = rays[(rays[:, 2] / np.linalg.norm(rays, axis=1)).argmin()]
            ground = foot[2] * (support.outline[0] @ support.normal) / (foot @ support.normal)
            box = from_outline(rays, ground, holes > HOLED)
            if box or holes > MOSTLY_HOLES:
                self.boxes.put(row, box or Cuboids.unknown(1).take(0))
                self.has_points[row] = False
                self.noise[row] = survey.noise_at(np.linalg.norm(self.boxes.centres[row]))

    def _stand(self, rows: np.ndarray, surroundings: Callable[[], Solids] | None) -> None:
        boxes, noise = self.boxes.take(rows), self.noise[rows]
        drops = standing.drops_to_supports(boxes, self.supports.values(), noise)
        drops = drops.min(axis=1, initial=np.inf)
        afloat = np.flatnonzero(drops > standing.SNAP + noise)
        growth = np.where(drops > standing.SNAP + noise, 0, drops)
        if len(afloat):
            floating, noise, others = boxes.take(afloat), noise[afloat], self
            is_other = ~self.is_support & (rows[afloat, None] != np.arange(len(self.is_support)))
            if surroundings:
                others = surroundings()
                is_other = ~others.is_support & others.apart_from(self.labels > 0)
            stops = np.where(
                is_other, standing.drops_to_boxes(floating, others.boxes, noise), np.inf
            )
            reach = np.minimum(drops[afloat], stops.min(axis=1, initial=np.inf))
            grows = np.flatnonzero(standing.may_grow(floating, reach, self.survey, noise))
            points = others.points[others.has_points, ::3].reshape(-1, 3)
            ends = standing.drops_to_points(floating.take(grows), points, noise[grows])
            growth[afloat[grows]] = np.minimum(reach[grows], ends)
        self.boxes.put(rows, standing.grown(boxes, growth, MIN_SIDE))

    def apart_from(self, mask: np.ndarray) -> np.ndarray:
        """Which objects lie mostly outside a mask on the depth grid."""
        count = len(self.is_support) + 1
        inside = np.bincount(self.labels[::2, ::2][mask[::2, ::2]], minlength=count)
        return 2 * inside[1:] < self._areas.sum(axis=1)

    def cloud(
        self, color: np.ndarray, labels: np.ndarray, rows: np.ndarray, names: np.ndarray
    ) -> np.ndarray:
        """`own_cloud` for full-size `labels` that count these rows, in the frame of the results."""
        survey, (height, width) = self.survey, self.survey.depth.shape
        centres, sizes, rotations = self.boxes
        halves = sizes / 2 + BOX_MARGIN + 2 * self.noise[:, None]
        axes = (survey.levelling @ rotations).transpose(0, 2, 1)
        shifts = -np.einsum("nij,ni->nj", rotations, centres)
        into_boxes = np.dstack([axes, shifts]) / halves[..., None]
        into_boxes[~self.has_points] = (0, 0, 0, 2)
        if labels.shape != survey.depth.shape:
            labels = resize_nearest(labels, width, height)
        return own_cloud(
            DepthGrid(survey.depth, *pixel_rays(survey.camera, width, height)),
            color,
            labels,
            survey.grid.depth,
            self.own,
            rows + 1,
            names.astype(np.uint32),
            np.ascontiguousarray(into_boxes[rows], np.float32),
            np.ascontiguousarray(np.eye(4) if survey.pose is None else survey.pose, np.float32),
            survey.planes.noise,
        )


def _around(masks: np.ndarray) -> tuple[slice, slice]:
    """The part of the grid that holds every mask, and some of the background's core."""
    x, y, width, height = cv2.boundingRect(masks.view(np.uint8))
    margin = 2 * RIM + 2
    return np.s_[max(y - margin, 0) : y + height + margin, max(x - margin, 0) : x + width + margin]
