"""The rows that survive in a broken SQLite file, read as sqlite.org/fileformat.html describes.

A table's upper pages are written late, so one cut can hide from SQLite rows that lie far before it.
"""

from __future__ import annotations

from bisect import bisect_left
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

import numpy as np

from hise_ros.data.sources.bag.storage.base import (
    NONSENSE,
    DamageError,
    FileBytes,
    exactly,
    unpack,
)

TABLE_LEAF = 13
# A page of a long row starts with the number of the next, in this many bytes.
LINK = 4
LOG_HEADER, LOG_FRAME_HEADER = 32, 24
PAGES_AT_ONCE = 1024
# The bytes that a column of each type takes. From FIRST_SIZED on, they are blobs and texts.
SIZES, ZERO, ONE, FIRST_SIZED = (0, 1, 2, 3, 4, 6, 8, 8, 0, 0, 0, 0), 8, 9, 12

Column = int | str | bytes | None


def beside(path: Path, suffix: str) -> Path:
    return path.with_name(path.name + suffix)


class Pages:
    """Pages count from 1. A row's place is the offset that its cell would have in a whole file."""

    def __init__(self, path: Path) -> None:
        self._file = FileBytes(path)
        (size,) = unpack(">H", self._file, 16)
        self._size = 65536 if size == 1 else size
        if self._size < 512 or self._size.bit_count() != 1:
            raise DamageError("has a damaged header")
        self._file.drop_unwritten_end()
        self._logged: dict[int, int] = {}
        if beside(path, "-wal").exists():
            self._log = FileBytes(beside(path, "-wal"))
            self._read_log()
        self._logged_pages = sorted(self._logged)
        self._count = max([-(-len(self._file) // self._size), *self._logged])
        # Most pages link to the very next one. Only the others are noted.
        self._jumps: dict[int, int] = {}
        self._leaves: list[int] = []
        for first in range(1, self._count + 1, PAGES_AT_ONCE):
            self._survey(first, min(PAGES_AT_ONCE, self._count + 1 - first))
        self._jumping_pages = list(self._jumps)

    def rows(self) -> Iterator[tuple[int, int, list[Column]]]:
        """Each whole row's id, place and columns. Blobs are left empty."""
        for number in self._leaves:
            page = memoryview(self._read(number, 1))
            with suppress(*NONSENSE):
                for offset in unpack(f">{unpack('>3xH', page, 0)[0]}H", page, 8):
                    with suppress(*NONSENSE):
                        row, start, _, length = self._cell(page, offset)
                        yield row, (number - 1) * self._size + offset, _columns(start, length)

    def last_column(self, place: int) -> memoryview:
        before, offset = divmod(place, self._size)
        _, start, runs, length = self._cell(memoryview(self._read(before + 1, 1)), offset)
        rest = (self._table(*run)[:, LINK:].tobytes() for run in runs)
        record = memoryview(b"".join([start, *rest]))[:length]
        return record[length - _size_of(_types(record)[0][-1]) :]

    def _read_log(self) -> None:
        """The write-ahead log holds newer copies of pages. Stale ones have another salt."""
        salt, pending = self._log[16:24], {}
        step = LOG_FRAME_HEADER + self._size
        for position in range(LOG_HEADER, len(self._log) - step + 1, step):
            if self._log[position + 8 : position + 16] != salt:
                break
            page, pages_at_commit = unpack(">II", self._log, position)
            pending[page] = position + LOG_FRAME_HEADER
            if pages_at_commit:
                self._logged |= pending
                pending = {}

    def _survey(self, first: int, count: int) -> None:
        pages, numbers = self._table(first, count), np.arange(first, first + count)
        links = pages[:, :LINK].copy().view(">u4")[:, 0]
        jumps = links != numbers + 1
        self._jumps.update(zip(numbers[jumps].tolist(), links[jumps].tolist(), strict=True))
        self._leaves += numbers[pages[:, 0] == TABLE_LEAF].tolist()

    def _read(self, first: int, count: int) -> bytes | bytearray:
        """It is short where the file ends."""
        pages = self._file[(first - 1) * self._size : (first - 1 + count) * self._size]
        low, high = (bisect_left(self._logged_pages, page) for page in (first, first + count))
        if low == high:
            return pages
        patched = bytearray(pages.ljust((self._logged_pages[high - 1] - first) * self._size, b"\0"))
        for page in self._logged_pages[low:high]:
            offset, position = (page - first) * self._size, self._logged[page]
            patched[offset : offset + self._size] = self._log[position : position + self._size]
        return patched

    def _table(self, first: int, count: int) -> np.ndarray:
        padded = self._read(first, count).ljust(count * self._size, b"\0")
        return np.frombuffer(padded, np.uint8).reshape(count, self._size)

    def _cell(
        self, page: memoryview, offset: int
    ) -> tuple[int, memoryview, list[tuple[int, int]], int]:
        """A row's id, its first bytes, the runs of pages that hold the others, and its length."""
        length, offset = _varint(page, offset)
        row, offset = _varint(page, offset)
        most, least = self._size - 35, (self._size - 12) * 32 // 255 - 23
        if length <= most:
            return row, memoryview(exactly(page, offset, length)), [], length
        local = least + (length - least) % (self._size - LINK)
        local = local if local <= most else least
        runs = self._runs(unpack(">I", page, offset + local)[0], length - local)
        return row, memoryview(exactly(page, offset, local)), runs, length

    def _runs(self, page: int, length: int) -> list[tuple[int, int]]:
        """The first page and the count of each unbroken run in a chain of `length` bytes."""
        before_last, on_last = divmod(length - 1, self._size - LINK)
        wanted, runs = before_last + 1, []
        while wanted:
            if not 1 < page <= self._count or wanted > self._count:
                raise DamageError("a row's pages are missing")
            jump = bisect_left(self._jumping_pages, page)
            last = self._jumping_pages[jump] if jump < len(self._jumping_pages) else self._count
            count = min(last + 1 - page, wanted)
            runs.append((page, count))
            wanted, page = wanted - count, self._jumps.get(last, 0)
        if len(self._read(sum(runs[-1]) - 1, 1)) <= LINK + on_last:
            raise DamageError("a row's last page is cut")
        return runs


def _varint(data: memoryview, position: int) -> tuple[int, int]:
    """A number and where it ends. Those of nine bytes do not occur in a bag."""
    value = 0
    for count, byte in enumerate(data[position : position + 8], start=1):
        value = value << 7 | byte & 127
        if byte < 128:
            return value, position + count
    raise DamageError("a number has no end")


def _types(record: memoryview) -> tuple[list[int], int]:
    """The columns' types, and where their values start."""
    (end, position), types = _varint(record, 0), []
    while position < end:
        kind, position = _varint(record, position)
        types.append(kind)
    return types, end


def _size_of(kind: int) -> int:
    return SIZES[kind] if kind < FIRST_SIZED else (kind - FIRST_SIZED) // 2


def _columns(record: memoryview, length: int) -> list[Column]:
    """From the first bytes of a row. Texts end where those do."""
    (types, position), columns = _types(record), list[Column]()
    for kind in types:
        value = record[position : position + _size_of(kind)]
        position += _size_of(kind)
        if kind >= FIRST_SIZED:
            columns.append(str(value, "utf-8", "replace") if kind % 2 else b"")
        elif kind in (ZERO, ONE):
            columns.append(kind - ZERO)
        else:
            columns.append(int.from_bytes(value, "big", signed=True) if kind else None)
    if position != length:
        raise DamageError("a row and its columns differ in length")
    return columns
