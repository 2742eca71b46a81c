"""Pictures of objects."""

from __future__ import annotations

import numpy as np

from hise_ros.objects.objects import Objects
from hise_ros.objects.prompts import Answers
from hise_ros.vision.boxes import scale_boxes
from hise_ros.vision.drawing import draw_boxes, draw_labels


def draw_objects(color: np.ndarray, objects: Objects) -> np.ndarray:
    """Each mask, box, class and id, in a colour that follows the id."""
    named = zip(objects.class_ids, objects.ids, strict=True)
    return _draw(color, objects, [f"{name} {number}" for name, number in named])


def draw_answers(color: np.ndarray, answers: Answers) -> np.ndarray:
    return _draw(color, answers, list(map(str, answers.ids)))


def _draw(color: np.ndarray, found: Objects | Answers, captions: list[str]) -> np.ndarray:
    boxes = scale_boxes(found.boxes, found.size, color.shape[1::-1])
    return draw_boxes(draw_labels(color, found.labels, found.ids), boxes, found.ids, captions)
