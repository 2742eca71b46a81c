"""Objects as COCO records."""

from __future__ import annotations

from typing import Any

import numpy as np

from hise_ros.objects.objects import Objects
from hise_ros.results.coco import coco_records
from hise_ros.results.run_lengths import run_lengths


def object_records(name: str, objects: Objects) -> list[dict[str, Any]]:
    masks = run_lengths(objects.labels, np.eye(len(objects) + 1, dtype=bool)[1:])
    records = coco_records(name, objects.boxes, objects.scores, masks, objects.size)
    for index, record in enumerate(records):
        record.update(
            track_id=int(objects.ids[index]), class_id=objects.class_ids[index], box3d=None
        )
        if index < objects.located:
            parts = {
                "centre": objects.centres,
                "size": objects.sizes,
                "quaternion": objects.quaternions,
            }
            record["box3d"] = {key: rows[index].round(5).tolist() for key, rows in parts.items()}
    return records
