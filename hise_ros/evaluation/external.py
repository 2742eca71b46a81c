"""Scoring results that were stored: any method's COCO list, or a bag of ours."""

from __future__ import annotations

from importlib.util import find_spec

import numpy as np
from scipy import sparse

from hise_ros.errors import InputError
from hise_ros.evaluation.metrics import match, match_shared, match_unions
from hise_ros.evaluation.scores import Scores, score_objects
from hise_ros.results.coco import Record
from hise_ros.results.result_bags import Stored
from hise_ros.results.run_lengths import decode_lengths
from hise_ros.settings.method import Selection
from hise_ros.vision.truth import Truth

NO_BOXES = np.empty((0, 4))


def score_records(truth: Truth, records: list[Record], selection: Selection) -> Scores:
    """Masks count if every record has one. Those that do not overlap count as objects too."""
    scores = np.array([record["score"] for record in records], float)
    records = [records[row] for row in _kept(scores, selection)]
    if not records:
        return _nothing(truth)
    boxes = np.array([record["bbox"] for record in records], float)
    boxes[:, 2:] += boxes[:, :2]
    masks = [record.get("segmentation") for record in records]
    has_polygons = any(isinstance(mask, list) for mask in masks)
    if not all(masks) or (has_polygons and not find_spec("pycocotools")):
        return Scores(match(truth, boxes), len(boxes), None)
    shape = truth.instances.shape
    spans = [_spans(mask, shape) for mask in masks]
    rows = np.arange(len(spans)).repeat([len(each) for each in spans])
    starts, ends = np.concatenate(spans).T
    shared = _shared_pixels(truth, rows, starts, ends, len(boxes))
    labels = _disjoint_labels(rows, starts, ends, shape)
    objects = None if labels is None else score_objects(truth, labels)
    return Scores(match_shared(truth, boxes, shared), len(boxes), objects)


def score_stored(truth: Truth, stored: Stored | None, selection: Selection) -> Scores:
    """Recall is that of the proposals or regions if the bag has any, and else of the objects."""
    if stored is None:
        return _nothing(truth)
    for labels in (stored.labels, stored.object_labels):
        if labels is not None and labels.shape != truth.instances.shape:
            raise InputError(f"its masks have {labels.shape} pixels, not {truth.instances.shape}")
    of_objects = _score_labels(truth, stored, selection)
    if stored.boxes is None or stored.scores is None:
        return of_objects
    rows = _kept(stored.scores, selection)
    if stored.labels is None or stored.membership is None:
        matches = match(truth, stored.boxes[rows])
    elif stored.membership.shape[1] <= stored.labels.max() or len(stored.membership) < len(rows):
        raise InputError("its labels, membership and boxes do not belong together")
    else:
        matches = match_unions(truth, stored.boxes[rows], stored.labels, stored.membership[rows])
    return Scores(matches, len(rows), of_objects.objects)


def _score_labels(truth: Truth, stored: Stored, selection: Selection) -> Scores:
    if stored.object_labels is None:
        return _nothing(truth)
    numbers, boxes = Truth(stored.object_labels).boxes()
    count, scores = numbers.max(initial=0), stored.object_scores
    if scores is None or len(scores) < count:
        if selection.min_score:
            raise InputError("--min-score needs the objects' scores, which are on objects/boxes")
        scores = np.ones(count)
    rows = _kept(scores[numbers - 1], selection)
    membership = numbers[rows, None] == np.arange(count + 1)
    labels = stored.object_labels * membership.any(axis=0)[stored.object_labels]
    matches = match_unions(truth, boxes[rows], labels, membership)
    return Scores(matches, len(rows), score_objects(truth, labels))


def _kept(scores: np.ndarray, selection: Selection) -> np.ndarray:
    """Other methods' scores may be negative."""
    return np.flatnonzero(scores >= (selection.min_score or -np.inf))[: selection.max_proposals]


def _nothing(truth: Truth) -> Scores:
    matches = match(truth, NO_BOXES, np.zeros((len(truth.boxes()[0]), 0)))
    return Scores(matches, 0, score_objects(truth, np.zeros_like(truth.instances)))


def _spans(mask: object, shape: tuple[int, ...]) -> np.ndarray:
    """Where each of a mask's runs starts and ends, counting pixels down the columns."""
    if isinstance(mask, list):
        mask = _filled(mask, shape)
    problem = InputError(f"its masks are not run lengths for {shape} pixels")
    if not isinstance(mask, dict) or mask.get("size") != list(shape):
        raise problem
    counts = mask.get("counts")
    if isinstance(counts, str):
        lengths = decode_lengths(counts)
    elif isinstance(counts, list) and all(isinstance(each, int) for each in counts):
        lengths = np.array(counts)
    else:
        raise problem
    if lengths.sum() != np.prod(shape) or lengths.min() < 0:
        raise problem
    spans = lengths.cumsum()[: len(lengths) // 2 * 2].reshape(-1, 2)
    return spans[spans[:, 0] < spans[:, 1]]


def _filled(polygons: list[object], shape: tuple[int, ...]) -> Record:
    from pycocotools import mask

    for polygon in polygons:
        corners = polygon if isinstance(polygon, list) else []
        # pycocotools takes memory for the whole length of each edge.
        is_near = (
            isinstance(each, int | float) and abs(each) < 10 * max(shape) for each in corners
        )
        if len(corners) < 6 or not all(is_near):
            raise InputError("a mask's polygon is not three or more corners near the image")
    merged = mask.merge(mask.frPyObjects(polygons, *shape))
    return {"size": list(shape), "counts": merged["counts"].decode()}


def _shared_pixels(
    truth: Truth, rows: np.ndarray, starts: np.ndarray, ends: np.ndarray, count: int
) -> np.ndarray:
    """For each mask and instance: pixels before the runs' ends, less those before their starts."""
    instances = truth.compact.instances.T.ravel()
    changes = np.append(0, np.flatnonzero(instances[1:] != instances[:-1]) + 1)
    before = np.zeros((len(changes), int(instances.max()) + 1), np.int64)
    before[np.arange(1, len(changes)), instances[changes[:-1]]] = np.diff(changes)
    edges, signs = np.append(starts, ends), np.repeat([-1, 1], len(rows))
    rows, runs = np.tile(rows, 2), changes.searchsorted(edges, "right") - 1
    whole_runs = sparse.csr_matrix((signs, (rows, runs)), (count, len(changes))) @ before.cumsum(0)
    rests = signs * (edges - changes[runs]), (rows, instances[changes[runs]])
    return whole_runs + sparse.coo_matrix(rests, whole_runs.shape).toarray()


def _disjoint_labels(
    rows: np.ndarray, starts: np.ndarray, ends: np.ndarray, shape: tuple[int, ...]
) -> np.ndarray | None:
    """Masks counted from 1, or None if any overlap."""
    if (np.sort(starts)[1:] < np.sort(ends)[:-1]).any():
        return None
    steps = np.zeros(np.prod(shape) + 1, np.int32)
    steps[starts] += rows + 1
    steps[ends] -= rows + 1
    return steps[:-1].cumsum(dtype=np.int32).reshape(shape[::-1]).T
