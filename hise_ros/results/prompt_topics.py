"""What goes on each topic that answers prompts."""

from __future__ import annotations

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from hise_ros.camera import message_types
from hise_ros.objects.objects import OBJECT, Cloud
from hise_ros.objects.prompts import Answers
from hise_ros.results import messages, object_messages
from hise_ros.results.object_messages import Box
from hise_ros.results.serialising import Header
from hise_ros.results.topics import Topic


class Prompt(NamedTuple):
    """place: x, y, or x0, y0, x1, y1. classes: each class and its score, as the detector gave."""

    name: str
    classes: Sequence[tuple[str, float]]
    place: np.ndarray


class PromptResult(NamedTuple):
    """The headers carry the prompts' stamp, and `seen` is that of the frame that answered.

    Without `answers`, `refusal` says why. With them, it says why they have no 3D results.
    """

    header: Header
    space: Header
    seen: int
    prompts: Sequence[Prompt]
    answers: Answers | None = None
    refusal: str = ""


def _detections(result: PromptResult) -> bytes:
    """A prompt with no 3D box gets one of no size, scores of 0, and a last class that says why."""
    boxes, answers = [], result.answers
    for row, (name, classes, _) in enumerate(result.prompts):
        classes = classes or [(OBJECT, 1.0)]
        problem = result.refusal or (answers.problems[row] if answers is not None else "")
        if problem or answers is None:
            boxes.append(Box(name, [*((each, 0) for each, _ in classes), (problem, 0)]))
        else:
            parts = answers.centres, answers.quaternions, answers.sizes
            boxes.append(Box(name, classes, *(part[row].tolist() for part in parts)))
    seen = result.space._replace(stamp=result.seen)
    return object_messages.detections_3d(result.space, boxes, seen)


def _labels(result: PromptResult) -> bytes:
    nothing = np.zeros((0, 0), np.uint16)
    return messages.image(
        result.header, nothing if result.answers is None else result.answers.labels
    )


def _points(result: PromptResult) -> bytes:
    """Labels are the prompts' ids if those are distinct numbers, and else count from 1."""
    ids = [int(each.name) for each in result.prompts if _is_label(each.name)]
    numbered = len(set(ids)) == len(result.prompts)
    labels = np.array(ids, np.uint32) if numbered else np.arange(1, len(result.prompts) + 1)
    cloud = Cloud.empty() if result.answers is None else result.answers.cloud()
    return object_messages.labelled_cloud(result.space, cloud, labels)


def _is_label(name: str) -> bool:
    return name.isdecimal() and len(name) <= len(str(2**32)) and int(name) < 2**32


PROMPT_TOPICS = [
    Topic("prompted/labels", message_types.IMAGE, _labels),
    Topic("prompted/points", message_types.POINT_CLOUD, _points),
    Topic("prompted", message_types.DETECTIONS_3D, _detections),
]
