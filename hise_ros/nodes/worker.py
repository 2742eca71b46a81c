"""Worker threads that always take the newest frame, and finish frames in the order taken."""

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

    Each of `lanes` threads calls `work` with an item, and with an event that is set once all
    earlier items are done. `min_period` gives the least time between two starts of `work`.
    """

    def __init__(
        self,
        work: Callable[[Item, threading.Event], None],
        min_period: Callable[[], float],
        lanes: int,
    ) -> None:
        self._work, self._min_period = work, min_period
        self._changed = threading.Condition()
        self._newest: Item | None = None
        self._last_start = -math.inf
        self._stopping = False
        self.dropped = 0
        self._last_done = threading.Event()
        self._last_done.set()
        for _ in range(lanes):
            threading.Thread(target=self._run, name="worker", daemon=True).start()

    def offer(self, item: Item) -> None:
        with self._changed:
            self.dropped += self._newest is not None
            self._newest = item
            self._changed.notify()

    def stop(self) -> None:
        with self._changed:
            self._stopping = True
            self._changed.notify_all()
        self._last_done.wait(STOP_TIMEOUT)

    def _run(self) -> None:
        while True:
            with self._changed:
                item = self._take()
                if item is None:
                    return
                earlier_done, done = self._last_done, threading.Event()
                self._last_done = done
            self._work(item, earlier_done)
            earlier_done.wait()
            done.set()

    def _take(self) -> Item | None:
        """The newest item as soon as it may start, or None once stopped."""
        while not self._stopping:
            early = self._last_start + self._min_period() - time.monotonic()
            if self._newest is not None and early <= 0:
                item, self._newest = self._newest, None
                self._last_start = time.monotonic()
                return item
            self._changed.wait(early if early > 0 else None)
        return None
