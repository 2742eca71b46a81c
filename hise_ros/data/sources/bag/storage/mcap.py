"""MCAP files, as specified at mcap.dev."""

from __future__ import annotations

import struct
from collections.abc import Iterator
from enum import IntEnum
from pathlib import Path

from hise_ros.data.sources.bag.storage.base import (
    Bytes,
    Channel,
    DamageError,
    FileBytes,
    exactly,
    unpack,
)
from hise_ros.data.sources.bag.storage.chunked import NO_CHUNK, Chunk, ChunkedStorage, Listed

MAGIC = b"\x89MCAP0\r\n"
# The bytes of a record's opcode and length, of the footer, and of the fields before a message.
PREFIX, FOOTER, MESSAGE_FIELDS = 9, 29, 22


class Op(IntEnum):
    FOOTER = 2
    SCHEMA = 3
    CHANNEL = 4
    MESSAGE = 5
    CHUNK = 6
    MESSAGE_INDEX = 7
    CHUNK_INDEX = 8


class Mcap(ChunkedStorage):
    first_record = len(MAGIC)

    def __init__(self, path: Path) -> None:
        self._schemas: dict[int, tuple[str, ...]] = {0: ("",)}
        self._declared: dict[int, tuple[str, int]] = {}
        super().__init__(path)

    def _read_summary(self, file: FileBytes) -> list[int]:
        footer = len(file) - len(MAGIC) - FOOTER
        if footer < 0 or file[-len(MAGIC) :] != MAGIC:
            raise DamageError("it has no footer")
        position, chunks = unpack("<Q", file, footer + PREFIX)[0] or footer, list[int]()
        while position < footer:
            op, body, position = _record(file, position)
            if op == Op.CHUNK_INDEX:
                chunks += unpack("<16xQ", file, body)
            self._declare(op, file, body)
        return chunks

    def _read_record(self, file: FileBytes, position: int) -> int:
        op, body, end = _record(file, position)
        if op == Op.FOOTER:
            return len(file)
        if op == Op.CHUNK:
            size, checksum = unpack("<16xQI", file, body)
            (compression,), after = _strings(file, body + 28, 1)
            if after + 8 + unpack("<Q", file, after)[0] != end:
                raise DamageError("a chunk and its record differ in length")
            index, following = _index(file, end)
            self._add_chunk(file, Chunk(after + 8, end, compression, size, checksum), index)
            return following
        for recorded, channel, _ in self._walk(file, position, min(end, len(file))):
            self._add_message(recorded, channel, NO_CHUNK, position)
        return end

    def _walk(self, data: Bytes, start: int, end: int) -> Iterator[Listed]:
        position = start
        while position < end:
            op, body, following = _record(data, position)
            if following > end:
                raise DamageError("a record runs past the end")
            if op == Op.MESSAGE:
                channel, recorded = unpack("<H4xq", data, body)
                yield recorded, channel, position - start
            self._declare(op, data, body)
            position = following

    def _declare(self, op: int, data: Bytes, body: int) -> None:
        if op == Op.SCHEMA:
            self._schemas[unpack("<H", data, body)[0]] = _strings(data, body + 2, 3)[0]
        elif op == Op.CHANNEL:
            channel, schema = unpack("<HH", data, body)
            self._declared[channel] = _strings(data, body + 4, 1)[0][0], schema
        else:
            return
        for channel, (topic, schema) in list(self._declared.items()):
            if schema in self._schemas:
                self.channels[channel] = Channel(topic, *self._schemas[schema])
                del self._declared[channel]

    def _payload(self, data: Bytes, position: int) -> bytes | memoryview:
        op, body, end = _record(data, position)
        if op != Op.MESSAGE or end < body + MESSAGE_FIELDS:
            raise DamageError("the index points at no message")
        return exactly(data, body + MESSAGE_FIELDS, end - body - MESSAGE_FIELDS)


def _record(data: Bytes, position: int) -> tuple[int, int, int]:
    """The opcode, and where the body starts and ends."""
    op, length = unpack("<BQ", data, position)
    if not op:
        raise DamageError("there is no record")
    return op, position + PREFIX, position + PREFIX + length


def _strings(data: Bytes, position: int, count: int) -> tuple[tuple[str, ...], int]:
    """Strings in a row, and where they end. Only a foreign schema can be other than text."""
    strings = []
    for _ in range(count):
        (length,) = unpack("<I", data, position)
        strings.append(str(exactly(data, position + 4, length), "utf-8", "replace"))
        position += 4 + length
    return tuple(strings), position


def _index(file: FileBytes, position: int) -> tuple[list[Listed], int]:
    """The index that follows a chunk, and where it ends. It is whole if another record follows."""
    index: list[Listed] = []
    following = position
    try:
        while (record := _record(file, following))[0] == Op.MESSAGE_INDEX:
            _, body, following = record
            channel, length = unpack("<HI", file, body)
            entries = struct.iter_unpack("<qq", exactly(file, body + 6, length))
            index += [(recorded, channel, offset) for recorded, offset in entries]
    except (DamageError, struct.error):
        return [], position
    return index, following
