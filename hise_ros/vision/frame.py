"""A checked RGB-D frame and the camera that took it."""

from __future__ import annotations

import math
from dataclasses import dataclass
from numbers import Real

import cv2
import numpy as np

from hise_ros.errors import InputError

MAX_SIDE = 8192
MAX_PIXELS = 4096 * 4096
# Depth that nearly all lies in this range, in metres, is in some smaller unit.
NOT_METRES = (100, 1e6)


def check_size(width: int, height: int) -> None:
    """Refuse an empty or oversized image, before anything is allocated for it."""
    if width < 1 or height < 1:
        raise InputError(f"the image is empty ({width}x{height})")
    if max(width, height) > MAX_SIDE or width * height > MAX_PIXELS:
        raise InputError(
            f"the image is too large ({width}x{height}): the limits are {MAX_SIDE} pixels a side "
            f"and {MAX_PIXELS:,} in all"
        )


def same_shape(first: tuple[int, int], second: tuple[int, int]) -> bool:
    """Whether two sizes have one aspect ratio, but for rounding."""
    return abs(first[0] / first[1] * second[1] / second[0] - 1) <= 0.02


def is_measured(depth: np.ndarray) -> np.ndarray:
    """Where a depth image holds a distance: 0, negatives, NaN and inf are all missing."""
    return (depth > 0) & (depth < np.inf)


@dataclass(frozen=True)
class Camera:
    """Pinhole intrinsics in pixels, with the centre of the first pixel at (0, 0) as in ROS.

    `distortion` holds OpenCV's coefficients (k1, k2, p1, p2[, k3[, k4, k5, k6]]), or nothing
    for a rectified image.
    """

    fx: float
    fy: float
    cx: float
    cy: float
    distortion: tuple[float, ...] = ()

    def __post_init__(self) -> None:
        for name in ("fx", "fy", "cx", "cy"):
            value = getattr(self, name)
            if not isinstance(value, Real) or not math.isfinite(value):
                raise InputError(f"camera {name} must be a finite number, not {value!r}")
            object.__setattr__(self, name, float(value))
        if self.fx <= 0 or self.fy <= 0:
            raise InputError(
                f"the focal length must be positive, but fx={self.fx:g} and fy={self.fy:g}: "
                "is the camera calibrated?"
            )
        try:  # OpenCV's own calibration gives one row, or None.
            given = () if self.distortion is None else self.distortion
            distortion = tuple(np.asarray(given, float).ravel().tolist())
        except (TypeError, ValueError):
            raise InputError(f"distortion must be numbers, not {self.distortion!r}") from None
        if not any(distortion):
            distortion = ()
        if len(distortion) not in (0, 4, 5, 8, 12, 14) or not all(map(math.isfinite, distortion)):
            raise InputError(
                f"distortion must be 4, 5, 8, 12 or 14 finite coefficients, not {distortion}"
            )
        object.__setattr__(self, "distortion", distortion)

    @property
    def matrix(self) -> np.ndarray:
        """The 3x3 camera matrix K."""
        return np.array([[self.fx, 0, self.cx], [0, self.fy, self.cy], [0, 0, 1]])

    def scaled(self, x_factor: float, y_factor: float) -> Camera:
        """The same camera after its image is resized by these factors."""
        return Camera(
            self.fx * x_factor,
            self.fy * y_factor,
            (self.cx + 0.5) * x_factor - 0.5,
            (self.cy + 0.5) * y_factor - 0.5,
            self.distortion,
        )


@dataclass(frozen=True, eq=False)
class Frame:
    """One view of a scene.

    color: uint8 (H, W, 3), RGB.
    depth: float (H, W) in metres, registered to `color`; 0, NaN and inf mean missing. Or None.
    camera: the colour camera's intrinsics, which only a frame without depth may leave out.
    """

    color: np.ndarray
    depth: np.ndarray | None = None
    camera: Camera | None = None

    def __post_init__(self) -> None:
        color, depth = self.color, self.depth
        if not isinstance(color, np.ndarray) or color.dtype != np.uint8 or color.shape[2:] != (3,):
            raise InputError(f"color must be a uint8 (H, W, 3) array, not {_describe(color)}")
        check_size(self.width, self.height)
        if self.camera is not None and not isinstance(self.camera, Camera):
            raise InputError(f"camera must be a Camera, not {_describe(self.camera)}")
        # A kernel would be compiled a second time for read-only arrays.
        object.__setattr__(self, "color", np.require(color, requirements="CWE"))
        if depth is None:
            return
        if not isinstance(depth, np.ndarray) or depth.dtype.kind != "f":
            raise InputError(
                f"depth must be a float array in metres, not {_describe(depth)} "
                "(divide millimetres by 1000)"
            )
        if depth.shape != color.shape[:2]:
            raise InputError(f"depth has shape {depth.shape}, but color has {color.shape[:2]}")
        if self.camera is None:
            raise InputError("a frame with depth needs its Camera")
        _check_metres(depth)
        object.__setattr__(self, "depth", np.require(depth, np.float32, "CWE"))

    @property
    def height(self) -> int:
        return self.color.shape[0]

    @property
    def width(self) -> int:
        return self.color.shape[1]

    def resized(self, width: int, height: int) -> Frame:
        """This frame at another size. Depth is sampled, never blended across an edge."""
        if (width, height) == (self.width, self.height):
            return self
        return Frame(
            resize_color(self.color, width, height),
            None if self.depth is None else resize_nearest(self.depth, width, height),
            self.camera and self.camera.scaled(width / self.width, height / self.height),
        )


def resize_color(color: np.ndarray, width: int, height: int) -> np.ndarray:
    """Resize with little aliasing, at a cost that depends only on the output's size."""
    if color.shape[:2] == (1, 1):  # OpenCV 4.5 cannot take a single pixel.
        return np.tile(color, (height, width, 1))
    if color.shape[1] > 2 * width and color.shape[0] > 2 * height:
        color = cv2.resize(color, (2 * width, 2 * height), interpolation=cv2.INTER_LINEAR)
    return cv2.resize(color, (width, height), interpolation=cv2.INTER_LINEAR)


def resize_nearest(image: np.ndarray, width: int, height: int) -> np.ndarray:
    """Resize by taking the pixel under each new pixel's centre."""
    return cv2.resize(image, (width, height), interpolation=cv2.INTER_NEAREST_EXACT)


def _check_metres(depth: np.ndarray) -> None:
    step = max(min(depth.shape) // 16, 1)
    sample = depth[::step, ::step].astype(np.float64)
    sample = sample[is_measured(sample)]
    far = (sample > NOT_METRES[0]) & (sample < NOT_METRES[1])
    if far.sum() > 0.95 * len(sample):
        raise InputError(
            f"depth must be in metres, but its median is {np.median(sample):g} "
            "(divide millimetres by 1000)"
        )


def _describe(value: object) -> str:
    if isinstance(value, np.ndarray):
        return f"{value.dtype} {value.shape}"
    return type(value).__name__
