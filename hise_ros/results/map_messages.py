"""What passes between a camera's node and the map's."""

from __future__ import annotations

import io
from typing import NamedTuple

import numpy as np

from hise_ros.camera.message_types import IMAGE
from hise_ros.errors import InputError
from hise_ros.objects.mapping.archive import check_arrays, read_arrays
from hise_ros.objects.mapping.glance import DETECTION, MAX_PIXELS, Glance, Images
from hise_ros.results.serialising import NO_BYTES, Header, header_of, make, serialise, with_array

GLANCES, MAP_IDS = "objects/glance", "objects/map_ids"
BYTES = "std_msgs/msg/UInt8MultiArray"
MAX_GLANCE_BYTES = 16 * MAX_PIXELS + 2**16 * DETECTION.itemsize
MILLIMETRES = 1000


class PlacedGlance(NamedTuple):
    """pose: 4x4, from the camera to the header's frame."""

    header: Header
    pose: np.ndarray
    glance: Glance


def glance_message(placed: PlacedGlance) -> bytes:
    """A NumPy archive. It is kept under the half megabyte at which stock Fast DDS slows down."""
    (images, detections), archive = placed.glance, io.BytesIO()
    np.savez(
        archive,
        stamp=placed.header.stamp,
        frame_id=placed.header.frame_id,
        pose=placed.pose,
        color=images.color,
        depth=np.minimum(images.depth * MILLIMETRES + 0.5, 2**16 - 1).astype(np.uint16),
        labels=images.labels.astype(np.min_scalar_type(len(detections))),
        lens=images.lens,
        detections=detections.view(np.uint8),
    )
    empty = serialise(BYTES, make("std_msgs/MultiArrayLayout", [], 0), NO_BYTES)
    return with_array(empty, np.frombuffer(archive.getbuffer(), np.uint8))


def glance_in(data: bytes) -> PlacedGlance:
    """From the message's `data`. The kernels check no bounds, so everything is checked here."""
    arrays = read_arrays(io.BytesIO(data), MAX_GLANCE_BYTES)
    shape = np.shape(arrays.get("depth", ()))
    packed = np.size(arrays.get("detections", ())) // DETECTION.itemsize * DETECTION.itemsize
    layout = {"stamp": ("i", ()), "frame_id": ("U", ()), "pose": ("f", (4, 4)), "lens": ("f", (4,))}
    layout |= {"depth": ("u", shape), "labels": ("u", shape), "color": ("u", (*shape, 3))}
    check_arrays(arrays, layout | {"detections": ("u", (packed,))})
    detections = arrays["detections"].astype(np.uint8).view(DETECTION)
    numbers = (detections[name] for name in ("score", "centre", "size", "rotation"))
    if not (
        len(shape) == 2
        and min(*shape, *arrays["lens"][:2]) > 0
        and arrays["labels"].max() <= len(detections)
        and all(np.isfinite(each).all() for each in numbers)
    ):
        raise InputError("it is damaged: its images and objects do not agree")
    images = Images(
        np.ascontiguousarray(arrays["color"], np.uint8),
        np.ascontiguousarray(arrays["depth"] / np.float32(MILLIMETRES), np.float32),
        np.ascontiguousarray(arrays["labels"], np.uint16),
        arrays["lens"].astype(float),
    )
    header = Header(int(arrays["stamp"]), str(arrays["frame_id"]))
    return PlacedGlance(header, arrays["pose"], Glance(images, detections))


def map_ids_message(header: Header, map_ids: dict[int, int]) -> bytes:
    """A 32SC1 table, with a per-frame id and its map id in each row."""
    table = np.array(list(map_ids.items()), "<i4").reshape(-1, 2)
    empty = serialise(IMAGE, header_of(header), len(table), 2, "32SC1", 0, 8, NO_BYTES)
    return with_array(empty, table)


def map_ids_in(data: bytes) -> dict[int, int]:
    return dict(np.frombuffer(data, "<i4", len(data) // 8 * 2).reshape(-1, 2).tolist())
