"""Fitting the box regressor and ranker."""

from __future__ import annotations

from collections.abc import Iterable
from typing import NamedTuple

import numpy as np
import torch
from numpy.random import Generator
from torch import Tensor, nn
from torch.nn.functional import binary_cross_entropy
from tqdm import trange

from hise_ros.hise.appraisal import appraise
from hise_ros.hise.pool import Pool
from hise_ros.hise.scene import Scene
from hise_ros.runtime.workers import start_workers
from hise_ros.vision.boxes import iou_table, scale_boxes
from hise_ros.vision.dendrogram import merged_sums
from hise_ros.vision.frame import resize_nearest
from hise_ros.vision.graph import overlap_ious, overlap_table
from hise_ros.vision.truth import Truth

WIDTH = 64
GUESSES, GUESS_OUTPUTS = 3, 13
OTHER_GUESS_DISCOUNT = 0.1
BATCH_SIZE = 1024
RATE, FINE_TUNING_RATE = 5e-3, 5e-4
# A side moves by at most this share of the region's size, so that a box stays its mask's box.
MAX_SHIFT = 0.35
# A region learns to move towards an object that it matches at least this well.
MIN_MATCH = 0.3
# Regions learn mostly from objects that they already fit. If every loose region were pulled to its
# likeliest object, the boxes would bunch up, and a long list would lose its variety.
CLOSENESS_POWER = 8
# Most of a pool matches nothing. Only this share of such regions is kept, with more weight.
MISS_SHARE = 0.2
MAX_UNKNOWN = 0.5


class Lessons(NamedTuple):
    """One row for each region: what the ranker sees, and the object that the region is nearest."""

    features: np.ndarray
    anchors: np.ndarray
    target: np.ndarray
    mask_iou: np.ndarray
    box_weight: np.ndarray
    weight: np.ndarray


class Ranker(nn.Module):
    """Features (F, N) and anchors (3, 4, N) to boxes (3, 4, N), merits and mask scores."""

    mean: Tensor
    scale: Tensor

    def __init__(self, mean: Tensor, scale: Tensor) -> None:
        super().__init__()
        self.register_buffer("mean", mean)
        self.register_buffer("scale", scale)
        self.layers = nn.Sequential(
            nn.Linear(len(mean), WIDTH),
            nn.ReLU(),
            nn.Linear(WIDTH, WIDTH),
            nn.ReLU(),
            nn.Linear(WIDTH, GUESSES * GUESS_OUTPUTS + 1),
        )

    def rate(self, features: Tensor, anchors: Tensor) -> tuple[Tensor, Tensor, Tensor]:
        """Boxes, their expected gain in average recall, and the masks' expected IoU."""
        outputs = self.layers((features.T - self.mean) * self.scale).T
        guesses = outputs[:-1].reshape(GUESSES, GUESS_OUTPUTS, -1)
        to_vote, to_consensus, nudge, gain = guesses.split([4, 4, 4, 1], dim=1)
        own = anchors[0]
        sides = own[2:] - own[:2]
        reach = torch.cat([sides, sides])
        towards = (anchors[1:] - own) / reach
        pull = (to_vote - 1).sigmoid() * towards[0] + (to_consensus - 1).sigmoid() * towards[1]
        boxes = own + MAX_SHIFT * reach * ((pull + 0.1 * nudge) * (1 / MAX_SHIFT)).tanh()
        return boxes, (gain[:, 0] - 2).sigmoid(), (outputs[-1] - 1).sigmoid()

    def forward(self, features: Tensor, anchors: Tensor) -> tuple[Tensor, Tensor, Tensor]:
        boxes, gain, mask_score = self.rate(features, anchors)
        # Of the regions that lead to one box, the one with the best mask should come first.
        merits = gain * mask_score.sqrt()
        return boxes, torch.cat([merits[:1], OTHER_GUESS_DISCOUNT * merits[1:]]), mask_score


