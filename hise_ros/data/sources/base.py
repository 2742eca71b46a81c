"""The interface that every frame source has."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator, Sequence
from functools import partial
from pathlib import Path
from typing import NamedTuple

import numpy as np
from scipy.io import loadmat
from scipy.io.matlab import MatReadError

from hise_ros.data.assembly import NANOSECONDS
from hise_ros.data.files import reading
from hise_ros.errors import InputError
from hise_ros.vision.frame import Camera, Frame
from hise_ros.vision.truth import Truth

# The frames of a source that has none of its own: one with z up, and its optical frame.
BASE_FRAME, OPTICAL_FRAME = "hise_camera", "hise_camera_optical"

Loaded = tuple[Frame, Truth | None]


class NoSplitError(InputError):
    """A split was asked of a source that has none."""


class Sample(NamedTuple):
    name: str
    stamp: int  # nanoseconds
    frame: Frame
    truth: Truth | None
    frame_id: str


class Entry(NamedTuple):
    """A frame that is not decoded yet. `load` may raise InputError, and later entries go on."""

    name: str
    stamp: int
    load: Callable[[], Loaded]
    frame_id: str = OPTICAL_FRAME

    def sample(self) -> Sample:
        return Sample(self.name, self.stamp, *self.load(), self.frame_id)


class Source(ABC):
    """Frames, streamed in order.

    A source on disk also has `recognises(path)`, a constructor that takes the path and a
    `Reading`, and `options`, the names of the settings there that it uses.
    """

    has_depth = True

    @abstractmethod
    def __len__(self) -> int: ...

    @abstractmethod
    def __iter__(self) -> Iterator[Entry]: ...


class Dataset(Source):
    """Named frames with no times of their own. They are stamped one second apart."""

    names: Sequence[str]

    @abstractmethod
    def load(self, name: str) -> Loaded: ...

    def __len__(self) -> int:
        return len(self.names)

    def __iter__(self) -> Iterator[Entry]:
        for number, name in enumerate(self.names, start=1):
            yield Entry(name, number * NANOSECONDS, partial(self.load, name))


def camera_from_matrix(numbers: Sequence[float], distortion: Sequence[float] = ()) -> Camera:
    """From nine numbers, row by row."""
    if len(numbers) != 9:
        raise InputError(f"the camera matrix needs 9 numbers, not {len(numbers)}")
    if list(numbers[6:]) != [0, 0, 1]:
        raise InputError("the camera matrix must be given row by row, ending in 0 0 1")
    return Camera(numbers[0], numbers[4], numbers[2], numbers[5], tuple(distortion))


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
