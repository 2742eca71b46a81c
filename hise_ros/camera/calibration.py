"""Intrinsics as they were stated, checked against the image that they are for."""

from __future__ import annotations

import math
from dataclasses import dataclass, replace
from functools import lru_cache
from typing import Any

from hise_ros.errors import InputError
from hise_ros.vision.frame import Camera, same_shape

Size = tuple[int, int]

FISHEYE_MODELS = ("equidistant", "fisheye")
USUAL_SIZES = (
    *((160, 120), (320, 240), (640, 480), (800, 600), (1024, 768), (1280, 960), (1600, 1200)),
    *((2048, 1536), (320, 180), (424, 240), (480, 270), (640, 360), (848, 480), (960, 540)),
    *((1280, 720), (1920, 1080), (2560, 1440), (3840, 2160), (640, 400), (1280, 800)),
    *((512, 424), (640, 576), (1280, 1024)),
)
# How far from the middle a principal point lies, as a share of the side: as a rule, and at most.
USUALLY_CENTRED, CENTRED = 0.035, 0.09
# The tangents of half the widest and narrowest views that a pinhole model describes.
WIDEST, NARROWEST = math.tan(math.radians(75)), math.tan(math.radians(10))
SQUARE_PIXELS = 0.1
# No lens has a focal length of so few pixels, so such a matrix is in shares of the image.
NORMALISED_FOCAL = 10
ADVICE = "Correct it, or set intrinsics"


@dataclass(frozen=True)
class Calibration:
    """What a CameraInfo or a file says. `size` is the whole sensor's, and 0 where not given."""

    matrix: tuple[float, float, float, float]  # fx, fy, cx, cy
    size: Size = (0, 0)
    distortion: tuple[float, ...] = ()
    is_fisheye: bool = False
    region: tuple[int, int, int, int] = (0, 0, 0, 0)  # x, y, width, height
    binning: tuple[int, int] = (1, 1)
    frame_id: str = ""

    @classmethod
    def from_message(cls, info: Any, rectified: bool) -> Calibration:
        """rectified: whether the images that it goes with are undistorted."""
        # ROS 1 spells these in capitals.
        k, p, d = (getattr(info, n if hasattr(info, n) else n.upper()) for n in "kpd")
        use_projection = rectified and p[0] > 0
        matrix = (p[0], p[5], p[2], p[6]) if use_projection else (k[0], k[4], k[2], k[5])
        return cls(
            tuple(map(float, matrix)),  # type: ignore[arg-type]
            (info.width, info.height),
            () if rectified else tuple(map(float, d)),
            not rectified and info.distortion_model in FISHEYE_MODELS,
            (info.roi.x_offset, info.roi.y_offset, info.roi.width, info.roi.height),
            (max(info.binning_x, 1), max(info.binning_y, 1)),
            info.header.frame_id.lstrip("/"),
        )

    @property
    def is_set(self) -> bool:
        """An uncalibrated camera sends zeros."""
        return bool(self.matrix[0])

    def camera(self, size: Size) -> tuple[Camera, str]:
        """The intrinsics for an image of this size, and what had to be put right, if anything."""
        if self.is_fisheye:
            raise InputError("it describes a fisheye lens: use rectified images")
        camera, remark = Camera(*self.matrix, self.distortion), ""
        left, top, *cut = self.region
        unbinned = size[0] * self.binning[0], size[1] * self.binning[1]
        sensor = self.size if all(self.size) else unbinned
        if all(self.size) or not all(cut):
            camera, remark = _fitted(camera, sensor, size)
        shown = (cut[0], cut[1]) if all(cut) else sensor
        camera = replace(camera, cx=camera.cx - left, cy=camera.cy - top)
        camera = camera.scaled(size[0] / shown[0], size[1] / shown[1])
        if not same_shape(shown, size) and not _has_square_pixels(camera):
            raise InputError(
                f"it is for {_text(shown)}, and the {_text(size)} image may be either cut or "
                f"stretched from that. {ADVICE}"
            )
        return camera, remark


