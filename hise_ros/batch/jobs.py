"""What is done to each frame, and the pieces in which that is handed out and reported."""

from __future__ import annotations

import sys
from abc import ABC, abstractmethod
from argparse import Namespace
from typing import Any, ClassVar, NamedTuple

from hise_ros.batch.recordings import Recording
from hise_ros.data.sources.base import Sample

END = sys.maxsize


class Job(ABC):
    """Each process makes its own from the command's options, since models do not travel.

    Outcomes and memories are stored and sent, so they hold only plain values, numpy arrays and
    this package's records.
    """

    # Whether `follow` needs a recording's frames in order, so that they cannot be shared out.
    in_order: ClassVar[bool] = False

    def __init__(self, options: Namespace) -> None:  # noqa: B027
        """Load whatever the job needs."""

    @abstractmethod
    def work(self, sample: Sample) -> Any:
        """The part that any thread may do."""

    def follow(self, worked: Any, memory: Any, place: int) -> tuple[Any, Any]:
        """The frame's outcome, and the memory for the next frame. The first gets None.

        place: the recording's, in the batch.
        """
        return worked, None


class Piece(NamedTuple):
    """Some of a recording's chosen frames, and the job's memory from just before them."""

    place: int
    recording: Recording
    first: int = 0
    stop: int = END
    memory: Any = None


class Finished(NamedTuple):
    """problem: why the frame has no outcome, or "". refusal: why it has none in 3D, or ""."""

    name: str
    outcome: Any = None
    problem: str = ""
    refusal: str = ""


class Report(NamedTuple):
    """Frames in a row, from `first` on, and the job's memory after them.

    total: the recording's chosen frames. problem: its damage, or why it cannot be used at all.
    """

    place: int
    total: int
    problem: str
    first: int = 0
    frames: tuple[Finished, ...] = ()
    memory: Any = None
