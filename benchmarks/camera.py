"""The serialised messages of a camera that plays frames forwards and backwards for ever."""

import itertools
import struct

import numpy as np

from hise_ros.camera.units import as_millimetres_if_exact
from hise_ros.results import camera_messages, messages, serialising

RATE = 30
FAULT_EVERY = 5 * RATE
JUMP_EVERY = 60 * RATE
HEADER = serialising.Header(0, "optical")
INFO, DEPTH, COLOR = "color/camera_info", "depth/image", "color/image"


def camera(frames, with_faults):
    """Yields a stamp, and each topic's message. With faults, time also jumps back now and then."""
    good, bad = list(map(_messages, frames)), itertools.cycle(_faults(frames[0]))
    for number, sent in enumerate(itertools.cycle(good + good[-2:0:-1]), start=1):
        if with_faults and number % FAULT_EVERY == 0:
            sent = sent | next(bad)
        stamp = (1 + (number % JUMP_EVERY if with_faults else number)) * 10**9 // RATE
        yield stamp, {topic: _stamped(each, stamp) for topic, each in sent.items() if each}


def _messages(frame):
    return {
        INFO: camera_messages.camera_info(HEADER, frame.camera, frame.width, frame.height),
        DEPTH: messages.image(HEADER, as_millimetres_if_exact(frame.depth)),
        COLOR: messages.image(HEADER, frame.color),
    }


def _faults(frame):
    """Replacements for one topic's message. None leaves it out."""
    good = _messages(frame)

    def claiming(height):
        return good[COLOR].replace(struct.pack("<I", frame.height), struct.pack("<I", height), 1)

    return [
        {COLOR: good[COLOR].replace(b"rgb8", b"hsv8", 1)},
        {COLOR: claiming(50_000)},
        {COLOR: claiming(2 * frame.height)},
        {DEPTH: messages.image(HEADER, np.full_like(frame.depth, np.nan))},
        {DEPTH: messages.image(HEADER, np.zeros((0, 0), np.uint16))},
        {DEPTH: None},
        {INFO: good[INFO].replace(struct.pack("<d", frame.camera.fx), bytes(8))},
    ]


def _stamped(message, stamp):
    packed = struct.pack("<iI", *divmod(stamp, 10**9))
    return b"".join([message[:4], packed, memoryview(message)[12:]])
