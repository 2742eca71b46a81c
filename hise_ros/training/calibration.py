"""Turning a ranking's merits into scores that mean something."""

from __future__ import annotations

from collections.abc import Iterable

import numpy as np

from hise_ros.hise.model import CALIBRATION_KNOTS
from hise_ros.vision.boxes import iou_table
from hise_ros.vision.proposals import Proposals
from hise_ros.vision.truth import Truth

# Makes a proposer report its merits as they are.
UNCALIBRATED = np.tile(np.linspace(0, 1, CALIBRATION_KNOTS), (2, 1))
SMALLEST_BIN = 20


def fit_calibration(frames: Iterable[tuple[Proposals, Truth]]) -> np.ndarray:
    """Knots of a rising map from merit to the mean IoU that such a box has with an object."""
    by_frame = [
        (found.scores, iou_table(found.boxes, truth.boxes(objects_only=True)[1]))
        for found, truth in frames
    ]
    merits = np.concatenate([scores for scores, _ in by_frame])
    ious = np.concatenate([table.max(axis=1, initial=0) for _, table in by_frame])
    order = np.argsort(-merits)
    # The few best proposals span most of the range, so the bins grow down the list.
    first = min(SMALLEST_BIN, len(order))
    ends = np.geomspace(first, len(order), CALIBRATION_KNOTS).round().astype(int)
    bins = [
        order[min(start, end - first) : end] for start, end in zip([0, *ends], ends, strict=False)
    ]
    knots = np.array([(merits[each].mean(), ious[each].mean()) for each in reversed(bins)]).T
    rising = (
        np.maximum.accumulate(knots, axis=1)
        + np.minimum.accumulate(knots[:, ::-1], axis=1)[:, ::-1]
    )
    return (rising / 2).astype(np.float32)
