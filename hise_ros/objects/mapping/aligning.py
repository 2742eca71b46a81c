"""Where the camera really is among the entries: its pose less the noise, and after a jump."""

from __future__ import annotations

from typing import NamedTuple

import cv2
import numpy as np
from scipy.spatial.distance import cdist
from scipy.spatial.transform import Rotation

from hise_ros.objects.mapping.survey import slack_at

# The noise to expect in a pose, in metres and radians, and in a detection's centre.
POSE_SPREAD, TURN_SPREAD, CENTRE_SPREAD = 0.02, 0.02, 0.008
CUT_OFF_SPREAD = 0.1
# A detection may be paired with an entry this many slacks away.
PAIRING_SLACKS = 4
ROUNDS = 3
MAX_PAIRS = 96
# Limits for two landmarks to look alike: in log size and in colour levels.
SIZE_TOLERANCE, COLOR_TOLERANCE = 0.35, 50.0
# A turn of one radian counts as this many metres.
LEVER = 2.0


class Landmarks(NamedTuple):
    """Centres in the map's frame, sides with the shortest first, and mean colours."""

    centres: np.ndarray
    sides: np.ndarray
    colors: np.ndarray
    is_cut_off: np.ndarray


def remembered_landmarks(entries: np.ndarray) -> Landmarks:
    """The entries as they were last detected, which is how they will look from near there."""
    offsets = np.einsum("nij,nj->ni", entries["rotation"], entries["seen_offset"])
    return Landmarks(
        entries["centre"] + offsets, entries["seen_size"], entries["color"], entries["seen_cut_off"]
    )


def steady_pose(
    pose: np.ndarray, seen: Landmarks, known: Landmarks, is_settled: np.ndarray
) -> tuple[np.ndarray, int]:
    """The pose, nudged to put what is seen onto what is known; and how many then fit."""
    if not (len(seen.centres) and len(known.centres)):
        return pose, 0
    apart, mismatch = cdist(seen.centres, known.centres), cdist(seen.sides, known.sides) / 2
    nearest, rows = (apart + mismatch).argmin(axis=1), np.arange(len(apart))
    arms, mismatch = seen.centres - pose[:3, 3], mismatch[rows, nearest]
    slack = slack_at(np.linalg.norm(arms, axis=1))
    paired = apart[rows, nearest] + mismatch < PAIRING_SLACKS * slack
    # One or two things that are new here may as well be moving themselves.
    if paired.sum() < 3 and not is_settled[nearest[paired]].any():
        return pose, int(paired.sum())
    # What the image's edge cuts off seems to move with the camera.
    mismatch += CUT_OFF_SPREAD * (seen.is_cut_off | known.is_cut_off[nearest])
    gaps, spreads = (
        (known.centres[nearest] - seen.centres)[paired],
        CENTRE_SPREAD + mismatch[paired],
    )

    # A small turn w and shift t move a point by w x arm + t.
    slopes = np.zeros((len(gaps), 3, 6))
    slopes[:, [2, 0, 1], [0, 1, 2]] = arms[paired][:, [1, 2, 0]]
    slopes[:, [1, 2, 0], [0, 1, 2]] = -arms[paired][:, [2, 0, 1]]
    slopes[:, :, 3:] = np.eye(3)
    prior = np.diag(np.repeat([TURN_SPREAD, POSE_SPREAD], 3) ** -2.0)
    left = np.linalg.norm(gaps - np.median(gaps, axis=0), axis=1)
    for _ in range(ROUNDS):
        weighted = (slopes / (spreads**2 + left**2)[:, None, None]).reshape(-1, 6).T
        step = np.linalg.solve(weighted @ slopes.reshape(-1, 6) + prior, weighted @ gaps.ravel())
        left = np.linalg.norm(gaps - slopes @ step, axis=1)
    steadied = pose.copy()
    steadied[:3, :3] = cv2.Rodrigues(step[:3])[0] @ pose[:3, :3]
    steadied[:3, 3] += step[3:]
    return steadied, int((left < 2 * slack[paired]).sum())


def recognise(
    seen: Landmarks, known: Landmarks, tolerance: float, likely_turn: np.ndarray
) -> np.ndarray | None:
    """The 4x4 motion that takes the most known landmarks onto seen ones that look like them.

    They are the pairs that keep their distances to each other, to within `tolerance`.
    `likely_turn` settles what two landmarks, or a line of them, leave open.
    """
    unlike = np.maximum(
        cdist(np.log(seen.sides + tolerance), np.log(known.sides + tolerance), "chebyshev")
        / SIZE_TOLERANCE,
        cdist(seen.colors, known.colors) / COLOR_TOLERANCE,
    )
    best = np.argsort(unlike, axis=None, kind="stable")[:MAX_PAIRS]
    rows, columns = np.unravel_index(best[unlike.ravel()[best] < 1], unlike.shape)
    if len(rows) < 2:
        return None
    targets, origins = seen.centres[rows], known.centres[columns]
    agree = np.abs(cdist(targets, targets) - cdist(origins, origins)) < tolerance
    agree &= (rows[:, None] != rows) & (columns[:, None] != columns)
    triangles = (agree.astype(np.float32) @ agree.astype(np.float32) + 1) * agree
    chosen, open_pairs = [], np.ones(len(rows), bool)
    while open_pairs.any():
        chosen.append(np.where(open_pairs, triangles @ open_pairs, -1).argmax())
        open_pairs &= agree[chosen[-1]]
    if len(chosen) < 2:
        return None
    target, origin = targets[chosen].mean(axis=0), origins[chosen].mean(axis=0)
    turn = Rotation.align_vectors(
        np.vstack([targets[chosen] - target, tolerance * likely_turn.T]),
        np.vstack([origins[chosen] - origin, tolerance * np.eye(3)]),
    )[0].as_matrix()
    motion = np.eye(4)
    motion[:3, :3], motion[:3, 3] = turn, target - turn @ origin
    return motion


def pose_distances(pose: np.ndarray, others: np.ndarray) -> np.ndarray:
    """From a 4x4 pose to each of (N, 4, 4), in metres."""
    cosines = (np.einsum("ij,nij->n", pose[:3, :3], others[:, :3, :3]) - 1) / 2
    shifts = np.linalg.norm(others[:, :3, 3] - pose[:3, 3], axis=1)
    return shifts + LEVER * np.arccos(np.clip(cosines, -1, 1))
