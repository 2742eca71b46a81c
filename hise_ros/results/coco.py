"""COCO results lists, with run-length masks."""

from __future__ import annotations

import json
import math
import re
from collections import defaultdict
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np

from hise_ros.errors import InputError
from hise_ros.results.run_lengths import run_length_text
from hise_ros.runtime.files import read_text, reading
from hise_ros.vision.proposals import Proposals

CATEGORY_ID = 1
COMPACT = (",", ":")

Record = dict[str, Any]


def coco_records(
    image_id: str, boxes: np.ndarray, scores: np.ndarray, masks: list[str], size: tuple[int, int]
) -> list[Record]:
    rows = zip(_numbers(boxes, scores), masks, strict=True)
    return [_record(image_id, numbers, counts, size) for numbers, counts in rows]


def proposal_json(image_id: str, found: Proposals) -> bytes:
    """Records between commas. One is encoded as a pattern for all, to hold the GIL briefly."""
    pattern = _record(image_id.replace("%", "%%"), ["%.3f"] * 4 + ["%.7f"], "%s", found.size)
    layout = re.sub(r'"(%\.\df)"', r"\1", json.dumps(pattern, separators=COMPACT)).encode()
    # Of the characters in run lengths, only the backslash means anything to JSON.
    masks = run_length_text(found.labels, found.membership).replace(b"\\", b"\\\\").split()
    rows = zip(_numbers(found.boxes, found.scores), masks, strict=True)
    return b",".join([layout % (*numbers, counts) for numbers, counts in rows])


def _numbers(boxes: np.ndarray, scores: np.ndarray) -> list[list[float]]:
    corners_and_sizes = np.hstack([boxes[:, :2], boxes[:, 2:] - boxes[:, :2]]).astype(float)
    return np.column_stack([corners_and_sizes.round(3), scores.astype(float).round(7)]).tolist()


def _record(image_id: str, numbers: Sequence[object], counts: str, size: tuple[int, int]) -> Record:
    return {
        "image_id": image_id,
        "category_id": CATEGORY_ID,
        "bbox": numbers[:4],
        "score": numbers[4],
        "segmentation": {"size": size[::-1], "counts": counts},
    }


class CocoResults:
    """Any method's results list, by frame and best first."""

    def __init__(self, path: Path) -> None:
        text = read_text(path)
        self._by_frame: dict[str, list[Record]] = defaultdict(list)
        with reading(path, RecursionError):
            records = json.loads(text)
            try:
                for record in sorted(records, key=lambda record: -record["score"]):
                    if len(record["bbox"]) != 4 or not all(map(math.isfinite, record["bbox"])):
                        raise InputError(f"bbox {record['bbox']} is not x, y, width, height")
                    self._by_frame[_key(record["image_id"])].append(record)
            except (KeyError, TypeError, OverflowError) as error:
                raise InputError(
                    f"expected a list of results with image_id, bbox and score ({error!r})"
                ) from error

    def of(self, name: str) -> list[Record]:
        return self._by_frame.get(_key(name), [])


def _key(image_id: object) -> str:
    """Other tools number their images, so 7 and "0007" are one frame."""
    text = str(image_id)
    return text.lstrip("0") if text.isdecimal() else text
