"""Which depth image goes with which colour image, whatever their stamps do.

Each colour image takes the nearest depth image: by stamp, or by time of arrival while the stamps
are zero, stuck or from two clocks. A bag's times of recording are its times of arrival.
"""

from __future__ import annotations

from collections import deque
from enum import Enum
from typing import NamedTuple

from hise_ros.camera.clocks import SAME_MOMENT, Clocks, Judge
from hise_ros.camera.shots import COLOR, DEPTH, Shot, Shots, Stream, queue_limit
from hise_ros.camera.stamps import NANOSECONDS, nanoseconds

# No later depth image can be nearer than one within this share of a period.
NEAR_ENOUGH = 0.48
# Jitter steps a stamp back by less than the first, and parts a pair by less than the second.
JITTER, OWN_GAP = nanoseconds(0.02), nanoseconds(0.028)
# A stream is the slower one if its period is this many times the other's.
SLOWER = 1.5
# How long a live colour image waits for depth, and how long once depth is known to be away.
WAIT, SHORT_WAIT = nanoseconds(1.5), nanoseconds(0.1)


class Doubt(Enum):
    """Why a pair is sound only if the scene agrees."""

    BORROWED = "the nearest depth image was taken with another colour image"
    FROZEN_DEPTH = "the depth image repeats an earlier one"
    FROZEN_COLOR = "the colour image repeats an earlier one"
    GUESSED = "the depth image's stamp is far from the colour image's, their edges do not meet"


class Pair(NamedTuple):
    """problem: why there is no depth. rival: the images to compare with, for `doubt`.

    is_surplus: the colour image only fell between two images of a slower depth stream.
    """

    color: Shot
    depth: Shot | None = None
    problem: str = ""
    doubt: Doubt | None = None
    rival: Shots | None = None
    is_surplus: bool = False


