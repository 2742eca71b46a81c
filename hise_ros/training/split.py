"""Keeping frames back from the network."""

from __future__ import annotations

from collections.abc import Sequence
from typing import TypeVar

Item = TypeVar("Item")

RUN_LENGTH = 10
HELD_EVERY = 8


def hold_out(frames: Sequence[Item]) -> tuple[list[Item], list[Item]]:
    """Fitted frames, and an eighth held out in runs, since neighbouring frames show one room."""
    run = min(max(len(frames) // (3 * HELD_EVERY), 1), RUN_LENGTH)
    held = [index // run % HELD_EVERY == HELD_EVERY // 2 for index in range(len(frames))]
    return (
        [frame for frame, is_held in zip(frames, held, strict=True) if not is_held],
        [frame for frame, is_held in zip(frames, held, strict=True) if is_held],
    )
