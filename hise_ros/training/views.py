"""Which frames each part of a model learns from."""

from __future__ import annotations

import math
import os
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from functools import lru_cache
from typing import Any

import numpy as np
from numpy.random import Generator

from hise_ros.training.augment import Example, random_view
from hise_ros.training.split import hold_out
from hise_ros.vision.frame import resize_nearest

# The network knows its own frames too well, so later parts see more than their share of the rest.
HELD_SHARE = 0.4
PLAIN_SHARE = 0.35
ZOOM_RANGE = (1.0, 1.35)
CALIBRATION_FRAMES, MIN_LABELLED = 160, 0.7
# Larger frames are shrunk, since no preset looks as closely.
MAX_PIXELS = 400_000
# Colour, depth and instances take 9 bytes a pixel. The cache stays under half of the memory.
CACHED_FRAMES = os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGE_SIZE") // (2 * 9 * MAX_PIXELS)

Loader = Callable[[], Example]


@lru_cache(CACHED_FRAMES)
def _load(loader: Loader) -> Example:
    frame, truth = loader()
    shrink = min(math.sqrt(MAX_PIXELS / (frame.width * frame.height)), 1)
    size = math.ceil(frame.width * shrink), math.ceil(frame.height * shrink)
    truth = truth.compact
    return frame.resized(*size), replace(truth, instances=resize_nearest(truth.instances, *size))


class Frames(Sequence[Example]):
    """Frames that are read when they are needed, so that a dataset need not fit in memory."""

    def __init__(self, loaders: Sequence[Loader]) -> None:
        self._loaders = loaders

    def __len__(self) -> int:
        return len(self._loaders)

    def __getitem__(self, index: Any) -> Any:
        return _load(self._loaders[index])


class Views:
    """Labelled sources, each split into the network's frames and those held back from it.

    shares: how often each source is drawn. Without them, a small one gets more than its size says.
    """

    def __init__(self, sources: Sequence[Sequence[Loader]], shares: Sequence[float] = ()) -> None:
        self._sources = sources
        parts = [hold_out(source) for source in sources]
        self.fitted = [Frames(fitted) for fitted, _ in parts]
        self.held = [Frames(held or fitted) for fitted, held in parts]
        odds = np.array(shares or [len(source) ** 0.7 for source in sources], float)
        self._shares = odds / odds.sum()

    def with_shares(self, shares: Sequence[float]) -> Views:
        return Views(self._sources, shares) if shares else self

    def pick(self, sources: Sequence[Frames], count: int, rng: Generator) -> list[Frames]:
        """Draw from `fitted` or `held`, as evenly as the shares allow."""
        spots = (np.arange(count) + rng.random()) / count
        return [sources[index] for index in np.searchsorted(self._shares.cumsum()[:-1], spots)]

    def draw(self, count: int, rng: Generator) -> Iterator[Example]:
        """Whole frames: some as they are, and the others augmented."""
        for _ in range(count):
            [source] = self.pick(self.held if rng.random() < HELD_SHARE else self.fitted, 1, rng)
            index = int(rng.integers(len(source)))
            frame = source[index][0]
            if rng.random() < PLAIN_SHARE:
                yield source[index]
            else:
                size = frame.width, frame.height
                yield random_view(source, index, size, rng.uniform(*ZOOM_RANGE), rng)

    def for_calibration(self, limit: int) -> list[Example]:
        """Frames that were held back. Where most of one is unlabelled, a miss may be no miss."""
        rng = np.random.default_rng(0)
        frames = [
            source[rng.integers(len(source))]
            for source in self.pick(self.held, min(limit, CALIBRATION_FRAMES), rng)
        ]
        return [each for each in frames if (each[1].instances > 0).mean() > MIN_LABELLED] or frames
