"""RVL (Wilson 2017), the run-length code that compressedDepth offers beside PNG."""

from __future__ import annotations

import struct

import numpy as np

from hise_ros.errors import InputError
from hise_ros.runtime.compiled import kernel
from hise_ros.vision.frame import check_size

SIZE = struct.Struct("<II")


def decode_rvl(payload: np.ndarray) -> np.ndarray:
    """Width, height and then 32-bit words of nibbles, to uint16 (H, W)."""
    if len(payload) >= SIZE.size:
        width, height = SIZE.unpack(payload[: SIZE.size].tobytes())
        check_size(width, height)
        words = payload[SIZE.size : len(payload) // 4 * 4].copy().view("<u4")
        pixels = np.zeros(width * height, np.uint16)
        if _fill(words, pixels):
            return pixels.reshape(height, width)
    raise InputError("the RVL depth image is damaged or truncated")


@kernel
def _fill(words: np.ndarray, pixels: np.ndarray) -> bool:
    """Numbers come in the order: zeros to skip, values to follow, then that many differences."""
    position = number = shift = value = remaining = 0
    expects_zeros = True
    for index in range(8 * len(words)):
        nibble = np.int64(words[index >> 3]) >> (28 - 4 * (index & 7))
        number |= (nibble & 7) << shift
        shift += 3
        if nibble & 8 and shift < 33:
            continue
        if remaining:
            value += -(number + 1) // 2 if number & 1 else number // 2
            pixels[position] = value
            position, remaining = position + 1, remaining - 1
        elif position + number > len(pixels):
            return False
        elif expects_zeros:
            position, expects_zeros = position + number, False
        else:
            remaining, expects_zeros = number, True
        if position == len(pixels):
            return True
        number = shift = 0
    return False
