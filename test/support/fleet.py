"""Bags as recorders leave them, whole or not."""

import sqlite3
import struct

import numpy as np
from rosbags import rosbag1, rosbag2
from rosbags.typesys import Stores, get_typestore

ROS1, ROS2 = get_typestore(Stores.ROS1_NOETIC), get_typestore(Stores.ROS2_HUMBLE)
IMAGE, START = "sensor_msgs/msg/Image", 100 * 10**9
# A name, a storage and a compression for each way to store a bag.
KINDS = [
    ("a.bag", "", ""),
    ("a.bag", "", "LZ4"),
    ("a.bag", "", "BZ2"),
    ("a", "SQLITE3", ""),
    ("a", "SQLITE3", "MESSAGE"),
    ("a", "SQLITE3", "FILE"),
    ("a", "MCAP", ""),
    ("a", "MCAP", "STORAGE"),
]


def image(store, stamp, pixels):
    time = store.types["builtin_interfaces/msg/Time"](*divmod(stamp, 10**9))
    header = store.types["std_msgs/msg/Header"](*[0] * (store is ROS1), time, "optical")
    height, width = pixels.shape[:2]
    encoding = "rgb8" if pixels.ndim == 3 else "mono8"
    message = store.types[IMAGE](
        header, height, width, encoding, 0, pixels.strides[0], pixels.ravel()
    )
    return (store.serialize_ros1 if store is ROS1 else store.serialize_cdr)(message, IMAGE)


def record(path, pictures, storage="MCAP", compression="", start=START):
    """The pictures on /color/image, at 10 Hz. Returns the file that holds them."""
    store = ROS1 if path.suffix == ".bag" else ROS2
    path.parent.mkdir(parents=True, exist_ok=True)
    if store is ROS1:
        writer = rosbag1.Writer(path)
        if compression:
            writer.set_compression(writer.CompressionFormat[compression])
    else:
        writer = rosbag2.Writer(path, version=8, storage_plugin=rosbag2.StoragePlugin[storage])
        if compression:
            mode = rosbag2.CompressionMode[compression]
            writer.set_compression(mode, rosbag2.CompressionFormat.ZSTD)
    with writer:
        connection = writer.add_connection("/color/image", IMAGE, typestore=store)
        for number, pixels in enumerate(pictures):
            stamp = start + number * 10**8
            writer.write(connection, stamp, image(store, stamp, pixels))
    return path if store is ROS1 else next(path.glob(f"{path.name}.*"))


def noise(count, side):
    return list(np.random.default_rng(0).integers(1, 256, (count, side, side), np.uint8))


def cut(file, share, zeros=False):
    whole = file.read_bytes()
    kept = whole[: int(share * len(whole))]
    file.write_bytes(kept.ljust(len(whole) + 8192, b"\0") if zeros else kept)


def leave_active(file):
    """As a killed `rosbag record` leaves it: no index, and no length on the last chunk."""
    data = bytearray(file.read_bytes())
    struct.pack_into("<Q", data, data.index(b"index_pos=") + 10, 0)
    size = data.index(b"size=", data.rindex(b"compression=")) + 5
    end = size + 8 + struct.unpack_from("<I", data, size + 4)[0]
    struct.pack_into("<II", data, size, 0, 0)
    file.unlink()
    (active := file.with_suffix(".bag.active")).write_bytes(data[:end])
    return active


def leave_log(file, pictures, copy):
    """Add pictures through a write-ahead log, and copy the files as a power cut leaves them."""
    database = sqlite3.connect(file)
    database.execute("PRAGMA journal_mode=WAL")
    for number, pixels in enumerate(pictures):
        stamp = 2 * START + number
        with database:
            row = stamp, bytes(image(ROS2, stamp, pixels))
            database.execute("INSERT INTO messages VALUES (NULL, 1, ?, ?)", row)
    copy.mkdir()
    for each in file.parent.glob(f"{file.name}*"):
        (copy / each.name).write_bytes(each.read_bytes())
    database.close()
