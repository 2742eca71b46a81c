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


class Demo(Dataset):
    names = ("motorcycle",)

    def load(self, name: str) -> Loaded:
        return Loaded(motorcycle())
