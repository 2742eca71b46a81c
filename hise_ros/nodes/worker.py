"""A thread that always works on the newest item."""

from __future__ import annotations

import math
import threading
import time
from collections.abc import Callable
from typing import Generic, TypeVar

Item = TypeVar("Item")

# In seconds: how long `stop` waits for the item in hand, and how soon a new rate is noticed.
STOP_TIMEOUT = 5.0
RATE_CHECK = 0.1


class Worker(Generic[Item]):
    """An item that is still waiting when the next one comes is dropped, and `on_drop` is called.

    `max_rate` gives the most starts of `work` in a second, or 0 for no limit.
    """

    def __init__(
        self,
        work: Callable[[Item], None],
        max_rate: Callable[[], float],
        on_drop: Callable[[], None],
    ) -> None:
        self._work, self._max_rate, self._on_drop = work, max_rate, on_drop
        self._changed = threading.Condition()
        self._newest: Item | None = None
        self._last_start: float | None = None
        self._stopping = False
        self._thread = threading.Thread(target=self._run, name="worker", daemon=True)
        self._thread.start()

    def offer(self, item: Item) -> None:
        with self._changed:
            if self._newest is not None:
                self._on_drop()
            self._newest = item
            self._changed.notify()

    def stop(self) -> None:
        with self._changed:
            self._stopping = True
            self._changed.notify()
        self._thread.join(STOP_TIMEOUT)

    def _run(self) -> None:
        while (item := self._take()) is not None:
            self._work(item)

    def _take(self) -> Item | None:
        """The newest item as soon as it may start, or None once stopped."""
        with self._changed:
            while not self._stopping:
                if self._newest is None:
                    self._changed.wait()
                elif (early := self._seconds_early()) > 0:
                    self._changed.wait(min(early, RATE_CHECK))
                else:
                    item, self._newest = self._newest, None
                    self._last_start = time.monotonic()
                    return item
        return None

    def _seconds_early(self) -> float:
        rate = self._max_rate()
        if not rate or self._last_start is None:
            return -math.inf
        return self._last_start + 1 / rate - time.monotonic()
