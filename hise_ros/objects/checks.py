"""Checks on the arguments that callers pass."""

from __future__ import annotations

import numpy as np
from numpy.typing import ArrayLike

from hise_ros.errors import InputError
from hise_ros.vision.frame import Frame, same_shape
from hise_ros.vision.proposals import Proposals

# A pose that was written with few decimals is this far from a rotation.
ROUNDING = 0.02


def finite_copy(name: str, value: ArrayLike | None, *shape: int) -> np.ndarray | None:
    if value is None:
        return None
    array = np.array(value, float)
    if array.shape != shape or not np.isfinite(array).all() or not array.any():
        raise InputError(f"{name} must be {shape} finite numbers, not all zero, but it is {value}")
    return array


def rigid_copy(name: str, value: ArrayLike | None) -> np.ndarray | None:
    pose = finite_copy(name, value, 4, 4)
    if pose is None:
        return None
    turn = pose[:3, :3]
    skew = max(np.abs(turn.T @ turn - np.eye(3)).max(), np.abs(pose[3] - (0, 0, 0, 1)).max())
    if skew > ROUNDING or np.linalg.det(turn) < 0:
        raise InputError(
            f"{name} must be a rotation and a translation, with the last row 0, 0, 0, 1, "
            f"but it is {pose.round(3).tolist()}"
        )
    return pose


def mask_copy(name: str, value: ArrayLike | None) -> np.ndarray | None:
    if value is None:
        return None
    if np.ndim(value) != 2 or not np.size(value):
        raise InputError(f"the {name} mask must be (H, W), not {np.shape(value)}")
    return np.not_equal(value, 0)


class Placement:
    """Where the camera was, as a caller gave it, checked and copied."""

    def __init__(
        self,
        pose: np.ndarray | None = None,
        world_pose: np.ndarray | None = None,
        up: np.ndarray | None = None,
    ) -> None:
        self.pose, self.world_pose = rigid_copy("pose", pose), rigid_copy("world_pose", world_pose)
        up = finite_copy("up", up, 3)
        self.up = None if up is None else up / np.linalg.norm(up)


def check_pair(function: str, frame: Frame, proposals: Proposals) -> None:
    if not (isinstance(frame, Frame) and isinstance(proposals, Proposals)):
        raise InputError(f"{function} takes a Frame and the Proposals for it")
    if not same_shape((frame.width, frame.height), proposals.size):
        raise InputError(
            f"the proposals are for another frame: {proposals.size[0]}x{proposals.size[1]}, "
            f"not {frame.width}x{frame.height}"
        )
