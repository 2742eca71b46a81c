"""Matching a glance to the map, whatever the localisation did meanwhile."""

from __future__ import annotations

from collections import deque
from typing import NamedTuple

import numpy as np

from hise_ros.objects.mapping.aligning import (
    Landmarks,
    pose_distances,
    recognise,
    remembered_landmarks,
    steady_pose,
)
from hise_ros.objects.mapping.glance import MIN_SAMPLES, Glance, Samples, placements
from hise_ros.objects.mapping.store import Store
from hise_ros.objects.mapping.survey import Survey, rows_in_view, slack_at, take_survey
from hise_ros.objects.mapping.verdicts import Verdicts, reach_verdicts

# A jump is told from the latest updates, which may be those of several cameras.
LATEST_UPDATES = 8
# In metres, with turns counted as in `pose_distances`: the most that a pose is put down to noise,
# and the most that things may have drifted, or been pushed, while out of view.
MAX_NOISE, MAX_DRIFT = 0.15, 1.5
# Further than this, the same arrangement of things is taken for another place.
MAX_JUMP = 3.0
# A jump corrects what was mapped in so many seconds before it. What is older stays.
JUMP_MEMORY = 120.0
MIN_MOVED_TOGETHER = 3
# An object that has been seen this often in one place can steady the pose by itself.
SETTLED = 4


class Comparison(NamedTuple):
    """The entries in view from a steadied pose, and what became of them."""

    pose: np.ndarray
    rows: np.ndarray
    survey: Survey
    verdicts: Verdicts

    @property
    def fit(self) -> float:
        return float(self.verdicts.quality.sum())


class Locator:
    def __init__(self, store: Store) -> None:
        self._store = store
        self._poses: deque[np.ndarray] = deque(maxlen=LATEST_UPDATES)

    def __call__(self, glance: Glance, samples: Samples, pose: np.ndarray) -> Comparison:
        """Compare, after moving the entries that a jump of the pose has left behind."""
        comparison, fitting = self._compare(glance, samples, pose)
        entries = self._store.entries
        expected = (entries["sightings"] > 0) & (
            entries["seen_update"] >= self._store.updates - LATEST_UPDATES
        )
        expected[comparison.rows] |= entries["is_confirmed"][comparison.rows]
        count = min(len(glance.detections), expected.sum())
        if count >= 2 and 2 * fitting < count:
            comparison = self._recover(glance, samples, pose, comparison, entries[expected])
        self._poses.append(pose)
        return comparison

    def _compare(
        self, glance: Glance, samples: Samples, pose: np.ndarray
    ) -> tuple[Comparison, int]:
        rows = rows_in_view(self._store.entries, glance.images, pose)
        entries = self._store.entries[rows]
        seen = _landmarks(glance, samples, pose)
        is_settled = entries["is_confirmed"] & (entries["averaged"] >= SETTLED)
        pose, fitting = steady_pose(pose, seen, remembered_landmarks(entries), is_settled)
        placed = placements(entries, np.linalg.inv(pose))
        survey = take_survey(glance, samples, self._store.clouds, rows, placed, entries["size"] / 2)
        usable, focal = samples.counts >= MIN_SAMPLES, glance.images.lens[0]
        verdicts = reach_verdicts(survey, entries, placed[:, 2, 3], usable, focal)
        return Comparison(pose, rows, survey, verdicts), fitting

    def _recover(
        self,
        glance: Glance,
        samples: Samples,
        pose: np.ndarray,
        comparison: Comparison,
        expected: np.ndarray,
    ) -> Comparison:
        latest = np.array(self._poses or [pose])
        last = latest[pose_distances(pose, latest).argmin()]
        motion = recognise(
            _landmarks(glance, samples, pose),
            remembered_landmarks(expected),
            float(slack_at(glance.detections["centre"][:, 2].mean())),
            pose[:3, :3] @ last[:3, :3].T,
        )
        if motion is None:
            return comparison
        true_pose = np.linalg.inv(motion) @ pose
        error = pose_distances(pose, true_pose[None])[0]
        # It was the pose that jumped if the camera's path is smooth without the jump.
        jumped = pose_distances(true_pose, latest).min() < pose_distances(pose, latest).min() / 2
        if np.linalg.norm(true_pose[:3, 3] - pose[:3, 3]) > MAX_JUMP or (
            error > MAX_DRIFT and not jumped
        ):
            return comparison
        better, _ = self._compare(glance, samples, true_pose)
        found = better.rows[better.verdicts.detection >= 0]
        enough = 2 if jumped else MIN_MOVED_TOGETHER
        if better.fit < 1.5 * comparison.fit + 1 or len(found) < max(
            enough, min(len(glance.detections), len(better.rows)) / 2
        ):
            return comparison
        if error < MAX_NOISE:
            return better

        motion = pose @ np.linalg.inv(better.pose)
        if jumped:
            entries = self._store.entries
            recent = (entries["sightings"] > 0) & (
                entries["seen_time"] > self._store.time - JUMP_MEMORY
            )
            found = np.union1d(found, np.flatnonzero(recent))
            self._poses = deque((motion @ each for each in self._poses), LATEST_UPDATES)
        self._store.move(found, motion)
        return self._compare(glance, samples, pose)[0]


def _landmarks(glance: Glance, samples: Samples, pose: np.ndarray) -> Landmarks:
    detections = glance.detections
    centres = detections["centre"] @ pose[:3, :3].T + pose[:3, 3]
    return Landmarks(
        centres, np.sort(detections["size"], axis=1), samples.mean_colors, detections["is_cut_off"]
    )
