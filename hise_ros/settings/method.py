"""Settings of the proposers."""

from __future__ import annotations

import os
from dataclasses import dataclass

from hise_ros.settings.declaring import Group, setting

PRESETS = ("default", "fast", "accurate", "paper")
MAX_PROPOSALS = 100_000
MAX_AUTOMATIC_THREADS = 4


@dataclass(frozen=True)
class Method(Group):
    title = "method"
    preset: str = setting(
        "default", "Speed against recall, or the paper's own setup", None, *PRESETS
    )
    model: str = setting("", "A model file from hise train; empty for the shipped one")
    threads: int = setting(0, "Threads for one frame; 0 takes one per core, up to 4", (0, 64))
    device: str = setting(
        "cpu", "What runs the network: an installed onnxruntime provider, such as cuda or openvino"
    )

    @property
    def thread_count(self) -> int:
        return self.threads or min(usable_cores(), MAX_AUTOMATIC_THREADS)


@dataclass(frozen=True)
class RegionMethod(Method):
    preset: str = setting(
        "default", "With learned cues, or the paper's own setup", None, "default", "paper"
    )


@dataclass(frozen=True)
class Selection(Group):
    title = "selection"
    live = True
    max_proposals: int = setting(100, "The most results for one frame", (1, MAX_PROPOSALS))
    min_score: float = setting(0.0, "Leave out results that score less", (0, 1))
    min_depth: float = setting(0.0, "Leave out results nearer than this, in metres", (0, 1000))
    max_depth: float = setting(
        0.0, "Leave out results farther than this, in metres; 0 for no limit", (0, 1000)
    )

    def __post_init__(self) -> None:
        super().__post_init__()
        self._check_order("min_depth", "max_depth")


def usable_cores() -> int:
    if hasattr(os, "sched_getaffinity"):
        return len(os.sched_getaffinity(0))
    return os.cpu_count() or 1
