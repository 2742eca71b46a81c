"""Tuning glibc's allocator for a process that handles one image after another."""

from __future__ import annotations

import ctypes
import gc
import platform

M_TRIM_THRESHOLD, M_MMAP_THRESHOLD, M_ARENA_MAX = -1, -3, -8
KEPT_BYTES = 32 << 20

_GLIBC = ctypes.CDLL(None) if platform.libc_ver()[0] == "glibc" else None


def reuse_large_blocks() -> None:
    """By default each image lands on fresh pages, whose faults make the reader lose its tail."""
    if _GLIBC:
        _GLIBC.mallopt(M_MMAP_THRESHOLD, KEPT_BYTES)
        _GLIBC.mallopt(M_TRIM_THRESHOLD, KEPT_BYTES)
        _GLIBC.mallopt(M_ARENA_MAX, 1)  # Or each thread would keep that much.


def release_unused() -> None:
    """After a model is dropped or kernels are compiled. Callbacks tie both into cycles."""
    gc.collect()
    if _GLIBC:
        _GLIBC.malloc_trim(0)
