"""What the learned ranker knows about each region in the pool."""

from __future__ import annotations

from concurrent.futures import Executor
from itertools import combinations
from typing import NamedTuple

import cv2
import numpy as np

from hise_ros.hise import features
from hise_ros.hise.consensus import consensus
from hise_ros.hise.pool import Pool
from hise_ros.hise.scene import Scene
from hise_ros.vision.boxes import paired_ious
from hise_ros.vision.dendrogram import merged_boxes, merged_sums
from hise_ros.vision.graph import LENGTH, STRENGTH, outlines, plane_sums
from hise_ros.vision.grid import LOG_DEPTH, MEASURED, NORMALS, RELIEF

FEATURE_COUNT = 54


class Appraisal(NamedTuple):
    """features: float32 (F, N). kinds: (3, N).

    anchors: float32 (3, 4, N), three guesses at each region's box: its own bounds, the mean vote
    of its superpixels, and the consensus of all the votes that resemble its bounds.
    """

    features: np.ndarray
    anchors: np.ndarray
    kinds: np.ndarray


def _superpixel_totals(scene: Scene) -> dict[str, np.ndarray]:
    """Quantities that add over a region's superpixels, each (S, columns)."""
    sums, votes, geometry, superpixels = (
        scene.root.sums,
        scene.votes,
        scene.geometry,
        scene.evidence.superpixels,
    )
    count, areas = len(sums), superpixels.areas[:, None]
    color_sums = sums[:, features.COLOR_COLUMNS]
    edge = plane_sums(superpixels.labels, count, scene.evidence.cues.edges[None])
    # Moments of the superpixels' boxes stand in for those of their pixels.
    low, high = np.hsplit(superpixels.boxes, 2)
    centres = (low + high) / 2
    embedding = sums[:, features.EMBEDDING_COLUMNS]
    vote_sums = sums[:, features.VOTE_COLUMNS]
    vote_sides = votes.boxes[:, 2:] - votes.boxes[:, :2]

    def with_squares(totals: np.ndarray) -> np.ndarray:
        return np.hstack([totals, np.square(totals).sum(axis=1, keepdims=True) / areas])

    return {
        "area": areas,
        "superpixels": np.ones_like(areas),
        "outline": outlines(scene.root.graph, count),
        "edge": edge,
        "vote_weight": votes.weights[:, None],
        "vote": vote_sums,
        "vote_squares": vote_sums * votes.boxes,
        "vote_log_sides": votes.weights[:, None] * np.log(vote_sides + 1),
        "vote_share": votes.weights[:, None] / (vote_sides.prod(axis=1, keepdims=True) + 1),
        "kind": sums[:, features.KIND_COLUMNS],
        "embedding": with_squares(embedding),
        "color": with_squares(color_sums),
        "normal": with_squares(geometry[:, NORMALS]),
        "log_depth": with_squares(geometry[:, LOG_DEPTH, None]),
        "relief": geometry[:, RELIEF, None],
        "place": areas
        * np.hstack(
            [centres, centres**2 + (high - low) ** 2 / 12, centres[:, :1] * centres[:, 1:]]
        ),
        "measured": geometry[:, MEASURED, None],
    }


def appraise(scene: Scene, pool: Pool, workers: Executor) -> Appraisal:
    """Describe every region of the pool."""
    boxes = merged_boxes(scene.evidence.superpixels.boxes, pool.children)
    agreeing = workers.submit(consensus, boxes, scene.votes)
    totals = _superpixel_totals(scene)
    table = merged_sums(np.concatenate([*totals.values()], axis=1, dtype=np.float32), pool.children)
    left, total = cv2.transpose(table), {}
    for name, columns in totals.items():
        total[name], left = left[: columns.shape[1]], left[columns.shape[1] :]
    agreed, support = agreeing.result()
    own, area = np.ascontiguousarray(boxes.T), total["area"]
    vote = total["vote"] / total["vote_weight"]
    anchors = np.stack([own, vote, agreed.T])

    sides = own[2:] - own[:2]
    reach = np.vstack([sides, sides]) + 1
    frame = np.array(scene.evidence.superpixels.labels.shape[::-1], np.float32)[:, None]
    inner = pool.inner_borders.T
    outer = total["outline"] - 2 * inner
    perimeter = np.maximum(outer[LENGTH], 1)
    vote_variance = np.maximum(total["vote_squares"] / total["vote_weight"] - vote**2, 0)

    def spread(name: str) -> np.ndarray:
        means = total[name] / area
        return np.sqrt(np.maximum(means[-1] - np.square(means[:-1]).sum(axis=0), 0))

    rows = [
        # Size, shape and place
        np.log(np.vstack([area, sides, total["superpixels"], perimeter / sides.sum(axis=0)])),
        area / sides.prod(axis=0),
        (own[1] + own[3]) / frame[1],
        own[:2] == 0,
        own[2:] == frame,
        # Edges, and what the tree made of the region
        outer[STRENGTH] / perimeter,
        inner[STRENGTH] / (inner[LENGTH] + 1),
        total["edge"] / area,
        np.clip(pool.history.T, -20, 20),
        # Votes
        _squash((anchors[1:] - own) / reach).reshape(8, -1),
        _squash(np.sqrt(vote_variance) / reach),
        total["vote_log_sides"] / total["vote_weight"] - np.log(sides + 1),
        total["vote_weight"] / area,
        np.sqrt(np.vstack([support, total["vote_share"]])),
        # Appearance and geometry
        total["kind"] / area,
        *map(spread, ("embedding", "color", "normal", "log_depth")),
        total["normal"][1:3] / area,
        total["log_depth"][0] / area,
        _squash(total["relief"] / perimeter),
        total["measured"] / area,
        # Rankers of format 1 read no further.
        *(_ious(*pair) for pair in combinations(anchors, 2)),
        *_slenderness_and_solidity(total["place"] / area, area),
    ]
    return Appraisal(np.vstack(rows).astype(np.float32, copy=False), anchors, total["kind"] / area)


def _ious(first: np.ndarray, second: np.ndarray) -> np.ndarray:
    return paired_ious(first.T, second.T)


def _slenderness_and_solidity(moments: np.ndarray, area: np.ndarray) -> list[np.ndarray]:
    """Shape that does not depend on the angle, from the means of x, y, x², y² and xy."""
    x, y, xx, yy, xy = moments
    xx, yy, xy = xx - x * x, yy - y * y, xy - x * y
    mean, apart = (xx + yy) / 2, np.hypot((xx - yy) / 2, xy)
    long, short = (
        np.log(np.maximum(each, np.float32(0.1))) for each in (mean + apart, mean - apart)
    )
    return [long - short, np.log(area) - (long + short) / 2]


def _squash(values: np.ndarray) -> np.ndarray:
    """Linear near 0, and never beyond 1."""
    return values / (np.abs(values) + np.float32(0.3))
