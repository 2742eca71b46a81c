"""From a camera's messages to a Frame, for live topics and bags alike."""

from __future__ import annotations

import math
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
from scipy.spatial.transform import Rotation

from hise_ros.camera.encodings import decode_color, decode_stored_depth
from hise_ros.camera.pixels import MILLIMETRES_PER_METRE, to_metres
from hise_ros.camera.registration import register
from hise_ros.camera.stamps import NANOSECONDS as NANOSECONDS
from hise_ros.camera.stamps import stamp_of
from hise_ros.errors import InputError
from hise_ros.vision.frame import Camera, Frame, resize_color, resize_nearest, same_shape

# Intrinsics that agree to this share of the width describe one view.
SAME_LENS = 0.002


@dataclass(frozen=True)
class Calibration:
    """A CameraInfo message. `rectified` says whether its topic holds undistorted images."""

    info: Any
    rectified: bool

    @property
    def is_set(self) -> bool:
        """An uncalibrated camera sends zeros."""
        return bool(self._field("k")[0])

    def _field(self, name: str) -> Any:
        # ROS 1 spells these in capitals.
        return getattr(self.info, name if hasattr(self.info, name) else name.upper())

    def camera(self, width: int, height: int) -> Camera:
        """The intrinsics for an image of this size, allowing for binning and region of interest."""
        info, roi = self.info, self.info.roi
        k, p, d = map(self._field, "kpd")
        distortion = () if self.rectified else tuple(d)
        if self.rectified and p[0] > 0:
            k = np.reshape(p, (3, 4))[:, :3].ravel()
        elif not self.rectified and info.distortion_model in ("equidistant", "fisheye"):
            raise InputError("camera_info describes a fisheye lens: use the rectified image topic")
        camera = Camera(k[0], k[4], k[2] - roi.x_offset, k[5] - roi.y_offset, distortion)
        return camera.scaled(
            width / (roi.width or info.width or width * max(info.binning_x, 1)),
            height / (roi.height or info.height or height * max(info.binning_y, 1)),
        )


@dataclass(frozen=True)
class Capture:
    """The messages for one frame. `depth_to_color` is a 4x4 transform, where one is known."""

    color: Any
    depth: Any = None
    color_calibration: Calibration | None = None
    depth_calibration: Calibration | None = None
    depth_to_color: np.ndarray | None = None
    units_per_metre: float = MILLIMETRES_PER_METRE  # of 16-bit depth

    @property
    def stamp(self) -> int:
        """The colour image's, in nanoseconds, or the depth image's if that header is empty."""
        return stamp_of(self.color) or (stamp_of(self.depth) if self.depth else 0)

    @property
    def frame_id(self) -> str:
        return self.color.header.frame_id or self.depth_frame

    @property
    def color_frame(self) -> str:
        calibration = self.color_calibration
        return self.color.header.frame_id or (
            calibration.info.header.frame_id if calibration else ""
        )

    @property
    def depth_frame(self) -> str:
        return self.depth.header.frame_id if self.depth else ""

    @property
    def frames_differ(self) -> bool:
        """Drivers give registered depth the colour camera's frame."""
        return self.depth_frame.lstrip("/") not in ("", self.color_frame.lstrip("/"))


class Assembled(NamedTuple):
    """size: the colour image's own (W, H). doubt: what had to be assumed, if anything."""

    frame: Frame
    size: tuple[int, int]
    doubt: str


def assemble(capture: Capture, max_pixels: int | None = None) -> Assembled:
    """Decode, and bring depth to the colour image's view. A frame over `max_pixels` is shrunk."""
    color = _named("colour image", decode_color, capture.color)
    full = size = color.shape[1], color.shape[0]
    if max_pixels and full[0] * full[1] > max_pixels:
        factor = math.ceil(math.sqrt(full[0] * full[1] / max_pixels))
        size = max(full[0] // factor, 1), max(full[1] // factor, 1)
        color = resize_color(color, *size)
    if capture.depth is None:
        return Assembled(Frame(color), full, "")
    if capture.color_calibration is None:
        raise InputError("there is no camera_info for the colour image")
    camera = _named("camera_info", capture.color_calibration.camera, *full)
    if size != full:
        camera = camera.scaled(size[0] / full[0], size[1] / full[1])
    depth, doubt = _named("depth image", _depth_for, capture, camera, size)
    if not 0.9 < camera.fx / camera.fy < 1.1:
        doubt = (
            f"camera_info does not fit a {full[0]}x{full[1]} image: its pixels would not be square"
        )
    return Assembled(Frame(color, depth, camera), full, doubt)


def _depth_for(capture: Capture, camera: Camera, size: tuple[int, int]) -> tuple[np.ndarray, str]:
    """Depth in the view of `camera`, and what had to be assumed for that."""
    stored = decode_stored_depth(capture.depth)
    height, width = stored.shape[:2]
    calibration, transform, doubt = capture.depth_calibration, capture.depth_to_color, ""
    both = f"depth (frame {capture.depth_frame!r}) and colour (frame {capture.color_frame!r})"
    if calibration is None or not calibration.is_set:
        if capture.frames_differ or not same_shape((width, height), size):
            doubt = f"{both} differ in frame or shape, and depth has no camera_info"
    else:
        if transform is None and capture.frames_differ:
            doubt = f"no transform joins {both}, so they are taken to share one position"
        transform = np.eye(4) if transform is None else transform
        own = calibration.camera(width, height)
        enlarged = own.scaled(size[0] / width, size[1] / height)
        same_lens = np.allclose(enlarged.matrix, camera.matrix, atol=SAME_LENS * size[0])
        if not (same_lens and np.allclose(transform, np.eye(4), atol=1e-6)):
            metres = to_metres(stored, capture.units_per_metre)
            return register(metres, own, transform, camera, size), doubt
    if (width, height) != size:
        stored = resize_nearest(stored, *size)
    return to_metres(stored, capture.units_per_metre), doubt


def _named(part: str, function: Any, *arguments: Any) -> Any:
    try:
        return function(*arguments)
    except InputError as error:
        raise InputError(f"{part}: {error}") from error


def transform_matrix(transform: Any) -> np.ndarray:
    """A geometry_msgs Transform as 4x4."""
    turn, shift = transform.rotation, transform.translation
    matrix = np.eye(4)
    matrix[:3, :3] = Rotation.from_quat([turn.x, turn.y, turn.z, turn.w]).as_matrix()
    matrix[:3, 3] = shift.x, shift.y, shift.z
    return matrix
