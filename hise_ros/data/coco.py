"""COCO results lists, with run-length masks."""

from __future__ import annotations

import json
import math
from collections import defaultdict
from pathlib import Path
from typing import Any

import cv2
import numpy as np

from hise_ros.data.files import read_text, reading
from hise_ros.errors import InputError
from hise_ros.vision.compiled import inlined, kernel
from hise_ros.vision.proposals import Proposals

CATEGORY_ID = 1
# No run length takes more characters than this.
MAX_CHARACTERS = 6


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


def run_lengths(labels: np.ndarray, membership: np.ndarray) -> list[str]:
    """COCO's compressed counts for each mask `membership[i][labels]`.

    It walks the runs of the label image, and so never builds a mask.
    """
    by_column = cv2.transpose(labels).ravel()
    starts = np.flatnonzero(np.diff(by_column, prepend=-1))
    text = _encode(starts, by_column[starts].astype(np.int32), membership, labels.size)
    return text.tobytes().decode("ascii").split(" ")[:-1]


@kernel
def _encode(
    starts: np.ndarray, run_labels: np.ndarray, membership: np.ndarray, pixels: int
) -> np.ndarray:
    superpixels = membership.shape[1]
    first_run, last_run = np.full(superpixels, len(starts)), np.zeros(superpixels, np.int64)
    for run, label in enumerate(run_labels):
        first_run[label], last_run[label] = min(first_run[label], run), run
    flips = np.empty(len(starts) + 2, np.int64)
    text, written = np.empty(0, np.uint8), 0
    for row in range(len(membership)):
        first, last = len(starts), 0
        for label in range(superpixels):
            if membership[row, label]:
                first, last = min(first, first_run[label]), max(last, last_run[label])
        flips[0], count, inside = 0, 1, False
        for run in range(first, min(last + 2, len(starts))):
            flips[count] = starts[run]
            count += membership[row, run_labels[run]] != inside
            inside = membership[row, run_labels[run]]
        flips[count] = pixels
        if written + MAX_CHARACTERS * count >= len(text):
            longer = np.empty(2 * (written + MAX_CHARACTERS * count), np.uint8)
            for index in range(written):
                longer[index] = text[index]
            text = longer
        for index in range(count):
            # From the fourth on, a length is stored as its difference from the last but one.
            earlier = flips[index - 1] - flips[index - 2] if index > 2 else 0
            written = _write_number(text, written, flips[index + 1] - flips[index] - earlier)
        text[written], written = ord(" "), written + 1
    return text[:written]


@inlined
def _write_number(text: np.ndarray, position: int, number: int) -> int:
    """Five bits a character, lowest first. The sixth says that more follow."""
    more = True
    while more:
        bits, number = number & 31, number >> 5
        more = number != (-1 if bits & 16 else 0)
        text[position], position = 48 + bits + 32 * more, position + 1
    return position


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
