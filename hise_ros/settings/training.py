"""Settings of training."""

from __future__ import annotations

from dataclasses import dataclass

from hise_ros.settings.declaring import Group, setting


@dataclass(frozen=True)
class Training(Group):
    title = "training"
    seed: int = setting(0, "The random seed", (0, 2**31 - 1))
    steps: int = setting(
        0, "Network steps of 8 views; 0 takes 500, or 13000 from scratch", (0, 10**7)
    )
    views: int = setting(1200, "Views that each preset's ranker learns from", (2, 10**5))
