from types import SimpleNamespace

import cv2
import numpy as np
import pytest
from support.images import color_as, depth_as, info_fields
from support.scenes import THREE_BOXES, camera_pose, render

from hise_ros import Camera, InputError
from hise_ros.camera.assembly import Calibration, Capture, assemble
from hise_ros.camera.registration import register
from hise_ros.vision.geometry import pixel_rays

pytestmark = pytest.mark.kernels
CAMERA = Camera(500, 500, 319.5, 239.5, (0.1, 0, 0, 0, 0))


def message(fields, frame_id="color"):
    return SimpleNamespace(header=SimpleNamespace(frame_id=frame_id), **fields)


def calibration(camera, width, height, rectified=False, roi=(0, 0, 0, 0), **changes):
    region = SimpleNamespace(
        **dict(zip(("x_offset", "y_offset", "width", "height"), roi, strict=True))
    )
    fields = info_fields(camera, width, height) | {"roi": region, "binning_x": 0, "binning_y": 0}
    return Calibration(message(fields | changes), rectified)


def test_camera_info_for_another_size_binning_and_region():
    half = Camera(250, 250, 159.5, 119.5, CAMERA.distortion)
    assert calibration(CAMERA, 640, 480).camera(320, 240) == half
    assert calibration(CAMERA, 0, 0, binning_x=2, binning_y=2).camera(320, 240) == half
    cropped = calibration(CAMERA, 640, 480, roi=(100, 40, 200, 100), binning_x=2, binning_y=2)
    assert cropped.camera(100, 50) == Camera(250, 250, 109.5, 99.5, CAMERA.distortion)


def test_a_rectified_topic_takes_the_projection_and_no_distortion():
    projection = [480, 0, 310, 0, 0, 480, 230, 0, 0, 0, 1, 0]
    assert calibration(CAMERA, 640, 480, True, p=projection).camera(640, 480) == Camera(
        480, 480, 310, 230
    )
    with pytest.raises(InputError, match="fisheye"):
        calibration(CAMERA, 640, 480, distortion_model="equidistant").camera(640, 480)


def test_unregistered_depth_moves_to_the_colour_camera():
    frame, offset = render(THREE_BOXES)[0], np.eye(4)
    offset[:3, :3], offset[0, 3] = cv2.Rodrigues(np.array([0, 0.02, 0.01]))[0], 0.05
    aside = render(THREE_BOXES, camera_pose() @ offset, (320, 240))[0]
    images = (
        message(color_as(frame.color, "rgb8")),
        message(depth_as(aside.depth, "16UC1"), "depth"),
    )
    infos = calibration(frame.camera, 640, 480), calibration(aside.camera, 320, 240)

    def wrong_share(assembled):
        depth = assembled.frame.depth
        assert (depth > 0).mean() > 0.85
        return (np.abs(depth - frame.depth) > 0.02 * frame.depth)[depth > 0].mean()

    registered, guessed = (
        assemble(Capture(*images, *infos, offset)),
        assemble(Capture(*images, *infos)),
    )
    assert wrong_share(registered) < 0.01 < wrong_share(guessed)
    assert not registered.doubt and "no transform" in guessed.doubt


def test_registration_allows_for_the_colour_lens():
    pinhole = Camera(500, 500, 319.5, 239.5)
    depth = 2 + pixel_rays(pinhole, 640, 480)[0]
    registered = register(depth, pinhole, np.eye(4), CAMERA, (640, 480))
    assert np.abs(registered - (2 + pixel_rays(CAMERA, 640, 480)[0])).max() < 0.003


def test_a_large_frame_is_shrunk_and_small_depth_is_enlarged(frame):
    large = frame.resized(2208, 1488)
    capture = Capture(
        message(color_as(large.color, "bgra8")),
        message(depth_as(frame.depth, "16UC1")),
        calibration(large.camera, 2208, 1488),
    )
    shrunk, size, doubt = assemble(capture, 10**6)
    assert size == (2208, 1488) and shrunk.depth.shape == (744, 1104) and not doubt
    assert np.allclose(shrunk.camera.matrix, frame.resized(1104, 744).camera.matrix)
