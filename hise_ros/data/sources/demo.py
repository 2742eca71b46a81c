"""A real frame that needs no download: Middlebury's motorcycle, which scikit-image ships."""

from __future__ import annotations

import numpy as np
import skimage.data

from hise_ros.data.sources.base import Dataset, Loaded
from hise_ros.vision.frame import Camera, Frame

# The calibration that scikit-image documents, in pixels and metres.
CAMERA = Camera(994.978, 994.978, 311.193, 254.877)
PRINCIPAL_POINT_SHIFT = 31.086
BASELINE = 0.193001


def motorcycle() -> Frame:
    color, _, disparity = skimage.data.stereo_motorcycle()
    depth = BASELINE * CAMERA.fx / (disparity + PRINCIPAL_POINT_SHIFT)
    return Frame(color, depth.astype(np.float32), CAMERA)


def synthetic_frame() -> Frame:
    """Blocks of colour and depth that reach every kernel, for compiling them ahead of real work."""
    blocks = np.random.default_rng(0).integers(0, 256, (6, 8, 3), np.uint8)
    return Frame(blocks, 1 + blocks[..., 0] / 256, Camera(8, 8, 3.5, 2.5)).resized(64, 48)


class Demo(Dataset):
    names = ("motorcycle",)

    def load(self, name: str) -> Loaded:
        return motorcycle(), None
