"""Moving a depth image into the colour camera's view."""

from __future__ import annotations

import cv2
import numpy as np

from hise_ros.runtime.compiled import kernel
from hise_ros.vision.frame import Camera
from hise_ros.vision.geometry import NEAREST, clean_depth, pixel_rays, point_planes


def register(
    depth: np.ndarray,
    depth_camera: Camera,
    depth_to_color: np.ndarray,
    color_camera: Camera,
    size: tuple[int, int],
) -> np.ndarray:
    """Depth as the colour camera sees it at (W, H). `depth_to_color` is a 4x4 transform."""
    points = point_planes(clean_depth(depth), depth_camera)
    projection = (color_camera.matrix @ depth_to_color[:3]).astype(np.float32)
    # Half a depth pixel, in colour pixels, and a little more so that slopes leave no cracks.
    reach = min(0.6 * color_camera.fx / depth_camera.fx, 16)
    registered = _splat(points, projection, max(reach, 0.5), *size)
    if not color_camera.distortion:
        return registered
    x, y = pixel_rays(color_camera, *size)
    columns, rows = x * color_camera.fx + color_camera.cx, y * color_camera.fy + color_camera.cy
    return cv2.remap(registered, columns, rows, cv2.INTER_NEAREST)


@kernel
def _splat(
    points: np.ndarray, projection: np.ndarray, reach: float, width: int, height: int
) -> np.ndarray:
    """Paint each point over the pixels that it covers, nearest on top."""
    depth = np.zeros((height, width), np.float32)
    seen = np.empty(3, np.float32)
    for y in range(points.shape[1]):
        for x in range(points.shape[2]):
            for axis in range(3):
                seen[axis] = projection[axis, 3]
                for part in range(3):
                    seen[axis] += projection[axis, part] * points[part, y, x]
            z = seen[2]
            u, v = seen[0] / z, seen[1] / z
            if not (points[2, y, x] > 0 and z > NEAREST and -1 < u < width and -1 < v < height):
                continue
            for row in range(max(int(v - reach + 1), 0), min(int(v + reach) + 1, height)):
                for column in range(max(int(u - reach + 1), 0), min(int(u + reach) + 1, width)):
                    if depth[row, column] == 0 or z < depth[row, column]:
                        depth[row, column] = z
    return depth
