"""Applying a `Selection` to either proposer."""

from __future__ import annotations

from collections.abc import Callable

import numpy as np

from hise_ros.settings.method import Selection
from hise_ros.vision.frame import Frame, is_measured, resize_nearest
from hise_ros.vision.proposals import Proposals

Propose = Callable[[Frame, int], Proposals]

# With a depth range, this many are made, so that enough are left inside it.
CANDIDATES = 1000


def propose_selected(propose: Propose, frame: Frame, selection: Selection) -> Proposals:
    """A proposal is in the depth range if most of its measured pixels are."""
    limit = selection.max_proposals
    if frame.depth is None or not (selection.min_depth or selection.max_depth):
        found = propose(frame, limit)
        return found.take(np.flatnonzero(found.scores >= selection.min_score))
    found = propose(frame, max(limit, CANDIDATES))
    labels = found.grid_labels
    depth = resize_nearest(frame.depth, labels.shape[1], labels.shape[0])
    inside = (depth >= selection.min_depth) & (depth <= (selection.max_depth or np.inf))
    votes = np.bincount(labels.ravel(), (is_measured(depth) * (2 * inside - 1)).ravel())
    wanted = (found.membership @ votes > 0) & (found.scores >= selection.min_score)
    return found.take(np.flatnonzero(wanted)[:limit])
