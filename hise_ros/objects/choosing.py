"""Choosing disjoint masks from overlapping proposals."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from hise_ros.objects.background import Background
from hise_ros.vision.filtering import CANDIDATES
from hise_ros.vision.proposals import Proposals
from hise_ros.vision.truth import Kind

# A mask of which more than this is already taken, or ignored, is not another object.
MAX_TAKEN = 0.3
# A mask's score is multiplied by its share that is not wall, floor or ceiling, to this power.
STRUCTURE_PENALTY = 2.0
MIN_SUPPORT = 0.3
# A whole thing shares at most this much of its outline with what is around it in a larger mask.
MAX_JOINED = 0.1


class Chosen(NamedTuple):
    """rows: of the proposals, best first. owners: (S,), 0 or k for the k-th of them."""

    rows: np.ndarray
    owners: np.ndarray
    is_support: np.ndarray


class Chooser:
    """allowed: on the proposals' grid, 0 where no object may be."""

    def __init__(
        self,
        proposals: Proposals,
        background: Background | None,
        threshold: float,
        allowed: np.ndarray | None,
    ) -> None:
        merits = mask_scores(proposals)[:CANDIDATES]
        kinds = proposals.kinds
        if kinds is not None:
            merits = merits * (1 - kinds[:CANDIDATES, Kind.STRUCTURE]).clip(0) ** STRUCTURE_PENALTY
        rows = np.argsort(-merits, kind="stable")[: np.count_nonzero(merits >= threshold)]
        masks, is_support = proposals.membership[rows], np.zeros(len(rows), bool)
        if kinds is not None:
            is_support = kinds[rows, Kind.SUPPORT] > MIN_SUPPORT
        self._rows, self._masks, self._is_support = rows, masks, is_support
        self._background = background

        superpixels, count = proposals.grid_labels.ravel(), masks.shape[1]
        areas = background.areas if background else np.bincount(superpixels, minlength=count)
        self._free = areas if allowed is None else np.bincount(superpixels, allowed.ravel(), count)
        self._needed = (1 - MAX_TAKEN) * (masks @ areas.astype(np.float32))

    def choose(self) -> Chosen:
        """Best first, each unless it is taken."""
        owners = np.zeros(self._masks.shape[1], np.uint16)
        return self._extend(Chosen(self._rows[:0], owners, self._is_support[:0]), self._free, None)

    def uncover(self, chosen: Chosen, too_large: np.ndarray) -> Chosen | None:
        """The choice with the whole things that a tray or a group hid, or None if there are none.

        A drawer or a cushion is not one: it is joined to the rest by more than a level surface.
        """
        assert self._background
        large = np.append(False, too_large)[chosen.owners]
        whole = self._masks @ (self._free * large) > self._needed
        whole &= ~np.isin(self._rows, chosen.rows)
        for index in np.flatnonzero(whole):
            whole[index] = self._background.joined_share(self._masks[index], large) <= MAX_JOINED
        more = self._extend(chosen, self._free * (large | (chosen.owners == 0)), whole)
        if len(more.rows) == len(chosen.rows):
            return None
        # What is left of a large thing is a piece, so it goes. With no box it fits no limit.
        more.owners[large & (more.owners == chosen.owners)] = 0
        return more

    def _extend(self, chosen: Chosen, free: np.ndarray, eligible: np.ndarray | None) -> Chosen:
        owners, free, added = chosen.owners.copy(), free.astype(np.float32), list[int]()
        for index in range(len(self._rows)) if eligible is None else np.flatnonzero(eligible):
            mask = self._masks[index]
            if not free @ mask >= self._needed[index] > 0:
                continue
            bare, is_support = self._background.judge(mask) if self._background else (False, False)
            if not bare:
                self._is_support[index] |= is_support
                added.append(index)
                owners[mask & (free > 0)] = len(chosen.rows) + len(added)
                free[mask] = 0
        if self._background:
            owners[self._background.taken_in(owners)] = 0
        rows = np.append(chosen.rows, self._rows[added])
        return Chosen(rows, owners, np.append(chosen.is_support, self._is_support[added]))


def mask_scores(proposals: Proposals) -> np.ndarray:
    return proposals.scores if proposals.mask_scores is None else proposals.mask_scores
