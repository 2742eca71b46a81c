"""Settings of the commands that run over recordings."""

from __future__ import annotations

from dataclasses import dataclass

from hise_ros.settings.declaring import Group, setting

STORAGES = ("sqlite3", "mcap")
LATEST = 10**9


@dataclass(frozen=True)
class Window(Group):
    title = "which frames of each source"
    start: float = setting(0.0, "From this many seconds after the first frame", (0, LATEST))
    end: float = setting(
        0.0, "Until just before this many seconds after it; 0 for no limit", (0, LATEST)
    )
    stride: int = setting(1, "Take one frame in this many", (1, 10**9))

    def __post_init__(self) -> None:
        super().__post_init__()
        self._check_order("start", "end")


@dataclass(frozen=True)
class Cluster(Group):
    title = "cluster"
    scheduler: str = setting(
        "", "Run on the Dask cluster at this address, such as tcp://HOST:8786, and not here"
    )
