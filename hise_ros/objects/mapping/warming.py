"""Compiling the map's kernels ahead of real work."""

from __future__ import annotations

import numpy as np

from hise_ros.objects.mapping.glance import DETECTION, Glance, Images
from hise_ros.objects.mapping.object_map import ObjectMap


def warm_up() -> None:
    """Show a throwaway map one flat object, twice."""
    images = Images(
        np.zeros((8, 8, 3), np.uint8),
        np.ones((8, 8), np.float32),
        np.ones((8, 8), np.uint16),
        np.array([8, 8, 3.5, 3.5]),
    )
    detections = np.array([(1, 1, False, (0, 0, 1), (1, 1, 0.1), np.eye(3))], DETECTION)
    known = ObjectMap(max_objects=1)
    for stamp in range(2):
        known.take_in(Glance(images, detections), np.eye(4), stamp)
