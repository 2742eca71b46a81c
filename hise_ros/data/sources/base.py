"""The interface that every frame source has."""

from __future__ import annotations

import logging
import re
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import NamedTuple

import numpy as np

from hise_ros.camera.axes import OPTICAL_IN_BODY, OPTICAL_TO_BODY_AXES
from hise_ros.camera.placing import Moment, Placer, locate
from hise_ros.camera.stamps import NANOSECONDS
from hise_ros.camera.transforms import NO_MOVE, Link, TransformTree, pose_from
from hise_ros.camera.view import View
from hise_ros.errors import InputError
from hise_ros.settings.camera import Placing
from hise_ros.vision.frame import Frame
from hise_ros.vision.truth import Truth

# The frames of a source that has none of its own: one with z up, and its optical frame.
BASE_FRAME, OPTICAL_FRAME = "hise_camera", "hise_camera_optical"
CAMERA_LINK = Link(BASE_FRAME, OPTICAL_FRAME, 0, OPTICAL_IN_BODY)
# A dataset's poses are in a world that goes by both of these names.
MAP_FRAME, WORLD_FRAME = "map", "odom"
WORLD_LINK = Link(MAP_FRAME, WORLD_FRAME, 0, NO_MOVE)


class NoSplitError(InputError):
    """A split was asked of a source that has none."""


@dataclass(frozen=True, eq=False, kw_only=True)
class Sample(View):
    """links: the source's static transforms, and its moving ones since the frame before."""

    name: str
    truth: Truth | None = None
    links: tuple[Link, ...] = (CAMERA_LINK,)


class Entry(NamedTuple):
    """A frame that is not decoded yet. `sample()` may raise InputError, and later entries go on.

    number: its place in the whole source, from 0. stamp: in nanoseconds.
    """

    number: int
    name: str
    stamp: int
    sample: Callable[[], Sample]


class Loaded(NamedTuple):
    """What a dataset's files hold. pose: 4x4 from the optical frame to the world."""

    frame: Frame
    truth: Truth | None = None
    pose: np.ndarray | None = None
    refusal: str = ""
    remarks: tuple[str, ...] = ()


class Source(ABC):
    """Frames, streamed in order.

    A source on disk also has `recognises(path)`, a constructor that takes the path, a `Reading`
    and a `Placing`, and `options`, the names of the settings of `Reading` that it uses.
    damage: what is wrong with the source as a whole, if some of it is lost.
    """

    has_depth = True
    damage = ""

    def __init__(self, path: Path | None = None, placing: Placing | None = None) -> None:
        self._path, self._placing = path or Path(), placing or Placing()
        self._said: set[str] = set()

    @abstractmethod
    def times(self) -> Sequence[int]:
        """Each frame's time in nanoseconds, without decoding any."""

    @abstractmethod
    def entries(self, first: int) -> Iterator[Entry]:
        """In order, from frame number `first` or an earlier one."""

    def __len__(self) -> int:
        return len(self.times())

    def __iter__(self) -> Iterator[Entry]:
        return self.entries(0)

    def _reported(self, sample: Sample) -> Sample:
        """Log each kind of remark and refusal once, whatever its numbers."""
        refusal = [f"No 3D result for frame {sample.name}: {sample.refusal}"] * bool(sample.refusal)
        for text in (*sample.remarks, *refusal):
            if (kind := re.sub(r"[-+\d.]+", "", text.replace(sample.name, ""))) not in self._said:
                self._said.add(kind)
                logging.getLogger(__name__).warning("%s: %s", self._path, text)
        return sample


class Dataset(Source):
    """Named frames. Unless they have times of their own, they are stamped one second apart."""

    names: Sequence[str]

    @abstractmethod
    def load(self, name: str) -> Loaded: ...

    def times(self) -> Sequence[int]:
        return range(NANOSECONDS, (len(self.names) + 1) * NANOSECONDS, NANOSECONDS)

    def entries(self, first: int) -> Iterator[Entry]:
        times = self.times()
        for number in range(first, len(times)):
            name, stamp = self.names[number], times[number]
            yield Entry(number, name, stamp, partial(self._sample, name, stamp))

    def _sample(self, name: str, stamp: int) -> Sample:
        frame, truth, pose, refusal, remarks = self.load(name)
        links: tuple[Link, ...] = (CAMERA_LINK,)
        if pose is not None:
            body_pose = pose_from(pose @ OPTICAL_TO_BODY_AXES.T)
            links += WORLD_LINK, Link(WORLD_FRAME, BASE_FRAME, stamp, body_pose)
        sample = Sample(
            name=name,
            truth=truth,
            links=links,
            frame=frame,
            stamp=stamp,
            frame_id=OPTICAL_FRAME,
            size=(frame.width, frame.height),
            space=OPTICAL_FRAME,
            refusal=refusal,
            remarks=remarks,
        )
        location = locate(TransformTree(links), OPTICAL_FRAME, Moment(stamp), self._placing)
        return self._reported(Placer()(sample, location))
