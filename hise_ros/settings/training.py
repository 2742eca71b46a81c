"""Settings of training."""

from __future__ import annotations

import math
from dataclasses import dataclass

from hise_ros.errors import InputError
from hise_ros.settings.declaring import Group, setting


@dataclass(frozen=True)
class Training(Group):
    title = "training"
    seed: int = setting(0, "The random seed", (0, 2**31 - 1))
    steps: int = setting(
        0, "Network steps of 8 views; 0 takes 500, or 25000 from scratch", (0, 10**7)
    )
    context_steps: int = setting(
        0, "The same for the accurate preset's network; 0 takes a third of steps", (0, 10**7)
    )
    shares: tuple[float, ...] = setting(
        (), "How often each source is drawn; without them, small sources get more than their part"
    )
    ranking_shares: tuple[float, ...] = setting(
        (), "The same for all that comes after the networks; without them, as shares"
    )
    views: int = setting(1200, "Views that each preset's ranker learns from", (2, 10**5))

    def __post_init__(self) -> None:
        super().__post_init__()
        if not all(0 < share < math.inf for share in (*self.shares, *self.ranking_shares)):
            raise InputError(f"shares must be positive, not {[*self.shares, *self.ranking_shares]}")
