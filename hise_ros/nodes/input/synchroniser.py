"""Joining live colour and depth in message_filters, under the stamps that the rules give them."""

from __future__ import annotations

from itertools import count
from types import SimpleNamespace
from typing import Any

from message_filters import SimpleFilter, TimeSynchronizer
from rclpy.time import Time

from hise_ros.camera.pairing import Pair


class Synchroniser:
    """An image's own stamp may be zero, stuck or from another clock, so each pair gets a new one.

    A node wants whole frames soon: colour without depth is passed on only while no depth comes.
    """

    def __init__(self) -> None:
        self._color, self._depth, self._stamps = SimpleFilter(), SimpleFilter(), count(1)
        self._joined: list[Pair] = []
        self._synchroniser = TimeSynchronizer(fs=[self._color, self._depth], queue_size=1)
        # An exception in this callback would leave the synchroniser's lock held, so it only stores.
        self._synchroniser.registerCallback(
            lambda color, depth: self._joined.append(color.part._replace(depth=depth.part))
        )
        self.unpaired = 0

    def __call__(self, pairs: list[Pair]) -> list[Pair]:
        has_depth = any(pair.depth for pair in pairs)
        for pair in pairs:
            header = SimpleNamespace(stamp=Time(nanoseconds=next(self._stamps)).to_msg())
            self._color.signalMessage(_stamped(header, pair._replace(depth=None)))
            self.unpaired += pair.is_surplus or bool(pair.problem)
            if not pair.is_surplus and (pair.depth or not has_depth):
                self._depth.signalMessage(_stamped(header, pair.depth))
        joined, self._joined = self._joined, []
        return joined


def _stamped(header: SimpleNamespace, part: Any) -> SimpleNamespace:
    return SimpleNamespace(header=header, part=part)
