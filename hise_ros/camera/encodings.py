"""Decoding sensor_msgs images, whether rclpy or a bag delivered them."""

from __future__ import annotations

import struct
from typing import Any

import cv2
import numpy as np

from hise_ros.camera.pixels import decode_color_file, decode_file, to_bytes
from hise_ros.camera.rvl import decode_rvl
from hise_ros.errors import InputError
from hise_ros.vision.frame import check_size

# OpenCV names a Bayer pattern from its second row and column, and ROS from its first.
_BAYER = {
    "rggb": cv2.COLOR_BayerBG2RGB,
    "bggr": cv2.COLOR_BayerRG2RGB,
    "gbrg": cv2.COLOR_BayerGR2RGB,
    "grbg": cv2.COLOR_BayerGB2RGB,
}
_LAYOUTS = {
    "rgb": (3, None),
    "bgr": (3, cv2.COLOR_BGR2RGB),
    "rgba": (4, cv2.COLOR_RGBA2RGB),
    "bgra": (4, cv2.COLOR_BGRA2RGB),
    "mono": (1, cv2.COLOR_GRAY2RGB),
} | {f"bayer_{pattern}": (1, conversion) for pattern, conversion in _BAYER.items()}
# For each encoding: a channel's type, the channel count and the conversion to RGB.
COLOR_ENCODINGS = {
    **{
        f"{name}{bits}": (f"u{bits // 8}", *layout)
        for name, layout in _LAYOUTS.items()
        for bits in (8, 16)
    },
    **dict.fromkeys(("yuv422", "uyvy"), ("u1", 2, cv2.COLOR_YUV2RGB_UYVY)),
    **dict.fromkeys(("yuv422_yuy2", "yuyv"), ("u1", 2, cv2.COLOR_YUV2RGB_YUY2)),
    **{
        f"{bits}{letter}c{_LAYOUTS[name][0]}": (f"{kind}{bits // 8}", *_LAYOUTS[name])
        for letter, kind, widths in (
            ("u", "u", (8, 16)),
            ("s", "i", (8, 16, 32)),
            ("f", "f", (32, 64)),
        )
        for bits in widths
        for name in ("mono", "bgr", "bgra")
    },
}
# A plane of luma, and then one of paired chroma.
PLANAR_ENCODINGS = ("nv12", "nv21", "nv24")
DEPTH_ENCODINGS = {
    "16uc1": "u2",
    "mono16": "u2",
    "16sc1": "i2",
    "32sc1": "i4",
    "32fc1": "f4",
    "64fc1": "f8",
}
COMPRESSED_DEPTH_HEADER = struct.Struct("<iff")


def is_compressed(message: Any) -> bool:
    return hasattr(message, "format")


def encoding_of(message: Any) -> str:
    """In lower case. A compressed image's format starts with its original encoding."""
    text = message.format.split(";")[0] if is_compressed(message) else message.encoding
    return text.strip().lower()


def decode_color(message: Any) -> np.ndarray:
    """An Image or CompressedImage as uint8 (H, W, 3) RGB."""
    encoding = encoding_of(message)
    if is_compressed(message):
        if not encoding.startswith("bayer"):
            return decode_color_file(_bytes(message))
        pixels = decode_file(_bytes(message), cv2.IMREAD_ANYDEPTH)
    if encoding in PLANAR_ENCODINGS:
        return _decode_planar(message, encoding)
    if encoding not in COLOR_ENCODINGS:
        raise InputError(
            f"unknown colour encoding {encoding!r}: use rgb8, bgr8, their alpha forms, mono8, "
            "yuv422, nv12 or Bayer"
        )
    kind, channels, conversion = COLOR_ENCODINGS[encoding]
    if not is_compressed(message):
        pixels = raw_pixels(message, kind, channels)
    if pixels.shape[:2] == (1, 1):
        raise InputError("the image is a single pixel")
    if channels == 2 and pixels.shape[1] % 2:
        raise InputError(f"a {encoding} image needs an even width, not {pixels.shape[1]}")
    pixels = to_bytes(pixels)
    return pixels if conversion is None else cv2.cvtColor(pixels, conversion)