def lessons(scene: Scene, pool: Pool, truth: Truth, rng: Generator) -> Lessons:
    """Match each region to an object by box and by mask. Walls, floors and ceilings are misses.

    A region that matches nothing and lies on unlabelled pixels, or in a merged instance, may
    well be an object, and teaches nothing.
    """
    appraisal = appraise(scene, pool, start_workers(1))
    labels, (height, width) = scene.evidence.superpixels.labels, truth.instances.shape
    ids, boxes = truth.boxes(objects_only=True)
    single = ~np.isin(ids, [*truth.merged])
    ids, boxes = ids[single], boxes[single]
    shared = overlap_table(
        resize_nearest(labels, width, height), len(scene.evidence.superpixels), truth.instances
    )
    pooled = merged_sums(shared.astype(np.float32), pool.children)
    mask_ious = overlap_ious(pooled, shared.sum(axis=0))[:, ids]

    # An empty last box gives the regions of a frame with no objects something to miss.
    boxes = np.vstack([scale_boxes(boxes, (width, height), labels.shape[::-1]), np.zeros(4)])
    mask_ious = np.pad(mask_ious, ((0, 0), (0, 1)))
    matches = 0.65 * iou_table(appraisal.anchors[0].T, boxes) + 0.35 * mask_ious
    nearest, matched = matches.argmax(axis=1), matches.max(axis=1) > MIN_MATCH
    # A large object draws many regions, yet counts once in recall.
    rivals = np.bincount(nearest[matched], minlength=len(boxes))[nearest]
    unknown = pooled[:, [0, *(each for each in truth.merged if each < pooled.shape[1])]].sum(axis=1)
    known = matched | (unknown < MAX_UNKNOWN * pooled.sum(axis=1))
    kept = known & (matched | (rng.random(len(matched)) < MISS_SHARE))
    columns = (
        appraisal.features.T,
        appraisal.anchors.transpose(2, 0, 1),
        boxes[nearest],
        mask_ious.max(axis=1),
        matched * 5 / np.sqrt(rivals + 1),
        np.where(matched, 1, 1 / MISS_SHARE),
    )
    return Lessons(*(column[kept].astype(np.float32) for column in columns))


def fit_ranker(
    frames: Iterable[Lessons], steps: int, rng: Generator, start: Ranker | None = None
) -> Ranker:
    table = Lessons(*(np.concatenate(column) for column in zip(*frames, strict=True)))
    sample = torch.from_numpy(table.features[:: len(table.features) // 100_000 + 1])
    ranker = start or Ranker(sample.mean(dim=0), 1 / (sample.std(dim=0) + 0.01))
    optimiser = torch.optim.AdamW(ranker.parameters(), weight_decay=0.1, fused=True)
    schedule = torch.optim.lr_scheduler.OneCycleLR(
        optimiser, FINE_TUNING_RATE if start else RATE, total_steps=steps
    )
    for _ in trange(steps, desc="ranker"):
        rows = rng.integers(len(table.weight), size=BATCH_SIZE)
        features, anchors, target, mask_iou, box_weight, weight = (
            torch.from_numpy(column[rows]).movedim(0, -1) for column in table
        )
        boxes, gain, mask_score = ranker.rate(features, anchors)
        ious = _iou(boxes.transpose(0, 1), target[:, None])
        closeness = _iou(anchors[0], target) / 0.7
        # The other guesses learn only where they beat the first, which spreads them out.
        best = torch.cat([ious[:1].detach(), ious[1:]]).amax(dim=0)
        misfit = closeness**CLOSENESS_POWER * (1 - ious[0]) + closeness**2 * (1 - best)
        loss = (
            4 * (box_weight * misfit).mean()
            + binary_cross_entropy(gain, (2 * ious.detach() - 0.9).clamp(0, 1), weight)
            + binary_cross_entropy(mask_score, mask_iou, weight)
        )
        optimiser.zero_grad()
        loss.backward()
        optimiser.step()
        schedule.step()
    return ranker


def _iou(first: Tensor, second: Tensor) -> Tensor:
    overlap = torch.minimum(first[2:], second[2:]) - torch.maximum(first[:2], second[:2])
    shared, area_first, area_second = (
        sides[0] * sides[1]
        for sides in (overlap.clamp(min=0), first[2:] - first[:2], second[2:] - second[:2])
    )
    return shared / (area_first + area_second - shared)
