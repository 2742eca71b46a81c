"""Whether colour and depth are stamped by one clock.

Equal stamps that arrive far apart mean that one stream lags, or that there are two clocks. The
times alone cannot tell which, so the scene is asked.
"""

from __future__ import annotations

from collections.abc import Callable

from hise_ros.camera.shots import Shot, Shots, Stream
from hise_ros.camera.stamps import nanoseconds

# Clocks that agree to within the first are one clock, and no stream lags by more than the second.
SAME_CLOCK, MAX_LAG = nanoseconds(0.2), nanoseconds(10)
# Two stamps within this share of a period are of one moment.
SAME_MOMENT = 0.75
# How soon the scene is asked again, after no answer and after one.
ASK_AGAIN, CONFIRM_AGAIN = nanoseconds(0.25), nanoseconds(5)

# Of two pairs, the index of the one that the scene bears out, if either.
Judge = Callable[[Shots, Shots], int | None]


class Clocks:
    """differ: stamps cannot pair the streams, and `offset` is then depth's lead in nanoseconds.

    stamps_meet: the stream that is behind has reached stamps that the other still holds.
    is_open: the first question to the scene is near, and pairing should wait for it.
    """

    def __init__(self, color: Stream, depth: Stream, slop: int, judge: Judge) -> None:
        self._color, self._depth, self._slop, self._judge = color, depth, slop, judge
        self._reach, self._next_question = max(slop, SAME_CLOCK), 0
        self.differ = self.stamps_meet = self.is_open = False
        self._is_decided = self._is_confirmed = self._have_agreed = False
        self.offset = 0

    @property
    def may_hide_lag(self) -> bool:
        """Whether what is taken for a second clock could as well be a stream that is far behind."""
        unproven = self.differ and not self._is_confirmed and abs(self.offset) < MAX_LAG
        return unproven and (self._have_agreed or not self._began_together(self.offset))

    def presume(self, differ: bool) -> None:
        """Begin with what an earlier part of the same recording showed."""
        self.differ, self._is_decided = differ, True

    def review(self, now: int) -> None:
        self.is_open = self.stamps_meet = False
        color, depth = self._color.newest, self._depth.newest
        if not (color and depth and color.is_timed and depth.is_timed):
            return
        if depth.stamp <= color.stamp:
            color = self._color.nearest(depth, False) or color
        else:
            depth = self._depth.nearest(color, False) or depth
        self.stamps_meet = color.gap(depth, False) <= self._reach
        if not self.stamps_meet:
            return
        self.offset = (depth.stamp - depth.arrived) - (color.stamp - color.arrived)
        if abs(self.offset) <= self._reach:
            self.differ, self._is_decided, self._have_agreed = False, True, True
        elif beside := self._arrived_together(color, depth):
            if color.gap(depth, False) > SAME_MOMENT * self._depth.period(False):
                self.is_open = not self._is_decided
            elif now >= self._next_question:
                self._ask((color, depth), beside, now)

    def give_up_on_stamps(self, color: Shot) -> None:
        """For a colour image that can wait no longer, while depth comes with other stamps."""
        has_met = self.stamps_meet and not self.is_open
        depth = None if self.differ or has_met else self._depth.nearest(color, True)
        if depth and color.gap(depth, True) <= self._slop and color.gap(depth, False) > self._reach:
            self.differ, self._is_decided, self._is_confirmed = True, True, False
            self.offset = depth.stamp - color.stamp

    def _arrived_together(self, color: Shot, depth: Shot) -> Shots | None:
        """The earlier of the two with the image that came beside it, if that is another."""
        if color.arrived < depth.arrived:
            beside = color, self._depth.nearest(color, True) or depth
        else:
            beside = self._color.nearest(depth, True) or color, depth
        is_near = beside[0].gap(beside[1], True) <= self._slop
        return beside if is_near and beside != (color, depth) else None

    def _ask(self, by_stamp: Shots, by_arrival: Shots, now: int) -> None:
        verdict = self._judge(by_stamp, by_arrival)
        self._next_question = now + (ASK_AGAIN if verdict is None else CONFIRM_AGAIN)
        if verdict is not None:
            self.differ, self._is_confirmed = bool(verdict), True
        elif not self._is_decided:
            self.differ = self._began_together(self.offset)
        self._is_decided = True

    def _began_together(self, offset: int) -> bool:
        """A stream that lags also begins late."""
        return abs(self._depth.began - self._color.began) < abs(offset) / 2
