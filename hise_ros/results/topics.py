"""What goes on each topic. Nodes and bag writers share these tables.

A topic's message is built only when someone asks for it.
"""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from hise_ros.camera import message_types
from hise_ros.results import messages
from hise_ros.results.serialising import Header
from hise_ros.vision.drawing import draw_proposals, draw_regions
from hise_ros.vision.frame import Frame, resize_color
from hise_ros.vision.proposals import Proposals


class Topic(NamedTuple):
    """`build` returns the message, as a rule serialised, or None when this frame has none."""

    name: str
    kind: str
    build: Callable[[Any], Any]


@dataclass(frozen=True)
class Result:
    header: Header
    frame: Frame
    proposals: Proposals


def result_topics(name: str) -> list[Topic]:
    """For "proposals" or "regions". Boxes come after their masks, so that those are at hand."""
    class_id, draw = {"proposals": ("object", draw_proposals), "regions": ("region", draw_regions)}[
        name
    ]

    def labels(result: Result) -> bytes:
        return messages.image(result.header, result.proposals.labels.astype(np.uint16))

    def membership(result: Result) -> bytes:
        return mask_message(result.header, result.proposals.membership)

    def boxes(result: Result) -> bytes:
        found = result.proposals
        return messages.detections(result.header, found.boxes, found.scores, class_id)

    def overlay(result: Result) -> bytes:
        picture = draw(result.frame.color, result.proposals)
        return messages.image(result.header, resize_color(picture, *result.proposals.size))

    return [
        Topic(f"{name}/labels", message_types.IMAGE, labels),
        Topic(f"{name}/membership", message_types.IMAGE, membership),
        Topic(name, message_types.DETECTIONS, boxes),
        Topic(f"{name}/overlay", message_types.IMAGE, overlay),
    ]


def mask_message(header: Header, mask: np.ndarray) -> bytes:
    return messages.image(header, mask.view(np.uint8) * np.uint8(255))
