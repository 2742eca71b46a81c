"""Times, which are whole nanoseconds throughout."""

from __future__ import annotations

from typing import Any

NANOSECONDS = 10**9


def nanoseconds(seconds: float) -> int:
    return round(seconds * NANOSECONDS)


def stamp_of(message: Any) -> int:
    return message.header.stamp.sec * NANOSECONDS + message.header.stamp.nanosec
