"""Image files, for every source and compressed topic."""

from __future__ import annotations

import io
from pathlib import Path

import cv2
import numpy as np
from PIL import Image

from hise_ros.camera.units import SATURATED
from hise_ros.errors import InputError
from hise_ros.runtime.files import reading, starts_with
from hise_ros.vision.frame import MAX_PIXELS, check_size

# The depths at which sensors fill a 16-bit channel.
SENSOR_BITS = (8, 10, 12, 14, 16)
# Floats up to this are shares of white, with some highlights above it. Others count to 255.
FLOAT_WHITE = 2
EXIF_ORIENTATION = 0x0112
NPY, EXR = b"\x93NUMPY", b"\x76\x2f\x31\x01"
DAMAGED = "the image is damaged, cut short or in an unknown format"


def decode_file(data: np.ndarray, flags: int = cv2.IMREAD_UNCHANGED) -> np.ndarray:
    """The pixels of an image file held in memory. Its declared size is checked first."""
    _opened(data)
    try:
        image = cv2.imdecode(data, flags) if data.size else None
    except cv2.error:
        image = None
    if image is None:
        raise InputError(DAMAGED)
    check_size(image.shape[1], image.shape[0])
    return image


def decode_color_file(data: np.ndarray) -> np.ndarray:
    """RGB as stored, whatever its EXIF tag says."""
    flags = cv2.IMREAD_COLOR | cv2.IMREAD_ANYDEPTH | cv2.IMREAD_IGNORE_ORIENTATION
    return cv2.cvtColor(to_bytes(decode_file(data, flags)), cv2.COLOR_BGR2RGB)


def to_bytes(pixels: np.ndarray) -> np.ndarray:
    """8 bits a channel, from the range that the values really use."""
    if pixels.dtype == np.uint8:
        return pixels
    if pixels.dtype != np.uint16:
        with np.errstate(over="ignore"):
            values = np.nan_to_num(pixels.astype(np.float32), posinf=0).clip(0, SATURATED)
        if pixels.dtype.kind == "f" and values.max() <= FLOAT_WHITE:
            values = values.clip(max=1) * 255
        pixels = values.round().astype(np.uint16)
    # An alpha channel may be full whatever the sensor's depth.
    brightest = int((pixels[..., :3] if pixels.shape[2:] == (4,) else pixels).max())
    bits = next(bits for bits in SENSOR_BITS if brightest < 2**bits)
    return cv2.convertScaleAbs(pixels, alpha=255 / (2**bits - 1))


def read_color(path: Path) -> np.ndarray:
    with reading(path):
        return decode_color_file(np.fromfile(path, np.uint8))


def read_orientation(path: Path) -> int:
    """The file's EXIF orientation, from 1 (as stored) to 8."""
    with reading(path):
        image = _opened(np.fromfile(path, np.uint8))
        # Asking a PNG with no such tag would decode all of it.
        tagged = image is not None and ("exif" in image.info or image.format == "TIFF")
        orientation = image.getexif().get(EXIF_ORIENTATION) if image and tagged else 1
    return orientation if orientation in range(1, 9) else 1  # type: ignore[return-value]


def as_displayed(image: np.ndarray, orientation: int) -> np.ndarray:
    across = -1 if orientation in (2, 3, 6, 7) else 1
    down = -1 if orientation in (3, 4, 7, 8) else 1
    return np.ascontiguousarray(
        (image.swapaxes(0, 1) if orientation > 4 else image)[::down, ::across]
    )


def read_image(path: Path) -> np.ndarray:
    with reading(path):
        return decode_file(np.fromfile(path, np.uint8))


def read_stored_depth(path: Path) -> np.ndarray:
    """An image, .npy or EXR file in its own units."""
    with reading(path, EOFError):
        if starts_with(path, NPY):
            depth = _read_array(path)
        else:
            depth = (
                _read_exr(path) if starts_with(path, EXR) else decode_file(np.fromfile(path, "u1"))
            )
    # Renderers write the same depth into every channel.
    if depth.ndim == 3 and np.array_equal(depth[..., 0], depth[..., :3][..., -1], equal_nan=True):
        return np.ascontiguousarray(depth[..., 0])
    return depth


def read_labels(path: Path) -> np.ndarray:
    """An image of whole numbers. Of a palette image these are the indices, not the colours."""
    with reading(path, SyntaxError):
        if (image := _opened(np.fromfile(path, np.uint8))) is None:
            raise InputError(DAMAGED)
        labels = np.asarray(image)
        if labels.ndim != 2 or labels.dtype.kind not in "bui" or labels.max() > SATURATED:
            raise InputError(
                f"labels must be one 8- or 16-bit channel, not {labels.dtype} {labels.shape}"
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
    path.write_bytes(cv2.imencode(path.suffix, image)[1].tobytes())


def _opened(data: np.ndarray) -> Image.Image | None:
    """Only the header is read. None if Pillow cannot, though OpenCV still might."""
    try:
        image = Image.open(io.BytesIO(data.data))
    except (Image.DecompressionBombError, Image.DecompressionBombWarning):
        raise InputError(f"the image is too large: the limit is {MAX_PIXELS:,} pixels") from None
    except (OSError, ValueError):
        return None
    check_size(*image.size)
    return image


def _read_array(path: Path) -> np.ndarray:
    mapped = np.load(path, mmap_mode="r", allow_pickle=False)
    mapped = mapped[0] if mapped.ndim == 3 and len(mapped) == 1 else mapped
    if (
        mapped.ndim < 2
        or mapped.shape[2:] not in ((), (1,), (3,))
        or mapped.dtype.kind not in "uif"
    ):
        raise InputError(f"depth must be an image of numbers, not {mapped.dtype} {mapped.shape}")
    check_size(mapped.shape[1], mapped.shape[0])
    return np.array(mapped, mapped.dtype.newbyteorder("="), order="C")


def _read_exr(path: Path) -> np.ndarray:
    import Imath
    import OpenEXR

    file = OpenEXR.InputFile(str(path))
    header = file.header()
    window, names = header["dataWindow"], list(header["channels"])
    width, height = window.max.x - window.min.x + 1, window.max.y - window.min.y + 1
    check_size(width, height)
    chosen = [name for name in names if name.rpartition(".")[2] == "Z" and "X" not in names]
    chosen = chosen[:1] or [name for name in names if name != "A"][:3]
    if not chosen:
        raise InputError("it has no channel of depth")
    as_float = Imath.PixelType(Imath.PixelType.FLOAT)
    channels = [np.frombuffer(file.channel(name, as_float), np.float32) for name in chosen]
    return np.stack(channels, axis=-1).reshape(height, width, -1)
