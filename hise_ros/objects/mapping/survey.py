"""What a frame shows where each entry's points should be."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from hise_ros.objects.mapping.glance import (
    MAX_RANGE,
    Glance,
    Images,
    Point,
    Samples,
    into_box,
    is_inside,
    out_of_box,
    placements,
    point_at,
)
from hise_ros.objects.mapping.store import POINTS, SOLID, Clouds
from hise_ros.runtime.compiled import inlined, kernel

# Poses and depth may be off by this many metres, and by this share of the distance.
SLACK, SLACK_PER_METRE = 0.008, 0.012
MIN_RANGE = 0.1
SURVEYED_POINTS = 48
# Only the nearest entries in view are surveyed, which bounds the time of an update.
MAX_SURVEYED = 400
# The colour around an entry is read this far out, as a share of its width in the image.
SURROUND_GAP = 0.3

# What lies at a point's pixel: nothing, as it is out of view; no depth; something in front of the
# point; a surface at the point; something behind it.
OUT_OF_VIEW, HOLE, HIDDEN, SURFACE, SEEN_THROUGH = range(5)


class Survey(NamedTuple):
    """For E entries and D detections.

    verdicts: (E, 5), how many surveyed points had each verdict.
    on: (E, D), how many are part of each detection, at its surface or behind it.
    inside: (E, D), the share of each detection's points in the entry's box, where `on` is not 0.
    remembered, shown: (E, 3), the mean colour of the points that are not hidden, and of their
    pixels. surround: (E, 3), the colour around them.
    """

    verdicts: np.ndarray
    on: np.ndarray
    on_surface: np.ndarray
    inside: np.ndarray
    remembered: np.ndarray
    shown: np.ndarray
    surround: np.ndarray


def slack_at(distance: np.ndarray) -> np.ndarray:
    return SLACK + SLACK_PER_METRE * distance


def rows_in_view(entries: np.ndarray, images: Images, pose: np.ndarray) -> np.ndarray:
    """The entries whose bounding spheres reach into the image, nearest first."""
    x, y, z = ((entries["centre"] - pose[:3, 3]) @ pose[:3, :3]).T
    radii = np.sqrt(np.einsum("ij,ij->i", entries["size"], entries["size"])) / 2
    (fx, fy, cx, cy), (height, width) = images.lens, images.depth.shape
    seen = (entries["sightings"] > 0) & (z + radii > MIN_RANGE) & (z - radii < MAX_RANGE)
    for across, focal, centre, pixels in ((x, fx, cx, width), (y, fy, cy, height)):
        for sign, slope in ((-1, centre / focal), (1, (pixels - centre) / focal)):
            seen &= sign * across - slope * z < radii * np.hypot(1, slope)
    rows = np.flatnonzero(seen)
    return rows[np.argsort(z[rows], kind="stable")[:MAX_SURVEYED]]


def take_survey(
    glance: Glance,
    samples: Samples,
    clouds: Clouds,
    rows: np.ndarray,
    placed: np.ndarray,
    halves: np.ndarray,
) -> Survey:
    """`placed` and `halves` are the boxes of the entries in `rows`, in the camera's frame."""
    pairs = len(rows), len(glance.detections)
    survey = Survey(
        np.zeros((len(rows), 5)),
        *(np.zeros(pairs) for _ in range(3)),
        *(np.zeros((len(rows), 3)) for _ in range(3)),
    )
    detected = placements(glance.detections), glance.detections["size"] / 2
    _survey_points(glance.images, *detected, clouds, rows, placed, survey)
    _survey_samples(samples, placed, halves, survey)
    return survey


