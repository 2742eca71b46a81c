"""The scoring protocol: each instance takes its best IoU among the first N proposals."""

from __future__ import annotations

from bisect import bisect_left
from collections.abc import Iterable
from typing import NamedTuple

import numpy as np
from scipy import sparse

from hise_ros.settings.method import MAX_PROPOSALS
from hise_ros.vision.boxes import iou_table
from hise_ros.vision.graph import overlap_ious, overlap_table
from hise_ros.vision.proposals import Proposals
from hise_ros.vision.truth import Kind, Truth

COUNTS = (
    1,
    2,
    5,
    10,
    20,
    50,
    100,
    200,
    500,
    750,
    1000,
    1500,
    2000,
    2500,
    3000,
    5000,
    MAX_PROPOSALS,
)
PROTOCOLS = ("objects", "all")


class Matches(NamedTuple):
    """One row for each instance. The IoUs have a column for each of COUNTS; NaN without masks.

    Any other count stands for the next of COUNTS, which is right if no list was longer than it.
    """

    box_ious: np.ndarray
    mask_ious: np.ndarray
    sides: np.ndarray  # the square root of the box's area, in pixels
    class_names: np.ndarray
    is_object: np.ndarray

    @classmethod
    def pooled(cls, frames: Iterable[Matches]) -> Matches:
        return cls(*(np.concatenate(column) for column in zip(*frames, strict=True)))

    def where(self, rows: np.ndarray) -> Matches:
        return Matches(*(column[rows] for column in self))

    def under(self, protocol: str) -> Matches:
        """The "objects" protocol leaves out walls, floors and ceilings. "all" keeps them."""
        return self.where(self.is_object) if protocol == "objects" else self

    def average_recall(self, count: int) -> float:
        return _mean(2 * np.maximum(self.box_ious[:, bisect_left(COUNTS, count)] - 0.5, 0))

    def recall(self, count: int, iou: float) -> float:
        return _mean(self.box_ious[:, bisect_left(COUNTS, count)] >= iou)

    def coverage(self, count: int) -> float:
        return _mean(self.mask_ious[:, bisect_left(COUNTS, count)])


def match(truth: Truth, boxes: np.ndarray, mask_ious: np.ndarray | None = None) -> Matches:
    """Score ranked boxes (N, 4). `mask_ious` is (instances, N), in the order of `truth.boxes`."""
    ids, true_boxes = truth.boxes()
    return Matches(
        _best_so_far(iou_table(true_boxes, boxes)),
        np.full((len(ids), len(COUNTS)), np.nan) if mask_ious is None else _best_so_far(mask_ious),
        np.sqrt((true_boxes[:, 2:] - true_boxes[:, :2]).prod(axis=1)),
        np.array([truth.class_names.get(instance, "") for instance in ids], object),
        np.array([truth.kind(instance) is not Kind.STRUCTURE for instance in ids], bool),
    )


def match_proposals(truth: Truth, proposals: Proposals) -> Matches:
    return match_unions(truth, proposals.boxes, proposals.labels, proposals.membership)


def match_unions(
    truth: Truth, boxes: np.ndarray, labels: np.ndarray, membership: np.ndarray
) -> Matches:
    """Score ranked boxes whose masks are `membership[i][labels]`."""
    overlaps = overlap_table(labels, membership.shape[1], truth.compact.instances)
    return match_shared(truth, boxes, sparse.csr_matrix(membership, dtype=np.int64) @ overlaps)


def match_shared(truth: Truth, boxes: np.ndarray, shared: np.ndarray) -> Matches:
    """shared: the pixels that each mask has on each id of `truth.compact`."""
    areas = np.bincount(truth.compact.instances.ravel())
    return match(truth, boxes, overlap_ious(shared, areas).T[1:])


def _best_so_far(ious: np.ndarray) -> np.ndarray:
    running = np.maximum.accumulate(np.pad(ious, ((0, 0), (1, 0))), axis=1)
    return running[:, np.minimum(COUNTS, ious.shape[1])]


def _mean(values: np.ndarray) -> float:
    return float(values.mean()) if len(values) else float("nan")


class Tally(NamedTuple):
    """Counts of disjoint objects."""

    matched: int
    predicted: int
    true: int

    @classmethod
    def pooled(cls, frames: Iterable[Tally]) -> Tally:
        return cls(*map(sum, zip(*frames, strict=True)))

    @property
    def precision(self) -> float:
        return self.matched / max(self.predicted, 1)

    @property
    def recall(self) -> float:
        return self.matched / max(self.true, 1)

    @property
    def f1(self) -> float:
        return 2 * self.matched / max(self.predicted + self.true, 1)


def tally_objects(truth: Truth, labels: np.ndarray) -> Tally:
    """Match disjoint masks, counted from 1, to objects at a mask IoU above 0.5.

    An unmatched mask that lies more than half on unlabelled pixels is not counted.
    """
    ids = truth.compact.boxes(objects_only=True)[0]
    shared = overlap_table(labels, int(labels.max()) + 1, truth.compact.instances)
    # Above 0.5, disjoint masks can only match one to one.
    matched = (overlap_ious(shared, shared.sum(axis=0))[1:, ids] > 0.5).any(axis=1)
    areas, unlabelled = shared.sum(axis=1)[1:], shared[1:, 0]
    counted = matched | ((areas > 0) & (2 * unlabelled <= areas))
    return Tally(int(matched.sum()), int(counted.sum()), len(ids))
