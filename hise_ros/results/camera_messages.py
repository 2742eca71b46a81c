"""What a camera publishes besides its images, serialised."""

from __future__ import annotations

from collections.abc import Iterable, Sequence

import numpy as np

from hise_ros.camera.message_types import CAMERA_INFO, STRING, TRANSFORMS
from hise_ros.camera.transforms import Link
from hise_ros.results.serialising import Header, header_of, make, serialise
from hise_ros.vision.frame import Camera

# The turn of a frame with x ahead and z up, in its optical frame (REP 103).
OPTICAL_TO_BODY = (0.5, -0.5, 0.5, 0.5)


def string(text: str) -> bytes:
    return serialise(STRING, text)


def camera_info(header: Header, camera: Camera, width: int, height: int) -> bytes:
    distortion = np.pad(np.array(camera.distortion), (0, max(5 - len(camera.distortion), 0)))
    model = "plumb_bob" if len(distortion) == 5 else "rational_polynomial"
    matrices = camera.matrix, np.eye(3), np.pad(camera.matrix, ((0, 0), (0, 1)))
    roi = make("sensor_msgs/RegionOfInterest", 0, 0, 0, 0, False)
    flat = (matrix.ravel() for matrix in matrices)
    return serialise(
        CAMERA_INFO, header_of(header), height, width, model, distortion, *flat, 0, 0, roi
    )


def static_transform(parent: str, child: str, turn: Sequence[float]) -> bytes:
    """Two frames at one place, turned by a quaternion."""
    return transforms([Link(parent, child, 0, (0, 0, 0, *turn))])


def transforms(links: Iterable[Link]) -> bytes:
    stamped = []
    for parent, child, stamp, pose in links:
        parts = (
            make("geometry_msgs/Vector3", *pose[:3]),
            make("geometry_msgs/Quaternion", *pose[3:]),
        )
        header, transform = (
            header_of(Header(stamp, parent)),
            make("geometry_msgs/Transform", *parts),
        )
        stamped.append(make("geometry_msgs/TransformStamped", header, child, transform))
    return serialise(TRANSFORMS, stamped)
