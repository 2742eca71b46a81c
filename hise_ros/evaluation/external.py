"""Scoring another method's COCO results."""

from __future__ import annotations

from importlib.util import find_spec
from typing import Any

import numpy as np

from hise_ros.errors import InputError
from hise_ros.evaluation.metrics import Matches, match
from hise_ros.vision.truth import Truth


def match_records(truth: Truth, records: list[dict[str, Any]]) -> Matches:
    """Masks are scored too, if every record has one and pycocotools is installed."""
    boxes = np.array([record["bbox"] for record in records], float).reshape(-1, 4)
    boxes[:, 2:] += boxes[:, :2]
    ids = truth.boxes()[0]
    if not (records and len(ids)):
        return match(truth, boxes, np.zeros((len(ids), len(records))))
    if not (all(record.get("segmentation") for record in records) and find_spec("pycocotools")):
        return match(truth, boxes)
    from pycocotools import mask

    def encoded(shape: Any) -> dict[str, Any]:
        if isinstance(shape, list):
            return mask.merge(mask.frPyObjects(shape, *truth.instances.shape))
        if tuple(shape.get("size", ())) != truth.instances.shape or "counts" not in shape:
            raise InputError(f"its masks are not run lengths for {truth.instances.shape} pixels")
        return (
            mask.frPyObjects(shape, *shape["size"]) if isinstance(shape["counts"], list) else shape
        )

    true_masks = mask.encode(np.asfortranarray(truth.instances[..., None] == ids, np.uint8))
    found = [encoded(record["segmentation"]) for record in records]
    return match(truth, boxes, mask.iou(found, true_masks, [0] * len(ids)).T)
