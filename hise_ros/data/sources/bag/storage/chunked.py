"""What MCAP and ROS 1 files share: chunks of messages, an index after each, and a summary."""

from __future__ import annotations

import bz2
import sys
import zlib
from abc import abstractmethod
from bisect import bisect_right
from collections.abc import Iterator
from contextlib import suppress
from functools import lru_cache
from pathlib import Path
from typing import NamedTuple

from lz4.frame import LZ4FrameDecompressor

from hise_ros.data.sources.bag.storage.base import (
    CUT_SHORT,
    DAMAGED,
    NONSENSE,
    Bytes,
    DamageError,
    Fetch,
    FileBytes,
    Storage,
)

if sys.version_info >= (3, 14):
    from compression import zstd
else:
    from backports import zstd

DECOMPRESSORS = {
    "lz4": LZ4FrameDecompressor,
    "zstd": zstd.ZstdDecompressor,
    "bz2": bz2.BZ2Decompressor,
}
# Recorders write chunks of about a megabyte, or of one message if that is larger.
MAX_CHUNK_BYTES = 2**30
CHUNKS_KEPT = 4
# The chunk number of a message that lies in none.
NO_CHUNK = -1

# When a message was recorded, its channel, and its offset among its chunk's records.
Listed = tuple[int, int, int]


class Chunk(NamedTuple):
    """`size` and `checksum` are those of the unpacked records, and 0 where they are unknown."""

    start: int
    end: int
    compression: str
    size: int
    checksum: int = 0


def decompress(packed: bytes | memoryview, compression: str, size: int = 0) -> bytes:
    """As much as can be had, if the end is missing."""
    if compression not in DECOMPRESSORS:
        raise DamageError(f"the compression {compression[:20]!r} is unknown")
    limit = min(size or MAX_CHUNK_BYTES, MAX_CHUNK_BYTES)
    try:
        return DECOMPRESSORS[compression]().decompress(packed, limit)
    except (zstd.ZstdError, RuntimeError, OSError) as error:  # In that order: zstd, lz4 and bz2.
        raise DamageError(f"it cannot be unpacked: {error}") from error


class ChunkedStorage(Storage):
    """The chunks' own indexes are used where they are whole, so that few messages are read."""

    first_record: int

    def __init__(self, path: Path) -> None:
        super().__init__(path)
        self._chunks: list[Chunk] = []
        self._first_uses: dict[int, int] = {}
        file, chunk_positions = FileBytes(path), []
        try:
            chunk_positions = [each for each in self._read_summary(file) if each < len(file)]
        except NONSENSE:
            self.damage = CUT_SHORT
            file.drop_unwritten_end()
        self._read_records(file, chunk_positions)
        self._find_channels(file)

    @abstractmethod
    def _read_summary(self, file: FileBytes) -> list[int]:
        """Note the channels that a closed file lists at its end, and return its chunks' places."""

    @abstractmethod
    def _read_record(self, file: FileBytes, position: int) -> int:
        """Note what the record holds, and return where the next one starts."""

    @abstractmethod
    def _walk(self, data: Bytes, start: int, end: int) -> Iterator[Listed]:
        """List the whole messages among these records, and note the channels there."""

    @abstractmethod
    def _payload(self, data: Bytes, position: int) -> bytes | memoryview:
        """The message in the record there."""

    def _read_records(self, file: FileBytes, chunk_positions: list[int]) -> None:
        """After a damaged record, go on from the next chunk that the summary lists."""
        position, limits = self.first_record, sorted([*chunk_positions, len(file)])
        while position < len(file):
            limit = limits[bisect_right(limits, position)]
            try:
                position = self._read_record(file, position)
                if position > limit:
                    raise DamageError("a record runs into the next chunk")
            except NONSENSE:
                self.damage, position = self.damage or DAMAGED, limit

    def _add_chunk(self, file: FileBytes, chunk: Chunk, index: list[Listed]) -> None:
        """`index` is empty where the chunk has no whole one."""
        number = len(self._chunks)
        self._chunks.append(chunk)
        for recorded, channel, offset in index or self._walk(*self._unpacked(file, chunk)):
            self._add_message(recorded, channel, number, offset)

    def _add_message(self, recorded: int, channel: int, chunk: int, offset: int) -> None:
        self._first_uses.setdefault(channel, chunk)
        self.rows.extend((recorded, channel, chunk, offset))

    def _find_channels(self, file: FileBytes) -> None:
        """Without a summary, a channel is declared only once, at or before its first message."""
        for channel, number in self._first_uses.items():
            while channel not in self.channels and number >= 0:
                with suppress(*NONSENSE):
                    list(self._walk(*self._unpacked(file, self._chunks[number])))
                number -= 1

    @staticmethod
    def _unpacked(file: FileBytes, chunk: Chunk) -> tuple[Bytes, int, int]:
        """The bytes that hold a chunk's records, and where those start and end."""
        is_whole = chunk.end <= len(file)
        if not chunk.compression and not chunk.checksum:
            return file, chunk.start, min(chunk.end, len(file))
        records = file[chunk.start : min(chunk.end, chunk.start + MAX_CHUNK_BYTES)]
        if chunk.compression:
            records = decompress(records, chunk.compression, chunk.size)
        if is_whole and chunk.checksum and zlib.crc32(records) != chunk.checksum:
            raise DamageError("its checksum is wrong")
        return memoryview(records), 0, len(records)

    def open(self) -> Fetch:
        file = FileBytes(self.path)
        if self.damage == CUT_SHORT:
            file.drop_unwritten_end()

        @lru_cache(CHUNKS_KEPT)
        def unpacked(number: int) -> tuple[Bytes, int]:
            if number == NO_CHUNK:
                return file, 0
            return self._unpacked(file, self._chunks[number])[:2]

        def fetch(number: int, offset: int) -> bytes | memoryview:
            data, start = unpacked(number)
            return self._payload(data, start + offset)

        return fetch
