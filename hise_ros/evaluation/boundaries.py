"""How closely the outlines of chosen objects follow the true ones."""

from __future__ import annotations

import numpy as np
from scipy import ndimage
from scipy.spatial import cKDTree

from hise_ros.vision.graph import overlap_ious, overlap_table
from hise_ros.vision.truth import Truth

TOLERANCE = 3  # pixels


def boundary_scores(truth: Truth, labels: np.ndarray) -> np.ndarray:
    """Each true object's boundary F against the mask that overlaps it best, or 0 if none does.

    labels: int (H, W), disjoint masks counted from 1. A dataset's score is the mean over all its
    frames' objects.
    """
    instances, ids = truth.compact.instances, truth.compact.boxes(objects_only=True)[0]
    scores = np.zeros(len(ids))
    if not labels.any():
        return scores
    shared = overlap_table(labels, int(labels.max()) + 1, instances)
    ious = overlap_ious(shared, shared.sum(axis=0))[1:, ids]
    true_outlines, outlines = _outlines(instances), _outlines(labels)
    for row in np.flatnonzero(ious.any(axis=0)):
        true, chosen = true_outlines[ids[row]], outlines[ious[:, row].argmax() + 1]
        precision, recall = _share_near(chosen, true), _share_near(true, chosen)
        if precision + recall:
            scores[row] = 2 * precision * recall / (precision + recall)
    return scores


def _outlines(labels: np.ndarray) -> dict[int, np.ndarray]:
    """For each label, its pixels (n, 2) with a 4-neighbour outside it or outside the image."""
    cross = ndimage.generate_binary_structure(2, 1)
    least, greatest = (
        extreme(labels, footprint=cross, mode="constant")
        for extreme in (ndimage.minimum_filter, ndimage.maximum_filter)
    )
    pixels = np.argwhere((least != greatest) & (labels > 0))
    owners = labels[tuple(pixels.T)]
    return {label: pixels[owners == label] for label in np.unique(owners).tolist()}


def _share_near(points: np.ndarray, others: np.ndarray) -> float:
    return float(np.mean(cKDTree(others).query(points)[0] <= TOLERANCE))