@kernel
def _survey_points(
    images: Images,
    detected: np.ndarray,
    detected_halves: np.ndarray,
    clouds: Clouds,
    rows: np.ndarray,
    placed: np.ndarray,
    survey: Survey,
) -> None:
    for entry, row in enumerate(rows):
        solid = 0
        for slot in range(POINTS):
            solid += clouds.weights[row, slot] >= SOLID
        credit, uncovered, bounds = 0, 0, (1 << 20, 1 << 20, 0, 0)
        for slot in range(POINTS):
            if clouds.weights[row, slot] < SOLID:
                continue
            credit += SURVEYED_POINTS
            if credit < solid:
                continue
            credit %= solid
            point = out_of_box(placed, entry, point_at(clouds.positions, row, slot))
            x, y, verdict, label = judge(images, detected, detected_halves, point, 1.0)
            survey.verdicts[entry, verdict if verdict != HIDDEN or not label else SURFACE] += 1
            if label:
                survey.on[entry, label - 1] += 1
                survey.on_surface[entry, label - 1] += verdict != HIDDEN
            if verdict not in (OUT_OF_VIEW, HIDDEN):
                uncovered += 1
                bounds = min(bounds[0], x), min(bounds[1], y), max(bounds[2], x), max(bounds[3], y)
                for channel in range(3):
                    survey.remembered[entry, channel] += clouds.colors[row, slot, channel]
                    survey.shown[entry, channel] += images.color[y, x, channel]
        for channel in range(3 if uncovered else 0):
            survey.remembered[entry, channel] /= uncovered
            survey.shown[entry, channel] /= uncovered
            survey.surround[entry, channel] = _mean_around(images.color, bounds, channel)


@kernel
def _survey_samples(
    samples: Samples, placed: np.ndarray, halves: np.ndarray, survey: Survey
) -> None:
    for entry in range(len(placed)):
        margin = 1.5 * (SLACK + SLACK_PER_METRE * placed[entry, 2, 3])
        for index in range(len(samples.counts)):
            for slot in range(samples.counts[index] if survey.on[entry, index] else 0):
                local = into_box(placed, entry, point_at(samples.positions, index, slot))
                if is_inside(local, halves, entry, margin):
                    survey.inside[entry, index] += 1 / samples.counts[index]


@inlined
def judge(
    images: Images, detected: np.ndarray, halves: np.ndarray, point: Point, reach: float
) -> tuple[int, int, int, int]:
    """A point's pixel, its verdict, and the label of the detection that it is part of, or 0.

    The pixels that are `reach` times the slack to each side also count, since the pose is noisy.
    """
    height, width = images.depth.shape
    z = point[2]
    if not MIN_RANGE < z < MAX_RANGE:
        return 0, 0, OUT_OF_VIEW, 0
    u = images.lens[0] * point[0] / z + images.lens[2] + 0.5
    v = images.lens[1] * point[1] / z + images.lens[3] + 0.5
    if not (0 <= u < width and 0 <= v < height):
        return 0, 0, OUT_OF_VIEW, 0
    x, y, slack = int(u), int(v), SLACK + SLACK_PER_METRE * z
    step = max(int(0.5 * reach * images.lens[0] * slack / z), 1)
    depth, label, nearest = images.depth[y, x], 0, np.inf
    for right, down in ((0, 0), (1, 0), (-1, 0), (0, 1), (0, -1)):
        column = min(max(x + right * step, 0), width - 1)
        row = min(max(y + down * step, 0), height - 1)
        if images.depth[row, column] > 0:
            nearest = min(nearest, images.depth[row, column])
        index = np.int64(images.labels[row, column]) - 1
        if not label and index >= 0:
            inside = is_inside(into_box(detected, index, point), halves, index, reach * slack)
            label = index + 1 if inside else 0
    if 0 < depth < z - slack:
        return x, y, HIDDEN, label
    if depth <= 0 and not label:
        return x, y, HIDDEN if nearest < z - slack else HOLE, 0
    return x, y, SURFACE if label or nearest <= z + slack else SEEN_THROUGH, label


@inlined
def _mean_around(color: np.ndarray, bounds: tuple[int, int, int, int], channel: int) -> float:
    """The mean of eight pixels around a box of pixels."""
    left, top, right, bottom = bounds
    wide, tall = (
        (0.5 + SURROUND_GAP) * (right - left) + 3,
        (0.5 + SURROUND_GAP) * (bottom - top) + 3,
    )
    total = 0.0
    for down in range(-1, 2):
        for across in range(-1, 2):
            x = min(max(int((left + right) / 2 + across * wide), 0), color.shape[1] - 1)
            y = min(max(int((top + bottom) / 2 + down * tall), 0), color.shape[0] - 1)
            total += color[y, x, channel] if down or across else 0
    return total / 8
