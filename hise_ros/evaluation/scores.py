"""All that is scored for one frame."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from hise_ros.evaluation.boundaries import boundary_scores
from hise_ros.evaluation.metrics import Matches, Tally, tally_objects
from hise_ros.vision.truth import Truth


class ObjectScores(NamedTuple):
    tally: Tally
    boundaries: np.ndarray


class Scores(NamedTuple):
    """results: how many were listed. objects: None unless there are disjoint masks to score."""

    matches: Matches
    results: int
    objects: ObjectScores | None


def score_objects(truth: Truth, labels: np.ndarray) -> ObjectScores:
    return ObjectScores(tally_objects(truth, labels), boundary_scores(truth, labels))
