"""What goes on each topic. Nodes and bag writers share these tables.

A topic's message is built only when someone asks for it.
"""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from hise_ros.data import messages
from hise_ros.data.messages import Header
from hise_ros.data.pixels import as_millimetres_if_exact
from hise_ros.data.sources.base import Sample
from hise_ros.objects.objects import Objects
from hise_ros.vision.drawing import draw_proposals, draw_regions, draw_truth
from hise_ros.vision.frame import Frame, resize_color, resize_nearest
from hise_ros.vision.proposals import Proposals

FRAME_NAME, TRUE_BOXES, TRUE_INSTANCES = "frame_name", "truth", "truth/instances"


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
        on_grid = result.proposals.grid_labels.astype(np.uint16)
        return messages.image(result.header, resize_nearest(on_grid, *result.proposals.size))

    def membership(result: Result) -> bytes:
        return mask_message(result.header, result.proposals.membership)

    def boxes(result: Result) -> bytes:
        found = result.proposals
        return messages.detections(result.header, found.boxes, found.scores, class_id)

    def overlay(result: Result) -> bytes:
        picture = draw(result.frame.color, result.proposals)
        return messages.image(result.header, resize_color(picture, *result.proposals.size))

    return [
        Topic(f"{name}/labels", messages.IMAGE, labels),
        Topic(f"{name}/membership", messages.IMAGE, membership),
        Topic(name, messages.DETECTIONS, boxes),
        Topic(f"{name}/overlay", messages.IMAGE, overlay),
    ]


def mask_message(header: Header, mask: np.ndarray) -> bytes:
    return messages.image(header, mask.view(np.uint8) * np.uint8(255))


class ObjectResult(NamedTuple):
    """`space` is the header for 3D outputs."""

    header: Header
    space: Header
    objects: Objects


OBJECT_TOPICS = [
    Topic(
        "objects/labels",
        messages.IMAGE,
        lambda found: messages.image(found.header, found.objects.labels),
    ),
    Topic(
        "objects",
        messages.DETECTIONS_3D,
        lambda found: messages.detections_3d(found.space, found.objects),
    ),
]


def sample_header(sample: Sample) -> Header:
    return Header(sample.stamp, sample.frame_id)


def _info(sample: Sample) -> bytes | None:
    frame = sample.frame
    if frame.camera is None:
        return None
    return messages.camera_info(sample_header(sample), frame.camera, frame.width, frame.height)


def _depth(sample: Sample) -> bytes | None:
    depth = sample.frame.depth
    return (
        None
        if depth is None
        else messages.image(sample_header(sample), as_millimetres_if_exact(depth))
    )


def _true_boxes(sample: Sample) -> bytes | None:
    if sample.truth is None:
        return None
    ids, boxes = sample.truth.boxes()
    classes = [sample.truth.class_names.get(instance, "") for instance in ids]
    return messages.named_detections(sample_header(sample), boxes, classes, [str(i) for i in ids])


def _true_instances(sample: Sample) -> bytes | None:
    if sample.truth is None:
        return None
    return messages.image(sample_header(sample), sample.truth.instances.astype(np.uint16))


def _true_overlay(sample: Sample) -> bytes:
    color = sample.frame.color
    return messages.image(
        sample_header(sample), draw_truth(color, sample.truth) if sample.truth else color
    )


# Colour comes last, so that everything else is there when it arrives.
CAMERA_TOPICS = [
    Topic(FRAME_NAME, messages.STRING, lambda sample: messages.string(sample.name)),
    Topic(TRUE_BOXES, messages.DETECTIONS, _true_boxes),
    Topic(TRUE_INSTANCES, messages.IMAGE, _true_instances),
    Topic("color/camera_info", messages.CAMERA_INFO, _info),
    Topic("depth/image", messages.IMAGE, _depth),
    Topic(
        "color/image",
        messages.IMAGE,
        lambda sample: messages.image(sample_header(sample), sample.frame.color),
    ),
]
TRUE_OVERLAY = Topic("truth/overlay", messages.IMAGE, _true_overlay)
