"""A source as a batch sees it: where it is, how to read it, and which of its frames to take."""

from __future__ import annotations

import gc
import logging
import threading
from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from functools import partial
from itertools import count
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
# Seeking takes a run-up, so it beats reading on only for a frame that is further ahead than this.
SEEK_GAP = 3 * NANOSECONDS
# A pass over a bag leaves a few images in reference cycles. Python counts objects and not bytes, so
# by itself it would let hundreds of bags' images pile up.
OPENS_PER_COLLECTION = 16
_OPENED = count(1)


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
        if next(_OPENED) % OPENS_PER_COLLECTION == 0:
            gc.collect()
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
        self._cursor: Cursor | None = None
        self._lock = threading.Lock()

    def __len__(self) -> int:
        return len(self._numbers)

    def __iter__(self) -> Iterator[Entry]:
        return self.between(0, len(self))

    def between(self, first: int, stop: int) -> Iterator[Entry]:
        """Exactly one for each chosen frame there, even if the source has lost it."""
        with self._lock:
            cursor, self._cursor = self._cursor, None
        for number in map(int, self._numbers[first:stop]):
            if not (cursor and self._is_just_before(cursor.number, number)):
                cursor = Cursor(self._source, number)
            entry = cursor.advance_to(number)
            name = self._prefix + entry.name
            yield entry._replace(name=name, sample=partial(_named, entry, name))
        # The next piece of this source will most likely begin here.
        self._cursor = cursor if stop < len(self) else None

    def _is_just_before(self, first: int, second: int) -> bool:
        return first <= second and self._times[second] - self._times[first] <= SEEK_GAP


class Cursor:
    """A pass over a source, which stands at frame `number`."""

    def __init__(self, source: Source, number: int) -> None:
        self.number, self._entries = number, source.entries(number)
        self._entry: Entry | None = None
        self._problem = "it lies in a damaged part of the source"

    def advance_to(self, number: int) -> Entry:
        self.number = number
        if self._entry is None or self._entry.number < number:
            try:
                self._entry = next((each for each in self._entries if each.number >= number), None)
            except InputError as error:
                self._entry, self._problem = None, str(error)
        if self._entry and self._entry.number == number:
            return self._entry
        return Entry(number, f"{number:06d}", 0, partial(_refuse, self._problem))


def _named(entry: Entry, name: str) -> Sample:
    return replace(entry.sample(), name=name)


def _refuse(problem: str) -> NoReturn:
    raise InputError(problem)
