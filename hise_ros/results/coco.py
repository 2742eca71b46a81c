"""COCO results lists, with run-length masks."""

from __future__ import annotations

import json
import math
from collections import defaultdict
from pathlib import Path
from typing import Any

import numpy as np

from hise_ros.errors import InputError
from hise_ros.results.run_lengths import run_lengths
from hise_ros.runtime.files import read_text, reading
from hise_ros.vision.proposals import Proposals

CATEGORY_ID = 1


def coco_records(
    image_id: str, boxes: np.ndarray, scores: np.ndarray, masks: list[str], size: tuple[int, int]
) -> list[dict[str, Any]]:
    corners_and_sizes = np.hstack([boxes[:, :2], boxes[:, 2:] - boxes[:, :2]]).round(3).tolist()
    return [
        {
            "image_id": image_id,
            "category_id": CATEGORY_ID,
            "bbox": box,
            "score": score,
            "segmentation": {"size": size[::-1], "counts": counts},
        }
        for box, score, counts in zip(
            corners_and_sizes, scores.round(7).tolist(), masks, strict=True
        )
    ]


def proposal_records(image_id: str, found: Proposals) -> list[dict[str, Any]]:
    masks = run_lengths(found.labels, found.membership)
    return coco_records(image_id, found.boxes, found.scores, masks, found.size)


class CocoResults:
    """Any method's results list, by frame and best first."""

    def __init__(self, path: Path) -> None:
        text = read_text(path)
        self._by_frame: dict[str, list[dict[str, Any]]] = defaultdict(list)
        with reading(path):
            records = json.loads(text)
            try:
                for record in sorted(records, key=lambda record: -record["score"]):
                    if len(record["bbox"]) != 4 or not all(map(math.isfinite, record["bbox"])):
                        raise InputError(f"bbox {record['bbox']} is not x, y, width, height")
                    self._by_frame[_key(record["image_id"])].append(record)
            except (KeyError, TypeError) as error:
                raise InputError(
                    f"expected a list of results with image_id, bbox and score ({error!r})"
                ) from error

    def of(self, name: str) -> list[dict[str, Any]]:
        return self._by_frame.get(_key(name), [])


def _key(image_id: object) -> str:
    """Other tools number their images, so 7 and "0007" are one frame."""
    text = str(image_id)
    return str(int(text)) if text.isdecimal() else text
