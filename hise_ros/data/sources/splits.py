"""The MATLAB files that hold the official datasets' splits."""

from __future__ import annotations

from pathlib import Path

import numpy as np
from scipy.io import loadmat
from scipy.io.matlab import MatReadError

from hise_ros.data.sources.base import NoSplitError
from hise_ros.errors import InputError
from hise_ros.runtime.files import reading


def find_beside(path: Path, given: str, *relative: str) -> Path:
    """A split file: the one given, or the first of `relative` in this folder or those above."""
    if given:
        return Path(given).expanduser()
    path = path.resolve()
    for folder in (path, *path.parents):
        for name in relative:
            if (folder / name).is_file():
                return folder / name
    raise NoSplitError(
        f"{path}: a split needs {relative[0]}: put it beside this, or set splits_file"
    )


def read_variable(path: Path, name: str) -> np.ndarray:
    """One variable of a MATLAB file, flattened."""
    with reading(path, MatReadError, NotImplementedError, IndexError), path.open("rb") as file:
        variables = loadmat(file, variable_names=[name], squeeze_me=True)
        if name not in variables:
            raise InputError(f"it has no variable {name!r}")
        return np.ravel(variables[name])
