"""Pairing live colour and depth with message_filters, whatever their stamps do."""

from __future__ import annotations

import time
from collections import deque
from collections.abc import Callable
from itertools import pairwise
from statistics import median
from typing import Any, NamedTuple

from message_filters import ApproximateTimeSynchronizer, SimpleFilter
from rclpy.duration import Duration
from rclpy.time import Time
from std_msgs.msg import Header

from hise_ros.camera.assembly import NANOSECONDS, stamp_of

COLOR, DEPTH = 0, 1
# One stream may lag this many images behind the other, as long as they fit in this many bytes.
QUEUE_SIZE, QUEUE_BYTES = 60, 120_000_000
# The synchroniser takes the first image within its slop, not the nearest. With a slop of about
# half a frame period the two are the same, and depth cannot lock on one frame late.
PERIOD_SHARE = 0.55
FIRST_PERIOD = NANOSECONDS // 30
PERIOD_SAMPLES = 8
# Two stamps this close show that the streams share a clock after all.
SAME_CLOCK = NANOSECONDS // 60


class Arrival(NamedTuple):
    """An image, when it came (in monotonic nanoseconds), and the header that it is paired by."""

    message: Any
    received: int
    header: Header


class Pairer:
    """Pairs by stamp, and by time of arrival while the stamps are of no use."""

    def __init__(self, slop: float, on_pair: Callable[[Arrival, Arrival], None]) -> None:
        self._slop, self._on_pair = round(slop * NANOSECONDS), on_pair
        self._filters = [SimpleFilter(), SimpleFilter()]
        self._synchroniser = ApproximateTimeSynchronizer(
            self._filters, queue_size=QUEUE_SIZE, slop=slop
        )
        self._synchroniser.registerCallback(self._paired)
        self._stamps: list[deque[int]] = [deque(maxlen=QUEUE_SIZE) for _ in self._filters]
        self._arrivals: list[deque[int]] = [deque(maxlen=QUEUE_SIZE) for _ in self._filters]
        self._pairs: list[tuple[Arrival, Arrival]] = []
        self._by_arrival = False
        self._bytes, self.unpaired = [0, 0], [0, 0]
        # Set from outside, once the stamps have failed to meet for too long.
        self.clocks_differ = False

    @property
    def offset(self) -> float:
        """The newest depth stamp minus the newest colour stamp, in seconds."""
        return (self._stamps[DEPTH][-1] - self._stamps[COLOR][-1]) / NANOSECONDS

    def add(self, stream: int, message: Any) -> None:
        stamp, now, stamps = stamp_of(message), time.monotonic_ns(), self._stamps[stream]
        if stamps and stamp < stamps[-1]:
            # The synchroniser drops its oldest stamps first, and would now drop every new image.
            self._synchroniser.queues[stream].clear()
            stamps.clear()
        stamps.append(stamp)
        self._arrivals[stream].append(now)
        self.unpaired[stream] += 1
        size = self._synchroniser.queue_size = self._queue_size(stream, message)
        if self.clocks_differ:
            queued = list(self._stamps[1 - stream])[1 - size :]
            self.clocks_differ = all(abs(stamp - each) > SAME_CLOCK for each in queued)

        by_arrival = self.clocks_differ or any(each and each[-1] == 0 for each in self._stamps)
        if by_arrival != self._by_arrival:
            self._by_arrival, waiting = by_arrival, self._drain()
            for other, arrival in waiting:
                self._feed(other, arrival.message, arrival.received)
        self._feed(stream, message, now)
        # Outside the synchroniser's lock, which an exception in its callback would leave held.
        while self._pairs:
            self.unpaired = [0, 0]
            pair = self._pairs.pop(0)
            self._discard_older(pair)
            self._on_pair(*pair)

    def _queue_size(self, stream: int, message: Any) -> int:
        self._bytes[stream] = len(message.data)
        return min(max(QUEUE_BYTES // (sum(self._bytes) + 1), 3), QUEUE_SIZE)

    def _discard_older(self, pair: tuple[Arrival, Arrival]) -> None:
        for queue, paired in zip(self._synchroniser.queues, pair, strict=True):
            for key in [key for key in queue if key < stamp_of(paired)]:
                del queue[key]

    def _drain(self) -> list[tuple[int, Arrival]]:
        """Empty the queues, and return the newest image of each."""
        queues = self._synchroniser.queues
        newest = [(stream, queue[max(queue)]) for stream, queue in enumerate(queues) if queue]
        for queue in queues:
            queue.clear()
        return newest

    def _feed(self, stream: int, message: Any, received: int) -> None:
        key = received if self._by_arrival else max(stamp_of(message), 0)
        self._synchroniser.slop = Duration(
            nanoseconds=min(self._slop, max(int(PERIOD_SHARE * self._period()), 1))
        )
        header = Header(stamp=Time(nanoseconds=key).to_msg())
        self._filters[stream].signalMessage(Arrival(message, received, header))

    def _period(self) -> float:
        """The faster stream's. Lost frames lengthen gaps, and arrivals also come in bursts."""
        histories, typical = (self._arrivals, median) if self._by_arrival else (self._stamps, min)
        gaps = (
            [b - a for a, b in pairwise(times) if b > a][-PERIOD_SAMPLES:] for times in histories
        )
        return min((typical(each) for each in gaps if each), default=FIRST_PERIOD)

    def _paired(self, color: Arrival, depth: Arrival) -> None:
        self._pairs.append((color, depth))
