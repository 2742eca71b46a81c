"""What the cue network should say about a labelled view."""

from __future__ import annotations

import cv2
import numpy as np
from numpy.random import Generator

from hise_ros.vision.geometry import fill_from_nearest
from hise_ros.vision.truth import Kind, Truth

CUE_STRIDE = 4
SAMPLES = 1024
# Instances are sampled by area to this power: 0 would treat all alike, 1 all pixels alike.
AREA_POWER = 0.3
STRUCTURE_SHARE = 0.5
# Unlabelled cells teach only one thing: that they are not part of the instances around them.
UNLABELLED_SHARE = 0.5
# A view weighs more the more instances it has, up to this many.
CROWD = 30


def targets(truth: Truth, rng: Generator) -> dict[str, np.ndarray]:
    """Everything that the losses read."""
    instances = close_gaps(truth.instances)
    edge, edge_weight = edge_targets(instances, truth.merged)
    return {"edge": edge, "edge_weight": edge_weight, **cue_targets(truth, instances, rng)}


def close_gaps(instances: np.ndarray) -> np.ndarray:
    """Share out the thin unlabelled strips that labelling leaves between objects."""
    labelled = instances > 0
    closed = cv2.morphologyEx(labelled.view(np.uint8), cv2.MORPH_CLOSE, np.ones((7, 7), np.uint8))
    return fill_from_nearest(instances, labelled) * closed


def edge_targets(instances: np.ndarray, merged: frozenset[int]) -> tuple[np.ndarray, np.ndarray]:
    """Boundary strength and loss weight at half size.

    What lies inside an unlabelled area or a merged instance is unknown, and has no weight.
    """
    cross = cv2.getStructuringElement(cv2.MORPH_CROSS, (3, 3))
    boundary = cv2.dilate(instances, cross) != cv2.erode(instances, cross)
    size = instances.shape[1] // 2, instances.shape[0] // 2
    # Any wider, and the two sides of a pen would be one ridge with no basin between them.
    strength = np.minimum(1.5 * cv2.resize(boundary.astype(np.float32), size), 1)
    known = ~np.isin(instances[::2, ::2], [0, *merged]) | (strength > 0)
    return strength, cv2.dilate(known.view(np.uint8), np.ones((5, 5), np.uint8)) * (
        1 + 2 * strength
    )


def cue_targets(truth: Truth, instances: np.ndarray, rng: Generator) -> dict[str, np.ndarray]:
    """A sample of cue-map cells, each with its instance, kind and distances to its box's sides."""
    ids, boxes = truth.boxes()
    cells = instances[CUE_STRIDE // 2 :: CUE_STRIDE, CUE_STRIDE // 2 :: CUE_STRIDE]
    areas = np.bincount(cells.ravel(), minlength=ids.max(initial=0) + 1)
    kinds, box_of = np.zeros(len(areas), np.int64), np.zeros((len(areas), 4))
    kinds[ids], box_of[ids] = [truth.kind(instance) for instance in ids], boxes
    odds = np.maximum(areas, 4) ** (AREA_POWER - 1)
    odds *= np.where(kinds == Kind.STRUCTURE, STRUCTURE_SHARE, 1)
    odds[0] *= UNLABELLED_SHARE
    cell_odds = odds[cells.ravel()]
    chosen = rng.choice(cells.size, SAMPLES, p=cell_odds / cell_odds.sum())
    instance = cells.ravel()[chosen].astype(np.int64)
    centres = (np.stack(np.divmod(chosen, cells.shape[1])[::-1], axis=1) + 0.5) * CUE_STRIDE
    extents = np.hstack([centres - box_of[instance, :2], box_of[instance, 2:] - centres])
    return {
        "cell": chosen,
        "instance": instance,
        "kind": kinds[instance],
        "single": (~np.isin(instance, [*truth.merged])).astype(np.float32),
        # In grid pixels, which are half the view's.
        "centre": (centres / 2).astype(np.float32),
        "extent": (np.maximum(extents, 0.5) / 2).astype(np.float32),
        # A view with few instances must not outweigh a full one for each of them.
        "weight": ((instance > 0) * np.sqrt(min(len(ids), CROWD) / 15)).astype(np.float32),
    }
