"""Cameras as people write them down."""

from __future__ import annotations

import re
from collections.abc import Sequence
from pathlib import Path

import numpy as np
import yaml

from hise_ros.errors import InputError
from hise_ros.runtime.files import read_text, reading
from hise_ros.vision.frame import Camera


def camera_from_matrix(numbers: Sequence[float], distortion: Sequence[float] = ()) -> Camera:
    """From nine numbers, row by row."""
    if len(numbers) != 9:
        raise InputError(f"the camera matrix needs 9 numbers, not {len(numbers)}")
    if list(numbers[6:]) != [0, 0, 1]:
        raise InputError("the camera matrix must be given row by row, ending in 0 0 1")
    return Camera(numbers[0], numbers[4], numbers[2], numbers[5], tuple(distortion))


def read_calibration(path: Path) -> tuple[Camera, tuple[int, int]]:
    """The camera and its (W, H), from a file in the ROS camera calibration format."""
    # OpenCV writes a first line and type tags that are not YAML's own.
    text = re.sub(r"%YAML:.*|!!opencv-matrix", "", read_text(path))
    text = text.replace("\u00a0", " ").expandtabs(2)
    with reading(path, yaml.YAMLError, TypeError, OverflowError):
        fields = _lower_keys(yaml.load(text, yaml.BaseLoader))
        for key in ("image_width", "image_height", "camera_matrix"):
            if key not in fields:
                raise InputError(f"it has no {key}")
        size = int(float(fields["image_width"])), int(float(fields["image_height"]))
        if min(size) < 1:
            raise InputError(f"the image size must be positive, not {size[0]}x{size[1]}")
        if str(fields.get("distortion_model")).lower() in ("equidistant", "fisheye"):
            raise InputError("it describes a fisheye lens: rectify the images first")
        distortion = _numbers(fields.get("distortion_coefficients") or [])
        return camera_from_matrix(_numbers(fields["camera_matrix"]), distortion), size


def _lower_keys(mapping: object) -> dict:
    return (
        {key.lower(): value for key, value in mapping.items()} if isinstance(mapping, dict) else {}
    )


def _numbers(matrix: object) -> list[float]:
    return list(np.array(_lower_keys(matrix).get("data", matrix), float).ravel())
