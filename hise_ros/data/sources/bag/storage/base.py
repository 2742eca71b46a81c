"""What every storage format gives: its channels, and where each message lies."""

from __future__ import annotations

import os
import struct
import weakref
from abc import ABC, abstractmethod
from array import array
from collections.abc import Callable
from pathlib import Path
from typing import NamedTuple

CUT_SHORT, DAMAGED = "is cut short or was never closed", "is damaged in part"
BLOCK = 4096


class DamageError(ValueError):
    """Some bytes of a bag make no sense."""


# What parsing such bytes raises.
NONSENSE = (DamageError, struct.error, UnicodeDecodeError)

Fetch = Callable[[int, int], "bytes | memoryview"]


class Channel(NamedTuple):
    """dialect: of `definition`; "ros1msg", "ros2msg", "ros2idl", or "" where there is none."""

    topic: str
    kind: str
    dialect: str = ""
    definition: str = ""


class Storage(ABC):
    """One file of a bag.

    rows: four numbers for each message: when it was recorded, its channel, and two that say where
    it lies. damage: "" for a whole file.
    """

    def __init__(self, path: Path) -> None:
        self.path, self.damage = path, ""
        self.channels: dict[int, Channel] = {}
        self.rows = array("q")

    @abstractmethod
    def open(self) -> Fetch:
        """A function from where a message lies to its bytes, which any thread may call."""


class FileBytes:
    """A file that is sliced like bytes, and read only there."""

    def __init__(self, path: Path) -> None:
        self._descriptor = os.open(path, os.O_RDONLY)
        weakref.finalize(self, os.close, self._descriptor)
        self._size = os.fstat(self._descriptor).st_size

    def __len__(self) -> int:
        return self._size

    def __getitem__(self, part: slice) -> bytes:
        start, stop, _ = part.indices(self._size)
        return os.pread(self._descriptor, max(stop - start, 0), start)

    def drop_unwritten_end(self) -> None:
        """After a power cut, a file can end in blocks of zeros where data should have gone."""
        end = self._size
        while end and not (block := self[max(end - BLOCK, 0) : end].rstrip(b"\0")):
            end = max(end - BLOCK, 0)
        if end < self._size:
            self._size = end and max(end - BLOCK, 0) + len(block)


Bytes = FileBytes | memoryview


def exactly(data: Bytes, start: int, length: int) -> bytes | memoryview:
    if not 0 <= start <= start + length <= len(data):
        raise DamageError("a record runs past the end")
    return data[start : start + length]


def unpack(layout: str, data: Bytes, start: int) -> tuple[int, ...]:
    return struct.unpack(layout, exactly(data, start, struct.calcsize(layout)))
