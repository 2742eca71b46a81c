"""A file for each object, named after its frame and its id."""

from __future__ import annotations

import cv2
import numpy as np

from hise_ros.objects.objects import Objects

PLY_HEADER = """ply
format binary_little_endian 1.0
element vertex {}
property float x
property float y
property float z
property uchar red
property uchar green
property uchar blue
end_header
"""


def cloud_files(stem: str, objects: Objects) -> dict[str, bytes]:
    """STEM_ID.ply for each object that has points."""
    cloud, files = objects.cloud(), {}
    for row in np.unique(cloud.rows):
        own = cloud.rows == row
        points = np.ascontiguousarray(cloud.points[own], "<f4")
        vertices = np.hstack([points.view(np.uint8), cloud.colors[own]])
        header = PLY_HEADER.format(len(vertices)).encode()
        files[f"{stem}_{objects.ids[row]}.ply"] = header + vertices.tobytes()
    return files


def crop_files(stem: str, objects: Objects) -> dict[str, bytes]:
    """STEM_ID.png for each object."""
    return {
        f"{stem}_{number}.png": cv2.imencode(".png", objects.crop(row)[..., ::-1])[1].tobytes()
        for row, number in enumerate(objects.ids)
    }