@lru_cache(maxsize=8)
def color_camera(
    calibration: Calibration | None, intrinsics: tuple[float, ...], size: Size
) -> tuple[Camera, str]:
    """As `Calibration.camera`, but the `intrinsics` setting has the last word."""
    if intrinsics:
        camera = Camera(*intrinsics[:4], calibration.distortion if calibration else ())  # type: ignore[call-arg,arg-type]
        if _is_normalised(camera):
            raise InputError("intrinsics must be in pixels, not in shares of the image")
        return camera, ""
    if calibration is None:
        raise InputError("there is none for the colour image. Supply it, or set intrinsics")
    return calibration.camera(size)


def _fitted(camera: Camera, sensor: Size, image: Size) -> tuple[Camera, str]:
    """The matrix in the pixels of `sensor`, if it is clearly in other units."""
    remark = ""
    if _is_normalised(camera):
        camera, remark = _denormalised(camera, sensor), "is in shares of the image, not in pixels"
    elif not _is_centred(camera, sensor, CENTRED) and (meant := _size_meant(camera, sensor, image)):
        camera = camera.scaled(sensor[0] / meant[0], sensor[1] / meant[1])
        remark = f"is that of {_text(meant)}, not of {_text(sensor)}"
    if max(sensor[0] / camera.fx, sensor[1] / camera.fy) / 2 > WIDEST:
        raise InputError(
            f"a focal length of {camera.fx:g} pixels is too short for {_text(sensor)}. {ADVICE}"
        )
    if camera.cx == camera.cy == 0:
        raise InputError(f"its principal point is 0, 0: is the matrix transposed? {ADVICE}")
    return camera, remark and f"The camera matrix {remark}, so it is scaled (see intrinsics)"


def _is_normalised(camera: Camera) -> bool:
    return camera.fx < NORMALISED_FOCAL and 0 < camera.cx < 1 and 0 < camera.cy < 1


def _denormalised(camera: Camera, sensor: Size) -> Camera:
    """Some divide each row by its own side, and some both by the width."""
    width, height = sensor
    by_width = abs(camera.fx / camera.fy - 1) < abs(camera.fx * width / camera.fy / height - 1)
    middle_by_width = by_width and abs(camera.cy * width / height - 0.5) < abs(camera.cy - 0.5)
    return replace(
        camera,
        fx=camera.fx * width,
        fy=camera.fy * (width if by_width else height),
        cx=camera.cx * width,
        cy=camera.cy * (width if middle_by_width else height),
    )


def _size_meant(camera: Camera, sensor: Size, image: Size) -> Size | None:
    """The size whose middle the principal point marks. None for what looks like a cut-out."""
    halves = [
        (round(sensor[0] * factor), round(sensor[1] * factor)) for factor in (0.25, 0.5, 2, 4)
    ]
    fitting = [
        size
        for size in (image, *halves, *USUAL_SIZES)
        if min(size) > 0
        and _is_centred(camera, size, CENTRED if same_shape(size, sensor) else USUALLY_CENTRED)
        and size[0] / 2 / camera.fx > NARROWEST
    ]
    if not fitting:
        return None
    alike = [size for size in fitting if same_shape(size, sensor)]
    meant = min(alike or fitting, key=lambda size: _off_centre(camera, size))
    if not alike and meant != image:
        raise InputError(
            f"its matrix is that of {_text(meant)}, but it is given for {_text(sensor)}. {ADVICE}"
        )
    return meant


def _off_centre(camera: Camera, size: Size) -> float:
    return max(abs((camera.cx + 0.5) / size[0] - 0.5), abs((camera.cy + 0.5) / size[1] - 0.5))


def _is_centred(camera: Camera, size: Size, tolerance: float) -> bool:
    return _off_centre(camera, size) <= tolerance


def _has_square_pixels(camera: Camera) -> bool:
    return abs(camera.fx / camera.fy - 1) < SQUARE_PIXELS


def _text(size: Size) -> str:
    return f"{size[0]}x{size[1]}"
