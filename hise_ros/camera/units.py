"""Depth's unit, and the signs that it is not the usual one (REP 118)."""

from __future__ import annotations

import numpy as np

from hise_ros.errors import InputError
from hise_ros.vision.frame import is_measured

MILLIMETRES_PER_METRE = 1000
SATURATED = 65535
SAMPLES_A_SIDE = 40
ENOUGH = 40
NEAR_SHARE = 0.05
# In metres. No RGB-D camera has part of its view nearer than the first and half of it nearer
# than the second, or nothing in view before the third.
TOO_NEAR, MOSTLY_TOO_NEAR, TOO_FAR = 0.06, 0.1, 30
# Finer units make a scene look far, so nearer scenes are not searched for their signs.
FAR_SCENE = 2.0
# Millimetres that were multiplied up leave steps of at least this many counts.
COARSE_STEP = 4
# A Kinect's or Xtion's depths are this length, in metres, divided by whole numbers.
KINECT_LADDER, LADDER_TOLERANCE = 348, 0.025
FINE_SCALES = (5000, 10_000)
# No camera is exact to the millimetre when all that it sees is beyond this many metres.
EXACT_UP_TO = 5.0
# Rounding alone bends a plane's row of depths by one count, and noise by more in this share.
NOISY_SHARE = 0.1


def to_metres(stored: np.ndarray, depth_scale: float = 0) -> np.ndarray:
    """Float32 metres. `depth_scale` is counts to the metre, or if below 1 metres to the count.

    With 0, floats are metres and whole numbers are millimetres, unless the values speak against it.
    """
    check_depth_type(stored)
    scale = 1 / depth_scale if 0 < depth_scale < 1 else depth_scale
    if doubt := unit_doubt(stored, scale):
        raise InputError(f"{doubt} Set depth_scale to its counts to the metre")
    with np.errstate(over="ignore"):
        metres = stored.astype(np.float32, copy=False)
    if scale or stored.dtype.kind != "f":
        metres = metres / np.float32(scale or MILLIMETRES_PER_METRE)
    if stored.dtype == np.uint16:
        metres[stored == SATURATED] = 0
    return metres


def check_depth_type(stored: np.ndarray) -> None:
    if stored.ndim != 2 or stored.itemsize == 1:
        channels = f" with {stored.shape[2]} channels" if stored.ndim == 3 else ""
        raise InputError(
            "depth must be one channel of 16-bit millimetres or float metres, "
            f"but this image is {8 * stored.itemsize}-bit{channels}"
        )


def as_millimetres_if_exact(depth: np.ndarray) -> np.ndarray:
    """16-bit millimetres where they read back the same, and otherwise the metres unchanged."""
    metres = np.where(is_measured(depth), depth, np.float32(0))
    millimetres = np.rint(np.minimum(metres, 65) * MILLIMETRES_PER_METRE).astype(np.uint16)
    exact = np.array_equal(millimetres / np.float32(MILLIMETRES_PER_METRE), metres)
    return millimetres if exact and not unit_doubt(millimetres) else depth


def unit_doubt(stored: np.ndarray, stated_scale: float = 0) -> str:
    """What speaks against the stated or usual unit, as a sentence, or ""."""
    step = max(min(stored.shape) // SAMPLES_A_SIDE, 1)
    sample = stored[::step, ::step]
    sample = np.sort(sample[is_measured(sample) & (sample != SATURATED)])
    if len(sample) < ENOUGH:
        return ""
    is_float = stored.dtype.kind == "f"
    scale = stated_scale or (1 if is_float else MILLIMETRES_PER_METRE)
    near, median = (float(sample[int(share * len(sample))]) / scale for share in (NEAR_SHARE, 0.5))
    reads = f"its median reads as {median:.3g} m"
    if near < TOO_NEAR and median < MOSTLY_TOO_NEAR:
        return f"{reads}, which is nearer than a camera can measure."
    if stated_scale:
        return ""
    if near > TOO_FAR:
        question = ": are these millimetres?" if is_float else "."
        return f"{reads}, which is farther than a camera can measure{question}"
    if is_float or median < FAR_SCENE:
        return ""
    levels = np.unique(sample).astype(np.int64)
    if len(levels) >= ENOUGH:
        if (common := np.gcd.reduce(levels)) >= COARSE_STEP:
            return f"{reads}, and every value is a multiple of {common}, as in a finer unit."
        if fine := _kinect_scale(levels):
            return f"{reads}, and its steps are a Kinect's at {fine} counts to the metre."
        if near > EXACT_UP_TO and not is_noisy(stored, 1):
            return f"{reads}, where no camera is as exact as this."
    return ""


def is_noisy(depth: np.ndarray, count: float) -> bool:
    """Whether it is rougher than rounding to `count` explains, as a real camera's is."""
    rows = depth[:: max(len(depth) // SAMPLES_A_SIDE, 1)].astype(np.float32)
    rows[~is_measured(rows)] = np.nan
    bends = np.abs(np.diff(rows, 2))
    return (bends > 1.5 * count).sum() > NOISY_SHARE * np.isfinite(bends).sum()


def _kinect_scale(levels: np.ndarray) -> int:
    """The fine scale at which most neighbouring levels are one of a Kinect's steps apart, or 0."""
    steps = -np.diff(1 / levels)
    for scale in FINE_SCALES:
        rungs = steps * KINECT_LADDER * scale
        single = rungs[np.abs(rungs - 1) < 0.25]
        if len(single) > len(rungs) / 2 and abs(single.mean() - 1) < LADDER_TOLERANCE:
            # Whole millimetres would hide steps this fine, and only look like them.
            return scale if np.median(np.diff(levels)) >= COARSE_STEP else 0
    return 0