class Pairer:
    """Every colour image comes out once, in order, with its depth or the reason why it has none."""

    def __init__(self, slop: float, judge: Judge = lambda *_: None) -> None:
        self._slop = nanoseconds(slop)
        self._color, self._depth = self._streams = Stream(), Stream()
        self.clocks = Clocks(self._color, self._depth, self._slop, judge)
        self._waiting: deque[Shot] = deque()
        self._starved_since: int | None = None
        # The stream whose time has jumped back while the other's has yet to.
        self._jumped: int | None = None
        # The last pair, and for each stream the first pair that had its present content.
        self._last: Shots | None = None
        self._first_with: dict[int, Shots] = {}

    def add(self, index: int, shot: Shot) -> list[Pair]:
        """The pairs that this image settles."""
        stream, pairs = self._streams[index], []
        if stream.newest and 0 < shot.stamp < stream.newest.stamp - JITTER:
            pairs = self._start_afresh(index)
        shot.is_timed = shot.stamp > 0
        if (last := stream.newest) and shot.stamp == last.stamp:
            is_copy = stream.has_advanced and shot.repeats(last)
            if is_copy and index == DEPTH:
                return pairs
            shot.is_timed &= is_copy
        stream.append(shot)
        if index == DEPTH:
            self._starved_since = None
        else:
            self._waiting.append(shot)
            self._starved_since = self._starved_since or shot.arrived
        self.clocks.review(shot.arrived)
        limit = queue_limit(sum(each.newest.size for each in self._streams if each.newest))
        pairs += self._settle(len(self._waiting) - limit)
        stream.keep_newest(limit + 1)
        return pairs

    def expire(self, now: int) -> list[Pair]:
        """Stop waiting for live depth that is overdue. Depth that only lags is still awaited."""
        if not self._waiting:
            return []
        starved = self._starved_since is not None and now - self._starved_since > WAIT
        depth = self._depth.newest
        lags = depth and self.clocks.stamps_meet and depth.stamp < self._waiting[0].stamp
        if lags and not (starved or self._by_arrival):
            return []
        wait = SHORT_WAIT if starved else WAIT
        return self._settle(sum(now - each.arrived > wait for each in self._waiting))

    def finish(self) -> list[Pair]:
        return self._settle(len(self._waiting))

    @property
    def _by_arrival(self) -> bool:
        return self.clocks.differ or not all(
            stream.newest.is_timed for stream in self._streams if stream.newest
        )

    def _start_afresh(self, index: int) -> list[Pair]:
        """Time has jumped back. The other stream's images go too, unless it has jumped already."""
        is_second = self._jumped == 1 - index
        pairs = [] if is_second and index == DEPTH else self.finish()
        for stream in (self._streams[index],) if is_second else self._streams:
            stream.keep_newest(0)
        self._jumped, self._last = None if is_second else index, None
        return pairs

    def _settle(self, overdue: int) -> list[Pair]:
        """The first `overdue` colour images, and all up to the last whose partner is certain."""
        pairs = [self._pair(self._waiting.popleft()) for _ in range(overdue)]
        depths, by_arrival = self._depth.shots, self._by_arrival
        if depths and not self.clocks.is_open:
            earliest = depths[0].time(by_arrival) - self._slop
            latest = depths[-1].time(by_arrival) + self._slop
            certain = [
                count
                for count, color in enumerate(self._waiting, start=1)
                if earliest <= color.time(by_arrival) <= latest and self._is_certain(color)
            ]
            pairs += [self._pair(self._waiting.popleft()) for _ in range(max(certain, default=0))]
        return pairs

    def _is_certain(self, color: Shot) -> bool:
        by_arrival = self._by_arrival
        depth = self._depth.nearest(color, by_arrival)
        if depth is None or (gap := color.gap(depth, by_arrival)) > self._slop:
            return False
        lead = self._depth.shots[-1].time(by_arrival) - color.time(by_arrival)
        if depth.is_used:  # Depth that has leapt ahead may be this image's own, on a new clock.
            return 0 <= lead <= self._slop
        return lead >= 0 or gap <= NEAR_ENOUGH * self._depth.period(by_arrival)

    def _pair(self, color: Shot) -> Pair:
        if not self._by_arrival:
            self.clocks.give_up_on_stamps(color)
        by_arrival = self._by_arrival
        if (depth := self._depth.nearest(color, by_arrival)) is None:
            return Pair(color, problem="no depth image came")
        gap = color.gap(depth, by_arrival)
        period, depth_period = (stream.period(by_arrival) for stream in self._streams)
        is_foreign = gap > max(SAME_MOMENT * period, OWN_GAP)
        is_surplus = is_foreign and SLOWER * period < depth_period and gap < depth_period
        if gap > self._slop:
            problem = f"the nearest depth image is {gap / NANOSECONDS:.3f} s away, more than slop"
            return Pair(color, problem=problem, is_surplus=is_surplus)
        doubt, rival = self._borrowed(color, depth) if is_foreign else self._repeated(color, depth)
        depth.is_used |= not is_foreign
        self._jumped = None
        if not self.clocks.differ:
            self._color.keep_from(color)
            self._depth.keep_from(depth)
        return Pair(color, depth, "", doubt, rival, is_surplus)

    def _borrowed(self, color: Shot, depth: Shot) -> tuple[Doubt | None, Shots | None]:
        others = [each for each in self._color.shots if each is not color]
        owner = min(others, key=lambda each: each.gap(depth, self._by_arrival), default=None)
        return (Doubt.BORROWED, (owner, depth)) if owner else (None, None)

    def _repeated(self, color: Shot, depth: Shot) -> tuple[Doubt | None, Shots | None]:
        """One stream is frozen if it repeats itself while the other changes."""
        last, self._last = self._last, (color, depth)
        for index in (COLOR, DEPTH):
            if not (last and self._last[index].repeats(last[index])):
                self._first_with[index] = self._last
        since_color, since_depth = self._first_with[COLOR], self._first_with[DEPTH]
        # Jitter may give two colour images one depth image, which is no freeze.
        if since_depth[DEPTH] is not depth and not color.repeats(since_depth[COLOR]):
            return Doubt.FROZEN_DEPTH, since_depth
        if since_color[COLOR] is not color and not depth.repeats(since_color[DEPTH]):
            return Doubt.FROZEN_COLOR, since_color
        return (Doubt.GUESSED, last) if last and self.clocks.may_hide_lag else (None, None)