def decode_stored_depth(message: Any) -> np.ndarray:
    """An Image or CompressedImage in its own units, ready for `to_metres`."""
    encoding = encoding_of(message)
    if is_compressed(message):
        if "compresseddepth" in message.format.lower():
            return _decode_compressed_depth(message)
        return decode_file(_bytes(message))
    if encoding in ("mono8", "8uc1"):
        return raw_pixels(message, "u1", 1)
    if encoding not in DEPTH_ENCODINGS:
        raise InputError(f"unknown depth encoding {encoding!r}: use 16UC1, mono16 or 32FC1")
    return raw_pixels(message, DEPTH_ENCODINGS[encoding], 1)


def raw_pixels(message: Any, kind: str, channels: int) -> np.ndarray:
    """An Image's pixels in native byte order, without row padding."""
    width, height, step = int(message.width), int(message.height), int(message.step)
    check_size(width, height)
    data, stored = (
        _bytes(message),
        np.dtype(kind).newbyteorder(">" if message.is_bigendian else "<"),
    )
    row_bytes = width * channels * stored.itemsize
    if step < row_bytes:
        raise InputError(
            f"step is {step}, but a {message.encoding} row of {width} needs {row_bytes}"
        )
    if len(data) < step * height:
        raise InputError(
            f"the data is truncated: {len(data)} bytes, where {height} rows of {step} need "
            f"{step * height}"
        )
    rows = np.ascontiguousarray(data[: step * height].reshape(height, step)[:, :row_bytes])
    pixels = np.require(rows.view(stored), np.dtype(kind), ["ALIGNED"])
    return pixels.reshape(height, width, channels) if channels > 1 else pixels


def _decode_planar(message: Any, encoding: str) -> np.ndarray:
    width, height, data = int(message.width), int(message.height), _bytes(message)
    check_size(width, height)
    rows_per_two = 6 if encoding == "nv24" else 3
    step = int(message.step)
    # Some drivers count the chroma rows in the height, and some count their bytes in the step.
    if len(data) == step * height and 2 * step < rows_per_two * width:
        height = 2 * height // rows_per_two
    elif len(data) < step * height * rows_per_two // 2:
        step = width
    if step < width or len(data) < step * height * rows_per_two // 2 or not height:
        raise InputError(f"the data is truncated: {len(data)} bytes of {encoding} {width}x{height}")
    if encoding == "nv24":
        luma = data[: step * height].reshape(height, step)[:, :width]
        chroma = data[step * height : 3 * step * height].reshape(height, step, 2)[:, :width]
        # As YUYV, with each pixel twice: OpenCV has no 4:4:4 conversion for video's range.
        twice = np.dstack([luma, chroma[..., 0], luma, chroma[..., 1]]).reshape(height, -1, 2)
        return np.ascontiguousarray(cv2.cvtColor(twice, cv2.COLOR_YUV2RGB_YUY2)[:, ::2])
    if width % 2 or height % 2:
        raise InputError(f"a {encoding} image needs even sides, not {width}x{height}")
    planes = data[: step * height * 3 // 2].reshape(-1, step)[:, :width]
    conversion = cv2.COLOR_YUV2RGB_NV12 if encoding == "nv12" else cv2.COLOR_YUV2RGB_NV21
    return cv2.cvtColor(np.ascontiguousarray(planes), conversion)


def _decode_compressed_depth(message: Any) -> np.ndarray:
    data = _bytes(message)
    if len(data) <= COMPRESSED_DEPTH_HEADER.size:
        raise InputError(f"the compressedDepth data is truncated: {len(data)} bytes")
    _, scale, offset = COMPRESSED_DEPTH_HEADER.unpack(
        data[: COMPRESSED_DEPTH_HEADER.size].tobytes()
    )
    payload = data[COMPRESSED_DEPTH_HEADER.size :]
    values = decode_rvl(payload) if message.format.strip().endswith("rvl") else decode_file(payload)
    if encoding_of(message) != "32fc1":
        return values
    # Floats travel as quantised inverse depth.
    with np.errstate(all="ignore"):
        return np.where(
            values > 0, np.float32(scale) / (values - np.float32(offset)), np.float32(0)
        )


def _bytes(message: Any) -> np.ndarray:
    return np.frombuffer(message.data, np.uint8)
