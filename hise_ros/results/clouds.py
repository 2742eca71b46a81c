"""Objects' points as a serialised PointCloud2."""

from __future__ import annotations

import numpy as np

from hise_ros.camera.message_types import POINT_CLOUD
from hise_ros.results.serialising import NO_BYTES, Header, header_of, make, serialise, with_array

UINT32, FLOAT32 = 6, 7
FIELDS = {"x": FLOAT32, "y": FLOAT32, "z": FLOAT32, "rgb": FLOAT32, "label": UINT32}
# PCL packs 0x00RRGGBB into the bytes of a float.
POINT = np.dtype([("position", "<f4", 3), ("bgr0", "u1", 4), ("label", "<u4")])


def labelled_cloud(
    header: Header, points: np.ndarray, colors: np.ndarray, labels: np.ndarray
) -> bytes:
    """PCL's PointXYZRGBL, from (n, 3) points, their uint8 RGB colours and their (n,) labels."""
    cloud = np.zeros(len(points), POINT)
    cloud["position"], cloud["bgr0"][:, :3], cloud["label"] = points, colors[:, ::-1], labels
    fields = [
        make("sensor_msgs/PointField", name, 4 * place, kind, 1)
        for place, (name, kind) in enumerate(FIELDS.items())
    ]
    layout = 1, len(cloud), fields, False, POINT.itemsize, cloud.nbytes
    empty = serialise(POINT_CLOUD, header_of(header), *layout, NO_BYTES, True)
    return with_array(empty, cloud.view(np.uint8), trailing=1)
