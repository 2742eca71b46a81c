"""Reading NumPy archives of plain arrays, which may be damaged."""

from __future__ import annotations

import zipfile
import zlib
from collections.abc import Mapping
from typing import BinaryIO

import numpy as np

from hise_ros.errors import InputError

# A header may declare any size, and zipfile raises RuntimeError for methods that it lacks.
_DAMAGE = (zipfile.BadZipFile, zlib.error, EOFError, ValueError, MemoryError, RuntimeError)


def read_arrays(file: BinaryIO, max_bytes: int) -> dict[str, np.ndarray]:
    try:
        with zipfile.ZipFile(file) as archive:
            if sum(entry.file_size for entry in archive.infolist()) > max_bytes:
                raise InputError(f"it unpacks to more than {max_bytes // 10**6} MB")
            return {
                name.removesuffix(".npy"): np.lib.format.read_array(archive.open(name))
                for name in archive.namelist()
            }
    except InputError:
        raise
    except _DAMAGE as error:
        raise InputError(f"it is damaged, or not from hise_ros ({error})") from error


def check_arrays(
    arrays: Mapping[str, np.ndarray], layout: Mapping[str, tuple[str, tuple[int, ...]]]
) -> None:
    """`layout` gives each array's allowed kinds of dtype and its shape."""
    for name, (kinds, shape) in layout.items():
        array = arrays.get(name)
        if array is None or array.dtype.kind not in kinds or array.shape != shape:
            raise InputError(f"it is damaged: {name} is missing, or of the wrong type or shape")
        if array.dtype.kind == "f" and not np.isfinite(array).all():
            raise InputError(f"it is damaged: {name} is not finite")
