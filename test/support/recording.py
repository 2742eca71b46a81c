"""Bags written from the plain fields of messages."""

import numpy as np
from rosbags import rosbag1, rosbag2
from rosbags.typesys import Stores, get_typestore

ROS2, ROS1 = get_typestore(Stores.ROS2_JAZZY), get_typestore(Stores.ROS1_NOETIC)


def make(store, kind, **values):
    """A message with zeros for whatever is not given. ROS 1 has some names in capitals."""
    built = {}
    for name, (_, detail) in store.fielddefs[kind.replace("/", "/msg/", kind.count("/") == 1)][1]:
        value = values.get(name.lower())
        if isinstance(detail, str):
            value = make(store, detail, **(value or {}))
        elif isinstance(value, bytes):
            value = np.frombuffer(value, np.uint8)
        elif name.lower() == "d":
            value = np.array(value, float)
        elif name == "transforms":
            value = [make(store, "geometry_msgs/TransformStamped", **each) for each in value]
        built[name] = value if value is not None else "" if detail[0] == "string" else 0
    return store.types[kind.replace("/", "/msg/", kind.count("/") == 1)](**built)


def stamped(values, seconds, frame_id="optical"):
    stamp = dict(zip(("sec", "nanosec"), divmod(round(seconds * 1e9), 10**9), strict=True))
    return {**values, "header": {"stamp": stamp, "frame_id": frame_id}}


def write(path, records, storage="SQLITE3", compression=None):
    """Each record is a topic, when it was recorded, and a message's fields."""
    store = ROS1 if path.suffix == ".bag" else ROS2
    writer = (
        rosbag1.Writer(path)
        if store is ROS1
        else rosbag2.Writer(path, version=9, storage_plugin=rosbag2.StoragePlugin[storage])
    )
    if compression and store is ROS1:
        writer.set_compression(writer.CompressionFormat[compression])
    elif compression:
        writer.set_compression(rosbag2.CompressionMode[compression], rosbag2.CompressionFormat.ZSTD)
    kinds = {
        "k": "sensor_msgs/CameraInfo",
        "format": "sensor_msgs/CompressedImage",
        "step": "sensor_msgs/Image",
        "transforms": "tf2_msgs/TFMessage",
        "data": "std_msgs/Float32",
    }
    with writer:
        connections = {}
        for topic, seconds, values in sorted(records, key=lambda record: record[1]):
            message = make(
                store, next(kind for key, kind in kinds.items() if key in values), **values
            )
            if topic not in connections:
                connections[topic] = writer.add_connection(
                    topic, message.__msgtype__, typestore=store
                )
            serialise = store.serialize_ros1 if store is ROS1 else store.serialize_cdr
            writer.write(
                connections[topic], round(seconds * 1e9), serialise(message, message.__msgtype__)
            )
    return path
