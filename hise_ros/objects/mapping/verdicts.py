"""From a survey to what became of each entry in view."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np
from scipy.optimize import linear_sum_assignment

from hise_ros.objects.mapping.survey import (
    HOLE,
    OUT_OF_VIEW,
    SEEN_THROUGH,
    SURFACE,
    Survey,
    slack_at,
)

# A match needs this share of the entry on the detection, and of the detection in the entry's box.
# An entry that has only been seen cut off by the image's edge may grow faster.
MIN_COVERED, MIN_INSIDE, MIN_INSIDE_CUT_OFF = 0.35, 0.5, 0.15
# An entry that one detection covers this much is a piece of it, and the other way round.
PIECE = 0.65
# A detection in an entry's box that covers less of it, such as a cup in a bin, is a thing apart.
MIN_PART = 0.1
# A confirmed entry keeps its detection against a newcomer that fits this much better.
SENIORITY = 0.5
# A few points that peep out say little of an entry: at least this share must show.
MIN_SHOWN = 0.25
# An entry's place is in plain view if this share of its points is.
PLAIN_VIEW = 0.4
# The share of an entry that must be seen through, by its thinnest side in slacks: some of a thin
# thing's points lie as good as on what it stood on.
SEEN_THROUGH_BY_THICKNESS = (3, 10), (0.3, 0.6)
# Thinner than this many slacks, a thing is too flat for depth alone.
FLAT = 4
# Depth misses what is narrower than this many pixels.
MIN_PIXELS = 2.5
# In colour levels: another thing, and a thing that stands out from what is around it.
OTHER_COLOR, MIN_CONTRAST = 60.0, 25.0
# Exposure and shading change brightness by up to this factor.
MAX_GAIN = 1.6


class Verdicts(NamedTuple):
    """For the E entries in view and the D detections. An index is -1 where there is none.

    detection: (E,), the one that each entry is. quality: (E,), from 0 to 1.
    piece_of: (E,), the detection that covers an entry without being it.
    parts: bool (E, D), the detections that lie within each entry.
    vacated: (E,), the share of each that is seen through.
    is_alike: (E,), whether the image shows the entry's own surface and colours.
    is_missed, is_gone: (E,), undetected in plain view; and seen not to be there.
    """

    detection: np.ndarray
    quality: np.ndarray
    piece_of: np.ndarray
    parts: np.ndarray
    vacated: np.ndarray
    is_alike: np.ndarray
    is_missed: np.ndarray
    is_gone: np.ndarray


def reach_verdicts(
    survey: Survey, entries: np.ndarray, distances: np.ndarray, usable: np.ndarray, focal: float
) -> Verdicts:
    """usable: bool (D,), the detections with enough points."""
    measured = survey.verdicts[:, SURFACE] + survey.verdicts[:, SEEN_THROUGH]
    surveyed = np.maximum(survey.verdicts.sum(axis=1), 1)
    in_image = np.maximum(surveyed - survey.verdicts[:, OUT_OF_VIEW], 1)
    covered = survey.on * usable / np.maximum(measured, MIN_SHOWN * in_image)[:, None]
    gain = _brightness(survey.surround) / _brightness(entries["surround"])
    other_color = _color_distance(survey.remembered, survey.shown, gain) > OTHER_COLOR
    other_color &= survey.on_surface.sum(axis=1) > PLAIN_VIEW * surveyed

    min_inside = np.where(entries["was_whole"], MIN_INSIDE, MIN_INSIDE_CUT_OFF)[:, None]
    possible = (covered >= MIN_COVERED) & (survey.inside >= min_inside) & ~other_color[:, None]
    quality = covered * survey.inside * possible
    # Two halves that took turns to be the whole would never merge, so the loser stays behind.
    standing = entries["is_confirmed"] * np.where(entries["outvoted"] > 0, 0.5, 1)
    preference = quality + SENIORITY * possible * standing[:, None]
    rows, columns = linear_sum_assignment(preference, maximize=True)
    rows, columns = rows[possible[rows, columns]], columns[possible[rows, columns]]
    detection, best = np.full(len(entries), -1), np.zeros(len(entries))
    detection[rows], best[rows] = columns, quality[rows, columns]

    piece_of = np.full(len(entries), -1)
    pieces, wholes = np.nonzero((covered >= PIECE) & (detection < 0)[:, None])
    piece_of[pieces] = wholes
    parts = (survey.inside >= PIECE) & (covered >= MIN_PART) & ~other_color[:, None]

    in_plain_view = measured + survey.verdicts[:, HOLE] >= PLAIN_VIEW * surveyed
    sides = np.sort(entries["size"], axis=1)
    is_missed = in_plain_view & (detection < 0) & (sides[:, 1] * focal > MIN_PIXELS * distances)
    thickness = sides[:, 0] / slack_at(distances)
    vacated = survey.verdicts[:, SEEN_THROUGH] / np.maximum(measured, PLAIN_VIEW * surveyed)
    seen_through = vacated >= np.interp(thickness, *SEEN_THROUGH_BY_THICKNESS)
    stands_out, blends_in = _against_surroundings(survey, gain)
    # Depth sees through dark and shiny things at times, and cannot tell a flat one from its table.
    seen_through &= ~stands_out
    depth_is_blind = (thickness < FLAT) | (survey.verdicts[:, HOLE] > measured)
    faded = depth_is_blind & blends_in & (covered.sum(axis=1) < MIN_COVERED)
    is_alike = ~other_color & (survey.on_surface.sum(axis=1) >= MIN_SHOWN * survey.on.sum(axis=1))
    is_gone = is_missed & (seen_through | faded | other_color)
    return Verdicts(detection, best, piece_of, parts, vacated, is_alike, is_missed, is_gone)


def _against_surroundings(survey: Survey, gain: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Of things that stood out from their surroundings: which still do, and which now blend in."""
    expected = survey.remembered * gain[:, None]
    contrast = np.linalg.norm(expected - survey.surround, axis=1)
    is_telling = (np.abs(np.log(gain)) < np.log(MAX_GAIN)) & (contrast > MIN_CONTRAST)
    return (
        is_telling & (np.linalg.norm(survey.shown - expected, axis=1) < contrast / 3),
        is_telling & (np.linalg.norm(survey.shown - survey.surround, axis=1) < contrast / 3),
    )


def _color_distance(before: np.ndarray, after: np.ndarray, gain: np.ndarray) -> np.ndarray:
    """What is left once brightness is allowed for: as much as the surroundings', or MAX_GAIN."""
    best = _brightness(after) / _brightness(before)
    allowed = np.clip(best, np.minimum(gain, 1) / MAX_GAIN, np.maximum(gain, 1) * MAX_GAIN)
    return np.linalg.norm(after - before * allowed[:, None], axis=1)


def _brightness(colors: np.ndarray) -> np.ndarray:
    return colors.sum(axis=1) + 1
