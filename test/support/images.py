"""The fields of sensor_msgs images, as drivers and image_transport fill them in."""

import struct

import cv2
import numpy as np

from support.datasets import millimetres


def raw(pixels, encoding, padding=0, big_endian=False):
    height, width = pixels.shape[:2]
    stored = np.ascontiguousarray(pixels, pixels.dtype.newbyteorder(">" if big_endian else "<"))
    rows = np.pad(stored.reshape(height, -1).view(np.uint8), ((0, 0), (0, padding)))
    layout = {
        "height": height,
        "width": width,
        "step": rows.shape[1],
        "is_bigendian": int(big_endian),
    }
    return {**layout, "encoding": encoding, "data": rows.tobytes()}


def planar(color, encoding):
    """nv12, nv21 or nv24."""
    luma, chroma = _luma_and_chroma(color)
    chroma = chroma if encoding == "nv24" else chroma[::2, ::2]
    planes = luma, chroma[..., ::-1] if encoding == "nv21" else chroma
    data = b"".join(plane.round().astype(np.uint8).tobytes() for plane in planes)
    return raw(color[..., 0], encoding) | {"data": data}


def _luma_and_chroma(color):
    weights = np.array(
        [[65.481, -37.797, 112], [128.553, -74.203, -93.786], [24.966, 112, -18.214]]
    )
    mixed = color @ weights / 255
    return 16 + mixed[..., 0], 128 + mixed[..., 1:]


def color_as(color, encoding, **layout):
    if encoding.startswith("nv"):
        return planar(color, encoding)
    if encoding.startswith("bayer"):
        pixels = np.empty(color.shape[:2], np.uint8)
        for cell, letter in enumerate(encoding[6:10]):
            pixels[cell // 2 :: 2, cell % 2 :: 2] = color[
                cell // 2 :: 2, cell % 2 :: 2, "rgb".index(letter)
            ]
    elif encoding.startswith("yuv422"):
        luma, chroma = _luma_and_chroma(color)
        planes = [chroma[:, ::2].reshape(luma.shape), luma]
        pixels = (
            np.dstack(planes[::-1] if encoding.endswith("yuy2") else planes)
            .round()
            .astype(np.uint8)
        )
    elif encoding == "mono8":
        pixels = cv2.cvtColor(color, cv2.COLOR_RGB2GRAY)
    else:
        opaque = np.dstack([color, np.full(color.shape[:2], 255, np.uint8)])
        pixels = opaque[..., ["rgba".index(letter) for letter in encoding.rstrip("816")]]
        pixels = pixels.astype(np.uint16) * 257 if encoding.endswith("16") else pixels
    return raw(pixels, encoding, **layout)


def depth_as(depth, encoding, missing=np.nan, **layout):
    stored = millimetres(depth)
    if encoding == "32FC1":
        stored = np.where(stored > 0, stored / np.float32(1000), np.float32(missing))
    return raw(stored, encoding, **layout)


def compressed(pixels, format_, suffix=".png"):
    return {"format": format_, "data": cv2.imencode(suffix, pixels)[1].tobytes()}


def compressed_depth(depth, encoding="16UC1", codec="png"):
    values, scale, offset = millimetres(depth), 0.0, 0.0
    if encoding == "32FC1":
        scale, offset = 100.0 * 101, 1 - 100.0 * 101 / 10
        values = np.where(values > 0, scale / np.maximum(depth, 0.1) + offset, 0).astype(np.uint16)
    payload = rvl(values) if codec == "rvl" else cv2.imencode(".png", values)[1].tobytes()
    return {
        "format": f"{encoding}; compressedDepth {codec}".strip(),
        "data": struct.pack("<iff", 0, scale, offset) + payload,
    }


def rvl(values):
    flat, numbers, position, previous = values.ravel().tolist(), [], 0, 0
    while position < len(flat):
        start = next((i for i in range(position, len(flat)) if flat[i]), len(flat))
        stop = next((i for i in range(start, len(flat)) if not flat[i]), len(flat))
        numbers += [start - position, stop - start]
        for value in flat[start:stop]:
            numbers.append(2 * abs(value - previous) - (value < previous))
            previous = value
        position = stop
    digits = ""
    for number in numbers:
        octal = f"{number:o}"[::-1]
        digits += "".join(f"{int(digit) + 8:x}" for digit in octal[:-1]) + octal[-1]
    words = [int(digits[start : start + 8].ljust(8, "0"), 16) for start in range(0, len(digits), 8)]
    return struct.pack(f"<{len(words) + 2}I", *values.shape[::-1], *words)


def info_fields(camera, width, height):
    projection = np.pad(camera.matrix, ((0, 0), (0, 1)))
    model = "rational_polynomial" if len(camera.distortion) == 8 else "plumb_bob"
    matrices = {"k": camera.matrix.ravel(), "p": projection.ravel(), "r": np.eye(3).ravel()}
    return {
        "width": width,
        "height": height,
        "distortion_model": model,
        "d": list(camera.distortion),
        **matrices,
    }
