"""Which depth image goes with which colour image, whatever their stamps do.

Each colour image takes the nearest depth image: by stamp, or by time of arrival while the stamps
are zero, stuck or from two clocks. A bag's times of recording are its times of arrival.
"""

from __future__ import annotations

from collections import deque
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from enum import Enum
from itertools import pairwise
from statistics import median
from typing import Any, NamedTuple

import numpy as np

from hise_ros.camera.stamps import NANOSECONDS, nanoseconds

COLOR, DEPTH = 0, 1
# One stream may lag this many images behind the other, as long as they fit in this many bytes.
QUEUE_SIZE, QUEUE_BYTES = 60, 120_000_000
FIRST_PERIOD, PERIOD_SAMPLES = NANOSECONDS // 30, 9
# No later depth image can be nearer than one within this share of a period.
NEAR_ENOUGH = 0.48
# Depth that is farther from a colour image than both of these was taken with another.
OWN_SHARE, OWN_GAP = 0.75, nanoseconds(0.028)
# A stream is the slower one if its period is this many times the other's.
SLOWER = 1.5
# Stamps step back by less than this through jitter alone.
JITTER = nanoseconds(0.02)
# Clocks that agree to within this are one clock, and no stream lags by more than the second.
SAME_CLOCK, MAX_LAG = nanoseconds(0.2), nanoseconds(10)
# How long a live colour image waits for depth, and how long once depth is known to be away.
WAIT, SHORT_WAIT = nanoseconds(1.5), nanoseconds(0.1)
# How soon the scene is asked again about the clocks, after no answer and after one.
ASK_AGAIN, CONFIRM_AGAIN = nanoseconds(0.25), nanoseconds(5)
SPARSE = 97


@dataclass(eq=False)
class Shot:
    """An image with its times. `content` is its bytes, if at hand, and `label` is the caller's."""

    message: Any
    stamp: int
    arrived: int
    content: np.ndarray | None = None
    label: Any = None
    is_timed: bool = True
    is_used: bool = False


class Doubt(Enum):
    """Why a pair is sound only if the scene agrees."""

    BORROWED = "the nearest depth image was taken with another colour image"
    FROZEN_DEPTH = "the depth image repeats an earlier one"
    FROZEN_COLOR = "the colour image repeats an earlier one"
    GUESSED = "its stamp is far from the colour image's, so it may be old"


class Pair(NamedTuple):
    """problem: why there is no depth. rival: the images to compare with, for `doubt`.

    is_surplus: the colour image only fell between two images of a slower depth stream.
    """

    color: Shot
    depth: Shot | None = None
    problem: str = ""
    doubt: Doubt | None = None
    rival: tuple[Shot, Shot] | None = None
    is_surplus: bool = False


# Of two pairs of colour and depth, the index of the one that the scene bears out, if either.
Judge = Callable[[tuple[Shot, Shot], tuple[Shot, Shot]], int | None]


