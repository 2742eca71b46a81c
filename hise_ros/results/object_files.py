"""A file for each object, named after its frame and its id."""

from __future__ import annotations

from pathlib import Path

import numpy as np

from hise_ros.camera.pixels import write_color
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


def write_clouds(folder: Path, stem: str, objects: Objects) -> None:
    """STEM_ID.ply for each object that has points."""
    folder.mkdir(exist_ok=True)
    cloud = objects.cloud()
    for row in np.unique(cloud.rows):
        own = cloud.rows == row
        vertices = np.hstack([cloud.points[own].astype("<f4").view(np.uint8), cloud.colors[own]])
        header = PLY_HEADER.format(len(vertices)).encode()
        (folder / f"{stem}_{objects.ids[row]}.ply").write_bytes(header + vertices.tobytes())


def write_crops(folder: Path, stem: str, objects: Objects) -> None:
    """STEM_ID.png for each object."""
    folder.mkdir(exist_ok=True)
    for row, number in enumerate(objects.ids):
        write_color(folder / f"{stem}_{number}.png", objects.crop(row))
