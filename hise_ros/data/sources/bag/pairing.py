"""Pairing a bag's colour and depth images by nearest stamp, with a bounded look ahead."""

from __future__ import annotations

from collections import deque
from collections.abc import Iterable, Iterator
from typing import Any, NamedTuple

from hise_ros.camera.assembly import NANOSECONDS

# How many images one stream may be recorded ahead of the other.
WINDOW = 30
# Stamps that disagree with the order of recording by more than this come from different clocks.
CLOCK_GAP = 5 * NANOSECONDS


class Timed(NamedTuple):
    """An image with its stamp, the time at which it was recorded, and the messages beside it."""

    topic: str
    stamp: int
    recorded: int
    message: Any
    beside: dict[str, Any]


def pair_nearest(
    images: Iterable[Timed], color_topic: str, depth_topic: str, slop: int
) -> Iterator[tuple[Timed, Timed | None, str]]:
    """Each colour image with its depth image, or else with the reason why it has none."""
    colors: deque[Timed] = deque()
    depths: deque[Timed] = deque(maxlen=2 * WINDOW)

    def settle() -> tuple[Timed, Timed | None, str]:
        color = colors.popleft()
        if not depth_topic:
            return color, None, ""
        # A looping bag repeats its stamps, and then the time of recording decides.
        depth = min(
            depths,
            key=lambda each: (abs(_lead(each, color)), abs(each.recorded - color.recorded)),
            default=None,
        )
        if depth and abs(_lead(depth, color)) <= slop:
            return color, depth, ""
        away = f"{abs(_lead(depth, color)) / NANOSECONDS:.3f} s" if depth else "far"
        return color, None, f"the nearest depth image is {away} away, which is more than --slop"

    for image in images:
        (colors if image.topic == color_topic else depths).append(image)
        while colors and (
            not depth_topic
            or len(colors) > WINDOW
            or (depths and _lead(depths[-1], colors[0]) >= 0)
        ):
            yield settle()
    while colors:
        yield settle()


def _lead(depth: Timed, color: Timed) -> int:
    """How much later the depth image is. Stamps that are zero, or from two clocks, say nothing."""
    by_stamp, by_recording = depth.stamp - color.stamp, depth.recorded - color.recorded
    one_clock = depth.stamp and color.stamp and abs(by_stamp - by_recording) < CLOCK_GAP
    return by_stamp if one_clock else by_recording
