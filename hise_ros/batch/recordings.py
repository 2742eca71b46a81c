"""A source as a batch sees it: where it is, how to read it, and which of its frames to take."""

from __future__ import annotations

import logging
from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from functools import partial
from pathlib import Path
from typing import NoReturn

import numpy as np

from hise_ros.camera.stamps import NANOSECONDS
from hise_ros.data.sources.base import Entry, NoSplitError, Sample, Source
from hise_ros.data.sources.recognise import open_source
from hise_ros.errors import InputError
from hise_ros.settings.batch import Window
from hise_ros.settings.camera import Placing, Reading

LOG = logging.getLogger(__name__)
# With a stride longer than this many seconds, seeking each frame beats reading on.
SEEK_GAP = 10


@dataclass(frozen=True)
class Recording:
    """It is small and holds nothing open, so it can be sent to another machine.

    prefix: goes before its frames' names. usual_split: taken if the source has splits, and
    `reading` names none.
    """

    path: Path
    prefix: str = ""
    reading: Reading = field(default_factory=Reading)
    placing: Placing | None = None
    window: Window = field(default_factory=Window)
    usual_split: str = ""

    def open(self) -> Frames:
        return Frames(self._source(), self.prefix, self.window)

    def _source(self) -> Source:
        path, split = self.path, self.usual_split
        if split and not self.reading.split:
            try:
                source = open_source(path, replace(self.reading, split=split), self.placing)
            except NoSplitError:
                LOG.info("%s has no %s split, so all its frames are used", path, split)
            else:
                LOG.info("Using the %s split of %s", split, path)
                return source
        return open_source(path, self.reading, self.placing)


class Frames:
    """The chosen frames of an open source."""

    def __init__(self, source: Source, prefix: str, window: Window) -> None:
        self._source, self._prefix, self.damage = source, prefix, source.damage
        times = np.asarray(source.times(), np.int64)
        start, end = (round(each * NANOSECONDS) for each in (window.start, window.end))
        self._times = times - times[0]
        is_inside = ((self._times >= start) | (not start)) & ((self._times < end) | (not end))
        self._numbers = np.flatnonzero(is_inside)[:: window.stride]

    def __len__(self) -> int:
        return len(self._numbers)

    def __iter__(self) -> Iterator[Entry]:
        return self.between(0, len(self))

    def between(self, first: int, stop: int) -> Iterator[Entry]:
        """Exactly one for each chosen frame there, even if the source has lost it."""
        numbers = self._numbers[first:stop]
        gaps = np.flatnonzero(np.diff(self._times[numbers]) > SEEK_GAP * NANOSECONDS)
        for stretch in np.split(numbers, gaps + 1) if len(numbers) else ():
            yield from self._stretch(stretch)

    def _stretch(self, numbers: np.ndarray) -> Iterator[Entry]:
        entries = self._source.entries(int(numbers[0]))
        entry, problem = None, "it lies in a damaged part of the source"
        for number in map(int, numbers):
            if entry is None or entry.number < number:
                try:
                    entry = next((each for each in entries if each.number >= number), None)
                except InputError as error:
                    entry, problem = None, str(error)
            if entry and entry.number == number:
                name = self._prefix + entry.name
                yield entry._replace(name=name, sample=partial(_named, entry, name))
            else:
                yield Entry(number, f"{self._prefix}{number:06d}", 0, partial(_refuse, problem))


def _named(entry: Entry, name: str) -> Sample:
    return replace(entry.sample(), name=name)


def _refuse(problem: str) -> NoReturn:
    raise InputError(problem)
