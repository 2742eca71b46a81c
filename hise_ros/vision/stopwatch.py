"""Time by stage."""

from __future__ import annotations

from time import perf_counter


class Stopwatch:
    def __init__(self) -> None:
        self.laps: dict[str, float] = {}
        self._last = perf_counter()

    def lap(self, stage: str) -> None:
        """Record the seconds since the previous lap."""
        now = perf_counter()
        self.laps[stage], self._last = now - self._last, now
