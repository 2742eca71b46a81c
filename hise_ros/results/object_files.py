"""A file for each object, named after its frame and its id."""

from __future__ import annotations

import cv2
import numpy as np

from hise_ros.objects.objects import Cloud, Objects
from hise_ros.objects.prompts import Answers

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


def cloud_files(stem: str, objects: Objects | Answers) -> dict[str, bytes]:
    """STEM_ID.ply for each object that has points."""
    cloud, files = objects.cloud(), {}
    rows = cloud.rows
    for row in np.flatnonzero(np.bincount(rows)):
        own = Cloud(cloud.records[rows == row])
        points = np.ascontiguousarray(own.points, "<f4")
        vertices = np.hstack([points.view(np.uint8), own.colors])
        header = PLY_HEADER.format(len(vertices)).encode()
        files[f"{stem}_{objects.ids[row]}.ply"] = header + vertices.tobytes()
    return files


def crop_files(stem: str, objects: Objects | Answers) -> dict[str, bytes]:
    """STEM_ID.png for each object."""
    files: dict[str, bytes] = {}
    for row, number in enumerate(objects.ids):
        if (crop := objects.crop(row)).size:
            files |= picture_file(f"{stem}_{number}", crop)
    return files


def picture_file(stem: str, picture: np.ndarray) -> dict[str, bytes]:
    encoded = cv2.imencode(".png", cv2.cvtColor(picture, cv2.COLOR_RGB2BGR))[1]
    return {f"{stem}.png": encoded.tobytes()}
