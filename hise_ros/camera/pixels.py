"""Image files and depth units, for every source and topic."""

from __future__ import annotations

from pathlib import Path

import cv2
import numpy as np

from hise_ros.errors import InputError
from hise_ros.runtime.files import reading
from hise_ros.vision.frame import check_size, is_measured

MILLIMETRES_PER_METRE = 1000
SATURATED = 65535
IMPLAUSIBLE_METRES = 200


def decode_file(data: np.ndarray, flags: int = cv2.IMREAD_UNCHANGED) -> np.ndarray:
    """The pixels of an image file held in memory."""
    try:
        image = cv2.imdecode(data, flags) if data.size else None
    except cv2.error:
        image = None
    if image is None:
        raise InputError("the image is damaged, cut short or in an unknown format")
    check_size(image.shape[1], image.shape[0])
    return image


def decode_color_file(data: np.ndarray) -> np.ndarray:
    """RGB as stored: turning it by its EXIF tag would part it from its depth."""
    image = decode_file(data, cv2.IMREAD_COLOR | cv2.IMREAD_IGNORE_ORIENTATION)
    return cv2.cvtColor(image, cv2.COLOR_BGR2RGB)


def to_metres(depth: np.ndarray, units_per_metre: float = MILLIMETRES_PER_METRE) -> np.ndarray:
    """REP 118: floats are metres and 16-bit integers are as a rule millimetres."""
    if depth.ndim != 2 or not (depth.dtype == np.uint16 or depth.dtype.kind == "f"):
        channels = f" with {depth.shape[2]} channels" if depth.ndim == 3 else ""
        raise InputError(
            "depth must be one channel of 16-bit millimetres or float metres, "
            f"but this image is {8 * depth.itemsize}-bit{channels}"
        )
    if depth.dtype.kind == "f":
        sample = depth[::16, ::16][is_measured(depth[::16, ::16])]
        if sample.size and (middle := np.median(sample)) > IMPLAUSIBLE_METRES:
            raise InputError(
                f"float depth is in metres, but its median is {middle:g}: are these millimetres?"
            )
        return depth.astype(np.float32, copy=False)
    metres = depth / np.float32(units_per_metre)
    metres[depth == SATURATED] = 0
    return metres


def as_millimetres_if_exact(depth: np.ndarray) -> np.ndarray:
    """16-bit millimetres where that loses nothing, and otherwise the metres unchanged."""
    metres = np.where(is_measured(depth), depth, np.float32(0))
    millimetres = np.rint(np.minimum(metres, 65) * MILLIMETRES_PER_METRE).astype(np.uint16)
    return millimetres if np.array_equal(to_metres(millimetres), metres) else depth


def read_color(path: Path) -> np.ndarray:
    with reading(path):
        return decode_color_file(np.fromfile(path, np.uint8))


def read_image(path: Path) -> np.ndarray:
    with reading(path):
        return decode_file(np.fromfile(path, np.uint8))


def read_depth(path: Path) -> np.ndarray:
    image = read_image(path)
    with reading(path):
        return to_metres(image)


def read_labels(path: Path, shape: tuple[int, ...]) -> np.ndarray:
    """An image of whole numbers. Of a palette image these are the indices, not the colours."""
    from PIL import Image

    with reading(path), Image.open(path) as image:
        labels = np.asarray(image)
        if labels.shape != shape or labels.dtype.kind not in "bui" or labels.max() > SATURATED:
            raise InputError(
                f"labels must be one 8- or 16-bit channel of shape {shape}, "
                f"not {labels.dtype} {labels.shape}"
            )
        return labels.astype(np.uint16)


def read_mask(path: Path) -> np.ndarray:
    """Where an image is neither black nor transparent, bool (H, W)."""
    image = np.atleast_3d(read_image(path))
    mask = image[..., :3].any(axis=2) & image[..., 3:].all(axis=2)
    if mask.all():
        raise InputError(f"{path}: no pixel is black or transparent, so all would be ignored")
    return mask


def write_color(path: Path, color: np.ndarray) -> None:
    write_image(path, cv2.cvtColor(color, cv2.COLOR_RGB2BGR))


def write_image(path: Path, image: np.ndarray) -> None:
    cv2.imencode(path.suffix, image)[1].tofile(path)
