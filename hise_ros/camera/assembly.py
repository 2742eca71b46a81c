"""From the messages of one moment to a view: decode, check, register and place."""

from __future__ import annotations

import math
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass

import numpy as np

from hise_ros.camera.agreement import CLEARLY, GOOD_FIT, NO_FIT, color_moved, depth_moved, edge_fit
from hise_ros.camera.alignment import Aligner, Claims, as_it_is, offset_matrix
from hise_ros.camera.calibration import Calibration, Size, color_camera
from hise_ros.camera.encodings import decode_color, decode_stored_depth
from hise_ros.camera.pairing import Doubt, Pair
from hise_ros.camera.placing import Location, Placer
from hise_ros.camera.registration import register
from hise_ros.camera.shots import Shot, Shots
from hise_ros.camera.topic_names import is_undistorted_depth, looks_registered
from hise_ros.camera.units import MILLIMETRES_PER_METRE, is_noisy, to_metres
from hise_ros.camera.view import View
from hise_ros.errors import InputError
from hise_ros.settings.camera import CameraFacts
from hise_ros.vision.frame import Camera, Frame, resize_color, resize_nearest, same_shape

# Enough to compare edges by.
JUDGING_PIXELS = 320 * 240


@dataclass(frozen=True, eq=False)
class Capture:
    """One moment's images, and all that was known of them then.

    depth_to_color: 4x4 between the two cameras' optical axes, where it is known.
    """

    pair: Pair
    stamp: int
    frame_id: str
    location: Location
    color_calibration: Calibration | None = None
    depth_calibration: Calibration | None = None
    depth_to_color: np.ndarray | None = None
    frames_differ: bool = False
    depth_topic: str = ""


class Assembler:
    """Any thread may call it. It remembers what the scene has shown about the camera."""

    def __init__(self, facts: CameraFacts) -> None:
        self._facts, self._align, self._place = facts, Aligner(), Placer()

    def __call__(self, capture: Capture, max_pixels: int | None = None) -> View:
        """A frame over `max_pixels` is shrunk. Only an unusable colour image raises InputError."""
        color, size = _decoded_color(capture.pair.color, max_pixels)
        frame, refusal, remark = Frame(color), capture.pair.problem, ""
        if capture.pair.depth:
            try:
                measured, remark = self._with_depth(capture, capture.pair.depth, color, size)
                if (doubt := capture.pair.doubt) and self._is_unsound(capture, measured):
                    refusal = f"{doubt.value}, and the scene has moved"
                else:
                    frame = measured
            except InputError as error:
                refusal = str(error)
        view = View(
            frame=frame,
            stamp=capture.stamp,
            frame_id=capture.frame_id,
            size=size,
            space=capture.frame_id,
            refusal=refusal,
            remarks=(remark,) if remark else (),
        )
        return self._place(view, capture.location)

    def better_pair(self, capture: Capture, *pairs: Shots) -> int | None:
        """Which of two pairs of colour and depth was taken together, if the scene shows it."""
        try:
            first, second = (self._small_frame(capture, *pair) for pair in pairs)
        except InputError:
            return None  # The frame's own turn will name the cause.
        if not _differ(first, second):
            return None
        fits = edge_fit(first), edge_fit(second)
        return fits.index(max(fits)) if max(fits) > max(GOOD_FIT, CLEARLY * min(fits)) else None

    def _small_frame(self, capture: Capture, color: Shot, depth: Shot) -> Frame:
        return self._with_depth(capture, depth, *_decoded_color(color, JUDGING_PIXELS))[0]

    def _with_depth(
        self, capture: Capture, depth: Shot, color: np.ndarray, size: Size
    ) -> tuple[Frame, str]:
        """`color` may have been shrunk from `size`."""
        with _about("camera_info"):
            camera, remark = color_camera(
                capture.color_calibration, tuple(self._facts.intrinsics), size
            )
        shrunk = color.shape[1], color.shape[0]
        small_camera = camera
        if shrunk != size:
            small_camera = camera.scaled(shrunk[0] / size[0], shrunk[1] / size[1])
        with _about("depth image"):
            metres = to_metres(decode_stored_depth(depth.message), self._facts.depth_scale)
            claims = self._claims(capture, camera, size, (metres.shape[1], metres.shape[0]))
            alignment = self._align(claims, color, metres)
            if alignment != as_it_is(claims):
                metres = register(metres, alignment.camera, alignment.matrix, small_camera, shrunk)
            elif claims.depth_size != shrunk:
                metres = resize_nearest(metres, *shrunk)
            return Frame(color, metres, small_camera), remark

    def _claims(self, capture: Capture, camera: Camera, size: Size, depth_size: Size) -> Claims:
        calibration, offset = capture.depth_calibration, self._facts.depth_offset
        own, color_calibration = None, capture.color_calibration
        is_copy = (
            calibration and color_calibration and calibration.matrix == color_calibration.matrix
        )
        if calibration and not (is_copy and self._facts.intrinsics):
            # If it is not this image's, the edges have to vouch for the depth.
            with suppress(InputError):
                own = calibration.camera(depth_size)[0]
        is_own = bool(
            own and calibration and calibration.frame_id in ("", capture.frame_id.lstrip("/"))
        )
        to_color = offset_matrix(offset) if offset else None
        if to_color is None and capture.depth_to_color is not None:
            to_color = tuple(capture.depth_to_color.ravel().tolist())
        named_aligned = looks_registered(capture.depth_topic)
        unaligned = capture.frames_differ or is_own or bool(offset)
        return Claims(
            camera,
            size,
            depth_size,
            own,
            to_color,
            shares_frame=named_aligned or not capture.frames_differ,
            unaligned=(unaligned and not named_aligned) or not same_shape(depth_size, size),
            undistorted=is_undistorted_depth(capture.depth_topic),
            stated=self._facts.depth_alignment,
        )

    def _is_unsound(self, capture: Capture, frame: Frame) -> bool:
        """Images from different moments still belong together if nothing has moved."""
        doubt, rival_shots = capture.pair.doubt, capture.pair.rival
        if rival_shots is None or frame.depth is None:
            return False
        try:
            if doubt in (Doubt.BORROWED, Doubt.GUESSED):
                moved = color_moved(frame.color, _decoded_color(rival_shots[0], None)[0])
                return moved and (doubt is Doubt.BORROWED or 0 < edge_fit(frame) < NO_FIT)
            rival = self._small_frame(capture, *rival_shots)
        except InputError:
            return False  # A damaged image is no witness against this one.
        if not _differ(frame, rival):
            return False
        # A simulator's depth may repeat while its lights change. A real camera's never does.
        if doubt is Doubt.FROZEN_DEPTH and is_noisy(frame.depth, 1 / MILLIMETRES_PER_METRE):
            return True
        return CLEARLY * edge_fit(frame.resized(rival.width, rival.height)) < edge_fit(rival)


def _differ(first: Frame, second: Frame) -> bool:
    assert first.depth is not None and second.depth is not None
    return color_moved(first.color, second.color) or depth_moved(first.depth, second.depth)


def _decoded_color(shot: Shot, max_pixels: int | None) -> tuple[np.ndarray, Size]:
    with _about("colour image"):
        color = decode_color(shot.message)
    height, width = color.shape[:2]
    if max_pixels and width * height > max_pixels:
        factor = math.ceil(math.sqrt(width * height / max_pixels))
        color = resize_color(color, max(width // factor, 1), max(height // factor, 1))
    return color, (width, height)


@contextmanager
def _about(part: str) -> Iterator[None]:
    try:
        yield
    except InputError as error:
        raise InputError(f"{part}: {error}") from error
