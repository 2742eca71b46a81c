"""How every hot loop is compiled."""

from __future__ import annotations

from collections.abc import Callable
from pathlib import Path
from typing import Any, TypeVar

import numba
from numba.extending import register_jitable

from hise_ros.runtime.kernel_cache import cache_folder

Function = TypeVar("Function", bound=Callable[..., Any])

# Sums may be reordered so that they vectorise, but NaN and inf keep their meaning.
_OPTIONS = {"nogil": True, "error_model": "numpy", "fastmath": {"reassoc", "contract", "nsz"}}


def kernel(function: Function) -> Function:
    """Compile a function that Python calls, with the GIL released and the result cached."""
    folder = cache_folder(function.__module__, Path(function.__code__.co_filename))
    if folder is None:  # Each process compiles for itself.
        return numba.njit(**_OPTIONS)(function)
    # numba reads this setting as it decorates, and other libraries' kernels keep their own place.
    former, numba.config.CACHE_DIR = numba.config.CACHE_DIR, str(folder)
    try:
        return numba.njit(cache=True, **_OPTIONS)(function)
    finally:
        numba.config.CACHE_DIR = former


def inlined(function: Function) -> Function:
    """Compile a step that only kernels call. It may not allocate or return an array.

    In return it counts no references, which would cost more than most such steps do. `_nrt` is
    the switch that `register_jitable` documents for this.
    """
    return register_jitable(forceinline=True, _nrt=False, **_OPTIONS)(function)
