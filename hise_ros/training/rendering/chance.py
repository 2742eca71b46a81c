"""Seeded random draws."""

from __future__ import annotations

import math
from collections.abc import Mapping, Sequence
from typing import TypeVar

import cv2
import numpy as np

T = TypeVar("T")


class Dice:
    """A random stream that depends on its keys alone."""

    def __init__(self, *keys: int) -> None:
        self.rng = np.random.default_rng(np.random.SeedSequence(keys[0], spawn_key=keys[1:]))
        self._speckle = self.rng

    def with_noise_of(self, other: Dice) -> Dice:
        """Take images of noise from elsewhere: the same sensor at another moment."""
        self._speckle = other.rng
        return self

    def between(self, low: float, high: float) -> float:
        return low + (high - low) * self.rng.random()

    def about(self, spread: float) -> float:
        return self.between(-spread, spread)

    def scale(self, low: float, high: float) -> float:
        """Each doubling is as likely as any other."""
        return low * (high / low) ** self.rng.random()

    def count(self, low: int, high: int) -> int:
        """Both ends included."""
        return int(self.rng.integers(low, high + 1))

    def chance(self, probability: float) -> bool:
        return self.rng.random() < probability

    def angle(self) -> float:
        return self.about(math.pi)

    def pick(self, options: Sequence[T]) -> T:
        return options[self.count(0, len(options) - 1)]

    def weighted(self, weights: Mapping[T, float]) -> T:
        bounds = np.cumsum(list(weights.values()))
        return list(weights)[np.searchsorted(bounds, self.between(0, bounds[-1]))]

    def noise(self, shape: Sequence[int], grain: float = 1, grain_x: float = 0) -> np.ndarray:
        """An image of spread near 1, with features `grain` pixels high and `grain_x` wide."""
        if grain == 1 and not grain_x:
            return (self._speckle.random(shape, np.float32) - 0.5) * 12**0.5
        cells = int(shape[0] / grain) + 2, int(shape[1] / (grain_x or grain)) + 2
        coarse = self._speckle.standard_normal(cells, np.float32)
        return cv2.resize(coarse, (shape[1], shape[0]), interpolation=cv2.INTER_CUBIC)
