"""One thread that always works on the newest frame."""

from __future__ import annotations

import math
import threading
import time
from collections.abc import Callable
from typing import Generic, TypeVar

Item = TypeVar("Item")

STOP_TIMEOUT = 1.0


class Worker(Generic[Item]):
    """An item that is still waiting when the next one comes is dropped and counted.

    `prepare` runs once, first. `min_period` gives the least time between two starts of `work`.
    """

    def __init__(
        self,
        prepare: Callable[[], None],
        work: Callable[[Item], None],
        min_period: Callable[[], float],
    ) -> None:
        self._prepare, self._work, self._min_period = prepare, work, min_period
        self._changed = threading.Condition()
        self._newest: Item | None = None
        self._stopping = False
        self.dropped = 0
        self._thread = threading.Thread(target=self._run, name="worker", daemon=True)
        self._thread.start()

    def offer(self, item: Item) -> None:
        with self._changed:
            self.dropped += self._newest is not None
            self._newest = item
            self._changed.notify()

    def stop(self) -> None:
        with self._changed:
            self._stopping = True
            self._changed.notify()
        self._thread.join(STOP_TIMEOUT)

    def _run(self) -> None:
        self._prepare()
        started = -math.inf
        while (item := self._next(started)) is not None:
            started = time.monotonic()
            self._work(item)

    def _next(self, started: float) -> Item | None:
        with self._changed:
            while not self._stopping:
                early = started + self._min_period() - time.monotonic()
                if self._newest is not None and early <= 0:
                    item, self._newest = self._newest, None
                    return item
                self._changed.wait(early if early > 0 else None)
        return None
