from types import SimpleNamespace

import numpy as np
import pytest
from support.images import info_fields

from hise_ros import Camera, InputError
from hise_ros.camera.calibration import Calibration
from hise_ros.camera.registration import register
from hise_ros.vision.geometry import pixel_rays

CAMERA = Camera(500, 500, 319.5, 239.5, (0.1, 0, 0, 0, 0))


def camera_for(
    size, camera=CAMERA, stated=(640, 480), rectified=False, roi=(0, 0, 0, 0), **changes
):
    region = dict(zip(("x_offset", "y_offset", "width", "height"), roi, strict=True))
    fields = {"roi": SimpleNamespace(**region), "binning_x": 0, "binning_y": 0}
    fields |= info_fields(camera, *stated) | changes
    info = SimpleNamespace(header=SimpleNamespace(frame_id=""), **fields)
    return Calibration.from_message(info, rectified).camera(size)[0]


def test_camera_info_for_another_size_binning_and_region():
    half, binned = (
        Camera(250, 250, 159.5, 119.5, CAMERA.distortion),
        {"binning_x": 2, "binning_y": 2},
    )
    assert camera_for((320, 240)) == half == camera_for((320, 240), stated=(0, 0), **binned)
    cropped = camera_for((100, 50), roi=(100, 40, 200, 100), **binned)
    assert cropped == Camera(250, 250, 109.5, 99.5, CAMERA.distortion)


def test_a_rectified_topic_takes_the_projection_and_no_distortion():
    projection = [480, 0, 310, 0, 0, 480, 230, 0, 0, 0, 1, 0]
    assert camera_for((640, 480), rectified=True, p=projection) == Camera(480, 480, 310, 230)
    with pytest.raises(InputError, match="fisheye"):
        camera_for((640, 480), distortion_model="equidistant")


@pytest.mark.parametrize("factor", [0.25, 0.5, 1.25, 1.6, 2, 3.2])
def test_the_matrix_of_another_size_is_scaled(factor):
    real = Camera(517.3, 516.5, 318.6, 243.3)
    found = camera_for((640, 480), real.scaled(factor, factor))
    assert found.matrix == pytest.approx(real.matrix)


def test_a_matrix_that_fits_the_image_outweighs_the_stated_size():
    assert camera_for((640, 480), stated=(1280, 720)).matrix == pytest.approx(CAMERA.matrix)


@pytest.mark.parametrize(
    "shares", [(500 / 640, 500 / 480, 0.5, 0.5), (500 / 640, 500 / 640, 0.5, 240 / 640)]
)
def test_a_matrix_in_shares_of_the_image(shares):
    assert camera_for((640, 480), Camera(*shares)).matrix == pytest.approx(CAMERA.matrix, abs=0.51)


@pytest.mark.parametrize(
    "camera",
    [
        Camera(517.3, 516.5, 318.6, 255.3),
        Camera(190, 190, 320, 240),
        Camera(4000, 4000, 320, 240),
        Camera(900, 900, 100, 300),
        Camera(3000, 3000, 160, 120),
        Camera(900, 900, -50, 240),
        Camera(460, 610, 320, 240),
    ],
)
def test_wide_long_cut_and_stretched_cameras_are_left_alone(camera):
    assert camera_for((640, 480), camera).matrix == pytest.approx(camera.matrix)


@pytest.mark.kernels
def test_registration_allows_for_the_colour_lens():
    pinhole = Camera(500, 500, 319.5, 239.5)
    depth = 2 + pixel_rays(pinhole, 640, 480)[0]
    registered = register(depth, pinhole, np.eye(4), CAMERA, (640, 480))
    assert np.abs(registered - (2 + pixel_rays(CAMERA, 640, 480)[0])).max() < 0.003
