"""Text files of numbers: camera poses and the lists of the TUM layout."""

from __future__ import annotations

import re
from collections.abc import Iterator
from pathlib import Path

import numpy as np

from hise_ros.camera.transforms import is_valid, matrix_of
from hise_ros.errors import InputError
from hise_ros.runtime.files import read_text, reading

# Poses are often printed with few digits.
ROTATION_TOLERANCE = 0.02


def rows_of(path: Path) -> Iterator[tuple[int, list[str]]]:
    """Each line's number and words, without comments and blank lines."""
    for number, line in enumerate(read_text(path).splitlines(), start=1):
        if words := re.findall(r"[^\s,;\[\]\"]+", re.split("[#%]", line)[0]):
            yield number, words


def read_numbers(path: Path) -> list[float]:
    words = [word for _, row in rows_of(path) for word in row]
    with reading(path):
        return [float(word) for word in words]


def read_pose(path: Path) -> np.ndarray | None:
    """4x4 from a matrix, or from x y z qx qy qz qw. None where a tracker wrote NaN or inf."""
    numbers = np.array(read_numbers(path))
    if not np.isfinite(numbers).all():
        return None
    if len(numbers) == 7 and is_valid(pose := tuple(numbers.tolist())):
        return matrix_of(pose)
    if len(numbers) in (12, 16):
        matrix = np.eye(4)
        matrix.flat[: len(numbers)] = numbers
        turn = matrix[:3, :3]
        is_rotation = np.allclose(turn @ turn.T, np.eye(3), atol=ROTATION_TOLERANCE)
        if is_rotation and np.linalg.det(turn) > 0 and np.allclose(matrix[3], (0, 0, 0, 1)):
            return matrix
    raise InputError(
        f"{path}: a pose must be a rigid 4x4 or 3x4 matrix row by row, or x y z qx qy qz qw"
    )
