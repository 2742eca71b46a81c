"""The interface that every frame source has."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from typing import NamedTuple

from hise_ros.camera.stamps import NANOSECONDS
from hise_ros.camera.view import View
from hise_ros.errors import InputError
from hise_ros.vision.frame import Frame
from hise_ros.vision.truth import Truth

# The frames of a source that has none of its own: one with z up, and its optical frame.
BASE_FRAME, OPTICAL_FRAME = "hise_camera", "hise_camera_optical"

Loaded = tuple[Frame, Truth | None]


class NoSplitError(InputError):
    """A split was asked of a source that has none."""


@dataclass(frozen=True, eq=False, kw_only=True)
class Sample(View):
    name: str
    truth: Truth | None


class Entry(NamedTuple):
    """A frame that is not decoded yet. `load` may raise InputError, and later entries go on."""

    name: str
    stamp: int
    load: Callable[[], Loaded]
    frame_id: str = OPTICAL_FRAME

    def sample(self) -> Sample:
        frame, truth = self.load()
        return Sample(
            name=self.name,
            truth=truth,
            frame=frame,
            stamp=self.stamp,
            frame_id=self.frame_id,
            size=(frame.width, frame.height),
            space=self.frame_id,
        )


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
