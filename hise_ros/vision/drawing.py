"""Pictures of results."""

from __future__ import annotations

import colorsys

import cv2
import numpy as np

from hise_ros.vision.boxes import iou_table, scale_boxes
from hise_ros.vision.frame import resize_nearest
from hise_ros.vision.proposals import Proposals
from hise_ros.vision.truth import Truth

SHOWN = 20
# Beyond the first few, a proposal is drawn only if it scores this much.
ALWAYS_SHOWN, SURE_SCORE = 14, 0.42
# A box is left out of a picture if it overlaps a better one by more than this.
MAX_OVERLAP = 0.3
TINT = 0.4


def steady_color(number: int) -> tuple[int, ...]:
    """A bright RGB colour that depends only on the number, and is far from its neighbours'."""
    hue = number * 0.618034 % 1
    return tuple(round(255 * part) for part in colorsys.hsv_to_rgb(hue, 0.6 + number % 3 * 0.17, 1))


def draw_proposals(color: np.ndarray, proposals: Proposals) -> np.ndarray:
    """The best proposals that do not repeat each other, each with its mask, box and score."""
    shown = _distinct(proposals)
    shown = shown[: max(np.count_nonzero(proposals.scores[shown] >= SURE_SCORE), ALWAYS_SHOWN)]
    picture = draw_labels(
        color, paint_masks(proposals.membership[shown], proposals.grid_labels), shown
    )
    captions = [f"{score:.2f}" for score in proposals.scores[shown]]
    boxes = scale_boxes(proposals.boxes[shown], proposals.size, color.shape[1::-1])
    return draw_boxes(picture, boxes, shown, captions)


def draw_regions(color: np.ndarray, proposals: Proposals) -> np.ndarray:
    """The best regions that do not repeat each other, small over large."""
    shown = _distinct(proposals, 2 * SHOWN)
    return draw_labels(
        color, paint_masks(proposals.membership[shown], proposals.grid_labels), shown
    )


def draw_truth(color: np.ndarray, truth: Truth) -> np.ndarray:
    ids, boxes = truth.boxes(objects_only=True)
    return draw_boxes(color, boxes, ids, [truth.class_names.get(instance, "") for instance in ids])


def draw_labels(color: np.ndarray, labels: np.ndarray, numbers: np.ndarray) -> np.ndarray:
    """Tint and outline each label k from 1, at any size, in the colour of `numbers[k - 1]`."""
    height, width = color.shape[:2]
    labels = labels.astype(np.uint16, copy=False)
    if labels.shape != (height, width):
        labels = resize_nearest(labels, width, height)
    # Four bytes are looked up as one number, which is several times faster than three channels.
    palette = np.array([(0, 0, 0, 0), *((*steady_color(n), 0) for n in numbers)], np.uint8)
    packed = palette.view(np.uint32)[:, 0].take(labels).view(np.uint8).reshape(height, width, 4)
    paint = cv2.cvtColor(packed, cv2.COLOR_RGBA2RGB)
    rim = cv2.morphologyEx(labels, cv2.MORPH_GRADIENT, np.ones((3, 3), np.uint8)) > 0
    tinted = cv2.copyTo(paint, rim.view(np.uint8), cv2.addWeighted(color, 1 - TINT, paint, TINT, 0))
    return cv2.copyTo(color, (labels == 0).view(np.uint8), tinted)


def draw_boxes(
    color: np.ndarray, boxes: np.ndarray, numbers: np.ndarray, captions: list[str]
) -> np.ndarray:
    picture, scale = color.copy(), max(color.shape[1] / 640, 0.7)
    font, thickness = (cv2.FONT_HERSHEY_SIMPLEX, 0.38 * scale), max(round(scale), 1)
    for box, number, caption in reversed(list(zip(boxes, numbers, captions, strict=True))):
        (x0, y0, x1, y1), paint = np.rint(box).astype(int).tolist(), steady_color(number)
        cv2.rectangle(picture, (x0, y0), (x1 - 1, y1 - 1), paint, thickness)
        if caption:
            width, height = cv2.getTextSize(caption, *font, thickness)[0]
            baseline = max(y0 - 2, height + 1)
            cv2.rectangle(
                picture, (x0, baseline - height - 1), (x0 + width + 1, baseline + 2), paint, -1
            )
            cv2.putText(
                picture, caption, (x0 + 1, baseline), *font, (0, 0, 0), thickness, cv2.LINE_AA
            )
    return picture


def _distinct(proposals: Proposals, limit: int = SHOWN) -> np.ndarray:
    boxes, shown = proposals.boxes[: 5 * limit], list[int]()
    for index, overlaps in enumerate(iou_table(boxes, boxes)):
        if len(shown) < limit and not (overlaps[shown] > MAX_OVERLAP).any():
            shown.append(index)
    return np.array(shown, int)


def paint_masks(members: np.ndarray, superpixels: np.ndarray) -> np.ndarray:
    """Labels that count the rows of `members` from 1, with small masks over large ones."""
    owner = np.zeros(members.shape[1], np.uint16)
    for index in np.argsort(-members.sum(axis=1)):
        owner[members[index]] = index + 1
    return owner.take(superpixels)
