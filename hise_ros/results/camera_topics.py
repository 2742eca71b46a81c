"""What goes on each topic when a source is played or converted."""

from __future__ import annotations

from functools import partial

import numpy as np

from hise_ros.camera import message_types
from hise_ros.camera.units import as_millimetres_if_exact
from hise_ros.data.sources.bag.recorded import FRAME_NAME, TRUE_BOXES, TRUE_INSTANCES
from hise_ros.data.sources.base import Sample
from hise_ros.results import camera_messages, messages
from hise_ros.results.serialising import Header
from hise_ros.results.topics import Topic
from hise_ros.vision.drawing import draw_truth


def sample_header(sample: Sample) -> Header:
    return Header(sample.stamp, sample.frame_id)


def _info(sample: Sample) -> bytes | None:
    frame = sample.frame
    if frame.camera is None:
        return None
    return camera_messages.camera_info(
        sample_header(sample), frame.camera, frame.width, frame.height
    )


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


def _links(static: bool, sample: Sample) -> bytes | None:
    links = [link for link in sample.links if (link.stamp == 0) == static]
    return camera_messages.transforms(links) if links else None


STATIC_TF = Topic("tf_static", message_types.TRANSFORMS, partial(_links, True))
MOVING_TF = Topic("tf", message_types.TRANSFORMS, partial(_links, False))
# Colour comes last, so that everything else is there when it arrives.
IMAGE_TOPICS = [
    Topic(FRAME_NAME, message_types.STRING, lambda sample: camera_messages.string(sample.name)),
    Topic(TRUE_BOXES, message_types.DETECTIONS, _true_boxes),
    Topic(TRUE_INSTANCES, message_types.IMAGE, _true_instances),
    Topic("color/camera_info", message_types.CAMERA_INFO, _info),
    Topic("depth/image", message_types.IMAGE, _depth),
    Topic(
        "color/image",
        message_types.IMAGE,
        lambda sample: messages.image(sample_header(sample), sample.frame.color),
    ),
]
CAMERA_TOPICS = [STATIC_TF, MOVING_TF, *IMAGE_TOPICS]
TRUE_OVERLAY = Topic("truth/overlay", message_types.IMAGE, _true_overlay)
