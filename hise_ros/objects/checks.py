"""Checks on the small arrays that callers pass."""

from __future__ import annotations

import numpy as np
from numpy.typing import ArrayLike

from hise_ros.errors import InputError


def finite_copy(name: str, value: ArrayLike | None, *shape: int) -> np.ndarray | None:
    if value is None:
        return None
    array = np.array(value, float)
    if array.shape != shape or not np.isfinite(array).all() or not array.any():
        raise InputError(f"{name} must be {shape} finite numbers, not all zero, but it is {value}")
    return array