def queue_limit(image_bytes: int) -> int:
    return min(max(QUEUE_BYTES // (image_bytes + 1), 3), QUEUE_SIZE)


class _Stream:
    def __init__(self) -> None:
        self.shots: deque[Shot] = deque()
        self.times: deque[tuple[int, int]] = deque(maxlen=PERIOD_SAMPLES + 1)
        self.began: int | None = None
        self.has_advanced = self.has_jumped = False

    @property
    def image_bytes(self) -> int:
        content = self.shots[-1].content if self.shots else None
        return 0 if content is None else content.nbytes

    def period(self, by_arrival: bool) -> float:
        gaps = [b[by_arrival] - a[by_arrival] for a, b in pairwise(self.times)]
        return median([gap for gap in gaps if gap > 0] or [FIRST_PERIOD])

    def nearest(self, to: Shot, by_arrival: bool) -> Shot | None:
        return min(
            self.shots,
            key=lambda each: (_gap(each, to, by_arrival), _gap(each, to, True)),
            default=None,
        )


class Pairer:
    """Every colour image comes out once, in order, with its depth or the reason why it has none."""

    def __init__(self, slop: float, judge: Judge = lambda *_: None) -> None:
        self._slop, self._judge = nanoseconds(slop), judge
        self._reach = max(self._slop, SAME_CLOCK)
        self._color, self._depth = self._streams = _Stream(), _Stream()
        self._waiting: deque[Shot] = deque()
        self._starved_since: int | None = None
        self._last: tuple[Shot, Shot] | None = None
        self._first_with: dict[int, tuple[Shot, Shot]] = {}
        self._stamps_meet = self._is_decided = self._is_disputed = self._is_confirmed = False
        self._next_question = 0
        self.clocks_differ = False

    @property
    def offset(self) -> float:
        """The newest depth stamp minus the newest colour stamp, in seconds."""
        return (self._depth.times[-1][0] - self._color.times[-1][0]) / NANOSECONDS

    def add(self, index: int, shot: Shot) -> list[Pair]:
        stream, pairs = self._streams[index], []
        last = stream.shots[-1] if stream.shots else None
        if last and 0 < shot.stamp < last.stamp - JITTER:
            pairs, last = self._start_afresh(index), None
        repeats = last is not None and shot.stamp == last.stamp
        is_copy = repeats and stream.has_advanced and _is_same_image(shot, last)
        if is_copy and index == DEPTH:
            return pairs
        shot.is_timed = shot.stamp > 0 and (is_copy or not repeats)
        if last and shot.stamp > last.stamp:
            stream.has_advanced = True
            stream.has_jumped &= len(stream.shots) < QUEUE_SIZE // 2 and not last.is_used
        stream.began = shot.arrived if stream.began is None else stream.began
        stream.shots.append(shot)
        stream.times.append((shot.stamp, shot.arrived))
        if index == COLOR:
            self._waiting.append(shot)
            if self._starved_since is None:
                self._starved_since = shot.arrived
        else:
            self._starved_since = None
        self._compare_clocks(shot.arrived)
        limit = queue_limit(self._color.image_bytes + self._depth.image_bytes)
        pairs += self._settle(len(self._waiting) - limit)
        while len(stream.shots) > limit + 1:
            stream.shots.popleft()
        return pairs

    def expire(self, now: int) -> list[Pair]:
        """Stop waiting for live depth that is overdue. Depth that only lags is still awaited."""
        starved = self._starved_since is not None and now - self._starved_since > WAIT
        lags = self._stamps_meet and not self._by_arrival and self._waiting
        if lags and not starved and self._depth.shots[-1].stamp < self._waiting[0].stamp:
            return []
        wait = SHORT_WAIT if starved else WAIT
        return list(self._settle(sum(now - each.arrived > wait for each in self._waiting)))

    def finish(self) -> list[Pair]:
        return list(self._settle(len(self._waiting)))

    @property
    def _has_stamps(self) -> bool:
        return all(stream.shots[-1].is_timed for stream in self._streams if stream.shots)

    @property
    def _by_arrival(self) -> bool:
        return self.clocks_differ or not self._has_stamps

    def _start_afresh(self, index: int) -> list[Pair]:
        """Time has jumped back. The other stream's images go too, unless it has jumped already."""
        stream, other = self._streams[index], self._streams[1 - index]
        is_first = not other.has_jumped
        pairs = self.finish() if is_first or index == COLOR else []
        for each in (stream, other) if is_first else (stream,):
            each.shots.clear()
        stream.has_jumped, other.has_jumped = is_first, False
        self._last, self._first_with, self._stamps_meet = None, {}, False
        return pairs

    def _compare_clocks(self, now: int) -> None:
        """Equal stamps that arrive far apart mean a lag, or two clocks. Only the scene can tell."""
        self._is_disputed = False
        if not (self._color.shots and self._depth.shots and self._has_stamps):
            return
        color, depth = self._color.shots[-1], self._depth.shots[-1]
        if depth.stamp <= color.stamp:
            color = self._color.nearest(depth, False) or color
        else:
            depth = self._depth.nearest(color, False) or depth
        self._stamps_meet = _gap(color, depth, False) <= self._reach
        if not self._stamps_meet:
            return
        lag = abs((depth.arrived - depth.stamp) - (color.arrived - color.stamp))
        if lag <= self._reach:
            self.clocks_differ, self._is_decided = False, True
            return
        if color.arrived < depth.arrived:
            beside = color, self._depth.nearest(color, True) or depth
        else:
            beside = self._color.nearest(depth, True) or color, depth
        if beside == (color, depth) or _gap(*beside, True) > self._slop:
            return
        if _gap(color, depth, False) > OWN_SHARE * self._depth.period(False):
            self._is_disputed = not self._is_decided
        elif now >= self._next_question:
            verdict = self._judge((color, depth), beside)
            self._next_question = now + (ASK_AGAIN if verdict is None else CONFIRM_AGAIN)
            if verdict is not None:
                self.clocks_differ, self._is_confirmed = bool(verdict), True
            elif not self._is_decided:
                # A stream that lags also begins late.
                self.clocks_differ = (
                    abs((self._depth.began or 0) - (self._color.began or 0)) < lag / 2
                )
            self._is_decided = True

    def _settle(self, overdue: int) -> Iterator[Pair]:
        """The first `overdue` colour images, and all up to the last whose partner is certain."""
        certain = next(
            (n for n in range(len(self._waiting), 0, -1) if self._is_certain(self._waiting[n - 1])),
            0,
        )
        for _ in range(max(certain, overdue)):
            yield self._pair(self._waiting.popleft())
        if overdue > 0 and self._waiting:
            yield from self._settle(0)

    def _is_certain(self, color: Shot) -> bool:
        by_arrival = self._by_arrival
        if self._is_disputed or not self._depth.shots:
            return False
        lead = _time(self._depth.shots[-1], by_arrival) - _time(color, by_arrival)
        if lead < -self._slop or _time(self._depth.shots[0], by_arrival) > (
            _time(color, by_arrival) + self._slop
        ):
            return False
        depth = self._depth.nearest(color, by_arrival)
        if depth is None or (gap := _gap(color, depth, by_arrival)) > self._slop:
            return False
        return lead >= 0 or (
            not depth.is_used and gap <= NEAR_ENOUGH * self._depth.period(by_arrival)
        )

    def _pair(self, color: Shot) -> Pair:
        if not (self._by_arrival or self._stamps_meet):
            beside = self._depth.nearest(color, True)
            if beside and _gap(color, beside, True) <= self._slop < _gap(color, beside, False):
                self.clocks_differ, self._is_decided, self._is_confirmed = True, True, False
        by_arrival = self._by_arrival
        depth = self._depth.nearest(color, by_arrival)
        gap = _gap(color, depth, by_arrival) if depth else 0
        period, depth_period = (stream.period(by_arrival) for stream in self._streams)
        is_foreign = gap > max(OWN_SHARE * period, OWN_GAP)
        is_surplus = is_foreign and SLOWER * period < depth_period and gap < depth_period
        if depth is None:
            return Pair(color, problem="no depth image came")
        if gap > self._slop:
            problem = f"the nearest depth image is {gap / NANOSECONDS:.3f} s away, more than slop"
            return Pair(color, problem=problem, is_surplus=is_surplus)
        doubt, rival = self._doubt(color, depth, is_foreign)
        color.is_used, depth.is_used = True, depth.is_used or not is_foreign
        if not self.clocks_differ:
            for stream, used in zip(self._streams, (color, depth), strict=True):
                while used in stream.shots and used not in (
                    stream.shots[0],
                    stream.shots[1 % len(stream.shots)],
                ):
                    stream.shots.popleft()
        return Pair(color, depth, "", doubt, rival, is_surplus)

    def _doubt(
        self, color: Shot, depth: Shot, is_foreign: bool
    ) -> tuple[Doubt | None, tuple[Shot, Shot] | None]:
        if is_foreign:
            others = [each for each in self._color.shots if each is not color]
            owner = min(others, key=lambda each: _gap(each, depth, self._by_arrival), default=None)
            return (Doubt.BORROWED, (owner, depth)) if owner else (None, None)
        pair, last = (color, depth), self._last
        self._last = pair
        repeats = [last is not None and _is_same_image(pair[i], last[i]) for i in (COLOR, DEPTH)]
        for index in (COLOR, DEPTH):
            if not repeats[index]:
                self._first_with[index] = pair
        if last is None:
            return None, None
        # Jitter may give two colour images one depth image, which is no freeze.
        first_color, first_depth = self._first_with[DEPTH]
        if repeats[DEPTH] and first_depth is not depth and not _is_same_image(color, first_color):
            return Doubt.FROZEN_DEPTH, (first_color, first_depth)
        if repeats[COLOR] and not _is_same_image(depth, self._first_with[COLOR][DEPTH]):
            return Doubt.FROZEN_COLOR, self._first_with[COLOR]
        if self.clocks_differ and not self._is_confirmed and _gap(color, depth, False) < MAX_LAG:
            return Doubt.GUESSED, last
        return None, None


def _time(shot: Shot, by_arrival: bool) -> int:
    return shot.arrived if by_arrival else shot.stamp


def _gap(first: Shot, second: Shot, by_arrival: bool) -> int:
    return abs(_time(first, by_arrival) - _time(second, by_arrival))


def _is_same_image(first: Shot, second: Shot | None) -> bool:
    if second is None or first.content is None or second.content is None:
        return False
    return np.array_equal(first.content[::SPARSE], second.content[::SPARSE]) and np.array_equal(
        first.content, second.content
    )
