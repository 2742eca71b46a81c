"""Pictures of objects."""

from __future__ import annotations

import numpy as np

from hise_ros.objects.objects import Objects
from hise_ros.vision.boxes import scale_boxes
from hise_ros.vision.drawing import draw_boxes, draw_labels


def draw_objects(color: np.ndarray, objects: Objects) -> np.ndarray:
    """Each mask, box, class and id, in a colour that follows the id."""
    named = zip(objects.class_ids, objects.ids, strict=True)
    boxes = scale_boxes(objects.boxes, objects.size, color.shape[1::-1])
    picture = draw_labels(color, objects.labels, objects.ids)
    return draw_boxes(picture, boxes, objects.ids, [f"{name} {number}" for name, number in named])
