"""Cameras as people write them down."""

from __future__ import annotations

import re
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

import yaml

from hise_ros.camera.calibration import FISHEYE_MODELS, Calibration
from hise_ros.errors import InputError
from hise_ros.runtime.files import read_text, reading
from hise_ros.vision.frame import Camera

# A calibration file takes about a thousand.
MAX_BYTES = 100_000
MAX_NUMBERS = 16


def calibration_from_matrix(numbers: Sequence[float]) -> Calibration:
    """From nine numbers, row by row."""
    if len(numbers) != 9:
        raise InputError(f"the camera matrix needs 9 numbers, not {len(numbers)}")
    if list(numbers[6:]) != [0, 0, 1]:
        raise InputError("the camera matrix must be given row by row, ending in 0 0 1")
    return Calibration((numbers[0], numbers[4], numbers[2], numbers[5]))


def read_calibration(path: Path) -> tuple[Calibration, float]:
    """A file in the ROS camera calibration format, and the `depth_scale` in it or else 0."""
    with reading(path):
        if path.stat().st_size > MAX_BYTES:
            raise InputError(f"it is too large for a calibration: the limit is {MAX_BYTES:,} bytes")
    # OpenCV writes a first line and type tags that are not YAML's own.
    text = re.sub(r"%YAML:.*|!!opencv-matrix", "", read_text(path))
    text = text.replace("\u00a0", " ").expandtabs(2)
    with reading(path, yaml.YAMLError, TypeError, OverflowError):
        try:
            fields = _lower_keys(yaml.load(text, yaml.BaseLoader))
        except RecursionError:
            raise InputError("it is nested too deeply for a calibration") from None
        for key in ("image_width", "image_height", "camera_matrix"):
            if key not in fields:
                raise InputError(f"it has no {key}")
        size = int(float(fields["image_width"])), int(float(fields["image_height"]))
        if min(size) < 1:
            raise InputError(f"the image size must be positive, not {size[0]}x{size[1]}")
        model = fields.get("distortion_model")
        if isinstance(model, str) and model.lower() in FISHEYE_MODELS:
            raise InputError("it describes a fisheye lens: rectify the images first")
        calibration = calibration_from_matrix(_numbers(fields["camera_matrix"]))
        distortion = tuple(_numbers(fields.get("distortion_coefficients") or []))
        checked = Camera(*calibration.matrix, distortion)
        if not 0 <= (depth_scale := float(fields.get("depth_scale") or 0)) < float("inf"):
            raise InputError(f"depth_scale must be positive, not {depth_scale:g}")
        return replace(calibration, size=size, distortion=checked.distortion), depth_scale


def _lower_keys(mapping: object) -> dict:
    return (
        {key.lower(): value for key, value in mapping.items()} if isinstance(mapping, dict) else {}
    )


def _numbers(matrix: object) -> list[float]:
    """A list, or a list of rows. YAML's aliases could make a deeper or longer one endless."""
    data = _lower_keys(matrix).get("data", matrix)
    rows = (
        [row if isinstance(row, list) else [row] for row in data]
        if isinstance(data, list)
        else [[data]]
    )
    if sum(map(len, rows)) > MAX_NUMBERS:
        raise InputError(f"a matrix has more than {MAX_NUMBERS} numbers")
    return [float(number) for row in rows for number in row]
