"""How every hot loop is compiled."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any, TypeVar

import numba

Function = TypeVar("Function", bound=Callable[..., Any])

# Sums may be reordered so that they vectorise, but NaN and inf keep their meaning.
_OPTIONS = {"nogil": True, "error_model": "numpy", "fastmath": {"reassoc", "contract", "nsz"}}


def kernel(function: Function) -> Function:
    """Compile a function that Python calls, with the GIL released and the result cached."""
    try:
        return numba.njit(cache=True, **_OPTIONS)(function)
    except RuntimeError:
        # No cache folder is writable, so each process compiles for itself.
        return numba.njit(**_OPTIONS)(function)


def inlined(function: Function) -> Function:
    """Compile a step that only kernels call. It may not allocate or return an array.

    In return it counts no references, which would cost more than most such steps do.
    """
    return numba.njit(forceinline=True, _nrt=False, no_cpython_wrapper=True, **_OPTIONS)(function)
