"""Objects, supports and the answers to prompts as JSON records."""

from __future__ import annotations

import numpy as np

from hise_ros.objects.objects import Objects
from hise_ros.objects.prompts import Answers
from hise_ros.results.coco import coco_records
from hise_ros.results.run_lengths import run_lengths

Record = dict[str, object]
DECIMALS = 5


def object_records(name: str, objects: Objects) -> list[Record]:
    """COCO results, with each object's id, 3D box and relations."""
    masks = run_lengths(objects.labels, np.eye(len(objects) + 1, dtype=bool)[1:])
    records = coco_records(name, objects.boxes, objects.scores, masks, objects.size)
    for row, (record, related) in enumerate(zip(records, relations(objects), strict=True)):
        record.update(track_id=int(objects.ids[row]), class_id=objects.class_ids[row])
        record.update(box3d=_box(objects, row), **related)
    return records


def relations(objects: Objects) -> list[Record]:
    """`rests_on` holds ids, and `stands_on` the id of a support or None."""
    return [
        {
            "is_free": bool(objects.is_free[row]),
            "is_cut_off": bool(objects.is_cut_off[row]),
            "rests_on": objects.ids[objects.rests_on[row]].tolist(),
            "stands_on": int(objects.stands_on[row]) + 1 or None,
        }
        for row in range(len(objects))
    ]


def support_records(name: str, objects: Objects) -> list[Record]:
    return [
        {
            "image_id": name,
            "id": number,
            "class_id": support.class_id,
            "normal": support.normal.round(DECIMALS).tolist(),
            "outline": support.outline.round(DECIMALS).tolist(),
        }
        for number, support in enumerate(objects.supports, start=1)
    ]


def answer_records(name: str, answers: Answers) -> list[Record]:
    """COCO results, with each answer's 3D box and its problem, if it has one."""
    only_true = np.array([[False, True]])
    masks = [
        run_lengths(answers.mask(row).astype(np.uint16), only_true)[0]
        for row in range(len(answers))
    ]
    scores = 1.0 * answers.boxes.any(axis=1)
    records = coco_records(name, answers.boxes, scores, masks, answers.size)
    for row, record in enumerate(records):
        record.update(box3d=_box(answers, row), is_cut_off=bool(answers.is_cut_off[row]))
        record.update(problem=answers.problems[row] or None)
    return records


def _box(found: Objects | Answers, row: int) -> Record | None:
    if np.isnan(found.centres[row, 0]):
        return None
    parts = {"centre": found.centres, "size": found.sizes, "quaternion": found.quaternions}
    return {key: rows[row].round(DECIMALS).tolist() for key, rows in parts.items()}
