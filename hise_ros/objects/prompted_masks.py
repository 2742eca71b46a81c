"""Which superpixels a box or a pixel means.

The weights are log odds, rounded from a fit that maximised mask IoU on NYU training frames and
rendered scenes.
"""

from __future__ import annotations

import numpy as np

from hise_ros.objects.choosing import mask_scores
from hise_ros.vision.boxes import iou_table, scale_boxes
from hise_ros.vision.filtering import CANDIDATES
from hise_ros.vision.proposals import Proposals

# Proposals vote with their box's IoU, or their score, to a power, against this much for none.
BOX_POWER, BOX_ABSTENTION = 6, 0.004
POINT_POWER, POINT_ABSTENTION = 3, 0.01
MAX_UNLIKENESS = 3.0


def in_box(proposals: Proposals, box: np.ndarray) -> np.ndarray:
    """bool (S,) for a box that lies within the image and is not empty."""
    grid, count = proposals.grid_labels, proposals.membership.shape[1]
    on_grid = scale_boxes(box[None], proposals.size, grid.shape[::-1])
    x0, y0 = np.floor(on_grid[0, :2]).astype(int)
    x1, y1 = np.ceil(on_grid[0, 2:]).astype(int)
    inside = np.bincount(grid[y0:y1, x0:x1].ravel(), minlength=count)
    overlaps = iou_table(proposals.boxes[:CANDIDATES], box[None])[:, 0]
    if proposals.evidence is None:
        return _best(proposals, overlaps, inside.argmax())
    beliefs, near = proposals.evidence.beliefs, np.flatnonzero(inside)
    vote, turnout = _vote(proposals, overlaps**BOX_POWER, 1, BOX_ABSTENTION, near)
    share = inside[near] / proposals.evidence.superpixels.areas[near]
    agreement = iou_table(beliefs.boxes[near], on_grid)[:, 0]
    seeds = inside[near] * (agreement + 0.01) ** 3 * share**2
    unlikeness = _unlikeness(beliefs.embedding[near], seeds @ beliefs.embedding[near] / seeds.sum())
    odds = 4.0 + 7.7 * vote - 6.4 * turnout - 5.5 * unlikeness + 3.5 * share
    odds += 3.8 * agreement / (agreement.max() + 0.02)
    members = np.zeros(count, bool)
    members[near[odds >= min(odds.max(), 0)]] = True
    return members


def at_point(proposals: Proposals, superpixel: int) -> np.ndarray:
    """bool (S,) for the object that this superpixel is on."""
    holding = proposals.membership[:CANDIDATES, superpixel]
    if proposals.evidence is None:
        return _best(proposals, holding * mask_scores(proposals)[:CANDIDATES], superpixel)
    beliefs = proposals.evidence.beliefs
    vote, _ = _vote(proposals, holding, POINT_POWER, POINT_ABSTENTION, slice(None))
    agreement = iou_table(beliefs.boxes, beliefs.boxes[superpixel, None])[:, 0]
    unlikeness = _unlikeness(beliefs.embedding, beliefs.embedding[superpixel])
    members = -1.5 + 4.8 * vote + 11.2 * agreement - 11.1 * unlikeness > 0
    members[superpixel] = True
    return members


def _vote(
    proposals: Proposals,
    fitness: np.ndarray,
    power: int,
    abstention: float,
    superpixels: np.ndarray | slice,
) -> tuple[np.ndarray, float]:
    """Each superpixel's share of the votes, and the share that was cast at all."""
    voters = np.flatnonzero(fitness > abstention / 100)
    weights = fitness[voters] * mask_scores(proposals)[voters] ** power
    weights = weights / (weights.sum() + abstention)
    return weights @ proposals.membership[voters][:, superpixels], float(weights.sum())


def _unlikeness(embeddings: np.ndarray, centre: np.ndarray) -> np.ndarray:
    return np.minimum(np.linalg.norm(embeddings - centre, axis=1), MAX_UNLIKENESS)


def _best(proposals: Proposals, fitness: np.ndarray, otherwise: int | np.intp) -> np.ndarray:
    """Without the network's beliefs: the fittest proposal, or else one superpixel."""
    if fitness.any():
        return proposals.membership[fitness.argmax()].copy()
    return np.arange(proposals.membership.shape[1]) == otherwise
