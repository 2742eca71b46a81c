"""Time by stage."""

from __future__ import annotations

from collections.abc import Mapping
from time import perf_counter


class Stopwatch:
    def __init__(self) -> None:
        self.laps: dict[str, float] = {}
        self._last = perf_counter()

    def lap(self, stage: str) -> None:
        """Record the seconds since the previous lap."""
        now = perf_counter()
        self.laps[stage], self._last = now - self._last, now

    def take_over(self, laps: Mapping[str, float]) -> None:
        """Let another watch's laps stand for the time since the previous lap."""
        self.laps.update(laps)
        self._last = perf_counter()
