"""Which frames each part of a model learns from."""

from __future__ import annotations

import math
from collections.abc import Callable, Iterator, Sequence
from functools import lru_cache
from typing import Any

import numpy as np
from numpy.random import Generator

from hise_ros.training.augment import Example, random_view
from hise_ros.training.split import hold_out
from hise_ros.vision.frame import resize_nearest
from hise_ros.vision.truth import Truth

# The network knows its own frames too well, so later parts see more than their share of the rest.
HELD_SHARE = 0.3
PLAIN_SHARE = 0.35
ZOOM_RANGE = (1.0, 1.35)
CALIBRATION_FRAMES = 100
# Larger frames are shrunk, since no preset looks as closely. The cache thus stays under 2 GB.
MAX_PIXELS = 400_000
CACHED_FRAMES = 500

Loader = Callable[[], Example]


@lru_cache(CACHED_FRAMES)
def _load(loader: Loader) -> Example:
    frame, truth = loader()
    shrink = min(math.sqrt(MAX_PIXELS / (frame.width * frame.height)), 1)
    size = math.ceil(frame.width * shrink), math.ceil(frame.height * shrink)
    truth = truth.compact
    return frame.resized(*size), Truth(resize_nearest(truth.instances, *size), truth.class_names)


class Frames(Sequence[Example]):
    """Frames that are read when they are needed, so that a dataset need not fit in memory."""

    def __init__(self, loaders: Sequence[Loader]) -> None:
        self._loaders = loaders

    def __len__(self) -> int:
        return len(self._loaders)

    def __getitem__(self, index: Any) -> Any:
        return _load(self._loaders[index])


def pick_sources(
    sources: Sequence[Sequence[Example]], count: int, rng: Generator
) -> list[Sequence[Example]]:
    """A small source is drawn more often than its share."""
    odds = np.array([len(source) for source in sources]) ** 0.7
    return [sources[index] for index in rng.choice(len(sources), count, p=odds / odds.sum())]


class Views:
    """Labelled sources, each split into the network's frames and those held back from it."""

    def __init__(self, sources: Sequence[Sequence[Loader]]) -> None:
        parts = [hold_out(source) for source in sources]
        self.fitted = [Frames(fitted) for fitted, _ in parts]
        self.held = [Frames(held) for _, held in parts if held] or self.fitted

    def draw(self, count: int, rng: Generator) -> Iterator[Example]:
        """Whole frames: some as they are, and the others augmented."""
        for _ in range(count):
            [source] = pick_sources(self.held if rng.random() < HELD_SHARE else self.fitted, 1, rng)
            index = int(rng.integers(len(source)))
            frame = source[index][0]
            if rng.random() < PLAIN_SHARE:
                yield source[index]
            else:
                size = frame.width, frame.height
                yield random_view(source, index, size, rng.uniform(*ZOOM_RANGE), rng)

    def for_calibration(self) -> list[Example]:
        frames = [(source, index) for source in self.held for index in range(len(source))]
        return [
            source[index] for source, index in frames[:: len(frames) // CALIBRATION_FRAMES or 1]
        ]
