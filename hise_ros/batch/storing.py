"""Outcomes and memories as bytes. Loading them makes arrays and records, and calls nothing else."""

from __future__ import annotations

import io
import pickle
from typing import Any

from hise_ros.errors import InputError

# The packages whose classes are plain records.
RECORDS = ("hise_ros.objects.", "hise_ros.vision.", "hise_ros.evaluation.", "hise_ros.settings.")
BUILDERS = {
    "numpy": {"ndarray", "dtype"},
    "numpy.core.multiarray": {"_reconstruct", "scalar"},
    "numpy.core.numeric": {"_frombuffer"},
    "collections": {"deque"},
    "builtins": {"slice", "range"},
}


class _Loader(pickle.Unpickler):
    def find_class(self, module: str, name: str) -> Any:
        if name in BUILDERS.get(module.replace("numpy._core", "numpy.core"), ()):
            return super().find_class(module, name)
        if module.startswith(RECORDS) and name.isidentifier():
            found = super().find_class(module, name)
            if isinstance(found, type) and found.__module__ == module:
                return found
        raise InputError(f"it holds {module}.{name}, which is no plain record")


def to_bytes(value: object) -> bytes:
    return pickle.dumps(value, protocol=5)


def from_bytes(data: bytes) -> Any:
    return _Loader(io.BytesIO(data)).load()
