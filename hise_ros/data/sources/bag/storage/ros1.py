"""ROS 1 bags, format 2.0."""

from __future__ import annotations

import struct
from collections.abc import Iterator
from enum import IntEnum
from typing import NamedTuple

from rosbags.typesys.msg import normalize_msgtype

from hise_ros.data.sources.bag.storage.base import (
    CUT_SHORT,
    NONSENSE,
    Bytes,
    Channel,
    DamageError,
    FileBytes,
    exactly,
    unpack,
)
from hise_ros.data.sources.bag.storage.chunked import Chunk, ChunkedStorage, Listed
from hise_ros.errors import InputError

MAGIC = b"#ROSBAG V2.0\n"
DIALECT = "ros1msg"


class Op(IntEnum):
    MESSAGE = 2
    INDEX = 4
    CHUNK = 5
    CHUNK_INFO = 6
    CONNECTION = 7


class Fields(dict[bytes, bytes]):
    """The name=value pairs of a header."""

    def __init__(self, header: bytes | memoryview) -> None:
        header, position = memoryview(header), 0
        while position < len(header):
            (length,) = unpack("<I", header, position)
            name, _, value = bytes(exactly(header, position + 4, length)).partition(b"=")
            self[name], position = value, position + 4 + length
            if not name:
                raise DamageError("a header's field has no name")

    def __missing__(self, name: bytes) -> bytes:
        raise DamageError(f"a header lacks {name.decode()}")

    def number(self, name: bytes) -> int:
        return int.from_bytes(self[name], "little")


class Record(NamedTuple):
    op: int
    fields: Fields
    start: int
    end: int

    def data(self, within: Bytes) -> bytes | memoryview:
        return exactly(within, self.start, self.end - self.start)


class Ros1Bag(ChunkedStorage):
    first_record = len(MAGIC)

    def _read_summary(self, file: FileBytes) -> list[int]:
        header = _record(file, self.first_record).fields
        if header.get(b"encryptor"):
            raise InputError("it is encrypted")
        position, chunks = header.number(b"index_pos"), []
        if not position:
            raise DamageError("it has no index")
        for _ in range(header.number(b"conn_count") + header.number(b"chunk_count")):
            record = _record(file, position)
            if record.op == Op.CHUNK_INFO:
                chunks.append(record.fields.number(b"chunk_pos"))
            self._declare(record, file)
            position = record.end
        if position > len(file):
            raise DamageError("its index is cut short")
        return chunks

    def _read_record(self, file: FileBytes, position: int) -> int:
        op, fields, start, end = _record(file, position)
        if op != Op.CHUNK:
            return end
        # A recorder fills in a chunk's length when it closes the chunk.
        if end == start and self.damage == CUT_SHORT:
            end = len(file)
        compression = fields[b"compression"].decode().replace("none", "")
        index, following = _index(file, end)
        self._add_chunk(file, Chunk(start, end, compression, fields.number(b"size")), index)
        return following

    def _walk(self, data: Bytes, start: int, end: int) -> Iterator[Listed]:
        position = start
        while position < end:
            record = _record(data, position)
            if record.end > end:
                raise DamageError("a record runs past the end")
            if record.op == Op.MESSAGE:
                recorded = _time(*struct.unpack("<II", record.fields[b"time"]))
                yield recorded, _connection(record), position - start
            self._declare(record, data)
            position = record.end

    def _declare(self, record: Record, data: Bytes) -> None:
        if record.op == Op.CONNECTION:
            about = Fields(record.data(data))
            self.channels[_connection(record)] = Channel(
                record.fields[b"topic"].decode(),
                normalize_msgtype(about[b"type"].decode()),
                DIALECT,
                about[b"message_definition"].decode(errors="replace"),
            )

    def _payload(self, data: Bytes, position: int) -> bytes | memoryview:
        # The index may point at the connection that precedes a topic's first message.
        while (record := _record(data, position)).op == Op.CONNECTION:
            position = record.end
        if record.op != Op.MESSAGE:
            raise DamageError("the index points at no message")
        return record.data(data)


def _record(data: Bytes, position: int) -> Record:
    (length,) = unpack("<I", data, position)
    fields, start = Fields(exactly(data, position + 4, length)), position + length + 8
    return Record(fields.number(b"op"), fields, start, start + unpack("<I", data, start - 4)[0])


def _connection(record: Record) -> int:
    return struct.unpack("<I", record.fields[b"conn"])[0]


def _time(seconds: int, nanoseconds: int) -> int:
    return seconds * 10**9 + nanoseconds


def _index(file: FileBytes, position: int) -> tuple[list[Listed], int]:
    """The index that follows a chunk, and where it ends. It is whole if another record follows."""
    index: list[Listed] = []
    following = position
    try:
        while (record := _record(file, following)).op == Op.INDEX:
            entries, channel = struct.iter_unpack("<III", record.data(file)), _connection(record)
            index += [(_time(*recorded), channel, offset) for *recorded, offset in entries]
            following = record.end
    except NONSENSE:
        return [], position
    return index, following
