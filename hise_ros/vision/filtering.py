"""Applying a `Selection` to either proposer."""

from __future__ import annotations

from collections.abc import Callable

import numpy as np

from hise_ros.settings.method import Selection
from hise_ros.vision.frame import Frame, is_measured, resize_nearest
from hise_ros.vision.proposals import Proposals

Propose = Callable[[Frame, int], Proposals]

# Objects and prompts read this many of the best proposals, so any longer list gives the same.
CANDIDATES = 100
# With a depth range, this many are made, so that enough are left inside it.
RANGE_CANDIDATES = 1000


def propose_selected(propose: Propose, frame: Frame, selection: Selection) -> Proposals:
    """The list that a `Selection` asks for."""
    return shortlist(propose(frame, _needed(frame, selection)), frame, selection)


def propose_candidates(propose: Propose, frame: Frame, selection: Selection) -> Proposals:
    """Enough proposals both for `shortlist` and for objects, however short the list is to be."""
    return propose(frame, max(_needed(frame, selection), CANDIDATES))


def shortlist(candidates: Proposals, frame: Frame, selection: Selection) -> Proposals:
    wanted = candidates.scores >= selection.min_score
    if has_depth_range(frame, selection):
        wanted &= candidates.membership @ depth_votes(frame, candidates.grid_labels, selection) > 0
    return candidates.take(np.flatnonzero(wanted)[: selection.max_proposals])


def has_depth_range(frame: Frame, selection: Selection) -> bool:
    return frame.depth is not None and bool(selection.min_depth or selection.max_depth)


def depth_votes(frame: Frame, labels: np.ndarray, selection: Selection) -> np.ndarray:
    """For each label, how many more of its measured pixels lie in the depth range than outside."""
    assert frame.depth is not None
    depth = resize_nearest(frame.depth, labels.shape[1], labels.shape[0])
    inside = (depth >= selection.min_depth) & (depth <= (selection.max_depth or np.inf))
    return np.bincount(labels.ravel(), (is_measured(depth) * (2 * inside - 1)).ravel())


def _needed(frame: Frame, selection: Selection) -> int:
    least = RANGE_CANDIDATES if has_depth_range(frame, selection) else 1
    return max(selection.max_proposals, least)
